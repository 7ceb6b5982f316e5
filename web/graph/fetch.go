package graph

import (
	"context"
	"math"
	"net/http"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/param"
)

// MaxPoints is the most rows that a request may ask for.
const MaxPoints = 100_000

const (
	// maxCells bounds the values in one answer; past it the step grows.
	maxCells = 2_000_000
	// maxStoredRows bounds the rows that one request reads, reckoned at the
	// coarsest step of the default archives. It allows 2,000 hosts over a year.
	maxStoredRows = 200_000_000
	coarsestStep  = 600
)

// Table is the history of several series on one axis.
type Table struct {
	Axis
	// Values has an entry for each series asked for, nil if it has no history.
	Values [][]float64
	Counts [][]float64 // hosts in each sum; nil for a host's own series
}

// Fetch reads series onto one axis of about the given number of rows. Its step
// is a whole number of the coarsest series' rows, so no detail is made up.
func Fetch(ctx context.Context, history model.History, series []model.Series, window param.Window, points int) (*Table, error) {
	if int64(len(series))*(window.Seconds()/coarsestStep) > maxStoredRows {
		return nil, param.Bad("start", "%d series over this long a time are too much to read; choose fewer hosts or a shorter time", len(series))
	}
	points = max(min(points, maxCells/max(len(series), 1)), 1)
	wanted := max(window.Seconds()/int64(points), 1)
	table := newTable(cover(window, wanted), len(series))
	steps := make([]int64, len(series))
	var coarsest, coarsestKnown int64
	err := history.Fetch(ctx, series, model.Window{Start: window.From, End: window.To, Step: wanted}, func(i int, rows model.Rows) {
		steps[i] = (wanted + rows.Step - 1) / rows.Step * rows.Step
		table.put(i, rows, cover(window, steps[i]))
		coarsest = max(coarsest, steps[i])
		if !math.IsNaN(Latest(table.Values[i])) {
			coarsestKnown = max(coarsestKnown, steps[i])
		}
	})
	if err != nil {
		return nil, unreadable(err)
	}
	if coarsestKnown > 0 {
		coarsest = coarsestKnown // a long retired host must not blur the others
	}
	if coarsest == 0 {
		return table, nil
	}
	table.Axis = cover(window, coarsest)
	// Averages of averages would be inexact, so the few misfits are read again.
	var misfits []int
	for i, step := range steps {
		if step != 0 && step != coarsest {
			misfits = append(misfits, i)
		}
	}
	return table, table.fill(ctx, history, series, misfits, window, 0)
}

// fetchEarlier reads the period before the window onto the window's axis.
func fetchEarlier(ctx context.Context, history model.History, series []model.Series, window param.Window, axis Axis) (*Table, error) {
	table := newTable(axis, len(series))
	all := make([]int, len(series))
	for i := range all {
		all[i] = i
	}
	return table, table.fill(ctx, history, series, all, window, window.Seconds())
}

func newTable(axis Axis, series int) *Table {
	return &Table{axis, make([][]float64, series), make([][]float64, series)}
}

// fill reads the chosen series onto the table's axis, from shift seconds earlier.
func (t *Table) fill(ctx context.Context, history model.History, series []model.Series, chosen []int, window param.Window, shift int64) error {
	subset := make([]model.Series, len(chosen))
	for i, index := range chosen {
		subset[i] = series[index]
		t.Values[index], t.Counts[index] = nil, nil
	}
	earlier := model.Window{Start: max(window.From-shift, 0), End: window.To - shift, Step: t.Step}
	if len(subset) == 0 || earlier.End <= earlier.Start {
		return nil
	}
	return unreadable(history.Fetch(ctx, subset, earlier, func(i int, rows model.Rows) {
		rows.Start += shift
		t.put(chosen[i], rows, t.Axis)
	}))
}

func (t *Table) put(i int, rows model.Rows, axis Axis) {
	t.Values[i] = resample(rows.Values, rows.Start, rows.Step, axis)
	if rows.Counts != nil {
		t.Counts[i] = resample(rows.Counts, rows.Start, rows.Step, axis)
	}
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return param.Refuse(http.StatusServiceUnavailable, "history cannot be read: %v; see the status page", err)
}

// cover returns the axis of the given step whose rows touch the window.
func cover(window param.Window, step int64) Axis {
	start := window.From / step * step
	return Axis{start, step, int((window.To - start + step - 1) / step)}
}

// resample averages the known rows that overlap each row of the axis, weighted
// by the overlap. As in rrdtool, a row is unknown only if all of it is.
func resample(values []float64, start, step int64, axis Axis) []float64 {
	if start == axis.Start && step == axis.Step && len(values) >= axis.Count {
		return slices.Clone(values[:axis.Count])
	}
	out := make([]float64, axis.Count)
	next := int(max(axis.Start-start, 0) / step)
	rowStart := start + int64(next)*step
	for i := range out {
		from, to := axis.End(i-1), axis.End(i)
		var sum, weight float64
		for ; next < len(values) && rowStart < to; next, rowStart = next+1, rowStart+step {
			if value := values[next]; !math.IsNaN(value) {
				overlap := float64(min(rowStart+step, to) - max(rowStart, from))
				sum += value * overlap
				weight += overlap
			}
			if rowStart+step > to {
				break // the rest of this row belongs to the next
			}
		}
		out[i] = sum / weight
	}
	return out
}
