package remotequery

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"slices"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/export/shares"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

// reading is one selection being read.
type reading struct {
	selection
	axis
	grid   shares.View
	poll   int64 // the shortest of the clusters read
	margin int64 // read on both sides, for the points that reach into the window
	tracks map[model.Series]*track
}

// track is what the store has of one host's metric, or one cluster's sum.
type track struct {
	values, rates, counts points
	inGrid                bool // a gmetad of our grid wrote it
}

func newReading(grid shares.View, chosen selection, window model.Window) *reading {
	chosen.ofNamesake = len(chosen.hosts) == 0 && grid.IsNamesake(chosen.cluster)
	polls := []int64{grid.Step(chosen.cluster)}
	if chosen.cluster == "" {
		polls = append(polls, grid.Steps()...)
	}
	a := newAxis(window, slices.Min(polls))
	return &reading{chosen, a, grid, slices.Min(polls), roundUp(model.HeartbeatSteps*slices.Max(polls), a.step), map[model.Series]*track{}}
}

func (r *reading) ask(ctx context.Context, h *History) error {
	from, to := max(r.start-r.margin, r.step), r.end()+r.margin
	if r.cluster == "" { // A cluster that went a little earlier still leaves the total unknown.
		from = max(from-roundUp(model.AwaitSourceFor, r.step), r.step)
	}
	path, queries := "query", []url.Values{r.samples(from, to)}
	if !r.exact {
		path, queries = "query_range", r.averages(from, to, r.step, r.poll)
	}
	for _, query := range queries {
		var unnamed error
		err := h.Query(ctx, path, query, func(found remote.Result) {
			if unnamed == nil {
				var metric string
				metric, unnamed = h.metricOf(ctx, found.Labels)
				r.take(metric, found)
			}
		})
		if err = cmp.Or(err, unnamed); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) take(metric string, found remote.Result) {
	l := found.Labels
	if l.Cluster == "" && l.Grid != r.grid.Name {
		return // another grid's namesake
	}
	key := model.Series{Cluster: l.Cluster, Host: l.Host, Metric: metric}
	t := r.tracks[key]
	if t == nil {
		t = &track{}
		r.tracks[key] = t
	}
	t.inGrid = t.inGrid || l.Grid == r.grid.Name
	switch l.Family {
	case export.RateName:
		t.rates = t.rates.merge(points(found.Points))
	case export.NumName:
		t.counts = t.counts.merge(points(found.Points))
	default:
		t.values = t.values.merge(points(found.Points))
	}
}

// rows lists the selection's series that have history.
func (r *reading) rows() iter.Seq2[model.Series, model.Rows] {
	return func(yield func(model.Series, model.Rows) bool) {
		hosts := r.hosts
		if len(hosts) == 0 {
			hosts = []string{""}
		}
		for _, metric := range r.metrics {
			for _, host := range hosts {
				s, rows := model.Series{Cluster: r.cluster, Host: host, Metric: metric}, model.Rows{Start: r.start, Step: r.step}
				if r.cluster == "" || r.ofNamesake {
					rows.Values, rows.Counts = r.gridRows(metric)
				} else if t := r.tracks[s]; t != nil {
					rows.Values, rows.Counts = r.trackRows(s, t)
				}
				if rows.Values != nil && !yield(s, rows) {
					return
				}
			}
		}
	}
}

func (r *reading) trackRows(s model.Series, t *track) (values, counts []float64) {
	poll := r.grid.Step(cmp.Or(s.Cluster, r.grid.Name))
	if s.IsSummary() {
		return r.consolidate(t.values.unknownAt(t.counts), poll), r.consolidate(t.counts, poll)
	}
	readings, after := t.values, points(nil)
	d := r.describe(s)
	if d == nil || !d.Slope.IsRate() {
		if len(t.rates) == 0 {
			return r.consolidate(t.values, poll), nil
		}
		// Its sender has corrected its slope, unless the series has simply ended.
		lastRate := t.rates[len(t.rates)-1].Time
		if i := slices.IndexFunc(readings, func(p remote.Point) bool { return p.Time > lastRate }); i >= 0 && d != nil {
			readings, after = readings[:i:i], readings[i:]
		}
	}
	return r.consolidate(t.rates.unknownAt(readings).merge(after), poll), nil
}

// describe returns what a metric is now, or nil.
func (r *reading) describe(s model.Series) *model.Descriptor {
	cluster := r.grid.Cluster(s.Cluster)
	if cluster == nil {
		return nil
	}
	if host := cluster.Host(s.Host); host != nil {
		if metric, ok := host.Metric(s.Metric); ok {
			return metric.Descriptor
		}
	}
	sum, _ := cluster.Summary.Metric(s.Metric)
	return sum.Descriptor
}

// gridRows adds up the clusters that we hold or that any gmetad of our grid has
// written, each once.
func (r *reading) gridRows(metric string) (values, counts []float64) {
	sums, nums := summary.Rows{Step: r.step}, summary.Rows{Step: r.step}
	for s, t := range r.tracks {
		if s.Metric != metric || len(t.values) == 0 {
			continue
		}
		name := cmp.Or(s.Cluster, r.grid.Name)
		if !r.adds(s.Cluster, r.grid.Holds(name) && !r.grid.IsNamesake(name), t) {
			continue
		}
		values, counts := r.trackRows(s, t)
		before, _ := slices.BinarySearchFunc(t.values, r.start+1, func(p remote.Point, time int64) int { return cmp.Compare(p.Time, time) })
		silence := int64(model.AwaitSourceFor)
		if before > 0 {
			silence = r.start - t.values[before-1].Time
		}
		sums.Add(values, silence)
		nums.Add(counts, silence)
	}
	return sums.Sums(), nums.Sums()
}

// adds reports whether the summary with a cluster label belongs in the total being read.
func (r *reading) adds(cluster string, held bool, t *track) bool {
	switch {
	case cluster == "":
		return r.grid.Namesake == shares.NamesakeApart
	case r.ofNamesake:
		return r.grid.Namesake == shares.NamesakeIsShare && !held && t.inGrid
	}
	// A cluster that is being written, but whose writer has not been found yet, may be the namesake's.
	unplaced := r.grid.Namesake == shares.NamesakeApart && t.values[len(t.values)-1].Time > r.grid.LocalTime-shares.Overdue(shares.DefaultStep)
	return held || t.inGrid && !unplaced
}
