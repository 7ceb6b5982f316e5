// Package remotequery reads gmetad's history back from a Prometheus-compatible
// store, by the rules of an RRD file.
package remotequery

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/export/shares"
	"github.com/ganglion/ganglion/internal/model"
)

// Options are fixed for a History's life.
type Options struct {
	Grid         func() *model.Grid // what this gmetad polls
	FoldHostCase bool
	Log          *slog.Logger
}

// History is a model.History over a store's query API. It is safe for concurrent use.
type History struct {
	*remote.Querier
	options Options
	shares  *shares.Watcher
	added   addedLabels
}

// Open begins to look in the store for clusters that other gmetads poll.
func Open(client *remote.Client, options Options) *History {
	querier := remote.NewQuerier(client, options.Log)
	return &History{Querier: querier, options: options, shares: shares.Watch(querier, options.Grid)}
}

// Grid returns the whole grid, with the clusters of other gmetads.
func (h *History) Grid() *model.Grid { return h.shares.View().Grid }

// HasShares reports whether other gmetads poll part of the grid.
func (h *History) HasShares() bool { return h.shares.View().Shared }

// Close stops looking. Reading remains possible.
func (h *History) Close() error {
	h.shares.Stop()
	return nil
}

// Fetch reads the series in as few queries as it can.
func (h *History) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	grid := h.shares.View()
	indexes := make(map[model.Series][]int, len(series))
	for i, s := range series {
		s.Host = export.HostLabel(s.Host, h.options.FoldHostCase)
		indexes[s] = append(indexes[s], i)
	}
	var visiting sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(remote.ParallelQueries)
	for _, chosen := range selections(grid.Grid, slices.Collect(maps.Keys(indexes))) {
		group.Go(func() error {
			r := newReading(grid, chosen, window)
			if err := r.ask(ctx, h); err != nil {
				return err
			}
			visiting.Lock()
			defer visiting.Unlock()
			for s, rows := range r.rows() {
				for _, i := range indexes[s] {
					visit(i, rows)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Stored lists the clusters, a cluster's hosts, or a host's metrics.
func (h *History) Stored(ctx context.Context, cluster, host string) (names []string, err error) {
	add, inCluster := func(name string) { names = append(names, name) }, remote.Matcher(export.ClusterLabel, cluster)
	switch {
	case cluster == "":
		err = h.LabelValues(ctx, export.ClusterLabel, remote.Selector([]string{export.NumName, export.UpName}, ""), add)
	case host == "":
		err = h.LabelValues(ctx, export.HostNameLabel, `{__name__=~"`+export.Prefix+`.+"`+inCluster+"}", add)
	default:
		names, err = h.metrics(ctx, inCluster+remote.Matcher(export.HostNameLabel, export.HostLabel(host, h.options.FoldHostCase)))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// metrics leaves out the series that no metric is sent as, which others must have written.
func (h *History) metrics(ctx context.Context, ofHost string) (metrics []string, err error) {
	var found []remote.Labels
	if err := h.Series(ctx, `{__name__!=""`+ofHost+"}", func(l remote.Labels) { found = append(found, l) }); err != nil {
		return nil, err
	}
	for _, l := range found {
		metric, err := h.metricOf(ctx, l)
		if err != nil {
			return nil, err
		}
		if export.NameOf(metric).Family == l.Family {
			metrics = append(metrics, metric)
		}
	}
	return metrics, nil
}
