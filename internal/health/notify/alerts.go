package notify

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
)

// Flap damping, in seconds. Bad news goes out at once. Good news is held until
// it has lasted, and twice as long each time that the trouble soon comes back.
const (
	firstHold   = 30
	longestHold = 16 * 60
	calm        = 30 * 60 // an alert resolved for this long starts afresh
	// unknownAfter lets one failed poll pass without a word.
	unknownAfter = 45
	// giveUp is when a resolution that cannot be delivered is dropped.
	giveUp = 24 * 60 * 60
)

// identity is what tells alerts apart: a change of state is another alert.
type identity struct {
	health.Subject
	state health.State
}

type phase uint8

const (
	waiting phase = iota
	inherited
	firing
	resolved
)

type alert struct {
	identity
	reason string
	phase  phase
	start  int64
	end    int64 // when the state was left; 0 while it lasts
	hold   int64
	owed   bool // the receiver has yet to hear of this phase, or of someone newly blamed

	blamed []string // everyone since it fired, sorted
	// A trouble that is over is told by the reason that lasted longest, as its last is only a step of the recovery.
	chiefReason          string
	reasonSince, longest int64
}

// setReason notes that the present reason ends, and which follows.
func (a *alert) setReason(next string, now int64) {
	if lasted := now - a.reasonSince; a.reason != "" && (lasted > a.longest || a.chiefReason == "") {
		a.chiefReason, a.longest = a.reason, lasted
	}
	a.reason, a.reasonSince = next, now
}

func (a *alert) finish(now int64) {
	a.setReason("", now)
	a.reason, a.end = a.chiefReason, now
}

type alerts map[identity]*alert

func inherit(earlier health.Report) alerts {
	all := alerts{}
	for subject, verdict := range earlier.Verdicts() {
		if alarming(verdict) {
			id := identity{subject, verdict.State}
			all[id] = &alert{identity: id, reason: verdict.Reason, reasonSince: verdict.Since, phase: inherited, start: verdict.Since, hold: firstHold}
		}
	}
	return all
}

func alarming(verdict health.Verdict) bool {
	return verdict.State != health.OK && !verdict.Has(health.Starting)
}

// replay applies verdicts that held for a while between two polls, so that a brief trouble is told, with its true end.
func (all alerts) replay(past health.Report) {
	for subject, verdict := range past.Verdicts() {
		if verdict.State == health.Unknown {
			continue
		}
		if alarming(verdict) {
			all.raise(identity{subject, verdict.State}, verdict, past.Time)
		}
		for _, state := range health.States() {
			if a := all[identity{subject, state}]; a != nil && state != verdict.State && a.end == 0 {
				a.finish(past.Time)
			}
		}
	}
}

// update applies a report, and says whether the receiver is owed anything.
func (all alerts) update(report health.Report) (news bool) {
	states := map[health.Subject]health.State{}
	for subject, verdict := range report.Verdicts() {
		if alarming(verdict) {
			states[subject] = verdict.State
			all.raise(identity{subject, verdict.State}, verdict, report.Time)
		}
	}
	for id, a := range all {
		// Losing sight of a trouble is not the end of it.
		state := states[id.Subject]
		lasts := state == id.state || (state == health.Unknown && a.end == 0)
		if !lasts && a.lapse(report.Time) {
			delete(all, id)
		}
		news = news || a.owed
	}
	return news
}

func (all alerts) raise(id identity, verdict health.Verdict, now int64) {
	a := all[id]
	switch {
	case a == nil:
		a = &alert{identity: id, start: verdict.Since, hold: firstHold}
		all[id] = a
	case a.end != 0:
		a.hold = min(2*a.hold, longestHold)
		if a.phase == resolved {
			a.phase, a.start, a.blamed = waiting, verdict.Since, nil
		}
		a.reason, a.chiefReason, a.longest, a.end = "", "", 0, 0
	}
	if a.reason != verdict.Reason {
		a.setReason(verdict.Reason, now)
	}
	// Another member's failure is news, even while the alert for the last one is held.
	known := len(a.blamed)
	a.blamed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.blamed, verdict.Faulty()))))
	a.owed = a.owed || a.phase == firing && len(a.blamed) > known
	if a.phase != firing && (id.state != health.Unknown || now-a.start >= unknownAfter) {
		a.phase, a.owed = firing, true
	}
}

// lapse moves on an alert whose state is over, and says whether to forget it.
func (a *alert) lapse(now int64) bool {
	if a.end == 0 {
		a.finish(now)
	}
	a.end = min(a.end, now)
	over := now - a.end
	switch {
	case a.phase == waiting && !a.owed:
		return true
	case a.phase == resolved:
		return over >= giveUp || (over >= calm && !a.owed)
	case over >= a.hold:
		a.phase, a.owed = resolved, true
	}
	return false
}

// endHolds resolves what is only being held, since the next run will not know of it.
func (all alerts) endHolds() {
	for _, a := range all {
		if a.end != 0 && a.phase != resolved {
			a.phase, a.owed = resolved, true
		}
	}
}

// group is the identity without the Raft group, so that one dead node under a
// hundred groups makes one message.
func (id identity) group() identity {
	id.Group = ""
	return id
}

// due returns copies of the groups with news, oldest trouble first. To repeat
// makes every alert that fires news.
func (all alerts) due(repeat bool) [][]alert {
	groups := map[identity][]alert{}
	for id, a := range all {
		a.owed = a.owed || (repeat && a.phase == firing)
		if a.phase == firing || a.phase == inherited || (a.phase == resolved && a.owed) {
			groups[id.group()] = append(groups[id.group()], *a)
		}
	}
	maps.DeleteFunc(groups, func(_ identity, group []alert) bool {
		return !slices.ContainsFunc(group, func(a alert) bool { return a.owed })
	})
	order := func(a, b alert) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.String(), b.String()), cmp.Compare(a.state, b.state))
	}
	for _, group := range groups {
		slices.SortFunc(group, order)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []alert) int { return order(a[0], b[0]) })
}

func (all alerts) delivered(group []alert) {
	for _, sent := range group {
		if a := all[sent.identity]; a != nil && a.phase == sent.phase && a.start == sent.start && len(a.blamed) == len(sent.blamed) {
			a.owed = false
		}
	}
}
