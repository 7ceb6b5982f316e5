package health

import (
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// ruleOnStore gives the state of a store that is not split, from the worst down.
func ruleOnStore(verdict *Partitions, c census, sys *system) (State, string) {
	var members []Member
	present := map[Presence]int64{}
	for _, owner := range verdict.Members {
		members = append(members, owner.Member)
		present[owner.State]++
	}
	absent := absences(members)
	masters := countMasters(sys)
	headcount := when((c.counted || c.unseen == 0) && c.live < c.expected, fmt.Sprintf("%d of %d members up", c.live, c.expected))
	dead, _ := sys.most(facts.DeadMembers)
	loss := sentence(
		when(dead > 0 && headcount == "", fmt.Sprintf("it lists %d as dead", dead)),
		verdict.Backups(), sys.troubles(facts.Warning),
	)

	switch alarm := sys.troubles(facts.Alarm); {
	case present[Up] == 0 && present[Unseen] == 0 && c.unseen == 0:
		return Unavailable, sentence("no member is up", absent)
	case masters.noneActive():
		return Unavailable, sentence("no master is active", absent)
	case !c.counted && present[Up] > 0 && leaderless(sys) != "":
		return Unavailable, leaderless(sys)
	case alarm != "":
		return Unavailable, sentence("writes are refused: "+alarm, headcount, absent)
	case some(verdict.Unavailable):
		return Unavailable, sentence("some partitions have no owner", headcount, absent)
	case c.counted && c.live == 0:
		return Unavailable, sentence("no member is up", absent)
	case present[Up] == 0:
		return Unknown, sentence("no member is known to be up", absent)
	case masters.all > 0 && masters.active == 0:
		return Unknown, sentence("no active master is in sight", absent)
	case headcount != "" || loss != "" || masters.down > 0 || present[Down] > 0 && c.live < c.expected:
		return Degraded, sentence(headcount, absent, loss)
	case !c.counted && c.unseen > 0 || masters.unseen > 0:
		return Unknown, sentence(when(!c.counted, fmt.Sprintf("%d of %d members known to be up", c.live, c.expected)), absent)
	}
	return OK, sentence(when(some(verdict.Migrating), "partitions are migrating"), absent)
}

// safety says whether every backup is in place, if the members tell.
func safety(verdict *Partitions, sys *system) *bool {
	var stated, unsafe bool
	_, counted := sys.most(facts.Members)
	for _, w := range sys.witnesses {
		// A member that is cut off from the others knows nothing of their backups.
		_, joined := w.says.count(facts.Members)
		if safe, ok := w.says.count(facts.Safe); ok && joined == counted {
			stated, unsafe = true, unsafe || safe == 0
		}
	}
	return optional(!unsafe && !some(verdict.UnderReplicated), stated || verdict.UnderReplicated != nil)
}

// Backups words what is or may be wrong with the store's redundancy, if anything.
func (verdict *Partitions) Backups() string {
	switch unsafe := verdict.Safe != nil && !*verdict.Safe; {
	case some(verdict.UnderReplicated):
		return "some partitions lack backups"
	case some(verdict.Migrating) && (unsafe || verdict.Safe == nil):
		return "partitions are migrating, and may lack backups"
	case unsafe:
		return "not all backups are in place"
	}
	return ""
}

// leaderless gives the reason of a store's only group, if that is not serving.
// Members that will not even count each other then have a cause.
func leaderless(sys *system) string {
	groups := sys.head.groupVerdicts
	if slices.ContainsFunc(groups, func(r Raft) bool { return r.State != Unavailable }) || len(groups) == 0 {
		return ""
	}
	return groups[0].Reason
}

// masterCount is the condition of the active and standby masters that have agents.
type masterCount struct{ all, active, down, unseen int }

func countMasters(sys *system) (m masterCount) {
	for _, w := range sys.witnesses {
		if !w.leads() {
			continue
		}
		m.all++
		switch {
		case w.State == Down:
			m.down++
		case w.State == Unseen:
			m.unseen++
		case w.duty == facts.Active:
			m.active++
		}
	}
	return m
}

// noneActive is false for a lone standby, whose partner must have no agent.
func (m masterCount) noneActive() bool {
	return m.active+m.unseen == 0 && (m.down > 0 || m.all > 1)
}
