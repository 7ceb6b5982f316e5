package schedule

import (
	"math"
	"slices"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/collect"
)

// group is a collection group, or all that one Poller reads.
type group struct {
	conf.Group
	polled   bool
	entries  []*entry
	byMetric map[*collect.Metric]*entry
	parts    []*part
	backlog  []*entry // of the latest poll, yet to be sent
	period   int64    // the longest time between sends

	collectAt  int64
	sendAt     int64
	describeAt int64 // when metadata is next repeated unasked
}

// part is a group's metrics from one module.
type part struct {
	group   *group
	worker  *worker
	wanted  []*collect.Metric // never changed in place, as a job may hold it
	samples []collect.Sample

	behind  bool // it has metrics that have never been collected
	busy    bool
	started int64
	missed  bool // the group was sent while it was busy
}

func pollerGroup(w *worker) *group {
	interval := max(w.Poller.Interval(), time.Second)
	g := &group{Group: conf.Group{CollectEvery: interval, TimeThreshold: interval}, polled: true, sendAt: never}
	g.partOf(w)
	return g
}

func (g *group) partOf(w *worker) *part {
	if i := slices.IndexFunc(g.parts, func(p *part) bool { return p.worker == w }); i >= 0 {
		return g.parts[i]
	}
	g.parts = append(g.parts, &part{group: g, worker: w})
	return g.parts[len(g.parts)-1]
}

// waiting reports whether a send should wait for a module. None gets over a second.
func (g *group) waiting(now int64) bool {
	return slices.ContainsFunc(g.parts, func(p *part) bool { return p.busy && p.started == now })
}

// owe has a metric described with its next value. A Poller's next value is that
// of its next poll, because an old one sent again would look fresh.
func (g *group) owe(e *entry) {
	e.described = false
	if !g.polled {
		g.sendAt = 0
	}
}

// collect starts the collections that are due.
func (s *Scheduler) collect(g *group) {
	due, every := s.now >= g.collectAt, seconds(g.CollectEvery)
	if g.CollectOnce {
		every = g.period // to try again for what could not be read
	}
	if due {
		g.collectAt = s.now - s.now%every + every
	}
	deadline := max(min(every, listPeriod), leastDeadline)
	if g.polled {
		if slow, ok := g.parts[0].worker.Poller.(collect.Slow); ok {
			deadline = max(deadline, seconds(slow.Timeout())+leastDeadline)
		}
	}
	for _, p := range g.parts {
		switch {
		case !p.behind && (!due || g.CollectOnce && g.complete(p)), len(p.wanted) == 0 && !g.polled:
		case !p.busy:
			p.behind, p.busy, p.started = false, true, s.now
			p.worker.jobs <- job{part: p, wanted: p.wanted, samples: p.samples[:0], deadline: deadline}
		case due && s.now > p.started+deadline:
			s.Counters.ModuleFailures.Add(1)
			s.Log.Warn("a module is not answering; its metrics are left out until it does", "module", p.worker.Name, "seconds", s.now-p.started)
		}
	}
}

func (g *group) complete(p *part) bool {
	return !slices.ContainsFunc(g.entries, func(e *entry) bool { return e.part == p && !e.known })
}

func (s *Scheduler) collected(r result) {
	p, g := r.part, r.part.group
	p.busy = false
	if g.polled {
		s.sendBacklog(g, len(g.backlog))
		s.follow(g, r.samples)
	} else {
		p.samples = r.samples
	}
	urgent := g.record(p, r.samples, s.now)
	switch {
	case g.polled:
		s.sendPoll(g)
	case p.missed:
		p.missed = false
		s.sendPart(p, s.repeats())
	case urgent:
		g.sendAt = 0
	}
}

// record stores a part's readings, and reports whether they must be sent at once.
func (g *group) record(p *part, samples []collect.Sample, now int64) (urgent bool) {
	lastChance := now+seconds(g.CollectEvery) > g.sendAt // The group is due before the next reading.
	for _, sample := range samples {
		if e := g.byMetric[sample.Metric]; e != nil {
			moved := e.threshold >= 0 && e.Type != "string" && math.Abs(sample.Number-e.sample.Number) >= e.threshold
			urgent = urgent || moved || !e.known || e.counter && (lastChance || !e.described)
			e.sample, e.fresh, e.sendBy = sample, true, now+1 // The group may wait a second for another module.
		}
	}
	for _, e := range g.entries {
		if e.part == p {
			e.known, e.fresh = e.fresh, false
		}
	}
	return urgent
}

// follow makes a Poller's group hold the metrics of its latest poll.
func (s *Scheduler) follow(g *group, samples []collect.Sample) {
	if len(samples) == len(g.entries) && !slices.ContainsFunc(samples, func(sample collect.Sample) bool { return g.byMetric[sample.Metric] == nil }) {
		return
	}
	chosen := make([]Choice, len(samples))
	for i, sample := range samples {
		chosen[i] = Choice{Metric: sample.Metric, Threshold: -1}
	}
	before := g.byMetric
	s.fill(g, chosen, func(*collect.Metric) *worker { return g.parts[0].worker })
	s.index()
	for metric, e := range before {
		if metric.Transient && g.byMetric[metric] == nil {
			e.withdrawn, g.backlog = true, append(g.backlog, e)
		}
	}
}
