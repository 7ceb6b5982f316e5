package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/testbed"
)

func sendOnce(t *testing.T, line string, alerts []*alert.Alert) error {
	t.Helper()
	return destinations(settingsOf(t, line))[0].send(t.Context(), message{key: "key", news: alerts})
}

func startAlertmanager(t *testing.T, config string) (address string) {
	address = testbed.Loopback(testbed.FreePort(t))
	peer := testbed.Peer(t, "prometheus-alertmanager", "--config.file", testbed.WriteFile(t, "alertmanager.yml", config),
		"--storage.path", t.TempDir(), "--web.listen-address", address, "--cluster.listen-address", "")
	// Debian's build insists on its templates in /usr/share, so it gets a private view of that.
	if err := testbed.Tool(t, "unshare", "-rm", "true").Run(); err != nil {
		testbed.Missing(t, "cannot make a mount namespace: %v", err)
	}
	wrapped := testbed.Tool(t, "unshare", append([]string{"-rm", "sh", "-c", `mount --bind "$0" /usr/share && exec "$@"`,
		testbed.PeerPath("usr/share")}, peer.Args...)...)
	wrapped.Env = peer.Env
	testbed.Start(t, wrapped).AwaitPort(t, address)
	return address
}

// What we post to a receiver must be what a real Alertmanager posts to it when it is given the same
// alerts through its API. This one takes a second of silence for good news, unless it is told otherwise.
func TestAlertmanagerAgreesAndOutlastsGmetad(t *testing.T) {
	t.Parallel()
	bodies := map[string]chan map[string]any{"/relayed": make(chan map[string]any, 9), "/direct": make(chan map[string]any, 9)}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body map[string]any
		_ = json.NewDecoder(r.Body).Decode(&body)
		delete(body, "externalURL")
		bodies[r.URL.Path] <- body
	}))
	defer receiver.Close()
	address := startAlertmanager(t, `
global: {resolve_timeout: 1s}
route: {receiver: ganglion, group_by: [alertname, cluster, instance, severity, state], group_wait: 1s, group_interval: 1s}
receivers: [{name: ganglion, webhook_configs: [{url: "`+receiver.URL+`/relayed"}]}]`)
	feed := newFeed()
	n := New(Options{Feed: feed, Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	defer n.Close()
	groups := changed(raft("unavailable", "a", "b"), func(a *alert.Alert) { a.Since -= 100 })
	for _, step := range [][]*alert.Alert{groups, recovered(groups)} {
		feed.put(step...)
		n.Configure(settingsOf(t, "health_webhook_url http://"+address+"/api/v2/alerts\nhealth_webhook_url "+receiver.URL+"/direct"))
		select {
		case want := <-bodies["/relayed"]:
			if diff := cmp.Diff(want, <-bodies["/direct"]); diff != "" {
				t.Fatalf("Alertmanager's message (-) and ours (+):\n%s", diff)
			}
		case <-time.After(time.Minute):
			t.Fatal("Alertmanager relayed nothing")
		}
		_ = n.Close()
		select {
		case body := <-bodies["/relayed"]:
			t.Fatalf("with gmetad gone, it sent %v", body)
		case <-time.After(2500 * time.Millisecond):
		}
	}
}

// pagerDuty checks an event against what the Events API v2 requires of it.
func pagerDuty(events chan<- string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var event struct {
			Key     string `json:"routing_key"`
			Action  string `json:"event_action"`
			Dedup   string `json:"dedup_key"`
			Payload struct {
				Summary, Source, Severity string
				Timestamp                 time.Time
			}
			Links []struct{ Href string }
		}
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 512<<10)).Decode(&event)
		p := event.Payload
		valid := event.Action == "resolve" || event.Action == "trigger" && p.Summary != "" && len(p.Summary) <= 1024 && p.Source != "" &&
			slices.Contains([]string{"critical", "error", "warning", "info"}, p.Severity) && len(event.Links) == 1 && event.Links[0].Href != ""
		if err != nil || !valid || event.Key != "s3cret" || event.Dedup == "" || len(event.Dedup) > 255 || r.Header.Get("Content-Type") != "application/json" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		events <- event.Action
		w.WriteHeader(http.StatusAccepted)
	}
}

func TestPagerDutyGetsValidEventsWhateverTheAlert(t *testing.T) {
	server := httptest.NewServer(pagerDuty(make(chan string, 9)))
	defer server.Close()
	odd := newAlert(alert.ByRule, strings.Repeat("é", 1<<20), "alertname", "Odd", "severity", "sev2", "cluster", "")
	for _, alerts := range [][]*alert.Alert{down(1, 40), recovered(down(1, 1)), hostileAlert(), {odd}} {
		if err := sendOnce(t, "notify_pagerduty KEYFILE url="+server.URL, alerts); err != nil {
			t.Error(err)
		}
	}
}

func TestSecretFilesAsPeopleSaveThem(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/s3cret" || r.Header.Get("Authorization") != "Bearer s3cret" {
			http.Redirect(w, r, "/s3cret", http.StatusFound)
		}
	}))
	defer server.Close()
	url := server.URL + "/s3cret"
	for content, want := range map[string]string{
		url: "<nil>", "\ufeff" + url + " \r\n\r\n": "<nil>",
		"": "one line", url + "\n" + url: "one line", `"` + url + `"`: "nothing but a URL", url + "%zz": "nothing but a URL", url + "/moved": "302",
	} {
		err := sendOnce(t, "health_webhook_url "+testbed.WriteFile(t, "url", content)+" token_file=KEYFILE", down(1, 1))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestACommandGetsNamesAsText(t *testing.T) {
	dir := t.TempDir()
	script := testbed.WriteFile(t, "page.sh", `cd "$1"; cat >input; echo "$# $GANGLION_STATUS $GANGLION_HOSTS" >said`)
	if err := sendOnce(t, "notify_command sh "+script+" "+dir, hostileAlert()); err != nil {
		t.Fatal(err)
	}
	input, _ := os.ReadFile(filepath.Join(dir, "input"))
	said, _ := os.ReadFile(filepath.Join(dir, "said"))
	if files, _ := os.ReadDir(dir); len(files) != 2 || decode[webhookMessage](string(input)).CommonLabels["host"] != hostile {
		t.Errorf("it made %v, and read %s", files, input)
	}
	if !strings.HasPrefix(string(said), "1 firing n1  Bcc") || !strings.Contains(string(said), "$(touch pwned)") || strings.Count(string(said), "\n") != 1 {
		t.Errorf("it said %q", said)
	}
}

func TestACommandThatFailsOrHangs(t *testing.T) {
	err := sendOnce(t, `notify_command sh -c "echo s3cret >&2; exit 3"`, down(1, 1))
	if _, refused := errors.AsType[refusal](err); !refused || !strings.Contains(err.Error(), "exit status 3") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	hangs := destinations(settingsOf(t, `notify_command sh -c "sleep 50; true"`))[0]
	if err := hangs.send(ctx, message{news: down(1, 1)}); !strings.Contains(fmt.Sprint(err), "did not finish") {
		t.Errorf("got %v", err)
	}
}

func TestTryReachesEveryReceiverAndLeavesNothingOpen(t *testing.T) {
	events := make(chan string, 9)
	pager := httptest.NewServer(pagerDuty(events))
	defer pager.Close()
	settings := settingsOf(t, "notify_pagerduty KEYFILE cluster=lab severity=critical url="+pager.URL+"\nnotify_slack "+pager.URL+"\nnotify_command true\nnotify_command true")
	want := "[{PagerDuty key <nil>} {Slack " + pager.Listener.Addr().String() + " it answered 400 Bad Request} {command true <nil>} {command true (2) <nil>}]"
	if got := fmt.Sprint(Try(t.Context(), settings, io.Discard)); got != want {
		t.Fatalf("got %s", got)
	}
	if first, second := <-events, <-events; first != "trigger" || second != "resolve" {
		t.Errorf("PagerDuty got %s and %s", first, second)
	}
}
