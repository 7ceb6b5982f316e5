package aggregate

import (
	"cmp"
	"slices"
	"time"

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

// moment is a poll's time on three clocks.
type moment struct {
	now    int64 // ours
	time   int64 // history's
	steady int64 // the source's, less its steps; only its differences mean anything
}

// sampling is the timing of one poll of one cluster.
type sampling struct {
	moment
	step    int64
	isNew   bool // false if it repeats the last poll's moment
	stepped bool // the source's clock has jumped, so the ages in this poll may be wrong
	// recorded are the hosts of a backlog that are neither recorded nor summed, as history has them.
	recorded map[*model.Host]bool
}

// clock times a source's polls so that its history always moves forward and is
// never far from true, whatever the source's own clock does.
type clock struct {
	localTime int64
	sampled   int64
	wrong     bool

	steady int64
	last   poll
}

func (c *clock) sample(from heading, result poll, step int64) sampling {
	if result.preview {
		return c.peek(result, step)
	}
	now, localTime := result.time, from.LocalTime
	taken := sampling{step: step, stepped: c.advance(from, result), recorded: result.recorded}
	wrong := max(localTime-now, now-localTime) > maxSkew
	taken.isNew = c.sampled == 0 || localTime != c.localTime || !from.passedOn && (wrong || localTime > c.sampled)
	if taken.isNew {
		c.localTime, c.wrong = localTime, wrong
		switch {
		case !c.wrong && localTime > c.sampled:
			c.sampled = localTime
		case now > c.sampled || c.sampled-now > maxClockLead:
			c.sampled = now
		default:
			c.sampled++
		}
	}
	taken.moment = moment{now, c.sampled, c.steady}
	return taken
}

// advance moves the steady clock on, and reports whether the source's has stepped.
// Ages count back from the source's own time, so that is followed where it runs true.
func (c *clock) advance(from heading, result poll) (stepped bool) {
	ours, theirs := result.uptime-c.last.uptime, from.LocalTime-c.localTime
	// A busy source may read its clock at any time in its answer.
	slack := sendJitter + int64((result.took+c.last.took)/time.Second)
	c.last = poll{uptime: result.uptime, took: result.took}
	switch {
	case c.sampled == 0 && result.linked: // A backfill's clock then reads the same.
		c.steady = result.uptime
	case c.sampled == 0:
	case from.passedOn || theirs == 0 && ours > slack:
		c.steady += max(ours, 0)
		return ours < 0
	case theirs >= 0 && max(theirs-ours, ours-theirs) <= slack:
		c.steady += theirs
	default:
		c.steady += max(ours, 0)
		return true
	}
	return false
}

// checkOwnClock notices that this machine has, say, booted with the wrong date,
// which is no reason to undo history that lies ahead.
func (a *Aggregator) checkOwnClock(latest *part, now int64) {
	agrees := func(p *part) bool { return p.reachable && p.LocalTime <= now+maxClockLead }
	if agrees(latest) || slices.ContainsFunc(a.sources, func(s *source) bool { return slices.ContainsFunc(s.parts, agrees) }) {
		a.outvotedAt = 0
	} else {
		a.outvotedAt = cmp.Or(a.outvotedAt, now)
	}
	if a.options.DoubtClock != nil {
		a.options.DoubtClock(a.outvotedAt != 0 && now-a.outvotedAt < doubtOwnClockFor)
	}
}
