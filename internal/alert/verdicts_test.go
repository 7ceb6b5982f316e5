package alert

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

func TestEachDeadHostIsAnAlert(t *testing.T) {
	w := newWorld(t, "n1", "n2", "n3")
	w.kill("n1")
	died := w.now
	w.run(2 * minute)
	w.expect("HostDown n1 firing", "Nodes degraded firing muted")
	if a := w.only("HostDown"); a.Since != died || fmt.Sprint(a.Labels) != "map[alertname:GanglionHostDown cluster:prod host:n1 severity:warning]" {
		t.Errorf("got %+v", a)
	}
	w.kill("n2")
	w.run(2 * minute)
	w.expect("HostDown n1 firing", "HostDown n2 firing", "Nodes degraded firing muted")
	if a := w.only("Nodes"); a.Revision != 1 || !slices.Equal(a.Cause.Blamed, []string{"n1", "n2"}) {
		t.Errorf("got %+v", a)
	}

	w.crash(hour)
	w.unreachable = true
	w.run(2 * minute)
	w.expect("HostDown n1 firing unseen muted", "HostDown n2 firing unseen muted", "Nodes degraded firing unseen muted", "Nodes unknown firing")
	w.unreachable, w.hosts["n1"].died = false, 0
	w.run(minute)
	w.expect("HostDown n1 resolved recovered muted", "HostDown n2 firing", "Nodes degraded firing muted", "Nodes unknown resolved recovered")
}

func TestAStaleHostThatDies(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.hosts["n1"].stale = map[string]bool{"load_one": true, "boottime": true}
	w.run(step)
	w.expect("HostStale n1 firing", "Nodes degraded firing muted")
	w.kill("n1")
	w.run(2 * minute)
	w.expect("HostStale n1 resolved superseded", "HostDown n1 firing", "Nodes degraded firing muted")
}

func TestWithoutHostAlertsTheClustersIsTold(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.configure("", "GanglionHostDown")
	w.kill("n1")
	w.run(2 * minute)
	w.expect("Nodes degraded firing")
}

func TestOneFailedPollPassesWithoutAWord(t *testing.T) {
	w := newWorld(t, "n1")
	w.unreachable = true
	w.run(2 * step)
	w.expect("Nodes unknown pending")
	w.unreachable = false
	w.run(step)
	w.expect()
}

func TestAClusterThatGetsWorseInTheSameStateIsNews(t *testing.T) {
	type stage struct {
		cause    health.Cause
		seconds  int64
		revision int
	}
	unwatched, lost := health.Cause{Kind: health.HostsUnwatched, Members: []string{"n9"}, Count: 1}, health.Cause{Kind: health.SourceDown}
	starting := health.Cause{Kind: health.NotPolledYet}
	dead := func(count int64) health.Cause { return health.Cause{Kind: health.HostsSilent, Count: count, Of: 9} }
	for name, c := range map[string]struct {
		state  health.State
		stages []stage
	}{
		"partly seen, and then lost": {health.Unknown, []stage{{unwatched, hour, 0}, {lost, 30, 0}, {unwatched, minute, 0}, {lost, hour, 1}}},
		"lost, across a restart":     {health.Unknown, []stage{{lost, hour, 0}, {starting, step, 0}, {lost, hour, 0}}},
		"a child grid's hosts":       {health.Degraded, []stage{{dead(1), hour, 0}, {dead(3), hour, 1}, {dead(2), hour, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			since := w.now
			for i, s := range c.stages {
				for range s.seconds / step {
					w.tell(health.Report{Time: w.now + step, Nodes: []health.Nodes{{Cluster: "prod", Verdict: health.NewVerdict(c.state, since, s.cause)}}})
				}
				if a := w.only("Nodes"); a.State != Firing || a.Revision != s.revision {
					t.Fatalf("after stage %d it is %s, with news %d times", i, a.State, a.Revision)
				}
			}
		})
	}
}

// etcd is a report on a group of three, of which some are down. With dead, so are their hosts.
func etcd(at int64, state health.State, dead bool, down ...string) health.Report {
	group := health.Raft{Cluster: "prod", Instance: "etcd", Group: "main", Verdict: health.NewVerdict(state, at)}
	nodes := health.Nodes{Cluster: "prod", Verdict: health.NewVerdict(health.OK, epoch), Up: new(int64(3))}
	if down != nil {
		group.Verdict = health.NewVerdict(state, at, health.Cause{Kind: health.MembersDown, Members: down, Count: int64(len(down))})
	}
	if dead {
		nodes.Verdict = health.NewVerdict(health.Degraded, at, health.Cause{Kind: health.HostsSilent, Members: down, Count: int64(len(down))})
	}
	for _, name := range []string{"n1", "n2", "n3"} {
		group.Members = append(group.Members, health.Replica{Member: health.Member{Name: name, Cluster: "prod", Host: name}})
		if nodes.Hosts = append(nodes.Hosts, health.Host{Name: name, State: health.Up, Since: at}); dead && slices.Contains(down, name) {
			nodes.Hosts[len(nodes.Hosts)-1].State = health.Down
		}
	}
	return health.Report{Time: at, Nodes: []health.Nodes{nodes}, Raft: []health.Raft{group}}
}

// tell gives the engine a report, and nothing else.
func (w *world) tell(report health.Report, replayed ...health.Report) {
	w.now = report.Time
	w.Observe(&model.Grid{}, report, replayed)
	w.Publish()
}

func TestAVerdictsAlertIsAsItAlwaysWas(t *testing.T) {
	w := newWorld(t)
	<-w.Changed()
	w.tell(etcd(w.now, health.Unavailable, false, "n1", "n2"))
	select {
	case <-w.Changed():
	default:
		t.Error("the change was not signalled")
	}
	a := w.only("Raft")
	if fmt.Sprint(a.Labels) != "map[alertname:GanglionRaft cluster:prod group:main instance:etcd severity:critical state:unavailable]" ||
		a.Annotations[Summary] != "prod etcd group main: unavailable" || a.Annotations[Description] != "n1 and n2 are down" || a.State != Firing {
		t.Errorf("got %+v", a)
	}
}

func TestGoodNewsIsHeldForLongerEachTime(t *testing.T) {
	w := newWorld(t)
	for _, hold := range []int64{30, 60, 120, 240, 480, 960, 960} {
		w.tell(etcd(w.now+1, health.Degraded, false, "n1"))
		over := w.now + 5
		w.tell(etcd(over, health.OK, false))
		w.tell(etcd(over+hold-1, health.OK, false))
		w.expectOf("Raft", "Raft main degraded firing held")
		w.tell(etcd(over+hold, health.OK, false))
		if w.expectOf("Raft", "Raft main degraded resolved recovered"); w.only("Raft").Ended != over {
			t.Errorf("it ended at %d, not %d", w.only("Raft").Ended, over)
		}
	}
	w.tell(etcd(w.now+calm, health.Degraded, false, "n1"))
	w.tell(etcd(w.now+1, health.OK, false))
	w.tell(etcd(w.now+firstHold, health.OK, false))
	w.expectOf("Raft", "Raft main degraded resolved recovered")
}

func TestATroubleThatIsOverIsToldByItsLongestReason(t *testing.T) {
	w := newWorld(t)
	w.tell(etcd(w.now, health.Degraded, false, "n1"))
	w.tell(etcd(w.now+2, health.Degraded, false, "n2"))
	w.tell(etcd(w.now+100, health.Degraded, false, "n3"))
	w.tell(etcd(w.now+3, health.OK, false))
	if a := w.only("Raft"); a.Annotations[Description] != "n2 is down" || a.Revision != 2 {
		t.Errorf("got %+v", a)
	}
}

func TestNewsFromBetweenPolls(t *testing.T) {
	for ago, want := range map[int64][]string{
		5:        {"Raft main unavailable critical firing held"},
		minute:   {"Raft main unavailable critical resolved recovered"},
		2 * hour: nil,
	} {
		w := newWorld(t)
		now := w.now + 3*hour
		w.tell(etcd(now, health.OK, false), etcd(now-ago-8, health.Unavailable, false, "n1", "n2"), etcd(now-ago, health.OK, false))
		if w.expectOf("Raft", want...); want != nil && (w.only("Raft").Since != now-ago-8 || w.only("Raft").Ended != now-ago) {
			t.Errorf("got %+v", w.only("Raft"))
		}
	}
}

func TestADeadHostMutesALesserTroubleButNoOutage(t *testing.T) {
	w := newWorld(t)
	w.tell(etcd(w.now, health.Degraded, true, "n1"))
	if w.expectOf("Raft", "Raft main degraded firing muted"); w.only("Raft").MutedBy != w.only("HostDown").ID {
		t.Error("it is muted by something else")
	}
	w.tell(etcd(w.now+1, health.Unavailable, true, "n1", "n2"))
	w.expectOf("Raft", "Raft main degraded firing held muted", "Raft main unavailable critical firing")
	w.tell(etcd(w.now+minute, health.Unknown, false))
	w.tell(etcd(w.now+hour, health.Unknown, false))
	w.expectOf("Raft", "Raft main degraded resolved recovered muted", "Raft main unavailable critical firing unseen", "Raft main unknown pending")
}

func TestARunningEnginePublishesHealthAtOnce(t *testing.T) {
	w := newWorld(t, "n1")
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	<-w.Changed()
	running.Go(func() { w.Run(ctx) })
	running.Go(func() {
		for range 20 {
			_, _, _ = w.History(ctx, Search{To: epoch + day, Limit: 1})
			_, _, _, _ = w.Rules(all), w.Stats(), w.Troubles(), w.Maintenance(0, epoch+day)
		}
	})
	w.Observe(&model.Grid{}, etcd(w.now, health.Unavailable, false, "n1", "n2"), nil)
	select {
	case <-w.Changed():
		w.expectOf("Raft", "Raft main unavailable critical firing")
	case <-time.After(time.Minute):
		t.Error("the change was not published")
	}
}
