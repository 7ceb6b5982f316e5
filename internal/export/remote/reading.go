package remote

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// reading is one selection being read.
type reading struct {
	selection
	axis
	grid   view
	poll   int64 // the shortest of the clusters read
	margin int64 // read on both sides, for the points that reach into the window
	tracks map[model.Series]*track
}

// track is what the store has of one host's metric, or one cluster's sum.
type track struct {
	values, rates, counts points
	inGrid                bool // a gmetad of our grid wrote it
}

func newReading(grid view, chosen selection, window model.Window) *reading {
	chosen.ofNamesake = len(chosen.hosts) == 0 && grid.isNamesake(chosen.cluster)
	polls := []int64{pollOf(grid.Grid, chosen.cluster)}
	if chosen.cluster == "" {
		polls = append(polls, steps(grid.Grid)...)
	}
	a := newAxis(window, slices.Min(polls))
	return &reading{chosen, a, grid, slices.Min(polls), roundUp(model.HeartbeatSteps*slices.Max(polls), a.step), map[model.Series]*track{}}
}

// pollOf returns the seconds between a cluster's samples.
func pollOf(grid *model.Grid, cluster string) int64 {
	origin, _, _, _ := find(grid, cluster)
	return cmp.Or(origin.Step, defaultStep)
}

func steps(grid *model.Grid) (all []int64) {
	for _, c := range grid.Clusters {
		all = append(all, pollOf(grid, c.Name))
	}
	for _, child := range grid.Grids {
		all = append(all, pollOf(grid, child.Name))
	}
	return all
}

// overdue is the seconds after which a cluster's next sample should be in the store.
func overdue(poll int64) int64 { return 3*poll + 10 }

func (r *reading) ask(ctx context.Context, h *History) error {
	from, to := max(r.start-r.margin, r.step), r.end()+r.margin
	path, queries := "query", []url.Values{r.samples(from, to)}
	if !r.exact {
		path, queries = "query_range", r.averages(from, to, r.step, r.poll)
	}
	for _, query := range queries {
		if err := h.note(ctx, h.client.Load().query(ctx, path, query, r.take)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) take(found result) {
	l := found.Labels
	if l.Cluster == "" && l.Grid != r.grid.Name {
		return // another grid's namesake
	}
	key := model.Series{Cluster: l.Cluster, Host: l.Host, Metric: l.metric()}
	t := r.tracks[key]
	if t == nil {
		t = &track{}
		r.tracks[key] = t
	}
	t.inGrid = t.inGrid || l.Grid == r.grid.Name
	switch l.name() {
	case rateName:
		t.rates = t.rates.merge(found.Points)
	case numName:
		t.counts = t.counts.merge(found.Points)
	default:
		t.values = t.values.merge(found.Points)
	}
}

// rows lists the selection's series that have history.
func (r *reading) rows(now int64) iter.Seq2[model.Series, model.Rows] {
	return func(yield func(model.Series, model.Rows) bool) {
		hosts := r.hosts
		if len(hosts) == 0 {
			hosts = []string{""}
		}
		for _, metric := range r.metrics {
			for _, host := range hosts {
				s, rows := model.Series{Cluster: r.cluster, Host: host, Metric: metric}, model.Rows{Start: r.start, Step: r.step}
				if r.cluster == "" || r.ofNamesake {
					rows.Values, rows.Counts = r.gridRows(metric, now)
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
	poll := pollOf(r.grid.Grid, cmp.Or(s.Cluster, r.grid.Name))
	switch {
	case s.IsSummary():
		return r.consolidate(t.values, poll), r.consolidate(t.counts, poll)
	case len(t.rates) > 0 || r.isCounter(s):
		return r.consolidate(asRates(t.values, t.rates), poll), nil
	}
	return r.consolidate(t.values, poll), nil
}

// isCounter finds a counter that has no rate in the window, being new or falling.
func (r *reading) isCounter(s model.Series) bool {
	cluster := r.grid.Cluster(s.Cluster)
	if cluster == nil {
		return false
	}
	if host := cluster.Host(s.Host); host != nil {
		if metric, ok := host.Metric(s.Metric); ok {
			return metric.Slope.IsRate()
		}
	}
	sum, ok := cluster.Summary.Metric(s.Metric)
	return ok && sum.Slope.IsRate()
}

// gridRows adds up the clusters that we hold or that any gmetad of our grid has
// written, each once.
func (r *reading) gridRows(metric string, now int64) (values, counts []float64) {
	var sums, nums total
	for s, t := range r.tracks {
		if s.Metric != metric || len(t.values) == 0 {
			continue
		}
		name := cmp.Or(s.Cluster, r.grid.Name)
		origin, _, _, held := find(r.grid.Grid, name)
		if !r.adds(s.Cluster, held && !r.grid.isNamesake(name), t) {
			continue
		}
		waiting := (origin.Reachable || !held) && now-t.values[len(t.values)-1].time <= overdue(pollOf(r.grid.Grid, name))
		values, counts := r.trackRows(s, t)
		sums.add(values, waiting)
		nums.add(counts, waiting)
	}
	return sums.rows(), nums.rows()
}

// adds reports whether the summary with a cluster label belongs in the total being read.
func (r *reading) adds(cluster string, held bool, t *track) bool {
	switch {
	case cluster == "":
		return r.grid.namesake == namesakeApart
	case r.ofNamesake:
		return r.grid.namesake == namesakeIsShare && !held && t.inGrid
	}
	return held || t.inGrid
}
