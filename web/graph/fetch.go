package graph

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/memory"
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
	// exactRows is about how many stored rows an exact window is read in.
	exactRows = 1000
	// seriesBytes is what a series costs besides its values.
	seriesBytes = 256
)

// Table is the history of several series on one axis.
type Table struct {
	Axis
	// Values has an entry for each series asked for, nil if it has no history.
	Values [][]float64
	Counts [][]float64 // hosts in each sum; nil for a host's own series
	// Unreadable lists the series that could not be read, and Fault says why.
	Unreadable []int
	Fault      error
	Bytes      int // reserved for it

	period   period
	series   []model.Series
	peaks    []*Peaks // of each series, if its history gave extremes
	firstGap []int64  // of each series, in its stored rows
}

// Fetch reads series onto one axis of about the given number of rows. Its step
// is a whole number of the coarsest series' rows, so no detail is made up.
func Fetch(ctx context.Context, history model.History, series []model.Series, window param.Window, points int) (*Table, error) {
	table, err := FetchReadable(ctx, history, series, window, points)
	if err == nil {
		err = unreadable(table.Fault)
	}
	return table, err
}

// FetchReadable is Fetch for a page of many hosts, where one damaged file must not hide the others.
func FetchReadable(ctx context.Context, history model.History, series []model.Series, window param.Window, points int) (*Table, error) {
	if int64(len(series))*(window.Seconds()/coarsestStep) > maxStoredRows {
		return nil, param.Bad("start", "%d series over this long a time are too much to read; choose fewer hosts or a shorter time", len(series))
	}
	points = max(min(points, maxCells/max(len(series), 1), int(window.Seconds())), 1)
	wanted := max(window.Seconds()/int64(points), 1)
	table, err := newTable(ctx, axisOf(window, points, 1), series, window)
	if err != nil || len(series) == 0 {
		return table, err
	}
	axes := make([]Axis, len(series))
	storedAs := map[Axis]int64{}
	var coarsest, coarsestKnown Axis
	err = history.Fetch(ctx, series, model.Window{Start: window.From, End: window.To, Step: resolution(window, wanted)}, func(i int, rows model.Rows) {
		axes[i] = axisOf(window, points, rows.Step)
		storedAs[axes[i]] = max(storedAs[axes[i]], rows.Step)
		table.put(i, rows, axes[i])
		if axes[i].Step > coarsest.Step {
			coarsest = axes[i]
		}
		if axes[i].Step > coarsestKnown.Step && Known(Latest(table.Values[i])) {
			coarsestKnown = axes[i]
		}
	})
	if some, ok := errors.AsType[*model.UnreadableError](err); ok {
		table.Unreadable, table.Fault = some.Indexes, err
	} else if err != nil {
		return nil, unreadable(err)
	}
	table.Axis = cmp.Or(coarsestKnown, coarsest, table.Axis) // a long retired host must not blur the others
	table.period = period{history: history, window: window, axis: table.Axis, stored: storedAs[table.Axis]}
	// Averages of averages would be inexact, so the few misfits are read again.
	var misfits []int
	for i, axis := range axes {
		if axis.Step != 0 && axis != table.Axis {
			misfits = append(misfits, i)
		}
	}
	return table, table.period.fill(ctx, table, series, misfits)
}

// axisOf returns the axis for a window whose history is stored at the given step.
func axisOf(window param.Window, points int, stored int64) Axis {
	roundUp := func(seconds, unit int64) int64 { return (seconds + unit - 1) / unit }
	step := roundUp(max(window.Seconds()/int64(points), 1), stored) * stored
	start := window.From / step * step
	if window.Exact {
		start = window.From / stored * stored
		step = roundUp(window.To-start, int64(points)*stored) * stored
	}
	return Axis{start, step, int(roundUp(window.To-start, step))}
}

// resolution is the step to ask history for. An exact window is read in fine rows,
// so that those at its ends bring in little from outside it.
func resolution(window param.Window, step int64) int64 {
	if window.Exact {
		return max(min(step, window.Seconds()/exactRows), 1)
	}
	return step
}

// newTable reserves the memory for a table, and for the stored rows that it is made from.
func newTable(ctx context.Context, axis Axis, series []model.Series, window param.Window) (*Table, error) {
	const readers, rowBytes = 8, 24
	table := &Table{Axis: axis, Bytes: len(series)*(axis.Count*8+seriesBytes) + min(len(series), readers)*int(window.Seconds()/coarsestStep)*rowBytes}
	if err := memory.Reserve(ctx, table.Bytes); err != nil {
		return nil, err
	}
	table.Values, table.Counts = make([][]float64, len(series)), make([][]float64, len(series))
	table.series, table.peaks, table.firstGap = series, make([]*Peaks, len(series)), make([]int64, len(series))
	return table, nil
}

// period is a window, or the one shift seconds before it, on an axis that is already chosen.
type period struct {
	history model.History
	window  param.Window
	axis    Axis
	stored  int64 // the step of the history that the axis was chosen for
	shift   int64
}

// moved returns the axis at the period's own times.
func (p period) moved() Axis { return Axis{p.axis.Start - p.shift, p.axis.Step, p.axis.Count} }

func (p period) read(ctx context.Context, series []model.Series) (*Table, error) {
	table, err := newTable(ctx, p.axis, series, p.window)
	if err != nil {
		return nil, err
	}
	table.period = p
	all := make([]int, len(series))
	for i := range all {
		all[i] = i
	}
	return table, p.fill(ctx, table, series, all)
}

// fill reads the chosen series into the table.
func (p period) fill(ctx context.Context, t *Table, series []model.Series, chosen []int) error {
	subset := make([]model.Series, len(chosen))
	for i, index := range chosen {
		subset[i] = series[index]
		t.Values[index], t.Counts[index] = nil, nil
	}
	return p.each(ctx, subset, func(i int, rows model.Rows) { t.put(chosen[i], rows, t.Axis) })
}

// each visits the stored rows of series, moved onto the axis's times.
func (p period) each(ctx context.Context, series []model.Series, visit func(int, model.Rows)) error {
	span := model.Window{Start: max(p.window.From-p.shift, 0), End: p.window.To - p.shift, Step: resolution(p.window, p.axis.Step)}
	if len(series) == 0 || span.End <= span.Start {
		return nil
	}
	return unreadable(p.history.Fetch(ctx, series, span, func(i int, rows model.Rows) {
		rows.Start += p.shift
		visit(i, rows)
	}))
}

func (t *Table) put(i int, rows model.Rows, axis Axis) {
	t.Values[i], t.firstGap[i] = resample(rows.Values, rows.Start, rows.Step, axis), firstGap(rows)
	t.peaks[i] = peaksOf(rows, axis, t.Values[i])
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
