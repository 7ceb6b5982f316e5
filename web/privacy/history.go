package privacy

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/units"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
)

// History is a model.History as the viewer of each call may see it.
type History struct{ Whole model.History }

// Stored leaves out the hidden clusters.
func (h History) Stored(ctx context.Context, cluster, host string) ([]string, error) {
	v := From(ctx)
	if v.Hides(cluster) || cluster == "" && host != "" {
		return nil, nil
	}
	names, err := h.Whole.Stored(ctx, cluster, host)
	if cluster == "" {
		names = without(names, v.Hides)
	}
	return names, err
}

// Fetch finds nothing of a hidden cluster. The grid's stored sums include those
// clusters, so they are added up afresh from the visible ones.
func (h History) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	v := From(ctx)
	if !v.restricted {
		return h.Whole.Fetch(ctx, series, window, visit)
	}
	var visible []model.Series
	var indexes []int
	var unreadable model.UnreadableError
	for i, s := range series {
		switch {
		case s.Cluster != "" && !v.Hides(s.Cluster):
			visible, indexes = append(visible, s), append(indexes, i)
		case s.Cluster == "" && s.IsSummary():
			rows, err := h.gridSum(ctx, v.Grid(), s.Metric, window)
			if err != nil {
				unreadable.Indexes, unreadable.Cause = append(unreadable.Indexes, i), err
			} else if rows.Values != nil {
				visit(i, rows)
			}
		}
	}
	var err error
	if visible != nil {
		err = h.Whole.Fetch(ctx, visible, window, func(i int, rows model.Rows) { visit(indexes[i], rows) })
	}
	if some, ok := errors.AsType[*model.UnreadableError](err); ok {
		for _, i := range some.Indexes {
			unreadable.Indexes = append(unreadable.Indexes, indexes[i])
		}
		unreadable.Cause, err = some.Cause, nil
	}
	if err == nil && unreadable.Indexes != nil {
		slices.Sort(unreadable.Indexes)
		return &unreadable
	}
	return err
}

// gridSum adds up a metric over a grid's clusters and child grids.
func (h History) gridSum(ctx context.Context, grid *model.Grid, metric string, window model.Window) (model.Rows, error) {
	parts, factors := partsOf(grid, metric)
	points := int((window.End - window.Start) / max(window.Step, 1))
	table, err := graph.Fetch(ctx, h.Whole, parts, param.Window{From: window.Start, To: window.End}, points)
	if err != nil {
		return model.Rows{}, err
	}
	defer memory.Return(ctx, table.Bytes)
	if !slices.ContainsFunc(table.Values, func(values []float64) bool { return values != nil }) {
		return model.Rows{}, nil
	}
	sum := model.Rows{Start: table.Start, Step: table.Step, Values: make([]float64, table.Count), Counts: make([]float64, table.Count)}
	known := make([]bool, table.Count)
	for i, values := range table.Values {
		awaited := awaitedAfter(grid, parts[i])
		for row, value := range values {
			switch {
			case !math.IsNaN(value):
				sum.Values[row], known[row] = sum.Values[row]+value*factors[i], true
				if table.Counts[i] != nil {
					sum.Counts[row] += table.Counts[i][row]
				}
			case table.End(row) > awaited:
				sum.Values[row] = math.NaN()
			}
		}
	}
	for row, value := range sum.Values {
		if !known[row] || math.IsNaN(value) {
			sum.Values[row], sum.Counts[row] = math.NaN(), math.NaN()
		}
	}
	return sum, nil
}

// partsOf lists the sums that make up the grid's, with the factors that bring them
// to its units. Those that measure something else are left out.
func partsOf(grid *model.Grid, metric string) (parts []model.Series, factors []float64) {
	names := grid.KnownClusters()
	for _, child := range grid.Grids {
		names = append(names, child.Name)
	}
	slices.Sort(names)
	total := graph.Describe(grid, model.Series{Metric: metric})
	for _, name := range slices.Compact(names) {
		part := model.Series{Cluster: name, Metric: metric}
		factor, alike := 1.0, true
		if own := graph.Describe(grid, part); own.Units != "" && total.Units != "" {
			factor, alike = units.Convert(own.Units, total.Units)
			alike = alike && own.Slope.IsRate() == total.Slope.IsRate()
		}
		if alike {
			parts, factors = append(parts, part), append(factors, factor)
		}
	}
	return parts, factors
}

// awaitedAfter returns the time after which a gap in a part only means that its
// next poll has yet to come. A row without it would be too low.
func awaitedAfter(grid *model.Grid, part model.Series) int64 {
	var origin model.Origin
	var summary model.Summary
	if child := grid.Child(part.Cluster); child != nil {
		origin, summary = child.Origin, child.Summary
	} else if cluster := grid.Cluster(part.Cluster); cluster != nil {
		origin, summary = cluster.Origin, cluster.Summary
	}
	if _, reports := summary.Metric(part.Metric); !reports || !origin.Reachable {
		return math.MaxInt64
	}
	return origin.Sampled - origin.Step
}
