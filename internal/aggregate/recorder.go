package aggregate

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// recorder hands one cluster's poll at a time to the RRD store and the sinks.
type recorder struct {
	tree     *history.Tree // nil without RRD files
	settings *Settings
	layouts  map[layoutKey]*rrdstore.Layout
	batch    *rrdstore.Batch
	taken    sampling
	samples  atomic.Int64
}

type layoutKey struct {
	step    int64
	kind    rrd.SourceType
	summary bool
}

// summaryHistory is the open summary series of one cluster or grid, by metric.
type summaryHistory map[string]summarySeries

type summarySeries struct {
	rrdstore.Series
	written int64
}

func (r *recorder) begin(taken sampling) {
	if r.taken = taken; r.tree != nil {
		if r.batch == nil {
			r.batch = r.tree.Store.NewBatch()
		}
		r.batch.Reset(taken.time)
	}
}

func (r *recorder) commit() {
	if r.tree != nil && r.taken.isNew {
		_ = r.tree.Store.Commit(r.batch) // The store counts, logs and shows its own troubles.
	}
}

// hostSeries opens a host's series. A file's type is for ever, so none is
// created while the metric's slope is only a guess.
func (r *recorder) hostSeries(cluster, host string, d *model.Descriptor) (series rrdstore.Series, ok bool) {
	name := model.Series{Cluster: cluster, Host: host, Metric: d.Name}
	if r.tree == nil || d.Provisional && !r.tree.Has(name) {
		return series, false
	}
	kind := rrd.Gauge
	switch d.Slope {
	case model.SlopePositive:
		kind = rrd.Counter
	case model.SlopeDerivative:
		kind = rrd.Derive
	}
	return r.open(name, kind), true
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
func (r *recorder) summary(open summaryHistory, name string, sums []model.Sum) {
	if slices.ContainsFunc(sums, r.unsummarized) {
		sums = slices.DeleteFunc(slices.Clone(sums), r.unsummarized)
	}
	for _, sink := range r.settings.Sinks {
		sink.Summary(name, r.taken.time, sums)
	}
	if r.tree == nil {
		return
	}
	for _, sum := range sums {
		series, isOpen := open[sum.Name]
		if !isOpen {
			series.Series = r.open(model.Series{Cluster: name, Metric: sum.Name}, rrd.Gauge)
		}
		open[sum.Name] = summarySeries{series.Series, r.taken.time}
		switch {
		case !sum.Slope.IsRate():
			r.batch.AddSum(series.Series, sum.Text(), sum.Num)
		case sum.Rated > 0:
			r.batch.AddSum(series.Series, strconv.FormatFloat(sum.Rate, 'g', 15, 64), sum.Rated)
		}
	}
	if len(open) > len(sums) {
		r.closeSummaries(open, r.taken.time)
	}
}

// closeSummaries releases the series that were not written at the given time.
func (r *recorder) closeSummaries(open summaryHistory, except int64) {
	for name, series := range open {
		if series.written != except {
			r.tree.Store.Release(series.Series)
			delete(open, name)
		}
	}
}

func (r *recorder) unsummarized(sum model.Sum) bool {
	_, afterDot, _ := strings.Cut(sum.Name, ".")
	return sum.Provisional || r.settings.UnsummarizedVMs && strings.HasPrefix(afterDot, "v") ||
		slices.ContainsFunc(r.settings.Unsummarized, func(prefix string) bool { return strings.HasPrefix(sum.Name, prefix) })
}
