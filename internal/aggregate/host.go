package aggregate

import (
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// host is a host's published form, and what makes its next poll cheap.
type host struct {
	*model.Host
	key     string
	owner   *part             // the source that it is taken from
	report  *model.Host       // from the poll being committed
	senders map[string]string // the addresses of those of its metrics that come from another than its own
	hidden  bool              // it is a child grid's
	faded   bool              // its source no longer lists it
	lost    bool              // its source lost most of its metrics at once

	// slots line up with the host's Current metrics. While polls list the same
	// descriptors in the same order, a sample needs no lookup at all.
	slots   []slot
	sampled moment
	shape   *row.Shape
	// recorded is the time of its last row, or 0 if its series have ended.
	recorded int64
	// parked is a linked host as it was last up. It may be down for less than a step, which is no reason to lose its rates.
	parked *host
}

func expired(metric model.Metric, now int64) bool {
	return model.Expired(now-metric.Updated, metric.DMax)
}

func sameDescriptor(x, y model.Metric) bool { return x.Descriptor == y.Descriptor }

// updateHost replaces the host with its report and, if it is up, samples it.
func (a *Aggregator) updateHost(p *part, h *host, taken sampling) {
	next := h.report
	if taken.recorded[next] {
		h.recorded = 0 // Nor is its end recorded.
	}
	if !next.Up {
		if p.isLinked() && h.slots != nil {
			h.parked = &host{Host: h.Host, slots: h.slots}
		}
		a.unbind(h)
	}
	h.faded, next.Poll = false, model.HostPoll{Time: taken.now, LocalTime: p.LocalTime, Step: taken.step, Waited: next.Poll.Waited, Linked: next.Poll.Linked}
	listed := slices.DeleteFunc(next.Metrics, func(m model.Metric) bool { return expired(m, taken.now) })

	previous, lingering := h.Metrics[:len(h.slots)], h.Metrics[len(h.slots):]
	if !slices.EqualFunc(listed, previous, sameDescriptor) {
		had, lingered := len(previous), len(lingering)
		listed, previous, lingering = a.rebind(p, h, listed)
		h.lost = h.lost || 2*(len(lingering)-lingered) > had && len(lingering)-lingered > 1
	}
	next.Metrics = appendLingering(listed, lingering, taken.now)
	next.Lingering = len(next.Metrics) - len(listed)
	a.replace(h, next)
	if next.Up {
		if h.parked != nil {
			h.continueCounters(h.parked)
			h.parked = nil
		}
		a.sample(p, h, previous, taken)
	}
	p.awaitLost(h, taken.now)
}

func (a *Aggregator) replace(h *host, next *model.Host) {
	a.count(h, 0, len(next.Metrics)-len(h.Metrics))
	h.Host = next
}

// appendLingering adds metrics that are no longer listed, until their DMAX passes.
func appendLingering(to, metrics []model.Metric, now int64) []model.Metric {
	to = slices.Grow(to, len(metrics))
	for _, metric := range metrics {
		if !expired(metric, now) {
			metric.Stale, metric.Rated = true, false
			to = append(to, metric)
		}
	}
	return to
}

// rebind matches a changed list of metrics to what the host had, by name. It
// returns those accepted, their previous readings, and those no longer listed.
func (a *Aggregator) rebind(p *part, h *host, listed []model.Metric) (accepted, previous, lingering []model.Metric) {
	held := make(map[string]int, len(h.Metrics))
	for i, metric := range h.Metrics {
		held[metric.Name] = i
	}
	listed = distinct(listed)
	accepted, previous = listed[:0], make([]model.Metric, 0, len(listed))
	slots := make([]slot, 0, len(listed))
	added := 0
	for _, metric := range listed {
		at, known := held[metric.Name]
		if !known {
			if !h.hidden && !a.admit(&a.counters.series, a.settings.Limits.Metrics, added) {
				continue
			}
			added++
		}
		delete(held, metric.Name)
		if metric.Provisional && known {
			metric.Descriptor = h.Metrics[at].Descriptor
		}
		if peer := p.totals.described[metric.Name]; metric.Provisional && peer != nil {
			metric.Descriptor = peer
		}
		var last model.Metric
		var bound slot
		if known && at < len(h.slots) {
			last, bound, h.slots[at] = h.Metrics[at], h.slots[at], slot{}
		}
		accepted, previous = append(accepted, metric), append(previous, last)
		if h.report.Up {
			slots = append(slots, a.bind(p, h, metric.Descriptor, last.Descriptor, bound))
		}
	}
	for _, metric := range h.Metrics {
		if _, unlisted := held[metric.Name]; unlisted {
			metric.Value = strings.Clone(metric.Value) // Or it would hold on to a whole old poll.
			lingering = append(lingering, metric)
		}
	}
	h.slots = slots
	a.recorder.arrange(h, accepted)
	return accepted, previous, lingering
}

// distinct drops metrics of unknown types, and all but the newest of one name.
func distinct(metrics []model.Metric) []model.Metric {
	index := make(map[string]int, len(metrics))
	kept := metrics[:0]
	for _, metric := range metrics {
		switch at, repeated := index[metric.Name]; {
		case !metric.KnownType() || metric.Name == "":
		case !repeated:
			index[metric.Name] = len(kept)
			kept = append(kept, metric)
		case metric.Updated > kept[at].Updated:
			kept[at] = metric
		}
	}
	return kept
}

// bind returns the metric's slot, given the description and the slot that it had.
func (a *Aggregator) bind(p *part, h *host, d, was *model.Descriptor, s slot) slot {
	if was == nil {
		s.rhythm = a.memory.rhythm(p.seriesOf(h, d.Name))
	}
	if s.rhythm != nil {
		s.repeats = textRepeats
	}
	if !d.Numeric() {
		return slot{rhythm: s.rhythm, repeats: s.repeats}
	}
	// An exporter's series describe one target each, and PromQL can add them up.
	if s.numeric, s.exported = true, model.FromExporter(d.Name); !s.exported {
		s.total = p.totals.of(d)
	}
	if !d.Slope.IsRate() {
		s.counter = nil
	} else if s.counter == nil || was.Units != d.Units {
		s.counter = new(counter)
	}
	return s
}

// unbind stops sampling a host.
func (a *Aggregator) unbind(h *host) {
	h.slots, h.shape = nil, nil
	a.recorder.endHost(h)
}

// fade ages a host that its source no longer lists. It is not sampled, and goes
// down when its heartbeats are overdue.
func (a *Aggregator) fade(p *part, h *host, now int64) {
	a.unbind(h)
	next := *h.Host
	next.Up = next.Up && !next.Transient && model.Alive(now-next.Heard, next.TMax)
	if !h.faded || slices.ContainsFunc(next.Metrics, func(m model.Metric) bool { return expired(m, now) }) {
		next.Metrics = appendLingering(nil, next.Metrics, now)
	}
	next.Lingering = len(next.Metrics)
	h.faded, h.lost = true, true
	a.replace(h, &next)
	p.awaitLost(h, now)
}
