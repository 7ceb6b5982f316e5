package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

const missedByPeers = "its peers have lost it"

// system is one look at all the members of a grid system.
type system struct {
	head      *site
	witnesses []*witness // by cluster and host
	expected  int64      // from configuration, or 0
	delay     int64
	// dead is how many members are gone, if all the others are heard from. A voter
	// that no live member claims to be is then one of them.
	dead    int64
	isStore bool
	schism  string // how the store is split, if it is
	now     int64
}

// witness is a member in one look.
type witness struct {
	Member
	*member
	id   memberID
	site *site
	// says is the member's account of the system: nil unless it is up.
	says *statement
}

// reportedDown tells a member whose agent finds it down from one that is only missed.
func (w *witness) reportedDown() bool { return w.claims.presence() == Down }

// leads reports whether the member is a master, which is not counted among the workers.
func (w *witness) leads() bool { return w.duty == facts.Active || w.duty == facts.Standby }

// forget stops expecting a member that has been replaced.
func (w *witness) forget(now int64) {
	delete(w.site.members, w.id)
	if w.claims != nil {
		w.site.retired[w.id] = now
	}
}

func judgeSystem(sites []*site, now int64) {
	head := sites[0]
	sys := &system{head: head, now: now}
	for _, s := range sites {
		s.changed, s.joined = false, 0
		sys.call(s)
	}
	head.joined = len(sites)
	sys.inferDeaths()
	seats := sys.seat()
	head.store.partitioned = head.store.partitioned || slices.ContainsFunc(sys.witnesses, mentionsPartitions)
	sys.isStore = len(sys.witnesses) > 0 && (head.store.partitioned || len(seats) == 0)
	if sys.isStore {
		sys.schism = head.store.schism(sys)
	}

	maps.DeleteFunc(head.groups, func(name string, _ *group) bool { return seats[name] == nil })
	head.groupVerdicts = make([]Raft, 0, len(seats))
	for _, name := range slices.Sorted(maps.Keys(seats)) {
		if head.groups[name] == nil {
			head.groups[name] = &group{}
		}
		head.groupVerdicts = append(head.groupVerdicts, head.groups[name].judge(sys, name, seats[name]))
	}
	head.storeVerdict = nil
	if sys.isStore {
		head.storeVerdict = head.store.judge(sys)
	}
	for _, w := range sys.witnesses {
		w.novel = false
		if !sys.isStore && w.State == Unseen && w.site.visible && len(w.groups) == 0 {
			w.forget(now)
		}
	}
}

func mentionsPartitions(w *witness) bool {
	return w.claims != nil && slices.ContainsFunc(w.claims.last[facts.Partitions:facts.Safe+1], func(value string) bool {
		return value != ""
	})
}

// call adds a site's members as witnesses.
func (sys *system) call(s *site) {
	ids := slices.SortedFunc(maps.Keys(s.members), func(a, b memberID) int {
		return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.label, b.label))
	})
	for _, id := range ids {
		m := s.members[id]
		w := &witness{member: m, id: id, site: s}
		w.Member = Member{Name: id.name(), Cluster: s.cluster, Host: id.host, State: m.claims.presence()}
		if s != sys.head {
			w.Name = s.cluster + "/" + w.Name
		}
		sys.witnesses = append(sys.witnesses, w)
		switch {
		case !s.visible:
			w.Note = "no data from the cluster"
			continue
		case m.refused:
			w.Note = fmt.Sprintf("it reports more than %d groups", maxGroups)
			continue
		case m.claims == nil || m.claims.silent:
			w.Note = "agent silent"
			continue
		case w.State == Up:
			w.says = &m.claims.statement
		default:
			w.Note = m.claims.trouble(facts.Error)
		}
		expected, _ := m.claims.count(facts.ExpectedMembers)
		delay, _ := m.claims.count(facts.Delay)
		sys.expected, sys.delay = max(sys.expected, expected), max(sys.delay, delay)
	}
}

// inferDeaths finds members down whose agents are gone too: if those known to
// be up fill the list of live members, the list has no room for the silent.
func (sys *system) inferDeaths() {
	live, counted := sys.most(facts.Members)
	if !counted || live > sys.joinedMembers() {
		return
	}
	var dead int64
	readable := true
	for _, w := range sys.witnesses {
		if w.State == Unseen && !w.leads() {
			w.State, w.Note = Down, missedByPeers
		}
		if w.State == Down {
			dead++
		}
		readable = readable && (w.says.trouble(facts.Error) == "" || len(w.groups) > 0)
	}
	if missing, _ := sys.most(facts.MissingVoters); readable {
		sys.dead = max(dead, missing)
	}
}

// joinedMembers counts the members that are known to be up and in the system.
func (sys *system) joinedMembers() (count int64) {
	for _, w := range sys.witnesses {
		if _, sees := w.says.count(facts.Members); w.State == Up && !w.leads() && (sees || w.duty == facts.Worker) {
			count++
		}
	}
	return count
}

// most returns the largest value that a live member gives for a count.
func (sys *system) most(fact facts.Fact) (most int64, known bool) {
	for _, w := range sys.witnesses {
		if count, ok := w.says.count(fact); ok {
			most, known = max(most, count), true
		}
	}
	return most, known
}

// troubles words the first alarm or warning, and names all who share it.
func (sys *system) troubles(fact facts.Fact) string {
	var first string
	var names []string
	_, counted := sys.most(facts.Members)
	for _, w := range sys.witnesses {
		// A member that is cut off from a store does not speak for those in it.
		if _, joined := w.says.count(facts.Members); sys.isStore && counted && !joined && w.duty == "" && fact == facts.Alarm {
			continue
		}
		if trouble := w.says.trouble(fact); trouble != "" && trouble == cmp.Or(first, trouble) {
			first, names = trouble, append(names, w.Name)
		}
	}
	return when(first != "", fmt.Sprintf("%s (on %s)", first, list(names)))
}

// estranged words a disagreement about which system the members belong to.
func (sys *system) estranged() string {
	var first *witness
	for _, w := range sys.witnesses {
		if w.says.text(facts.System) == "" {
			continue
		}
		if first = cmp.Or(first, w); first.says.text(facts.System) != w.says.text(facts.System) {
			return fmt.Sprintf("%s and %s belong to different systems; if that is intended, give each its own instance name",
				first.Name, w.Name)
		}
	}
	return ""
}
