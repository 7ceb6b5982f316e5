// Package carbon sends hosts' numbers to Graphite in its plain text protocol,
// under the paths that stock gmetad uses.
//
// Polls wait in memory, up to a bound, while the server is slow or away. They are
// handed over without copying, and written out by a goroutine of their own.
package carbon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	// maxWaiting bounds the metrics held. A single larger poll is still taken.
	maxWaiting = 2_000_000
	// A write holds whole lines: as many as fit a datagram on any usual link.
	datagramBytes = 1200
	streamBytes   = 64 << 10
	closeGrace    = 2 * time.Second
)

// Settings are the carbon_ and graphite_ directives.
type Settings struct {
	Network        string // "tcp" or "udp"
	Address        string
	Timeout        time.Duration // to connect, and for each write
	Prefix, Path   string
	LowercaseHosts bool
}

// poll is what is left to send of one cluster's poll.
type poll struct {
	cluster string
	time    int64
	hosts   []*model.Host
	metrics int
	bytes   int64
}

// Sender is a running output. It is safe for concurrent use.
type Sender struct {
	log      *slog.Logger
	settings atomic.Pointer[Settings]
	arrived  chan struct{}
	closing  chan struct{}
	stop     context.CancelFunc
	stopped  chan struct{}

	mu      sync.Mutex
	waiting []poll
	metrics int
	claim   *budget.Claim

	sent, dropped, failures atomic.Int64
	unreachable, losing     export.Fault
}

// Start returns a sender, which runs until Close.
func Start(settings Settings, memory *budget.Budget, log *slog.Logger) *Sender {
	ctx, stop := context.WithCancel(context.Background())
	s := &Sender{log: log, claim: memory.SpareClaim(), stop: stop, arrived: make(chan struct{}, 1), closing: make(chan struct{}), stopped: make(chan struct{})}
	s.Configure(settings)
	go s.run(ctx)
	return s
}

// Configure applies new settings, also to the polls that are waiting.
func (s *Sender) Configure(settings Settings) {
	if len(settings.Prefix) == 1 || len(settings.Path) == 1 {
		s.log.Warn("a graphite_prefix or graphite_path of one character is ignored, as in stock; lengthen or remove it")
	}
	s.settings.Store(&settings)
}

// Hosts takes a poll, and never waits.
func (s *Sender) Hosts(cluster string, time int64, hosts []*model.Host) {
	p := poll{cluster: cluster, time: time, hosts: hosts}
	for _, host := range hosts {
		p.metrics, p.bytes = p.metrics+len(host.Current()), p.bytes+host.Footprint()
	}
	if p.metrics == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.metrics+p.metrics > maxWaiting || s.claim.Grow(p.bytes) != nil {
		if len(s.waiting) == 0 {
			p.bytes = 0 // The grid holds the latest poll anyway.
			break
		}
		s.dropped.Add(int64(s.shift().metrics))
		if s.losing.Raise("The oldest samples for Carbon are being dropped, as it is not taking them; check carbon_server.") {
			s.log.Warn("dropping the oldest samples for Carbon")
		}
	}
	s.waiting, s.metrics = append(s.waiting, p), s.metrics+p.metrics
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

func (s *Sender) shift() (first poll) {
	first, s.waiting[0] = s.waiting[0], poll{}
	s.waiting, s.metrics = s.waiting[1:], s.metrics-first.metrics
	_ = s.claim.Grow(-first.bytes)
	return first
}

// refill replaces a finished poll, and reports whether there is work.
func (s *Sender) refill(p *poll) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(p.hosts) == 0 && len(s.waiting) > 0 {
		*p = s.shift()
	}
	return len(p.hosts) > 0
}

func (s *Sender) run(ctx context.Context) {
	defer close(s.stopped)
	defer s.claim.Release()
	var current poll
	buffer := make([]byte, 0, 2*streamBytes)
	for failures, closing := 0, false; ; {
		if !s.refill(&current) {
			if closing {
				return
			}
			select {
			case <-s.arrived:
			case <-s.closing:
				closing = true
			}
			continue
		}
		err := s.drain(ctx, &current, buffer)
		if err == nil {
			failures = 0
			continue
		}
		failures++
		s.failures.Add(1)
		if s.unreachable.Raise(fmt.Sprintf("Samples cannot be sent (%v); check carbon_server and carbon_port.", err)) {
			s.log.Warn("cannot send to Carbon", "error", err)
		}
		if !outbound.Pause(ctx, export.Backoff(failures)) {
			return
		}
	}
}

// drain sends all that waits over one connection. None is kept idle, since a
// write to one that the server has closed would seem to succeed.
func (s *Sender) drain(ctx context.Context, current *poll, buffer []byte) error {
	settings := s.settings.Load()
	conn, err := (&net.Dialer{Timeout: settings.Timeout}).DialContext(ctx, settings.Network, settings.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for s.settings.Load() == settings && s.refill(current) {
		if err := s.send(conn, settings, current, buffer); err != nil {
			return err
		}
		if s.unreachable.Clear() {
			s.log.Info("sending to Carbon again")
		}
	}
	return nil
}

// send writes a poll. After a failure, the poll holds the hosts that may not have
// been written in full; Carbon takes a repeated line as the same point.
func (s *Sender) send(conn net.Conn, settings *Settings, p *poll, out []byte) error {
	limit := streamBytes
	if settings.Network == "udp" {
		limit = datagramBytes
	}
	count := 0
	write := func(size int, rest []*model.Host) error {
		_ = conn.SetWriteDeadline(time.Now().Add(settings.Timeout))
		switch _, err := conn.Write(out[:size]); {
		case err == nil:
			s.sent.Add(int64(count))
		case errors.Is(err, syscall.EMSGSIZE):
			s.dropped.Add(1) // One line that no datagram can hold.
		default:
			return err
		}
		out, count, p.hosts = append(out[:0], out[size:]...), 0, rest
		return nil
	}
	lines, hosts := newLines(settings, *p), p.hosts
	for i, host := range hosts {
		lines.setHost(host.Name)
		for _, metric := range host.Current() {
			before := len(out)
			if out = lines.append(out, metric); len(out) == before {
				continue
			}
			if len(out) > limit && before > 0 {
				if err := write(before, hosts[i:]); err != nil {
					return err
				}
			}
			count++
		}
	}
	if len(out) == 0 {
		p.hosts = nil
		return nil
	}
	return write(len(out), nil)
}

// Close gives the polls that wait a moment to leave, and stops.
func (s *Sender) Close() error {
	defer s.stop()
	defer time.AfterFunc(closeGrace, s.stop).Stop()
	close(s.closing)
	<-s.stopped
	return nil
}

// Stats counts what was sent and lost.
func (s *Sender) Stats() []model.Stat {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []model.Stat{
		{Name: "carbon_samples", Help: "Samples sent to Carbon.", Counter: true, Value: float64(s.sent.Load())},
		{Name: "carbon_dropped", Help: "Metrics given up because Carbon was not taking them.", Counter: true, Value: float64(s.dropped.Load())},
		{Name: "carbon_failures", Help: "Connections and writes to Carbon that failed.", Counter: true, Value: float64(s.failures.Load())},
		{Name: "carbon_waiting", Help: "Metrics waiting to be sent to Carbon.", Value: float64(s.metrics)},
	}
}

// Troubles says if Carbon cannot be reached.
func (s *Sender) Troubles() []model.Trouble {
	return export.Troubles("Carbon", &s.unreachable, &s.losing)
}
