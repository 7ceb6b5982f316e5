package health

import (
	"cmp"
	"fmt"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// tally is the count of a consensus group's voters, from all their accounts.
type tally struct {
	seats []*seat

	term     uint64 // the highest among members that have a leader
	claimant *seat  // who claims to lead in that term
	split    string // why there are two groups, if there are
	followed bool   // some member says that it follows a leader
	deserted bool   // a majority has contradicted the claim to lead

	configured int64 // voters in the system's own configuration, which sets the quorum
	expected   int64

	alive, adrift, unseen int64 // voters with an agent: up, of those adrift, and out of sight
	unwatched             int64 // voters without an agent, unless they must be dead
	least, most           int64 // bounds on the voters that are up
}

func (t *tally) quorum() int64 { return majority(t.configured) }

func (t *tally) exact() bool { return t.least == t.most }

// findLeader picks the claim to believe. A member without a leader may have any
// term, since each of its failed elections adds one, so it deposes nobody.
func (t *tally) findLeader() {
	for _, s := range t.seats {
		if s.says != nil && !s.leaderless() {
			t.term = max(t.term, s.term())
		}
	}
	var claimants []*seat
	for _, s := range t.seats {
		switch {
		case s.says == nil:
		case s.leaderless():
			s.adrift, s.Note = true, "has no leader"
		case s.Role != facts.Leader:
			t.followed = t.followed || s.follows()
		case s.Term != nil && s.term() < t.term:
			s.adrift, s.Note = true, fmt.Sprintf("still claims to lead in term %d", s.term())
			claimants = append(claimants, s)
		default:
			t.claimant, claimants = s, append(claimants, s)
		}
	}
	for _, s := range claimants {
		if t.claimant != nil && s != t.claimant && t.rivals(s, t.claimant) {
			t.split = cmp.Or(t.split, fmt.Sprintf("%s and %s both lead", s.Name, t.claimant.Name))
		}
	}
}

// rivals reports whether two claims cannot be one group's old and new leader:
// they share a term, or each has a quorum that the other's cannot overlap.
func (t *tally) rivals(a, b *seat) bool {
	withA, aQuorate := a.ownQuorum()
	withB, bQuorate := b.ownQuorum()
	return !a.adrift || aQuorate && bQuorate && withA+withB <= int64(len(t.seats))
}

// size settles how many voters the group has and how many it should have.
func (t *tally) size(g *group, sys *system) {
	var seated, reportedDown, stated int64
	for _, s := range t.seats {
		if !s.votes {
			continue
		}
		seated++
		switch {
		case s.State == Up:
			t.alive++
			if s.adrift {
				t.adrift++
			}
		case s.State == Unseen:
			t.unseen++
		case s.witness.reportedDown() && s.witness.claims.groups[g.name].text(facts.Role) != "":
			reportedDown++
		}
		if w := s.witness; w.novel && w.claims != nil && w.claims.groups[g.name] != nil {
			g.largest = max(g.largest, w.claims.groups[g.name].lastCount(facts.Voters))
		}
	}
	if stated, _ = t.testimony(facts.Voters); stated > 0 {
		g.configured = stated
	}
	g.largest = max(g.largest, g.configured)
	t.configured, t.expected = cmp.Or(g.configured, seated), max(g.largest, t.alive+reportedDown)
	if sys.expected > 0 && !sys.isStore {
		t.expected = max(sys.expected-(int64(len(t.seats))-seated), 1)
		t.configured = cmp.Or(g.configured, t.expected)
	}
	t.expected = max(t.expected, t.configured)
	t.unwatched = max(t.expected-seated-max(sys.dead-(seated-t.alive-t.unseen), 0), 0)
}

// checkClaim stops believing a leader once a majority has since said that it has none,
// as when the leader's machine has died and its last facts are still fresh.
func (t *tally) checkClaim() {
	leader, deserters := t.claimant, int64(0)
	if leader == nil {
		return
	}
	for _, s := range t.seats {
		if s.votes && s.leaderless() && s.says.at >= leader.says.at && (s.Term == nil || s.term() >= leader.term()) {
			deserters++
		}
	}
	if deserters >= t.quorum() {
		leader.adrift, leader.Note = true, "still claims to lead"
		t.claimant, t.followed, t.deserted = nil, false, true
	}
}

// testimony returns a count from the best source that has it: the leader, then
// those who follow, then those who do not.
func (t *tally) testimony(fact facts.Fact) (int64, bool) {
	if t.claimant != nil {
		if count, ok := t.claimant.says.count(fact); ok {
			return count, true
		}
	}
	for _, adrift := range []bool{false, true} {
		most, known := int64(0), false
		for _, s := range t.seats {
			if count, ok := s.says.count(fact); ok && s.adrift == adrift {
				most, known = max(most, count), true
			}
		}
		if known || t.led() {
			return most, known
		}
	}
	return 0, false
}

// led reports whether anyone claims to be or to have a leader.
func (t *tally) led() bool { return t.claimant != nil || t.followed }

// headless reports whether everyone who could lead is accounted for, and nobody claims to.
func (t *tally) headless() bool { return t.claimant == nil && t.unseen+t.unwatched == 0 }

// count bounds the voters that are up. Under a leader, those adrift do not count.
func (t *tally) count() {
	// Followers of a leader that cannot exist have only not noticed yet.
	t.followed = t.followed && !t.headless()
	t.least = min(t.alive, t.configured)
	t.most = min(t.alive+t.unseen+t.unwatched, t.configured)
	inTouch, counted := t.testimony(facts.VotersUp)
	inTouch = min(inTouch, t.most)
	if t.led() {
		t.least = min(t.alive-t.adrift, t.configured)
		t.most = min(t.alive-t.adrift+t.unseen+t.unwatched, t.configured)
	}
	if !counted {
		return
	}
	switch {
	case !t.led():
		inTouch = max(inTouch, t.least)
	case t.claimant != nil && inTouch >= t.quorum():
		// Just after an election, the word of those adrift may be the older.
		inTouch = max(min(inTouch, t.most), t.quorum())
	default:
		inTouch = min(inTouch, t.most)
	}
	if inTouch <= t.least {
		t.mourn()
	}
	t.least, t.most = inTouch, inTouch
}

// mourn marks the silent voters as down, when their peers' count has no room for them.
func (t *tally) mourn() {
	for _, s := range t.seats {
		if s.votes && s.State == Unseen && s.witness.says == nil {
			s.State, s.Note = Down, missedByPeers
			t.unseen--
		}
	}
}
