package health

import (
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// systemPart is the members of a grid system that lie in one Ganglia cluster,
// which is usually all of them. A system's first part keeps what is known of the whole.
type systemPart struct {
	cluster, instance string
	identity          string // its members' System fact
	size              int64  // how many members they last said the system has
	members           map[memberID]*member
	retired           map[memberID]retiree
	visible, changed  bool
	unlisted          timer

	// Of the cluster, at its last poll.
	polled    int64
	lastHeard int64 // from any host that is up
	hosts     int

	system
}

// member is a process that is expected.
type member struct {
	poll   *memberPoll // nil when no gmond lists its facts
	claims *claims     // at the second being judged; nil when nothing is known

	groups    map[string]bool // where it has a place, and whether with a vote
	duty      string          // the last that it stated
	addresses []string        // the last that it stated
	reached   bool            // a peer's agent has got through to it, so silence means something

	// novel is true until it is first judged. Facts that were already stale by
	// then still tell what the system once was.
	novel   bool
	refused bool // its facts were past the limit on groups
	// wasUnheard is set if nothing was known of it just before the second being judged.
	wasUnheard bool

	firstSeen     int64
	hasRun        bool  // it has been seen up and running
	arrived       int64 // when that first was, if gmetad had seen the system without it
	cameUp        int64 // when its process came up, until it has found its peers
	founder       bool  // it ran before the system was through its start
	hostSilent    bool  // nothing comes from its machine, while others in the cluster are heard
	holder        bool  // it held data when its store was last safe
	retiringUntil int64 // it was retired while up, which takes effect if it stops by then
}

func newSystemPart(cluster, instance string) *systemPart {
	return &systemPart{
		cluster: cluster, instance: instance,
		members: map[memberID]*member{}, retired: map[memberID]retiree{}, system: system{groups: map[string]*group{}},
	}
}

// hear takes in a poll's facts, and returns how many members were refused.
func (p *systemPart) hear(cluster *model.Cluster, polls map[memberID]*memberPoll, now int64) (refused int64) {
	p.visible, p.changed, p.polled, p.hosts, p.lastHeard = true, true, cluster.Polled, len(cluster.Hosts), 0
	for _, host := range cluster.Hosts {
		if host.Up {
			p.lastHeard = max(p.lastHeard, host.Heard)
		}
	}
	p.unlisted.held(len(polls) == 0, 0, now)
	for id, r := range p.retired {
		if poll := polls[id]; poll.upAfter(r.since) || poll == nil && now-r.since > forgetAfter {
			delete(p.retired, id)
		}
	}
	for id, m := range p.members {
		// A stock gmond can tear a value that it is writing out. The next poll repeats the changes.
		if old := m.poll; old != nil && old.timed && polls[id] != nil && !polls[id].timed && polls[id].polled-old.polled <= old.step+jitter {
			polls[id] = old
		}
		m.poll, m.refused = nil, false
	}
	for id, poll := range polls {
		if _, retired := p.retired[id]; retired {
			continue
		}
		if len(poll.latest.groups) > maxGroups {
			refused++
			if m := p.members[id]; m != nil {
				m.refused = true
			}
			continue
		}
		if p.members[id] == nil {
			p.members[id] = &member{groups: map[string]bool{}, novel: true}
		}
		p.members[id].poll = poll
	}
	p.identify()
	return refused
}

// upAfter reports whether the agent has said since then that the member is up.
func (p *memberPoll) upAfter(then int64) bool {
	return p != nil && !p.silent && p.latest.presence() == Up && p.latest.heard > then
}

// identify notes which system the members say they are in, and how large it is.
func (p *systemPart) identify() {
	var identity string
	var size int64
	for _, m := range p.members {
		if m.poll == nil || m.poll.silent || m.poll.latest.presence() == Unseen {
			continue
		}
		said := m.poll.latest
		if said.word(facts.Phase) != facts.Starting {
			identity = max(identity, said.text(facts.System))
		}
		size = max(size, said.lastCount(facts.Members), said.lastCount(facts.ExpectedMembers))
		for _, group := range said.groups {
			size = max(size, group.lastCount(facts.Voters))
		}
	}
	if identity != "" && identity != p.identity {
		p.identity, p.size = identity, 0
	}
	p.size = max(p.size, size)
}

// partial reports whether the rest of the system may be in other clusters. A
// part that is complete stands alone, as clones can share an identity: every
// etcd started with the default flags does.
func (p *systemPart) partial() bool {
	return p.identity != "" && int64(len(p.members)) != p.size
}

// handOver passes what is known of the whole system to the part that now comes first,
// if this one did. A loss of data stays where it was raised.
func (p *systemPart) handOver(head *systemPart) {
	if p.parts > 1 {
		known := p.system
		known.loss = head.loss
		head.system, head.changed = known, true
		p.system = system{groups: map[string]*group{}, loss: p.loss}
	}
}

// inSight reports whether a member's source still tells of it. Timed changes
// outlast a poll that fails, so for those the next poll is awaited.
func (p *systemPart) inSight(m *member, now int64) bool {
	if m.poll == nil {
		return p.visible
	}
	recent := now-m.poll.polled <= 2*m.poll.step+jitter
	return p.visible && m.poll.polled >= p.polled || recent && (p.visible || m.poll.timed)
}

// advance moves a member to a second of the replay.
func (p *systemPart) advance(m *member, at moment) {
	m.wasUnheard = m.claims == nil || m.claims.silent
	if m.poll == nil || !p.inSight(m, at.polled) {
		m.claims, m.hostSilent = nil, false
		return
	}
	wasDown := m.claims.presence() == Down
	m.claims = m.poll.claimsAt(at.now, at.last, m.claims)
	if m.novel {
		m.firstSeen = at.now
	}
	if m.claims.presence() == Up && (wasDown || m.novel && at.established && m.hasNewAgent()) {
		m.cameUp = at.now
	}
	if duty := strings.ToLower(m.claims.last[facts.Duty]); duty != "" {
		m.duty = duty
	}
	if addresses := strings.Fields(m.claims.word(facts.Address)); len(addresses) > 0 {
		m.addresses = addresses
	}
	restarting := m.poll.timed && at.now < m.poll.watchedFrom
	m.hostSilent = m.claims.silent && (m.poll.hostGone() && p.heardWithout(m.poll) || m.hostSilent && restarting)
}

// hostGone reports whether the whole machine has gone silent, and not only the sender of the facts.
func (p *memberPoll) hostGone() bool {
	return !p.agentStopped && (!p.hostUp || p.silent && p.hostHeard <= p.pulse+jitter)
}

// heardWithout reports whether the cluster has been heard since a member's machine last was.
func (p *systemPart) heardWithout(poll *memberPoll) bool {
	if poll.timed {
		return p.lastHeard > poll.hostHeard+jitter
	}
	return p.lastHeard > poll.hostHeard+heartbeatWait
}

// abandoned reports whether nothing is left to remember.
func (p *systemPart) abandoned(now int64) bool {
	return p.loss.pending == nil && (len(p.members)+len(p.retired) == 0 || p.unlisted.on && now-p.unlisted.since > forgetAfter)
}
