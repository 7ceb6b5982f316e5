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
}

// cluster is what the Judge knows of one Ganglia cluster.
type cluster struct {
	name, source string
	snapshot     *model.Cluster // the one last judged
	visible      bool
	judged       bool // false when it must be judged again, whatever the snapshot
	roll         roll
	sites        []*site // by instance
}

// Observe judges a snapshot. It looks only into clusters whose pointer changed.
func (j *Judge) Observe(grid *model.Grid, now int64) Report {
	j.track(grid)
	report := Report{Time: now, Nodes: make([]Nodes, 0, len(j.order)), Partitions: []Partitions{}, Raft: make([]Raft, 0, j.groups)}
	for _, c := range j.order {
		j.refresh(c, grid.Cluster(c.name), now)
		report.Nodes = append(report.Nodes, c.roll.verdict)
	}
	j.addOutside(&report, grid, now)
	for _, sites := range j.systems() {
		head := sites[0]
		if slices.ContainsFunc(sites, func(s *site) bool { return s.changed }) || head.joined != len(sites) {
			judgeSystem(sites, now)
		}
		if head.storeVerdict != nil {
			report.Partitions = append(report.Partitions, *head.storeVerdict)
		}
		report.Raft = append(report.Raft, head.groupVerdicts...)
	}
	j.groups = len(report.Raft)
	return report
}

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
			if grid.Cluster(name) == nil && (!configured || !awaited[c.source] && len(c.sites) == 0) {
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

func (j *Judge) refresh(c *cluster, snapshot *model.Cluster, now int64) {
	visible := snapshot != nil && current(snapshot.Origin, now)
	if c.judged && snapshot == c.snapshot && visible == c.visible {
		return
	}
	c.snapshot, c.visible, c.judged = snapshot, visible, true
	if snapshot != nil {
		c.source = snapshot.Source
	}
	if !visible {
		c.roll.blind(c.name, snapshot, now)
		for _, s := range c.sites {
			s.blind()
		}
		return
	}
	c.roll.call(snapshot, now)
	found := readClaims(snapshot)
	for _, instance := range slices.Sorted(maps.Keys(found)) {
		at, known := c.findSite(instance)
		if !known && len(c.sites) >= maxInstances {
			j.refused++
		} else if !known {
			c.sites = slices.Insert(c.sites, at, newSite(c.name, instance))
		}
	}
	c.sites = slices.DeleteFunc(c.sites, func(s *site) bool {
		j.refused += s.hear(found[s.instance], now)
		return s.abandoned(now)
	})
}

func (c *cluster) findSite(instance string) (int, bool) {
	return slices.BinarySearchFunc(c.sites, instance, func(s *site, instance string) int {
		return cmp.Compare(s.instance, instance)
	})
}

// systems groups the sites that are parts of one system, in report order.
func (j *Judge) systems() [][]*site {
	systems := make([][]*site, 0, len(j.order))
	place := map[[2]string]int{}
	for _, c := range j.order {
		for i, s := range c.sites {
			if s.partial() {
				key := [2]string{s.instance, s.identity}
				if at, ok := place[key]; ok {
					systems[at] = append(systems[at], s)
					continue
				}
				place[key] = len(systems)
			}
			systems = append(systems, c.sites[i:i+1:i+1])
		}
	}
	return systems
}

// become changes a verdict, and keeps its Since if the state stays.
func (v *Verdict) become(state State, reason string, now int64) {
	if v.State != state {
		v.Since = now
	}
	v.State, v.Reason = state, reason
}

// spell times how long a condition has held.
type spell struct {
	on    bool
	since int64
}

// held records whether the condition holds now, and reports whether it has for so many seconds.
func (s *spell) held(condition bool, seconds, now int64) bool {
	if condition && !s.on {
		s.since = now
	}
	s.on = condition
	return condition && now-s.since >= seconds
}

func optional[T any](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}
