package query

import (
	"errors"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// Older is the RRD files.
type Older interface {
	model.History
	// HoldsRates reports whether a series' file was made for a counter. Found is false if it cannot be read.
	HoldsRates(series model.Series) (rates, found bool)
}

// selectOlder is View.Select for what may have RRD files: all that the grid reports or remembers.
func (q *querier) selectOlder(selector history.Selector, visit func(history.Series) bool) {
	grid, more := q.grid(), true
	offer := func(cluster, host string, column row.Column) {
		more = more && visit(history.Series{Cluster: cluster, Host: host, Column: column})
	}
	for part := range grid.Parts() {
		if selector.Cluster(part.Name) && selector.Host("") {
			for _, sum := range part.Summary.Metrics {
				offer(part.Name, "", row.Column{Name: sum.Name, Kind: row.Sum})
			}
		}
	}
	for _, cluster := range slices.DeleteFunc(grid.KnownClusters(), func(name string) bool { return !selector.Cluster(name) }) {
		for host := range grid.KnownHosts(cluster) {
			name := export.HostLabel(host.Name, q.options.FoldHostCase)
			if !more || !selector.Host(name) {
				continue
			}
			for metric := range host.Metrics() {
				column := row.Column{Name: metric.Name, Kind: kindOf(metric.Descriptor)}
				// A counter gives every series that a gauge does, so no file is opened for a name that cannot match.
				if metric.Provisional && selector.Column(row.Column{Name: metric.Name, Kind: row.Counter}) {
					column.Kind = q.kindOfFile(model.Series{Cluster: cluster, Host: name, Metric: metric.Name})
				}
				if metric.Numeric() {
					offer(cluster, name, column)
				}
			}
		}
	}
}

// kindOfFile is for a metric that nobody has described. One file answers for all of a cluster's hosts.
func (q *querier) kindOfFile(series model.Series) row.Kind {
	key := model.Series{Cluster: series.Cluster, Metric: series.Metric}
	rates, found := q.fileRates[key]
	if !found {
		if rates, found = q.options.Older.HoldsRates(series); found {
			q.fileRates[key] = rates
		}
	}
	if rates {
		return row.Counter
	}
	return row.Gauge
}

func kindOf(d *model.Descriptor) row.Kind {
	switch {
	case d.Slope == model.SlopePositive:
		return row.Counter
	case d.Slope.IsRate():
		return row.Derive
	}
	return row.Gauge
}

// olderPage is the rows of a few series of a selection. They are read together, and so by several goroutines.
type olderPage struct {
	first   int // the index of the first
	rows    []model.Rows
	charged int64
}

const olderPageSeries = 128

func (s *selection) olderRows(index int) (model.Rows, error) {
	page := &s.older
	if index >= page.first && index < page.first+len(page.rows) {
		return page.rows[index-page.first], nil
	}
	var wanted []model.Series
	var places []int
	series := s.series[index:min(index+olderPageSeries, len(s.series))]
	for i := range series {
		if !row.IsOwn(series[i].source.Host) && !s.wasSentAsGauge(&series[i]) {
			wanted, places = append(wanted, series[i].source), append(places, i)
		}
	}
	page.first, page.rows = index, make([]model.Rows, len(series))
	if wanted == nil {
		return model.Rows{}, nil
	}
	var bytes int64
	window := model.Window{Start: max(s.start/1000, 0), End: max(min(s.end, s.ages.oldest)/1000, 0), Step: max(min(s.step, s.window)/1000, 1)}
	if window.End <= window.Start {
		return model.Rows{}, nil
	}
	err := s.options.Older.Fetch(s.ctx, wanted, window, func(i int, rows model.Rows) {
		rows.Values, rows.Counts = slices.Clone(rows.Values), slices.Clone(rows.Counts)
		page.rows[places[i]], bytes = rows, bytes+8*int64(len(rows.Values)+len(rows.Counts))
	})
	if _, some := errors.AsType[*model.UnreadableError](err); some {
		s.caveats, err = s.caveats|unreadable, nil
	}
	if err == nil && bytes > page.charged {
		err, page.charged = s.charge(bytes-page.charged, 0), bytes
	}
	return page.rows[0], err
}

// wasSentAsGauge reports whether a counter's file dates from before its slope was corrected. Its rows are then no rates.
func (s *selection) wasSentAsGauge(of *series) bool {
	if of.field != history.Rate && !of.rowsAreRates() {
		return false
	}
	rates, found := s.options.Older.HoldsRates(of.source)
	return found && !rates
}

// addOlder adds the rows that end before history begins.
func (t *timeline) addOlder() error {
	rows, err := t.selection.olderRows(t.index)
	values := rows.Values
	if t.field == history.Hosts {
		values = rows.Counts
	}
	for i, value := range values {
		from := (rows.Start + int64(i)*rows.Step) * 1000
		if from+rows.Step*1000 >= t.selection.ages.oldest {
			break
		}
		t.pieces = append(t.pieces, t.rowPiece(from, from+rows.Step*1000, value))
	}
	return err
}

// rowsAreRates reports whether an RRD file has the series' rate in place of its value.
func (s *series) rowsAreRates() bool {
	return s.field == history.Value && (s.kinds.has(row.Counter) || s.kinds.has(row.Derive) || s.kinds.has(row.AverageRate))
}

func (t *timeline) rowPiece(from, to int64, mean float64) piece {
	p, wantsRise := piece{from: from, to: to, caveats: averaged}, t.selection.reducer.need == needsRise
	switch {
	case math.IsNaN(mean):
		p.ended = true
	case !t.rowsAreRates():
		p.add(to, mean)
		p.firstAt, p.unfit = from+1, wantsRise
	case wantsRise:
		// A row covers all of its time, as if it had a sample each millisecond.
		p.span = span{count: to - from, firstAt: from + 1, lastAt: to, first: math.NaN(), last: math.NaN(), rise: mean * float64(to-from-1) / 1000}
	default:
		t.selection.caveats |= onlyRates
		p.ended = true
	}
	return p
}

// coverImported takes the pieces from first on, which are those of the buckets, and has each imported row stand for all of its time.
func (t *timeline) coverImported(first int) (err error) {
	exact := slices.Clone(t.pieces[first:])
	if t.pieces = t.pieces[:first]; t.rowsAreRates() {
		err = t.readBuckets(history.Rate)
	}
	for i := range t.buckets {
		b := &t.buckets[i]
		// The rows end where a counter has values, or where they are so fine that they do as well as samples.
		fine := t.rowsAreRates() || b.Step*1000 < defaultLookback.Milliseconds()
		if len(exact) > 0 && exact[0].to <= b.End && exact[0].count > 0 && fine {
			break
		}
		for len(exact) > 0 && exact[0].to <= b.End {
			exact = exact[1:]
		}
		from := b.End - max(bucketWidth, b.Step*1000)
		if len(t.pieces) > 0 {
			from = max(from, t.pieces[len(t.pieces)-1].to)
		}
		t.pieces = append(t.pieces, t.rowPiece(from, b.End, b.Sum/float64(b.Count)))
	}
	t.pieces = append(t.pieces, exact...)
	return err
}
