package alert

import (
	"context"
	"fmt"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/health"
)

// An alert that names no host may add up many. Its rule also stops giving it when one of
// them is lost, so that counts as good news only if those that it last added up are still there.

// lostParts is the series of hosts that a rule has ceased to see since some time.
type lostParts struct {
	series promql.Vector
	// They are sorted under the lock, by whether the host is out of sight, reports without them, or is retired.
	hidden, withdrawn, retired seriesIndex
}

// gatherLost looks up what the missed alerts have lost since they were last found.
func (v evaluation) gatherLost(ctx context.Context, missed map[string]*evidence) error {
	byTime := map[int64]*lostParts{}
	for _, e := range missed {
		if e.lastFound == 0 {
			continue
		}
		if byTime[e.lastFound] == nil {
			series, err := v.lostSince(ctx, e.lastFound)
			if err != nil {
				return err
			}
			byTime[e.lastFound] = &lostParts{series: series}
		}
		e.lost = byTime[e.lastFound]
	}
	return nil
}

func (v evaluation) lostSince(ctx context.Context, then int64) (lost promql.Vector, err error) {
	// A lost host's series are later ended at their last samples, so by now they may seem to have stopped a poll or two earlier.
	margin := v.rule.Reach + 2*v.slowestPoll()
	for _, part := range v.rule.Parts {
		query := fmt.Sprintf("(%[1]s offset %[2]ds or last_over_time(%[1]s[%[3]ds] offset %[2]ds)) unless on (cluster, host) %[1]s", part, max(v.now-then, 1), margin)
		vector, err := v.options.Querier.Instant(ctx, query, v.templates.At)
		if err != nil {
			return nil, err
		}
		lost = append(lost, vector...)
	}
	return lost, nil
}

func (v evaluation) slowestPoll() (seconds int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, cluster := range v.sight.grid.Clusters {
		seconds = max(seconds, cluster.Step)
	}
	return max(seconds, 1)
}

func (p *lostParts) sort(s *sight) {
	p.hidden, p.withdrawn, p.retired = seriesIndex{}, seriesIndex{}, seriesIndex{}
	for _, sample := range p.series {
		cluster, name := sample.Metric.Get(ClusterLabel), sample.Metric.Get(HostLabel)
		switch nodes, host := s.nodes(cluster), s.host(cluster, name); {
		case name == "":
		case host != nil && host.State == health.Up && !host.Stale:
			p.withdrawn.add(sample.Metric)
		case host != nil, nodes != nil && nodes.Up == nil && len(nodes.Hosts) == 0, nodes == nil && s.lacksSource():
			p.hidden.add(sample.Metric)
		default:
			p.retired.add(sample.Metric)
		}
	}
}

// missParts moves on an alert that has lost some of what it adds up, and reports whether it has.
func (v evaluation) missParts(r *record, present *evidence) bool {
	p := present.lost
	if p == nil {
		return false
	}
	if p.hidden == nil {
		p.sort(v.sight)
	}
	among := func(index seriesIndex) bool {
		_, found := index.find(present.labels)
		return found
	}
	switch {
	case among(p.hidden):
		r.ruled.missing = 0
		v.hide(r)
	case among(p.withdrawn):
		v.awaitSeries(r)
	case among(p.retired):
		v.ledger.end(r, HostGone, v.now)
	default:
		return false
	}
	r.ruled.partial = true
	return true
}
