package health

import (
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// longestRebalance is how long a store that has lost no member may be unsafe before that is no routine move.
const longestRebalance = 10 * 60

// ruleOnStore gives the state of a store that is not split, from the worst down.
// The caller adds the causes about backups, which hold in any state.
func ruleOnStore(store *Partitions, c memberCount, view *systemView, backups causes) (State, causes) {
	var members []Member
	present := map[Presence]int64{}
	for _, owner := range store.Members {
		members = append(members, owner.Member)
		present[owner.State]++
	}
	absent, masters := absences(members), countMasters(view)
	headcount := counting(MembersShort, c.live, c.expected).when((c.counted || c.unseen == 0) && c.live < c.expected)
	dead, _ := view.most(facts.DeadMembers)
	lesser := counting(ListedDead, dead, 0).when(dead > 0 && headcount == nil).and(faults(members), view.linksDown, view.troubles(facts.Warning, Warned))
	served, cuts := view.service.served, view.cuts(members)

	switch alarm := view.troubles(facts.Alarm, WritesRefused); {
	case present[Up] == 0 && present[Unseen] == 0 && c.unseen == 0:
		return Unavailable, because(NoMemberUp).and(absent)
	case masters.noneActive() && !served && (!masters.optional || masters.orphans):
		return Unavailable, because(NoMaster).and(absent, cuts)
	case !c.counted && present[Up] > 0 && !served && view.groupOutage() != nil:
		return Unavailable, view.groupOutage()
	case alarm != nil:
		return Unavailable, alarm.and(headcount, absent, cuts)
	case some(store.Unavailable):
		return Unavailable, because(Unowned).and(headcount, absent, cuts)
	case some(optional(view.most(facts.UnderMinimum))):
		return Unavailable, because(UnderMinimum).and(headcount, absent, cuts)
	case c.counted && c.live == 0:
		return Unavailable, because(NoMemberUp).and(absent)
	case len(view.service.outage()) > 0:
		return Unavailable, view.service.outage().and(headcount, absent, faults(members), view.linksDown)
	case !c.counted && !served && majoritySilent(view.members, int64(len(view.members))) != nil:
		return Unavailable, majoritySilent(view.members, int64(len(view.members))).and(absent)
	case present[Up] == 0:
		return Unknown, because(NoMemberSeen).and(absent)
	case masters.noneActive() && masters.optional:
		return Degraded, because(NoMaster).and(headcount, absent, lesser)
	case masters.all > 0 && masters.active == 0 && !served:
		return Unknown, because(NoMasterSeen).and(absent)
	case len(headcount)+len(lesser)+len(backups) > 0 || masters.down > 0 || present[Down] > 0 && c.live < c.expected:
		return Degraded, headcount.and(absent, lesser)
	case !c.counted && c.unseen > 0 || masters.unseen > 0:
		return Unknown, counting(MembersInDoubt, c.live, c.expected).when(!c.counted).and(absent)
	case view.service.unproven() != nil:
		return Unknown, view.service.unproven()
	}
	return OK, because(Migrating).when(some(store.Migrating)).and(absent)
}

// safety says whether every backup is in place, if the members tell.
func safety(view *systemView) *bool {
	var stated, unsafe bool
	_, counted := view.most(facts.Members)
	for _, m := range view.members {
		// A member that is cut off from the others knows nothing of their backups.
		_, joined := m.view.count(facts.Members)
		if safe, ok := m.view.count(facts.Safe); ok && joined == counted {
			stated, unsafe = true, unsafe || safe == 0
		}
	}
	short, known := view.most(facts.UnderReplicated)
	return optional(!unsafe && short == 0, stated || known)
}

// backups gives what is or may be wrong with the store's redundancy, unless partitions only move as a routine.
func (s *store) backups(store *Partitions, c memberCount, view *systemView) causes {
	found := store.BackupCauses()
	intact := c.counted && c.live >= c.expected
	s.whole = intact && (s.whole || found == nil)
	overdue := s.rebalancing.held(found != nil, longestRebalance, view.now)
	return causes(found).when(!s.whole || !view.service.served || some(store.UnderReplicated) || overdue)
}

// BackupCauses gives what a store's figures alone say is wrong with its backups.
func (store *Partitions) BackupCauses() []Cause {
	switch unsafe := store.Safe != nil && !*store.Safe; {
	case some(store.UnderReplicated):
		return because(BackupsMissing)
	case some(store.Migrating) && (unsafe || store.Safe == nil && !some(store.Unavailable)):
		return because(BackupsMoving)
	case unsafe:
		return because(BackupsUnproven)
	}
	return nil
}

// groupOutage gives the causes of a store's first group, if none of its groups
// serves. Members that will not even count each other then have a cause.
func (v *systemView) groupOutage() causes {
	groups := v.head.order
	if len(groups) == 0 || slices.ContainsFunc(groups, func(g *group) bool { return g.outage == nil }) {
		return nil
	}
	return groups[0].outage
}

// masterCount is the condition of the active and standby masters that have agents.
type masterCount struct {
	all, active, down, unseen int
	optional                  bool // clients are served without one
	orphans                   bool // a worker that owned partitions is down, and only a master can move them
}

func countMasters(view *systemView) (c masterCount) {
	for _, m := range view.members {
		if m.claims != nil {
			c.optional = c.optional || m.claims.last[facts.Masters] == facts.Optional
			c.orphans = c.orphans || m.holdsData() && m.State == Down && m.claims.lastCount(facts.Owned) > 0
		}
		if !m.isMaster() {
			continue
		}
		c.all++
		switch {
		case m.State == Down:
			c.down++
		case m.State == Unseen:
			c.unseen++
		case m.duty == facts.Active:
			c.active++
		}
	}
	return c
}

// noneActive is false for a lone standby, whose partner must have no agent.
func (c masterCount) noneActive() bool {
	return c.active+c.unseen == 0 && (c.down > 0 || c.all > 1)
}
