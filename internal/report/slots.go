package report

import (
	"context"
	"math"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// mostSlots lets a month be read in ten-minute slots, and a year in hours.
const mostSlots = 9000

// slots divide a range at the multiples of a step, where stored rows end too.
type slots struct {
	from, to, step int64
	count          int
}

func slotsOf(r health.Range) slots {
	s := slots{from: r.From, to: r.To}
	for _, s.step = range []int64{60, 600, hour, 6 * hour, 24 * hour} {
		// A minute is only for a range that ten would cut into too few.
		if s.count = s.index(r.To-1) + 1; s.count <= mostSlots && (s.step > 60 || r.To-r.From < 6*hour) {
			break
		}
	}
	return s
}

func (s slots) index(time int64) int { return int(time/s.step - s.from/s.step) }

func (s slots) bounds(slot int) (start, end int64) {
	start = (s.from/s.step + int64(slot)) * s.step
	return max(start, s.from), min(start+s.step, s.to)
}

func (s slots) seconds(slot int) float64 {
	start, end := s.bounds(slot)
	return float64(end - start)
}

// spread tells visit how many seconds of a time lie in each slot.
func (s slots) spread(start, end int64, visit func(slot int, seconds float64)) {
	start, end = max(start, s.from), min(end, s.to)
	for slot := s.index(start); start < end; slot++ {
		_, slotEnd := s.bounds(slot)
		visit(slot, float64(min(end, slotEnd)-start))
		start = slotEnd
	}
}

// upSeconds says for how long a host's readings count in each slot. Where health has no
// record, as for history from Ganglia, a reading counts for its whole slot.
func (s slots) upSeconds(spans []health.HostSpan) []float64 {
	up, recorded := make([]float64, s.count), make([]bool, s.count)
	for _, span := range spans {
		s.spread(span.Start, span.End, func(slot int, seconds float64) {
			if recorded[slot] = true; span.State == health.Up {
				up[slot] += seconds
			}
		})
	}
	for slot := range up {
		if !recorded[slot] {
			up[slot] = s.seconds(slot)
		}
	}
	return up
}

// reader reads series into slots, whatever the step that they are stored at.
type reader struct {
	history  model.History
	slots    slots
	coarsest int64
	values   [][]float64
	weights  []float64
}

// read returns each series' means, with NaN for unknown. They last until the next read.
func (r *reader) read(ctx context.Context, series []model.Series) (values [][]float64, found bool, err error) {
	for len(r.values) < len(series) {
		r.values = append(r.values, make([]float64, r.slots.count))
	}
	values = r.values[:len(series)]
	for _, means := range values {
		for slot := range means {
			means[slot] = math.NaN()
		}
	}
	err = r.history.Fetch(ctx, series, model.Window{Start: r.slots.from, End: r.slots.to, Step: r.slots.step}, func(i int, rows model.Rows) {
		means := values[i]
		r.weights = append(r.weights[:0], make([]float64, len(means))...)
		for row, value := range rows.Values {
			if math.IsNaN(value) || math.IsInf(value, 0) {
				continue
			}
			start := rows.Start + int64(row)*rows.Step
			r.slots.spread(start, start+rows.Step, func(slot int, seconds float64) {
				if r.weights[slot] += seconds; math.IsNaN(means[slot]) {
					means[slot] = value
				}
				means[slot] += (value - means[slot]) * seconds / r.weights[slot]
				found, r.coarsest = true, max(r.coarsest, rows.Step)
			})
		}
	})
	return values, found, err
}
