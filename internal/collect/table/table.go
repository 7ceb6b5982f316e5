// Package table turns a function that reads something, and a list of columns,
// into a collector. It does the bookkeeping that all built-in modules share:
// a stable Metric for each device and column, and a baseline for each rate.
//
// Every rate keeps its own baseline, so it covers the time since that metric
// was last collected, however the collection groups are arranged.
package table

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// Device stands for the device's name in a column's name, title and description,
	// or for the value of its one label, as in "fs_used_pct;mount={}".
	Device = "{}"
	// minWindow is the shortest time over which a rate is worked out. The first
	// collection waits for it, so that rates are there from the start.
	minWindow = 500 * time.Millisecond
	// freshFor lets listing and collecting share one reading.
	freshFor = 100 * time.Millisecond
	// deviceLife is the DMAX of a device's metrics, by which every collector,
	// stock's included, forgets a device that has gone.
	deviceLife = 600
)

// Column is one metric of each row R. Exactly one of its functions is set.
// NaN and "" mean unknown, and yield no sample.
type Column[R any] struct {
	collect.Metric
	Gauge func(row R) float64
	Rate  func(before, now R, seconds float64) float64
	Text  func(row R) string
}

// Table is a collector that can describe itself without reading anything.
type Table interface {
	collect.Collector
	// Templates returns the columns' metrics, with Device in place of a name.
	// They may be changed until the table is first used.
	Templates() []*collect.Metric
}

// Host makes a table of one row, whose metrics are always on offer. A read
// that fails yields no samples.
func Host[R any](read func(context.Context) (R, error), columns ...Column[R]) Table {
	rows := map[string]R{}
	return Partial(func(ctx context.Context) (map[string]R, error) {
		row, err := read(ctx)
		if err != nil {
			return nil, err
		}
		rows[""] = row
		return rows, nil
	}, columns...)
}

// Partial is Host for a read that may return both its row, under "", and an error.
func Partial[R any](read func(context.Context) (map[string]R, error), columns ...Column[R]) Table {
	return &table[R]{columns: columns, single: true, read: read}
}

// Devices makes a table with a row for each device that read finds. It may
// return both some rows and an error. A row must not change once returned.
func Devices[R any](read func(context.Context) (map[string]R, error), columns ...Column[R]) Table {
	for i := range columns {
		columns[i].DMax = deviceLife
	}
	return &table[R]{columns: columns, read: read}
}

type table[R any] struct {
	read    func(context.Context) (map[string]R, error)
	columns []Column[R]
	single  bool

	devices map[string][]*collect.Metric
	cells   map[*collect.Metric]*cell[R]
	offered []*collect.Metric

	rows    map[string]R
	readErr error
	readAt  time.Time
	readyAt time.Time // when the first baselines are old enough
}

// cell is one column of one device.
type cell[R any] struct {
	column *Column[R]
	device string
	before R
	since  time.Time // of before; zero if there is no baseline
	last   float64
}

func (t *table[R]) Templates() []*collect.Metric {
	templates := make([]*collect.Metric, len(t.columns))
	for i := range t.columns {
		templates[i] = &t.columns[i].Metric
	}
	return templates
}

func (t *table[R]) Metrics(ctx context.Context) ([]*collect.Metric, error) {
	if t.cells == nil {
		t.devices, t.cells = map[string][]*collect.Metric{}, map[*collect.Metric]*cell[R]{}
	}
	if t.single {
		if t.offered == nil {
			if slices.ContainsFunc(t.columns, func(c Column[R]) bool { return c.Rate != nil }) {
				t.refresh(ctx) // for baselines; a failure shows when collecting
			}
			t.offered = t.add("")
		}
		return t.offered, nil
	}
	t.refresh(ctx)
	if t.followDevices() {
		t.offered = nil
		for _, device := range slices.Sorted(maps.Keys(t.devices)) {
			t.offered = append(t.offered, t.devices[device]...)
		}
	}
	return t.offered, t.readErr
}

// followDevices matches the cells to the last reading, and reports whether any changed.
func (t *table[R]) followDevices() (changed bool) {
	for device, metrics := range t.devices {
		if _, present := t.rows[device]; !present && (t.readErr == nil || len(t.rows) > 0) {
			for _, metric := range metrics {
				delete(t.cells, metric)
			}
			delete(t.devices, device)
			changed = true
		}
	}
	for device := range t.rows {
		if t.devices[device] == nil {
			t.devices[device] = t.add(device)
			changed = true
		}
	}
	return changed
}

func (t *table[R]) add(device string) []*collect.Metric {
	metrics := make([]*collect.Metric, len(t.columns))
	for i := range t.columns {
		metric := t.columns[i].Metric
		if base, labels := model.SplitLabels(metric.Name); labels != nil {
			metric.Name, metric.Transient = model.JoinLabels(base, []model.Pair{{Name: labels[0].Name, Value: device}}), true
		} else {
			for _, text := range []*string{&metric.Name, &metric.Title, &metric.Description} {
				*text = strings.ReplaceAll(*text, Device, device)
			}
		}
		added := &cell[R]{column: &t.columns[i], device: device, last: math.NaN()}
		if row, present := t.rows[device]; present && added.column.Rate != nil {
			added.before, added.since = row, t.readAt
			if t.readyAt.IsZero() {
				t.readyAt = t.readAt.Add(minWindow)
			}
		}
		metrics[i], t.cells[&metric] = &metric, added
	}
	return metrics
}

func (t *table[R]) refresh(ctx context.Context) {
	if time.Since(t.readAt) >= freshFor {
		t.rows, t.readErr = t.read(ctx)
		t.readAt = time.Now()
	}
}

func (t *table[R]) Collect(ctx context.Context, wanted []*collect.Metric, samples []collect.Sample) ([]collect.Sample, error) {
	if !slices.ContainsFunc(wanted, func(metric *collect.Metric) bool { return t.cells[metric] != nil }) {
		return samples, nil
	}
	if wait := time.Until(t.readyAt); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return samples, ctx.Err()
		}
	}
	t.refresh(ctx)
	for _, metric := range wanted {
		if cell := t.cells[metric]; cell != nil {
			if row, present := t.rows[cell.device]; present {
				samples = cell.appendSample(samples, metric, row, t.readAt)
			} else if t.readErr == nil {
				cell.since = time.Time{} // what returns under this name may be another device
			}
		}
	}
	return samples, t.readErr
}

func (c *cell[R]) appendSample(samples []collect.Sample, metric *collect.Metric, row R, now time.Time) []collect.Sample {
	sample := collect.Sample{Metric: metric}
	switch {
	case c.column.Text != nil:
		if sample.Text = c.column.Text(row); sample.Text == "" {
			return samples
		}
	case c.column.Gauge != nil:
		sample.Number = c.column.Gauge(row)
	default:
		sample.Number = c.rate(row, now)
	}
	if math.IsNaN(sample.Number) || math.IsInf(sample.Number, 0) {
		return samples
	}
	// Sizes are declared as 32-bit floats, which hold whole numbers only up to 2^24.
	if metric.Format == "%.0f" && sample.Number > 1<<24 {
		sample.Text = strconv.FormatFloat(sample.Number, 'f', 0, 64)
	}
	return append(samples, sample)
}

func (c *cell[R]) rate(row R, now time.Time) float64 {
	switch window := now.Sub(c.since); {
	case c.since.IsZero():
		c.last = math.NaN()
	case window < minWindow:
		return c.last
	default:
		c.last = c.column.Rate(c.before, row, window.Seconds())
	}
	c.before, c.since = row, now
	return c.last
}
