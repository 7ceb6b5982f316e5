package grid_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
)

// run is a series of captured states of one cluster. What each should be judged
// follows from what was done to the cluster; see testdata/README.md.
type run struct {
	system, captures string
	nodes            int
	states           []state
}

type state struct {
	name, want, shares string
	// cold is the verdict of agents and a gmetad that start in this state, if it differs.
	cold string
}

func runs() []run {
	const hz5, hz3 = "hazelcast-5.3.0-SNAPSHOT", "hazelcast-3.12.11"
	alone := func(system, captures string, nodes int, s state) run { return run{system, captures, nodes, []state{s}} }
	return []run{
		{"etcd", "etcd-3.4.23", 3, []state{
			{name: "healthy", want: "main ok n2@2 3/3"},
			{name: "follower-down", want: "main degraded n2@2 2/3"},
			{name: "leader-killed", want: "main degraded n3@3 2/3"},
			{name: "quorum-lost", want: "main unavailable ?@3 1/3"},
		}},
		{"zookeeper", "zookeeper-3.8.0", 3, []state{
			{name: "healthy", want: "main ok n3@1 3/3"},
			{name: "follower-down", want: "main degraded n3@1 2/3"},
			{name: "leader-killed", want: "main degraded n2@2 2/3"},
			{name: "quorum-lost", want: "main unavailable ?@? 1/3"},
		}},
		{"consul", "consul-1.7.3", 3, []state{
			{name: "healthy", want: "main ok n2@2 3/3"},
			{name: "follower-down", want: "main degraded n2@2 2/3"},
			{name: "leader-killed", want: "main degraded n1@4 2/3"},
			{name: "quorum-lost", want: "main unavailable ?@7 1/3"},
		}},
		{"elasticsearch", "opensearch-3.5.0", 3, []state{
			{name: "healthy", want: "store ok 3/3, main ok n2@1 3/3", shares: "6 0 0 0 [2 2 2]"},
			{name: "leader-killed", want: "store degraded 2/3, main degraded n1@3 2/3", shares: "6 4 0 0 [3 ? 3]"},
			{name: "one-node-down-recovered", want: "store degraded 2/3, main degraded n1@3 2/3", shares: "6 0 0 0 [3 ? 3]"},
			{name: "quorum-lost", want: "store unavailable 1/3, main unavailable ?@3 1/3", shares: "? ? ? ? [? ? ?]", cold: "store unavailable 1/3, main unavailable ?@3 ?/3"},
		}},
		{"hazelcast", hz5, 5, []state{
			{name: "healthy", want: "store ok 5/5, METADATA ok n3@1 3/3, default ok n2@1 3/3, orders ok n5@1 3/3", shares: "271 ? 0 0 [54 54 54 55 54]"},
			{name: "leader-just-killed", want: "store degraded 4/5, METADATA degraded ?@1 2/3, default degraded n2@1 2/3, orders degraded n5@1 2/3"},
			{name: "one-member-killed", want: "store degraded 4/5, METADATA degraded n1@2 2/3, default degraded n2@1 2/3, orders degraded n5@1 2/3", shares: "271 ? 0 0 [66 65 ? 75 65]"},
			{name: "majority-lost", want: "store degraded 3/5, METADATA unavailable ?@2 1/3, default unavailable ?@1 1/3, orders degraded n5@1 2/3"},
		}},
		alone("hazelcast", hz5, 6, state{name: "migrating", want: "store degraded 6/6, METADATA ok n1@1 3/3, default ok n2@1 3/3, orders ok n3@1 3/3", shares: "271 ? 0 255 [47 53 54 54 51 19]"}),
		alone("hazelcast", hz5, 5, state{name: "majority-lost-stale-metrics", want: "store degraded 3/5, METADATA unavailable ?@2 1/3, default degraded n1@1 2/3, orders degraded ?@2 2/3"}),
		alone("hazelcast", hz5, 1, state{name: "rest-disabled", want: "store ok 1/1"}),
		alone("hazelcast", hz5, 1, state{name: "rest-default-groups", want: "store ok 1/1"}),
		alone("hazelcast", hz5, 1, state{name: "cp-disabled", want: "store ok 1/1"}),
		{"hazelcast", hz3, 5, []state{
			{name: "healthy", want: "store ok 5/5, METADATA ok ?@? 3/3, default ok ?@? 3/3, orders ok ?@? 3/3"},
			{name: "leader-just-killed", want: "store degraded 4/5, METADATA degraded ?@? 2/3, default ok ?@? 3/3, orders ok ?@? 3/3", cold: "store degraded 4/5, METADATA unknown ?@? ?/4"},
			{name: "one-member-killed", want: "store degraded 4/5, METADATA degraded ?@? 2/3, default ok ?@? 3/3, orders ok ?@? 3/3"},
			{name: "majority-lost", want: "store degraded 3/5, METADATA unavailable ?@? 1/3, default degraded ?@? 2/3, orders degraded ?@? 2/3", cold: "store degraded 3/5, METADATA unknown ?@? ?/3"},
		}},
		alone("hazelcast", hz3, 6, state{name: "migrating", want: "store degraded 6/6, METADATA ok ?@? 3/3, default ok ?@? 3/3, orders ok ?@? 3/3"}),
		alone("hazelcast", hz3, 1, state{name: "rest-disabled", want: "store unknown ?/1"}),
		alone("hazelcast", hz3, 1, state{name: "rest-default-groups", want: "store ok 1/1"}),
		alone("hazelcast", hz3, 1, state{name: "cp-disabled", want: "store ok 1/1"}),
	}
}

// stage is a run's cluster, with an agent on each node.
type stage struct {
	*rig
	run
	ports []*port
}

func newStage(t *testing.T, r run) *stage {
	s := &stage{rig: newRig(t), run: r}
	for i := range r.nodes {
		s.ports = append(s.ports, newPort(t, nil))
		params := []string{"url", s.ports[i].address}
		if r.system == "hazelcast" {
			params = append(params, "cluster_name", "grid")
		}
		s.add(fmt.Sprint("n", i+1), r.system, params...)
	}
	return s
}

// enter puts the nodes in a captured state, and returns the dead ones.
func (s *stage) enter(state string) (dead []string) {
	for i, p := range s.ports {
		node := replay{filepath.Join("testdata", s.captures, state), fmt.Sprint("n", i+1)}
		// In this state every request failed, so nothing was captured.
		if p.down(); node.alive() || state == "rest-disabled" {
			p.up(node.serve)
		} else {
			dead = append(dead, node.node)
		}
	}
	return dead
}

func TestCapturedStates(t *testing.T) {
	for _, r := range runs() {
		t.Run(r.captures+"/"+r.states[0].name, func(t *testing.T) {
			s := newStage(t, r)
			for _, state := range r.states {
				s.enter(state.name)
				report := s.look()
				expect(t, state.name, report, state.want)
				if state.shares != "" && shares(report.Partitions[0]) != state.shares {
					t.Errorf("%s: partitions are %s, want %s", state.name, shares(report.Partitions[0]), state.shares)
				}
			}
		})
	}
}

// When whole machines die, only the survivors speak.
func TestCapturedStatesWithDeadAgents(t *testing.T) {
	for _, r := range slices.DeleteFunc(runs(), func(r run) bool { return len(r.states) == 1 }) {
		t.Run(r.captures, func(t *testing.T) {
			s := newStage(t, r)
			for _, state := range r.states {
				want := state.want
				if state.name == "quorum-lost" && (r.system == "zookeeper" || r.system == "elasticsearch") {
					want = strings.ReplaceAll(want, "1/3", "?/3") // the survivor cannot count its peers
				}
				expect(t, state.name, s.look(s.enter(state.name)...), want)
			}
		})
	}
}

func TestCapturedStatesWithoutHistory(t *testing.T) {
	for _, r := range runs() {
		for _, state := range r.states[1:] {
			t.Run(r.captures+"/"+state.name, func(t *testing.T) {
				t.Parallel()
				s := newStage(t, r)
				s.enter(state.name)
				if state.cold != "" {
					state.want = state.cold
				}
				expect(t, state.name, s.look(), state.want)
			})
		}
	}
}

func TestHazelcastVotersThatNeverHadAnAgentAreMissed(t *testing.T) {
	s := newStage(t, run{"hazelcast", "hazelcast-5.3.0-SNAPSHOT", 5, nil})
	expect(t, "two dead", s.look(s.enter("majority-lost")...),
		"store ok 3/3, METADATA unavailable ?@2 1/3, default unavailable ?@1 1/3, orders degraded n5@1 2/3")
}

func TestHazelcast3MetadataThatKeepsHangingIsUnavailable(t *testing.T) {
	s := newStage(t, run{"hazelcast", "hazelcast-3.12.11", 5, nil})
	s.enter("majority-lost")
	s.look()
	if got := s.look().Raft[0]; got.State != health.Unavailable || !got.LeaderHidden {
		t.Errorf("got %+v", got)
	}
}
