package graph

import (
	"context"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/param"
)

// Walk visits every host that matches, down and retired ones included, with its
// numeric metrics that match, until visit returns false. A cluster, if named,
// limits the hosts. The metrics are valid only during the call.
func (a *Aggregate) Walk(ctx context.Context, grid *model.Grid, cluster string, visit func(HostName, []*model.Descriptor) bool) error {
	return a.walk(ctx, grid, cluster, func(host HostName, metrics []*model.Descriptor, _ int) bool { return visit(host, metrics) })
}

// walk also says how many of the metrics, at the start, the host still lists.
func (a *Aggregate) walk(ctx context.Context, grid *model.Grid, cluster string, visit func(HostName, []*model.Descriptor, int) bool) error {
	hosts := a.Hosts.Among(grid)
	verdicts := map[*model.Descriptor]bool{}
	var matched []*model.Descriptor
	for _, name := range grid.KnownClusters() {
		if cluster != "" && name != cluster {
			continue
		}
		for host := range grid.KnownHosts(name) {
			if ctx.Err() != nil {
				return param.Bad("hreg", "matching takes too long; simplify the patterns")
			}
			if RetiredBefore(host, a.since) || !hosts.Match(host.Name) {
				continue
			}
			matched = matched[:0]
			listed := 0
			for metric := range host.Metrics() {
				wanted, judged := verdicts[metric.Descriptor]
				if !judged {
					wanted = ctx.Err() == nil && a.wants(metric.Descriptor)
					verdicts[metric.Descriptor] = wanted
				}
				if wanted {
					if matched = append(matched, metric.Descriptor); metric.Value != "" {
						listed = len(matched)
					}
				}
			}
			if !visit(HostName{name, host.Name}, matched, listed) {
				return nil
			}
		}
	}
	return nil
}

// RetiredBefore reports whether a host is known to have no history after a moment.
func RetiredBefore(host model.KnownHost, moment int64) bool {
	return host.Live == nil && host.Stored.Heard != 0 && host.Stored.Heard < moment
}

// Narrow leaves out the hosts that retired before a window, if the aggregate is too large with them.
func (a *Aggregate) Narrow(ctx context.Context, grid *model.Grid, cluster string, window param.Window) error {
	if len(grid.Stored) == 0 {
		return nil
	}
	count := 0
	err := a.Walk(ctx, grid, cluster, func(_ HostName, metrics []*model.Descriptor) bool {
		count += len(metrics)
		return count <= MaxSeries
	})
	if count > MaxSeries {
		a.since = window.From
	}
	return err
}
