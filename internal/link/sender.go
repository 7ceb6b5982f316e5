package link

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

// Settings say where a Sender goes, and as what.
type Settings struct {
	Server string // host:port
	// Token is read again for each connection, so that a new one needs no restart.
	Token  outbound.Secret
	CAFile string

	Role      Role
	Name      string
	Address   string // "" is the one that the connection leaves from
	Transient bool
	// BacklogBytes bounds the samples that are kept for gmetad.
	BacklogBytes int64
}

// Sender keeps one gmetad told of a state.
type Sender struct {
	// Dial makes a connection. It may be replaced before Run.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	settings Settings
	clock    Clock
	read     func(now int64) State
	log      *slog.Logger
	session  string
	backlog  backlog

	sampleAt         atomic.Int64
	sampled, retimed chan struct{}
	news             chan struct{}

	mu      sync.Mutex
	trouble *model.Trouble // nil while it is linked, and before the first try
	linked  bool
}

// NewSender returns a sender that has not started. read is given the clock's second, and may be called concurrently.
func NewSender(settings Settings, clock Clock, read func(now int64) State, log *slog.Logger) *Sender {
	s := &Sender{
		settings: settings, clock: clock, read: read, log: log.With("server", settings.Server), session: rand.Text(),
		sampled: make(chan struct{}, 1), retimed: make(chan struct{}, 1), news: make(chan struct{}, 1),
	}
	s.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: -1, Control: giveUpUnheard}).DialContext
	s.backlog.limit = settings.BacklogBytes
	s.sampleAt.Store(clock.Now() + settleFor.Milliseconds())
	return s
}

// settleFor lets a daemon that has just started take its first readings.
const settleFor = 1500 * time.Millisecond

// Settings returns what the sender was made with.
func (s *Sender) Settings() Settings { return s.settings }

// Tell has the hosts that report on grid systems sent at once. It never waits.
func (s *Sender) Tell() { signal(s.news) }

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Run works until ctx ends, and then says goodbye.
func (s *Sender) Run(ctx context.Context) {
	var sampling sync.WaitGroup
	defer sampling.Wait()
	sampling.Go(func() { s.keepSampling(ctx) })
	for failures := 0; ; failures++ {
		began := time.Now()
		err := s.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		if s.fail(err); time.Since(began) > Step {
			failures = 0
		}
		if !outbound.Pause(ctx, pauseAfter(failures)) {
			return
		}
	}
}

// keepSampling fills the backlog, whatever the connection is doing.
func (s *Sender) keepSampling(ctx context.Context) {
	timer := time.NewTimer(s.untilNext(Step))
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.retimed:
		case <-timer.C:
			now := s.clock.Now()
			s.backlog.add(now, s.read(now/1000))
			signal(s.sampled)
		}
		timer.Reset(s.untilNext(Step))
	}
}

// untilNext returns how long it is to the next of the moments, a period apart, of which sampleAt is one.
func (s *Sender) untilNext(period time.Duration) time.Duration {
	past := time.Duration(s.clock.Now()-s.sampleAt.Load()) * time.Millisecond % period
	return period - (past+period)%period
}

func (s *Sender) succeed(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble, s.linked = nil, true
	s.log.Info("linked to gmetad", "as", s.settings.Name, "in", name)
}

func (s *Sender) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	why := Plainly(err)
	trouble := model.Trouble{Part: "link", Since: time.Now().Unix(), Message: "There is no link to " + s.settings.Server + ": " + why + "."}
	if s.trouble == nil || s.trouble.Message != trouble.Message {
		s.log.Warn("there is no link to gmetad; keeping samples, and trying again", "why", why)
	}
	if s.trouble != nil {
		trouble.Since = s.trouble.Since
	}
	s.trouble, s.linked = &trouble, false
}

// Status is how a sender stands.
type Status struct {
	Linked       bool
	Trouble      *model.Trouble
	BacklogBytes int64
	// Dropped counts the samples that left the backlog before gmetad had them.
	Dropped int64
}

// Status says how the sender stands.
func (s *Sender) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog.mu.Lock()
	defer s.backlog.mu.Unlock()
	return Status{s.linked, s.trouble, s.backlog.bytes, s.backlog.dropped}
}
