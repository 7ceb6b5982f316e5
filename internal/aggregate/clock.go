package aggregate

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

const (
	// maxSkew is how far, in seconds, a source's clock may be from ours and still
	// time its history, as it does in stock.
	maxSkew = 60
	// maxClockLead is how far ahead of our own clock history may be carried on.
	// Beyond it, our clock must have been wrong and been corrected.
	maxClockLead = 600
	// doubtOwnClockFor is how long our clock gets to be corrected once every
	// source's is far ahead of it. After that, theirs are taken to be wrong.
	doubtOwnClockFor = 3600
)

// sampling is the timing of one poll of one cluster.
type sampling struct {
	now   int64 // on our clock
	time  int64 // in history
	step  int64
	isNew bool // false if it repeats the last poll's moment
	// squeezed means that a clock was put back, so less time has passed in history
	// than really did. A rate over it would be a spike.
	squeezed bool
}

// since returns the seconds from an earlier sample, if a rate may be taken over them.
func (s sampling) since(earlier int64) (seconds float64, ok bool) {
	elapsed := s.time - earlier
	return float64(elapsed), !s.squeezed && elapsed > 0 && elapsed <= model.HeartbeatSteps*s.step
}

// clock times a source's polls so that its history always moves forward and is
// never far from true, whatever the source's own clock does.
type clock struct {
	localTime int64
	sampled   int64
	wrong     bool
	waiting   bool // for a clock that was put back to catch up
}

func (c *clock) sample(from heading, now, step int64) sampling {
	localTime, before := from.LocalTime, c.sampled
	wrong := max(localTime-now, now-localTime) > maxSkew
	if before != 0 && localTime == c.localTime && (from.relayed || !wrong && localTime <= before) {
		return sampling{now: now, time: before, step: step}
	}
	c.localTime, c.wrong = localTime, wrong
	switch {
	case !c.wrong && localTime > c.sampled:
		c.sampled = localTime
	case now > c.sampled || c.sampled-now > maxClockLead:
		c.sampled = now
	default:
		c.sampled++
	}
	// The poll at which the clocks catch up again is still short of time.
	wasWaiting := c.waiting
	c.waiting = c.sampled != localTime && 2*(c.sampled-before) <= step
	return sampling{now: now, time: c.sampled, step: step, isNew: true, squeezed: c.waiting || wasWaiting}
}

// checkOwnClock keeps the store from rewinding every file because this machine
// has, say, booted with the wrong date.
func (a *Aggregator) checkOwnClock(now int64) {
	agrees := func(p *part) bool { return p.reachable && p.LocalTime <= now+maxClockLead }
	if slices.ContainsFunc(a.sources, func(s *source) bool { return slices.ContainsFunc(s.parts, agrees) }) {
		a.outvotedAt = 0
	} else {
		a.outvotedAt = cmp.Or(a.outvotedAt, now)
	}
	if tree := a.options.Tree; tree != nil {
		tree.Store.DoubtClock(a.outvotedAt != 0 && now-a.outvotedAt < doubtOwnClockFor)
	}
}
