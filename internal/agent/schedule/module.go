package schedule

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
)

// In seconds.
const (
	leastDeadline = 10 // for a call to a module
	listPeriod    = 60
	listRetry     = 10
)

// Module is a loaded module. It may outlive a scheduler, and its calls never overlap.
type Module struct {
	collect.Module
	mu sync.Mutex
}

// Close waits for a call in progress, and closes the module if it can be closed.
func (m *Module) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, face := range []any{m.Collector, m.Poller} {
		if closer, ok := face.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}

// worker is a module's goroutine, and the scheduler's notes on it.
type worker struct {
	*Module
	jobs chan job

	offered []*collect.Metric
	listed  bool // at least once
	listing bool
	listAt  int64

	complaint  string // the last error that was logged
	complainAt int64
}

// job is a call to make: a collection, or without a part, a listing.
type job struct {
	part     *part
	wanted   []*collect.Metric
	samples  []collect.Sample
	deadline int64
}

type result struct {
	job
	worker  *worker
	offered []*collect.Metric
	err     error
}

func (w *worker) run(ctx context.Context, results chan<- result) {
	for {
		select {
		case <-ctx.Done():
			return
		case j := <-w.jobs:
			select {
			case <-ctx.Done():
			case results <- w.call(ctx, j):
			}
		}
	}
}

func (w *worker) call(ctx context.Context, j job) (r result) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r = result{job: j, worker: w}
	if r.err = ctx.Err(); r.err != nil { // The module may have been closed.
		return r
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.err = fmt.Errorf("panic: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(j.deadline)*time.Second)
	defer cancel()
	switch {
	case j.part == nil:
		r.offered, r.err = w.Collector.Metrics(ctx)
	case w.Poller != nil:
		r.samples, r.err = w.Poller.Poll(ctx)
	default:
		r.samples, r.err = w.Collector.Collect(ctx, j.wanted, j.samples)
	}
	return r
}

// list asks the modules what they offer, if that is due, and matches the groups
// to the answers. It returns when it is next due.
func (s *Scheduler) list() (next int64) {
	next = s.now - s.now%listPeriod + listPeriod
	complete := true
	for _, w := range s.workers {
		if w.Collector == nil {
			continue
		}
		if !w.listing && s.now >= w.listAt {
			w.listing = true
			w.jobs <- job{deadline: leastDeadline}
		}
		if !w.listing {
			next = min(next, w.listAt)
		}
		complete = complete && w.listed
	}
	// The first match waits a second for all lists, as an exact name beats a prefix.
	if !s.selected && (complete || s.now > 0) || s.selected && s.relisted {
		s.choose()
	}
	if complete && !s.warned {
		s.warnUnmatched()
	}
	return next
}

func (s *Scheduler) listed(r result) {
	w := r.worker
	w.listing, w.listed, w.listAt = false, true, s.now-s.now%listPeriod+listPeriod
	if r.err != nil {
		w.listAt = s.now + listRetry
	}
	if (r.err == nil || len(r.offered) > 0) && !slices.Equal(w.offered, r.offered) {
		w.offered, s.relisted = slices.Clone(r.offered), true
	}
}
