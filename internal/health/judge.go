package health

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// Limits on what senders can make a Judge remember.
const (
	maxInstances = 1000   // in one cluster
	maxGroups    = 10_000 // on one member
	// forgetAfter is how long things are remembered that no gmond lists any more.
	forgetAfter = 30 * 24 * 3600
)

// Judge gives verdicts on successive snapshots of a grid, and remembers whom to
// expect. It is not safe for concurrent use.
type Judge struct {
	clusters map[string]*cluster
	order    []*cluster         // by name
	outside  map[string]Verdict // on child grids and on sources never heard
	groups   int                // in the last report
	refused  int64
	replayed []Report
	started  int64 // the first Observe
	settled  int64
}

// cluster is what the Judge knows of one Ganglia cluster.
type cluster struct {
	name, source string
	snapshot     *model.Cluster // the one last judged
	visible      bool
	judged       bool // false when it must be judged again, whatever the snapshot
	roster       hostRoster
	parts        []*systemPart // by instance
}

// Observe judges a snapshot, and returns the latest verdicts. It looks only into
// clusters whose pointer changed.
func (j *Judge) Observe(grid *model.Grid, now int64) Report {
	j.track(grid)
	j.replayed, j.started, j.settled = nil, cmp.Or(j.started, now), now
	report := NewReport(now)
	report.Nodes, report.Raft = make([]Nodes, 0, len(j.order)), make([]Raft, 0, j.groups)
	for _, c := range j.order {
		j.refresh(c, grid, now)
		report.Nodes = append(report.Nodes, c.roster.verdict)
	}
	j.addOutside(&report, grid, now)
	for _, parts := range j.systems() {
		j.replay(parts, now)
		head := parts[0]
		if head.timed {
			j.settled = min(j.settled, cmp.Or(head.unsettledSince(), head.cursor)) // news may have that second judged again
		}
		if head.isStore {
			report.Partitions = append(report.Partitions, head.store.verdict)
		}
		for _, g := range head.order {
			report.Raft = append(report.Raft, g.verdict)
		}
		if head.network != nil {
			report.Networks = append(report.Networks, *head.network)
		}
	}
	for _, c := range j.order {
		for _, p := range c.parts {
			if p.loss.pending != nil {
				report.DataLoss = append(report.DataLoss, p.loss.verdict(p))
			}
		}
	}
	j.groups = len(report.Raft)
	return report
}

// Replayed returns the verdicts on systems that the last Observe gave, each in a
// report of the second from which it holds. Those on one subject are in order of time.
func (j *Judge) Replayed() []Report { return j.replayed }

// Settled returns the first second for which a later Observe may yet give a verdict.
func (j *Judge) Settled() int64 { return j.settled }

// Stats counts what the Judge has refused.
func (j *Judge) Stats() []model.Stat {
	return []model.Stat{{
		Name: "health_refused", Counter: true, Value: float64(j.refused),
		Help: "Times that a grid instance or member was not judged, for being past the limits on instances and groups",
	}}
}

// track adds new clusters, and drops those whose source is no longer configured
// or now answers under another cluster name.
func (j *Judge) track(grid *model.Grid) {
	known := len(j.clusters)
	for _, snapshot := range grid.Clusters {
		if j.clusters[snapshot.Name] == nil {
			j.clusters[snapshot.Name] = &cluster{name: snapshot.Name}
		}
	}
	changed := len(j.clusters) != known
	if len(j.clusters) > len(grid.Clusters) && len(grid.Sources) > 0 {
		awaited := map[string]bool{}
		for _, source := range grid.Sources {
			awaited[source.Label] = !source.Reachable
		}
		for name, c := range j.clusters {
			_, configured := awaited[c.source]
			if grid.Cluster(name) == nil && (!configured || !awaited[c.source] && len(c.parts) == 0) {
				delete(j.clusters, name)
				changed = true
			}
		}
	}
	if changed {
		j.sort()
	}
}

func (j *Judge) sort() {
	j.order = slices.SortedFunc(maps.Values(j.clusters), func(a, b *cluster) int { return cmp.Compare(a.name, b.name) })
}

// current reports whether data from an origin describe the present.
func current(origin model.Origin, now int64) bool {
	return origin.Reachable && now-origin.Polled <= 4*origin.Step+60
}

func (j *Judge) refresh(c *cluster, grid *model.Grid, now int64) {
	snapshot := grid.Cluster(c.name)
	visible := snapshot != nil && current(snapshot.Origin, now)
	if c.judged && snapshot == c.snapshot && visible == c.visible {
		if snapshot == nil {
			c.roster.blind(c.name, unpolled(grid, c.source), now)
		}
		return
	}
	c.snapshot, c.visible, c.judged = snapshot, visible, true
	if snapshot != nil {
		c.source = snapshot.Source
	}
	if !visible {
		why := SourceDown
		if snapshot == nil {
			why = unpolled(grid, c.source)
		}
		c.roster.blind(c.name, why, now)
		for _, p := range c.parts {
			p.visible, p.changed = false, true
		}
		return
	}
	c.roster.update(snapshot, unwatched(grid, c.name), now)
	found := readFacts(snapshot)
	for _, instance := range slices.Sorted(maps.Keys(found)) {
		at, known := c.findPart(instance)
		if !known && len(c.parts) >= maxInstances {
			j.refused++
		} else if !known {
			c.parts = slices.Insert(c.parts, at, newSystemPart(c.name, instance))
		}
	}
	c.parts = slices.DeleteFunc(c.parts, func(p *systemPart) bool {
		j.refused += p.hear(snapshot, found[p.instance], now)
		return p.abandoned(now)
	})
}

func unwatched(grid *model.Grid, cluster string) (names []string) {
	for _, source := range grid.Sources {
		names = append(names, source.Unwatched[cluster]...)
	}
	return names
}

// unpolled says why a cluster that is remembered from an earlier run has not been seen in this one.
func unpolled(grid *model.Grid, label string) CauseKind {
	if slices.ContainsFunc(grid.Sources, func(s model.Source) bool { return s.Label == label && s.Since != 0 && !s.Reachable }) {
		return SourceDown
	}
	return NotPolledYet
}

func (c *cluster) findPart(instance string) (int, bool) {
	return slices.BinarySearchFunc(c.parts, instance, func(p *systemPart, instance string) int {
		return cmp.Compare(p.instance, instance)
	})
}

// systems groups the parts of each system, in report order.
func (j *Judge) systems() [][]*systemPart {
	systems := make([][]*systemPart, 0, len(j.order))
	place := map[[2]string]int{}
	var emptied []*systemPart
	for _, c := range j.order {
		for i, p := range c.parts {
			if len(p.members) == 0 {
				emptied = append(emptied, p)
				continue
			}
			if p.partial() {
				key := [2]string{p.instance, p.identity}
				if at, ok := place[key]; ok {
					systems[at] = append(systems[at], p)
					continue
				}
				place[key] = len(systems)
			}
			systems = append(systems, c.parts[i:i+1:i+1])
		}
	}
	// A part whose members are all retired still tells who they were, but never comes first.
	for _, p := range emptied {
		if at, ok := place[[2]string{p.instance, p.identity}]; ok {
			systems[at] = append(systems[at], p)
			p.handOver(systems[at][0])
		} else {
			systems = append(systems, []*systemPart{p})
		}
	}
	return systems
}

// become changes a verdict, and keeps its Since if the state stays.
func (v *Verdict) become(state State, why causes, now int64) {
	if v.State == state {
		now = v.Since
	}
	*v = NewVerdict(state, now, why...)
}

func optional[T any](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}
