package timeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// cutBefore is how long before the first step that a host missed it may have been cut off.
const cutBefore = 3 * evidenceEvery

// Backfill judges a past again, with what linked hosts have told of it on their return. That
// changes the history alone: not the present verdicts, and so no alert.
type Backfill struct {
	tracker  *Tracker
	judge    *health.Judge
	verdicts *verdictLog
	hosts    *hostLog
	present  *model.Grid
	members  map[string]map[string]bool // of the present systems

	from           int64
	lastStep, last int64 // of the backlog, and of the observations
	// returned are the clusters and child grids that have told of the past, and with them their members.
	returned map[health.HostName]bool
	// lacking is the last second at which nothing was known of a member, or with no Host, of some host of a cluster.
	lacking map[health.HostName]int64
	// told is the first second at which a backlog has a host up.
	told   map[health.HostName]int64
	recall *recall
}

// Backfill begins one. It is not safe for concurrent use.
func (t *Tracker) Backfill() *Backfill {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &Backfill{
		tracker: t, judge: t.judge.Hindsight(), verdicts: newVerdictLog(t.verdicts.Draft()), hosts: newHostLog(t.hosts.Draft()),
		present: cmp.Or(t.grid.Load(), &model.Grid{}), members: membersOf(t.Current()),
		returned: map[health.HostName]bool{}, lacking: map[health.HostName]int64{}, told: map[health.HostName]int64{},
	}
}

// Observe takes those who have returned, as they were at a step. Steps come in order. missed is false for those that only lead up to the cut.
func (b *Backfill) Observe(past *model.Grid, now int64, missed bool) {
	if missed && b.from == 0 {
		b.from = now - cutBefore
	}
	for part := range past.Parts() {
		b.returned[health.HostName{Cluster: part.Name}] = true
	}
	t := b.tracker
	if b.recall == nil {
		b.recall = newRecall(t.hosts.Log, now)
	}
	t.mu.Lock()
	b.hear(past, now)
	seen, _ := t.evidence.at(now)
	grid := withEvidence(past, seen.clusters)
	now = max(now, seen.time)
	t.evidence.keep(now, grid, b.members) // for those who return later still
	if b.recall.advance(now) {
		grid = withEvidence(grid, b.standIns(grid, now))
	}
	t.mu.Unlock()

	for _, cluster := range b.present.Clusters {
		if known := grid.Cluster(cluster.Name); known == nil || len(known.Hosts) < len(cluster.Hosts) {
			b.lacking[health.HostName{Cluster: cluster.Name}] = now
		}
	}
	for cluster, hosts := range b.members {
		for host := range hosts {
			name := health.HostName{Cluster: cluster, Host: host}
			if b.returned[name] = b.returned[name] || lists(past, name); !lists(grid, name) {
				b.lacking[name] = now
			}
		}
	}
	b.record(grid, now)
	b.lastStep = now
}

// hear notes the hosts that a step has up. It needs the tracker's mutex.
func (b *Backfill) hear(past *model.Grid, now int64) {
	b.recall.advance(now)
	for _, cluster := range past.Clusters {
		for _, host := range cluster.Hosts {
			name := health.HostName{Cluster: cluster.Name, Host: host.Name}
			if !host.Up || !cluster.Reachable {
				continue
			}
			logged := b.recall.record(name)
			if logged.state == health.Down {
				b.tracker.evidence.vouch(name, now)
			}
			if b.told[name] != 0 {
				continue
			}
			// The account carries on from the log, or its last reboot would be news again where they join.
			if b.told[name] = now; logged.state != "" {
				b.hosts.Set(hostKey(name.Cluster, name.Host), logged.encode())
			}
		}
	}
}

func lists(grid *model.Grid, name health.HostName) bool {
	cluster := grid.Cluster(name.Cluster)
	return cluster != nil && cluster.Host(name.Host) != nil
}

// withEvidence adds to a grid the hosts that were seen at the time, where it has no better account of them.
func withEvidence(past *model.Grid, seen []*model.Cluster) *model.Grid {
	grid := &model.Grid{Clusters: slices.Clone(past.Clusters), Grids: past.Grids}
	for _, cluster := range seen {
		i, found := slices.BinarySearchFunc(grid.Clusters, cluster.Name, func(c *model.Cluster, name string) int { return cmp.Compare(c.Name, name) })
		if !found {
			grid.Clusters = slices.Insert(grid.Clusters, i, cluster)
			continue
		}
		told, joined := grid.Clusters[i], *cluster
		joined.Hosts = slices.DeleteFunc(slices.Clone(told.Hosts), func(h *model.Host) bool { return !h.Up && cluster.Host(h.Name) != nil })
		for _, host := range cluster.Hosts {
			if own := told.Host(host.Name); own == nil || !own.Up {
				joined.Hosts = append(joined.Hosts, host)
			}
		}
		slices.SortFunc(joined.Hosts, func(x, y *model.Host) int { return cmp.Compare(x.Name, y.Name) })
		joined.Polled, grid.Clusters[i] = max(joined.Polled, told.Polled), &joined
	}
	return grid
}

func (b *Backfill) record(grid *model.Grid, now int64) {
	report := b.judge.Observe(grid, now)
	b.hosts.record(grid, b.verdicts.record(b.judge.Replayed(), report))
	b.verdicts.Commit(now)
	b.hosts.Commit(now)
	b.last = now
}

// Finish amends the history. It is best called some seconds after the return, when the present verdicts have taken that in.
func (b *Backfill) Finish(ctx context.Context) error {
	t := b.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if b.from == 0 {
		return nil
	}
	// The changes that members still repeat join the last step to the present.
	present := t.Current()
	if grid := t.grid.Load(); grid != nil && present.Time > b.last && present.Time-b.last < int64(facts.Window.Seconds()) {
		b.record(grid, present.Time)
	}
	systems := b.replacedSystems(present)
	clusterFrom := func(cluster string) int64 {
		if name := (health.HostName{Cluster: cluster}); b.returned[name] {
			return b.knownFrom(name)
		}
		return statelog.Never
	}
	defer t.writer.nudge()
	return cmp.Or(
		t.verdicts.Amend(ctx, statelog.Amendment{Account: b.verdicts.Log, From: b.from, To: min(b.last+1, b.judge.Settled()), Replaces: func(key string) int64 {
			switch s := subjectOf(key); s.Kind {
			case health.KindNodes:
				return clusterFrom(s.Cluster)
			case health.KindDataLoss: // Only a person ends one.
				return statelog.Never
			default:
				return cmp.Or(systems[[2]string{s.Cluster, s.Instance}], statelog.Never)
			}
		}}),
		t.hosts.Amend(ctx, statelog.Amendment{Account: b.hosts.Log, From: b.from, To: b.last + 1, Replaces: func(key string) int64 {
			name := hostOf(key)
			if name.Host == "" {
				return clusterFrom(name.Cluster)
			}
			return max(b.from, cmp.Or(b.told[name], statelog.Never))
		}}),
	)
}

// knownFrom returns since when nothing has been lacking. What lacks to the end is never known.
func (b *Backfill) knownFrom(name health.HostName) int64 {
	if lacked := b.lacking[name]; lacked != 0 && lacked+evidenceEvery > b.from {
		if lacked >= b.lastStep {
			return statelog.Never
		}
		return lacked + 2*evidenceEvery
	}
	return b.from
}

// replacedSystems returns, for each system that a member has returned to, since when all its members are accounted for.
func (b *Backfill) replacedSystems(present health.Report) map[[2]string]int64 {
	systems := map[[2]string]int64{}
	for _, e := range entriesOf(present) {
		from, concerned := b.from, false
		for _, m := range e.members() {
			name := health.HostName{Cluster: m.Cluster, Host: m.Host}
			from, concerned = max(from, b.knownFrom(name)), concerned || b.returned[name]
		}
		if key := [2]string{e.Cluster, e.Instance}; concerned {
			systems[key] = max(systems[key], from)
		}
	}
	return systems
}
