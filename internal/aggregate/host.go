package aggregate

import (
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
)

// host is a host's published form, and what makes its next poll cheap.
type host struct {
	*model.Host
	key    string
	owner  *part       // the source that it is taken from
	report *model.Host // from the poll being committed
	faded  bool        // its source no longer lists it

	// slots line up with the host's Current metrics. While polls list the same
	// descriptors in the same order, a sample needs no lookup at all.
	slots   []slot
	sampled int64
}

// slot is where one metric's values go. It is empty for text.
type slot struct {
	total    *total
	series   rrdstore.Series
	recorded bool // it has a series
}

func expired(metric model.Metric, now int64) bool {
	return model.Expired(now-metric.Updated, metric.DMax)
}

func sameDescriptor(x, y model.Metric) bool { return x.Descriptor == y.Descriptor }

// updateHost replaces the host with its report and, if it is up, samples it.
func (a *Aggregator) updateHost(p *part, h *host, taken sampling) {
	next := h.report
	if !next.Up {
		a.unbind(h)
	}
	h.faded, next.Poll = false, model.HostPoll{Time: taken.now, LocalTime: p.LocalTime, Step: taken.step}
	listed := slices.DeleteFunc(next.Metrics, func(m model.Metric) bool { return expired(m, taken.now) })

	previous, lingering := h.Metrics[:len(h.slots)], h.Metrics[len(h.slots):]
	if !slices.EqualFunc(listed, previous, sameDescriptor) {
		listed, previous, lingering = a.rebind(p, h, listed)
	}
	next.Metrics = appendUnexpired(listed, lingering, taken.now)
	next.Lingering = len(next.Metrics) - len(listed)
	a.replace(h, next)
	if next.Up {
		a.sample(h, previous, taken)
	}
}

func (a *Aggregator) replace(h *host, next *model.Host) {
	a.counters.series.Add(int64(len(next.Metrics) - len(h.Metrics)))
	h.Host = next
}

func appendUnexpired(to, metrics []model.Metric, now int64) []model.Metric {
	to = slices.Grow(to, len(metrics))
	for _, metric := range metrics {
		if !expired(metric, now) {
			to = append(to, metric)
		}
	}
	return to
}

// sample totals and records the host's metrics. previous lines up with them.
func (a *Aggregator) sample(h *host, previous []model.Metric, taken sampling) {
	seconds, joined := taken.since(h.sampled)
	h.sampled = taken.time
	for i, slot := range h.slots {
		if slot.total == nil {
			continue
		}
		metric := h.Metrics[i]
		slot.total.add(metric)
		if slot.recorded && taken.squeezed && metric.Slope.IsRate() {
			a.recorder.batch.Add(slot.series, "U")
		} else if slot.recorded {
			a.recorder.batch.Add(slot.series, metric.Value)
		}
		if joined && metric.Slope.IsRate() {
			if moved, ok := metric.Slope.Change(previous[i].Value, metric.Value); ok {
				slot.total.Rate += moved / seconds
				slot.total.Rated++
			}
		}
	}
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
			if !a.admit(&a.counters.series, a.settings.Limits.Metrics, added) {
				continue
			}
			added++
		}
		delete(held, metric.Name)
		if metric.Provisional && known {
			metric.Descriptor = h.Metrics[at].Descriptor
		}
		if peer := p.totals.byName[metric.Name]; metric.Provisional && peer != nil {
			metric.Descriptor = peer.Descriptor
		}
		var reading model.Metric
		var bound slot
		if known && at < len(h.slots) {
			reading, bound, h.slots[at] = h.Metrics[at], h.slots[at], slot{}
		}
		accepted, previous = append(accepted, metric), append(previous, reading)
		if h.report.Up {
			slots = append(slots, a.bind(p, h, metric.Descriptor, bound))
		}
	}
	for _, metric := range h.Metrics {
		if _, unlisted := held[metric.Name]; unlisted {
			metric.Value = strings.Clone(metric.Value) // Or it would hold on to a whole old poll.
			lingering = append(lingering, metric)
		}
	}
	a.unbind(h)
	h.slots = slots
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

// bind returns the metric's slot, given the one that it had.
func (a *Aggregator) bind(p *part, h *host, d *model.Descriptor, had slot) slot {
	switch {
	case !d.Numeric():
		a.release(had)
		return slot{}
	case had.recorded:
		return had
	}
	series, recorded := a.recorder.hostSeries(p.group.name, h.Name, d)
	return slot{total: p.totals.of(d), series: series, recorded: recorded}
}

func (a *Aggregator) release(s slot) {
	if s.recorded {
		a.recorder.tree.Store.Release(s.series)
	}
}

func (a *Aggregator) unbind(h *host) {
	for _, s := range h.slots {
		a.release(s)
	}
	h.slots = nil
}

// fade ages a host that its source no longer lists. It is not sampled, and goes
// down when its heartbeats are overdue.
func (a *Aggregator) fade(h *host, now int64) {
	a.unbind(h)
	next := *h.Host
	next.Up = next.Up && model.Alive(now-next.Heard, next.TMax)
	if slices.ContainsFunc(next.Metrics, func(m model.Metric) bool { return expired(m, now) }) {
		next.Metrics = appendUnexpired(nil, next.Metrics, now)
	}
	next.Lingering = len(next.Metrics)
	h.faded = true
	a.replace(h, &next)
}
