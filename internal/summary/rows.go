package summary

import (
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// Rows adds up the history of clusters by the rule of OfGrid: the sum is unknown
// where it lacks one that has only just gone.
type Rows struct {
	Step    int64 // seconds in a row
	sums    []float64
	lacking []bool
}

// Add takes the rows of a cluster that had been silent for so many seconds before the first.
func (r *Rows) Add(rows []float64, silence int64) {
	if r.sums == nil {
		r.sums, r.lacking = slices.Repeat([]float64{math.NaN()}, len(rows)), make([]bool, len(rows))
	}
	for i, value := range rows {
		switch {
		case math.IsNaN(value):
			r.lacking[i] = r.lacking[i] || silence < model.AwaitSourceFor
			silence += r.Step
			continue
		case math.IsNaN(r.sums[i]):
			r.sums[i] = value
		default:
			r.sums[i] += value
		}
		silence = 0
	}
}

// Sums returns the sum of each row, or nil if nothing was added.
func (r *Rows) Sums() []float64 {
	for i, lacking := range r.lacking {
		if lacking {
			r.sums[i] = math.NaN()
		}
	}
	return r.sums
}
