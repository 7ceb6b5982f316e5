package graph

import (
	"context"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/param"
)

// Misspelt returns a 404 if a request names a cluster, host or metric that is
// neither reported nor stored. It explains a graph that has no series.
func (s *Source) Misspelt(ctx context.Context, grid *model.Grid, r Request) error {
	r = r.spelt(grid)
	named := model.Series{Cluster: r.Cluster, Host: r.Host, Metric: r.Metric}
	switch {
	case r.Item != "" || r.Expression != nil:
		return nil
	case r.Aggregate != nil && len(r.Aggregate.Listed) > 0:
		named = model.Series{Cluster: r.Aggregate.Listed[0].Cluster, Host: r.Aggregate.Listed[0].Host, Metric: r.Aggregate.Names[0]}
	case r.Aggregate != nil:
		named = model.Series{Cluster: r.Cluster}
	case r.Report != "":
		named.Metric = ""
	}
	// The snapshot's list of what is stored may be a few polls old, so the store has the last word.
	unlessStored := func(cluster, host, name string, missing error) error {
		names, err := s.History.Stored(ctx, cluster, host)
		if err != nil || slices.ContainsFunc(names, func(stored string) bool { return stored == name || host == "" && strings.EqualFold(stored, name) }) {
			return unreadable(err)
		}
		return missing
	}
	var err error
	cluster := grid.Cluster(named.Cluster)
	if named.Cluster != "" && cluster == nil && grid.Child(named.Cluster) == nil {
		err = unlessStored("", "", named.Cluster, param.NotFound("c", "there is no cluster %q, and no history of one", named.Cluster))
	}
	if err == nil && named.Host != "" && (cluster == nil || cluster.Host(named.Host) == nil) {
		err = unlessStored(named.Cluster, "", named.Host, param.NotFound("h", "the cluster %q has no host %q, and no history of one", named.Cluster, named.Host))
	}
	if err == nil && named.Metric != "" && find(grid, named) == nil {
		if err = param.NotFound("m", "there is no metric %q here, and no history of one", named.Metric); named.Host != "" {
			err = unlessStored(named.Cluster, named.Host, named.Metric, err)
		}
	}
	return err
}

// spelt returns the request with its names in the grid's own letter case.
func (r Request) spelt(grid *model.Grid) Request {
	r.Cluster, r.Host = grid.Spelling(r.Cluster, r.Host)
	if r.Aggregate != nil {
		for i, host := range r.Aggregate.Listed {
			r.Aggregate.Listed[i].Cluster, r.Aggregate.Listed[i].Host = grid.Spelling(host.Cluster, host.Host)
		}
	}
	return r
}
