package query

import (
	"cmp"
	"math"

	"github.com/prometheus/prometheus/model/value"

	"github.com/ganglion/ganglion/internal/history"
)

var endMarker = math.Float64frombits(value.StaleNaN)

// read gives the engine what the plan says.
func (s *series) read(into *history.Points) error {
	plan, view := &s.selection.plan, s.selection.view
	if s.kinds.imported() {
		s.selection.caveats |= averaged
	}
	switch {
	case plan.method == latestSample:
		at, value, ok, err := view.Last(s.source, s.field, plan.start, plan.end)
		if ok {
			add(into, at, value)
		}
		return err
	case plan.method == allSamples && !plan.coarse:
		return view.Samples(s.source, s.field, plan.start, plan.end, into)
	}
	t, err := s.timeline()
	if err != nil {
		return err
	}
	switch plan.method {
	case latestAtSteps:
		t.latestAtSteps(into)
	case resultAtSteps:
		t.resultAtSteps(into)
	default:
		t.allSamples(into)
	}
	return t.err
}

func add(points *history.Points, at int64, value float64) {
	points.Times, points.Values = append(points.Times, at), append(points.Values, value)
}

func (t *timeline) latestAtSteps(into *history.Points) {
	plan, given := &t.selection.plan, int64(MinTime)
	for now := plan.first; now <= plan.end && t.err == nil; now += plan.step {
		at, value, ok := t.latest(now-plan.window, now)
		if !ok || history.IsEnd(value) {
			at, value = now, endMarker
		}
		if at > given {
			add(into, at, value)
			given = at
		}
	}
}

func (t *timeline) resultAtSteps(into *history.Points) {
	plan := &t.selection.plan
	var w window
	for now := plan.first; now <= plan.end && t.err == nil; now += plan.step {
		w = window{from: now - plan.window, to: now, asked: plan.window}
		if t.fill(&w); w.count == 0 {
			continue
		}
		if result, ok := plan.reducer.reduce(&w); ok {
			add(into, now, result)
		}
	}
}

// allSamples gives the last sample of each piece whose others are gone.
func (t *timeline) allSamples(into *history.Points) {
	plan := &t.selection.plan
	for i := range t.pieces {
		switch p := &t.pieces[i]; {
		case p.hasSamples:
			times, values := t.samples(max(p.from, plan.start-1), min(p.to, plan.end))
			into.Times, into.Values = append(into.Times, times...), append(into.Values, values...)
		case p.count > 0:
			t.selection.caveats |= cmp.Or(p.caveats, thinned)
			add(into, p.lastAt, p.last)
		}
	}
}
