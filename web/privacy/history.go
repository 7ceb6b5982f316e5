package privacy

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
	"github.com/ganglion/ganglion/internal/units"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
)

// The grid's sums are worked out in rows as short as those of the coarsest default archive, unless those are too many.
const coarsestStep, mostRows = 600, 10_000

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
	// Whether a gap leaves the sum unknown depends on how long before it the part was
	// last heard. So reading starts that much earlier, in rows that are short enough to tell.
	span := window.End - window.Start + model.AwaitSourceFor
	step := max(min(window.Step, max(coarsestStep, span/mostRows)), 1)
	points := (span + step - 1) / step
	table, err := graph.Fetch(ctx, h.Whole, parts, param.Window{From: max(window.End-points*step, 0), To: window.End}, int(points))
	if err != nil {
		return model.Rows{}, err
	}
	defer memory.Return(ctx, table.Bytes)
	sums, counts := summary.Rows{Step: table.Step}, summary.Rows{Step: table.Step}
	whole := table.Count
	for i, values := range table.Values {
		if values == nil {
			continue
		}
		graph.Scale(values, factors[i])
		sums.Add(values, model.AwaitSourceFor)
		counts.Add(table.Counts[i], model.AwaitSourceFor)
		filled := len(values)
		for awaited := awaitedAfter(grid, parts[i]); filled > 0 && !graph.Known(values[filled-1]) && table.End(filled-1) > awaited; {
			filled--
		}
		whole = min(whole, filled)
	}
	rows := model.Rows{Step: table.Step, Values: sums.Sums(), Counts: counts.Sums()}
	if rows.Values == nil {
		return model.Rows{}, nil
	}
	for row := whole; row < table.Count; row++ {
		rows.Values[row], rows.Counts[row] = math.NaN(), math.NaN()
	}
	first := int(min(max(window.Start-table.Start, 0)/table.Step, int64(table.Count)))
	rows.Start, rows.Values, rows.Counts = table.End(first-1), rows.Values[first:], rows.Counts[first:]
	return rows, nil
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
