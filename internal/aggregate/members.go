package aggregate

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/model"
)

// mergeHosts brings a group's hosts up to date with one source's list, and records and totals their metrics.
func (a *Aggregator) mergeHosts(p *part, listed []*model.Host, taken sampling) {
	p.complaints = nil
	reported := a.matchHosts(p, listed)
	a.takeOver(p, reported, taken.now)
	for _, h := range p.hosts {
		if h.report == nil {
			a.fade(p, h, taken.now)
		}
	}
	// They go in the source's order, as in stock a summary takes its first host's description.
	up, down := 0, 0
	for _, h := range reported {
		if h.owner != p {
			if startedApart(h.Host, h.report) {
				p.complainOfTwins(h.Host, h.report)
			}
		} else if a.updateHost(p, h, taken); h.Up {
			up++
		} else {
			down++
		}
		h.report = nil
	}
	// This is one pass, unless hosts have come or been respelt.
	slices.SortFunc(p.hosts, func(x, y *host) int { return strings.Compare(x.Name, y.Name) })
	a.dropExpired(p, taken.now)
	a.fadeUnreachable(p.group, taken.now)
	if p.summary = p.totals.finish(); p.isGrid {
		p.summary.Up, p.summary.Down = up, down
	}
}

// matchHosts gives each host that is listed its report, and returns them.
func (a *Aggregator) matchHosts(p *part, listed []*model.Host) []*host {
	reported := make([]*host, 0, len(listed))
	repeated := map[*host][]*model.Host{}
	for _, entry := range listed {
		switch h := a.hostFor(p, entry.Name); {
		case h == nil:
		case h.report == nil:
			reported, h.report, h.senders = append(reported, h), entry, nil
		default:
			repeated[h] = append(repeated[h], entry)
		}
	}
	for _, h := range reported {
		if others := repeated[h]; others != nil {
			h.report, h.senders = p.combine(h, append([]*model.Host{h.report}, others...))
		}
	}
	return reported
}

// takeOver moves to the part those hosts of other parts whose report is to be
// believed. A host that two sources list stays with one while that one sees it
// alive, so that it is sampled and counted once.
func (a *Aggregator) takeOver(p *part, reported []*host, now int64) {
	former := map[*part]bool{}
	for _, h := range reported {
		if h.owner != p && (!h.owner.reachable || (h.faded || !h.Up) && h.report.Heard > h.Heard) {
			h.slots = nil
			former[h.owner], h.owner, p.hosts = true, p, append(p.hosts, h)
		}
	}
	for other := range former {
		other.hosts = slices.DeleteFunc(other.hosts, func(h *host) bool { return h.owner != other })
		if !other.reachable {
			a.fadeAll(other, now)
		}
		a.renewShare(other)
	}
}

// fadeUnreachable ages the hosts whose own source is not answering, at most once a second.
func (a *Aggregator) fadeUnreachable(g *group, now int64) {
	if g.fadedAt == now {
		return
	}
	g.fadedAt = now
	for _, p := range g.parts {
		if !p.reachable && len(p.hosts)+len(p.summary.Awaited) > 0 {
			a.fadeAll(p, now)
			a.renewShare(p)
		}
	}
}

func (a *Aggregator) fadeAll(p *part, now int64) {
	for _, h := range p.hosts {
		a.fade(p, h, now)
	}
	a.dropExpired(p, now)
	p.summary.Awaited = p.totals.takeAwaited()
}

func (a *Aggregator) dropExpired(p *part, now int64) {
	a.dropHosts(p, func(h *host) bool {
		return h.faded && (model.Expired(now-h.Heard, h.DMax) || h.Transient || h.hidden && !h.Up)
	})
}

// hostFor finds or makes the named host. It returns nil if there is no room.
func (a *Aggregator) hostFor(p *part, name string) *host {
	key := name
	if a.options.FoldHostCase {
		key = strings.ToLower(name)
	}
	if p.isGrid { // Two children of one name may each have a cluster and a host of one name.
		key = p.source.status.Label + "/" + key
	}
	h := p.group.byKey[key]
	if h == nil && name != "" && (p.isGrid || a.admit(&a.counters.hosts, a.settings.Limits.Hosts, 0)) {
		h = &host{Host: &model.Host{Name: name}, key: key, owner: p, hidden: p.isGrid}
		p.group.byKey[key], p.hosts = h, append(p.hosts, h)
		a.count(h, 1, 0)
	}
	return h
}

// admit reports whether one more will fit beside those held and some extra,
// and counts the refusal if not.
func (a *Aggregator) admit(held *atomic.Int64, limit, extra int) bool {
	if limit > 0 && int(held.Load())+extra >= limit {
		a.counters.refused.Add(1)
		return false
	}
	return true
}

// count adds to the hosts and series held.
func (a *Aggregator) count(h *host, hosts, series int) {
	if !h.hidden {
		a.counters.hosts.Add(int64(hosts))
		a.counters.series.Add(int64(series))
	}
}

func (a *Aggregator) dropHosts(p *part, gone func(*host) bool) {
	p.hosts = slices.DeleteFunc(p.hosts, func(h *host) bool {
		if !gone(h) {
			return false
		}
		a.unbind(h)
		a.count(h, -1, -len(h.Metrics))
		delete(p.group.byKey, h.key)
		p.source.footprint.traces += float64(traceCost * oneIf(!h.hidden))
		return true
	})
}
