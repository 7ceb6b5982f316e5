package health

import (
	"math"
	"slices"
)

const (
	// MaxLateness is the most seconds by which a verdict is dated before the poll that brought it.
	MaxLateness = 240
	// backdating is how late an agent may learn of a change: a hang shows only some seconds after its question was asked.
	backdating = 4
	// heartbeatWait is the longest that a host which is up says nothing, by default.
	heartbeatWait = 25
)

// system is what is remembered of a whole grid system.
type system struct {
	parts  int   // when it was last judged
	cursor int64 // the last second judged
	timed  bool  // it was then judged from timed changes
	// established is set once it has been through its start.
	established bool
	// relearnUntil is set when all its members are retired. Voters that are missing when it returns stay retired.
	relearnUntil int64

	store   store
	groups  map[string]*group
	order   []*group // by name
	loss    dataLoss
	isStore bool
	network *Network
}

// moment is a second to be judged.
type moment struct {
	now    int64
	polled int64 // the present
	last   bool  // of this replay
	timed  bool
	// abrupt is set when no second before this one is known, so that verdicts hold at once.
	abrupt      bool
	established bool
}

// replay judges a system at each second since the last replay at which something
// changed, as far as every member's evidence is in. Without timed changes that is the present alone.
func (j *Judge) replay(parts []*systemPart, now int64) {
	head := parts[0]
	changed := head.parts != len(parts) || slices.ContainsFunc(parts, func(p *systemPart) bool { return p.changed })
	horizon, timed := evidenceEnds(parts, now)
	if head.cursor > now { // the clock was put back
		head.cursor, head.timed = 0, false
	}
	if !changed && (!timed || horizon <= head.cursor) {
		return
	}
	horizon = max(horizon, head.cursor)
	at := moment{now: horizon, polled: now, timed: timed, abrupt: !timed || !head.timed}
	if earliest := max(head.cursor+1, now-MaxLateness); !at.abrupt {
		at.now = min(earliest, horizon)
	} else if began := agentsBegan(parts); began != math.MinInt64 {
		at.now = min(max(earliest, began, j.started), horizon)
	}
	for {
		at.last, at.established = at.now == horizon, head.established
		j.judgeSystem(parts, at)
		if at.last {
			break
		}
		at.now, at.abrupt = nextChange(parts, at.now, horizon), false
	}
	for _, p := range parts {
		p.changed, p.parts = false, 0
	}
	head.parts, head.cursor, head.timed = len(parts), horizon, timed
}

// agentsBegan returns when the first of a system's agents started, if their changes
// all reach back to their starts. Otherwise it returns math.MinInt64.
func agentsBegan(parts []*systemPart) int64 {
	began := int64(math.MaxInt64)
	for _, p := range parts {
		for _, m := range p.members {
			if m.poll == nil || !m.poll.timed {
				return math.MinInt64
			}
			began = min(began, m.poll.watchedFrom)
		}
	}
	return began
}

// evidenceEnds returns the last second of which all that will be known is known.
func evidenceEnds(parts []*systemPart, now int64) (horizon int64, timed bool) {
	wait := int64(backdating)
	if pressing(parts, now) {
		wait = 0
	}
	horizon = now - wait
	for _, p := range parts {
		for _, m := range p.members {
			if m.poll == nil || !m.poll.timed {
				continue
			}
			if timed = true; !p.inSight(m, now) {
				continue
			}
			horizon = min(horizon, m.poll.dumped-wait)
			// Whether a silence is the member's alone shows with the next heartbeat of another host.
			undecided := p.hosts > len(p.members) && !p.heardWithout(m.poll) && m.poll.dumped-m.poll.pulse <= heartbeatWait
			if !m.poll.silent {
				horizon = min(horizon, m.poll.pulse-max(wait-1, 0))
			} else if undecided {
				horizon = min(horizon, m.poll.pulse)
			}
		}
	}
	if !timed {
		return now, false
	}
	return max(horizon, now-MaxLateness), true
}

// pressing reports whether a system whose members are all linked has news to be judged. That does not
// wait for changes which may yet be dated earlier: such a change then holds from when it is learned.
func pressing(parts []*systemPart, now int64) bool {
	head := parts[0]
	if !head.timed {
		return false
	}
	for _, p := range parts {
		for _, m := range p.members {
			if m.poll != nil && m.poll.timed && !m.poll.linked {
				return false
			}
		}
	}
	return head.unsettledSince() != 0 || nextChangeOfFacts(parts, head.cursor, now+1) <= now
}

func nextChangeOfFacts(parts []*systemPart, after, limit int64) int64 {
	for _, p := range parts {
		for _, m := range p.members {
			if m.poll != nil {
				limit = m.poll.nextChange(after, limit)
			}
		}
	}
	return limit
}

func nextChange(parts []*systemPart, after, limit int64) int64 {
	if parts[0].unsettledSince() != 0 || parts[0].loss.confirming(after) {
		return after + 1
	}
	return nextChangeOfFacts(parts, after, limit)
}

// unsettledSince returns when the oldest change of state began that is not yet confirmed, or 0.
func (s *system) unsettledSince() (since int64) {
	if s.isStore {
		since = s.store.debounce.began
	}
	for _, g := range s.groups {
		if began := g.debounce.began; began != 0 && (since == 0 || began < since) {
			since = began
		}
	}
	return since
}

// dated returns the replayed report for a second, to add verdicts to.
func (j *Judge) dated(second int64) *Report {
	if n := len(j.replayed); n == 0 || j.replayed[n-1].Time != second {
		j.replayed = append(j.replayed, Report{Time: second})
	}
	return &j.replayed[len(j.replayed)-1]
}
