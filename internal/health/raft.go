package health

import (
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// electionGrace is how long a quorum may name no leader before it counts as having none.
const electionGrace = 30

// group is what is remembered of a consensus group.
type group struct {
	name       string
	configured int64 // its voters, as it last stated
	size       expectedSize
	// While new voters are on their way in: how many there were before, and when they were added.
	grownFrom, grownAt int64

	term      uint64
	leader    string // of that term
	elections int64
	electing  timer
	progress  progress

	startup  startup
	debounce debounce
	verdict  Raft
	// outage is why it does not serve at the second being judged, if it does not.
	outage causes
}

// judge renews the verdict, and returns the second from which that holds, unless it is not yet believed.
func (g *group) judge(view *systemView, name string, replicas []*replicaState) (int64, bool) {
	g.name = name
	c := &voteCount{replicas: replicas}
	for _, r := range replicas {
		c.service.add(r.member, r.serving)
	}
	c.findCutOff()
	c.findLeader()
	c.size(g, view)
	g.dropRemoved(view)
	c.checkClaim()
	c.count()
	c.trustService()
	if estranged := view.estranged(); estranged != nil {
		c.split = estranged
	}
	c.release(g, view)

	raft := Raft{Cluster: view.head.cluster, Instance: view.head.instance, Group: name, Voters: &c.expected, LeaderHidden: c.hidesLeader()}
	if c.split == nil && c.led() && c.least >= c.quorum() && (c.service.served || c.service.outage() == nil) {
		leader := g.follow(c)
		raft.Leader = optional(leader, leader != "")
		g.progress.measure(c, view)
	}
	for _, r := range c.replicas {
		raft.Members = append(raft.Members, r.Replica)
		if r.Term != nil && (c.term == 0 || r.term() == c.term) && (raft.Term == nil || r.term() > *raft.Term) {
			raft.Term = r.Term
		}
	}
	state, why := g.rule(c, view)
	g.outage = why.when(state == Unavailable)
	verdict, second, believed := view.conclude(state, why, &g.startup, &g.debounce)
	if !believed {
		return 0, false
	}
	raft.Verdict, raft.Elections = verdict, g.elections
	switch {
	case verdict.Has(Starting):
		raft.Voters = optional(c.expected, g.configured > 0)
	case c.exact():
		raft.VotersUp, raft.CanLose = &c.most, new(max(c.most-c.quorum(), 0))
	}
	if verdict.State == Unavailable {
		raft.CanLose = new(int64)
	}
	g.verdict = raft
	return second, true
}

// release gives up the places of voters that have been replaced or have left.
func (c *voteCount) release(g *group, view *systemView) {
	full := c.alive >= c.expected && (g.configured > 0 || view.expected > 0)
	c.replicas = slices.DeleteFunc(c.replicas, func(r *replicaState) bool {
		gone := r.votes && r.State != Up && full || r.vacated && (!r.votes || c.least >= c.expected)
		if gone {
			delete(r.member.groups, g.name)
		}
		return gone
	})
}

func (c *voteCount) hidesLeader() bool {
	return !c.led() && slices.ContainsFunc(c.replicas, func(r *replicaState) bool { return r.Role == facts.Voter })
}

// follow counts elections in a group that is serving, and names its leader if it can.
func (g *group) follow(c *voteCount) string {
	var leader string
	if c.claimant != nil {
		leader = c.claimant.Name
	}
	switch {
	case c.term > g.term && g.term > 0:
		g.elections += int64(min(c.term-g.term, maxCount))
	case leader != "" && (c.term < g.term || g.leader != "" && leader != g.leader):
		g.elections++ // it was rebuilt and its terms began again, or it has no terms
	}
	if c.term > g.term || leader != "" {
		g.term, g.leader = c.term, leader
	}
	if leader != "" || c.headless() {
		return leader
	}
	for _, r := range c.replicas {
		if r.Name == g.leader && r.State == Unseen {
			return g.leader
		}
		if r.follows() && r.term() == c.term && r.says.word(facts.LeaderName) != facts.Unnamed {
			leader = r.says.text(facts.LeaderName)
		}
	}
	return leader
}

// rule gives the state, from the worst down.
func (g *group) rule(c *voteCount, view *systemView) (State, causes) {
	var members []Member
	for _, r := range c.replicas {
		if r.State == Down || !r.member.settling(view.moment) {
			members = append(members, r.Member)
		}
	}
	absent, fault := absences(members), faults(members).and(because(InSplitStore).when(view.splitBrain != nil))
	if !view.isStore {
		fault = fault.and(view.linksDown, view.troubles(facts.Warning, Warned))
	}
	headless := c.headless() && !c.hidesLeader()
	electing := because(Electing).when(headless)
	if c.split != nil {
		return Split, c.split
	}
	if outage := g.findOutage(c, view, headless); outage != nil {
		return Unavailable, outage.and(absent, g.unremoved(view), view.cuts(members))
	}
	doubt := counting(VotersInDoubt, c.least, c.expected).and(absent, counting(VotersNoAgent, c.unwatched, 0).when(c.unwatched > 0), g.unremoved(view))
	switch {
	case c.least < c.quorum():
		return Unknown, doubt
	case c.most < c.required:
		return Degraded, c.headcount(VotersShort).and(c.margin(), absent, g.unremoved(view), electing, fault)
	case headless || len(fault) > 0 || slices.ContainsFunc(members, func(m Member) bool { return m.State == Down }):
		return Degraded, electing.and(absent, fault)
	case c.least < c.required || !c.led() && !c.hidesLeader() && !c.service.served:
		return Unknown, doubt
	case c.service.unproven() != nil:
		return Unknown, c.service.unproven()
	case c.least < c.expected:
		return OK, because(Joining)
	}
	return OK, because(VotersVouched).when(len(absent) > 0).and(absent, because(NoMargin).when(c.most == c.quorum()))
}

// findOutage gives the best explanation of why the group does not serve, or nil if nothing shows that.
func (g *group) findOutage(c *voteCount, view *systemView, headless bool) causes {
	stuck := g.electing.held(headless, electionGrace+view.delay, view.now)
	leaderless := stuck || c.deserted ||
		!c.led() && c.adrift > 0 && c.adrift == c.alive && slices.ContainsFunc(c.replicas, (*replicaState).leaderless)
	alarm := view.troubles(facts.Alarm, WritesRefused).when(!view.isStore)
	switch {
	case c.most < c.quorum():
		return c.headcount(NoQuorum)
	case leaderless && !c.service.served:
		return because(NoLeader).and(c.headcount(VotersShort).when(c.exact() && c.most < c.expected))
	case alarm != nil:
		return alarm
	case len(c.service.outage()) > 0:
		return c.service.outage()
	}
	var voters []*memberState
	for _, r := range c.replicas {
		if r.votes {
			voters = append(voters, r.member)
		}
	}
	return majoritySilent(voters, c.configured).when(c.least < c.quorum())
}

func (c *voteCount) headcount(kind CauseKind) causes {
	return causes{{Kind: kind, Count: c.most, Of: c.expected, AtMost: !c.exact()}}
}

func (c *voteCount) margin() causes {
	if spare := c.most - c.quorum(); spare > 0 {
		return counting(Margin, spare, 0)
	}
	return because(NoMargin)
}
