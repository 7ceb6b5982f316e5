// Package remotewrite sends every sample to a Prometheus-compatible store, by remote write 1.0.
// It follows the log, and moves its cursor only past what the store has answered for.
package remotewrite

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/follow"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	// linger lets the batches of one poll, and of small sources, share a request.
	linger = 50 * time.Millisecond
	// closeGrace lets a store that is up take the last polls.
	closeGrace = time.Second
)

// Settings can change while a Writer runs.
type Settings struct {
	Client   *remote.Client
	MaxBytes int64 // of the log
	GridName string
}

// Writer is remote write in operation. It is safe for concurrent use.
type Writer struct {
	backlog *follow.Backlog
	past    Past
	old     *oldQueue
	sender  *sender
	grid    atomic.Pointer[string]
	task    *follow.Task

	oldUnreadable export.Fault
}

// Start sends what the first release left in the given queue, if anything, and then follows the log until Close.
func Start(follower *history.Follower, past Past, oldQueueDir string, settings Settings, log *slog.Logger) *Writer {
	w := &Writer{old: openOldQueue(oldQueueDir), sender: newSender(log)}
	if follower.Resumed() {
		w.past = past
	}
	w.backlog = follow.NewBacklog(follower, "remote write", "mend the store, or raise remote_write_max_mb", log)
	w.Configure(settings)
	w.task = follow.Go(w.run)
	return w
}

// Configure applies settings, also to the samples that are waiting.
func (w *Writer) Configure(settings Settings) {
	w.backlog.SetLimit(settings.MaxBytes)
	w.sender.setClient(settings.Client)
	w.grid.Store(&settings.GridName)
}

func (w *Writer) run(ctx context.Context, closing <-chan struct{}) {
	s := newSeries()
	s.past = w.past
	w.sendOldQueue(ctx, s)

	// A request may end within a batch, so the cursor moves only past those that are wholly encoded.
	encoded := w.backlog.Position()
	s.send = func() { w.flush(ctx, s, func() { w.backlog.Commit(encoded) }) }
	for more := true; more && ctx.Err() == nil; {
		if batch, ok := w.backlog.Next(); ok {
			s.addBatch(batch, *w.grid.Load())
			encoded = w.backlog.Position()
			continue
		}
		s.send()
		more = w.backlog.Await(closing) && outbound.Pause(ctx, linger)
	}
}

func (w *Writer) flush(ctx context.Context, s *series, commit func()) {
	if s.len() > 0 && ctx.Err() == nil {
		w.sender.deliver(ctx, &s.request)
	}
	if s.reset(); ctx.Err() == nil {
		commit()
	}
}

func (w *Writer) sendOldQueue(ctx context.Context, s *series) {
	s.send = func() { w.flush(ctx, s, w.old.commit) }
	whole := true
	for record, err := range w.old.records() {
		if whole = err == nil; !whole {
			w.oldUnreadable.Raise(fmt.Sprintf("Samples that an earlier release queued cannot be read (%v); mend that and restart gmetad.", err))
		}
		if s.addOldRecord(record); ctx.Err() != nil {
			return
		}
	}
	if w.old.damaged.Load() > 0 {
		w.oldUnreadable.Raise("Part of the queue that an earlier release left was damaged, and was skipped.")
	}
	if s.send(); whole && ctx.Err() == nil {
		w.old.remove()
	}
}

// Close stops sending. What the store has not taken stays in the log.
func (w *Writer) Close() error {
	grace := closeGrace
	if export.Troubles("", &w.sender.unreachable) != nil {
		grace = 0
	}
	w.task.Stop(grace)
	w.backlog.Close()
	return nil
}

// Stats reports on what waits, and on what the store made of the rest.
func (w *Writer) Stats() []model.Stat {
	backlog, s := w.backlog.Stats(), w.sender
	return []model.Stat{
		{Name: "remote_write_samples", Help: "Samples that the remote store took.", Counter: true, Value: float64(s.sent.Load())},
		{Name: "remote_write_refused", Help: "Samples that the remote store refused.", Counter: true, Value: float64(s.refused.Load())},
		{Name: "remote_write_requests", Help: "Remote write requests made.", Counter: true, Value: float64(s.requests.Load())},
		{Name: "remote_write_retries", Help: "Remote write requests that had to be repeated.", Counter: true, Value: float64(s.retries.Load())},
		{Name: "remote_write_lag_seconds", Help: "Age of the oldest sample being sent.", Units: "seconds", Value: s.lag().Seconds()},
		{Name: "remote_write_queue_bytes", Help: "Log that waits for the remote store.", Units: "bytes", Value: float64(backlog.Waiting + w.old.waiting.Load())},
		{Name: "remote_write_dropped_bytes", Help: "Log given up because too much waited.", Units: "bytes", Counter: true, Value: float64(backlog.Dropped)},
		{Name: "remote_write_damaged_bytes", Help: "Log that remote write could not read.", Units: "bytes", Counter: true, Value: float64(backlog.Damaged + w.old.damaged.Load())},
	}
}

// Troubles says what keeps samples from the store.
func (w *Writer) Troubles() []model.Trouble {
	return append(export.Troubles("remote write", &w.sender.unreachable, &w.sender.refusing, &w.oldUnreadable), w.backlog.Troubles()...)
}
