// Package remotewrite sends every sample to a Prometheus-compatible store, by remote write 1.0.
package remotewrite

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/queue"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	// tendEvery is how often the queue is synced and ended series are marked.
	tendEvery = time.Second
	// closeGrace lets a store that is up take the last polls.
	closeGrace = time.Second
)

// WriteSettings can change while a Writer runs.
type WriteSettings struct {
	Client   *remote.Client
	MaxBytes int64 // on disk
	GridName string
}

// WriteOptions are fixed for a Writer's life.
type WriteOptions struct {
	Dir          string // of the queue
	Grid         func() *model.Grid
	FoldHostCase bool
	Log          *slog.Logger
}

// Writer is remote write in operation. A poll is in its queue, and so outlives the
// process, by the time that Hosts or Summary returns; neither waits for the store.
// It is safe for concurrent use.
type Writer struct {
	options WriteOptions
	queue   *queue.Queue
	sender  *sender
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	series *series // nil once closed

	// These belong to the goroutine that tends the queue.
	reported                    queue.Stats
	unwritable, losing, damaged export.Fault
}

// OpenWriter takes the queue, with what an earlier run left in it. It sends
// nothing before Configure.
func OpenWriter(options WriteOptions, maxBytes int64) (*Writer, error) {
	q, err := queue.Open(options.Dir, maxBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot open the queue for remote write; check state_dir: %w", err)
	}
	w := &Writer{options: options, queue: q, sender: newSender(q, options.Log)}
	w.series = newSeries(options.FoldHostCase, func(record []byte) {
		q.Append(record)
		w.sender.wake()
	})
	return w, nil
}

// Configure applies settings, also to the samples that are waiting. It must not
// be called concurrently with itself or Close.
func (w *Writer) Configure(settings WriteSettings) {
	w.queue.SetLimit(settings.MaxBytes)
	w.sender.setClient(settings.Client)
	w.with(func(s *series) { s.grid = settings.GridName })
	if w.stop == nil {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(context.Background())
		w.running.Go(func() { w.sender.run(ctx) })
		w.running.Go(func() { w.tend(ctx) })
	}
}

func (w *Writer) with(use func(*series)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.series != nil {
		use(w.series)
	}
}

// Hosts queues the current metrics of the hosts.
func (w *Writer) Hosts(cluster string, time int64, hosts []*model.Host) {
	if len(hosts) > 0 {
		w.with(func(s *series) { s.addHosts(cluster, time, hosts) })
	}
}

// Summary queues the sums of a cluster or child grid. The whole grid's are not
// stored: they are added up when read, since other gmetads may poll part of it.
func (w *Writer) Summary(name string, time int64, sums []model.Sum) {
	if name != "" {
		w.with(func(s *series) { s.addSummary(name, time, sums) })
	}
}

func (w *Writer) tend(ctx context.Context) {
	for outbound.Pause(ctx, tendEvery) {
		grid := w.options.Grid()
		w.with(func(s *series) { s.follow(grid) })
		w.checkQueue(w.queue.Sync())
		w.sender.wake()
	}
}

func (w *Writer) checkQueue(syncError error) {
	stats, log := w.queue.Stats(), w.options.Log
	if err := errors.Join(stats.WriteError, syncError); err == nil {
		w.unwritable.Clear()
	} else if w.unwritable.Raise(fmt.Sprintf("The queue cannot be written (%v), so samples wait in memory; check the disk that holds state_dir.", err)) {
		log.Error("cannot write the queue for remote write", "error", err)
	}
	if stats.Dropped > w.reported.Dropped && w.losing.Raise("The queue is full and its oldest samples are being dropped; mend the store, or raise remote_write_max_mb.") {
		log.Error("dropping the oldest samples for remote write")
	}
	if stats.Damaged > w.reported.Damaged && w.damaged.Raise("Part of the queue was damaged and was skipped; unless gmetad or its machine crashed, check the disk that holds state_dir.") {
		log.Warn("skipping a damaged part of the queue for remote write", "bytes", stats.Damaged-w.reported.Damaged)
	}
	w.reported = stats
}

// Close stops sending. What the store has not taken stays in the queue.
func (w *Writer) Close() error {
	w.with(func(*series) { w.series = nil })
	if w.stop != nil {
		w.sender.awaitIdle(closeGrace)
		w.stop()
		w.running.Wait()
	}
	return w.queue.Close()
}

// Stats reports on the queue and on what the store made of it.
func (w *Writer) Stats() []model.Stat {
	q, s := w.queue.Stats(), w.sender
	return []model.Stat{
		{Name: "remote_write_samples", Help: "Samples that the remote store took.", Counter: true, Value: float64(s.sent.Load())},
		{Name: "remote_write_refused", Help: "Samples that the remote store refused.", Counter: true, Value: float64(s.refused.Load())},
		{Name: "remote_write_requests", Help: "Remote write requests made.", Counter: true, Value: float64(s.requests.Load())},
		{Name: "remote_write_retries", Help: "Remote write requests that had to be repeated.", Counter: true, Value: float64(s.retries.Load())},
		{Name: "remote_write_lag_seconds", Help: "Age of the oldest sample being sent.", Units: "seconds", Value: s.lag().Seconds()},
		{Name: "remote_write_queue_bytes", Help: "Samples waiting for the remote store.", Units: "bytes", Value: float64(q.Waiting + q.Unwritten)},
		{Name: "remote_write_dropped_bytes", Help: "Samples given up because the queue was full.", Units: "bytes", Counter: true, Value: float64(q.Dropped)},
		{Name: "remote_write_damaged_bytes", Help: "Parts of the queue that could not be read.", Units: "bytes", Counter: true, Value: float64(q.Damaged)},
	}
}

// Troubles says what keeps samples from the store.
func (w *Writer) Troubles() []model.Trouble {
	return export.Troubles("remote write", &w.sender.unreachable, &w.sender.refusing, &w.unwritable, &w.losing, &w.damaged)
}
