package notify

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/severity"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	// A group's first message goes at once. Each one after it waits twice as long as the last, until there is a calm.
	firstGap   = 5 * time.Second
	longestGap = 5 * time.Minute
	calm       = 10 * time.Minute
	// gatherFor is the longest that news waits for more of its kind that is known to be coming.
	gatherFor = 45 * time.Second
	// stormGroup stands for many groups in one message.
	stormGroup = "{}"
)

// message is what one receiver is told at one time.
type message struct {
	key    string         // its group, or its incident
	news   []*alert.Alert // firing or resolved
	still  []*alert.Alert // the rest of the group, which was told before and still fires
	repeat bool           // none of the news is new
}

// group is the entries that share a message.
type group struct {
	key        string
	owed       []*entry
	still      []*alert.Alert
	level      severity.Level
	bad, fresh bool // something owed is firing; is more than a repeat
	untried    bool // something owed has not failed yet
	recovering bool // good news is being held back for one that still fires
	busy       bool
	owedFrom   time.Time
	retry      time.Time
}

// pace is a group's recent messages.
type pace struct {
	last   time.Time
	streak int
}

// planner decides which messages to send, and when. It has no clock and does no I/O.
type planner struct {
	ledger
	overdue func(cluster string) []string
	allowed *rate.Limiter
	paces   map[string]pace

	wake    time.Time          // when to plan again, if nothing happens before
	dead    map[[2]string]bool // the clusters and hosts that have their alerts
	owed    int
	failing bool
}

// plan returns up to limit messages to send now. Each must be settled.
func (p *planner) plan(now time.Time, limit int) (messages []message) {
	p.wake = now.Add(time.Minute)
	maps.DeleteFunc(p.paces, func(_ string, pace pace) bool { return now.Sub(pace.last) > calm })
	if p.incidents {
		p.joinIncidents()
	}
	var untried, failed []*group
	for _, g := range p.groups(now) {
		switch at := p.dueAt(g, now); {
		case at.After(now):
			p.wakeBy(at)
		case g.untried:
			untried = append(untried, g)
		default:
			failed = append(failed, g)
		}
	}
	// What has failed is kept apart, as it may be the cause. It has also been paid for.
	room := int(p.allowed.TokensAt(now))
	for _, g := range p.merge(untried, min(room, p.crowd)) {
		if len(messages) == limit || !p.allowed.AllowN(now, 1) {
			p.wakeBy(now.Add(time.Second))
			break
		}
		messages = append(messages, p.dispatch(g, now))
	}
	for _, g := range p.merge(failed, p.crowd) {
		if len(messages) < limit {
			messages = append(messages, p.dispatch(g, now))
		}
	}
	return messages
}

func (p *planner) wakeBy(at time.Time) {
	if at.Before(p.wake) {
		p.wake = at
	}
}

// groups returns those that are owed something and have no message under way, the most urgent first.
func (p *planner) groups(now time.Time) []*group {
	p.owed, p.failing, p.dead = 0, false, map[[2]string]bool{}
	byKey := map[string]*group{}
	for _, e := range p.entries {
		if a := e.alert; a.Cause.Kind == alert.ByHost && a.State == alert.Firing {
			p.dead[[2]string{a.Cluster(), a.Host()}] = true
		}
		news := p.isNews(e)
		repeatAt, repeats := p.repeatAt(e)
		owed := news || repeats && !repeatAt.After(now)
		if !owed {
			e.failures, e.retry, e.owedFrom = 0, time.Time{}, time.Time{}
			if repeats {
				p.wakeBy(repeatAt)
			}
			if !e.sending && (!e.open() || e.alert.State != alert.Firing) {
				continue
			}
		}
		key := cmp.Or(e.Incident, e.group)
		g := byKey[key]
		if g == nil {
			g = &group{key: key}
			byKey[key] = g
		}
		g.busy = g.busy || e.sending
		if !owed {
			g.still, g.recovering = append(g.still, e.alert), g.recovering || e.alert.Ended != 0
			continue
		}
		if p.failing = p.failing || e.failures > 0; news {
			p.owed++
		}
		if e.owedFrom.IsZero() {
			e.owedFrom = now
		}
		g.add(e, news)
	}
	groups := slices.DeleteFunc(slices.Collect(maps.Values(byKey)), func(g *group) bool { return g.busy || g.owed == nil || p.closeQuietly(g, now) })
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(b.urgency()-a.urgency(), a.owedFrom.Compare(b.owedFrom), strings.Compare(a.key, b.key))
	})
	return groups
}

func (g *group) add(e *entry, news bool) {
	if g.owed == nil || e.owedFrom.Before(g.owedFrom) {
		g.owedFrom = e.owedFrom
	}
	if g.owed == nil || e.retry.Before(g.retry) {
		g.retry = e.retry
	}
	g.owed = append(g.owed, e)
	g.level = max(g.level, severity.Of(e.alert.Severity()))
	g.bad, g.fresh, g.untried = g.bad || e.alert.State == alert.Firing, g.fresh || news, g.untried || e.failures == 0
}

func (g *group) urgency() int {
	if g.bad && g.fresh {
		return 1 + int(g.level)
	}
	return 0
}

// dueAt returns the earliest time for a group's next message.
func (p *planner) dueAt(g *group, now time.Time) time.Time {
	first := g.owed[0].alert
	if !g.untried || p.relay || p.program && first.Cause.Kind == alert.ByVerdict {
		return g.retry
	}
	coming := g.bad && g.fresh && first.Cause.Kind == alert.ByHost && p.moreAreDying(first.Cluster()) || !g.bad && g.recovering
	if coming && now.Sub(g.owedFrom) < gatherFor {
		return now.Add(time.Second)
	}
	pace := p.paces[g.key]
	if pace.streak == 0 {
		return now
	}
	return pace.last.Add(outbound.Backoff{First: firstGap, Longest: longestGap}.After(pace.streak - 1))
}

// moreAreDying reports whether silent hosts have yet to get their alerts. Those of a rack
// that lost power are judged dead one by one, as their heartbeats were not in step.
func (p *planner) moreAreDying(cluster string) bool {
	return slices.ContainsFunc(p.overdue(cluster), func(host string) bool { return !p.dead[[2]string{cluster, host}] })
}

// merge makes one group of many, if there are more than there is room for. An incident that is open stays apart.
func (p *planner) merge(groups []*group, room int) []*group {
	var apart, loose []*group
	for _, g := range groups {
		if g.owed[0].Incident != "" {
			apart = append(apart, g)
		} else {
			loose = append(loose, g)
		}
	}
	if len(loose) <= max(room, 1) {
		return groups
	}
	storm := &group{key: stormGroup}
	for _, g := range loose {
		storm.owed, storm.fresh = append(storm.owed, g.owed...), storm.fresh || g.fresh
	}
	return append([]*group{storm}, apart...)
}

// dispatch makes a group's message.
func (p *planner) dispatch(g *group, now time.Time) message {
	// What is new goes first, where a receiver that refuses some other alert is sure to get it.
	slices.SortFunc(g.owed, func(a, b *entry) int {
		return cmp.Or(a.failures-b.failures, strings.Compare(a.group, b.group), byPlace(a.alert, b.alert))
	})
	owed, whole := g.owed, p.batch == 0 || len(g.owed) <= p.batch
	if !whole {
		owed = owed[:p.batch]
	}
	if p.incidents && owed[0].Incident == "" {
		p.openIncident(g.key, owed)
	}
	m := message{key: cmp.Or(owed[0].Incident, g.key), still: slices.SortedFunc(slices.Values(g.still), byPlace), repeat: !g.fresh}
	for _, e := range owed {
		e.sending, m.news = true, append(m.news, e.alert)
		key := cmp.Or(e.Incident, e.group)
		if last := p.paces[key]; whole && g.fresh && e.failures == 0 && !last.last.Equal(now) {
			p.paces[key] = pace{now, last.streak + 1}
		}
	}
	return m
}

func byPlace(a, b *alert.Alert) int {
	return cmp.Or(strings.Compare(a.Host(), b.Host()), strings.Compare(a.Labels["group"], b.Labels["group"]), strings.Compare(a.ID, b.ID))
}
