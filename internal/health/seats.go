package health

import (
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// leaveAfter is how long a live member must omit a group to have left it.
const leaveAfter = 15 * 60

// seat is a member's place in one consensus group, in one look.
type seat struct {
	Replica
	witness *witness
	votes   bool
	vacated bool       // the member is up, but no longer holds the group
	says    *statement // nil unless it is up and states its role
	// adrift is set for a member that is up but does not follow the leader.
	adrift bool
}

// seat updates who belongs to which group, and returns the seats by group.
func (sys *system) seat() map[string][]*seat {
	seats, held := map[string][]*seat{}, map[string]bool{}
	for _, w := range sys.witnesses {
		w.takeSeats()
		for name, votes := range w.groups {
			s := newSeat(w, name, votes)
			seats[name], held[name] = append(seats[name], s), held[name] || !s.vacated
		}
	}
	for name, group := range seats {
		if !held[name] { // all its members have let it go: it was destroyed
			for _, s := range group {
				delete(s.witness.groups, name)
			}
			delete(seats, name)
		}
	}
	return seats
}

func (w *witness) takeSeats() {
	if w.claims == nil {
		return
	}
	for name, said := range w.claims.groups {
		if !said.fresh[facts.Role] && !w.novel || w.hasLeft(said) {
			continue
		}
		role := strings.ToLower(said.last[facts.Role])
		// A member without a leader may not know whether it votes, so it keeps the seat that it had.
		if _, seated := w.groups[name]; !seated && len(w.groups) < maxGroups || seated && knownRole(role) && role != facts.Candidate {
			w.groups[name] = role != facts.Learner
		}
	}
}

func (w *witness) hasLeft(said *statement) bool {
	if said == nil {
		return false
	}
	return strings.EqualFold(said.last[facts.Role], facts.None) ||
		w.says != nil && !said.fresh[facts.Role] && w.claims.heard-said.at > leaveAfter
}

func knownRole(role string) bool {
	switch role {
	case facts.Leader, facts.Follower, facts.Candidate, facts.Learner, facts.Voter:
		return true
	}
	return false
}

func newSeat(w *witness, group string, votes bool) *seat {
	s := &seat{Replica: Replica{Member: w.Member, Role: when(!votes, facts.Learner)}, witness: w, votes: votes}
	if w.says == nil {
		return s
	}
	said := w.claims.groups[group]
	switch role := said.word(facts.Role); {
	case w.hasLeft(said):
		s.vacated, s.State, s.Note = true, Down, "running, but not in this group"
	case knownRole(role):
		s.says, s.Role, s.Term = said, role, optional(said.index(facts.Term))
	default:
		s.State, s.Note = Unseen, "running, but its role is not reported"
	}
	return s
}

// leaderless reports whether the member says that it knows of no leader.
func (s *seat) leaderless() bool {
	return s.Role == facts.Candidate || s.says.word(facts.LeaderName) == facts.None
}

// follows reports whether the member says that it has a leader other than itself.
func (s *seat) follows() bool {
	return s.Role != facts.Leader && !s.leaderless() && s.says.text(facts.LeaderName) != ""
}

// term returns the member's term, or 0 if it states none.
func (s *seat) term() uint64 {
	if s.Term == nil {
		return 0
	}
	return *s.Term
}

// ownQuorum returns how many voters the member counts, if by its own
// configuration they are a majority.
func (s *seat) ownQuorum() (int64, bool) {
	voters, configured := s.says.count(facts.Voters)
	inTouch, counted := s.says.count(facts.VotersUp)
	if voters == 1 {
		return 1, true
	}
	return inTouch, configured && counted && inTouch >= majority(voters)
}

func majority(voters int64) int64 { return voters/2 + 1 }
