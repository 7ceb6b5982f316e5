package health

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// links is what the agents found on trying their members' peers, by the names of the two ends.
type links struct {
	outcomes map[[2]string]facts.Reach
	members  map[string]*memberState // nil for a peer without an agent
}

func (v *systemView) readLinks() (l links) {
	if !slices.ContainsFunc(v.members, func(m *memberState) bool { return m.claims != nil && m.claims.last[facts.Peers] != "" }) {
		return l
	}
	l = links{map[[2]string]facts.Reach{}, map[string]*memberState{}}
	owners := map[string]*memberState{}
	for _, m := range v.members {
		if len(m.addresses) == 0 && m.poll != nil && m.id.label == "" { // it is then known by its machine
			owners[strings.ToLower(m.Host)], owners[m.poll.hostIP] = m, m
			delete(owners, "")
		}
		for _, address := range m.addresses {
			if owners[address] == nil || m.heard() { // a replacement may have taken the address over
				owners[address] = m
			}
		}
	}
	gone := v.retiredAddresses()
	for _, from := range v.members {
		for address, outcome := range facts.ParsePeers(from.claims.about("").text(facts.Peers)) {
			host, _, _ := net.SplitHostPort(address)
			to, name := cmp.Or(owners[address], owners[host]), address
			if to == nil && outcome != facts.Answers && (gone[address] || gone[host]) {
				continue // agents try a peer for some minutes after their system has dropped it
			}
			if to != nil {
				name, to.reached = to.Name, to.reached || outcome != facts.Silent
			}
			// Of several addresses of one member, the best outcome counts.
			if ends := [2]string{from.Name, name}; to != from && (l.outcomes[ends] == "" || l.outcomes[ends] == facts.Silent || outcome == facts.Answers) {
				l.outcomes[ends], l.members[from.Name], l.members[name] = outcome, from, to
			}
		}
	}
	return l
}

func (m *memberState) heard() bool { return m != nil && m.claims != nil && !m.claims.silent }

// diagnose tells a dead process from a dead machine among members whose agents
// are silent. Silence from a port that has never answered may be a firewall's, and proves nothing.
func (v *systemView) diagnose(l links) {
	found := map[*memberState]map[facts.Reach]bool{}
	for ends, outcome := range l.outcomes {
		if to := l.members[ends[1]]; to != nil {
			if found[to] == nil {
				found[to] = map[facts.Reach]bool{}
			}
			found[to][outcome] = true
		}
	}
	for m, outcomes := range found {
		m.answers, m.refuses = outcomes[facts.Answers], outcomes[facts.Refuses] && !outcomes[facts.Answers]
		switch {
		case m.State != Unseen || m.answers:
		case m.refuses:
			m.mark(Down, ProcessDown)
		case m.reached && !m.heard():
			m.mark(Down, MachineSilent)
		}
	}
}

// network finds the sides, and the members that a failure of the network has cut off.
func (v *systemView) network(l links) *Network {
	if len(l.outcomes) == 0 {
		return nil
	}
	network := &Network{Cluster: v.head.cluster, Instance: v.head.instance, Sides: v.sides(l)}
	sideOf := map[string]int{}
	for i, side := range network.Sides {
		for _, name := range side.Members {
			if sideOf[name] = i; l.members[name] != nil {
				l.members[name].side = i
			}
		}
	}
	peers := map[string]*Peer{}
	for _, name := range slices.Sorted(maps.Keys(l.members)) {
		network.Members = append(network.Members, Peer{Name: name, State: Unseen})
	}
	for i := range network.Members {
		peers[network.Members[i].Name] = &network.Members[i]
	}
	var broken []string
	for _, ends := range slices.SortedFunc(maps.Keys(l.outcomes), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		peer, from, to := peers[ends[0]], l.members[ends[0]], l.members[ends[1]]
		switch l.outcomes[ends] {
		case facts.Answers:
			peer.Answers = append(peer.Answers, ends[1])
		case facts.Refuses:
			peer.Refuses = append(peer.Refuses, ends[1])
		case facts.Silent:
			peer.Silent = append(peer.Silent, ends[1])
			if to == nil || !to.reached || from.State != Up || to.State != Up {
				continue
			}
			if sideOf[from.Name] == sideOf[to.Name] {
				broken = append(broken, ends[:]...)
			} else {
				from.apart, to.apart = true, true
			}
		}
	}
	slices.Sort(broken)
	v.linksDown = naming(LinksDown, slices.Compact(broken), "")
	return network
}

// cuts names the members that are cut off, and the links that fail.
func (v *systemView) cuts(members []Member) causes {
	return faults(kept(members, func(m Member) bool { return m.Fault == CutOff })).and(v.linksDown)
}

// describePeers adds what has been concluded about each member.
func (v *systemView) describePeers(network *Network) {
	if network == nil {
		return
	}
	for _, m := range v.members {
		if at, ok := slices.BinarySearchFunc(network.Members, m.Name, func(p Peer, name string) int { return cmp.Compare(p.Name, name) }); ok {
			network.Members[at].State, network.Members[at].Heard = m.State, m.heard()
		}
	}
}

// sides are the connected sets. A refusal crosses the network as well as an answer does.
func (v *systemView) sides(l links) []Side {
	neighbours := map[string][]string{}
	for ends, outcome := range l.outcomes {
		if outcome != facts.Silent && l.outcomes[[2]string{ends[1], ends[0]}] != facts.Silent {
			neighbours[ends[0]], neighbours[ends[1]] = append(neighbours[ends[0]], ends[1]), append(neighbours[ends[1]], ends[0])
		}
	}
	sides, placed := []Side{}, map[string]bool{}
	for _, first := range slices.Sorted(maps.Keys(l.members)) {
		if placed[first] || !l.members[first].heard() {
			continue
		}
		names := []string{first}
		placed[first] = true
		for i := 0; i < len(names); i++ {
			for _, next := range neighbours[names[i]] {
				if !placed[next] {
					placed[next], names = true, append(names, next)
				}
			}
		}
		slices.Sort(names)
		sides = append(sides, v.side(names, l))
	}
	slices.SortStableFunc(sides, func(a, b Side) int {
		return cmp.Or(trueFirst(a.Quorum, b.Quorum), trueFirst(a.Serving, b.Serving), len(b.Members)-len(a.Members))
	})
	return sides
}

func (v *systemView) side(names []string, l links) Side {
	side := Side{Members: names}
	group, size := "", int64(len(l.members))
	for _, g := range v.head.order {
		if group == "" && g.configured > 0 || group != "" && g.configured > size {
			group, size = g.name, g.configured
		}
	}
	var votes int64
	for _, name := range names {
		m := l.members[name]
		if m == nil {
			if l.answered(name) {
				votes++
			}
			continue
		}
		if m.State != Down && (group == "" || m.groups[group]) {
			votes++
		}
		answer := cmp.Or(m.view.word(facts.Serving), m.claims.about(group).word(facts.GroupServing))
		side.Serving = side.Serving || m.State == Up && (answer == facts.Served || answer == facts.Partial)
	}
	side.Quorum = votes >= majority(size)
	return side
}

// answered reports whether any agent got an answer from a peer.
func (l links) answered(name string) bool {
	for from := range l.members {
		if l.outcomes[[2]string{from, name}] == facts.Answers {
			return true
		}
	}
	return false
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
