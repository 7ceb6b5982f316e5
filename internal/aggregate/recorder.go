package aggregate

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/rrdtree"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// recorder hands one cluster's poll at a time to the RRD store and the sinks.
type recorder struct {
	tree     *rrdtree.Tree // nil without RRD files
	settings *Settings
	layouts  map[layoutKey]*rrdstore.Layout
	batch    rrdstore.Batch
	// gaps mark the series that resume as unknown until then, or their files would
	// stretch the new value back over the pause.
	gaps    map[int64]*rrdstore.Batch
	taken   sampling
	samples atomic.Int64
}

type layoutKey struct {
	step    int64
	kind    rrd.SourceType
	summary bool
}

// summaryHistory is the open summary series of one cluster or grid.
type summaryHistory struct {
	open   map[string]summarySeries // by metric
	latest int64
}

type summarySeries struct {
	rrdstore.Series
	written int64
}

func (r *recorder) begin(taken sampling) {
	r.taken, r.gaps = taken, nil
	r.batch.Reset(taken.time)
}

// commit leaves errors to the store, which counts, logs and shows its own troubles.
func (r *recorder) commit() {
	if r.tree != nil && r.taken.isNew {
		for _, gap := range r.gaps {
			_ = r.tree.Store.Commit(gap)
		}
		_ = r.tree.Store.Commit(&r.batch)
	}
}

func (r *recorder) markGap(series rrdstore.Series, until int64) {
	if r.gaps[until] == nil {
		if r.gaps == nil {
			r.gaps = map[int64]*rrdstore.Batch{}
		}
		r.gaps[until] = r.tree.Store.NewBatch()
		r.gaps[until].Reset(until)
	}
	r.gaps[until].AddValue(series, "U")
}

// metric records a host's metric, whose poll before was at the given time.
func (r *recorder) metric(s *slot, metric *model.Metric, before int64) {
	if !r.taken.isNew {
		return
	}
	if s.paused && !metric.Stale {
		r.markGap(s.series, before)
	}
	switch s.paused = metric.Stale; {
	case metric.Stale:
	case metric.Provisional: // Its file knows better what it is.
		r.batch.Add(s.series, metric.Value)
	case s.counter != nil:
		r.batch.AddCounter(s.series, metric.Value, rrdstore.Rate{Change: s.counter.change, Seconds: s.counter.seconds})
	default:
		r.batch.AddValue(s.series, metric.Value)
	}
}

// hostSeries opens a host's series. Stock would go by the file's type for ever,
// so none is created while the metric's slope is only a guess.
func (r *recorder) hostSeries(cluster, host string, d *model.Descriptor) rrdstore.Series {
	name := model.Series{Cluster: cluster, Host: host, Metric: d.Name}
	if r.tree == nil || d.Provisional && !r.tree.Has(name) {
		return rrdstore.Series{}
	}
	kind := rrd.Gauge
	switch d.Slope {
	case model.SlopePositive:
		kind = rrd.Counter
	case model.SlopeDerivative:
		kind = rrd.Derive
	}
	return r.open(name, kind)
}

func (r *recorder) open(series model.Series, kind rrd.SourceType) rrdstore.Series {
	key := layoutKey{r.taken.step, kind, series.IsSummary()}
	layout := r.layouts[key]
	if layout == nil {
		layout = &rrdstore.Layout{
			Step: key.step, Heartbeat: model.HeartbeatSteps * key.step, Archives: r.settings.Archives(key.step),
			Sources: []rrdstore.Source{{Name: "sum", Type: kind}},
		}
		if key.summary {
			layout.Sources = append(layout.Sources, rrdstore.Source{Name: "num", Type: rrd.Gauge})
		}
		r.layouts[key] = layout
	}
	dir, name := r.tree.Locate(series)
	return dir.Series(name, layout)
}

func (r *recorder) hosts(cluster string, hosts []*model.Host) {
	for _, host := range hosts {
		r.samples.Add(int64(len(host.Current())))
	}
	for _, sink := range r.settings.Sinks {
		sink.Hosts(cluster, r.taken.time, hosts)
	}
}

// summary records the sums of the named cluster or child grid, or the whole grid.
func (r *recorder) summary(history *summaryHistory, name string, sums []model.Sum) {
	if slices.ContainsFunc(sums, r.unsummarized) {
		sums = slices.DeleteFunc(slices.Clone(sums), r.unsummarized)
	}
	for _, sink := range r.settings.Sinks {
		sink.Summary(name, r.taken.time, sums)
	}
	before := history.latest
	if history.latest = r.taken.time; r.tree == nil {
		return
	}
	if history.open == nil {
		history.open = map[string]summarySeries{}
	}
	written := 0
	for _, sum := range sums {
		value, hosts := sum.History()
		if hosts == 0 {
			continue
		}
		series, isOpen := history.open[sum.Name]
		if !isOpen {
			series.Series = r.open(model.Series{Cluster: name, Metric: sum.Name}, rrd.Gauge)
		} else if series.written < before {
			r.markGap(series.Series, before)
		}
		history.open[sum.Name], written = summarySeries{series.Series, r.taken.time}, written+1
		if sum.Slope.IsRate() {
			r.batch.AddSum(series.Series, strconv.FormatFloat(value, 'g', 15, 64), hosts)
		} else {
			r.batch.AddSum(series.Series, sum.Text(), hosts)
		}
	}
	if len(history.open) > written {
		r.closeSummaries(history, r.taken.time-model.HeartbeatSteps*r.taken.step)
	}
}

// closeSummaries releases the series that were last written before the given time.
func (r *recorder) closeSummaries(history *summaryHistory, before int64) {
	for name, series := range history.open {
		if series.written < before {
			r.tree.Store.Release(series.Series)
			delete(history.open, name)
		}
	}
}

func (r *recorder) unsummarized(sum model.Sum) bool {
	_, afterDot, _ := strings.Cut(sum.Name, ".")
	return sum.Provisional || r.settings.UnsummarizedVMs && strings.HasPrefix(afterDot, "v") ||
		slices.ContainsFunc(r.settings.Unsummarized, func(prefix string) bool { return strings.HasPrefix(sum.Name, prefix) })
}
