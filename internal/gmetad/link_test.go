package gmetad

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/outbound"
)

var (
	manyNodes = flag.Int("link-nodes", 300, "how many nodes return at once")
	manyAway  = flag.Duration("link-away", 5*time.Minute, "after how long")
)

func withRig(t *testing.T, settings string, test func(r *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newRig(t, settings)) })
}

func transient(s *link.Settings, _ *fakeNode) { s.Transient = true }
func collector(s *link.Settings, _ *fakeNode) { s.Role = link.Collector }

// expectSums checks both the gauge's and the counter's.
func (r *rig) expectSums(cluster string, from, to int64, total, hosts float64) {
	r.Helper()
	for _, metric := range []string{"load", "packets"} {
		r.expectWhole(model.Series{Cluster: cluster, Metric: metric}, history.Value, from, to, total)
		r.expectWhole(model.Series{Cluster: cluster, Metric: metric}, history.Hosts, from, to, hosts)
	}
}

func (r *rig) expectHost(cluster, host string, from, to int64, weight float64) {
	r.Helper()
	for _, metric := range []string{"load", "packets"} {
		r.expectWhole(model.Series{Cluster: cluster, Host: host, Metric: metric}, history.Reading, from, to, weight)
	}
}

// states returns a lane's states from one second to another, each with how long it lasted.
func (r *rig) states(kind health.Kind, cluster string, from, to int64) (states []string) {
	lanes, err := r.tracker.Lanes(r.Context(), health.Range{From: from, To: to, Cluster: cluster, Points: 10000})
	if err != nil {
		r.Fatal(err)
	}
	var last health.Span
	for _, lane := range lanes.Lanes {
		for _, span := range lane.Spans {
			if lane.Kind != kind {
				break
			}
			if span.State == last.State {
				span.Start, states = last.Start, states[:len(states)-1]
			}
			last, states = span, append(states, fmt.Sprintf("%s %d", span.State, span.End-span.Start))
		}
	}
	return states
}

func (r *rig) nodes(cluster string) health.Nodes {
	for _, nodes := range r.tracker.Current().Nodes {
		if nodes.Cluster == cluster {
			return nodes
		}
	}
	return health.Nodes{}
}

func TestAnHourWithoutGmetadLeavesNoGap(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.join(prod, "n1", 1)
		r.join(prod, "n2", 2)
		r.join(r.token("far", false), "c", 4, collector)
		time.Sleep(time.Minute)
		r.history.Follow("test", 1<<30).Close()
		from := nextStep()
		time.Sleep(100 * time.Second)
		r.halt()
		time.Sleep(time.Hour)
		r.start()
		time.Sleep(time.Minute)
		to := nextStep()

		r.expectHost("prod", "n1", from, to, 1)
		r.expectHost("prod", "n2", from, to, 2)
		r.expectHost("far", "c-peer", from, to, 4)
		r.expectSums("prod", from, to, 3, 2)
		r.expectSums("far", from, to, 8, 2)
		r.expectSums("", from, to, 11, 4)
		follower := r.history.Follow("test", 1<<30)
		defer follower.Close()
		r.expectInOrder(follower)
		if states, want := r.states(health.KindNodes, "prod", from, to), fmt.Sprint("ok ", to-from); !slices.Equal(states, []string{want}) {
			r.Errorf("the timeline has %q, want %q", states, want)
		}
	})
}

func TestANodeThatIsCutOffIsDownAndThenMadeWhole(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.join(prod, "n1", 1)
		n2 := r.join(prod, "n2", 2)
		far := r.join(r.token("far", false), "c", 4, collector)
		time.Sleep(time.Minute)
		follower := r.history.Follow("test", 1<<30)
		defer follower.Close()
		from := nextStep()
		// Just after it has spoken is the worst moment.
		time.Sleep(13500 * time.Millisecond)
		n2.cut.Store(true)
		far.cut.Store(true)
		r.await(15*time.Second, "n2 is down", func() bool { return r.nodes("prod").Reason == "n2 is silent" })
		r.await(time.Second, "nothing is known of the collector's hosts", func() bool { return r.nodes("far").State == health.Unknown })
		time.Sleep(20 * time.Minute)
		n2.cut.Store(false)
		r.await(6*time.Second, "n2 is up", func() bool { return r.nodes("prod").State == health.OK })
		time.Sleep(5 * time.Minute)
		far.cut.Store(false)
		time.Sleep(time.Minute)
		to := nextStep()

		r.expectHost("prod", "n2", from, to, 2)
		r.expectHost("far", "c", from, to, 4)
		r.expectSums("prod", from, to, 3, 2)
		r.expectSums("far", from, to, 8, 2)
		r.expectSums("", from, to, 11, 4)
		r.expectInOrder(follower)
	})
}

func TestOnlyTheHostsThatWereReallyDownStaySoInTheTimeline(t *testing.T) {
	for _, apart := range []time.Duration{0, 6 * time.Second, 2 * time.Minute} {
		t.Run(apart.String(), func(t *testing.T) {
			withRig(t, "", func(r *rig) {
				prod := r.token("prod", false)
				r.join(prod, "n1", 1)
				n2, n3, dies := r.join(prod, "n2", 2), r.join(prod, "n3", 3), r.join(prod, "n4", 4)
				time.Sleep(5 * time.Minute)
				from := nextStep()
				time.Sleep(time.Minute)
				n2.cut.Store(true)
				n3.cut.Store(true)
				time.Sleep(4 * time.Minute)
				dies.stop()
				time.Sleep(2 * time.Minute)
				r.join(prod, "n4", 4)
				time.Sleep(4 * time.Minute)
				n2.cut.Store(false)
				time.Sleep(apart)
				n3.cut.Store(false)
				time.Sleep(time.Minute)
				to := nextStep()
				for host, want := range map[string]int{"n1": 1, "n2": 1, "n3": 1, "n4": 3} {
					if spans, err := r.tracker.HostSpans(r.Context(), "prod", host, from, to); err != nil || len(spans) != want || spans[0].State != health.Up {
						r.Errorf("%s has the spans %v (%v), want %d", host, spans, err, want)
					}
				}
				var lasted int64
				states := r.states(health.KindNodes, "prod", from, to)
				if len(states) == 3 {
					_, _ = fmt.Sscanf(states[1], "degraded %d", &lasted)
				}
				if lasted < 90 || lasted > 135 {
					r.Errorf("the timeline has %q, want only the two minutes without n4", states)
				}
			})
		})
	}
}

func TestManyReturnAtOnce(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod, count := r.token("prod", false), *manyNodes
		for i := range count {
			r.join(prod, fmt.Sprint("n", i), 1)
		}
		time.Sleep(time.Minute)
		r.history.Follow("test", 1<<30).Close()
		from := nextStep()
		r.halt()
		time.Sleep(*manyAway)
		r.start()
		time.Sleep(time.Minute)
		to := nextStep()
		r.expectHost("prod", fmt.Sprint("n", count-1), from, to, 1)
		r.expectSums("prod", from, to, float64(count), float64(count))
		follower := r.history.Follow("test", 1<<30)
		defer follower.Close()
		r.expectInOrder(follower)
	})
}

func TestCutsAtEveryStageLoseNothing(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.join(prod, "n1", 1)
		n2 := r.join(prod, "n2", 2)
		time.Sleep(time.Minute)
		from := nextStep()
		// The handshake takes about 1,600 bytes, and a backlog the rest.
		var mu sync.Mutex
		random := rand.New(rand.NewPCG(1, 2))
		n2.cutAfter.Store(new(func() int64 {
			mu.Lock()
			defer mu.Unlock()
			return 1400 + random.Int64N(1500)
		}))
		for i := range 12 {
			n2.cut.Store(true)
			time.Sleep(time.Duration(7+i*i*2) * time.Second)
			n2.cut.Store(false)
			time.Sleep(time.Duration(50+i) * time.Second)
		}
		n2.cutAfter.Store(nil)
		time.Sleep(5 * time.Minute)
		to := nextStep()
		r.expectWhole(model.Series{Cluster: "prod", Host: "n2", Metric: "load"}, history.Value, from, to, 2)
		r.expectWhole(model.Series{Cluster: "prod", Metric: "load"}, history.Value, from, to, 3)
		r.expectWhole(model.Series{Metric: "load"}, history.Value, from, to, 3)
	})
}

func TestNewSamplesWaitForASlowBacklogButNewsDoesNot(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.join(prod, "n1", 1)
		n2 := r.join(prod, "n2", 2)
		time.Sleep(time.Minute)
		follower := r.history.Follow("test", 1<<30)
		defer follower.Close()
		from := nextStep()
		n2.cut.Store(true)
		time.Sleep(3 * time.Hour)
		n2.cut.Store(false)
		r.await(6*time.Second, "n2 is up", func() bool { return r.host("prod", "n2").Up })
		n2.delay.Store(int64(2 * time.Second))
		behind := func() bool { return r.hub.Stats()[1].Value > 0 }
		if took := r.await(2*time.Minute, "the backlog is read", func() bool { return !behind() }); took < 2*link.Step {
			r.Fatalf("the backlog took only %v", took)
		}
		n2.delay.Store(0)
		time.Sleep(time.Minute)
		to := nextStep()
		r.expectWhole(model.Series{Cluster: "prod", Host: "n2", Metric: "load"}, history.Value, from, to, 2)
		r.expectWhole(model.Series{Cluster: "prod", Metric: "load"}, history.Value, from, to, 3)
		r.expectWhole(model.Series{Metric: "load"}, history.Value, from, to, 3)
		r.expectInOrder(follower)
	})
}

func TestSumsDoNotGetAheadOfAHostThatWaitsForItsBacklog(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		n1 := r.join(prod, "n1", 1)
		time.Sleep(time.Minute)
		r.join(prod, "c", 4, collector) // The later source records the sums.
		time.Sleep(time.Minute)
		n1.cut.Store(true)
		time.Sleep(3 * time.Hour)
		n1.cut.Store(false)
		r.await(6*time.Second, "n1 is up", func() bool { return r.host("prod", "n1").Up })
		n1.delay.Store(int64(2 * time.Second))
		step, past := nextStep(), linkedPast{r.history}
		time.Sleep(3 * time.Second)
		if past.Sampled(model.Series{Cluster: "prod", Host: "n1", Metric: "load"}, step, step) != nil {
			r.Fatal("n1's row did not wait")
		}
		if sums := past.Sums("prod", step, step)["load"]; sums != nil {
			r.Errorf("a kill would leave %+v, to which n1 would be added again", sums)
		}
		n1.delay.Store(0)
		time.Sleep(time.Minute)
		r.expectWhole(model.Series{Cluster: "prod", Metric: "load"}, history.Value, step-600, nextStep(), 9)
	})
}

func TestANodeThatReturnsDuringAnothersSlowBacklog(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.join(prod, "n1", 1)
		n2, n3 := r.join(prod, "n2", 2), r.join(prod, "n3", 4)
		time.Sleep(time.Minute)
		follower := r.history.Follow("test", 1<<30)
		defer follower.Close()
		from := nextStep()
		n2.cut.Store(true)
		n3.cut.Store(true)
		time.Sleep(3 * time.Hour)
		n2.cut.Store(false)
		r.await(6*time.Second, "n2 is up", func() bool { return r.host("prod", "n2").Up })
		n2.delay.Store(int64(2 * time.Second))
		time.Sleep(20 * time.Second)
		n3.cut.Store(false)
		time.Sleep(3 * time.Minute)
		to := nextStep()
		r.expectWhole(model.Series{Cluster: "prod", Metric: "load"}, history.Value, from, to, 7)
		r.expectWhole(model.Series{Metric: "load"}, history.Value, from, to, 7)
		r.expectInOrder(follower)
	})
}

func TestPolledAndLinkedHostsShareACluster(t *testing.T) {
	withRig(t, `data_source "old" 192.0.2.9`, func(r *rig) {
		n2 := r.join(r.token("prod", false), "n2", 2)
		pollFor := func(duration time.Duration) {
			for range duration / link.Step {
				time.Sleep(link.Step)
				now := time.Now().Unix()
				xml := fmt.Sprintf(`<GANGLIA_XML><CLUSTER NAME="prod" LOCALTIME="%d"><HOST NAME="n1" REPORTED="%[1]d" TN="0" TMAX="20">`+
					`<METRIC NAME="load" VAL="1.00" TYPE="float" TN="0" TMAX="20" SLOPE="both"/></HOST></CLUSTER></GANGLIA_XML>`, now)
				if err := r.aggregator.Ingest("old", strings.NewReader(xml), now); err != nil {
					r.Fatal(err)
				}
			}
		}
		pollFor(time.Minute)
		from := time.Now().Truncate(link.Step).Unix()
		n2.cut.Store(true)
		pollFor(10 * time.Minute)
		n2.cut.Store(false)
		pollFor(time.Minute)
		to := time.Now().Truncate(link.Step).Unix()
		r.expectWhole(model.Series{Cluster: "prod", Metric: "load"}, history.Value, from, to, 3)
		r.expectWhole(model.Series{Metric: "load"}, history.Value, from, to, 3)

		// What was polled meanwhile is lost with gmetad, so those sums stay unknown.
		r.halt()
		time.Sleep(10 * time.Minute)
		r.start()
		pollFor(time.Minute)
		r.expectHost("prod", "n2", from, to+660, 2)
		for _, cluster := range []string{"prod", ""} {
			for _, sum := range (linkedPast{r.history}).Sums(cluster, to+60, to+580)["load"] {
				if sum.Whole {
					r.Errorf("the sums of %q lack n1, but pass for whole: %+v", cluster, sum)
				}
			}
		}
	})
}

func TestGoodbyesAndNodesThatComeAndGo(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.join(prod, "n1", 1)
		n2, spot, lost := r.join(prod, "n2", 2), r.join(prod, "spot", 3, transient), r.join(prod, "lost", 4, transient)
		burst := r.join(r.token("burst", false), "b1", 1, transient)
		time.Sleep(time.Minute)
		from := nextStep()
		spot.stop()
		burst.stop()
		lost.cut.Store(true)
		r.await(time.Second, "spot has left", func() bool { return r.host("prod", "spot") == nil })
		time.Sleep(5 * time.Minute)
		if states := r.states(health.KindNodes, "prod", from, from+300); !slices.Equal(states, []string{"ok 300"}) || r.host("prod", "lost") != nil {
			r.Errorf("leaving was a failure: %q", states)
		}
		if problems := r.tracker.Current().Problems(); len(problems) > 0 {
			r.Errorf("a cluster that has been scaled to nothing is a problem: %+v", problems)
		}
		r.expectSums("prod", from+15, from+285, 3, 2)
		n2.stop()
		time.Sleep(5 * time.Second)
		n2 = r.join(prod, "n2", 2)
		time.Sleep(time.Minute)
		if states := r.states(health.KindNodes, "prod", from+300, from+360); !slices.Equal(states, []string{"ok 60"}) {
			r.Errorf("a restart was a failure: %q", states)
		}
		n2.stop()
		r.await(15*time.Second, "n2 has said so", func() bool { return r.nodes("prod").Reason == "n2 is silent since gmond was stopped" })
	})
}

func TestTwoNodesUnderOneNameAreATroubleAndARebootIsNot(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		first := r.join(prod, "n1", 1)
		time.Sleep(time.Minute)
		first.cut.Store(true)
		r.join(prod, "n1", 2)
		for range 30 {
			if time.Sleep(time.Second); r.hub.Troubles() != nil {
				r.Fatalf("a machine that was restarted without a word is a trouble: %v", r.hub.Troubles())
			}
		}
		from := nextStep()
		twin := r.join(prod, "N1", 5)
		time.Sleep(time.Minute)
		if troubles := r.hub.Troubles(); len(troubles) != 1 || !strings.Contains(troubles[0].Message, `Two machines link as "n1"`) {
			r.Errorf("the troubles are %v", troubles)
		}
		if trouble := twin.Status().Trouble; trouble == nil || !strings.Contains(trouble.Message, "override_hostname") {
			r.Errorf("the second machine was told %v", trouble)
		}
		r.expectWhole(model.Series{Cluster: "prod", Metric: "load"}, history.Value, from, nextStep(), 2)
		twin.stop()
		r.await(time.Minute, "the trouble has gone", func() bool { return r.hub.Troubles() == nil })
	})
}

func TestTokens(t *testing.T) {
	withRig(t, "", func(r *rig) {
		good, revoked, wrongSecret, wrongPin := r.token("prod", false), r.token("prod", false), r.token("prod", false), r.token("prod", false)
		wrongSecret.Secret[0]++
		wrongPin.Pin[0]++
		r.join(good, "good", 1)
		refused := map[string]*fakeNode{
			"probably revoked":     r.join(revoked, "revoked", 1),
			"secret is wrong":      r.join(wrongSecret, "a", 1),
			"is not the gmetad":    r.join(wrongPin, "b", 1),
			"for a child gmetad":   r.join(r.token("site", true), "c", 1),
			"make one with --grid": r.join(good, "d", 1, func(s *link.Settings, _ *fakeNode) { s.Role = link.Child }),
		}
		time.Sleep(10 * time.Second)
		if err := r.hub.Revoke(revoked.ID); err != nil || r.hub.Users()[revoked.ID] != 0 || r.hub.Users()[good.ID] != 1 {
			r.Errorf("after revoking, the links are %v (%v)", r.hub.Users(), err)
		}
		time.Sleep(20 * time.Second)
		for want, n := range refused {
			if trouble := n.Status().Trouble; trouble == nil || !strings.Contains(trouble.Message, want) {
				r.Errorf("a node was told %v, want %q", trouble, want)
			}
		}
		if grid := r.aggregator.Grid(); len(grid.Clusters) != 1 || len(grid.Grids) != 0 || len(grid.Clusters[0].Hosts) != 2 || grid.Summary.Up != 1 {
			r.Errorf("the grid has %+v", grid.Summary)
		}
	})
}

func TestALinkIsHeldToAPollsLimits(t *testing.T) {
	withRig(t, "max_series 20", func(r *rig) {
		prod := r.token("prod", false)
		r.join(prod, "n1", 1)
		r.join(prod, "runaway", 2, func(_ *link.Settings, n *fakeNode) {
			n.more = func(now int64) (metrics []model.Metric) {
				for i := range 50 {
					metrics = append(metrics, model.Metric{Descriptor: r.describe(fmt.Sprint("m", i), "float", model.SlopeBoth, 60), Value: "1", Updated: now})
				}
				return metrics
			}
		})
		time.Sleep(time.Minute)
		from := nextStep()
		time.Sleep(time.Minute)
		r.expectSums("prod", from, from+60, 1, 1)
		if troubles := r.hub.Troubles(); len(troubles) != 1 || !strings.Contains(troubles[0].Message, `"runaway"`) || !strings.Contains(troubles[0].Message, "max_series") {
			r.Errorf("the troubles are %v", troubles)
		}
	})
}

func TestAClusterThatDoesNotReturnIsMissed(t *testing.T) {
	withRig(t, "", func(r *rig) {
		token := r.token("prod", false)
		n1 := r.join(token, "n1", 1)
		time.Sleep(time.Minute)
		r.halt()
		n1.cut.Store(true)
		r.start()
		time.Sleep(time.Minute)
		if nodes := r.nodes("prod"); !nodes.Has(health.SourceDown) {
			r.Errorf("the verdict is %+v", nodes)
		}
		if err := r.hub.Revoke(token.ID); err != nil {
			r.Fatal(err)
		}
		r.await(2*time.Second, "it is no longer missed", func() bool { return len(r.aggregator.Grid().Sources) == 0 })
	})
}

func TestAChildGmetadAndItsBacklog(t *testing.T) {
	for _, scalable := range []string{"on", "off"} {
		t.Run(scalable, func(t *testing.T) {
			withRig(t, "scalable "+scalable, func(parent *rig) {
				child := newRig(parent.T, "")
				prod := child.token("prod", false)
				child.join(prod, "n1", 1)
				child.join(prod, "n2", 2)
				settings := link.Settings{Server: "parent:8653", Token: outbound.Secret{Value: parent.token("site", true).Reveal()}, Role: link.Child, Name: "child", BacklogBytes: 1 << 20}
				uplink := &fakeNode{}
				parent.send(uplink, link.NewSender(settings, link.Clock{Started: time.Now()}, func(now int64) link.State {
					return gridState(child.aggregator.Grid(), now, 0)
				}, slog.New(slog.DiscardHandler)))
				time.Sleep(90 * time.Second)
				from := nextStep()
				time.Sleep(time.Minute)
				uplink.cut.Store(true)
				time.Sleep(10 * time.Minute)
				uplink.cut.Store(false)
				time.Sleep(time.Minute)
				to := nextStep() - 15
				parent.expectWhole(model.Series{Metric: "load"}, history.Value, from, to, 3)
				if scalable == "on" {
					parent.expectSums("site", from, to, 3, 2)
					return
				}
				parent.expectHost("prod", "n2", from, to, 2)
				parent.expectSums("prod", from, to, 3, 2)
			})
		})
	}
}

// member makes a node one of three in a consensus group, whose facts change when the test says.
type member struct {
	mu       sync.Mutex
	values   map[facts.Name]string
	recorder facts.Recorder
}

func (m *member) set(fact facts.Fact, value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name := facts.Name{Fact: fact}
	if fact.OfGroup() {
		name.Group = health.SoleGroup
	}
	m.values[name] = value
}

func (r *rig) joinMember(token link.Token, name string, weight int64, role string) (*fakeNode, *member) {
	m := &member{values: map[facts.Name]string{}}
	for fact, value := range map[facts.Fact]string{facts.State: facts.Up, facts.Serving: facts.Served, facts.Term: "1", facts.Role: role, facts.Voters: "3", facts.LeaderName: "n1"} {
		m.set(fact, value)
	}
	n := r.join(token, name, weight, func(_ *link.Settings, n *fakeNode) {
		n.more = func(now int64) (metrics []model.Metric) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.recorder.Observe(time.Now(), m.values)
			add := func(name facts.Name, value string) {
				name.Instance = "etcd"
				metrics = append(metrics, model.Metric{Descriptor: r.describe(name.String(), "string", model.SlopeBoth, 1), Value: value, Updated: now})
			}
			add(facts.Name{Fact: facts.Changes}, m.recorder.Changes(time.Now())[0])
			for name, value := range m.values {
				if value != "" {
					add(name, value)
				}
			}
			slices.SortFunc(metrics, func(x, y model.Metric) int { return cmp.Compare(x.Name, y.Name) })
			return metrics
		}
	})
	done := make(chan struct{})
	r.Cleanup(func() { close(done) })
	go func() {
		time.Sleep(time.Duration(weight) * 290 * time.Millisecond)
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-done:
				return
			case <-ticks:
				n.more(0)
				n.Tell()
			}
		}
	}()
	return n, m
}

func (r *rig) group() health.Raft {
	if groups := r.tracker.Current().Raft; len(groups) > 0 {
		return groups[0]
	}
	return health.Raft{}
}

func TestNewsOfHealthComesAtOnce(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.joinMember(prod, "n1", 1, "leader")
		r.joinMember(prod, "n2", 2, "follower")
		_, n3 := r.joinMember(prod, "n3", 3, "follower")
		for i := range 5 {
			time.Sleep(150*time.Second + time.Duration(i)*170*time.Millisecond)
			if r.group().State != health.OK {
				r.Fatalf("the group is %+v", r.group().Verdict)
			}
			r.tracker.Changed()
			time.Sleep(time.Second)
			changed := r.tracker.Changed()
			n3.set(facts.State, facts.Down)
			// The module takes up to a second to see it.
			r.Log(r.await(4*time.Second, "the group is degraded", func() bool { return r.group().State == health.Degraded }))
			select {
			case <-changed:
			case <-time.After(time.Millisecond):
				r.Error("nobody who waited was told")
			}
			n3.set(facts.State, facts.Up)
		}
	})
}

func TestTheMinoritysSideCanBeReadAfterwards(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.joinMember(prod, "n1", 1, "leader")
		r.joinMember(prod, "n2", 2, "follower")
		node, n3 := r.joinMember(prod, "n3", 3, "follower")
		time.Sleep(5 * time.Minute)
		from := time.Now().Unix()
		time.Sleep(time.Minute)
		node.cut.Store(true)
		time.Sleep(5 * time.Minute)
		n3.set(facts.State, facts.Down)
		time.Sleep(40 * time.Second)
		n3.set(facts.State, facts.Up)
		time.Sleep(10 * time.Minute)
		during := func() health.Member {
			report, err := r.tracker.At(r.Context(), from+380)
			if err != nil {
				r.Fatal(err)
			}
			return report.Raft[0].Members[2].Member
		}
		if m := during(); m.State != health.Unseen {
			r.Errorf("while it is cut off, n3 is %+v", m)
		}
		node.cut.Store(false)
		r.await(time.Minute, "the group is ok", func() bool { return r.group().State == health.OK })
		for range 60 {
			if time.Sleep(time.Second); r.group().State != health.OK {
				r.Fatalf("old news has changed the present verdict to %+v", r.group().Verdict)
			}
		}
		to := time.Now().Unix()
		if m := during(); m.Fault != health.ProcessDown {
			r.Errorf("afterwards, n3 was %+v", m)
		}
		var lasted int64
		states := r.states(health.KindRaft, "prod", from, to)
		if len(states) == 3 {
			_, _ = fmt.Sscanf(states[1], "degraded %d", &lasted)
		}
		if lasted < 39 || lasted > 41 {
			r.Errorf("the timeline has %q, want only the 40 s in which n3's process was down", states)
		}
		if states := r.states(health.KindNodes, "prod", from, to); len(states) != 1 {
			r.Errorf("the hosts' timeline has %q", states)
		}
	})
}
