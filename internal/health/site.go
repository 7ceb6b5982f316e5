package health

import (
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// site is the part of a grid system that lies in one Ganglia cluster, which is
// usually all of it. The first site of a system holds the verdicts on the whole.
type site struct {
	cluster, instance string
	identity          string // its members' System fact
	size              int64  // how many members they last said the system has
	members           map[memberID]*member
	retired           map[memberID]int64 // since when
	visible, changed  bool
	unlisted          spell

	joined        int // sites in the system when it was last judged
	store         store
	groups        map[string]*group
	storeVerdict  *Partitions
	groupVerdicts []Raft
}

// member is a process that is expected.
type member struct {
	claims *claims         // nil when no gmond that answers lists its facts
	groups map[string]bool // where it has a seat, and whether with a vote
	duty   string          // the last that it stated
	// novel is true until it is first judged. Facts that were already stale by
	// then still tell what the system once was.
	novel   bool
	refused bool // its facts were past the limit on groups
}

func newSite(cluster, instance string) *site {
	return &site{
		cluster: cluster, instance: instance,
		members: map[memberID]*member{}, retired: map[memberID]int64{}, groups: map[string]*group{},
	}
}

// hear takes in a poll's facts, and returns how many members were refused.
func (s *site) hear(said map[memberID]*claims, now int64) (refused int64) {
	s.blind()
	s.visible = true
	s.unlisted.held(len(said) == 0, 0, now)
	for id, since := range s.retired {
		if c := said[id]; c.presence() == Up && c.heard > since || c == nil && now-since > forgetAfter {
			delete(s.retired, id)
		}
	}
	for id, c := range said {
		if _, retired := s.retired[id]; retired {
			continue
		}
		if len(c.groups) > maxGroups {
			refused++
			if m := s.members[id]; m != nil {
				m.refused = true
			}
			continue
		}
		if s.members[id] == nil {
			s.members[id] = &member{groups: map[string]bool{}, novel: true}
		}
		s.members[id].claims = c
		if duty := strings.ToLower(c.last[facts.Duty]); duty != "" {
			s.members[id].duty = duty
		}
	}
	s.identify()
	return refused
}

// identify notes which system the members say they are in, and how large it is.
func (s *site) identify() {
	var identity string
	var size int64
	for _, m := range s.members {
		if m.claims.presence() == Unseen {
			continue
		}
		identity = max(identity, m.claims.text(facts.System))
		size = max(size, m.claims.lastCount(facts.Members), m.claims.lastCount(facts.ExpectedMembers))
		for _, said := range m.claims.groups {
			size = max(size, said.lastCount(facts.Voters))
		}
	}
	if identity != "" && identity != s.identity {
		s.identity, s.size = identity, 0
	}
	s.size = max(s.size, size)
}

// partial reports whether the rest of the system may be in other clusters. A
// site that is complete stands alone, as clones can share an identity: every
// etcd started with the default flags does.
func (s *site) partial() bool {
	return s.identity != "" && len(s.members) > 0 && int64(len(s.members)) != s.size
}

func (s *site) blind() {
	s.visible, s.changed = false, true
	for _, m := range s.members {
		m.claims, m.refused = nil, false
	}
}

// abandoned reports whether nothing is left to remember.
func (s *site) abandoned(now int64) bool {
	return len(s.members)+len(s.retired) == 0 || s.unlisted.on && now-s.unlisted.since > forgetAfter
}

// retire stops expecting the members on a host, or all if it is "", and reports whether there were any.
func (s *site) retire(host string, now int64) (found bool) {
	for id := range s.members {
		if host == "" || host == id.host || host == id.name() {
			delete(s.members, id)
			s.retired[id], found = now, true
		}
	}
	return found
}

// relearn drops the sizes known from history, so that they are taken from the present.
func (s *site) relearn() {
	s.size, s.store.largest, s.changed = 0, 0, true
	for _, g := range s.groups {
		g.largest = 0
	}
}

func (id memberID) name() string {
	if id.label == "" {
		return id.host
	}
	return id.host + "@" + id.label
}
