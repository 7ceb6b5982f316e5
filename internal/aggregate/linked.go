package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/history/row"
	fetch "github.com/ganglion/ganglion/internal/source"
)

// Sources that come by the link are not configured, but come and go. They are all polled at the same
// steps, and while there is one, the sums of its cluster and of the grid are recorded at those steps
// alone. A backlog's sums then have the very times of the rows that they are to replace.

// linkStep is the seconds between their polls.
const linkStep = gridStep

// Catalog returns the descriptors that every source shares.
func (a *Aggregator) Catalog() *gxml.Catalog { return a.catalog }

// PollLimits returns those of one poll.
func (a *Aggregator) PollLimits() gxml.Limits { return *a.limits.Load() }

// Expect lists a linked source that has yet to be polled.
func (a *Aggregator) Expect(label, name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.publish(a.linkedSource(label, name))
}

func (a *Aggregator) linkedSource(label, name string) *source {
	s := a.linked[label]
	if s == nil {
		s = a.newSource(label)
		s.status.Linked, s.status.Step, s.status.Addresses = name, linkStep, []string{}
		a.linked[label], a.unasked = s, a.unasked+1
		a.viewMu.Lock()
		defer a.viewMu.Unlock()
		a.sources = append(a.sources, s)
	}
	return s
}

// Remove takes a linked source out of the grid, but not the history.
func (a *Aggregator) Remove(label string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.linked[label]
	if s == nil {
		return
	}
	a.release(s)
	delete(a.linked, label)
	a.unasked -= oneIf(s.status.Since == 0)
	a.dropParts(s, func(*part) bool { return true })
	a.releaseFootprint(s)
	a.recorder.commit()
	a.viewMu.Lock()
	a.sources = slices.DeleteFunc(slices.Clone(a.sources), func(other *source) bool { return other == s })
	a.viewMu.Unlock()
	a.publish()
}

// Record takes the polls of one step, and then the grid's sums.
func (a *Aggregator) Record(polls []fetch.Linked) {
	for _, linked := range a.leadersLast(polls) {
		a.commitLinked(linked, false)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.holding() {
		a.recorder.held = &a.heldGrid
	}
	a.recordGrid(polls[0].Time, 0)
	a.recorder.held = nil
}

// leadersLast orders a step's polls. The part that leads a cluster records its sums, which must have the other parts' values of the same step.
func (a *Aggregator) leadersLast(polls []fetch.Linked) []fetch.Linked {
	a.mu.Lock()
	defer a.mu.Unlock()
	places := map[string]int{}
	for _, linked := range polls {
		if s := a.linked[linked.Label]; linked.Err != nil {
			places[linked.Label] = math.MaxInt // It may have to give up the lead.
		} else if s != nil {
			for _, p := range s.parts {
				places[linked.Label] = max(places[linked.Label], 1+slices.Index(p.group.parts, p))
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(polls), func(x, y fetch.Linked) int { return cmp.Compare(places[y.Label], places[x.Label]) })
}

// Preview shows a poll between steps. It is not recorded, and no rate is worked out from it.
func (a *Aggregator) Preview(linked fetch.Linked) { a.commitLinked(linked, true) }

func (a *Aggregator) commitLinked(linked fetch.Linked, preview bool) {
	result := pollOf(linked.Poll)
	result.linked, result.preview, result.recorded = true, preview, linked.Recorded
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.linkedSource(linked.Label, linked.Name)
	if s.holding = s.holding || linked.Held; s.holding {
		a.recorder.held = &s.held
	}
	_ = a.commitLocked(s, result) // The source's status says why.
	a.recorder.held = nil
}

func (a *Aggregator) holding() bool {
	return slices.ContainsFunc(a.sources, func(s *source) bool { return s.holding })
}

// Release records the rows that waited for a source's backlog. Those who follow the log take no row older than their last.
func (a *Aggregator) Release(label string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.linked[label]; s != nil {
		a.release(s)
	}
}

func (a *Aggregator) release(s *source) {
	a.recorder.append(s.held)
	if s.held, s.holding = nil, false; !a.holding() {
		a.recorder.append(a.heldGrid)
		a.heldGrid = nil
	}
}

// releaseUntil records the waiting rows up to a step that a backlog has reached, and reports whether there were any.
// That backlog's sums are added to theirs, and must not be replaced by them later.
func (a *Aggregator) releaseUntil(step int64) (released bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	release := func(held *[]*row.Batch) {
		var due []*row.Batch
		*held = slices.DeleteFunc(*held, func(batch *row.Batch) bool {
			if batch.Time > step*1000 {
				return false
			}
			due, released = append(due, batch), true
			return true
		})
		a.recorder.append(due)
	}
	for _, s := range a.linked {
		release(&s.held)
	}
	release(&a.heldGrid)
	return released
}

// lastCovered returns until when a part's last row stands. A linked one's stands until just
// before the next step, so that its end leaves no hole if a backlog brings that step after all.
func (p *part) lastCovered(recorded int64) int64 {
	return recorded + int64(oneIf(p.isLinked() && !p.passedOn))*(linkStep-1)
}

func (p *part) isLinked() bool { return p.source.status.Linked != "" }

// peek times a preview, and leaves the clock as it is.
func (c *clock) peek(result poll, step int64) sampling {
	return sampling{moment: moment{result.time, c.sampled, c.steady + result.uptime - c.last.uptime}, step: step}
}
