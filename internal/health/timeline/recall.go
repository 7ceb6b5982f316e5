package timeline

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
	"github.com/ganglion/ganglion/internal/model"
)

// recall steps through the hosts' log beside a backlog. It speaks for the hosts that were in
// sight all along, so that a cluster can be judged again when only some of it has returned.
type recall struct {
	changes  []recalledChange // yet to come
	gaps     []period
	clusters map[string]map[string]*recalledHost // the cluster's own record has no name
	names    map[string][]string                 // of a cluster's hosts, in order
}

type recalledChange struct {
	time   int64
	host   *recalledHost
	record hostRecord
}

type recalledHost struct {
	hostRecord
	standIn *model.Host
}

// period includes from, and not to.
type period struct{ from, to int64 }

func (p period) has(time int64) bool { return p.from <= time && time < p.to }

func newRecall(log *statelog.Log, from int64) *recall {
	r := &recall{clusters: map[string]map[string]*recalledHost{}, names: map[string][]string{}}
	_, end := log.Extent()
	_ = log.Scan(context.Background(), statelog.Query{From: from, To: max(end, from+1)}, r) // Only its context can fail it.
	r.Gap(end+evidenceEvery, math.MaxInt64)
	for name, hosts := range r.clusters {
		r.names[name] = slices.DeleteFunc(slices.Sorted(maps.Keys(hosts)), func(host string) bool { return host == "" })
	}
	return r
}

func (r *recall) Gap(start, end int64) { r.gaps = append(r.gaps, period{start, end}) }

func (r *recall) Change(c statelog.Change) {
	name := hostOf(c.Key)
	if r.clusters[name.Cluster] == nil {
		r.clusters[name.Cluster] = map[string]*recalledHost{}
	}
	hosts := r.clusters[name.Cluster]
	if hosts[name.Host] == nil {
		hosts[name.Host] = &recalledHost{}
	}
	r.changes = append(r.changes, recalledChange{c.Time, hosts[name.Host], decodeHost(c.New)})
}

// advance reports whether the log knows of the second.
func (r *recall) advance(now int64) bool {
	for ; len(r.changes) > 0 && r.changes[0].time <= now; r.changes = r.changes[1:] {
		*r.changes[0].host = recalledHost{hostRecord: r.changes[0].record}
	}
	return !slices.ContainsFunc(r.gaps, func(gap period) bool { return gap.has(now) })
}

func (r *recall) record(name health.HostName) hostRecord {
	if host := r.clusters[name.Cluster][name.Host]; host != nil {
		return host.hostRecord
	}
	return hostRecord{}
}

// standIns returns, for withEvidence, the hosts of which the log knows more than a grid does. It needs the tracker's mutex.
// A member cannot be stood in for, as the log lacks its facts, nor can a host that is stale or flaps.
func (b *Backfill) standIns(grid *model.Grid, now int64) (clusters []*model.Cluster) {
	for _, cluster := range grid.Clusters {
		if whole := (health.HostName{Cluster: cluster.Name}); !b.returned[whole] || !cluster.Reachable || b.recall.record(whole).state != health.Up {
			continue
		}
		added := &model.Cluster{Name: cluster.Name, LocalTime: cluster.LocalTime, Origin: cluster.Origin}
		for _, name := range b.recall.names[cluster.Name] {
			logged, listed := b.recall.clusters[cluster.Name][name], cluster.Host(name)
			if listed != nil && listed.Up || b.members[cluster.Name][name] || logged.stale || logged.flapping {
				continue
			}
			key := health.HostName{Cluster: cluster.Name, Host: name}
			up := logged.state == health.Up || logged.state == health.Down && b.tracker.evidence.vouched[key].has(now)
			if !up && (listed != nil || logged.state != health.Down) {
				continue
			}
			if logged.standIn == nil || logged.standIn.Up != up {
				// As a transient one, it is not missed once the log has dropped it.
				logged.standIn = &model.Host{Name: name, Up: up, Heard: logged.since, Transient: true, Stopped: b.isStopped(key)}
			}
			added.Hosts = append(added.Hosts, logged.standIn)
		}
		if added.Hosts != nil {
			clusters = append(clusters, added)
		}
	}
	return clusters
}

func (b *Backfill) isStopped(name health.HostName) bool {
	return lists(b.present, name) && b.present.Cluster(name.Cluster).Host(name.Host).Stopped
}
