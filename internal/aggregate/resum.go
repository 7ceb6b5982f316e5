package aggregate

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

// A backfill's aggregator sums only the hosts that history lacked. Those sums are added to what
// history has of each cluster, or if that is unknown to its other hosts' samples, and
// the grid's are then made afresh from its clusters'.

var errNoBacklog = errors.New("its backlog does not reach here")

func (a *Aggregator) group(name string) *group {
	if i, found := slices.BinarySearchFunc(a.groups, name, func(g *group, name string) int { return strings.Compare(g.name, name) }); found {
		return a.groups[i]
	}
	return nil
}

func (b *Backfill) addSums(owed map[*source]bool, now int64) {
	if !slices.Contains(slices.Collect(maps.Values(owed)), true) {
		return
	}
	present := b.live.Grid()
	described := map[string]model.Summary{}
	for part := range present.Parts() {
		described[part.Name] = part.Summary
	}
	amended := map[string]model.Summary{}
	for _, g := range b.shadow.groups {
		i := slices.IndexFunc(g.parts, func(p *part) bool { return owed[p.source] && p.reachable })
		if i < 0 {
			continue
		}
		at, added := g.parts[i].clock.sampled, g.summary()
		stored := b.stored(g.name, at, at, described[g.name], added)
		// Sums that were made elsewhere are whole, or not there at all.
		if len(added.Metrics) == 0 || len(stored.Metrics) > 0 && (g.parts[i].isGrid || g.parts[i].passedOn) {
			continue
		}
		rest := stored
		if len(stored.Metrics) == 0 || slices.ContainsFunc(stored.Metrics, isUnknownGauge) {
			afresh, whole := b.sumRecorded(g, at, summary.Merge(described[g.name], added))
			if !whole && len(stored.Metrics) == 0 && b.hasOtherSources(g) {
				continue
			}
			if whole || len(stored.Metrics) == 0 {
				rest = afresh
			}
		}
		// A counter that has no rate yet takes nothing away from a sum that is known.
		added.Metrics = slices.DeleteFunc(added.Metrics, func(sum model.Sum) bool {
			_, known := rest.Metric(sum.Name)
			return known && sum.Partial
		})
		added.Awaited = nil
		amended[g.name] = summary.Merge(rest, added)
		b.record(g.name, at, amended[g.name], stored)
	}
	if len(amended) > 0 {
		b.addGrid(present, amended, now)
	}
}

func isUnknownGauge(sum model.Sum) bool { return sum.Partial && !sum.Slope.IsRate() }

// sumRecorded sums the hosts that history had already at a step whose sums it lacks, or has as unknown. It
// reports whether those and the backfill's are all the cluster's. Only linked hosts' rows have the step's time.
func (b *Backfill) sumRecorded(g *group, at int64, described model.Summary) (sums model.Summary, whole bool) {
	added := 0
	for _, h := range g.byKey {
		added += oneIf(h.recorded == at)
	}
	listed, needed := b.linkedHosts(g.name)
	if listed == nil {
		return sums, false
	}
	readings := b.past.Readings(g.name, func(key string) bool { return g.byKey[key] == nil || g.byKey[key].recorded != at }, at)
	parts := make([]model.Summary, 0, len(readings))
	for _, key := range slices.Sorted(maps.Keys(readings)) {
		// Hosts may send one name in different units.
		own := map[string]*model.Descriptor{}
		for _, metric := range cmp.Or(listed[key], &model.Host{}).Metrics {
			own[metric.Name] = metric.Descriptor
		}
		var part model.Summary
		for _, like := range described.Metrics {
			value, found := readings[key][like.Name]
			if !found {
				continue
			}
			sum := model.Sum{Descriptor: cmp.Or(own[like.Name], like.Descriptor), Num: 1, Partial: true}
			if !math.IsNaN(value) {
				sum = sumOf(sum.Descriptor, StoredSum{Value: value, Hosts: 1, Whole: true})
			}
			part.Metrics = append(part.Metrics, sum)
		}
		parts = append(parts, part)
	}
	return summary.Merge(parts...), added+len(readings) >= needed
}

// linkedHosts returns a cluster's present hosts by key, or nil if any is polled, and how many a whole sum should have.
func (b *Backfill) linkedHosts(cluster string) (hosts map[string]*model.Host, needed int) {
	b.live.mu.Lock()
	defer b.live.mu.Unlock()
	present := b.live.group(cluster)
	if present == nil || slices.ContainsFunc(present.parts, func(p *part) bool { return !p.isLinked() || p.isGrid || p.passedOn }) {
		return nil, 0
	}
	hosts = make(map[string]*model.Host, len(present.byKey))
	for key, h := range present.byKey {
		hosts[key], needed = h.Host, needed+oneIf(h.Up)
	}
	for _, s := range b.live.sources {
		if awaited(*s.status) && (s.status.Linked == cluster || s.status.Linked == "" && (s.status.Since == 0 || present.expected > 0)) {
			return hosts, math.MaxInt
		}
	}
	return hosts, max(needed, present.expected)
}

// hasOtherSources reports whether a cluster has hosts that no backlog in this backfill can speak for.
func (b *Backfill) hasOtherSources(g *group) bool {
	b.live.mu.Lock()
	defer b.live.mu.Unlock()
	present := cmp.Or(b.live.group(g.name), &group{})
	for _, s := range b.live.byLabel {
		if s.status.Since == 0 || awaited(*s.status) && present.expected > 0 {
			return true
		}
	}
	return slices.ContainsFunc(present.parts, func(p *part) bool {
		s := b.shadow.linked[p.source.status.Label]
		return len(p.hosts) > 0 && (s == nil || !s.status.Reachable)
	})
}

// awaited reports whether a source that was answering before gmetad started, or may have been, has yet to answer.
func awaited(s model.Source) bool { return s.Polled == 0 && (s.Since == 0 || s.PolledBeforeStart != 0) }

func (b *Backfill) addGrid(present *model.Grid, amended map[string]model.Summary, now int64) {
	stored := b.stored("", now, now, present.Summary, model.Summary{})
	var parts []model.Summary
	for _, name := range slices.Sorted(maps.Keys(amended)) {
		parts = append(parts, amended[name])
	}
	// What gmetad took for whole at the time lacked nothing else. Otherwise, any cluster without sums is missed.
	missed := func(names []string) model.Summary {
		return model.Summary{Awaited: slices.DeleteFunc(names, func(name string) bool {
			sum, found := stored.Metric(name)
			return found && !sum.Partial
		})}
	}
	for part := range present.Parts() {
		if _, done := amended[part.Name]; done {
			continue
		}
		if sums := b.stored(part.Name, now-min(2*part.Step, model.AwaitSourceFor), now, part.Summary, model.Summary{}); len(sums.Metrics) > 0 {
			parts = append(parts, sums)
		} else {
			parts = append(parts, missed(part.Summary.Names()))
		}
	}
	// A cluster that has not linked since gmetad started may have had sums all the same.
	counted := map[string]bool{"": true}
	for part := range present.Parts() {
		counted[part.Name] = true
	}
	for _, s := range present.Sources {
		if _, done := amended[s.Linked]; !done && !counted[s.Linked] {
			counted[s.Linked], parts = true, append(parts, b.stored(s.Linked, now, now, present.Summary, model.Summary{}))
		}
	}
	if slices.ContainsFunc(present.Sources, awaited) {
		parts = append(parts, missed(summary.Merge(parts...).Names()))
	}
	sums := summary.Merge(parts...)
	if only := b.shadow.settings.Summarized; len(only) > 0 {
		sums.Metrics = slices.DeleteFunc(sums.Metrics, func(sum model.Sum) bool { return !slices.Contains(only, sum.Name) })
	}
	b.record("", now, sums, stored)
}

// stored returns the last sums that history has between two times, described as they are now, or else as they are in other.
func (b *Backfill) stored(cluster string, from, to int64, present, other model.Summary) (sums model.Summary) {
	kept, read := b.sums[cluster]
	if !read {
		kept = b.past.Sums(cluster, from-model.AwaitSourceFor*int64(oneIf(from < to)), b.until)
		b.sums[cluster] = kept
	}
	descriptors := map[string]*model.Descriptor{}
	for _, sum := range slices.Concat(other.Metrics, present.Metrics) {
		descriptors[sum.Name] = sum.Descriptor
	}
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		after, _ := slices.BinarySearchFunc(kept[name], to+1, func(s StoredSum, time int64) int { return cmp.Compare(s.Time, time) })
		if after == 0 || kept[name][after-1].Time < from {
			continue
		}
		descriptor := cmp.Or(descriptors[name], &model.Descriptor{Name: name, Type: "double", Slope: model.SlopeBoth})
		sums.Metrics = append(sums.Metrics, sumOf(descriptor, kept[name][after-1]))
	}
	return sums
}

func sumOf(descriptor *model.Descriptor, stored StoredSum) model.Sum {
	sum := model.Sum{Descriptor: descriptor}
	sum.Add(strconv.FormatFloat(stored.Value, 'f', -1, 64))
	sum.Num, sum.Rate, sum.Rated, sum.Partial = stored.Hosts, stored.Value, stored.Hosts, !stored.Whole
	return sum
}

// record gives the log's followers only sums of a time that they have had none of.
func (b *Backfill) record(cluster string, at int64, sums, stored model.Summary) {
	r := &b.shadow.recorder
	r.begin(cluster, sampling{moment: moment{now: at, time: at}, step: linkStep, isNew: true})
	r.summary(&summaryHistory{}, sums.Metrics)
	if len(stored.Metrics) > 0 {
		b.past.Amend(r.rows.Batches()...)
	} else {
		r.commit()
	}
}
