package ports

import (
	"io"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// reply writes the part of a grid that a query selects.
type reply struct {
	*gxml.Writer
	query
	now     int64
	awaited []string // by the open cluster's sums
}

// answer writes a whole document for the query.
func answer(to io.Writer, grid *model.Grid, q query, now int64) error {
	r := reply{gxml.NewWriter(to, gxml.Gmetad), q, now, nil}
	r.ForParent = q.forParent
	r.Begin()
	r.OpenGrid(&model.Grid{Name: grid.Name, Authority: grid.Authority, LocalTime: now})
	r.grid(grid)
	r.CloseGrid()
	return r.End()
}

// name returns what the query asks for at a depth, or "".
func (q query) name(depth int) string {
	if depth >= len(q.path) {
		return ""
	}
	return q.path[depth]
}

// widen decides what to list when the name at a depth matched nothing. On a raw
// query stock lists everything there and ignores the rest of the path.
func (r reply) widen(depth int) (widened reply, listsAll bool) {
	switch {
	case depth >= len(r.path):
		return r, true
	case r.overHTTP:
		return r, r.path[depth] == "*"
	}
	r.path = r.path[:depth]
	return r, true
}

func (r reply) grid(grid *model.Grid) {
	if cluster := grid.Cluster(r.name(0)); cluster != nil {
		r.cluster(cluster)
		return
	}
	if child := grid.Child(r.name(0)); child != nil {
		r.child(child)
		return
	}
	r, listsAll := r.widen(0)
	if !listsAll {
		return
	}
	if r.summary && len(r.path) == 0 {
		r.Summary(grid.Summary)
	}
	for _, cluster := range grid.Clusters {
		r.cluster(cluster)
	}
	for _, child := range grid.Grids {
		r.child(child)
	}
}

func (r reply) child(child *model.Grid) {
	r.Origin(child.Origin, r.now)
	r.OpenGrid(child)
	r.Summary(child.Summary)
	r.CloseGrid()
	_ = r.Spill()
}

func (r reply) cluster(cluster *model.Cluster) {
	r.Origin(cluster.Origin, r.now)
	r.OpenCluster(cluster)
	defer r.CloseCluster()
	r.awaited = cluster.Summary.Awaited
	if host := cluster.Host(r.name(1)); host != nil {
		r.host(host)
		return
	}
	r, listsAll := r.widen(1)
	// A cluster that came to us as a summary has nothing else to show.
	onlySummary := len(cluster.Hosts) == 0 && len(cluster.Summary.Metrics) > 0
	switch {
	case !listsAll:
	case len(r.path) <= 1 && (r.summary || onlySummary):
		r.Summary(cluster.Summary)
		_ = r.Spill()
	default:
		for _, host := range cluster.Hosts {
			if r.host(host); r.Spill() != nil {
				return
			}
		}
	}
}

func (r reply) host(host *model.Host) {
	r.OpenHost(host, r.now)
	defer r.CloseHost()
	if metric, found := r.findMetric(host); found {
		r.metric(metric)
		return
	}
	if r, listsAll := r.widen(2); listsAll && (!r.summary || len(r.path) > 2) {
		for _, metric := range host.Metrics {
			if r.metric(metric); r.Spill() != nil {
				return
			}
		}
	}
}

// findMetric prefers a name with slashes in it to ignoring the rest of the path.
func (r reply) findMetric(host *model.Host) (model.Metric, bool) {
	if len(r.path) < 3 {
		return model.Metric{}, false
	}
	if metric, found := host.Metric(strings.Join(r.path[2:], "/")); found {
		return metric, true
	}
	return host.Metric(r.path[2])
}

func (r reply) metric(metric model.Metric) {
	if age := model.Age(metric.Updated, r.now); !model.Expired(age, metric.DMax) {
		if metric.Stale {
			_, awaited := slices.BinarySearch(r.awaited, metric.Name)
			r.Stopped(awaited)
		}
		r.Metric(metric.Descriptor, metric.Value, age)
	}
}
