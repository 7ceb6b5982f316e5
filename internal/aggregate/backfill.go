package aggregate

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	fetch "github.com/ganglion/ganglion/internal/source"
)

// Past is the history that a backfill adds to. Times are seconds, and inclusive.
type Past interface {
	// Sampled lists when a host's metric has samples.
	Sampled(series model.Series, from, to int64) []int64
	// Sums returns what is kept of the sums of a cluster, or with no name of the grid, by metric.
	Sums(cluster string, from, to int64) map[string][]StoredSum
	// Readings returns the samples that some hosts of a cluster have at a time, by host and metric. A counter's is its rate, or NaN.
	Readings(cluster string, hosts func(string) bool, at int64) map[string]map[string]float64
	// Amend records rows in the place of some that the log's followers have had, and hides them from those.
	Amend(batches ...*row.Batch)
}

// StoredSum is a sum as history has it.
type StoredSum struct {
	Time  int64
	Value float64 // for a counter, the rate
	Hosts int
	Whole bool // otherwise it has no Value
}

// lookAhead is how many seconds of history a backfill reads at a time.
const lookAhead = 40 * linkStep

// Backfill takes the polls that linked sources' backlogs make up. A second aggregator takes them as
// it would any others, so that times, staleness, rates and sums are decided by the same code.
// It is not safe for concurrent use.
type Backfill struct {
	live, shadow *Aggregator
	past         Past

	// What history has until a time.
	until   int64
	sampled map[[2]string][]int64             // by cluster and host
	sums    map[string]map[string][]StoredSum // by cluster and metric
}

// Backfill begins one, which the caller must Close.
func (a *Aggregator) Backfill(past Past) *Backfill {
	a.mu.Lock()
	settings := a.settings
	a.mu.Unlock()
	settings.Sources = nil
	shadow := New(settings, Options{Recorder: a.options.Recorder, FoldHostCase: a.options.FoldHostCase, Budget: a.options.Budget, Log: slog.New(slog.DiscardHandler)})
	shadow.backfilling = true
	a.memory.mu.Lock()
	defer a.memory.mu.Unlock()
	shadow.memory.rhythms = maps.Clone(a.memory.rhythms)
	return &Backfill{live: a, shadow: shadow, past: past}
}

// Add takes the polls of one step, and returns their sources' hosts as they then stood. Steps come in order.
func (b *Backfill) Add(polls []fetch.Linked) *model.Grid {
	now := polls[0].Time
	if b.live.releaseUntil(now) || now > b.until {
		b.until, b.sampled, b.sums = now+lookAhead, map[[2]string][]int64{}, map[string]map[string][]StoredSum{}
	}
	owed := map[*source]bool{}
	for _, linked := range polls {
		if linked.Owed {
			b.markRecorded(linked, &linked.Document.Root)
		}
		b.shadow.commitLinked(linked, false)
		s := b.shadow.linked[linked.Label]
		if owed[s] = linked.Owed; !s.status.Reachable {
			b.live.options.Log.Warn("part of a backlog is lost", "source", linked.Label, "error", s.status.Error)
		}
	}
	for label, s := range b.shadow.linked {
		if _, polled := owed[s]; !polled && s.status.Reachable {
			b.shadow.commitLinked(fetch.Linked{Label: label, Poll: fetch.Poll{Err: errNoBacklog, Time: now}}, false)
		}
	}
	b.addSums(owed, now)
	return b.shadow.Grid()
}

// markRecorded finds the hosts that history has at this step already: from another source, or from before gmetad was restarted.
func (b *Backfill) markRecorded(linked fetch.Linked, grid *model.Grid) {
	for _, cluster := range grid.Clusters {
		for _, host := range cluster.Hosts {
			if linked.Recorded[host] {
				continue
			}
			times := b.timesOf(cluster.Name, host, linked.Time)
			if i, _ := slices.BinarySearch(times, cluster.LocalTime-linkStep+1); i < len(times) && times[i] < cluster.LocalTime+linkStep {
				linked.Recorded[host] = true
			}
		}
	}
	for _, child := range grid.Grids {
		if b.shadow.settings.Flatten {
			b.markRecorded(linked, child)
		}
	}
}

// timesOf goes by the host's newest number, which is surely in any row that it has.
func (b *Backfill) timesOf(cluster string, host *model.Host, now int64) []int64 {
	key := [2]string{cluster, host.Name}
	times, read := b.sampled[key]
	if read {
		return times
	}
	var newest *model.Metric
	for i := range host.Metrics {
		if m := &host.Metrics[i]; m.Numeric() && !m.Provisional && !m.Stale && (newest == nil || m.Updated > newest.Updated) {
			newest = m
		}
	}
	if newest != nil {
		// Its own rows of the steps before are no sign that this one is taken.
		times = b.past.Sampled(model.Series{Cluster: cluster, Host: host.Name, Metric: newest.Name}, now-linkStep+1, b.until+linkStep)
		b.sampled[key] = times
	}
	return times
}

// Close hands the counters' last readings on to the present, whose rates then have no gap either.
func (b *Backfill) Close() {
	b.live.mu.Lock()
	for _, g := range b.shadow.groups {
		if present := b.live.group(g.name); present != nil {
			for key, h := range g.byKey {
				if now := present.byKey[key]; now != nil && now.owner.isLinked() {
					now.continueCounters(h)
				}
			}
		}
	}
	b.live.mu.Unlock()
	for _, s := range b.shadow.linked {
		b.shadow.releaseFootprint(s)
	}
}

// continueCounters gives the counters the readings of the host's past, where those are the later.
func (h *host) continueCounters(past *host) {
	for i := range min(len(h.slots), len(past.slots)) {
		c, before := h.slots[i].counter, past.slots[i].counter
		if c != nil && before != nil && (c.last.text == "" || c.last.sent < before.last.sent) && h.Metrics[i].Descriptor == past.Metrics[i].Descriptor {
			*c = *before
		}
	}
}
