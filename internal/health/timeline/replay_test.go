package timeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/health"
)

const (
	ok          = health.OK
	degraded    = health.Degraded
	unavailable = health.Unavailable
	unknown     = health.Unknown
	everyone    = "n1,n2,n3"
	following   = "state=up serving=served raft.main.role=follower raft.main.term=2 raft.main.voters=3 raft.main.leader=one"
)

// reach sets what each of the three agents finds of the others: silent across a cut, and otherwise as given.
func (n *network) reach(outcomes map[string]string, cut ...string) {
	for from := range strings.SplitSeq(everyone, ",") {
		var peers []string
		for to := range strings.SplitSeq(everyone, ",") {
			outcome := "answers"
			if outcomes[to] != "" {
				outcome = outcomes[to]
			}
			if slices.Contains(cut, from) != slices.Contains(cut, to) {
				outcome = "silent"
			}
			if to != from {
				peers = append(peers, to+":7="+outcome)
			}
		}
		n.say(from, "address="+from+":7 peers="+strings.Join(peers, ","))
	}
}

// newGroup is three voters led by n1, and a host that runs nothing.
func newGroup(t *testing.T, seed uint64) *network {
	n := newNetwork(t, seed, "n1", "n2", "n3", "other")
	n.whole()
	return n
}

func (n *network) whole() {
	n.say(everyone, following)
	n.say("n1", "raft.main.role=leader")
	n.reach(nil)
}

func newStore(t *testing.T, seed uint64) *network {
	n := newNetwork(t, seed, "n1", "n2", "n3")
	n.say(everyone, holding)
	n.reach(nil)
	return n
}

const holding = "state=up phase=running serving=served members=3 backups=1 partitions_total=271 partitions_safe=1"

func TestOutagesBetweenPollsAreInTheHistory(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newGroup(t, seed)
		// Each member has a source of its own, which name one cluster or three.
		for i, a := range n.agents[1:3] {
			if seed%3 > 0 {
				a.source = &source{cluster: "prod" + strings.Repeat("x", (i+1)*int(seed%3-1)), second: n.random.Int64N(15)}
				n.sources = append(n.sources, a.source)
			}
		}
		n.say(everyone, "system=s")
		n.run(100)
		want := []phase{{60, ok}}
		for _, length := range []int64{3, 8, 4, 27, 3, 15} {
			want = append(want, phase{n.now, unavailable}, phase{n.now + length, ok})
			n.run(2) // until the agents take their questions to hang
			n.say(everyone, "serving=hangs")
			for _, a := range n.agents {
				a.backdate = 2 * time.Second
			}
			n.run(length - 2)
			n.say(everyone, "serving=served")
			n.run(7 + n.random.Int64N(15))
		}
		n.expect(health.KindRaft, want...)
		if told := n.incidents(60); len(told) != 6 {
			t.Errorf("incidents: %q", told)
		}
	})
}

func TestAHandoverOfLeadershipRaisesNothing(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newGroup(t, seed)
		n.run(60)
		n.say("n1", "raft.main.role=candidate")
		n.run(1)
		n.say(everyone, "raft.main.role=follower raft.main.term=3")
		n.say("n2", "raft.main.role=leader")
		n.run(20)
		n.expect(health.KindRaft, phase{30, ok})
		if told := n.incidents(30); !slices.Equal(told, []string{"db elected n2 in place of n1, in term 3."}) {
			t.Errorf("incidents: %q", told)
		}
	})
}

func TestADeadProcessADeadMachineAndACutAreToldApart(t *testing.T) {
	for fault, cause := range map[health.Fault]func(*network){
		health.ProcessDown:   func(n *network) { n.agent("n3").dead = true; n.reach(map[string]string{"n3": "refuses"}) },
		health.MachineSilent: func(n *network) { n.agent("n3").dead = true; n.reach(nil, "n3") },
		health.CutOff:        func(n *network) { n.say("n3", "serving=hangs"); n.reach(nil, "n3") },
	} {
		t.Run(string(fault), func(t *testing.T) {
			eachTiming(t, func(t *testing.T, seed uint64) {
				n := newGroup(t, seed)
				n.run(60)
				cause(n)
				n.run(40)
				n.agent("n3").dead = false
				n.whole()
				n.run(20)
				n.expect(health.KindRaft, phase{30, ok}, phase{60, degraded}, phase{100, ok})
				then := n.at(80)
				sides := map[health.Fault]string{
					health.ProcessDown: "[{[n1 n2 n3] true true}]", health.MachineSilent: "[{[n1 n2] true true}]", health.CutOff: "[{[n1 n2] true true} {[n3] false false}]",
				}[fault]
				if got := then.Raft[0].Members[2]; got.Fault != fault || fmt.Sprint(then.Networks[0].Sides) != sides {
					t.Errorf("n3 was %+v, and the sides %v", got, then.Networks[0].Sides)
				}
			})
		})
	}
}

func TestAMajorityGoneSilent(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newGroup(t, seed)
		n.run(65)
		for _, a := range n.agents[:3] {
			a.dead = true
		}
		// If nobody is heard, it is the monitoring that has failed.
		want := unavailable
		if n.agent("other").dead = seed%2 == 0; seed%2 == 0 {
			want = unknown
		}
		n.run(60)
		n.expect(health.KindRaft, phase{30, ok}, phase{65, want})
	})
}

func TestSilentAgentsBesideAServingMemberAreNoOutage(t *testing.T) {
	n := newGroup(t, 1)
	n.say("n1", "raft.main.voters_up=3")
	n.run(60)
	n.agent("n2").dead, n.agent("n3").dead = true, true
	n.run(120)
	n.expect(health.KindRaft, phase{30, ok})
}

func TestOKNeedsEvidenceOfServing(t *testing.T) {
	n := newGroup(t, 1)
	n.run(60)
	n.say(everyone, "serving=unknown")
	n.run(20)
	n.expect(health.KindRaft, phase{30, ok}, phase{60, unknown})
}

func TestAFailedOrTornPollLosesNothing(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newGroup(t, seed)
		n.run(60)
		n.sources[0].down, n.sources[0].torn = seed%2 == 0, true
		n.run(5)
		n.say(everyone, "serving=refused")
		n.run(5)
		n.say(everyone, "serving=served")
		n.run(5)
		n.sources[0].down, n.sources[0].torn = false, false
		n.run(10)
		n.expect(health.KindRaft, phase{30, ok}, phase{65, unavailable}, phase{70, ok})
	})
}

func TestAStartRaisesNothing(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newNetwork(t, seed, "n1", "n2", "n3")
		n.say(everyone, "state=down raft.main.role=unknown")
		n.run(25)
		n.say("n1", "state=up serving=refused raft.main.role=candidate raft.main.voters=3")
		n.run(5)
		n.say("n1,n2", following)
		n.say("n1", "raft.main.role=leader")
		n.run(5)
		n.say("n3", following)
		n.run(20)
		n.expect(health.KindRaft, phase{20, unknown}, phase{35, ok})
		if told := n.incidents(0); slices.ContainsFunc(told, func(text string) bool { return strings.HasPrefix(text, "db") }) {
			t.Errorf("incidents: %q", told)
		}
	})
}

func TestANewVoterRaisesNothingUnlessItNeverComes(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newGroup(t, seed)
		n.run(60)
		n.say(everyone, "raft.main.voters=4 raft.main.voters_up=3")
		n.add("n4")
		n.say("n4", "state=down raft.main.role=unknown")
		n.run(15)
		if seed%2 == 0 {
			n.run(100)
			if got := n.Current().Raft[0]; got.State != degraded || got.Since < epoch+118 {
				t.Errorf("%+v", got.Verdict)
			}
			return
		}
		n.say("n4", "state=up serving=refused raft.main.role=candidate")
		n.run(5)
		n.say(everyone+",n4", following+" raft.main.voters=4 raft.main.voters_up=4")
		n.say("n1", "raft.main.role=leader")
		n.run(80)
		n.expect(health.KindRaft, phase{30, ok})
	})
}

func TestAVoterThatIsUpBeforeTheOthersCountItRaisesNothing(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newGroup(t, seed)
		n.run(60)
		n.add("n4")
		n.say("n4", following+" raft.main.voters=4")
		n.run(5)
		n.say(everyone, "raft.main.voters=4")
		n.run(80)
		n.expect(health.KindRaft, phase{30, ok})
	})
}

func TestHistoryBeginsWithTheAgentsAndNotWithTheirFirstPoll(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newNetwork(t, seed, "n1", "n2", "n3")
		n.run(30)
		n.whole()
		n.run(20)
		n.expect(health.KindRaft, phase{33, ok})
	})
}

func TestAMemberThatJoinsAStoreRaisesNothing(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newStore(t, seed)
		n.run(60)
		n.add("n4")
		n.say("n4", "state=down")
		n.run(20)
		n.say("n4", holding+" members=1") // as Hazelcast says while it looks for the others
		n.run(5)
		n.say(everyone+",n4", "members=4 partitions_safe=0 partitions_migrating=60")
		n.run(10)
		n.say(everyone+",n4", "partitions_safe=1 partitions_migrating=0")
		n.run(10)
		n.expect(health.KindPartitions, phase{30, ok})
	})
}

func TestAStoreHangsAndThenSplits(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newStore(t, seed)
		n.run(60)
		n.say(everyone, "serving=hangs")
		n.reach(nil, "n3")
		n.run(60)
		n.say(everyone, "serving=served members=2")
		n.say("n3", "members=1")
		n.run(30)
		n.say(everyone, holding)
		n.reach(nil)
		n.run(10)
		n.expect(health.KindPartitions, phase{30, ok}, phase{60, unavailable}, phase{120, health.Split}, phase{150, ok})
		if loss := n.Current().DataLoss; len(loss) > 0 {
			t.Errorf("%+v", loss)
		}
	})
}

func TestLosingMoreMembersThanBackupsStaysUntilAcknowledged(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newStore(t, seed)
		n.run(60)
		n.down("n2,n3")
		n.say("n1", "members=1")
		n.run(8)
		n.say(everyone, holding)
		n.run(40)
		n.restart()
		n.run(40)
		now := n.Current()
		if len(now.DataLoss) != 1 || now.Partitions[0].State != ok || max(now.DataLoss[0].Since-epoch-60, epoch+60-now.DataLoss[0].Since) > 2 {
			t.Fatalf("%+v\n%+v", now.DataLoss, now.Partitions)
		}
		if !n.Acknowledge(health.Acknowledgement{Cluster: "prod", Instance: "db"}) {
			t.Error("nothing to acknowledge")
		}
		n.restart()
		n.run(40)
		if len(n.Current().DataLoss) != 0 || len(n.at(100).DataLoss) != 1 {
			t.Errorf("now %+v, and then %+v", n.Current().DataLoss, n.at(100).DataLoss)
		}
	})
}

func TestMembersLostOneAtATimeOrInGoodOrderLoseNoData(t *testing.T) {
	for name, story := range map[string]func(*network){
		"safe in between": func(n *network) {
			n.down("n3")
			n.say("n1,n2", "members=2 partitions_safe=0")
			n.run(3)
			n.say("n1,n2", "partitions_safe=1")
			n.run(6)
			n.down("n2")
			n.say("n1", "members=1")
		},
		"leaving": func(n *network) {
			n.say("n2,n3", "phase=leaving")
			n.run(2)
			n.down("n2,n3")
			n.say("n1", "members=1")
		},
		"paused": func(n *network) {
			n.down("n2,n3")
			n.say("n1", "serving=hangs")
			n.run(30)
			n.say(everyone, holding)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachTiming(t, func(t *testing.T, seed uint64) {
				n := newStore(t, seed)
				n.run(60)
				story(n)
				n.run(60)
				if loss := n.Current().DataLoss; len(loss) > 0 {
					t.Errorf("%+v", loss)
				}
			})
		})
	}
}

func TestAReportedLossIsNewsOnce(t *testing.T) {
	n := newStore(t, 1)
	for i, step := range []struct {
		word string
		want int
	}{{"none", 0}, {"blocks,are,corrupt", 1}, {"blocks,are,corrupt", 0}, {"none", 0}, {"blocks,are,corrupt", 1}} {
		n.say("n1", "data_loss="+step.word)
		n.run(40)
		if got := n.Current().DataLoss; len(got) != step.want {
			t.Errorf("step %d: %+v", i, got)
		}
		n.Acknowledge(health.Acknowledgement{Cluster: "prod", Instance: "db"})
		n.restart()
	}
}

func TestALossReportedOutOfSightIsNotMissed(t *testing.T) {
	for name, hide := range map[string]func(n *network, hidden bool){
		"the source is down":     func(n *network, hidden bool) { n.sources[0].down = hidden },
		"its datagrams are lost": func(n *network, hidden bool) { n.agent("n1").unheard = hidden },
		"gmetad restarts": func(n *network, hidden bool) {
			if n.sources[0].down = hidden; !hidden {
				n.restart()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachTiming(t, func(t *testing.T, seed uint64) {
				n := newStore(t, seed)
				n.say(everyone, "data_loss=none")
				n.run(60)
				for _, step := range []struct {
					word string
					want int
				}{{"gone", 1}, {"none", 0}, {"gone", 1}} {
					hide(n, true)
					n.run(5)
					n.say("n1", "data_loss="+step.word)
					n.run(5)
					n.say("n1", "data_loss=none")
					n.run(35)
					hide(n, false)
					n.run(20)
					if got := n.Current().DataLoss; len(got) != step.want {
						t.Errorf("at %d: %+v", n.now, got)
					}
					n.Acknowledge(health.Acknowledgement{Cluster: "prod", Instance: "db"})
				}
			})
		})
	}
}

func TestAnOutageOlderThanTheChangesShowsAtTheNextPoll(t *testing.T) {
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newGroup(t, seed)
		n.run(60)
		if got := n.Troubles(); len(got) > 0 {
			t.Errorf("%+v", got)
		}
		n.sources[0].step, n.sources[0].second = 300, 60
		n.run(20)
		n.say(everyone, "serving=refused")
		n.run(281)
		if got := n.Current().Raft[0]; got.State != unavailable || got.Since > epoch+242 {
			t.Errorf("%+v", got.Verdict)
		}
		if got := n.Troubles(); len(got) != 1 || !strings.Contains(got[0].Message, "every 300 s") {
			t.Errorf("%+v", got)
		}
	})
}

func TestASourceThatStallsAtTheStartHidesNoOutage(t *testing.T) {
	n := newGroup(t, 1)
	n.run(60)
	n.sources[0].second, n.stalled = 0, true
	n.restart()
	n.run(4)
	n.say(everyone, "serving=refused")
	n.run(5)
	n.say(everyone, "serving=served")
	n.run(7)
	if told := n.incidents(62); !slices.ContainsFunc(told, func(text string) bool { return strings.HasPrefix(text, "db was unavailable") }) {
		t.Errorf("incidents after the second poll: %q", told)
	}
	n.expect(health.KindRaft, phase{62, ok}, phase{64, unavailable}, phase{69, ok})
}

// Whatever agents say and whenever they stop, a settled verdict never changes. A system that is new may add its own.
func TestAnyStoryLeavesSettledHistoryAlone(t *testing.T) {
	sayings := []string{
		following, holding, "state=down", "state=unknown", "serving=hangs", "serving=refused", "serving=partial", "serving=", "phase=starting", "phase=leaving",
		"members=1", "duty=active", "duty=arbiter", "raft.main.role=leader", "raft.main.role=none", "raft.main.voters=5", "raft.x.role=follower",
		"peers=n1:7=silent,n2:7=refuses,z:7=answers", "data_loss=some", "partitions_safe=0", "excused_members=2",
	}
	eachTiming(t, func(t *testing.T, seed uint64) {
		n := newGroup(t, seed)
		n.run(30)
		settled := map[int64]string{}
		states := func(second int64) (text string) {
			for subject, verdict := range n.at(second).Verdicts() {
				text += fmt.Sprintln(subject, verdict.State)
			}
			return text
		}
		for range 60 {
			switch a := n.agents[n.random.IntN(3)]; n.random.IntN(12) {
			case 0:
				a.dead = !a.dead
			case 1:
				a.unheard = !a.unheard
			case 2:
				n.sources[0].down = !n.sources[0].down
			case 3:
				n.Retire(health.Retirement{Cluster: "prod", Host: a.name})
			default:
				n.say(a.name, sayings[n.random.IntN(len(sayings))])
			}
			n.run(1 + n.random.Int64N(8))
			second := must(n.Lanes(t.Context(), health.Range{})).Settled - epoch - 1
			if second = min(second, n.now-2); settled[second] == "" {
				settled[second] = states(second)
			}
		}
		for second, want := range settled {
			got := states(second)
			for verdict := range strings.Lines(want) {
				if !strings.Contains(got, verdict) {
					t.Errorf("second %d was\n%sand is\n%s", second, want, got)
				}
			}
		}
	})
}
