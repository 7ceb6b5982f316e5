package health

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// settleTime is how long members' accounts may differ just because they were
// sampled at different moments.
const settleTime = 20

// store is what is remembered of a partitioned store.
type store struct {
	partitioned bool // it has ever spoken of partitions
	size        expectedSize
	// whole is set while no member has been lost since every backup was in place.
	// Partitions that move then have their backups, whatever the store says meanwhile.
	whole bool

	shortList, twoMasters, overOwned, underOwned, rebalancing timer

	startup  startup
	debounce debounce
	verdict  Partitions
}

// memberCount is the count of a store's members. Masters and arbiters are not among them.
type memberCount struct {
	expected int64
	live     int64 // exact if counted, and otherwise those known to be up
	unseen   int64
	counted  bool // the system itself says how many are live
}

// judge renews the verdict, and returns the second from which that holds, unless it is not yet believed.
func (s *store) judge(view *systemView) (int64, bool) {
	c := s.count(view)
	store := Partitions{
		Cluster: view.head.cluster, Instance: view.head.instance,
		Total:           optional(view.most(facts.Partitions)),
		UnderReplicated: optional(view.most(facts.UnderReplicated)),
		Unavailable:     optional(view.most(facts.Unavailable)),
		Migrating:       optional(view.most(facts.Migrating)),
		MembersUp:       optional(c.live, c.counted || c.unseen == 0 && c.expected > 0),
		MembersExpected: optional(c.expected, c.expected > 0),
		Safe:            safety(view),
	}
	excused, _ := view.most(facts.ExcusedMembers)
	for _, m := range view.members {
		switch {
		case m.duty == facts.Arbiter:
		case m.State == Down && m.holdsData() && !m.reportedDown() && len(m.groups) == 0 && c.live >= c.expected+excused:
			m.forget(view.now)
		default:
			store.Members = append(store.Members, Owner{m.Member, m.duty, optional(m.says.count(facts.Owned))})
		}
	}
	doubled := s.weigh(&store, c, view)
	state, why := Split, view.estranged()
	if why == nil {
		why = view.splitBrain.and(doubled.when(view.splitBrain == nil))
	}
	backups := s.backups(&store, c, view)
	if len(why) == 0 {
		state, why = ruleOnStore(&store, c, view, backups)
	}
	verdict, second, believed := view.conclude(state, why.and(backups), &s.startup, &s.debounce)
	if believed {
		store.Verdict = verdict
		s.verdict = store
	}
	return second, believed
}

func (s *store) count(view *systemView) (c memberCount) {
	var watched, up, newcomers, down, reportedDown int64
	for _, m := range view.members {
		if m.novel && m.claims != nil && m.says == nil && m.Fault != StillStarting {
			s.size.largest = max(s.size.largest, m.claims.lastCount(facts.Members))
		}
		if !m.holdsData() {
			continue
		}
		watched++
		switch {
		case m.State == Up:
			if up++; m.settling(view.moment) {
				newcomers++
			}
		case m.State == Unseen:
			c.unseen++
		case m.reportedDown():
			reportedDown, down = reportedDown+1, down+1
		case m.Fault != LostByPeers:
			down++
		}
	}
	listed, counted := view.most(facts.Members)
	dead, _ := view.most(facts.DeadMembers)
	excused, _ := view.most(facts.ExcusedMembers)
	if counted {
		s.size.observe(listed, up)
	}
	c.counted, c.live = counted, up
	all := cmp.Or(view.expected, max(cmp.Or(s.size.largest, watched), listed+dead+excused, up-newcomers+reportedDown))
	c.expected = max(all-excused, 0)
	if counted {
		// The system may still list a member that has hung or just died.
		c.live = min(listed, max(max(all, listed)-max(down, excused), up))
	} else {
		c.unseen = max(c.unseen, c.expected-watched)
	}
	return c
}

// weigh works out skew and, from the shares, partitions without an owner. It
// says so if partitions have two.
func (s *store) weigh(store *Partitions, c memberCount, view *systemView) (doubled causes) {
	var owners, sum, largest, total int64
	for _, owner := range store.Members {
		if owner.Owned != nil {
			owners, sum, largest = owners+1, min(sum+*owner.Owned, maxCount), max(largest, *owner.Owned)
		}
	}
	if sum > 0 {
		store.Skew = new(float64(largest) * float64(owners) / float64(sum))
	}
	if store.Total != nil && store.Unavailable == nil {
		total = *store.Total
	}
	// Shares are sampled rarely, so they prove nothing against requests that are served.
	settled := total > 0 && !some(store.Migrating) && !view.service.served
	// No partition has an owner until the store is first used.
	complete := owners >= c.live && (c.counted || c.unseen == 0) && sum > 0
	switch orphaned := s.underOwned.held(settled && complete && sum < total, settleTime, view.now); {
	case orphaned:
		store.Unavailable = new(total - sum)
	case total > 0 && sum >= total:
		store.Unavailable = new(int64)
	}
	return counting(OwnedTwice, sum, total).when(s.overOwned.held(settled && sum > total, settleTime, view.now))
}

// splitBrain finds live members that do not list each other, or two active masters.
func (s *store) splitBrain(view *systemView) causes {
	var lists []int64
	var active []string
	for _, m := range view.members {
		if fails(m.view.word(facts.Serving)) { // it is no second system
			continue
		}
		if listed, ok := m.view.count(facts.Members); ok && m.holdsData() {
			lists = append(lists, listed)
		}
		if m.view.word(facts.Duty) == facts.Active {
			active = append(active, m.Name)
		}
	}
	found := naming(TwoMasters, active, "").when(s.twoMasters.held(len(active) > 1, settleTime, view.now))
	slices.Sort(lists)
	running := int64(len(lists))
	short := running > 1 && lists[0] < running
	// Two lists that together hold no more than those running cannot be one list at two moments.
	if lasting := s.shortList.held(short, settleTime, view.now); lasting || short && lists[0]+lists[running-1] <= running {
		return found.and(counting(SplitBrain, lists[0], running))
	}
	return found
}

func some(count *int64) bool { return count != nil && *count > 0 }
