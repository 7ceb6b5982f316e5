package timeline

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// firstPolls is how long a new run waits for its sources before it logs them as unknown.
	firstPolls = 30
	// promptPolls is how long it waits even when something critical has been found.
	promptPolls = 2
)

// observation is what the judge made of a grid at one second.
type observation struct {
	grid     *model.Grid
	report   health.Report
	replayed []health.Report
}

// opening holds back a run's first observations while sources have yet to answer, so that a
// restart does not log every cluster as unknown. A source that stalls must not hide an outage in another.
type opening struct {
	started int64
	over    bool
	held    []observation // one a second
}

// release takes an observation, and returns those that are to be logged now, in order.
func (o *opening) release(latest observation) []observation {
	if o.over {
		return []observation{latest}
	}
	now := latest.report.Time
	o.started = cmp.Or(o.started, now)
	waited := now - o.started
	switch last := len(o.held) - 1; {
	case waited <= promptPolls:
		o.held = []observation{latest}
	case o.held[last].report.Time == now:
		o.held[last] = observation{latest.grid, latest.report, slices.Concat(o.held[last].replayed, latest.replayed)}
	default:
		o.held = append(o.held, latest)
	}

	urgent := slices.ContainsFunc(o.held, observation.critical)
	awaited := slices.ContainsFunc(latest.grid.Sources, func(s model.Source) bool { return s.Since == 0 && !s.Reachable })
	if o.over = !awaited || waited < 0 || waited >= firstPolls || urgent && waited >= promptPolls; !o.over {
		return nil
	}
	released := o.held
	if o.held = nil; !urgent {
		return []observation{latest}
	}
	return released
}

// critical reports whether any verdict in it should wake somebody.
func (o observation) critical() bool {
	return hasCritical(o.report) || slices.ContainsFunc(o.replayed, hasCritical)
}

func hasCritical(report health.Report) bool {
	for _, verdict := range report.Verdicts() {
		if verdict.State.Critical() {
			return true
		}
	}
	return false
}
