// Package carbon sends hosts' numbers to Graphite in its plain text protocol,
// under the paths that stock gmetad uses.
//
// It follows the log. The protocol has no acknowledgements, so the cursor stays before
// a connection's lines until the server has shown that it read them all, by closing its side after ours.
package carbon

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/follow"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

// MaxBacklog is how much of the log is kept for a Carbon that is away.
const MaxBacklog = 256 << 20

const (
	// deliveryBytes bounds what a broken connection makes us send again.
	deliveryBytes = 4 << 20
	closeGrace    = time.Second
)

// Settings are the carbon_ and graphite_ directives.
type Settings struct {
	Network      string // "tcp" or "udp"
	Address      string
	Timeout      time.Duration // to connect
	Prefix, Path string
}

// Sender is a running output. It is safe for concurrent use.
type Sender struct {
	log     *slog.Logger
	backlog *follow.Backlog
	task    *follow.Task

	mu       sync.Mutex
	settings Settings
	abandon  context.CancelFunc // the delivery under way

	sent, tooLong, failures atomic.Int64
	unreachable             export.Fault
}

// Start returns a sender, which follows the log until Close.
func Start(follower *history.Follower, settings Settings, log *slog.Logger) *Sender {
	s := &Sender{log: log, backlog: follow.NewBacklog(follower, "Carbon", "check carbon_server", log), abandon: func() {}}
	s.Configure(settings)
	s.task = follow.Go(s.run)
	return s
}

// Configure applies new settings, also to the samples that are waiting.
func (s *Sender) Configure(settings Settings) {
	if len(settings.Prefix) == 1 || len(settings.Path) == 1 {
		s.log.Warn("a graphite_prefix or graphite_path of one character is ignored, as in stock; lengthen or remove it")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if settings.Address != s.settings.Address {
		s.abandon()
	}
	s.settings = settings
}

func (s *Sender) run(ctx context.Context, closing <-chan struct{}) {
	var buffer []byte
	for failures := 0; ctx.Err() == nil; {
		attempt, abandon := context.WithCancel(ctx)
		s.mu.Lock()
		d := &delivery{ctx: attempt, settings: s.settings, pending: buffer[:0]}
		s.abandon = abandon
		s.mu.Unlock()
		more, err := s.deliver(d)
		abandoned := attempt.Err() != nil
		abandon()
		if buffer = d.pending; err == nil {
			if failures = 0; !more && !s.backlog.Await(closing) {
				return
			}
			continue
		}
		if s.backlog.Rewind(); abandoned {
			continue
		}
		failures++
		s.failures.Add(1)
		if s.unreachable.Raise(fmt.Sprintf("Samples cannot be sent (%v); check carbon_server and carbon_port.", err)) {
			s.log.Warn("cannot send to Carbon", "error", err)
		}
		outbound.Pause(ctx, export.Backoff(failures))
	}
}

// deliver sends what waits over one connection, and reports whether it left some for the next.
func (s *Sender) deliver(d *delivery) (more bool, err error) {
	defer d.close()
	lines := newLines(d.settings)
	for more = true; more && d.bytes < deliveryBytes; {
		batch, ok := s.backlog.Next()
		if more = ok; ok {
			for line := range lines.of(batch) {
				if err := d.add(line); err != nil {
					return false, err
				}
			}
		}
	}
	if err := d.finish(); err != nil {
		return false, err
	}
	s.backlog.Commit(s.backlog.Position())
	s.sent.Add(d.lines - d.tooLong)
	s.tooLong.Add(d.tooLong)
	if d.lines > 0 && s.unreachable.Clear() {
		s.log.Info("sending to Carbon again")
	}
	return more, nil
}

// Close gives the samples that wait a moment to leave, and stops. The rest stay in the log.
func (s *Sender) Close() error {
	grace := closeGrace
	if export.Troubles("", &s.unreachable) != nil {
		grace = 0
	}
	s.task.Stop(grace)
	s.backlog.Close()
	return nil
}

// Stats counts what was sent and lost.
func (s *Sender) Stats() []model.Stat {
	backlog := s.backlog.Stats()
	return []model.Stat{
		{Name: "carbon_samples", Help: "Samples sent to Carbon.", Counter: true, Value: float64(s.sent.Load())},
		{Name: "carbon_dropped", Help: "Samples whose line no datagram can hold.", Counter: true, Value: float64(s.tooLong.Load())},
		{Name: "carbon_failures", Help: "Connections and writes to Carbon that failed.", Counter: true, Value: float64(s.failures.Load())},
		{Name: "carbon_waiting_bytes", Help: "Log that waits for Carbon.", Units: "bytes", Value: float64(backlog.Waiting)},
		{Name: "carbon_dropped_bytes", Help: "Log given up because Carbon was not taking it.", Units: "bytes", Counter: true, Value: float64(backlog.Dropped)},
	}
}

// Troubles says what keeps samples from Carbon.
func (s *Sender) Troubles() []model.Trouble {
	return append(export.Troubles("Carbon", &s.unreachable), s.backlog.Troubles()...)
}
