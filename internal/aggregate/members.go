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
	g := p.group
	reordered := false
	for _, report := range listed {
		if h := a.hostFor(p, report.Name); h != nil {
			h.report = combine(h.report, report)
		}
	}

	var sampled []*model.Host
	for _, h := range g.hosts {
		switch {
		case h.report != nil && h.yieldsTo(p):
			reordered = reordered || h.Name != h.report.Name || h.Heard == 0
			if a.updateHost(p, h, taken); h.Up {
				sampled = append(sampled, h.Host)
			}
		case h.owner == p || !h.owner.reachable:
			a.fade(h, taken.now)
		}
		h.report = nil
	}
	a.dropHosts(g, func(h *host) bool { return h.faded && model.Expired(taken.now-h.Heard, h.DMax) })
	if reordered {
		slices.SortFunc(g.hosts, func(x, y *host) int { return strings.Compare(x.Name, y.Name) })
	}
	if sums := p.totals.finish(); len(listed) > 0 {
		p.summary = model.Summary{Metrics: sums}
	}
	return sampled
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
		p.group.byKey[key], p.group.hosts = h, append(p.group.hosts, h)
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

// yieldsTo reports whether the part's report of the host is to be believed. A
// host that two sources list stays with one while that one sees it alive, so
// that it is sampled and counted once.
func (h *host) yieldsTo(p *part) bool {
	return h.owner == p || !h.owner.reachable || (h.faded || !h.Up) && h.report.Heard > h.Heard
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

func (a *Aggregator) dropHosts(g *group, gone func(*host) bool) {
	g.hosts = slices.DeleteFunc(g.hosts, func(h *host) bool {
		if !gone(h) {
			return false
		}
		a.unbind(h)
		a.counters.hosts.Add(-1)
		a.counters.series.Add(-int64(len(h.Metrics)))
		delete(g.byKey, h.key)
		return true
	})
}
