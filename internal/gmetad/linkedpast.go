package gmetad

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/aggregate"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// flushReplacedAfter is how long replaced sums are only in memory. A crash before then brings back those of the hosts that were heard.
const flushReplacedAfter = 5 * time.Minute

// linkedPast is the history as a backfill sees it. What cannot be read counts as absent; the store reports the damage.
type linkedPast struct {
	store               *history.Store
	log                 *slog.Logger
	unflushed, flushDue atomic.Bool
}

func (p *linkedPast) Sampled(series model.Series, from, to int64) (times []int64) {
	view := p.store.View()
	defer view.Close()
	var points history.Points
	_ = view.Samples(series, history.Value, from*1000, to*1000, &points)
	for i, time := range points.Times {
		if !history.IsEnd(points.Values[i]) {
			times = append(times, time/1000)
		}
	}
	return times
}

func (p *linkedPast) Sums(cluster string, from, to int64) map[string][]aggregate.StoredSum {
	view := p.store.View()
	defer view.Close()
	sums := map[string][]aggregate.StoredSum{}
	selector := history.Selector{Cluster: func(name string) bool { return name == cluster }, Host: func(name string) bool { return name == "" }}
	_ = view.Select(selector, from*1000, to*1000, func(series history.Series) bool {
		sums[series.Name] = nil
		return true
	})
	var hosts, values history.Points
	for name := range sums {
		series := model.Series{Cluster: cluster, Metric: name}
		_ = view.Samples(series, history.Hosts, from*1000, to*1000, &hosts)
		_ = view.Samples(series, history.Value, from*1000, to*1000, &values)
		next := 0
		for i, time := range hosts.Times {
			if history.IsEnd(hosts.Values[i]) {
				continue
			}
			for next < len(values.Times) && values.Times[next] < time {
				next++
			}
			sum := aggregate.StoredSum{Time: time / 1000, Hosts: int(hosts.Values[i])}
			if next < len(values.Times) && values.Times[next] == time && !history.IsEnd(values.Values[next]) {
				sum.Value, sum.Whole = values.Values[next], true
			}
			sums[name] = append(sums[name], sum)
		}
	}
	return sums
}

func (p *linkedPast) Replace(batches ...*row.Batch) {
	p.unflushed.Store(true)
	p.warn(p.store.Load(batches...))
}

// flushSoon makes replaced sums durable, for all the backfills of some minutes together.
func (p *linkedPast) flushSoon(ctx context.Context) {
	if !p.unflushed.Load() || p.flushDue.Swap(true) {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(flushReplacedAfter):
		p.flushDue.Store(false)
		_ = p.Close()
	}
}

// Close flushes. It never fails a stop.
func (p *linkedPast) Close() error {
	if p.unflushed.Swap(false) {
		p.warn(p.store.Flush())
	}
	return nil
}

func (p *linkedPast) warn(err error) {
	if err != nil {
		p.log.Warn("cannot write the sums that a backlog made whole; check state_dir", "error", err)
	}
}
