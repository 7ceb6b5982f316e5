package health

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// systemView is all the members of a grid system at one second.
type systemView struct {
	moment
	head     *systemPart
	parts    []*systemPart
	members  []*memberState // by cluster and host
	expected int64          // from configuration, or 0
	delay    int64
	// dead is how many members are gone, if all the others are heard from. A voter
	// that no live member claims to be is then one of them.
	dead       int64
	isStore    bool
	service    service
	splitBrain causes
	linksDown  causes
}

// memberState is a member at one second.
type memberState struct {
	Member
	*member
	id   memberID
	part *systemPart
	// says is the member's account of itself and its groups: nil unless it is up.
	says *statement
	// view is its account of the whole system: nil also if it is leaving or cut off.
	view    *statement
	side    int  // of the network, where the strongest is 0
	apart   bool // it cannot reach a live member on another side
	answers bool // its port takes its peers' connections
	refuses bool // it refuses them all, so the process is surely gone
}

// reportedDown tells a member whose agent finds it down from one that is only missed.
func (m *memberState) reportedDown() bool {
	return m.claims.presence() == Down || m.Fault == StillStarting
}

func (m *member) isMaster() bool { return m.duty == facts.Active || m.duty == facts.Standby }

// holdsData reports whether the member is one of those that a store counts.
func (m *member) holdsData() bool { return !m.isMaster() && m.duty != facts.Arbiter }

// forget stops expecting a member that has been replaced.
func (m *memberState) forget(now int64) {
	delete(m.part.members, m.id)
	if m.claims != nil {
		m.part.retired[m.id] = retiree{since: now, addresses: m.addresses}
	}
}

func (j *Judge) judgeSystem(parts []*systemPart, at moment) {
	head := parts[0]
	view := newSystemView(parts, at)
	links := view.readLinks()
	view.diagnose(links)
	hasGroups := view.placeMembers()
	head.store.partitioned = head.store.partitioned || slices.ContainsFunc(view.members, mentionsPartitions)
	view.isStore = len(view.members) > 0 && (head.store.partitioned || !hasGroups)
	network := view.network(links)
	view.weighService()
	view.inferDeaths()
	if view.isStore {
		view.splitBrain = head.store.splitBrain(view)
	}

	j.judgeGroups(view)
	if head.isStore = view.isStore; !view.isStore {
		head.store.debounce = debounce{}
	} else if second, believed := head.store.judge(view); believed {
		report := j.dated(second)
		report.Partitions = append(report.Partitions, head.store.verdict)
		head.established = head.established || head.store.startup.over
	}
	if head.loss.judge(view) {
		report := j.dated(at.now)
		report.DataLoss = append(report.DataLoss, head.loss.verdict(head))
	}
	if view.describePeers(network); !reflect.DeepEqual(network, head.network) {
		if head.network = network; network != nil {
			report := j.dated(at.now)
			report.Networks = append(report.Networks, *network)
		}
	}
	for _, m := range view.members {
		m.novel = false
		if !view.isStore && m.State == Unseen && m.Fault != NoSource && len(m.groups) == 0 {
			m.forget(at.now)
		}
	}
}

func (j *Judge) judgeGroups(view *systemView) {
	head, replicas := view.head, view.replicas()
	maps.DeleteFunc(head.groups, func(name string, _ *group) bool { return replicas[name] == nil })
	head.order = head.order[:0]
	for _, name := range slices.Sorted(maps.Keys(replicas)) {
		if head.groups[name] == nil {
			head.groups[name] = &group{}
		}
		g := head.groups[name]
		if second, believed := g.judge(view, name, replicas[name]); believed {
			report := j.dated(second)
			report.Raft = append(report.Raft, g.verdict)
		}
		head.order = append(head.order, g)
		head.established = head.established || g.startup.over && !view.isStore
	}
}

func mentionsPartitions(m *memberState) bool {
	return m.claims != nil && slices.ContainsFunc(m.claims.last[facts.Partitions:facts.Safe+1], func(value string) bool {
		return value != ""
	})
}

func newSystemView(parts []*systemPart, at moment) *systemView {
	view, up := &systemView{moment: at, head: parts[0], parts: parts}, 0
	for _, p := range parts {
		for id, m := range p.members {
			if m.novel && m.poll != nil && m.poll.timed && at.now < m.poll.watchedFrom {
				continue // its agent had not started
			}
			p.advance(m, at)
			if at.now < m.retiringUntil && m.claims.presence() != Up && p.inSight(m, at.polled) {
				view.head.retire(p, id, at.now)
				continue
			}
			if m.claims.presence() == Up {
				up++
			}
			view.members = append(view.members, &memberState{member: m, id: id, part: p})
		}
	}
	slices.SortFunc(view.members, func(a, b *memberState) int {
		return cmp.Or(cmp.Compare(a.part.cluster, b.part.cluster), cmp.Compare(a.id.host, b.id.host), cmp.Compare(a.id.label, b.id.label))
	})
	view.members = slices.DeleteFunc(view.members, func(m *memberState) bool {
		view.readAgent(m, up > 1)
		awaited := m.awaited(at)
		m.novel = m.novel && !awaited
		return awaited
	})
	return view
}

func (v *systemView) nameOf(p *systemPart, id memberID) string {
	if p == v.head {
		return id.name()
	}
	return p.cluster + "/" + id.name()
}

// readAgent sets a member's state as its own agent tells it.
func (v *systemView) readAgent(m *memberState, othersUp bool) {
	m.Member = Member{Name: v.nameOf(m.part, m.id), Cluster: m.part.cluster, Host: m.id.host, State: m.claims.presence()}
	switch {
	case !m.part.inSight(m.member, v.polled):
		m.mark(Unseen, NoSource)
		return
	case m.refused:
		m.Fault, m.Note = Unreadable, fmt.Sprintf("it reports more than %d groups", maxGroups)
		return
	case m.claims == nil || m.claims.silent:
		m.mark(Unseen, AgentSilent)
		return
	case m.State == Unseen:
		m.Fault, m.Note = Unreadable, m.claims.trouble(facts.Error)
	case m.State == Down:
		m.Fault, m.Note = ProcessDown, m.claims.trouble(facts.Error)
	case m.starting(v.moment, othersUp):
		m.mark(Down, StillStarting)
	default:
		m.says = &m.claims.statement
		if phase := m.says.word(facts.Phase); phase != facts.Leaving && phase != facts.Maintenance {
			m.view = m.says
		}
		if !m.hasRun {
			if m.hasRun, m.founder = true, !v.established; !m.novel || v.established && m.hasNewAgent() {
				m.arrived = v.now
			}
		}
	}
	expected, _ := m.claims.count(facts.ExpectedMembers)
	delay, _ := m.claims.count(facts.Delay)
	v.expected, v.delay = max(v.expected, expected), max(v.delay, delay)
}

// weighService gathers the answers to the serving question. While some are served,
// those that are not are cut off, and their accounts of the system are old.
func (v *systemView) weighService() {
	for _, m := range v.members {
		v.service.add(m, m.view.word(facts.Serving))
	}
	for _, m := range v.members {
		failing := v.service.served && fails(m.view.word(facts.Serving))
		if failing {
			m.view = nil
		}
		switch {
		case !v.isStore || m.State != Up || m.settling(v.moment):
		case m.apart && m.side > 0:
			m.mark(Up, CutOff)
		case failing:
			m.mark(Up, Failing)
		}
	}
}

// inferDeaths finds members down whose agents are gone too: if those known to
// be up fill the list of live members, the list has no room for the silent.
func (v *systemView) inferDeaths() {
	live, counted := v.most(facts.Members)
	if !counted || live > v.joinedMembers() {
		return
	}
	var dead int64
	readable := true
	for _, m := range v.members {
		if m.State == Unseen && m.holdsData() {
			m.mark(Down, LostByPeers)
		}
		if m.State == Down {
			dead++
		}
		readable = readable && (m.says.trouble(facts.Error) == "" || len(m.groups) > 0)
	}
	if missing, _ := v.most(facts.MissingVoters); readable {
		v.dead = max(dead, missing)
	}
}

// joinedMembers counts the members that are known to be up and in the system.
func (v *systemView) joinedMembers() (count int64) {
	for _, m := range v.members {
		if _, sees := m.view.count(facts.Members); m.State == Up && m.holdsData() && (sees || m.duty == facts.Worker) {
			count++
		}
	}
	return count
}

// most returns the largest value that a member who speaks for the system gives for a count.
func (v *systemView) most(fact facts.Fact) (most int64, known bool) {
	for _, m := range v.members {
		if count, ok := m.view.count(fact); ok {
			most, known = max(most, count), true
		}
	}
	return most, known
}

// troubles gives the first alarm, warning or loss, and names all who share it.
func (v *systemView) troubles(fact facts.Fact, kind CauseKind) causes {
	var first string
	var names []string
	_, counted := v.most(facts.Members)
	for _, m := range v.members {
		// A member that is cut off from a store does not speak for those in it.
		if _, joined := m.view.count(facts.Members); v.isStore && counted && !joined && m.duty == "" && fact == facts.Alarm {
			continue
		}
		if trouble := m.view.trouble(fact); trouble != "" && trouble == cmp.Or(first, trouble) {
			first, names = trouble, append(names, m.Name)
		}
	}
	return naming(kind, names, first)
}

// estranged finds a disagreement about which system the members belong to.
func (v *systemView) estranged() causes {
	var first *memberState
	for _, m := range v.members {
		if m.view.text(facts.System) == "" {
			continue
		}
		if first = cmp.Or(first, m); first.view.text(facts.System) != m.view.text(facts.System) {
			return naming(Estranged, []string{first.Name, m.Name}, "")
		}
	}
	return nil
}

// conclude turns a state and its causes into a verdict, unless they are only part of a start or not yet believed.
func (v *systemView) conclude(state State, why causes, start *startup, d *debounce) (verdict Verdict, second int64, believed bool) {
	if start.excuses(state, v) {
		state, why = Unknown, because(Starting)
	}
	if second, believed = d.admit(state, v.moment); believed {
		verdict = NewVerdict(state, d.since, slices.Clone(why)...)
	}
	return verdict, second, believed
}
