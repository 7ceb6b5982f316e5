package aggregate

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// Recorder keeps what intake has decided.
type Recorder interface {
	// Append must have made the batches safe from a crash when it returns, as the poll is shown next.
	Append(batches ...*row.Batch)
}

// recorder turns one cluster's poll at a time into rows.
type recorder struct {
	to       Recorder
	held     *[]*row.Batch // if it is set, where batches go instead
	settings *Settings
	rows     row.Builder
	taken    sampling
	ends     []ending
	layout   layout // the last that was made, which the next host mostly shares
	samples  atomic.Int64
}

// ending is a host, or with no name a cluster's sums, that has stopped after a poll.
type ending struct {
	cluster, host string
	after         int64
}

// layout says which column of a row each of a host's metrics goes to. Columns are
// sorted, so that hosts share a shape in whatever order their source lists them.
type layout struct {
	descriptors []*model.Descriptor
	shape       *row.Shape
	columns     []int32
}

// summaryHistory is how far the sums of a cluster or grid have been recorded.
type summaryHistory struct {
	latest  int64
	running bool
	// censusGroup is the host name of the row that goes with a cluster's sums.
	censusGroup string
}

func (r *recorder) begin(cluster string, taken sampling) {
	r.taken = taken
	r.rows.Begin(cluster, taken.time*1000, taken.step)
}

// commit hands on the rows so far, and those that end what has stopped.
func (r *recorder) commit() {
	for i, end := range r.ends {
		if i == 0 || end.cluster != r.ends[i-1].cluster || end.after != r.ends[i-1].after {
			r.rows.Begin(end.cluster, end.after*1000+row.EndDelay, 0)
		}
		r.rows.End(end.host)
	}
	r.ends = nil
	if r.held != nil {
		*r.held = append(*r.held, r.rows.Batches()...)
	} else {
		r.append(r.rows.Batches())
	}
}

func (r *recorder) append(batches []*row.Batch) {
	if batches != nil && r.to != nil {
		r.to.Append(batches...)
	}
}

func kindOf(d *model.Descriptor) row.Kind {
	switch {
	case d.Provisional:
		return row.Guess
	case d.Slope == model.SlopePositive:
		return row.Counter
	case d.Slope == model.SlopeDerivative:
		return row.Derive
	}
	return row.Gauge
}

// arrange gives the host its shape, and each numeric metric its column. The metrics line up with its slots.
func (r *recorder) arrange(h *host, metrics []model.Metric) {
	if h.hidden || len(h.slots) == 0 {
		h.shape = nil
		return
	}
	if !slices.EqualFunc(metrics, r.layout.descriptors, func(m model.Metric, d *model.Descriptor) bool { return m.Descriptor == d }) {
		r.layout = layoutOf(metrics)
	}
	h.shape = r.layout.shape
	for i := range h.slots {
		h.slots[i].column = r.layout.columns[i]
	}
}

func layoutOf(metrics []model.Metric) layout {
	l := layout{descriptors: make([]*model.Descriptor, len(metrics)), columns: make([]int32, len(metrics))}
	var columns []row.Column
	for i, metric := range metrics {
		if l.descriptors[i] = metric.Descriptor; metric.Numeric() {
			columns = append(columns, row.Column{Name: metric.Name, Kind: kindOf(metric.Descriptor)})
		}
	}
	slices.SortFunc(columns, row.Column.Compare)
	l.shape = row.ShapeOf(columns)
	for i, metric := range metrics {
		l.columns[i] = int32(l.shape.Index(metric.Name))
	}
	return l
}

// beginHost reports whether this poll of the host is recorded.
func (r *recorder) beginHost(h *host) bool {
	if !r.taken.isNew || h.hidden {
		return false
	}
	if h.shape == nil {
		r.endHost(h)
		return false
	}
	r.rows.Row(h.key, h.shape)
	r.samples.Add(int64(len(h.slots)))
	h.recorded = r.taken.time
	return true
}

func (r *recorder) metric(s *slot, metric *model.Metric, value row.Value) {
	if !value.Known() && s.exported {
		if number, err := strconv.ParseFloat(metric.Value, 64); err == nil {
			value = row.FromFloat(number) // Exporters mean their NaN and infinities.
		}
	}
	if s.counter == nil {
		r.rows.SetValue(int(s.column), value)
	} else if value.Known() {
		r.rows.Set(int(s.column), &row.Sample{Value: value, Change: row.FromFloat(s.counter.change), Seconds: s.counter.seconds})
	}
}

// endHost ends the host's series, unless they have ended already.
func (r *recorder) endHost(h *host) {
	if h.recorded != 0 {
		r.ends, h.recorded = append(r.ends, ending{h.owner.group.name, h.key, h.owner.lastCovered(h.recorded)}), 0
	}
}

func (r *recorder) endSummary(g *group) {
	if g.history.running {
		r.ends = append(r.ends, ending{g.name, g.history.censusGroup, g.history.latest}, ending{g.name, "", g.parts[0].lastCovered(g.history.latest)})
		g.history.running = false
	}
}

// census records what other gmetads that share a remote store need to show a cluster. Its sums must follow.
func (r *recorder) census(p *part, sums model.Summary) {
	group, authority, history := row.Own(export.SummaryGroup), r.settings.Authority, &p.group.history
	if p.isGrid && p.group.name == r.settings.GridName {
		group, authority = row.Own(export.NamesakeGroup), p.URL
	}
	if history.running && history.censusGroup != group {
		r.rows.End(history.censusGroup)
	}
	history.censusGroup = group
	for _, each := range p.group.parts { // The sums count only the hosts that are not shown.
		up, down := countHosts(each.share.hosts)
		sums.Up, sums.Down = sums.Up+up, sums.Down+down
	}
	labels := []model.Pair{{Name: export.AuthorityLabel, Value: authority}, {Name: export.GridLabel, Value: r.settings.GridName}}
	var columns []row.Column
	for _, name := range []string{export.DownName, export.StepName, export.UpName} {
		columns = append(columns, row.Column{Name: model.JoinLabels(name, labels)})
	}
	r.rows.Row(group, row.ShapeOf(columns))
	for column, count := range []int64{int64(sums.Down), r.taken.step, int64(sums.Up)} {
		r.rows.SetValue(column, row.Plain(count, 0))
	}
}

// summary records the sums of a cluster or child grid, or the whole grid.
func (r *recorder) summary(history *summaryHistory, sums []model.Sum) {
	sums = slices.DeleteFunc(slices.Clone(sums), r.unsummarized)
	columns := make([]row.Column, len(sums))
	for i, sum := range sums {
		columns[i] = row.Column{Name: sum.Name, Kind: row.Sum}
	}
	history.latest, history.running = r.taken.time, true
	r.rows.Row("", row.ShapeOf(columns))
	for _, sum := range sums {
		r.rows.Add(sampleOf(sum))
	}
}

// sampleOf gives a sum that is not whole its number of hosts alone.
func sampleOf(sum model.Sum) row.Sample {
	value, hosts := sum.History()
	switch {
	case hosts == 0:
		return row.Sample{Hosts: int64(sum.Num)}
	case sum.Slope.IsRate():
		return row.Sample{Value: row.Parse(strconv.FormatFloat(value, 'g', 15, 64)), Hosts: int64(hosts)}
	}
	return row.Sample{Value: row.Parse(sum.Text()), Hosts: int64(hosts)}
}

func (r *recorder) unsummarized(sum model.Sum) bool {
	_, afterDot, _ := strings.Cut(sum.Name, ".")
	return sum.Provisional || r.settings.UnsummarizedVMs && strings.HasPrefix(afterDot, "v") ||
		slices.ContainsFunc(r.settings.Unsummarized, func(prefix string) bool { return strings.HasPrefix(sum.Name, prefix) })
}
