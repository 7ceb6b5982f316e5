package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	evidenceEvery = int64(link.Step / time.Second)
	// evidenceFor is how much is always kept, as a backlog begins before the cut.
	evidenceFor = 240
	// backlogWithin is how long after its return a member's backlog may still come.
	backlogWithin    = 600
	maxEvidenceBytes = 64 << 20
	// smallCluster is the most hosts of which those that are no member are kept too.
	smallCluster = 200
)

// evidence is what was seen of grid systems while a linked member was out of sight. With
// that member's backlog, the time can be judged again from both sides.
type evidence struct {
	steps       []evidenceStep // in order
	bytes       int64
	neededUntil int64
	// vouched is when backlogs have had hosts up that were logged as down. The next backlog may be read before the log is amended.
	vouched map[health.HostName]period
}

func (e *evidence) vouch(name health.HostName, step int64) {
	if e.vouched == nil {
		e.vouched = map[health.HostName]period{}
	}
	// It stays logged as down for a part of one more step.
	up := period{step, step + 2*evidenceEvery}
	if before := e.vouched[name]; before.has(step) {
		up = period{before.from, max(before.to, up.to)}
	}
	e.vouched[name] = up
}

type evidenceStep struct {
	time     int64
	clusters []*model.Cluster
	bytes    int64
}

// membersOf returns the hosts of the report's systems, by cluster.
func membersOf(report health.Report) map[string]map[string]bool {
	members := map[string]map[string]bool{}
	for _, e := range entriesOf(report) {
		for _, m := range e.members() {
			if members[m.Cluster] == nil {
				members[m.Cluster] = map[string]bool{}
			}
			members[m.Cluster][m.Host] = true
		}
	}
	return members
}

// observe keeps a grid if none has been kept of its step. Without a linked source it keeps nothing.
func (e *evidence) observe(grid *model.Grid, report health.Report) {
	now := report.Time
	if _, kept := e.at(now); kept || !slices.ContainsFunc(grid.Sources, func(s model.Source) bool { return s.Linked != "" }) {
		return
	}
	maps.DeleteFunc(e.vouched, func(_ health.HostName, up period) bool { return now > up.to+backlogWithin })
	members := membersOf(report)
	for name, hosts := range members {
		cluster := grid.Cluster(name)
		for name := range hosts {
			if cluster == nil || cluster.Host(name) == nil || cluster.Host(name).Poll.Linked && (!cluster.Reachable || !cluster.Host(name).Up) {
				e.neededUntil = now + backlogWithin
			}
		}
	}
	e.keep(now, grid, members)
	oldest := now - evidenceFor
	if now < e.neededUntil {
		oldest -= int64(link.BacklogFor / time.Second)
	}
	e.steps = slices.DeleteFunc(e.steps, func(s evidenceStep) bool {
		gone := s.time < oldest || s.time > now+evidenceFor || e.bytes > maxEvidenceBytes
		if gone {
			e.bytes -= s.bytes
		}
		return gone
	})
}

func (e *evidence) find(time int64) (int, bool) {
	return slices.BinarySearchFunc(e.steps, time, func(s evidenceStep, time int64) int { return cmp.Compare(s.time/evidenceEvery, time/evidenceEvery) })
}

// at returns what was kept of the step in which a second lies.
func (e *evidence) at(time int64) (evidenceStep, bool) {
	if i, found := e.find(time); found {
		return e.steps[i], true
	}
	return evidenceStep{}, false
}

// keep replaces whatever was kept of the step.
func (e *evidence) keep(time int64, grid *model.Grid, members map[string]map[string]bool) {
	step := evidenceStep{time: time}
	for name, hosts := range members {
		if cluster := grid.Cluster(name); cluster != nil && cluster.Reachable {
			kept := &model.Cluster{Name: name, LocalTime: cluster.LocalTime, Origin: cluster.Origin}
			for _, host := range cluster.Hosts {
				if hosts[host.Name] || len(cluster.Hosts) <= smallCluster {
					kept.Hosts = append(kept.Hosts, forJudging(host))
					step.bytes += kept.Hosts[len(kept.Hosts)-1].Footprint()
				}
			}
			step.clusters = append(step.clusters, kept)
		}
	}
	i, found := e.find(time)
	if e.bytes += step.bytes; found {
		e.bytes -= e.steps[i].bytes
		e.steps[i] = step
	} else {
		e.steps = slices.Insert(e.steps, i, step)
	}
}

// forJudging returns a host with only what the judge reads: its facts, its boot, and its newest other metric.
func forJudging(host *model.Host) *model.Host {
	kept := *host
	kept.Metrics, kept.Lingering, kept.Novel = nil, 0, 0
	keep := func(metric model.Metric) {
		metric.Value = strings.Clone(metric.Value)
		kept.Metrics = append(kept.Metrics, metric)
	}
	var newest model.Metric
	for _, metric := range host.Metrics {
		if strings.HasPrefix(metric.Name, facts.Prefix) || metric.Name == "boottime" {
			keep(metric)
		} else if metric.Updated > newest.Updated && !state.Constant(metric.Descriptor) && !strings.HasPrefix(metric.Name, state.AgentPrefix) {
			newest = metric
		}
	}
	if newest.Descriptor != nil {
		keep(newest)
	}
	return &kept
}
