package timeline

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// badNight kills the leader at second 600, and runs until second 1800.
func badNight(w *world) {
	w.run(600, 10)
	w.hosts[2].died, w.unsafe, w.leader, w.term = w.now, true, "n1", 3
	w.run(40, 10)
	w.unsafe = false
	w.run(1160, 10)
}

func TestBadNightInSentences(t *testing.T) {
	w := newWorld(t, "METADATA")
	badNight(w)
	w.expect(w.sentences(w.all()),
		"600 n3 has been down ever since.",
		"600 hz was short of backups for 40 s: ",
		"600 hz has been degraded ever since: 2 of 3 members up",
		"600 hz group METADATA elected n1 in place of n3, in term 3, after 2 elections.",
		"600 hz group METADATA has been degraded ever since: 2 of 3 voters up; one more failure loses quorum")
	w.run(1800, 10)
	w.hosts[2].died = 0
	w.run(100, 10)
	w.expect(w.sentences(health.Range{From: epoch + 900, To: epoch + 1200}),
		"600 n3 was down for 50 min.", "600 hz was degraded for 50 min: ", "600 hz group METADATA was degraded for 50 min: ")
	w.expect(w.sentences(health.Range{From: epoch, To: w.now, Cluster: "pro"}))
}

func TestManyGroupsMakeOneIncident(t *testing.T) {
	var groups []string
	for i := range 100 {
		groups = append(groups, fmt.Sprintf("g%02d", i))
	}
	w := newWorld(t, groups...)
	w.run(20, 10)
	w.hosts[2].died, w.leader, w.term = w.now, "n1", 2
	w.run(20, 10)
	w.expect(w.sentences(w.all()), "20 hz has been", "20 hz groups g[00-99] held elections.", "20 hz groups g[00-99] have been degraded")
}

func (w *world) lane(kind health.Kind, r health.Range) (lines []string) {
	for _, lane := range must(w.Lanes(w.Context(), r)).Lanes {
		for _, s := range lane.Spans {
			if lane.Kind == kind {
				lines = append(lines, fmt.Sprintf("%d-%d %s %s +%d %v", s.Start-epoch, s.End-epoch, s.State, valueOf(s.Leader), s.Elections, s.Owned))
			}
		}
	}
	return lines
}

func TestLanes(t *testing.T) {
	w := newWorld(t, "METADATA")
	badNight(w)
	w.restart(100)
	w.run(100, 10)
	w.expect(w.lane(health.KindRaft, w.all()), "0-600 ok n3 +0", "600-1791 degraded n1 +2", "1791-1900 unknown  +0", "1900-1991 degraded n1 +0")
	w.expect(w.lane(health.KindPartitions, health.Range{From: epoch + 500, To: epoch + 620, Points: 100}),
		"500-600 ok  +0 map[n1:90 n2:90 n3:90]", "600-620 degraded  +0 map[n1:135 n2:135]")
	if hosts := must(w.Lanes(t.Context(), w.all())).Hosts; len(hosts) != 1 || hosts[0].Host != "n3" {
		t.Errorf("host lanes: %v", hosts)
	}
}

func TestSpansTooShortToSeeMergeIntoTheirWorst(t *testing.T) {
	w := newWorld(t, "main")
	w.run(1000, 100)
	for i := range 50 {
		w.term++
		if w.hosts[0].died = 0; i == 20 {
			w.hosts[0].died = w.now
		}
		w.run(10, 10)
	}
	w.run(1500, 100)
	r := health.Range{From: epoch, To: epoch + 2700, Points: 3}
	w.expect(w.lane(health.KindRaft, r), "0-1000 ok n3 +0", "1000-1490 degraded n3 +49", "1490-2700 ok n3 +1")
	if span := must(w.Lanes(t.Context(), r)).Lanes[2].Spans[1]; span.Merged != 49 || !span.Mixed {
		t.Errorf("%+v", span)
	}
}

func TestShortOutageIsExactAYearLater(t *testing.T) {
	w := newWorld(t, "main")
	w.run(2*day, 300)
	w.hosts[0].died, w.hosts[1].died = w.now, w.now
	w.run(20, 10)
	w.hosts[0].died, w.hosts[1].died = 0, 0
	w.run(10, 10)
	grid := w.grid()
	for grid.Clusters[0].Step = 400 * day; w.now < epoch+368*day; w.now += 300 {
		w.Observe(grid, w.now)
	}
	w.restart(0)
	for second, want := range map[int64]bool{-1: false, 0: true, 19: true, 20: false} {
		if state := must(w.At(t.Context(), epoch+2*day+second)).Raft[0].State; (state == health.Unavailable) != want {
			t.Errorf("second %d is %s", second, state)
		}
	}
	w.expect(w.lane(health.KindRaft, w.all()), "0-172800 ok", "172800-172820 unavailable", "172820-")
	if size := w.logStats().Bytes; size > 20_000 {
		t.Errorf("a quiet year takes %d bytes", size)
	}
}

func TestAtGivesWhatCurrentGave(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	w := newWorld(t, "a", "b")
	var past []health.Report
	for range 150 {
		switch m := w.hosts[random.IntN(2)]; random.IntN(8) {
		case 0:
			m.died = w.now
		case 1, 2:
			m.died = 0
		case 3:
			w.term++
		case 4:
			w.unsafe = !w.unsafe
		}
		w.run(60, 60)
		past = append(past, w.Current())
	}
	w.restart(0)
	for _, want := range past {
		if diff := cmp.Diff(want, must(w.At(t.Context(), want.Time)), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("(-then +now)\n%s", diff)
		}
	}
	if before := must(w.At(t.Context(), epoch-1)); len(before.Raft) != 0 || before.Raft == nil {
		t.Errorf("before history began: %+v", before)
	}
}

func TestGapIsUnknownAndSinceIsTruthful(t *testing.T) {
	for name, test := range map[string]struct {
		gap       int64
		meanwhile func(*world)
		since     int64
	}{
		"a restart":                  {60, func(*world) {}, 600},
		"a day with the host silent": {day, func(*world) {}, 600},
		"an election meanwhile":      {60, func(w *world) { w.term++ }, 1860},
		"the host was back a while":  {day, func(w *world) { w.hosts[2].died = w.now - 3600 }, 1800 + day},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "main")
			badNight(w)
			w.restart(test.gap)
			if state := w.Current().Raft[0].State; state != health.Unknown {
				t.Errorf("before the first poll: %s", state)
			}
			test.meanwhile(w)
			w.run(100, 10)
			if got := w.Current().Raft[0]; got.State != health.Degraded || got.Since != epoch+test.since {
				t.Errorf("%s since %d, want degraded since %d", got.State, got.Since-epoch, test.since)
			}
			gap := must(w.At(t.Context(), epoch+1830)).Raft[0]
			if want := notWatching(epoch + 1791); !cmp.Equal(gap.Verdict, want) || gap.Leader != nil || gap.CanLose != nil {
				t.Errorf("in the gap: %+v", gap)
			}
		})
	}
}

func TestRestlessFiguresDoNotSwellTheLog(t *testing.T) {
	w := newWorld(t, "main")
	spans := func() int { return len(w.lane(health.KindRaft, health.Range{From: epoch, To: w.now, Points: 10000})) }
	for i := range 300 {
		w.lag = i % 99
		w.run(10, 10)
	}
	if spans() != 1 {
		t.Errorf("slight lag made %d spans", spans())
	}
	for i := range 300 {
		w.lag = i % 2 * 900
		w.run(10, 10)
	}
	if spans() != 1+driftBurst {
		t.Errorf("wild lag made %d spans, want %d", spans(), 1+driftBurst)
	}
}

func TestHostHistory(t *testing.T) {
	w := newWorld(t)
	w.run(1000, 10)
	w.hosts[0].died = w.now
	w.hosts[1].boot += 500 // its clock was set
	w.run(500, 10)
	w.hosts[0].died, w.hosts[0].boot = 0, w.now-20
	w.run(500, 10)
	w.unreachable = true
	w.run(500, 10)
	w.unreachable = false
	w.run(500, 10)
	w.restart(1000)
	w.hosts[2].boot = w.now - 600
	w.run(100, 10)

	var lines []string
	for _, e := range must(w.HostEvents(t.Context(), "", "", epoch, w.now)) {
		lines = append(lines, fmt.Sprint(e.Time-epoch, " ", e.Host, " ", e.Kind))
	}
	for _, s := range must(w.HostSpans(t.Context(), "prod", "n1", 0, w.now)) {
		lines = append(lines, fmt.Sprint(s.Start-epoch, "-", s.End-epoch, " ", s.State))
	}
	w.expect(lines, "1000 n1 down", "1480 n1 reboot", "1500 n1 up", "3400 n3 reboot",
		"0-1000 up", "1000-1500 down", "1500-2000 up", "2000-2500 unknown", "2500-2991 up", "2991-4000 unknown", "4000-4091 up")
	w.expect(w.sentences(w.all()), "1000 n1 was down for 8 min 20 s.", "1480 n1 rebooted.", "2000 prod was out of sight for 8 min 20 s: ",
		"2991 gmetad was not running for 16 min,", "3400 n3 rebooted.")
	if events := must(w.HostEvents(t.Context(), "prod", "n1", epoch+990, epoch+1010)); len(events) != 1 {
		t.Errorf("a death learned after the window: %v", events)
	}
	if hosts := must(w.At(t.Context(), epoch+2200)).Nodes[0].Hosts; len(hosts) != 3 || hosts[0].State != health.Unseen {
		t.Errorf("while unreachable: %v", hosts)
	}
}

func (w *world) awaitTroubles(want int) {
	w.Helper()
	testbed.Eventually(w, time.Minute, func() error {
		if got := w.Troubles(); len(got) != want {
			return fmt.Errorf("troubles: %v", got)
		}
		return nil
	})
}

func TestRefusingDiskIsReportedAndLosesNothing(t *testing.T) {
	w := newWorld(t, "main")
	obstacle := directory(w.dir)
	os.RemoveAll(obstacle)
	if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	badNight(w)
	w.awaitTroubles(1)
	want := w.sentences(w.all())
	os.Remove(obstacle)
	w.awaitTroubles(0)
	w.restart(0)
	if w.expect(w.sentences(w.all()), want...); len(want) != 5 {
		t.Errorf("from memory: %q", want)
	}
}

func TestSecondTrackerIsRefused(t *testing.T) {
	if _, err := Open(newWorld(t).dir, Options{}); err == nil || !strings.Contains(err.Error(), "its own state_dir") {
		t.Errorf("got %v", err)
	}
}

func TestUnreadableMemoryIsKeptAndReported(t *testing.T) {
	w := newWorld(t, "main")
	_ = w.Close()
	path := filepath.Join(directory(w.dir), memoryFile)
	if err := os.WriteFile(path, []byte(`{"version": 99}`), 0o600); err != nil {
		t.Fatal(err)
	}
	w.open()
	w.awaitTroubles(1)
	if kept, _ := filepath.Glob(path + ".[0-9]*"); len(kept) != 1 {
		t.Errorf("kept as %v", kept)
	}
}

func TestRetirementOutlastsARestart(t *testing.T) {
	w := newWorld(t, "main")
	badNight(w)
	if w.Retire(health.Retirement{Cluster: "prod", Host: "n9"}) || !w.Retire(health.Retirement{Cluster: "prod", Host: "n3"}) {
		t.Error("only n3 is a member")
	}
	w.restart(10)
	w.run(10, 10)
	if r := w.Current(); r.Nodes[0].State != health.OK || r.Partitions[0].State != health.OK {
		t.Errorf("%+v\n%+v", r.Nodes[0], r.Partitions[0])
	}
}

func FuzzLoggedValues(f *testing.F) {
	verdict := raftEntry(health.Raft{Verdict: health.Verdict{State: health.Degraded}, Leader: new("n1"), Members: []health.Replica{{}}})
	f.Add(keyOf(verdict.Subject), verdict.encode(onsets{epoch, epoch}), raftEntry(health.Raft{Leader: new("n2")}).encode(onsets{epoch, epoch}))
	f.Add(hostKey("prod", "n1"), hostRecord{state: health.Down}.encode(), hostRecord{state: health.Up, rebooted: epoch}.encode())
	f.Fuzz(func(t *testing.T, key string, first, second []byte) {
		tracker := must(open(filepath.Join(t.TempDir(), "unwritten"), Options{}))
		for i, value := range [][]byte{first, second, first} {
			tracker.verdicts.Set(key, value)
			tracker.hosts.Set(key, value)
			tracker.verdicts.Commit(epoch + int64(i))
			tracker.hosts.Commit(epoch + int64(i))
		}
		r := health.Range{From: epoch, To: epoch + 3, Points: 2}
		must(tracker.At(t.Context(), epoch+1))
		must(tracker.Lanes(t.Context(), r))
		must(tracker.Incidents(t.Context(), r))
	})
}

func TestAHostCalledBackupsIsNotAShortageOfThem(t *testing.T) {
	w := newWorld(t, "main")
	w.hosts[0].name = "backups"
	w.run(60, 5)
	w.hosts[0].died = w.now
	w.run(300, 5)
	if told := strings.Join(w.sentences(w.all()), "\n"); strings.Contains(told, "short of backups") || !strings.Contains(told, "2 of 3 members up; backups is ") {
		t.Errorf("the incidents are:\n%s", told)
	}
}
