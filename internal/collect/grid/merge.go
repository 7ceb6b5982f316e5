package grid

import (
	"cmp"
	"strconv"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// merge lays the lanes' latest sheets over each other, and settles the member's state.
func (p *Poller) merge() {
	known := &sheet{values: make(map[facts.Name]string, len(p.known.values)), since: map[facts.Fact]time.Time{}}
	state, cause := p.state(known)
	if state == facts.Up {
		for _, l := range []*lane{&p.survey, &p.read, &p.probe} {
			p.take(l, known)
		}
		known.word(facts.Serving, p.answer.serving)
		if known.partialErr != nil {
			_, cause = diagnose(known.partialErr)
		}
		if p.answer.serving == facts.Unknown {
			known.partialErr = p.probe.last.err
		}
		cause = cmp.Or(p.answer.cause, cause)
	} else {
		p.survey.last = outcome{}
	}
	p.dateFailure(known)
	absentRole := facts.None
	if state != facts.Up || known.groupsUnknown || p.read.last.err != nil {
		absentRole = facts.Unknown
	}
	for _, group := range p.groups {
		if !known.mentions(group) {
			known.group(group).word(facts.Role, absentRole)
		}
	}
	p.groups = known.heldGroups()
	p.peers.state(known)
	known.word(facts.System, p.system)
	if p.expected > 0 {
		known.count(facts.ExpectedMembers, p.expected)
	}
	known.word(facts.Error, cause)
	known.word(facts.State, state)
	reach := facts.Name{Fact: facts.Peers}
	p.readWanted = p.readWanted || known.values[reach] != p.known.values[reach]
	p.surveyWanted = p.surveyWanted || reshaped(p.known, known)
	p.known = known
}

// dateFailure dates a failure from when its question was asked, however long the answer took.
func (p *Poller) dateFailure(known *sheet) {
	asked := p.probe.last.asked
	switch {
	case p.answer.down:
		known.since[facts.State], known.since[facts.Error] = asked, asked
	case p.answer.serving == facts.Hangs || p.answer.serving == facts.Refused:
		known.since[facts.Serving], known.since[facts.Error] = asked, asked
	}
}

// state says whether the member is up, and notes on the sheet the error that says otherwise.
func (p *Poller) state(known *sheet) (state, cause string) {
	err := p.read.last.err
	switch {
	case p.answer.down:
		known.partialErr = p.probe.last.err
		return facts.Down, p.answer.cause
	case err == nil, timedOut(err) && p.answer.answered(): // A member that answers the probe is only slow.
		return facts.Up, facts.None
	}
	known.partialErr = err
	return diagnose(err)
}

// take adds a lane's latest facts to what is known.
func (p *Poller) take(l *lane, known *sheet) {
	found := l.last.sheet
	switch {
	case found == nil:
	case l.last.err != nil && l != &p.probe:
		known.partialErr = cmp.Or(l.last.err, known.partialErr)
	default:
		known.add(found)
		p.peers.learn(found)
		if lost := uint64(p.peers.lost(found.inTouch)); lost > 0 {
			up, _ := strconv.ParseUint(found.values[facts.Name{Group: mainGroup, Fact: facts.VotersUp}], 10, 64)
			known.group(mainGroup).count(facts.VotersUp, up-min(lost, up))
		}
		p.surveyWanted, found.surveyWanted = p.surveyWanted || found.surveyWanted, false
	}
}

// reshaped reports whether members or their roles have changed.
func reshaped(before, after *sheet) bool {
	for name := range after.values {
		switch name.Fact {
		case facts.State, facts.Duty, facts.Members, facts.Role, facts.LeaderName:
			if before.values[name] != after.values[name] {
				return true
			}
		default:
		}
	}
	return false
}
