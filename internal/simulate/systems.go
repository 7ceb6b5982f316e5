package simulate

import "github.com/ganglion/ganglion/internal/model/facts"

const (
	dataGridVictim = 2
	// dataGridCut is the first member on the far side of the split.
	dataGridCut = 3
)

// dataGridStory is when things happen to Hazelcast. A switch fails and splits it
// three to two. Later the third member leaks memory until it dies, at night, and nobody has replaced it since.
type dataGridStory struct {
	split, splitHang, merge span
	leak, deathHang, unsafe span
	night                   int64
}

func dataGridHosts(now, night int64, m *metrics) []*host {
	split, election, handover := span{now - splitAgo, now - splitAgo + 6*minute}, night+9, night+95*minute
	story := dataGridStory{
		split: split, splitHang: span{split.start, split.start + 22}, merge: span{split.end, split.end + 30},
		leak: span{night - 3*hour, night + 1}, deathHang: span{night, night + 12}, unsafe: span{night + 12, night + 57}, night: night,
	}
	groups := []raftGroup{
		{"METADATA", []int{0, 1, dataGridVictim}, []term{{0, dataGridVictim, 1}, {night, nobody, 1}, {election, 0, 2}}, 1},
		{"default", []int{1, dataGridVictim, 3}, []term{{0, 1, 3}}, 40},
		{"orders", []int{0, 3, 4}, []term{{0, 4, 1}, {handover, 3, 2}}, 220},
		{"sessions", []int{1, 3, 4}, []term{{0, 3, 5}}, 90},
	}
	sys := &system{
		instance: "hazelcast", hosts: newHosts("dg%d", 5, 50, 32, 128), port: "5701", reach: story.reach,
		turns: []int64{split.start, story.splitHang.end, split.end, story.merge.end, night, election, story.unsafe.start, story.unsafe.end, handover},
	}
	sys.read = func(s sheet, i int, t int64) {
		lag := 0.1 * wander(sys.hosts[i].seed+4, t, minute)
		if i == dataGridVictim {
			t, lag = min(t, night-1), lag+9*story.leak.ramp(t)*story.leak.ramp(t)
		}
		story.store(s, i, t)
		for _, g := range groups {
			sys.raft(s, g, i, t, lag)
		}
	}
	sys.install(m, "METADATA", "default", "orders", "sessions")
	sys.hosts[dataGridVictim].outage = span{night, forever}
	for i, h := range sys.hosts {
		h.activity = func(t int64) activity { return story.activity(h, i, t) }
	}
	return sys.hosts
}

func (story dataGridStory) reach(from, to int, t int64) facts.Reach {
	if to == dataGridVictim && t >= story.night || story.split.has(t) && from < dataGridCut != (to < dataGridCut) {
		return facts.Silent
	}
	return facts.Answers
}

func (story dataGridStory) store(s sheet, i int, t int64) {
	const partitions = 271
	members, rank := int64(5), int64(i)
	switch apart := story.split.has(t) && !story.splitHang.has(t); {
	case apart && i < dataGridCut:
		members = dataGridCut
	case apart:
		members, rank = members-dataGridCut, rank-dataGridCut
	case t >= story.deathHang.end && i > dataGridVictim:
		members, rank = 4, rank-1
	case t >= story.deathHang.end:
		members = 4
	}
	serving, migrating, safe := facts.Served, int64(0), int64(1)
	if story.splitHang.has(t) || story.deathHang.has(t) {
		serving = facts.Hangs
	}
	if story.unsafe.has(t) || story.merge.has(t) {
		migrating, safe = 1+int64(108*(1-story.unsafe.ramp(t)-story.merge.ramp(t))), 0
	}
	s.word("", facts.State, facts.Up)
	s.word("", facts.Serving, serving)
	s.number("", facts.Members, members)
	s.number("", facts.Backups, 1)
	s.number("", facts.Partitions, partitions)
	s.number("", facts.Owned, (partitions+rank)/members)
	s.number("", facts.Safe, safe)
	if i == 0 {
		s.number("", facts.Migrating, migrating)
	}
}

func (story dataGridStory) activity(h *host, i int, t int64) activity {
	a := activity{busy: 0.18 + 0.2*daylight(t) + 0.06*wander(h.seed, t, 10*minute), memory: 0.52, network: 4e7, disk: 0.2}
	switch strain := story.leak.ramp(t); {
	case i == dataGridVictim:
		a.memory, a.busy = a.memory+0.58*strain, a.busy+0.9*strain*strain*strain
	case story.unsafe.has(t) || story.merge.has(t):
		a.busy, a.network = 0.9, 9e8
	case t >= story.unsafe.end:
		a.busy, a.memory, a.network = a.busy*1.25, 0.65, 5e7
	}
	return a
}

// controlHosts run etcd. It is upgraded member by member, two members crash at
// once, and lately the network cut its leader off.
func controlHosts(now int64, m *metrics) []*host {
	const isolated = 2
	upgrade, crash, cut := now-upgradeAgo, span{now - 3*hour, now - 3*hour + 75}, span{now - 40*minute, now - 36*minute}
	group := raftGroup{"main", []int{0, 1, 2}, []term{
		{0, 1, 7}, {upgrade + 4*minute, 0, 8}, {crash.start, nobody, 9}, {crash.end, isolated, 12}, {cut.start, nobody, 12}, {cut.start + 4, 1, 13},
	}, 25}
	sys := &system{instance: "etcd", hosts: newHosts("ctl%d", 3, 80, 8, 32), port: "2380", turns: []int64{cut.end}}
	restart := func(i int) span { return span{upgrade + int64(i)*4*minute, upgrade + int64(i)*4*minute + minute} }
	for i := range sys.hosts {
		sys.turns = append(sys.turns, restart(i).start, restart(i).end)
	}
	for _, term := range group.terms {
		sys.turns = append(sys.turns, term.start)
	}
	stopped := func(i int, t int64) bool { return restart(i).has(t) || i < 2 && crash.has(t) }
	sys.reach = func(from, to int, t int64) facts.Reach {
		switch {
		case cut.has(t) && (from == isolated || to == isolated):
			return facts.Silent
		case stopped(to, t):
			return facts.Refuses
		}
		return facts.Answers
	}
	sys.read = func(s sheet, i int, t int64) {
		if stopped(i, t) {
			s.word("", facts.State, facts.Down)
			return
		}
		s.word("", facts.State, facts.Up)
		sys.raft(s, group, i, t, 0.2*wander(sys.hosts[i].seed+4, t, minute))
	}
	sys.install(m, "main")
	return sys.hosts
}
