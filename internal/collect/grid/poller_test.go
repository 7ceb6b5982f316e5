package grid

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// fakeMember answers each lane as the test last told it to.
type fakeMember struct {
	mu      sync.Mutex
	replies map[string]error // by lane, or by the address of a peer
	calls   map[string]int
	voters  []string
}

var (
	errHangs   = errors.New("hangs")
	errRefused = &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
)

func (f *fakeMember) set(err error, lanes ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, lane := range lanes {
		f.replies[lane] = err
	}
}

func (f *fakeMember) count(lane string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[lane]
}

func (f *fakeMember) reply(ctx context.Context, lane string) error {
	f.mu.Lock()
	err := f.replies[lane]
	f.calls[lane]++
	f.mu.Unlock()
	if errors.Is(err, errHangs) {
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func (f *fakeMember) probe(ctx context.Context, sheet *sheet) error {
	sheet.needsMajorityOf(f.voters)
	return f.reply(ctx, "probe")
}

func (f *fakeMember) read(ctx context.Context, sheet *sheet) error {
	sheet.count(facts.Members, 3)
	sheet.word(facts.Warning, `R&D <"1"`)
	sheet.self("a:1")
	for _, address := range f.voters {
		sheet.peer(address)
	}
	return f.reply(ctx, "read")
}

func (f *fakeMember) survey(ctx context.Context, sheet *sheet) error {
	sheet.count(facts.Partitions, 271)
	return f.reply(ctx, "survey")
}

func (f *fakeMember) greet(ctx context.Context, peer *endpoint) error {
	return f.reply(ctx, peer.base.Host)
}

// watch polls a fake member each second, and keeps what is sent as a gmond would.
type watch struct {
	*fakeMember
	t      *testing.T
	poller *Poller
	listed map[string]string
	sends  map[string]int
}

func watching(t *testing.T, test func(*watch)) {
	synctest.Test(t, func(t *testing.T) {
		member := &fakeMember{replies: map[string]error{}, calls: map[string]int{}, voters: []string{"a:1", "b:1", "c:1"}}
		poller, err := newPoller(system{name: "x", url: "http://127.0.0.1:1", open: func(*endpoint, params) (reader, error) { return member, nil }}, params{})
		if err != nil {
			t.Fatal(err)
		}
		defer poller.Close()
		test(&watch{member, t, poller, map[string]string{}, map[string]int{}})
	})
}

func (w *watch) pass(seconds int) {
	for range seconds {
		next := time.Now().Add(time.Second)
		samples, _ := w.poller.Poll(w.t.Context())
		for _, sample := range samples {
			name := strings.TrimPrefix(sample.Metric.Name, "grid.x.")
			w.listed[name] = sample.Text
			w.sends[name]++
		}
		time.Sleep(time.Until(next))
	}
}

func (w *watch) expect(pairs ...string) {
	w.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if w.listed[pair[0]] != pair[1] {
			w.t.Errorf("%s is %q, want %q", pair[0], w.listed[pair[0]], pair[1])
		}
	}
}

// age is that of a fact's latest change, when the changes were last sent.
func (w *watch) age(fact facts.Fact) int64 {
	log, _ := facts.ParseChanges(w.listed["changes"])
	for _, track := range log.Tracks {
		if track.Fact == fact {
			return track.Changes[len(track.Changes)-1].Age
		}
	}
	return -1
}

func TestASteadyMemberIsProbedEverySecondButSaysLittle(t *testing.T) {
	watching(t, func(w *watch) {
		w.pass(10)
		clear(w.sends)
		probes, reads, surveys := w.count("probe"), w.count("read"), w.count("survey")
		w.pass(120)
		got := []int{w.count("probe") - probes, w.count("read") - reads, w.count("survey") - surveys, w.sends["changes"], w.sends["state"]}
		if want := []int{120, 24, 2, 120, 24}; !slices.Equal(got, want) {
			t.Errorf("probes, reads, surveys, pulses and states: got %v, want %v", got, want)
		}
		w.expect("serving", "served", "partitions_total", "271", "warning", "R_D __1_", "address", "a:1", "peers", "b:1=answers c:1=answers")
	})
}

func TestAHangIsDatedFromItsQuestion(t *testing.T) {
	watching(t, func(w *watch) {
		w.pass(10)
		w.set(errHangs, "probe")
		w.pass(7) // The first of these asked it, and the last answer came seven seconds before the last.
		if w.expect("serving", "hangs", "state", "up"); w.age(facts.Serving) != 7 {
			t.Errorf("the changes are %s", w.listed["changes"])
		}
	})
}

// A leader that has lost its followers hangs, steps down, and then refuses at once.
func TestAHangIsKeptWhenTheNextAnswerIsQuick(t *testing.T) {
	for _, next := range []error{nil, notServing("no leader")} {
		watching(t, func(w *watch) {
			w.pass(10)
			w.set(errHangs, "probe")
			w.pass(2)
			w.set(next, "probe")
			w.pass(1)
			log, _ := facts.ParseChanges(w.listed["changes"])
			if !slices.ContainsFunc(log.Tracks, func(track facts.Track) bool {
				return track.Fact == facts.Serving && slices.Contains(track.Changes, facts.Change{Age: 3, Value: facts.Hangs})
			}) {
				t.Errorf("then %v: the changes are %s", next, w.listed["changes"])
			}
		})
	}
}

func TestAQuestionThatWasNeverAnsweredIsNoEvidence(t *testing.T) {
	watching(t, func(w *watch) {
		w.set(errHangs, "probe")
		w.pass(10)
		w.expect("serving", "unknown", "state", "up")
	})
}

func TestSlowCallsDoNotHoldUpTheProbe(t *testing.T) {
	watching(t, func(w *watch) {
		w.pass(10)
		w.set(errHangs, "read", "survey", "b:1")
		probes := w.count("probe")
		w.pass(100)
		if got := w.count("probe") - probes; got != 100 {
			t.Errorf("%d probes in 100 s", got)
		}
		w.expect("state", "up", "serving", "served", "error", "no answer")
		w.set(notServing("no leader"), "probe")
		w.pass(1)
		w.expect("serving", "refused", "error", "no leader")
	})
}

func TestAMemberThatIsDownStillHasItsPeersTried(t *testing.T) {
	watching(t, func(w *watch) {
		w.pass(10)
		w.set(errRefused, "probe", "read", "survey")
		w.pass(1)
		w.expect("state", "down")
		w.pass(600)
		w.set(errRefused, "b:1")
		w.set(errHangs, "c:1")
		w.pass(3)
		w.expect("peers", "b:1=refuses c:1=silent", "address", "a:1")
		w.set(nil, "probe", "read", "survey", "b:1")
		w.pass(2)
		w.expect("state", "up", "serving", "served")
	})
}

func TestAnAnswerFromAMinorityIsNotServing(t *testing.T) {
	watching(t, func(w *watch) {
		w.set(errHangs, "b:1", "c:1") // as behind a firewall
		w.pass(10)
		w.expect("serving", "served")
		w.set(nil, "b:1", "c:1")
		w.pass(5)
		w.set(errHangs, "b:1")
		w.pass(5)
		w.expect("serving", "served")
		w.set(errHangs, "c:1")
		w.pass(4)
		w.expect("serving", "refused")
	})
}

func TestARejectedProbeIsSpacedOut(t *testing.T) {
	watching(t, func(w *watch) {
		w.set(statusError(403), "probe")
		w.pass(105)
		if w.expect("serving", "unknown", "error", "access denied; check the credentials"); w.count("probe") != 15 {
			t.Errorf("%d probes, want five and then one in ten seconds", w.count("probe"))
		}
	})
}
