package notify

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestRetriesAndKeepsSecrets(t *testing.T) {
	play(t, strings.Join([]string{chatLine, webhookLine, pagerLine}, "\n"), func(r *rig) {
		r.answers(always(http.StatusServiceUnavailable))
		r.tell(down(1, 2), 20)
		said := fmt.Sprint(r.Troubles(), r.Receivers(), r.Sent())
		if len(r.Troubles()) != 3 || !strings.Contains(said, "webhook hooks.example: it answered 503") || len(r.Sent()) != 3 {
			t.Errorf("it said %s", said)
		}
		r.answers(nil)
		r.tell(nil, 20)
		r.expect("hooks", "31 firing ×2") // after tries at 0, 1, 3, 7 and 15 s
		if sent := r.Sent(); r.Troubles() != nil || len(sent) != 3 || sent[0].Failures != 5 || sent[0].Error != "" {
			t.Errorf("afterwards: %v, %+v", r.Troubles(), sent)
		}
		_ = r.Close()
		files, _ := filepath.Glob(r.options.Dir + "/*")
		for _, file := range files {
			content, _ := os.ReadFile(file)
			said += file + string(content)
		}
		if said += r.log.String(); len(files) != 3 || strings.Contains(said, "s3cret") {
			t.Errorf("the secret is in %s", said)
		}
	})
}

func TestOneRefusedAlertStopsNoOthers(t *testing.T) {
	play(t, relayLine, func(r *rig) {
		r.answers(func(_, body string) int {
			if strings.Contains(body, `"n500"`) {
				return http.StatusBadRequest
			}
			return http.StatusOK
		})
		r.tell(down(1, 1000), 150)
		posts := map[string]int{}
		for _, q := range r.accepted("relay") {
			for _, a := range decode[[]postable](q.body) {
				posts[string(a.Labels["host"])]++
			}
		}
		for _, host := range hostNames(1, 1000) {
			if host != "n500" && posts[host] != 3 {
				t.Fatalf("%s was posted %d times in two and a half minutes", host, posts[host])
			}
		}
		if status := r.Receivers()[0]; status.Owed != 1 || !strings.Contains(status.Error, "400") {
			t.Errorf("%+v", status)
		}
	})
}

func TestStalledReceiverDelaysNothing(t *testing.T) {
	play(t, chatLine+"\n"+webhookLine, func(r *rig) {
		r.answers(func(host, body string) int {
			if host == "chat.example" || strings.Contains(body, "split") {
				return 0
			}
			return http.StatusOK
		})
		r.tell(raft("split", "a"), 1)
		r.tell(down(1, 1), 1)
		r.expect("hooks", "1 firing ×1")
		began := time.Now()
		if _ = r.Close(); time.Since(began) != closeTimeout {
			t.Errorf("closing took %v", time.Since(began))
		}
	})
}

func TestWhatWasToldAndWhatIsOwedSurviveACrash(t *testing.T) {
	play(t, chatLine+"\n"+webhookLine, func(r *rig) {
		lasting, mended, owed := down(1, 1), down(2, 2, "cluster", "lab"), down(3, 3, "cluster", "gpu")
		r.tell(lasting, 1)
		r.tell(mended, 1)
		r.answers(always(http.StatusBadGateway))
		r.tell(owed, 8)
		r.crash(func() {
			r.put(recovered(mended)...)
			r.with(func() { r.answer, r.requests = nil, nil })
		})
		r.tell(nil, 60)
		chat := strings.Join(r.heard("chat"), "\n")
		if len(r.heard("chat")) != 2 || !strings.Contains(chat, "10 Resolved n02") || !strings.Contains(chat, "10 Warning n03") {
			t.Errorf("people heard\n%s", chat)
		}
		// A webhook also hears again of what still fires.
		if hooks := r.heard("hooks"); len(hooks) != 3 || len(r.Sent()) != 9 {
			t.Errorf("the webhook heard %v, and %d messages are on record", hooks, len(r.Sent()))
		}
	})
}

func TestAReloadRepeatsNothingAndTellsANewReceiver(t *testing.T) {
	play(t, chatLine, func(r *rig) {
		host := down(1, 1)
		r.tell(host, 10)
		r.settings.Receivers = settingsOf(r.t, webhookLine+"\n"+chatLine+" severity=critical").Receivers
		r.Configure(r.settings)
		r.tell(nil, 10)
		r.tell(recovered(host), 10)
		r.expect("chat", "0 Warning n01 is down in prod", "20 Resolved n01 is down in prod")
		r.expect("hooks", "10 firing ×1", "20 resolved ×1")
	})
}

func TestADiskThatFailsStopsNoMessage(t *testing.T) {
	play(t, chatLine, func(r *rig) {
		r.tell(down(1, 1), 10)
		_ = r.Close()
		dir := r.options.Dir
		if err := os.WriteFile(r.receivers[0].file.path, []byte("{"), 0o600); err != nil {
			t.Fatal(err)
		}
		r.start(dir)
		if err := os.RemoveAll(dir); err != nil || os.WriteFile(dir, nil, 0o600) != nil {
			t.Fatal("cannot spoil the directory:", err)
		}
		r.tell(nil, 10)
		r.tell(down(2, 2), 10)
		r.expect("chat", "0 Warning n01 is down in prod", "10 Warning n01 is down in prod", "20 Warning n02 is down in prod")
		if troubles := fmt.Sprint(r.Troubles()); !strings.Contains(troubles, "cannot be saved") {
			t.Errorf("troubles: %s", troubles)
		}
		_ = os.Remove(dir)
		if r.tell(nil, 60); r.Troubles() != nil {
			t.Errorf("once mended: %v", r.Troubles())
		}
	})
}

func TestTheHeartbeatStopsWhenGmetadCouldNotRaiseTheAlarm(t *testing.T) {
	for name, test := range map[string]struct {
		fault func(*rig)
		last  int
	}{
		"nothing":    {func(*rig) {}, 990},
		"no polling": {func(r *rig) { r.with(func() { r.blind = true }) }, 90},
		"no judging": {func(r *rig) {
			r.feed.mu.Lock()
			defer r.feed.mu.Unlock()
			r.stalled = time.Now().Unix()
		}, 180},
		"nobody can be told": {func(r *rig) {
			r.answers(func(host, _ string) int {
				return map[string]int{"switch.example": http.StatusOK, "chat.example": http.StatusForbidden}[host]
			})
			r.put(down(1, 1)...)
		}, 690},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, chatLine+"\nnotify_heartbeat https://switch.example/s3cret", func(r *rig) {
				r.tell(nil, 100)
				test.fault(r)
				r.tell(nil, 900)
				if beats := r.accepted("switch"); beats[len(beats)-1].second != test.last || len(beats) != test.last/30+1 {
					t.Errorf("%d beats, the last at %d s", len(beats), beats[len(beats)-1].second)
				}
			})
		})
	}
}
