package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// settleTime is how long members' accounts may differ just because they were
// sampled at different moments.
const settleTime = 20

// store is what is remembered of a partitioned store between looks.
type store struct {
	partitioned bool  // it has ever spoken of partitions
	largest     int64 // the most members that it has had

	shortList, twoMasters, overOwned, underOwned spell
	verdict                                      Verdict
}

// census is the count of a store's members. Masters are not among them.
type census struct {
	expected int64
	live     int64 // exact if counted, and otherwise those known to be up
	unseen   int64
	counted  bool // the system itself says how many are live
}

func (st *store) judge(sys *system) *Partitions {
	c := st.count(sys)
	verdict := &Partitions{
		Cluster: sys.head.cluster, Instance: sys.head.instance,
		Total:           optional(sys.most(facts.Partitions)),
		UnderReplicated: optional(sys.most(facts.UnderReplicated)),
		Unavailable:     optional(sys.most(facts.Unavailable)),
		Migrating:       optional(sys.most(facts.Migrating)),
		MembersUp:       optional(c.live, c.counted || c.unseen == 0 && c.expected > 0),
		MembersExpected: optional(c.expected, c.expected > 0),
	}
	for _, w := range sys.witnesses {
		if w.State == Down && !w.leads() && !w.reportedDown() && len(w.groups) == 0 && c.live >= c.expected {
			w.forget(sys.now)
			continue
		}
		verdict.Members = append(verdict.Members, Owner{w.Member, w.duty, optional(w.says.count(facts.Owned))})
	}
	verdict.Safe = safety(verdict, sys)
	doubled := st.weigh(verdict, c, sys.now)
	state, reason := Split, cmp.Or(sys.estranged(), sys.schism, doubled)
	if reason == "" {
		state, reason = ruleOnStore(verdict, c, sys)
	}
	st.verdict.become(state, reason, sys.now)
	verdict.Verdict = st.verdict
	return verdict
}

func (st *store) count(sys *system) (c census) {
	var watched, up, reportedDown int64
	for _, w := range sys.witnesses {
		if w.novel && w.claims != nil {
			st.largest = max(st.largest, w.claims.lastCount(facts.Members))
		}
		if w.leads() {
			continue
		}
		watched++
		switch {
		case w.State == Up:
			up++
		case w.State == Unseen:
			c.unseen++
		case w.reportedDown():
			reportedDown++
		}
	}
	listed, counted := sys.most(facts.Members)
	dead, _ := sys.most(facts.DeadMembers)
	st.largest = max(st.largest, listed)
	c.counted, c.live = counted, up
	c.expected = cmp.Or(sys.expected, max(cmp.Or(st.largest, watched), listed+dead, up+reportedDown))
	if counted {
		// The system may still list a member that has hung or just died.
		c.live = min(listed, max(max(c.expected, listed)-reportedDown, up))
	} else {
		c.unseen = max(c.unseen, c.expected-watched)
	}
	return c
}

// weigh works out skew and, from the shares, partitions without an owner. It
// says so if partitions have two.
func (st *store) weigh(verdict *Partitions, c census, now int64) (doubled string) {
	var owners, sum, largest, total int64
	for _, owner := range verdict.Members {
		if owner.Owned != nil {
			owners, sum, largest = owners+1, min(sum+*owner.Owned, maxCount), max(largest, *owner.Owned)
		}
	}
	if sum > 0 {
		verdict.Skew = new(float64(largest) * float64(owners) / float64(sum))
	}
	if verdict.Total != nil && verdict.Unavailable == nil {
		total = *verdict.Total
	}
	settled := total > 0 && !some(verdict.Migrating)
	// No partition has an owner until the store is first used.
	complete := owners >= c.live && (c.counted || c.unseen == 0) && sum > 0
	switch orphaned := st.underOwned.held(settled && complete && sum < total, settleTime, now); {
	case orphaned:
		verdict.Unavailable = new(total - sum)
	case total > 0 && sum >= total:
		verdict.Unavailable = new(int64)
	}
	return when(st.overOwned.held(settled && sum > total, settleTime, now),
		fmt.Sprintf("members own %d partitions between them, but there are only %d", sum, total))
}

// schism words a split brain: live members that do not list each other, or two active masters.
func (st *store) schism(sys *system) string {
	var lists []int64
	var active []string
	for _, w := range sys.witnesses {
		if listed, ok := w.says.count(facts.Members); ok && !w.leads() {
			lists = append(lists, listed)
		}
		if w.says.word(facts.Duty) == facts.Active {
			active = append(active, w.Name)
		}
	}
	slices.Sort(lists)
	running := int64(len(lists))
	short := running > 1 && lists[0] < running
	// Two lists that together hold no more than those running cannot be one list at two moments.
	disjoint := short && lists[0]+lists[running-1] <= running
	lasting := st.shortList.held(short, settleTime, sys.now)
	return sentence(
		when(st.twoMasters.held(len(active) > 1, settleTime, sys.now), are(active, "active at once")),
		when(disjoint || lasting, fmt.Sprintf("split brain: %d members are running, but some see only %d", running, first(lists))),
	)
}

func first(counts []int64) int64 {
	if len(counts) == 0 {
		return 0
	}
	return counts[0]
}

func some(count *int64) bool { return count != nil && *count > 0 }
