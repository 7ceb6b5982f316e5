package health

import (
	"cmp"
	"math"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// minFreshness spares senders with a tiny TMAX from every hiccup.
	minFreshness = 10
	// minPulse is how many seconds of changes may be lost in a row before the agent counts as silent.
	minPulse = 5
	// maxRelayDelay bounds the time that a gmetad between us and the gmond may add.
	maxRelayDelay = 60
	// jitter is how far a time worked out from whole-second ages may be from true.
	jitter = 2
)

// memberID names a member within a cluster: its host, and its label there if any.
type memberID struct{ host, label string }

func (id memberID) name() string {
	if id.label == "" {
		return id.host
	}
	return id.host + "@" + id.label
}

// memberPoll is what one poll found of one member: its last facts, and if its
// agent sends them, the changes that led to those.
type memberPoll struct {
	latest *claims

	polled, step int64 // of its source
	dumped       int64 // when the gmond gave out the facts
	hostHeard    int64
	hostUp       bool
	agentStopped bool // it said goodbye, so its silence says nothing of the machine
	linked       bool // its changes come as they happen
	hostIP       string

	timed       bool  // the agent sends changes
	silent      bool  // it has stopped
	pulse       int64 // when it last did
	watchedFrom int64 // when it began, or math.MinInt64 if that was long ago
	tracks      map[factKey]track
}

type factKey struct {
	group string
	fact  facts.Fact
}

// track is the recent changes of one fact.
type track struct {
	sent    int64
	changes []facts.Change
}

type namedMetric struct {
	name facts.Name
	*model.Metric
}

// readFacts gathers a cluster's facts, by instance and member.
func readFacts(cluster *model.Cluster) map[string]map[memberID]*memberPoll {
	found := map[string]map[memberID]*memberPoll{}
	for _, host := range cluster.Hosts {
		var byMember map[facts.Name][]namedMetric
		for i := range host.Metrics {
			if !strings.HasPrefix(host.Metrics[i].Name, facts.Prefix) {
				continue
			}
			if name, ok := facts.Parse(host.Metrics[i].Name); ok {
				if byMember == nil {
					byMember = map[facts.Name][]namedMetric{}
				}
				member := facts.Name{Instance: name.Instance, Member: name.Member}
				byMember[member] = append(byMember[member], namedMetric{name, &host.Metrics[i]})
			}
		}
		for member, metrics := range byMember {
			if found[member.Instance] == nil {
				found[member.Instance] = map[memberID]*memberPoll{}
			}
			found[member.Instance][memberID{host.Name, member.Member}] = newMemberPoll(cluster, host, metrics)
		}
	}
	return found
}

func newMemberPoll(cluster *model.Cluster, host *model.Host, metrics []namedMetric) *memberPoll {
	poll := cmp.Or(host.Poll, model.HostPoll{Time: cluster.Polled, LocalTime: cluster.LocalTime, Step: cluster.Step})
	p := &memberPoll{
		latest: &claims{silent: true, groups: map[string]*statement{}},
		polled: poll.Time, step: poll.Step, dumped: dumpTime(poll, host), hostHeard: host.Heard, hostUp: host.Up, hostIP: host.IP,
		agentStopped: host.Stopped, linked: poll.Linked,
	}
	p.readChanges(metrics)
	for _, metric := range metrics {
		if metric.name.Fact == facts.Changes {
			continue
		}
		limit := max(2*int64(metric.TMax), minFreshness)
		fresh := host.Up && p.dumped-metric.Updated <= limit
		if p.timed { // they speak for the time until the agent's last word, even if that is long past
			fresh = p.pulse-metric.Updated <= limit
		}
		about, fact := p.latest.group(metric.name.Group), metric.name.Fact
		about.last[fact], about.fresh[fact], about.sent[fact] = strings.TrimSpace(metric.Value), fresh, metric.Updated
		about.at = max(about.at, metric.Updated)
		p.latest.heard, p.latest.silent = max(p.latest.heard, metric.Updated), p.latest.silent && !fresh
	}
	return p
}

// dumpTime is when, on our clock, the gmond gave out the host's facts. That is
// before our poll if they came through another gmetad.
func dumpTime(poll model.HostPoll, host *model.Host) int64 {
	if host.Reported == 0 || poll.LocalTime < host.Reported {
		return poll.Time
	}
	dumped := host.Heard + poll.LocalTime - host.Reported
	return min(max(dumped, poll.Time-maxRelayDelay), poll.Time)
}

// readChanges takes each fact's track from the newest part that has one. Changes
// that cannot be read, or that are older than the other facts, leave the member untimed.
func (p *memberPoll) readChanges(metrics []namedMetric) {
	var newest, limit int64
	for _, metric := range metrics {
		newest = max(newest, metric.Updated)
		if metric.name.Fact != facts.Changes {
			continue
		}
		log, err := facts.ParseChanges(metric.Value)
		if err != nil {
			continue
		}
		if metric.name.Part == 0 {
			p.timed, p.pulse, limit = true, min(metric.Updated, p.dumped), max(2*int64(metric.TMax), minPulse)
			if p.watchedFrom = p.pulse - log.Watched; log.Watched >= int64(facts.Window.Seconds()) {
				p.watchedFrom = math.MinInt64
			}
		}
		if p.tracks == nil {
			p.tracks = map[factKey]track{}
		}
		for _, t := range log.Tracks {
			if key := (factKey{t.Group, t.Fact}); metric.Updated >= p.tracks[key].sent {
				p.tracks[key] = track{metric.Updated, t.Changes}
			}
		}
	}
	p.timed = p.timed && newest-p.pulse <= limit
	p.silent = p.timed && p.dumped-p.pulse > limit
	for key, t := range p.tracks {
		if !p.timed || p.pulse-t.sent > limit { // a part that is no longer sent
			delete(p.tracks, key)
		}
	}
}

// nextChange returns the first second after the given one at which the member's claims differ, or limit.
func (p *memberPoll) nextChange(after, limit int64) int64 {
	consider := func(second int64) {
		if second > after {
			limit = min(limit, second)
		}
	}
	if !p.timed {
		consider(p.latest.heard)
		return limit
	}
	consider(p.watchedFrom)
	consider(p.recalledFrom())
	if p.silent {
		consider(p.pulse + 1)
	}
	for _, t := range p.tracks {
		for _, change := range t.changes {
			consider(t.sent - change.Age)
		}
	}
	return limit
}

// recalledFrom is the first second that the member's changes can tell of.
func (p *memberPoll) recalledFrom() int64 { return p.pulse - int64(facts.Window.Seconds()) }

// claimsAt returns what the member said at a second, given what it said just
// before, which may be nil. What the poll does not date holds from the replay's last second.
func (p *memberPoll) claimsAt(second int64, last bool, before *claims) *claims {
	switch {
	case !p.timed && (last || before == nil || second >= p.latest.heard):
		return p.latest
	case !p.timed:
		return before
	case second < p.watchedFrom || p.silent && second > p.pulse:
		return cmp.Or(before, p.latest).silenced()
	}
	// After a poll longer ago than the changes reach, a fact that they leave out had its value by where they begin.
	caughtUp := last || before != nil && before.heard < p.recalledFrom() && second >= p.recalledFrom()
	now := p.latest.clone()
	now.silent, now.heard = false, second
	for key := range p.tracks {
		now.group(key.group)
	}
	for group, said := range now.all {
		earlier := before.about(group)
		for fact := range facts.Count {
			if t, tracked := p.tracks[factKey{group, fact}]; tracked {
				t.apply(said, earlier, fact, second)
			} else if !caughtUp && earlier.text(fact) != "" && (said.sent[fact] > second || !fact.Timed()) {
				said.take(earlier, fact)
			}
		}
		if said.fresh[facts.Role] {
			said.at = second
		} else if !last && earlier == nil && before != nil && !before.silent && group != "" {
			delete(now.groups, group) // it had not joined this group yet
		}
	}
	return now
}

// apply turns the latest value of a fact into the one that it had at a second.
func (t track) apply(said, earlier *statement, fact facts.Fact, second int64) {
	count := 0
	for count < len(t.changes) && t.sent-t.changes[count].Age <= second {
		count++
	}
	switch {
	case count > 0:
		value := t.changes[count-1].Value
		// A count that only moved has its exact figure in the ordinary metric.
		if count == len(t.changes) && value != "" && said.fresh[fact] && !fact.Changed(value, said.last[fact]) {
			return
		}
		said.last[fact], said.fresh[fact] = cmp.Or(value, said.last[fact]), value != ""
	case earlier != nil:
		said.take(earlier, fact)
	default:
		said.fresh[fact] = false
	}
}

func (s *statement) take(from *statement, fact facts.Fact) {
	s.last[fact], s.fresh[fact], s.sent[fact] = from.last[fact], from.fresh[fact], from.sent[fact]
}

// about returns the statement about a group, or for "" about the member, or nil.
func (c *claims) about(group string) *statement {
	switch {
	case c == nil:
		return nil
	case group == "":
		return &c.statement
	}
	return c.groups[group]
}
