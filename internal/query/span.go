package query

import (
	"math"

	"github.com/ganglion/ganglion/internal/history"
)

// span sums up a run of samples, well enough for the reducers to give what they would give from the samples.
type span struct {
	count           int64
	firstAt, lastAt int64
	first, last     float64
	min, max, sum   float64
	rise            float64 // from the first to the last, as a counter that may be reset
	unmeasured      int64   // milliseconds between those, of which the rise is not known
}

func (s *span) add(at int64, value float64) {
	s.merge(&span{count: 1, firstAt: at, lastAt: at, first: value, last: value, min: value, max: value, sum: value})
}

// addAll adds later samples, among which may be ends.
func (s *span) addAll(times []int64, values []float64) {
	from, to := 0, len(values)
	for from < to && history.IsEnd(values[from]) {
		from++
	}
	for from < to && history.IsEnd(values[to-1]) {
		to--
	}
	if from == to {
		return
	}
	// These are locals so that they stay in registers.
	first, count := values[from], int64(to-from)
	low, high, sum, last, resets := first, first, first, first, 0.0
	for _, value := range values[from+1 : to] {
		if history.IsEnd(value) {
			count--
			continue
		}
		if value < last {
			resets += last
		}
		low, high = widened(low, high, value, value)
		sum, last = sum+value, value
	}
	s.merge(&span{count: count, firstAt: times[from], lastAt: times[to-1], first: first, last: last, min: low, max: high, sum: sum, rise: resets + (last - first)})
}

// widened takes NaN for an extreme only if there is nothing else, as Prometheus does.
func widened(low, high, otherLow, otherHigh float64) (_, _ float64) {
	if otherLow < low || math.IsNaN(low) {
		low = otherLow
	}
	if otherHigh > high || math.IsNaN(high) {
		high = otherHigh
	}
	return low, high
}

// merge adds later samples.
func (s *span) merge(later *span) {
	if s.count == 0 {
		*s = *later
		return
	}
	s.min, s.max = widened(s.min, s.max, later.min, later.max)
	switch {
	case math.IsNaN(s.last) || math.IsNaN(later.first):
		s.unmeasured += later.firstAt - s.lastAt
	case later.first < s.last:
		s.rise += later.first
	default:
		s.rise += later.first - s.last
	}
	s.count, s.lastAt, s.last = s.count+later.count, later.lastAt, later.last
	s.sum, s.rise, s.unmeasured = s.sum+later.sum, s.rise+later.rise, s.unmeasured+later.unmeasured
}

// window is the samples in (from, to]. Where those are gone, the edges are not quite the ones asked for.
type window struct {
	span
	from, to int64
	asked    int64 // the length
}

// need is what a reducer reads of a span besides its count, times, extremes and last value.
type need uint8

const (
	needsSum need = iota + 1
	needsRise
)

// reducer is a function of PromQL that can be worked out from spans.
type reducer struct {
	reduce func(*window) (result float64, ok bool)
	need   need
	// keepsLoneSample means that the function gives the same again from a window with only its result.
	keepsLoneSample bool
}

var reducers = map[string]reducer{
	"min_over_time":     {func(w *window) (float64, bool) { return w.min, true }, 0, true},
	"max_over_time":     {func(w *window) (float64, bool) { return w.max, true }, 0, true},
	"last_over_time":    {func(w *window) (float64, bool) { return w.last, true }, 0, true},
	"present_over_time": {func(*window) (float64, bool) { return 1, true }, 0, true},
	"absent_over_time":  {func(*window) (float64, bool) { return 1, true }, 0, true},
	"count_over_time":   {func(w *window) (float64, bool) { return float64(w.count), true }, 0, false},
	"sum_over_time":     {func(w *window) (float64, bool) { return w.sum, true }, needsSum, true},
	"avg_over_time":     {func(w *window) (float64, bool) { return w.sum / float64(w.count), true }, needsSum, true},
	"rate":              {(*window).rate, needsRise, false},
	"increase":          {(*window).increase, needsRise, false},
}

func (w *window) increase() (float64, bool) {
	rate, ok := w.rate()
	return rate * float64(w.asked) / 1000, ok
}

// rate follows Prometheus: the rise is extended to each edge of the window if the series
// seems to reach it, and otherwise by half a poll, but never back past a count of zero.
func (w *window) rate() (float64, bool) {
	if w.count < 2 {
		return 0, false
	}
	// In seconds, as there, so that a gap of just 1.1 polls rounds the same way.
	seconds := func(millis int64) float64 { return float64(millis) / 1000 }
	sampled, rise := seconds(w.lastAt-w.firstAt), w.rise
	if w.unmeasured > 0 {
		rise *= sampled / (sampled - seconds(w.unmeasured))
	}
	poll := sampled / float64(w.count-1)
	reach := func(gap float64) float64 {
		if gap >= poll*1.1 {
			return poll / 2
		}
		return gap
	}
	before, after := reach(seconds(w.firstAt-w.from)), reach(seconds(w.to-w.lastAt))
	if rise > 0 && w.first >= 0 {
		before = min(before, sampled*(w.first/rise))
	}
	return rise * (sampled + before + after) / sampled / seconds(w.to-w.from), true
}
