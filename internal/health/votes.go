package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// voteCount is the count of a consensus group's voters, from all their accounts.
type voteCount struct {
	replicas []*replicaState
	service  service

	term     uint64        // the highest among members that have a leader
	claimant *replicaState // who claims to lead in that term
	split    causes
	followed bool // some member says that it follows a leader
	deserted bool // a majority has contradicted the claim to lead

	configured int64 // voters in the system's own configuration, which sets the quorum
	expected   int64
	required   int64 // as expected, without new voters that are still on their way in

	alive, adrift, unseen int64 // voters with an agent: up, of those adrift, and out of sight
	unwatched             int64 // voters without an agent, unless they must be dead
	least, most           int64 // bounds on the voters that are up
}

func (c *voteCount) quorum() int64 { return majority(c.configured) }

func (c *voteCount) exact() bool { return c.least == c.most }

// findCutOff marks those on another side of the network than most of the group's voters,
// which need not be the side that has most of the system.
func (c *voteCount) findCutOff() {
	if !slices.ContainsFunc(c.replicas, func(r *replicaState) bool { return r.member.apart }) {
		return
	}
	votes, home := map[int]int{}, 0
	for _, r := range c.replicas {
		if side := r.member.side; r.votes && r.State == Up {
			if votes[side]++; votes[side] > votes[home] || votes[side] == votes[home] && side < home {
				home = side
			}
		}
	}
	for _, r := range c.replicas {
		r.cutOff = r.member.apart && r.member.side != home
	}
}

// findLeader picks the claim to believe. A member without a leader may have any
// term, since each of its failed elections adds one, so it deposes nobody.
func (c *voteCount) findLeader() {
	for _, r := range c.replicas {
		if r.says != nil && !r.leaderless() {
			c.term = max(c.term, r.term())
		}
	}
	var claimants []*replicaState
	for _, r := range c.replicas {
		switch {
		case r.says == nil:
		case r.leaderless():
			r.drift(Leaderless)
		case c.service.served && fails(r.serving):
			r.drift(Failing)
		case r.Role != facts.Leader:
			c.followed = c.followed || r.follows()
		case r.Term != nil && r.term() < c.term:
			if r.drift(StaleLeader); r.Fault == StaleLeader {
				r.Note += fmt.Sprintf(" in term %d", r.term())
			}
			claimants = append(claimants, r)
		default:
			c.claimant, claimants = r, append(claimants, r)
		}
		if r.says != nil && r.cutOff {
			r.mark(Up, CutOff)
		}
	}
	for _, r := range claimants {
		if c.claimant != nil && r != c.claimant && c.split == nil && c.rivals(r, c.claimant) {
			c.split = naming(TwoLeaders, []string{r.Name, c.claimant.Name}, "")
		}
	}
}

// rivals reports whether two claims cannot be one group's old and new leader:
// they share a term, or each has a quorum that the other's cannot overlap.
func (c *voteCount) rivals(a, b *replicaState) bool {
	withA, aQuorate := a.ownQuorum()
	withB, bQuorate := b.ownQuorum()
	return !a.adrift || aQuorate && bQuorate && withA+withB <= int64(len(c.replicas))
}

// size settles how many voters the group has and how many it should have.
func (c *voteCount) size(g *group, view *systemView) {
	var placed, newcomers, reportedDown, stated int64
	for _, r := range c.replicas {
		if !r.votes {
			continue
		}
		placed++
		switch {
		case r.State == Up:
			if c.alive++; r.member.settling(view.moment) {
				newcomers++ // the others may not count it yet
			}
			if r.adrift {
				c.adrift++
			}
		case r.State == Unseen:
			c.unseen++
		case r.member.reportedDown() && r.member.claims.groups[g.name].text(facts.Role) != "":
			reportedDown++
		}
		if m := r.member; m.novel && m.claims != nil && m.claims.groups[g.name] != nil && r.says == nil {
			g.size.largest = max(g.size.largest, m.claims.groups[g.name].lastCount(facts.Voters))
		}
	}
	before := g.configured
	if stated, _ = c.testimony(facts.Voters); stated > 0 {
		g.configured = stated
	}
	if inTouch, counted := c.testimony(facts.VotersUp); counted && g.size.largest == 0 && view.now < view.head.relearnUntil {
		g.size = expectedSize{stated: g.configured, retired: max(g.configured-inTouch, 0)}
	}
	g.size.observe(g.configured, c.alive)
	c.configured, c.expected = cmp.Or(g.configured, placed), max(g.size.largest, c.alive-newcomers+reportedDown)
	if view.expected > 0 && !view.isStore {
		c.expected = max(view.expected-(int64(len(c.replicas))-placed), 1)
		c.configured = cmp.Or(g.configured, c.expected)
	}
	c.expected = max(c.expected, c.configured)
	c.unwatched = max(c.expected-placed-max(view.dead-(placed-c.alive-c.unseen), 0), 0)

	if g.configured > before && before > 0 && g.configured >= c.expected && view.timed && g.verdict.State == OK {
		g.grownFrom, g.grownAt = before, view.now
	}
	if c.alive-c.adrift >= c.expected && view.now > g.grownAt+formingGrace || view.now-g.grownAt >= launchGrace {
		g.grownFrom = 0
	}
	c.required = min(cmp.Or(g.grownFrom, c.expected), c.expected)
}

// checkClaim stops believing a leader once a majority has since said that it has none,
// as when the leader's machine has died and its last facts are still fresh.
func (c *voteCount) checkClaim() {
	leader, deserters := c.claimant, int64(0)
	if leader == nil {
		return
	}
	for _, r := range c.replicas {
		if r.votes && r.leaderless() && r.says.at >= leader.says.at && (r.Term == nil || r.term() >= leader.term()) {
			deserters++
		}
	}
	if deserters >= c.quorum() && !c.service.served {
		leader.drift(StaleLeader)
		c.claimant, c.followed, c.deserted = nil, false, true
	}
}

// testimony returns a count from the best source that has it: the leader, then
// those who follow, then those who do not.
func (c *voteCount) testimony(fact facts.Fact) (int64, bool) {
	if c.claimant != nil {
		if count, ok := c.claimant.says.count(fact); ok {
			return count, true
		}
	}
	for _, adrift := range []bool{false, true} {
		most, known := int64(0), false
		for _, r := range c.replicas {
			if count, ok := r.says.count(fact); ok && r.adrift == adrift {
				most, known = max(most, count), true
			}
		}
		if known || c.led() {
			return most, known
		}
	}
	return 0, false
}

// led reports whether anyone claims to be or to have a leader.
func (c *voteCount) led() bool { return c.claimant != nil || c.followed }

// headless reports whether everyone who could lead is accounted for, and nobody claims to.
func (c *voteCount) headless() bool { return c.claimant == nil && c.unseen+c.unwatched == 0 }

// count bounds the voters that are up. Under a leader, those adrift do not count.
func (c *voteCount) count() {
	// Followers of a leader that cannot exist have only not noticed yet.
	c.followed = c.followed && !c.headless()
	c.least = min(c.alive, c.configured)
	c.most = min(c.alive+c.unseen+c.unwatched, c.configured)
	inTouch, counted := c.testimony(facts.VotersUp)
	inTouch = min(inTouch, c.most)
	if c.led() {
		c.least = min(c.alive-c.adrift, c.configured)
		c.most = min(c.alive-c.adrift+c.unseen+c.unwatched, c.configured)
	}
	if !counted {
		return
	}
	switch {
	case !c.led():
		inTouch = max(inTouch, c.least)
	case c.claimant != nil && inTouch >= c.quorum():
		// Just after an election, the word of those adrift may be the older.
		inTouch = max(min(inTouch, c.most), c.quorum())
	default:
		inTouch = min(inTouch, c.most)
	}
	if inTouch <= c.least {
		c.markLost()
	}
	c.least, c.most = inTouch, inTouch
}

// trustService raises the count to a quorum, without which no request would have been
// served. But if a quorum's processes are surely gone, that answer is from before they went.
func (c *voteCount) trustService() {
	possible := c.configured
	for _, r := range c.replicas {
		if r.votes && r.State == Down && r.member.refuses {
			possible--
		}
	}
	if c.service.served && (possible >= c.quorum() || c.expected > c.configured) {
		c.least, c.most = max(c.least, c.quorum()), max(c.most, c.quorum())
	}
}

// markLost marks the silent voters as down, when their peers' count has no room for them.
func (c *voteCount) markLost() {
	for _, r := range c.replicas {
		if r.votes && r.State == Unseen && r.member.says == nil {
			r.mark(Down, LostByPeers)
			c.unseen--
		}
	}
}
