package health

import (
	"maps"
	"slices"
	"strings"
)

// retireWindow is how long a member or host that is retired while it still runs has to stop.
const retireWindow = 10 * 60

// retiree is a member that is no longer expected.
type retiree struct {
	since     int64
	addresses []string
	votes     map[string]bool // by group, while that may still count it
}

// expectedSize is how many members or voters there should be. Many systems drop a
// dead member and call themselves whole, so it is the most that they have had, less those retired.
type expectedSize struct {
	largest int64
	stated  int64 // by the system, when last it did
	// retired counts those retired that the system has yet to drop, so that either may come first.
	retired int64
}

// observe takes the system's own count, and how many are known to be up.
func (e *expectedSize) observe(stated, up int64) {
	e.retired = max(min(e.retired-max(e.stated-stated, 0), stated-up), 0)
	e.stated, e.largest = stated, max(e.largest, stated-e.retired)
}

func (e *expectedSize) retireOne() {
	e.largest = max(e.largest-1, 0)
	e.retired = max(e.stated-e.largest, 0)
}

// Retire stops expecting a member, which is a host or host@member. Without an
// instance the host is retired from the cluster and all its systems. Without a
// member all of the instance's are, and its size is taken afresh from the present.
// Retire reports whether it found anyone, and shows in the next Observe.
func (j *Judge) Retire(r Retirement, now int64) (found bool) {
	c := j.clusters[r.Cluster]
	if c == nil || r.Instance == "" && r.Host == "" {
		return false
	}
	found = r.Instance == "" && c.roster.retire(r.Host, now)
	for _, parts := range j.systems() {
		for _, p := range parts {
			if p.cluster == r.Cluster && (r.Instance == "" || r.Instance == p.instance) && retireFrom(parts, p, r.Host, now) {
				found = true
			}
		}
	}
	c.judged = c.judged && !found
	return found
}

func retireFrom(parts []*systemPart, p *systemPart, name string, now int64) (found bool) {
	head := parts[0]
	for id, m := range p.members {
		switch {
		case name != "" && name != id.host && name != id.name():
			continue
		case name != "" && m.claims.presence() == Up:
			m.retiringUntil = now + retireWindow
		default:
			head.retire(p, id, now)
		}
		found = true
	}
	if !found {
		return false
	}
	for _, part := range parts {
		part.size, part.changed = 0, true
	}
	if name == "" {
		head.store.size, head.relearnUntil = expectedSize{}, now+retireWindow
		for _, g := range head.groups {
			g.size = expectedSize{}
		}
	}
	return true
}

func (s *system) retire(p *systemPart, id memberID, now int64) {
	m := p.members[id]
	for name, votes := range m.groups {
		if g := s.groups[name]; g != nil && votes {
			g.size.retireOne()
		}
	}
	if m.holdsData() && (m.hasRun || s.store.size.largest >= int64(len(p.members))) {
		s.store.size.retireOne()
	}
	delete(p.members, id)
	p.retired[id] = retiree{now, m.addresses, maps.Clone(m.groups)}
}

// retiredAddresses returns the addresses and host names by which peers knew the retired members.
func (v *systemView) retiredAddresses() map[string]bool {
	gone := map[string]bool{}
	for _, p := range v.parts {
		for id, r := range p.retired {
			if len(r.addresses) == 0 && id.label == "" {
				gone[strings.ToLower(id.host)] = true
			}
			for _, address := range r.addresses {
				gone[address] = true
			}
		}
	}
	return gone
}

// dropRemoved notes that the retired have lost their votes, once the group counts none of them.
func (g *group) dropRemoved(view *systemView) {
	if g.size.retired > 0 {
		return
	}
	for _, p := range view.parts {
		for _, r := range p.retired {
			delete(r.votes, g.name)
		}
	}
}

// unremoved tells of retired voters that the group's own configuration still counts.
// If it has dropped only some of them, nothing says which.
func (g *group) unremoved(view *systemView) causes {
	var names []string
	for _, p := range view.parts {
		for id, r := range p.retired {
			if r.votes[g.name] {
				names = append(names, view.nameOf(p, id))
			}
		}
	}
	if int64(len(names)) != g.size.retired {
		return counting(VotersRetired, g.size.retired, 0).when(g.size.retired > 0)
	}
	slices.Sort(names)
	return naming(VotersRetired, names, "")
}

// Acknowledge clears the news that a system may have lost data, and reports whether there was any.
func (j *Judge) Acknowledge(a Acknowledgement) bool {
	c := j.clusters[a.Cluster]
	if c == nil {
		return false
	}
	at, known := c.findPart(a.Instance)
	if !known || c.parts[at].loss.pending == nil {
		return false
	}
	c.parts[at].loss.pending = nil
	return true
}
