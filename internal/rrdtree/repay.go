package rrdtree

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

const (
	// Series are checked against history at checksAtOnce in each checkPause.
	checksAtOnce = 40
	checkPause   = 20 * time.Millisecond
	// retryCheck is the pause after history could not be read.
	retryCheck = 10 * time.Minute
)

// repay brings up to date the files of series that the log no longer feeds. It gives the
// store only the last sample of each, and the store recalls the rest at its own pace. A
// check that is interrupted begins again, and passes quickly over the files that are done.
func (f *Follower) repay(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.arrears.wake:
		}
		since, repaid := f.arrears.begin()
		if since == never {
			continue
		}
		if err := f.check(ctx, since); err == nil {
			f.Store.WhenDurable(repaid)
		} else if ctx.Err() == nil {
			f.options.Store.Log.Warn("cannot bring some RRD files up to date from history", "error", err)
			f.arrears.owe(since)
			pause(ctx, retryCheck)
		}
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func (f *Follower) check(ctx context.Context, since int64) error {
	all, failure := f.listSince(since)
	var files *directory
	for i, stored := range all {
		if key := (hostKey{stored.Cluster, stored.Host}); files == nil || files.hostKey != key {
			files = f.directory(key)
		}
		if i%checksAtOnce == checksAtOnce-1 {
			pause(ctx, checkPause)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failure = cmp.Or(failure, f.checkSeries(stored, files))
	}
	return failure
}

// listSince lists series by host. A name that has had several kinds is there once for each.
func (f *Follower) listSince(since int64) (all []history.Series, err error) {
	view := f.options.History.View()
	defer view.Close()
	selector := history.Selector{Host: func(host string) bool { return !row.IsOwn(host) }}
	err = view.Select(selector, since*1000, math.MaxInt64, func(series history.Series) bool {
		all = append(all, series)
		return true
	})
	return all, err
}

func (f *Follower) passesOver(series model.Series) bool {
	return !f.recorder.wants(series.Metric) || f.recorder.isRecording(series)
}

func (f *Follower) checkSeries(stored history.Series, files *directory) error {
	series := model.Series{Cluster: stored.Cluster, Host: stored.Host, Metric: stored.Name}
	f.mu.Lock()
	pass := f.passesOver(series)
	f.mu.Unlock()
	if pass {
		return nil
	}
	var written int64
	_ = files.Peek(files.nameOf(series.Metric), func(file *rrd.File) error { written = file.LastUpdate(); return nil })
	last, err := f.past.last(series, written)
	// A name that was a gauge and a counter by turns gets the file of a counter if it ended as one.
	if err != nil || last.time == 0 || last.rated && stored.Kind == row.Gauge {
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp() // The store takes a series' samples only in order.
	if f.passesOver(series) {
		return nil
	}
	r := f.recorder
	defer r.allowance.closeView()
	if !files.has(series.Metric) {
		if files.count >= r.settings.Allowance && !r.allowance.sentBefore(series, last.time-lasting) {
			return nil
		}
		files.count++
	}
	handle := r.handle(files, series.Metric, layoutKey{last.step, stored.Kind, files.count > ordinaryFiles})
	defer f.Store.Release(handle)
	batch := f.Store.NewBatch()
	switch batch.Reset(last.time); {
	case series.IsSummary():
		batch.AddSum(handle, textOf(last.reading), last.hosts)
	case last.rated:
		batch.AddCounter(handle, textOf(last.total), rrdstore.Rate{Change: last.reading, Seconds: 1})
	default:
		batch.AddValue(handle, textOf(last.reading))
	}
	if err := f.Store.Commit(batch); err != nil || last.pausedUntil == 0 {
		return err
	}
	batch.Reset(last.pausedUntil)
	batch.AddValue(handle, "U")
	return f.Store.Commit(batch)
}
