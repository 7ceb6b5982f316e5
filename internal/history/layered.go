package history

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// Layered is one history made of two. What the top one lacks comes from the one beneath.
type Layered struct{ Top, Beneath model.History }

// Fetch gives a series that both have in the rows of the top one.
func (l Layered) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	whole, holed := make([]bool, len(series)), map[int]model.Rows{}
	err := l.Top.Fetch(ctx, series, window, func(i int, rows model.Rows) {
		if whole[i] = !slices.ContainsFunc(rows.Values, math.IsNaN); whole[i] {
			visit(i, rows)
		} else {
			rows.Values, rows.Counts = slices.Clone(rows.Values), slices.Clone(rows.Counts)
			holed[i] = rows
		}
	})
	if err != nil {
		return err
	}
	var wanted []model.Series
	var indexes []int
	for i, s := range series {
		if !whole[i] {
			wanted, indexes = append(wanted, s), append(indexes, i)
		}
	}
	err = l.Beneath.Fetch(ctx, wanted, window, func(j int, beneath model.Rows) {
		if top, found := holed[indexes[j]]; found {
			fill(top, beneath)
		} else {
			visit(indexes[j], beneath)
		}
	})
	for i, rows := range holed {
		visit(i, rows)
	}
	if unreadable, some := errors.AsType[*model.UnreadableError](err); some {
		for k, j := range unreadable.Indexes {
			unreadable.Indexes[k] = indexes[j]
		}
	}
	return err
}

// fill gives the top's unknown rows the mean of what lies beneath them.
func fill(top, beneath model.Rows) {
	for row, value := range top.Values {
		if !math.IsNaN(value) {
			continue
		}
		from := top.Start + int64(row)*top.Step - beneath.Start
		top.Values[row] = mean(beneath.Values, beneath.Step, from, from+top.Step)
		if top.Counts != nil {
			top.Counts[row] = mean(beneath.Counts, beneath.Step, from, from+top.Step)
		}
	}
}

// mean averages rows between two times, counted from their start. As in an RRD file, half must be known.
func mean(rows []float64, step, from, to int64) float64 {
	var sum float64
	var known int64
	for row := max(from, 0) / step; row < int64(len(rows)) && row*step < to; row++ {
		if seconds := min(to, (row+1)*step) - max(from, row*step); !math.IsNaN(rows[row]) {
			sum, known = sum+rows[row]*float64(seconds), known+seconds
		}
	}
	if 2*known < to-from {
		return math.NaN()
	}
	return sum / float64(known)
}

// Stored lists the names in either.
func (l Layered) Stored(ctx context.Context, cluster, host string) ([]string, error) {
	top, errTop := l.Top.Stored(ctx, cluster, host)
	beneath, errBeneath := l.Beneath.Stored(ctx, cluster, host)
	return slices.Compact(slices.Sorted(slices.Values(append(top, beneath...)))), errors.Join(errTop, errBeneath)
}
