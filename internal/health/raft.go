package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// electionGrace is how long a quorum may name no leader before it counts as having none.
const electionGrace = 30

// group is what is remembered of a consensus group between looks.
type group struct {
	name       string
	configured int64 // its voters, as it last stated
	largest    int64 // the most that it has had
	term       uint64
	leader     string // of that term
	elections  int64
	electing   spell
	progress   progress
	verdict    Verdict
}

func (g *group) judge(sys *system, name string, seats []*seat) Raft {
	g.name = name
	t := &tally{seats: seats}
	t.findLeader()
	t.size(g, sys)
	t.checkClaim()
	t.count()
	t.split = cmp.Or(sys.estranged(), t.split)
	t.release(g, sys)

	verdict := Raft{Cluster: sys.head.cluster, Instance: sys.head.instance, Group: name, Voters: &t.expected}
	verdict.LeaderHidden = t.hidesLeader()
	if t.exact() {
		verdict.VotersUp, verdict.CanLose = &t.most, new(max(t.most-t.quorum(), 0))
	}
	if t.split == "" && t.led() && t.least >= t.quorum() {
		leader := g.follow(t)
		verdict.Leader = optional(leader, leader != "")
		g.progress.measure(t, sys)
	}
	for _, s := range t.seats {
		verdict.Members = append(verdict.Members, s.Replica)
		if s.Term != nil && (t.term == 0 || s.term() == t.term) && (verdict.Term == nil || s.term() > *verdict.Term) {
			verdict.Term = s.Term
		}
	}
	state, reason := g.rule(t, sys)
	g.verdict.become(state, reason, sys.now)
	verdict.Verdict, verdict.Elections = g.verdict, g.elections
	return verdict
}

// release gives up the seats of voters that have been replaced or have left.
func (t *tally) release(g *group, sys *system) {
	full := t.alive >= t.expected && (g.configured > 0 || sys.expected > 0)
	t.seats = slices.DeleteFunc(t.seats, func(s *seat) bool {
		gone := s.votes && s.State != Up && full || s.vacated && (!s.votes || t.least >= t.expected)
		if gone {
			delete(s.witness.groups, g.name)
		}
		return gone
	})
}

func (t *tally) hidesLeader() bool {
	return !t.led() && slices.ContainsFunc(t.seats, func(s *seat) bool { return s.Role == facts.Voter })
}

// follow counts elections in a group that is serving, and names its leader if it can.
func (g *group) follow(t *tally) string {
	var leader string
	if t.claimant != nil {
		leader = t.claimant.Name
	}
	switch {
	case t.term > g.term && g.term > 0:
		g.elections += int64(min(t.term-g.term, maxCount))
	case leader != "" && (t.term < g.term || g.leader != "" && leader != g.leader):
		g.elections++ // it was rebuilt and its terms began again, or it has no terms
	}
	if t.term > g.term || leader != "" {
		g.term, g.leader = t.term, leader
	}
	if leader != "" || t.headless() {
		return leader
	}
	for _, s := range t.seats {
		if s.Name == g.leader && s.State == Unseen {
			return g.leader
		}
		if s.follows() && s.term() == t.term && s.says.word(facts.LeaderName) != facts.Unnamed {
			leader = s.says.text(facts.LeaderName)
		}
	}
	return leader
}

// rule gives the state, from the worst down.
func (g *group) rule(t *tally, sys *system) (State, string) {
	var members []Member
	var faults []string
	for _, s := range t.seats {
		members = append(members, s.Member)
		if s.State == Up && s.Note != "" && len(faults) < maxNamed {
			faults = append(faults, s.Name+" "+s.Note)
		}
	}
	alarm, warning := "", when(sys.schism != "", "its members may be on different sides of a split brain")
	if !sys.isStore {
		alarm, warning = sys.troubles(facts.Alarm), sys.troubles(facts.Warning)
	}
	absent, fault := absences(members), sentence(append(faults, warning)...)
	headcount := fmt.Sprintf("%d of %d voters up", t.most, t.expected)
	if !t.exact() {
		headcount = "at most " + headcount
	}
	headless := t.headless() && !t.hidesLeader()
	stuck := g.electing.held(headless, electionGrace+sys.delay, sys.now)

	switch {
	case t.split != "":
		return Split, t.split
	case t.most < t.quorum():
		return Unavailable, sentence("no quorum: "+headcount, absent)
	case stuck || t.deserted || !t.led() && t.adrift > 0 && t.adrift == t.alive && t.hasLeaderless():
		return Unavailable, sentence("no leader", when(t.exact() && t.most < t.expected, headcount), absent)
	case alarm != "":
		return Unavailable, sentence("writes are refused: "+alarm, absent)
	case t.least < t.quorum():
		return Unknown, t.doubt(absent)
	case t.most < t.expected:
		return Degraded, sentence(headcount, t.margin(), absent, when(headless, "no leader reported yet"), fault)
	case headless || fault != "" || slices.ContainsFunc(members, func(m Member) bool { return m.State == Down }):
		return Degraded, sentence(when(headless, "no leader reported yet"), absent, fault)
	case !t.exact() || !t.led() && !t.hidesLeader():
		return Unknown, t.doubt(absent)
	}
	return OK, when(absent != "", sentence("every voter is in touch with its peers", absent))
}

func (t *tally) hasLeaderless() bool { return slices.ContainsFunc(t.seats, (*seat).leaderless) }

func (t *tally) doubt(absent string) string {
	return sentence(fmt.Sprintf("%d of %d voters known to be up", t.least, t.expected), absent,
		when(t.unwatched > 0, fmt.Sprintf("no agent reports on %d", t.unwatched)))
}

func (t *tally) margin() string {
	if spare := t.most - t.quorum(); spare > 0 {
		return fmt.Sprintf("can lose %d more", spare)
	}
	return "one more failure loses quorum"
}
