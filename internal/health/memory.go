package health

import (
	"cmp"
	"maps"
	"slices"
)

// MemoryVersion is the version of Memory that this release writes.
const MemoryVersion = 1

// Memory is whom a Judge expects, in a form to keep as JSON across restarts.
// It changes only with membership and leadership.
type Memory struct {
	Version  int             `json:"version"`
	Clusters []clusterMemory `json:"clusters"`
}

type clusterMemory struct {
	Name    string       `json:"name"`
	Source  string       `json:"source"`
	Hosts   []string     `json:"hosts,omitempty"`
	Retired []string     `json:"retired,omitempty"`
	Systems []siteMemory `json:"systems,omitempty"`
}

type siteMemory struct {
	Instance    string                 `json:"instance"`
	Identity    string                 `json:"identity,omitempty"`
	Size        int64                  `json:"size,omitempty"`
	Partitioned bool                   `json:"partitioned,omitempty"`
	Largest     int64                  `json:"largest,omitempty"`
	Members     []memberMemory         `json:"members"`
	Groups      map[string]groupMemory `json:"groups,omitempty"`
}

type memberMemory struct {
	Host    string          `json:"host"`
	Label   string          `json:"label,omitempty"`
	Duty    string          `json:"duty,omitempty"`
	Votes   map[string]bool `json:"votes,omitempty"`
	Retired int64           `json:"retired,omitempty"`
}

type groupMemory struct {
	Configured int64  `json:"configured,omitempty"`
	Largest    int64  `json:"largest,omitempty"`
	Term       uint64 `json:"term,omitempty"`
	Leader     string `json:"leader,omitempty"`
	Elections  int64  `json:"elections,omitempty"`
}

// NewJudge returns a Judge that expects what an earlier one did. The zero Memory expects nothing.
func NewJudge(saved Memory) *Judge {
	j := &Judge{clusters: map[string]*cluster{}}
	for _, memory := range saved.Clusters {
		c := &cluster{name: memory.Name, source: memory.Source}
		for i, name := range slices.Concat(memory.Hosts, memory.Retired) {
			c.roll.hosts = append(c.roll.hosts, &node{Host: Host{Name: name}, retired: i >= len(memory.Hosts)})
		}
		slices.SortFunc(c.roll.hosts, func(a, b *node) int { return cmp.Compare(a.Name, b.Name) })
		for _, system := range memory.Systems {
			c.sites = append(c.sites, system.restore(c.name))
		}
		j.clusters[c.name] = c
	}
	j.sort()
	return j
}

func (memory siteMemory) restore(cluster string) *site {
	s := newSite(cluster, memory.Instance)
	s.identity, s.size = memory.Identity, memory.Size
	s.store = store{partitioned: memory.Partitioned, largest: memory.Largest}
	for _, m := range memory.Members {
		id := memberID{m.Host, m.Label}
		if m.Retired != 0 {
			s.retired[id] = m.Retired
			continue
		}
		s.members[id] = &member{duty: m.Duty, groups: map[string]bool{}}
		maps.Copy(s.members[id].groups, m.Votes)
	}
	for name, g := range memory.Groups {
		s.groups[name] = &group{configured: g.Configured, largest: g.Largest, term: g.Term, leader: g.Leader, elections: g.Elections}
	}
	return s
}

// Memory returns a copy of what the Judge has learnt.
func (j *Judge) Memory() Memory {
	saved := Memory{Version: MemoryVersion}
	for _, c := range j.order {
		memory := clusterMemory{Name: c.name, Source: c.source}
		for _, n := range c.roll.hosts {
			if n.retired {
				memory.Retired = append(memory.Retired, n.Name)
			} else {
				memory.Hosts = append(memory.Hosts, n.Name)
			}
		}
		for _, s := range c.sites {
			memory.Systems = append(memory.Systems, s.memory())
		}
		saved.Clusters = append(saved.Clusters, memory)
	}
	return saved
}

func (s *site) memory() siteMemory {
	memory := siteMemory{
		Instance: s.instance, Identity: s.identity, Size: s.size,
		Partitioned: s.store.partitioned, Largest: s.store.largest, Groups: map[string]groupMemory{},
	}
	for id, m := range s.members {
		memory.Members = append(memory.Members, memberMemory{Host: id.host, Label: id.label, Duty: m.duty, Votes: maps.Clone(m.groups)})
	}
	for id, since := range s.retired {
		memory.Members = append(memory.Members, memberMemory{Host: id.host, Label: id.label, Retired: since})
	}
	slices.SortFunc(memory.Members, func(a, b memberMemory) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Label, b.Label))
	})
	for name, g := range s.groups {
		memory.Groups[name] = groupMemory{g.configured, g.largest, g.term, g.leader, g.elections}
	}
	return memory
}

// Retire stops expecting a member, and takes its system's size afresh from the
// present. The member is a host, or host@member. Without an instance the host
// is retired from the cluster and all its systems; without a member, all of the
// instance's members are. Whoever reports as up afterwards is expected again.
// Retire reports whether it found anyone, and shows in the next Observe.
func (j *Judge) Retire(cluster, instance, member string, now int64) (found bool) {
	c := j.clusters[cluster]
	if c == nil || instance == "" && member == "" {
		return false
	}
	if at, listed := c.roll.find(member); listed && instance == "" {
		c.roll.hosts[at].retired, found = true, true
	}
	for _, sites := range j.systems() {
		for _, s := range sites {
			if s.cluster == cluster && (instance == "" || instance == s.instance) && s.retire(member, now) {
				found = true
				for _, part := range sites {
					part.relearn()
				}
			}
		}
	}
	c.judged = c.judged && !found
	return found
}
