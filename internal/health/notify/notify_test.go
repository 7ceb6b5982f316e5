package notify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/testbed"
)

func report(now, since int64, state health.State, groups ...string) health.Report {
	r := health.Report{Time: now}
	for _, group := range groups {
		r.Raft = append(r.Raft, health.Raft{Cluster: "prod", Instance: "etcd", Group: group,
			Verdict: health.Verdict{State: state, Reason: "n3 is down", Since: since}})
	}
	return r
}

// rig plays reports to a notifier on a fake clock, and notes what it posts.
type rig struct {
	*Notifier
	began  time.Time
	log    bytes.Buffer
	mu     sync.Mutex
	answer func() (int, error)
	heard  []string
}

func newRig(t *testing.T, earlier health.Report) *rig {
	r := &rig{began: time.Now()}
	var err error
	r.Notifier, err = New(Options{URL: "https://me:s3cret@hooks.example/s3cret?token=s3cret", Transport: r,
		Logger: slog.New(slog.NewTextHandler(&r.log, nil))}, earlier)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answer != nil {
		status, err := r.answer()
		if err != nil {
			return nil, err
		}
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader("s3cret"))}, nil
	}
	var m message
	if err := json.NewDecoder(request.Body).Decode(&m); err != nil {
		return nil, err
	}
	r.heard = append(r.heard, fmt.Sprintf("%.0f %s %s ×%d", time.Since(r.began).Seconds(), m.Status, m.GroupLabels["state"], len(m.Alerts)))
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (r *rig) fail(answer func() (int, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *rig) play(state health.State, seconds int) {
	since := time.Now().Unix()
	for range seconds / 5 {
		r.Update(report(time.Now().Unix(), since, state, "a", "b"))
		time.Sleep(5 * time.Second)
	}
}

// fault plays a trouble that blames one member.
func (r *rig) fault(member string, seconds int) {
	now := time.Now().Unix()
	degraded := report(now, now, health.Degraded, "a")
	degraded.Raft[0].Verdict = health.NewVerdict(health.Degraded, now, health.Cause{Kind: health.MembersDown, Members: []string{member}, Count: 1})
	r.Update(degraded)
	time.Sleep(time.Duration(seconds) * time.Second)
}

func TestATroubleThatIsOverIsToldByItsLongestReason(t *testing.T) {
	all := alerts{}
	for _, step := range []struct {
		second int64
		reason string
	}{{100, "requests hang"}, {101, "no quorum"}, {108, "no leader"}} {
		past := report(step.second, 100, health.Unavailable, "a")
		past.Raft[0].Reason = step.reason
		all.replay(past)
	}
	all.replay(report(109, 109, health.OK, "a"))
	if due := all.due(false); len(due) != 1 || due[0][0].reason != "no quorum" {
		t.Errorf("due: %+v", due)
	}
}

func TestWhatIsSentWhen(t *testing.T) {
	for name, test := range map[string]struct {
		earlier health.State
		play    func(*rig)
		want    string
	}{
		"a short outage": {health.OK, func(r *rig) {
			r.play(health.OK, 10)
			r.play(health.Unavailable, 20)
			r.play(health.OK, 60)
		}, "10 firing unavailable ×2, 60 resolved unavailable ×2"},
		"an outage between two polls": {health.OK, func(r *rig) {
			r.play(health.OK, 15)
			now := time.Now().Unix()
			r.Update(report(now, now-5, health.OK, "a"), report(now-12, now-12, health.Unavailable, "a"), report(now-5, now-5, health.OK, "a"))
			r.play(health.OK, 60)
		}, "15 firing unavailable ×1, 40 resolved unavailable ×1"},
		"flapping is one alert": {health.OK, func(r *rig) {
			for range 20 {
				r.play(health.Degraded, 10)
				r.play(health.OK, 20)
			}
			r.play(health.OK, 1000)
		}, "0 firing degraded ×2, 1540 resolved degraded ×2"},
		"slow flapping dies down": {health.OK, func(r *rig) {
			for range 10 {
				r.play(health.Degraded, 10)
				r.play(health.OK, 50)
			}
		}, "0 firing degraded ×2, 40 resolved degraded ×2, 60 firing degraded ×2, 600 resolved degraded ×2"},
		"each member that fails is told once": {health.OK, func(r *rig) {
			for _, member := range []string{"node-1", "node-2", "node-1", "node-2"} {
				r.fault(member, 10)
				r.play(health.OK, 10)
			}
		}, "0 firing degraded ×1, 20 firing degraded ×1, 80 resolved degraded ×1"},
		"one failed poll": {health.OK, func(r *rig) {
			r.play(health.Unknown, 15)
			r.play(health.OK, 60)
		}, ""},
		"losing sight resolves nothing": {health.OK, func(r *rig) {
			r.play(health.Split, 10)
			r.play(health.Unknown, 300)
		}, "0 firing split ×2, 55 firing unknown ×2"},
		"mended while gmetad was down": {health.Degraded, func(r *rig) { r.play(health.OK, 60) }, "30 resolved degraded ×2"},
		"repeated while it lasts":      {health.OK, func(r *rig) { r.play(health.Degraded, 15000) }, "0 firing degraded ×2, 14400 firing degraded ×2"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, report(1, 1, test.earlier, "a", "b"))
				test.play(r)
				r.Close()
				if got := strings.Join(r.heard, ", "); got != test.want {
					t.Errorf("\n got %s\nwant %s", got, test.want)
				}
			})
		})
	}
}

func TestRetriesAndKeepsSecrets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, health.Report{})
		r.fail(func() (int, error) { return 0, errors.New("connection refused") })
		r.play(health.Degraded, 10)
		said := fmt.Sprint(r.Troubles())
		r.fail(func() (int, error) { return http.StatusServiceUnavailable, nil })
		r.play(health.Degraded, 10)
		said += fmt.Sprint(r.Troubles())
		r.fail(nil)
		r.play(health.Degraded, 20)
		r.Close()
		// Attempts at 0, 1, 3, 7, 15 and 31 s.
		if got := fmt.Sprint(r.heard, r.failed, r.Troubles()); got != "[31 firing degraded ×2] 5 []" {
			t.Errorf("got %s", got)
		}
		if !strings.Contains(said, "hooks.example: connection refused") || !strings.Contains(said, "503") {
			t.Errorf("troubles were %s", said)
		}
		if said += r.log.String(); strings.Contains(said, "s3cret") {
			t.Errorf("the secret is in %s", said)
		}
	})
}

func TestBadURLIsNotEchoed(t *testing.T) {
	for _, url := range []string{"s3cret", "ftp://host/s3cret", "http://host/%s3cret"} {
		if _, err := New(Options{URL: url}, health.Report{}); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

type stalled struct{}

func (stalled) RoundTrip(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func TestStalledReceiverDelaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, _ := New(Options{URL: "http://hooks.example/", Transport: stalled{}, Logger: slog.New(slog.DiscardHandler)}, health.Report{})
		began := time.Now()
		for i := range int64(100) {
			n.Update(report(i, i, health.Degraded, fmt.Sprint(i)))
			synctest.Wait()
		}
		n.Close()
		if took := time.Since(began); took != closeTimeout {
			t.Errorf("took %v", took)
		}
	})
}

// What we post to a receiver must be what a real Alertmanager posts to it when
// it is given the same alerts through its API.
func TestBothFormatsAgreeWithAlertmanager(t *testing.T) {
	bodies := map[string]chan map[string]any{"/relayed": make(chan map[string]any, 9), "/direct": make(chan map[string]any, 9)}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body map[string]any
		_ = json.NewDecoder(r.Body).Decode(&body)
		delete(body, "externalURL")
		bodies[r.URL.Path] <- body
	}))
	defer receiver.Close()
	address := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	config := testbed.WriteFile(t, "alertmanager.yml", `
route: {receiver: ganglion, group_by: [alertname, cluster, instance, severity, state], group_wait: 1s, group_interval: 1s}
receivers: [{name: ganglion, webhook_configs: [{url: "`+receiver.URL+`/relayed"}]}]`)
	peer := testbed.Peer(t, "prometheus-alertmanager", "--config.file", config, "--storage.path", t.TempDir(),
		"--web.listen-address", address, "--cluster.listen-address", "")
	// Debian's build insists on its templates in /usr/share, so it gets a private view of that.
	if err := testbed.Tool(t, "unshare", "-rm", "true").Run(); err != nil {
		testbed.Missing(t, "cannot make a mount namespace: %v", err)
	}
	wrapped := testbed.Tool(t, "unshare", append([]string{"-rm", "sh", "-c", `mount --bind "$0" /usr/share && exec "$@"`,
		testbed.PeerPath("usr/share")}, peer.Args...)...)
	wrapped.Env = peer.Env
	testbed.Start(t, wrapped)

	var notifiers []*Notifier
	for _, url := range []string{"http://" + address + "/api/v2/alerts", receiver.URL + "/direct"} {
		n, err := New(Options{URL: url, ExternalURL: "http://ganglia.example/", Logger: slog.New(slog.DiscardHandler)}, health.Report{})
		if err != nil {
			t.Fatal(err)
		}
		defer n.Close()
		notifiers = append(notifiers, n)
	}
	start := time.Now().Unix() - 100
	for _, step := range [][]health.Report{
		{report(start, start, health.Unavailable, "a", "b")},
		{report(start+20, start+20, health.OK, "a", "b"), report(start+60, start+20, health.OK, "a", "b")},
	} {
		for _, n := range notifiers {
			for _, r := range step {
				n.Update(r)
			}
		}
		select {
		case want := <-bodies["/relayed"]:
			if diff := cmp.Diff(want, <-bodies["/direct"]); diff != "" {
				t.Fatalf("Alertmanager's message (-) and ours (+):\n%s", diff)
			}
		case <-time.After(time.Minute):
			t.Fatal("Alertmanager relayed nothing")
		}
	}
}
