package aggregate

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/model"
)

// mergeHosts brings a group's hosts up to date with one source's list, records
// and totals their metrics, and returns the hosts that were sampled.
func (a *Aggregator) mergeHosts(p *part, listed []*model.Host, taken sampling) []*model.Host {
	reported := make([]*host, 0, len(listed))
	for _, report := range listed {
		if h := a.hostFor(p, report.Name); h != nil {
			if h.report == nil {
				reported = append(reported, h)
			}
			h.report = combine(h.report, report)
		}
	}
	a.takeOver(p, reported)
	for _, h := range p.hosts {
		if h.report == nil {
			a.fade(h, taken.now)
		}
	}
	// They go in the source's order, as in stock a summary takes its first host's units.
	var sampled []*model.Host
	for _, h := range reported {
		if h.owner == p {
			if a.updateHost(p, h, taken); h.Up {
				sampled = append(sampled, h.Host)
			}
		}
		h.report = nil
	}
	// This is one pass, unless hosts have come or been respelt.
	slices.SortFunc(p.hosts, func(x, y *host) int { return strings.Compare(x.Name, y.Name) })
	a.dropExpired(p, taken.now)
	a.fadeUnreachable(p.group, taken.now)
	if sums := p.totals.finish(); len(listed) > 0 {
		p.summary = model.Summary{Metrics: sums}
	}
	return sampled
}

// takeOver moves to the part those hosts of other parts whose report is to be
// believed. A host that two sources list stays with one while that one sees it
// alive, so that it is sampled and counted once.
func (a *Aggregator) takeOver(p *part, reported []*host) {
	former := map[*part]bool{}
	for _, h := range reported {
		if h.owner != p && (!h.owner.reachable || (h.faded || !h.Up) && h.report.Heard > h.Heard) {
			a.unbind(h)
			former[h.owner], h.owner, p.hosts = true, p, append(p.hosts, h)
		}
	}
	for other := range former {
		other.hosts = slices.DeleteFunc(other.hosts, func(h *host) bool { return h.owner != other })
		other.renewShare()
	}
}

// fadeUnreachable ages the hosts whose own source is not answering, at most once a second.
func (a *Aggregator) fadeUnreachable(g *group, now int64) {
	if g.fadedAt == now {
		return
	}
	g.fadedAt = now
	for _, p := range g.parts {
		if !p.reachable && len(p.hosts) > 0 {
			for _, h := range p.hosts {
				a.fade(h, now)
			}
			a.dropExpired(p, now)
			p.renewShare()
		}
	}
}

func (a *Aggregator) dropExpired(p *part, now int64) {
	a.dropHosts(p, func(h *host) bool { return h.faded && model.Expired(now-h.Heard, h.DMax) })
}

// hostFor finds or makes the named host. It returns nil if there is no room.
func (a *Aggregator) hostFor(p *part, name string) *host {
	key := name
	if a.options.FoldHostCase {
		key = strings.ToLower(name)
	}
	h := p.group.byKey[key]
	if h == nil && name != "" && a.admit(&a.counters.hosts, a.settings.Limits.Hosts, 0) {
		h = &host{Host: &model.Host{Name: name}, key: key, owner: p}
		p.group.byKey[key], p.hosts = h, append(p.hosts, h)
		a.counters.hosts.Add(1)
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

// combine makes one host of two with the same name, as gmond lists a machine
// once for each address that it sends from. The newer of everything wins.
func combine(first, second *model.Host) *model.Host {
	if first == nil {
		return second
	}
	if second.Heard > first.Heard {
		first, second = second, first
	}
	if second.Up || !first.Up {
		first.Metrics = append(first.Metrics, second.Metrics...)
	}
	if first.Started == 0 {
		first.Started, first.Location = second.Started, second.Location
	}
	return first
}

func (a *Aggregator) dropHosts(p *part, gone func(*host) bool) {
	p.hosts = slices.DeleteFunc(p.hosts, func(h *host) bool {
		if !gone(h) {
			return false
		}
		a.unbind(h)
		a.counters.hosts.Add(-1)
		a.counters.series.Add(-int64(len(h.Metrics)))
		delete(p.group.byKey, h.key)
		return true
	})
}
