package health

import (
	"cmp"
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// leaveAfter is how long a live member must omit a group to have left it.
const leaveAfter = 15 * 60

// replicaState is a member's place in one consensus group, at one second.
type replicaState struct {
	Replica
	member  *memberState
	votes   bool
	vacated bool       // the member is up, but no longer holds the group
	says    *statement // nil unless it is up and states its role
	serving string     // its answer to the serving question
	// adrift is set for a member that is up but does not follow the leader.
	adrift bool
	cutOff bool // the network parts it from most of the group
}

// placeMembers updates who belongs to which group, and reports whether there is any group.
func (v *systemView) placeMembers() bool {
	held := map[string]bool{}
	for _, m := range v.members {
		m.joinGroups()
		for name := range m.groups {
			held[name] = held[name] || m.says == nil || !m.hasLeft(m.claims.groups[name])
		}
	}
	found := false
	for _, m := range v.members {
		for name := range m.groups {
			if found = found || held[name]; !held[name] { // all its members have let it go: it was destroyed
				delete(m.groups, name)
			}
		}
	}
	return found
}

// replicas returns the members of each group.
func (v *systemView) replicas() map[string][]*replicaState {
	replicas := map[string][]*replicaState{}
	for _, m := range v.members {
		for name, votes := range m.groups {
			replicas[name] = append(replicas[name], v.newReplica(m, name, votes))
		}
	}
	return replicas
}

func (m *memberState) joinGroups() {
	if m.claims == nil {
		return
	}
	for name, said := range m.claims.groups {
		if !said.fresh[facts.Role] && (!m.novel || said.last[facts.Role] == "") || m.hasLeft(said) {
			continue
		}
		role := strings.ToLower(said.last[facts.Role])
		// A member without a leader may not know whether it votes, so it keeps the place that it had.
		if _, placed := m.groups[name]; !placed && len(m.groups) < maxGroups || placed && knownRole(role) && role != facts.Candidate {
			m.groups[name] = role != facts.Learner
		}
	}
}

func (m *memberState) hasLeft(said *statement) bool {
	if said == nil {
		return false
	}
	return strings.EqualFold(said.last[facts.Role], facts.None) ||
		m.says != nil && !said.fresh[facts.Role] && m.claims.heard-said.at > leaveAfter
}

func knownRole(role string) bool {
	switch role {
	case facts.Leader, facts.Follower, facts.Candidate, facts.Learner, facts.Voter:
		return true
	}
	return false
}

func (v *systemView) newReplica(m *memberState, group string, votes bool) *replicaState {
	r := &replicaState{Replica: Replica{Member: m.Member}, member: m, votes: votes}
	if !votes {
		r.Role = facts.Learner
	}
	if m.says == nil {
		return r
	}
	r.mark(Up, "") // what is wrong with it in the store need not be in the group
	said := m.claims.groups[group]
	switch role := said.word(facts.Role); {
	case m.hasLeft(said):
		r.vacated = true
		r.mark(Down, LeftGroup)
		return r
	case knownRole(role):
		r.says, r.Role, r.Term = said, role, optional(said.index(facts.Term))
	default:
		r.mark(Unseen, NoRole)
	}
	if r.serving = said.word(facts.GroupServing); !v.isStore {
		r.serving = cmp.Or(r.serving, m.says.word(facts.Serving))
	}
	return r
}

// leaderless reports whether the member says that it knows of no leader.
func (r *replicaState) leaderless() bool {
	return r.Role == facts.Candidate || r.says.word(facts.LeaderName) == facts.None
}

// follows reports whether the member says that it has a leader other than itself.
func (r *replicaState) follows() bool {
	return r.Role != facts.Leader && !r.leaderless() && r.says.text(facts.LeaderName) != ""
}

// term returns the member's term, or 0 if it states none.
func (r *replicaState) term() uint64 {
	if r.Term == nil {
		return 0
	}
	return *r.Term
}

// drift marks a member that is up, but no working part of the group. Of its faults, the network's comes first.
func (r *replicaState) drift(fault Fault) {
	if r.adrift = true; r.cutOff {
		fault = CutOff
	}
	r.mark(Up, fault)
}

// ownQuorum returns how many voters the member counts, if by its own
// configuration they are a majority.
func (r *replicaState) ownQuorum() (int64, bool) {
	voters, configured := r.says.count(facts.Voters)
	inTouch, counted := r.says.count(facts.VotersUp)
	if voters == 1 {
		return 1, true
	}
	return inTouch, configured && counted && inTouch >= majority(voters)
}

func majority(voters int64) int64 { return voters/2 + 1 }
