package graph

import (
	"cmp"
	"math"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/units"
)

// NaturalUnits returns the units that a metric's history reads best in, and the factor that converts it.
func NaturalUnits(d *model.Descriptor) (string, float64) {
	return units.Parse(units.OfHistory(d)).Natural()
}

// FactorInto converts one host's metric to the natural units of its peers'. It is
// NaN if the two measure different things. A sender that names no unit is taken at its word.
func FactorInto(own, peers *model.Descriptor) float64 {
	natural, factor := NaturalUnits(peers)
	if own.Units == peers.Units && own.Slope == peers.Slope || units.OfHistory(own) == "" || natural == "" {
		return factor
	}
	if factor, like := units.Convert(units.OfHistory(own), natural); like {
		return factor
	}
	return math.NaN()
}

// Naturalize converts the graph's values and levels to natural units.
func (g *Graph) Naturalize() {
	var factor float64
	g.Units, factor = units.Parse(g.Units).Natural()
	for _, level := range []*float64{&g.Min, &g.Max, &g.Warn, &g.Crit} {
		*level *= factor
	}
	for i, series := range g.Series {
		Scale(series.Values, factor)
		g.Series[i].Peaks = series.Peaks.scaled(factor)
	}
}

// Describe finds the descriptor of a series, even if its host is gone or down.
// For a metric that nothing remembers, only the name is known.
func Describe(grid *model.Grid, series model.Series) *model.Descriptor {
	return cmp.Or(find(grid, series), &model.Descriptor{Name: series.Metric})
}

func find(grid *model.Grid, series model.Series) *model.Descriptor {
	summary := grid.Summary
	var hosts []*model.Host
	if cluster := grid.Cluster(series.Cluster); cluster != nil {
		if host := cluster.Host(series.Host); host != nil {
			if metric, ok := host.Metric(series.Metric); ok {
				return metric.Descriptor
			}
		}
		summary, hosts = cluster.Summary, cluster.Hosts
	} else if child := grid.Child(series.Cluster); child != nil {
		summary = child.Summary
	}
	stored := grid.StoredDescriptor(series)
	if stored != nil && grid.StoredCluster(series.Cluster).Host(series.Host) != nil {
		return stored
	}
	if sum, ok := summary.Metric(series.Metric); ok {
		return sum.Descriptor
	}
	for _, host := range hosts {
		if metric, ok := host.Metric(series.Metric); ok {
			return metric.Descriptor
		}
	}
	return stored
}

// PendingAfter returns the moment after which a host's series may be unknown merely
// because its next value has yet to come. For one that has stopped, there is none.
func PendingAfter(grid *model.Grid, series model.Series) int64 {
	if cluster := grid.Cluster(series.Cluster); cluster != nil && cluster.Reachable {
		if host := cluster.Host(series.Host); host != nil && host.Up {
			if metric, ok := host.Metric(series.Metric); ok && !metric.Stale {
				// History is kept on the source's clock. The last poll may not be in it yet.
				return metric.Updated + cluster.Sampled - cluster.Polled - cluster.Step
			}
		}
	}
	return math.MaxInt64
}

// PendingFrom returns the first of the rows at the end of a series that it has yet to fill.
func PendingFrom(grid *model.Grid, series model.Series, values []float64, axis Axis) int {
	first := len(values)
	if first == 0 || Known(values[first-1]) {
		return axis.Count
	}
	for after := PendingAfter(grid, series); first > 0 && !Known(values[first-1]) && axis.End(first-1) > after; {
		first--
	}
	return first
}
