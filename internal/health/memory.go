package health

import (
	"cmp"
	"maps"
	"slices"
)

// MemoryVersion is the version of Memory that this release writes.
// Version 2 only added fields, so version 1 reads as it is.
const MemoryVersion = 2

// longAgo stands for a time that was not kept.
const longAgo = 1

// Memory is whom a Judge expects, in a form to keep as JSON across restarts.
// It changes only with membership, leadership and losses of data.
type Memory struct {
	Version  int             `json:"version"`
	Clusters []clusterMemory `json:"clusters"`
}

type clusterMemory struct {
	Name    string   `json:"name"`
	Source  string   `json:"source"`
	Hosts   []string `json:"hosts,omitempty"`
	Retired []string `json:"retired,omitempty"`
	// RetiredAt has the hosts that were retired while they seemed up.
	RetiredAt map[string]int64 `json:"retired_at,omitempty"`
	Systems   []systemMemory   `json:"systems,omitempty"`
}

type systemMemory struct {
	Instance    string `json:"instance"`
	Identity    string `json:"identity,omitempty"`
	Size        int64  `json:"size,omitempty"`
	Partitioned bool   `json:"partitioned,omitempty"`
	sizeMemory
	Loss    *lossMemory            `json:"loss,omitempty"`
	Members []memberMemory         `json:"members"`
	Groups  map[string]groupMemory `json:"groups,omitempty"`
}

type sizeMemory struct {
	Largest int64 `json:"largest,omitempty"`
	Stated  int64 `json:"stated,omitempty"`
	Retired int64 `json:"retired,omitempty"`
}

func (m sizeMemory) restore() expectedSize { return expectedSize{m.Largest, m.Stated, m.Retired} }

func (e expectedSize) memory() sizeMemory { return sizeMemory{e.largest, e.stated, e.retired} }

type lossMemory struct {
	Pending  []Cause `json:"pending,omitempty"`
	Since    int64   `json:"since,omitempty"`
	Reported string  `json:"reported,omitempty"`
	Told     int64   `json:"told,omitempty"`
	Backups  int64   `json:"backups,omitempty"`
	Holders  int64   `json:"holders,omitempty"`
}

type memberMemory struct {
	Host          string          `json:"host"`
	Label         string          `json:"label,omitempty"`
	Duty          string          `json:"duty,omitempty"`
	Votes         map[string]bool `json:"votes,omitempty"`
	Retired       int64           `json:"retired,omitempty"`
	Addresses     []string        `json:"addresses,omitempty"`
	Reached       bool            `json:"reached,omitempty"`
	Holder        bool            `json:"holder,omitempty"`
	RetiringUntil int64           `json:"retiring_until,omitempty"`
}

type groupMemory struct {
	Configured int64 `json:"configured,omitempty"`
	sizeMemory
	Term      uint64 `json:"term,omitempty"`
	Leader    string `json:"leader,omitempty"`
	Elections int64  `json:"elections,omitempty"`
}

// NewJudge returns a Judge that expects what an earlier one did. The zero Memory expects nothing.
func NewJudge(saved Memory) *Judge {
	j := &Judge{clusters: map[string]*cluster{}}
	for _, memory := range saved.Clusters {
		c := &cluster{name: memory.Name, source: memory.Source}
		for i, name := range slices.Concat(memory.Hosts, memory.Retired) {
			h := &expectedHost{Host: Host{Name: name}, retired: i >= len(memory.Hosts)}
			if h.retiredAt = memory.RetiredAt[name]; h.retiredAt != 0 {
				h.known = Up
			} else if h.retired {
				h.retiredAt = longAgo
			}
			c.roster.hosts = append(c.roster.hosts, h)
		}
		slices.SortFunc(c.roster.hosts, func(a, b *expectedHost) int { return cmp.Compare(a.Name, b.Name) })
		for _, system := range memory.Systems {
			c.parts = append(c.parts, system.restore(c.name))
		}
		j.clusters[c.name] = c
	}
	j.sort()
	return j
}

func (memory systemMemory) restore(cluster string) *systemPart {
	p := newSystemPart(cluster, memory.Instance)
	p.identity, p.size = memory.Identity, memory.Size
	p.store = store{partitioned: memory.Partitioned, size: memory.sizeMemory.restore(), startup: startup{over: true}}
	p.established = true
	if l := memory.Loss; l != nil {
		p.loss = dataLoss{pending: l.Pending, since: l.Since, reported: l.Reported, told: l.Told, backups: l.Backups, holders: l.Holders}
	}
	for _, m := range memory.Members {
		id := memberID{m.Host, m.Label}
		if m.Retired != 0 {
			p.retired[id] = retiree{m.Retired, m.Addresses, maps.Clone(m.Votes)}
			continue
		}
		p.members[id] = &member{
			duty: m.Duty, groups: map[string]bool{}, hasRun: true,
			addresses: m.Addresses, reached: m.Reached, holder: m.Holder, retiringUntil: m.RetiringUntil,
		}
		maps.Copy(p.members[id].groups, m.Votes)
	}
	for name, g := range memory.Groups {
		g.Stated = g.Configured // version 1 has only the second
		p.groups[name] = &group{
			configured: g.Configured, size: g.restore(), term: g.Term, leader: g.Leader, elections: g.Elections, startup: startup{over: true},
		}
	}
	return p
}

// Memory returns a copy of what the Judge has learnt.
func (j *Judge) Memory() Memory {
	saved := Memory{Version: MemoryVersion}
	for _, c := range j.order {
		memory := clusterMemory{Name: c.name, Source: c.source}
		for _, h := range c.roster.hosts {
			if h.retired {
				memory.Retired = append(memory.Retired, h.Name)
			} else if !h.transient {
				memory.Hosts = append(memory.Hosts, h.Name)
			}
			if h.retiredAt != 0 && h.known == Up {
				if memory.RetiredAt == nil {
					memory.RetiredAt = map[string]int64{}
				}
				memory.RetiredAt[h.Name] = h.retiredAt
			}
		}
		for _, p := range c.parts {
			memory.Systems = append(memory.Systems, p.memory())
		}
		saved.Clusters = append(saved.Clusters, memory)
	}
	return saved
}

func (p *systemPart) memory() systemMemory {
	memory := systemMemory{
		Instance: p.instance, Identity: p.identity, Size: p.size,
		Partitioned: p.store.partitioned, sizeMemory: p.store.size.memory(), Groups: map[string]groupMemory{},
	}
	if l := p.loss; l.pending != nil || l.reported != "" || l.told != 0 || l.holders > 0 {
		memory.Loss = &lossMemory{slices.Clone(l.pending), l.since, l.reported, l.told, l.backups, l.holders}
	}
	for id, m := range p.members {
		memory.Members = append(memory.Members, memberMemory{
			Host: id.host, Label: id.label, Duty: m.duty, Votes: maps.Clone(m.groups),
			Addresses: m.addresses, Reached: m.reached, Holder: m.holder, RetiringUntil: m.retiringUntil,
		})
	}
	for id, r := range p.retired {
		memory.Members = append(memory.Members, memberMemory{Host: id.host, Label: id.label, Retired: r.since, Addresses: r.addresses, Votes: maps.Clone(r.votes)})
	}
	slices.SortFunc(memory.Members, func(a, b memberMemory) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Label, b.Label))
	})
	for name, g := range p.groups {
		memory.Groups[name] = groupMemory{g.configured, g.size.memory(), g.term, g.leader, g.elections}
	}
	return memory
}
