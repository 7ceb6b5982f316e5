package rrd

import (
	"errors"
	"fmt"
	"math"
)

// The arithmetic here keeps rrdtool's order of operations, so that results agree
// to the last bit. Each float64() around a product forbids a fused multiply-add.

// ErrTooOld is wrapped by the error for an update that is not later than the last.
var ErrTooOld = errors.New("updates must move forward in time")

func (f *File) checkUpdate(t int64, values int) error {
	switch {
	case t <= f.last:
		return fmt.Errorf("%w: %d is not after %d", ErrTooOld, t, f.last)
	case t > MaxTime:
		return fmt.Errorf("the time %d is out of range", t)
	case values != len(f.Sources):
		return fmt.Errorf("%d values for %d data sources", values, len(f.Sources))
	}
	return nil
}

// Advance is Update for callers that interpret readings themselves. Each amount
// is a source's rate times the seconds since the last update, whatever its
// type. The last readings are left alone.
func (f *File) Advance(t int64, amounts []float64) error {
	if err := f.checkUpdate(t, len(amounts)); err != nil {
		return err
	}
	interval := t - f.last
	for i, amount := range amounts {
		if !f.Sources[i].admits(amount, interval) {
			amount = math.NaN()
		}
		f.steps[i].rest = amount
	}
	position, post := f.last/f.Step, t%f.Step
	crossed, opening := t/f.Step-position, f.Step-f.last%f.Step
	f.last = t
	if crossed == 0 {
		f.accumulate(interval)
		return nil
	}
	if crossed > 1 && opening != f.Step {
		// The step in progress is closed alone, and the others share what is left.
		for i := range f.steps {
			step := &f.steps[i]
			share := step.rest * float64(opening) / float64(interval)
			step.rest -= share
			f.closeStep(i, share, opening, 0, 1)
		}
		f.feedArchives(position, 1)
		position, crossed, interval = position+1, crossed-1, interval-opening
	}
	for i := range f.steps {
		f.closeStep(i, f.steps[i].rest, interval, post, crossed)
	}
	f.feedArchives(position, crossed)
	return nil
}

func (s *Source) admits(amount float64, interval int64) bool {
	if interval > s.Heartbeat {
		return false
	}
	low, high := s.bounds()
	if math.IsNaN(low) && math.IsNaN(high) {
		return true
	}
	rate := amount / float64(interval)
	return !(rate < low || rate > high)
}

func orZero(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return v
}

func (f *File) accumulate(interval int64) {
	for i := range f.steps {
		switch step := &f.steps[i]; {
		case math.IsNaN(step.rest):
			step.unknown += interval
		case math.IsNaN(step.sum):
			step.sum = step.rest
		default:
			step.sum += step.rest
		}
	}
}

// closeStep finds the value of the crossed steps, and opens the next with the
// last post seconds of the interval.
func (f *File) closeStep(source int, amount float64, interval, post, crossed int64) {
	step := &f.steps[source]
	rate, known := amount/float64(interval), crossed*f.Step-step.unknown
	if math.IsNaN(amount) {
		known -= interval - post
	} else {
		step.sum = orZero(step.sum) + float64(rate*float64(interval-post))
	}
	step.value = step.sum / float64(known)
	if interval > f.Sources[source].Heartbeat || 2*step.unknown > f.Step {
		step.value = math.NaN()
	}
	step.sum, step.unknown = rate*float64(post), 0
	if math.IsNaN(amount) {
		step.unknown = post
	}
}

// feedArchives gives every archive the crossed steps that follow step number position.
func (f *File) feedArchives(position, crossed int64) {
	columns := len(f.steps)
	for a := range f.Archives {
		archive, rows := &f.Archives[a], f.rows[a*columns:][:columns]
		if archive.Steps == 1 {
			for i := range rows {
				rows[i].primary = f.steps[i].value
				if crossed > 1 {
					rows[i].secondary = f.steps[i].value
				}
			}
			f.rings[a].add(rows, min(crossed, archive.Rows), archive.Rows)
			continue
		}
		need := archive.Steps - position%archive.Steps
		if need > crossed {
			for i := range rows {
				rows[i].fold(archive.Function, f.steps[i].value, crossed)
			}
			continue
		}
		for i := range rows {
			rows[i].finish(archive, f.steps[i].value, need)
			rows[i].begin(archive.Function, f.steps[i].value, (crossed-need)%archive.Steps)
		}
		f.rings[a].add(rows, min((crossed-need)/archive.Steps+1, archive.Rows), archive.Rows)
	}
}

// fold adds steps of value v to an unfinished row.
func (r *rowState) fold(function Function, v float64, steps int64) {
	switch {
	case math.IsNaN(v):
		r.unknown += steps
	case function == Average && math.IsNaN(r.value):
		r.value = v * float64(steps)
	case function == Average:
		r.value += float64(v * float64(steps))
	case function == Last, math.IsNaN(r.value), function == Min && v < r.value, function == Max && v > r.value:
		r.value = v
	}
}

// finish completes a row with the steps that it still needs.
func (r *rowState) finish(archive *Archive, v float64, need int64) {
	if math.IsNaN(v) {
		r.unknown += need
	}
	r.secondary = v
	switch {
	case float64(r.unknown) > float64(archive.Steps)*archive.XFF:
		r.primary = math.NaN()
	case archive.Function == Average:
		r.primary = (orZero(r.value) + float64(orZero(v)*float64(need))) / float64(archive.Steps-r.unknown)
	case archive.Function == Last:
		r.primary = v
	default:
		if math.IsNaN(r.value) {
			r.value = emptyRow(archive.Function)
		}
		r.fold(archive.Function, v, 0)
		r.primary = r.value
	}
}

// begin starts the next row with the steps left over.
func (r *rowState) begin(function Function, v float64, steps int64) {
	r.value, r.unknown = emptyRow(function), 0
	if steps > 0 && !math.IsNaN(v) {
		r.value = math.NaN()
	}
	if steps > 0 {
		r.fold(function, v, steps)
	}
}

func emptyRow(function Function) float64 {
	switch function {
	case Average:
		return 0
	case Min:
		return math.Inf(1)
	case Max:
		return math.Inf(-1)
	}
	return math.NaN()
}

// add stages count rows in a ring of the given capacity.
func (r *ring) add(states []rowState, count, capacity int64) {
	for i := range states {
		r.staged = append(r.staged, states[i].primary)
	}
	for range count - 1 {
		for i := range states {
			r.staged = append(r.staged, states[i].secondary)
		}
	}
	if r.newest += count; r.newest >= capacity {
		r.newest -= capacity
	}
	if keep := capacity * int64(len(states)); int64(len(r.staged)) > 2*keep {
		r.staged = append(r.staged[:0], r.staged[int64(len(r.staged))-keep:]...)
	}
}
