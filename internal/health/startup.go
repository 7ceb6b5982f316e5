package health

import (
	"math"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// How many seconds things get to start.
const (
	formingGrace  = 10  // a system, from when its agents or its latest member started
	newGroupGrace = 30  // a new group, or the last members of a system that already serves
	launchGrace   = 60  // a system whose processes are not all up yet; a new voter, to catch up
	newcomerGrace = 120 // the process of a new member, from when its agent started
	loadingGrace  = 600 // a member that says it is starting
	// aloneGrace is for a process that has just come up and lists only itself.
	aloneGrace = 20
)

// startup tells a store or group that has not served yet from one that has stopped.
type startup struct {
	over     bool
	since    int64
	newGroup bool
}

// excuses reports whether a state is only part of a start.
func (s *startup) excuses(state State, view *systemView) bool {
	if s.since == 0 {
		s.since, s.newGroup = view.now, view.established
	}
	s.over = s.over || state == OK || !s.underWay(state, view)
	return !s.over
}

func (s *startup) underWay(state State, view *systemView) bool {
	var grace int64
	if s.newGroup && view.timed {
		grace = newGroupGrace
	}
	for _, m := range view.members {
		// An agent that has long been watching a member that is down shows no start.
		young := m.poll != nil && m.poll.timed && m.poll.watchedFrom > s.since-launchGrace
		switch {
		case m.hasRun && m.claims.presence() == Down:
			return false
		case !m.hasRun && m.Fault == StillStarting:
			grace = max(grace, loadingGrace)
		case !m.hasRun && young && m.State == Down && state == Degraded:
			grace = max(grace, newGroupGrace)
		case !m.hasRun && young && m.State == Down:
			grace = max(grace, launchGrace)
		case m.arrived != 0 && view.timed:
			grace = max(grace, m.arrived+formingGrace-s.since)
		case young:
			grace = max(grace, m.poll.watchedFrom+formingGrace-s.since)
		}
	}
	return view.now-s.since < grace
}

// starting reports whether a member whose process is up has yet to join.
func (m *member) starting(at moment, othersUp bool) bool {
	listed, counts := m.claims.count(facts.Members)
	if listed > 1 {
		m.cameUp = 0
	}
	alone := counts && at.timed && othersUp && m.cameUp != 0 && at.now-m.cameUp < aloneGrace && !m.isMaster()
	return m.claims.word(facts.Phase) == facts.Starting || alone
}

// awaited reports whether the member is new to a running system, and still on its way in.
func (m *memberState) awaited(at moment) bool {
	if m.hasRun || !at.established || m.State == Up {
		return false
	}
	waited := at.now - m.firstSeen
	return m.Fault == StillStarting && waited < loadingGrace || m.hasNewAgent() && waited < newcomerGrace
}

// hasNewAgent tells a member that may be new from one that is only new to gmetad, as when its source is polled last.
func (m *member) hasNewAgent() bool {
	return m.poll != nil && m.poll.timed && m.poll.watchedFrom != math.MinInt64
}

// settling reports whether the member has only just joined, so that it may lag or not serve yet.
func (m *member) settling(at moment) bool {
	return at.timed && at.established && m.arrived != 0 && at.now-m.arrived < launchGrace && !m.founder
}
