package notify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/testbed"
)

// feed stands in for the engine.
type feed struct {
	mu      sync.Mutex
	alerts  map[string]*alert.Alert
	changed chan struct{}
	stalled int64 // when judging stopped
}

func newFeed() *feed {
	return &feed{alerts: map[string]*alert.Alert{}, changed: make(chan struct{}, 1)}
}

func (f *feed) Changed() <-chan struct{} { return f.changed }

func (f *feed) Alerts() []*alert.Alert {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.alerts), func(a, b *alert.Alert) int { return strings.Compare(a.ID, b.ID) })
}

func (f *feed) Evaluated() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stalled != 0 {
		return f.stalled
	}
	return time.Now().Unix()
}

func (f *feed) put(alerts ...*alert.Alert) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range alerts {
		f.alerts[a.ID] = a
	}
	signal(f.changed)
}

func (f *feed) clear() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.alerts)
	signal(f.changed)
}

func newAlert(kind alert.CauseKind, summary string, pairs ...string) *alert.Alert {
	labels := map[string]string{"severity": "warning", "cluster": "prod"}
	for pair := range slices.Chunk(pairs, 2) {
		labels[pair[0]] = pair[1]
	}
	return &alert.Alert{
		ID: alert.Fingerprint(labels), Labels: labels, Annotations: map[string]string{alert.Summary: summary},
		State: alert.Firing, Since: time.Now().Unix(), Cause: alert.Cause{Kind: kind},
	}
}

func hostNames(first, last int) (names []string) {
	for i := first; i <= last; i++ {
		names = append(names, fmt.Sprintf("n%02d", i))
	}
	return names
}

func down(first, last int, pairs ...string) (alerts []*alert.Alert) {
	for _, host := range hostNames(first, last) {
		alerts = append(alerts, newAlert(alert.ByHost, host+" is down", append([]string{"alertname", "GanglionHostDown", "host", host}, pairs...)...))
	}
	return alerts
}

func raft(state string, groups ...string) (alerts []*alert.Alert) {
	for _, group := range groups {
		alerts = append(alerts, newAlert(alert.ByVerdict, "prod etcd: "+state, "alertname", "GanglionRaft", "instance", "etcd", "group", group, "state", state))
	}
	return alerts
}

func changed(alerts []*alert.Alert, change func(*alert.Alert)) (copies []*alert.Alert) {
	for _, a := range alerts {
		next := *a
		change(&next)
		copies = append(copies, &next)
	}
	return copies
}

func ended(alerts []*alert.Alert, how alert.Ending) []*alert.Alert {
	return changed(alerts, func(a *alert.Alert) { a.State, a.Ended, a.Ending = alert.Resolved, time.Now().Unix(), how })
}

func recovered(alerts []*alert.Alert) []*alert.Alert { return ended(alerts, alert.Recovered) }

func silenced(alerts []*alert.Alert) []*alert.Alert {
	return changed(alerts, func(a *alert.Alert) { a.SilencedBy = []string{"s1"} })
}

func muted(alerts []*alert.Alert) []*alert.Alert {
	return changed(alerts, func(a *alert.Alert) { a.MutedBy = "cause" })
}

func settingsOf(t *testing.T, lines string) Settings {
	t.Helper()
	lines = strings.ReplaceAll(lines, "KEYFILE", testbed.WriteFile(t, "key", "s3cret\n"))
	parsed, _, err := conf.ParseGmetad("test", []byte("data_source prod localhost\n"+lines+"\n"))
	if err != nil {
		t.Fatal(err)
	}
	return Settings{Receivers: parsed.Receivers, Frontend: "http://ganglia.example/g/"}
}

// The rig's receivers are served in memory, under these lines.
const (
	chatLine    = "notify_slack https://chat.example/s3cret"
	pagerLine   = "notify_pagerduty KEYFILE url=https://pager.example/v2/enqueue"
	webhookLine = "health_webhook_url https://me:s3cret@hooks.example/s3cret?token=s3cret"
	relayLine   = "health_webhook_url https://relay.example/api/v2/alerts"
)

// rig runs a notifier on a fake clock, and notes what each host accepts.
type rig struct {
	*Notifier
	*feed
	t        *testing.T
	settings Settings
	began    time.Time
	log      bytes.Buffer

	mu       sync.Mutex
	answer   func(host, body string) int // 0 hangs
	silent   []string
	blind    bool
	requests []request
	tries    int
}

type request struct {
	second     int
	host, body string
}

// play runs a test in a bubble of fake time.
func play(t *testing.T, lines string, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newRig(t, lines)) })
}

func newRig(t *testing.T, lines string) *rig {
	r := &rig{t: t, feed: newFeed(), began: time.Now(), settings: settingsOf(t, lines)}
	r.settings.transport = r
	r.start(t.TempDir())
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *rig) start(dir string) {
	r.Notifier = New(Options{
		Feed: r.feed, Dir: dir, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Polling: func() (polling bool) { r.with(func() { polling = !r.blind }); return polling },
		Overdue: func(string) (hosts []string) { r.with(func() { hosts = r.silent }); return hosts },
	})
	r.Configure(r.settings)
	synctest.Wait()
}

// crash starts again from the files as they are, before a clean stop could add to them.
func (r *rig) crash(meanwhile func()) {
	synctest.Wait()
	dir := r.t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(r.options.Dir)); err != nil {
		r.t.Fatal(err)
	}
	_ = r.Close()
	meanwhile()
	r.start(dir)
}

func (r *rig) with(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) answers(answer func(host, body string) int) { r.with(func() { r.answer = answer }) }

func always(status int) func(string, string) int { return func(string, string) int { return status } }

// tell changes alerts, and lets some seconds pass.
func (r *rig) tell(alerts []*alert.Alert, seconds int) {
	r.put(alerts...)
	time.Sleep(time.Duration(seconds) * time.Second)
	synctest.Wait()
}

func (r *rig) RoundTrip(sent *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(sent.Body)
	status := http.StatusOK
	r.with(func() {
		if r.tries++; r.answer != nil {
			status = r.answer(sent.URL.Host, string(body))
		}
		if status == http.StatusOK {
			r.requests = append(r.requests, request{int(time.Since(r.began).Seconds()), sent.URL.Host, string(body)})
		}
	})
	if status == 0 {
		<-sent.Context().Done()
		return nil, sent.Context().Err()
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader("s3cret"))}, nil
}

func decode[T any](body string) (value T) {
	_ = json.Unmarshal([]byte(body), &value)
	return value
}

func (r *rig) accepted(host string) (requests []request) {
	r.with(func() {
		requests = slices.DeleteFunc(slices.Clone(r.requests), func(q request) bool { return !strings.HasPrefix(q.host, host) })
	})
	return requests
}

// heard sums up each request. Incidents are numbered in the order in which they opened.
func (r *rig) heard(host string) (lines []string) {
	var keys []string
	for _, q := range r.accepted(host) {
		line := "beat"
		switch name, _, _ := strings.Cut(q.host, "."); name {
		case "chat":
			line, _, _ = strings.Cut(decode[struct{ Text string }](q.body).Text, "\n")
			_, line, _ = strings.Cut(strings.NewReplacer("*", "", "`", "").Replace(line), " ")
		case "hooks":
			m := decode[webhookMessage](q.body)
			line = fmt.Sprintf("%s ×%d", m.Status, len(m.Alerts))
		case "relay":
			line = fmt.Sprintf("×%d", len(decode[[]postable](q.body)))
		case "pager":
			event := decode[pagerEvent](q.body)
			if !slices.Contains(keys, event.DedupKey) {
				keys = append(keys, event.DedupKey)
			}
			if line = fmt.Sprintf("%s #%d", event.Action, slices.Index(keys, event.DedupKey)+1); event.Payload != nil {
				line += " " + event.Payload.Summary
			}
		}
		lines = append(lines, fmt.Sprint(q.second, " ", line))
	}
	return lines
}

func (r *rig) expect(host string, want ...string) {
	r.t.Helper()
	if got := r.heard(host); !slices.Equal(got, want) {
		r.t.Errorf("%s heard\n  %s\nwant\n  %s", host, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}
