package rrdtree

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// recorder turns the log's rows into the store's samples.
type recorder struct {
	tree      *Tree
	past      *past
	settings  Settings
	allowance allowance
	layouts   map[layoutKey]*rrdstore.Layout
	hosts     map[hostKey]*host

	batch rrdstore.Batch
	// gaps mark the series that resume as unknown until then, or their files would
	// stretch the new value back over the pause.
	gaps map[int64]*rrdstore.Batch
}

type layoutKey struct {
	step   int64
	kind   row.Kind
	yields bool
}

// hostKey without a host stands for a cluster's sums.
type hostKey struct{ cluster, host string }

func (k hostKey) named(metric string) model.Series {
	return model.Series{Cluster: k.cluster, Host: k.host, Metric: metric}
}

// host is the series of one directory.
type host struct {
	hostKey
	shape   *row.Shape
	series  []series // by column
	last    int64    // the time of its last row
	idle    bool
	crowded bool // its shape asks for more than ordinaryFiles
	files   *directory
	// left has the time at which a sum left the shape, as it may be back within the heartbeat.
	left map[string]int64
}

type series struct {
	rrdstore.Series
	since  uint32 // while it waits, when it was first seen
	state  state
	paused bool // the last row had no value for it
}

func newRecorder(tree *Tree, past *past, settings Settings) *recorder {
	r := &recorder{tree: tree, past: past, hosts: map[hostKey]*host{}, gaps: map[int64]*rrdstore.Batch{}}
	r.allowance.history, r.allowance.names = past.history, map[string]holders{}
	r.configure(settings)
	return r
}

// configure has every series judged again that has no file.
func (r *recorder) configure(settings Settings) {
	r.settings, r.layouts, r.allowance.files = settings, map[layoutKey]*rrdstore.Layout{}, settings.Allowance
	for _, h := range r.hosts {
		for i := range h.series {
			if s, name := &h.series[i], h.shape.Columns[i].Name; s.state == unwanted || !r.wants(name) {
				r.release(s, name)
			}
		}
	}
}

func (r *recorder) wants(metric string) bool {
	return r.settings.Exporters || !model.FromExporter(metric)
}

// record leaves other errors than ErrFull to the store, which counts, logs and shows its own troubles.
func (r *recorder) record(batch *row.Batch) (err error) {
	now := batch.Time / 1000
	r.batch.Reset(now)
	defer r.allowance.closeView()
	for next := range batch.Rows() {
		// As in stock, a host that is back within the heartbeat carries on without a gap.
		if next.Shape != nil && !row.IsOwn(next.Host) {
			r.recordRow(r.host(batch, next), next, now, batch.Step)
		}
	}
	for _, until := range slices.Sorted(maps.Keys(r.gaps)) {
		err = errors.Join(err, r.tree.Store.Commit(r.gaps[until]))
	}
	clear(r.gaps)
	return errors.Join(err, r.tree.Store.Commit(&r.batch))
}

func (r *recorder) host(batch *row.Batch, of row.Row) *host {
	h := r.hosts[hostKey{batch.Cluster, of.Host}]
	if h == nil {
		h = &host{hostKey: hostKey{batch.Cluster, strings.Clone(of.Host)}}
		r.hosts[h.hostKey], h.files = h, r.tree.directory(h.hostKey)
	}
	if h.idle = false; h.shape != of.Shape {
		r.reshape(h, of.Shape, batch.Time/1000-model.HeartbeatSteps*batch.Step)
	}
	return h
}

func (r *recorder) recordRow(h *host, samples row.Row, now, step int64) {
	var buffer [32]byte
	for i, sample := range samples.Samples() {
		s, column := &h.series[i], &h.shape.Columns[i]
		if !sample.Value.Known() {
			s.paused = s.paused || column.Kind != row.Sum || s.state.filed()
			continue
		}
		if !s.state.filed() && !r.open(h, s, *column, now, step) {
			s.paused = false
			continue
		}
		if s.paused && h.last != 0 {
			r.markGap(s.Series, h.last)
		}
		s.paused = false
		switch text := string(sample.Value.AppendText(buffer[:0])); column.Kind {
		case row.Guess: // Its file knows better what it is.
			r.batch.Add(s.Series, text)
		case row.Counter, row.Derive:
			r.batch.AddCounter(s.Series, text, rrdstore.Rate{Change: sample.Change.Float(), Seconds: sample.Seconds})
		case row.Sum:
			r.batch.AddSum(s.Series, text, int(sample.Hosts))
		default:
			r.batch.AddValue(s.Series, text)
		}
	}
	h.last, h.files.listed = now, nil
}

func (r *recorder) markGap(series rrdstore.Series, until int64) {
	if r.gaps[until] == nil {
		r.gaps[until] = r.tree.Store.NewBatch()
		r.gaps[until].Reset(until)
	}
	r.gaps[until].AddValue(series, "U")
}

// open reports whether a series that had no file now has one.
func (r *recorder) open(h *host, s *series, column row.Column, now, step int64) bool {
	if s.state == undecided && !r.wants(column.Name) {
		s.state = unwanted
	}
	if r.allowance.judge(h, s, column, now); s.state.filed() {
		s.Series = r.handle(h.files, column.Name, layoutKey{step, column.Kind, s.state == filedIfRoom || s.state == sumIfRoom})
	}
	return s.state.filed()
}

func (r *recorder) handle(dir *directory, metric string, key layoutKey) rrdstore.Series {
	layout := r.layouts[key]
	if layout == nil {
		layout = &rrdstore.Layout{
			Step: key.step, Heartbeat: model.HeartbeatSteps * key.step, Archives: r.settings.Archives(key.step), Yields: key.yields,
			Sources: []rrdstore.Source{{Name: "sum", Type: rrd.Gauge}},
		}
		switch key.kind {
		case row.Counter, row.AverageRate:
			layout.Sources[0].Type = rrd.Counter
		case row.Derive:
			layout.Sources[0].Type = rrd.Derive
		case row.Sum:
			layout.Sources = append(layout.Sources, rrdstore.Source{Name: "num", Type: rrd.Gauge})
		default:
		}
		r.layouts[key] = layout
	}
	name := dir.nameOf(metric)
	if !dir.plain || name != metric || rrdstore.Escape(name) != name {
		r.past.remember(dir.Path(name), dir.named(metric))
	}
	return dir.Series(name, layout)
}

// reshape carries a host's series over to other columns. Sums that left before a time are forgotten.
func (r *recorder) reshape(h *host, shape *row.Shape, forgetBefore int64) {
	fresh := make([]series, len(shape.Columns))
	for i := range h.series {
		s, column := &h.series[i], h.shape.Columns[i]
		switch at := shape.Index(column.Name); {
		case at >= 0 && shape.Columns[at].Kind == column.Kind && fresh[at].state == undecided:
			fresh[at] = *s
			continue
		case at >= 0:
			fresh[at].paused = s.paused
		case column.Kind == row.Sum && s.state.filed():
			if h.left == nil {
				h.left = map[string]int64{}
			}
			h.left[strings.Clone(column.Name)] = h.last
		}
		r.release(s, column.Name)
	}
	for name, when := range h.left {
		at := shape.Index(name)
		if at >= 0 {
			fresh[at].paused = true
		}
		if at >= 0 || when < forgetBefore {
			delete(h.left, name)
		}
	}
	h.shape, h.series, h.crowded = shape, fresh, r.isCrowded(shape)
}

func (r *recorder) isCrowded(shape *row.Shape) bool {
	if len(shape.Columns) <= ordinaryFiles {
		return false
	}
	wanted := 0
	for _, column := range shape.Columns {
		if r.wants(column.Name) {
			if wanted++; wanted > ordinaryFiles {
				return true
			}
		}
	}
	return false
}

func (r *recorder) release(s *series, name string) {
	if s.state.filed() {
		r.tree.Store.Release(s.Series)
	}
	r.allowance.move(s, name, undecided)
}

// forgetIdle lets go of the hosts that have had no row since it was last called.
func (r *recorder) forgetIdle() {
	for key, h := range r.hosts {
		if h.idle {
			for i := range h.series {
				r.release(&h.series[i], h.shape.Columns[i].Name)
			}
			delete(r.hosts, key)
		}
		h.idle = true
	}
}

// isRecording reports whether the log has a series in hand.
func (r *recorder) isRecording(series model.Series) bool {
	h := r.hosts[hostKey{series.Cluster, series.Host}]
	if h == nil {
		return false
	}
	at := h.shape.Index(series.Metric)
	return at >= 0 && h.series[at].state != undecided && !h.series[at].paused
}
