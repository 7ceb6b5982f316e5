package query

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/storage"

	"github.com/ganglion/ganglion/internal/history"
)

// TestPrometheusScripts runs the scripts that come with the engine, with their samples in our store.
// That has no place for native histograms or start timestamps, so Prometheus's own holds those.
func TestPrometheusScripts(t *testing.T) {
	engine := scriptEngine{promqltest.NewTestEngine(t, false, 0, promqltest.DefaultMaxSamplesPerQuery)}
	var ours, theirs int
	promqltest.RunBuiltinTestsWithStorage(t, engine, func(t testing.TB) storage.Storage {
		return &scriptStorage{t: t, samples: map[int64]map[string]promql.Sample{}, ours: &ours, theirs: &theirs}
	})
	t.Logf("%d samples were in our store, and %d in Prometheus's", ours, theirs)
}

// scriptStorage takes a script's samples, and makes a store of them when it is first asked.
type scriptStorage struct {
	storage.Storage // Prometheus's, or nil
	t               testing.TB
	samples         map[int64]map[string]promql.Sample
	store           *history.Store
	ours, theirs    *int
}

func (s *scriptStorage) AppenderV2(context.Context) storage.AppenderV2 { return &scriptAppender{to: s} }

func (s *scriptStorage) Close() error {
	if s.Storage != nil {
		return s.Storage.Close()
	}
	return nil
}

type scriptAppender struct {
	to     *scriptStorage
	theirs storage.AppenderV2
}

func (a *scriptAppender) Append(_ storage.SeriesRef, set labels.Labels, started, at int64, value float64, h *histogram.Histogram, fh *histogram.FloatHistogram, options storage.AOptions) (storage.SeriesRef, error) {
	s := a.to
	if h != nil || fh != nil || started != 0 {
		if *s.theirs++; s.Storage == nil {
			s.Storage = promqltest.NewBuiltinTestStorage(s.t)
		}
		if a.theirs == nil {
			a.theirs = s.Storage.AppenderV2(s.t.Context())
		}
		return a.theirs.Append(0, set, started, at, value, h, fh, options)
	}
	if *s.ours++; s.samples[at] == nil {
		s.samples[at] = map[string]promql.Sample{}
	}
	s.samples[at][set.String()], s.store = promql.Sample{Metric: set, F: value}, nil
	return 0, nil
}

func (a *scriptAppender) Rollback() error { return nil }

func (a *scriptAppender) Commit() error {
	if a.theirs != nil {
		return a.theirs.Commit()
	}
	return nil
}

// history gives each series its own group, since a row ends the series that it lacks and a script's gaps do not.
func (s *scriptStorage) history() *history.Store {
	if s.store != nil {
		return s.store
	}
	s.store = OpenStore(s.t, 100_000)
	recorders, times := map[string]*Recorder{}, slices.Sorted(maps.Keys(s.samples))
	for i, at := range times {
		for name, sample := range s.samples[at] {
			if recorders[name] == nil {
				recorders[name] = &Recorder{Group: name}
			}
			vector := promql.Vector{sample}
			if history.IsEnd(sample.F) {
				vector = nil
			}
			if err := s.store.Load(recorders[name].Batches(time.UnixMilli(at), 15, vector)...); err != nil {
				s.t.Fatal(err)
			}
		}
		if i == len(times)/2 { // Both the blocks and the head are then read.
			if err := s.store.Flush(); err != nil {
				s.t.Fatal(err)
			}
		}
	}
	return s.store
}

// scriptEngine plans each query as Engine.Run does, but with the engine's settings that the scripts expect.
type scriptEngine struct{ *promql.Engine }

type scriptQuery struct {
	promql.Query
	querier *querier
	mixed   bool
}

func (q scriptQuery) Exec(ctx context.Context) *promql.Result {
	defer q.querier.release()
	if q.mixed { // A plan is for series that are wholly ours.
		return q.Query.Exec(ctx)
	}
	return q.querier.exec(q.Query)
}

func prepare(ctx context.Context, from storage.Queryable, create func(storage.Queryable) (promql.Query, error)) (promql.Query, error) {
	s := from.(*scriptStorage)
	ours := New(Options{History: s.history()}).newQuerier(ctx)
	query, err := create(storage.QueryableFunc(func(start, end int64) (storage.Querier, error) {
		if s.Storage == nil {
			return ours, nil
		}
		theirs, err := s.Querier(start, end)
		return storage.NewMergeQuerier([]storage.Querier{ours, theirs}, nil, storage.ChainedSeriesMerge), err
	}))
	if err != nil {
		ours.release()
		return nil, err
	}
	return scriptQuery{query, ours, s.Storage != nil}, nil
}

func (e scriptEngine) NewInstantQuery(ctx context.Context, from storage.Queryable, options promql.QueryOpts, expr string, at time.Time) (promql.Query, error) {
	return prepare(ctx, from, func(q storage.Queryable) (promql.Query, error) {
		return e.Engine.NewInstantQuery(ctx, q, options, expr, at)
	})
}

func (e scriptEngine) NewRangeQuery(ctx context.Context, from storage.Queryable, options promql.QueryOpts, expr string, start, end time.Time, step time.Duration) (promql.Query, error) {
	return prepare(ctx, from, func(q storage.Queryable) (promql.Query, error) {
		return e.Engine.NewRangeQuery(ctx, q, options, expr, start, end, step)
	})
}
