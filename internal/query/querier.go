package query

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// querier is one query's view of history: a storage.Queryable, and the storage.Querier that it gives. It serves one goroutine.
type querier struct {
	*Engine
	ctx     context.Context
	view    *history.View
	grid    func() *model.Grid
	ages    ages
	uses    map[*labels.Matcher]use // by each selector's first matcher
	caveats caveats
	scratch *scratch

	fileRates map[model.Series]bool // see kindOfFile

	claim                          *budget.Claim
	unpaid, toRead, scratchCharged int64
	relabelBytes, relabelWork      int64 // for each series
	tallies                        []*tally
}

func (e *Engine) newQuerier(ctx context.Context) *querier {
	q := &querier{Engine: e, ctx: ctx, view: e.options.History.View(), grid: sync.OnceValue(e.options.Grid), claim: e.options.Memory.Claim()}
	q.ages, q.scratch, q.fileRates = agesOf(q.view), scratches.Get().(*scratch), map[model.Series]bool{}
	return q
}

func (q *querier) release() {
	q.view.Close()
	q.claim.Release()
	scratches.Put(q.scratch)
}

func (q *querier) exec(query promql.Query) *promql.Result {
	if err := q.study(query.Statement()); err != nil {
		return &promql.Result{Err: err}
	}
	for _, t := range q.tallies {
		defer t.attach()()
	}
	result := query.Exec(q.ctx)
	if q.view.Lost() {
		q.caveats |= unreadable
	}
	return result
}

func (q *querier) Querier(_, _ int64) (storage.Querier, error) { return q, nil }

// Close leaves the view open, as the query may still read from it.
func (q *querier) Close() error { return nil }

// Select finds the series and charges for their part in the answer, but reads no sample yet. So what is too large is refused at once.
func (q *querier) Select(_ context.Context, sorted bool, hints *storage.SelectHints, all ...*labels.Matcher) storage.SeriesSet {
	u := q.useOf(all)
	s := &selection{querier: q, plan: q.planFor(hints, u, false)}
	if s.tooLong != nil {
		return storage.ErrSeriesSet(s.tooLong)
	}
	if q.reachesOlder(s.start) {
		s.places = map[fieldOf]int{}
	}
	var builder labels.ScratchBuilder
	var met kinds
	err := q.each(all, s.start, s.end, func(f found) error {
		met |= kindsOf(f.kind)
		if twin := s.twinOf(f); twin != nil {
			twin.kinds |= kindsOf(f.kind)
			return nil
		}
		if len(s.series) == cap(s.series) {
			s.series = slices.Grow(s.series, len(s.series)+1) // append's smaller steps would copy a long list often
		}
		s.series = append(s.series, series{selection: s, source: f.Series, field: f.field, kinds: kindsOf(f.kind), labels: f.labelSet(&builder)})
		return q.charge(s.bytesEach, s.samplesEach)
	})
	if err != nil {
		return storage.ErrSeriesSet(err)
	}
	if met.imported() {
		s.plan = q.planFor(hints, u, true)
	}
	if s.places = nil; sorted {
		slices.SortFunc(s.series, func(x, y series) int { return labels.Compare(x.labels, y.labels) })
	}
	s.rewrite(u)
	s.noteNonCounter(u)
	return s
}

// noteNonCounter gives the hint that the engine would have, had it worked the rate out. But a metric's slope says more than its name.
func (s *selection) noteNonCounter(u use) {
	if s.method != resultAtSteps || s.reducer.need != needsRise {
		return
	}
	for i := range s.series {
		if series := &s.series[i]; !series.rowsAreRates() {
			name := series.labels.Get(export.NameLabel)
			if name != "" && !slices.ContainsFunc([]string{"_total", "_sum", "_count", "_bucket"}, func(end string) bool { return strings.HasSuffix(name, end) }) {
				s.notes.Add(annotations.NewPossibleNonCounterInfo(name, u.matrix.PositionRange()))
			}
			return
		}
	}
}

type fieldOf struct {
	model.Series
	field history.Field
}

// twinOf finds a series that has come before, as another kind or from another source. History gives its kinds together.
func (s *selection) twinOf(f found) *series {
	if s.places != nil {
		if i, seen := s.places[fieldOf{f.Series, f.field}]; seen {
			return &s.series[i]
		}
		s.places[fieldOf{f.Series, f.field}] = len(s.series)
	}
	for i := len(s.series) - 1; i >= 0 && s.series[i].source == f.Series; i-- {
		if s.series[i].field == f.field {
			return &s.series[i]
		}
	}
	return nil
}

// selection is the series of one selector, and a storage.SeriesSet of them.
type selection struct {
	*querier
	plan
	series   []series
	places   map[fieldOf]int // while series are being found in several sources
	next     int
	older    olderPage
	timeline timeline // of the series being read
	notes    annotations.Annotations
}

func (s *selection) Next() bool {
	if s.next++; s.next > len(s.series) {
		return false
	}
	s.series[s.next-1].index = s.next - 1
	return true
}

func (s *selection) At() storage.Series                { return &s.series[s.next-1] }
func (s *selection) Err() error                        { return nil }
func (s *selection) Warnings() annotations.Annotations { return s.notes }

// kinds is a set of row.Kind.
type kinds uint8

func kindsOf(kind row.Kind) kinds { return 1 << kind }

func (k kinds) has(kind row.Kind) bool { return k&kindsOf(kind) != 0 }

// imported reports whether some samples are rows that were imported from an RRD file.
func (k kinds) imported() bool { return k.has(row.Average) || k.has(row.AverageRate) }

type series struct {
	selection *selection
	source    model.Series
	labels    labels.Labels
	index     int // in the selection
	field     history.Field
	kinds     kinds
}

func (s *series) Labels() labels.Labels { return s.labels }

// Iterator reads the series. The engine takes one after another, so only one is in memory.
func (s *series) Iterator(reuse chunkenc.Iterator) chunkenc.Iterator {
	it, reusable := reuse.(*iterator)
	if !reusable {
		it = &iterator{}
	}
	it.reset()
	room := cap(it.Times)
	if it.err = s.read(&it.Points); it.err == nil {
		kept := cap(it.Times) - room
		if s.selection.keepsSamples {
			kept += len(it.Times)
		}
		it.err = s.selection.charge(int64(kept)*pointBytes, 0)
	}
	if it.err != nil {
		it.Times = nil
	}
	return it
}
