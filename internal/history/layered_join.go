package history

import (
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

func known(value float64) bool { return !math.IsNaN(value) }

func cloneRows(rows model.Rows) model.Rows {
	rows.Values, rows.Counts = slices.Clone(rows.Values), slices.Clone(rows.Counts)
	rows.Min, rows.Max = slices.Clone(rows.Min), slices.Clone(rows.Max)
	return rows
}

// join gives the top's unknown rows the mean of what lies beneath them. It changes the top's rows.
func join(top, beneath model.Rows) model.Rows {
	if !slices.ContainsFunc(top.Values, known) {
		return beneath
	}
	before := max(top.Start-beneath.Start+top.Step-1, 0) / top.Step
	after := max(endOf(beneath)-endOf(top), 0) / top.Step
	top.Start -= before * top.Step
	for _, column := range []*[]float64{&top.Values, &top.Counts, &top.Min, &top.Max} {
		if *column != nil && before+after > 0 {
			*column = slices.Concat(unknownRows(before), *column, unknownRows(after))
		}
	}
	for i, value := range top.Values {
		if known(value) {
			continue
		}
		from := top.Start + int64(i)*top.Step - beneath.Start
		top.Values[i] = meanBetween(beneath.Values, beneath.Step, from, from+top.Step)
		if top.Counts != nil {
			top.Counts[i] = meanBetween(beneath.Counts, beneath.Step, from, from+top.Step)
		}
	}
	return top
}

func endOf(rows model.Rows) int64 { return rows.Start + int64(len(rows.Values))*rows.Step }

func unknownRows(count int64) []float64 { return slices.Repeat([]float64{math.NaN()}, int(count)) }

// meanBetween averages rows between two times, counted from their start. As in an RRD file, half must be known.
func meanBetween(rows []float64, step, from, to int64) float64 {
	var sum float64
	var covered int64
	for i := max(from, 0) / step; i < int64(len(rows)) && i*step < to; i++ {
		if seconds := min(to, (i+1)*step) - max(from, i*step); known(rows[i]) {
			sum, covered = sum+rows[i]*float64(seconds), covered+seconds
		}
	}
	if 2*covered < to-from {
		return math.NaN()
	}
	return sum / float64(covered)
}
