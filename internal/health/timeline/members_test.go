package timeline

import (
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
)

// newSpreadGroup has n1 in the cluster prod, and each other voter in a cluster of its own.
func newSpreadGroup(t *testing.T) *network {
	n := newGroup(t, 1)
	for _, a := range n.agents[1:3] {
		a.source = &source{cluster: "zone-" + a.name, second: n.random.Int64N(15)}
		n.sources = append(n.sources, a.source)
	}
	n.say(everyone, "system=s")
	n.run(60)
	return n
}

func (n *network) expectReason(want string) {
	n.Helper()
	if got := n.Current().Raft[0].Reason; got != want {
		n.Errorf("the reason is %q, want %q", got, want)
	}
}

func TestASystemConcernsEachClusterThatHasAMember(t *testing.T) {
	n := newSpreadGroup(t)
	n.say(everyone, "serving=refused")
	n.run(40)
	for cluster, want := range map[string][]string{"zone-n2": {"zone-n2 nodes", "prod db group main"}, "zone": nil} {
		scope := health.ScopeOf(cluster, n.Current())
		var now, drawn []string
		for subject := range n.Current().Only(func(of, instance string, _ health.State) bool { return scope.Has(of, instance) }).Verdicts() {
			now = append(now, subject.String())
		}
		r := health.Range{From: epoch + 50, To: epoch + n.now, Cluster: cluster, Points: 100}
		for _, lane := range must(n.Lanes(t.Context(), r)).Lanes {
			drawn = append(drawn, lane.String())
		}
		if told := must(n.Incidents(t.Context(), r)).Incidents; !slices.Equal(now, want) || !slices.Equal(drawn, want) || len(told) != len(want)/2 {
			t.Errorf("%s has the verdicts %q, the lanes %q and the incidents %v", cluster, now, drawn, told)
		}
	}
}

func TestAnOutageNamesTheCutAsWellAsTheDeath(t *testing.T) {
	n := newGroup(t, 1)
	n.run(60)
	n.say(everyone, "serving=refused raft.main.role=candidate raft.main.leader=none")
	n.reach(map[string]string{"n1": "refuses"}, "n3")
	n.down("n1")
	n.run(40)
	n.expectReason("no leader; 2 of 3 voters up; n1 is down; n3 is cut off by the network")
}

func TestLosingSightOfAnotherMemberIsNoNewIncident(t *testing.T) {
	n := newNetwork(t, 1, "n1", "n2", "n3")
	n.whole()
	n.say(everyone, "raft.main.voters_up=3")
	n.run(60)
	n.say(everyone, "raft.main.voters_up=2")
	n.down("n2")
	n.reach(map[string]string{"n2": "refuses"})
	n.run(20)
	n.agent("n3").dead = true
	n.run(40)
	if told := n.incidents(30); len(told) != 1 {
		t.Errorf("incidents: %q", told)
	}
}

func TestARetiredVoterIsNamedUntilItIsRemovedAndIsNotDrawn(t *testing.T) {
	// The system is listed under n1's cluster until n1 is retired.
	for dead, c := range map[string]struct{ cluster, shown, left string }{"n3": {"zone-n3", "zone-n3/n3", "n1,n2"}, "n1": {"prod", "prod/n1", "n2,n3"}} {
		t.Run(dead, func(t *testing.T) {
			n := newSpreadGroup(t)
			n.agent(dead).dead = true
			n.reach(nil, dead)
			n.say(c.left, "raft.main.voters_up=2")
			n.say(strings.Split(c.left, ",")[0], "raft.main.role=leader")
			n.run(40)
			if !n.Retire(health.Retirement{Cluster: c.cluster, Instance: "db", Host: dead}) {
				t.Fatal("no such member")
			}
			for range 2 {
				n.run(40)
				n.expectReason("2 of 3 voters up; one more failure loses quorum; " + c.shown + " is retired, but not yet removed from its configuration")
				n.restart()
			}
			n.say(c.left, "raft.main.voters=2")
			n.run(40)
			n.expectReason("one more failure loses quorum")
			if drawn := n.Current().Networks[0].Members; len(drawn) != 2 {
				t.Errorf("the network has %+v", drawn)
			}
		})
	}
}
