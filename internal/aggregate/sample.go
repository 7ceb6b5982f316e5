package aggregate

import (
	"cmp"
	"fmt"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// slot is what is known of one metric's sender, and where its values go.
type slot struct {
	total    *total   // nil if it is not summed
	counter  *counter // nil unless it is one
	rhythm   *rhythm  // nil while it keeps to its TMAX
	column   int32    // in its host's rows
	repeats  uint8    // times that it has been seen to be sent again, up to textRepeats
	numeric  bool
	exported bool // it came from a Prometheus exporter
}

// sample decides what each of the host's metrics stands at, and totals and records
// it. previous lines up with them.
func (a *Aggregator) sample(p *part, h *host, previous []model.Metric, taken sampling) {
	before := h.sampled
	h.sampled = taken.moment
	counted := !taken.recorded[h.Host]
	recorded := counted && a.recorder.beginHost(h)
	for i := range h.slots {
		s, metric := &h.slots[i], &h.Metrics[i]
		age := taken.now - metric.Updated
		if last := &previous[i]; last.Descriptor != nil && !taken.stepped {
			quiet := before.now - last.Updated
			if gap := quiet + taken.steady - before.steady - age; gap > sendJitter && s.noteSend(metric.Descriptor, gap, quiet) {
				a.memory.noteRhythm(p.seriesOf(h, metric.Name), metric.Descriptor, s.rhythm, taken.now)
			}
		}
		metric.Stale = metric.Stale || s.stopped(metric.Descriptor, age-h.Poll.Waited)
		if !s.numeric {
			continue
		}
		if s.counter != nil {
			p.rate(h, s, metric, taken)
		}
		value := row.Parse(metric.Value)
		if s.total != nil && counted {
			s.total.add(metric, value, s.counter)
		} else if s.total != nil {
			s.total.use(metric)
		}
		if recorded && !metric.Stale {
			a.recorder.metric(s, metric, value)
		}
	}
}

// rate gives a counter's metric its rate.
func (p *part) rate(h *host, s *slot, metric *model.Metric, taken sampling) {
	c := s.counter
	next := reading{metric.Value, taken.steady - (taken.now - metric.Updated), cmp.Or(h.senders[metric.Name], h.IP), h.Started, taken.stepped}
	if next.mistimed {
		next.sent = taken.steady
	}
	if taken.isNew {
		c.observe(next, metric.Slope, max(patience(metric.Descriptor, s.rhythm), model.HeartbeatSteps*taken.step))
	}
	if metric.Stale {
		c.seconds, c.counted = 0, false
	}
	metric.Rate, metric.Rated = c.rate()
	if c.erratic() && !metric.Stale {
		p.complain(fmt.Sprintf("The counter %.100q of host %.100q in %.100q falls and leaps back, so it has no rate. "+
			"Look for two senders under one name, or send it with slope both.", metric.Name, h.Name, p.group.name))
	}
}

func (p *part) seriesOf(h *host, metric string) model.Series {
	return model.Series{Cluster: p.group.name, Host: h.key, Metric: metric}
}

// awaitLost keeps sums unknown while they lack values that a source has lost, as
// a gmond does when it restarts, and that have had no time to come again.
func (p *part) awaitLost(h *host, now int64) {
	if !h.lost {
		return
	}
	h.lost = false
	for _, metric := range h.Metrics[len(h.slots):] {
		if h.Up && metric.Numeric() && !model.FromExporter(metric.Name) && now-metric.Updated <= patience(metric.Descriptor, nil) {
			p.totals.await(metric.Name)
			h.lost = true
		}
	}
}
