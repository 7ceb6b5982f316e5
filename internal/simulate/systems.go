package simulate

import (
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// raftGroup is the story of one consensus group.
type raftGroup struct {
	name    string
	members []int // hosts, by index
	reigns  []reign
	writes  int64 // entries a second
}

// reign lasts from its start until the next one's.
type reign struct {
	start  int64
	leader int // or nobody
	term   int
}

const nobody = -1

// member writes one host's facts about one system.
type member struct {
	*report
	instance string
	index    int
}

func (m member) word(group string, fact facts.Fact, value string) {
	m.text(facts.Name{Instance: m.instance, Group: group, Fact: fact}.String(), value)
}

func (m member) number(group string, fact facts.Fact, value int64) {
	m.whole(facts.Name{Instance: m.instance, Group: group, Fact: fact}.String(), float64(value))
}

// raft reports on a group, if the member is in it. lag is in seconds.
func (m member) raft(g raftGroup, t int64, lag float64) {
	if !slices.Contains(g.members, m.index) {
		return
	}
	current := g.reigns[0]
	for _, next := range g.reigns {
		if next.start <= t {
			current = next
		}
	}
	role, committed := facts.Follower, t%(1000*day)*g.writes
	switch current.leader {
	case m.index:
		role, lag = facts.Leader, 0
	case nobody:
		role, committed = facts.Candidate, current.start%(1000*day)*g.writes
	}
	m.word(g.name, facts.Role, role)
	m.number(g.name, facts.Term, int64(current.term))
	m.number(g.name, facts.CommitIndex, committed-int64(lag*float64(g.writes)))
	m.number(g.name, facts.Voters, int64(len(g.members)))
}

// dataGridHosts run Hazelcast. The third leaks memory until it dies, at night,
// and nobody has replaced it since.
func dataGridHosts(night int64, m *metrics) []*host {
	const victim, partitions = 2, 271
	leak, election, unsafe := span{night - 3*hour, night + 1}, night+15, span{night, night + 45}
	groups := []raftGroup{
		{"METADATA", []int{0, 1, victim}, []reign{{0, victim, 1}, {night, nobody, 1}, {election, 0, 2}}, 1},
		{"default", []int{1, victim, 3}, []reign{{0, 1, 3}}, 40},
		{"orders", []int{0, 3, 4}, []reign{{0, 4, 1}, {night + 95*minute, 3, 2}}, 220},
		{"sessions", []int{1, 3, 4}, []reign{{0, 3, 5}}, 90},
	}
	m.defineFacts("hazelcast", "METADATA", "default", "orders", "sessions")

	hosts := newHosts("dg%d", 5, 50, 32, 128)
	hosts[victim].outage = span{night, forever}
	for i, h := range hosts {
		h.activity = func(t int64) activity {
			a := activity{busy: 0.18 + 0.2*daylight(t) + 0.06*wander(h.seed, t, 10*minute), memory: 0.52, network: 4e7, disk: 0.2}
			switch strain := leak.ramp(t); {
			case i == victim:
				a.memory, a.busy = a.memory+0.58*strain, a.busy+0.9*strain*strain*strain
			case unsafe.has(t):
				a.busy, a.network = 0.9, 9e8
			case t >= unsafe.end:
				a.busy, a.memory, a.network = a.busy*1.25, 0.65, 5e7
			}
			return a
		}
		h.more = func(r *report, t int64, _ activity) {
			self := member{r, "hazelcast", i}
			members, rank, lag := int64(5), int64(i), 0.1*wander(h.seed+4, t, minute)
			if i == victim {
				t, lag = min(t, night-1), lag+9*leak.ramp(t)*leak.ramp(t)
			} else if t >= night {
				if members = 4; i > victim {
					rank--
				}
			}
			var migrating, safe int64 = 0, 1
			if unsafe.has(t) {
				migrating, safe = int64(108*(1-unsafe.ramp(t))), 0
			}
			self.word("", facts.State, facts.Up)
			self.number("", facts.Members, members)
			self.number("", facts.Partitions, partitions)
			self.number("", facts.Owned, (partitions+rank)/members)
			self.number("", facts.Safe, safe)
			if i == 0 {
				self.number("", facts.Migrating, migrating)
			}
			for _, g := range groups {
				self.raft(g, t, lag)
			}
		}
	}
	return hosts
}

// controlHosts run etcd. It is upgraded member by member, and later two members
// crash at once.
func controlHosts(now int64, m *metrics) []*host {
	upgrade, crash := now-upgradeAgo, span{now - 3*hour, now - 3*hour + 75}
	group := raftGroup{"main", []int{0, 1, 2}, []reign{
		{0, 1, 7}, {upgrade + 4*minute, 0, 8}, {crash.start, nobody, 9}, {crash.end, 2, 12},
	}, 25}
	m.defineFacts("etcd", "main")

	hosts := newHosts("ctl%d", 3, 80, 8, 32)
	for i, h := range hosts {
		restart := span{upgrade + int64(i)*4*minute, upgrade + int64(i)*4*minute + minute}
		h.more = func(r *report, t int64, _ activity) {
			self := member{r, "etcd", i}
			if restart.has(t) || i < 2 && crash.has(t) {
				self.word("", facts.State, facts.Down)
				return
			}
			self.word("", facts.State, facts.Up)
			self.raft(group, t, 0.2*wander(h.seed+4, t, minute))
		}
	}
	return hosts
}
