package aggregate

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/netserve"
)

const (
	connectTimeout = 5 * time.Second
	silenceTimeout = 10 * time.Second
	// answerTimeout ends an answer that trickles on for ever.
	answerTimeout = 2 * time.Minute
)

// source is the state of one data_source.
type source struct {
	scanner *gxml.Scanner // used only by the goroutine that polls

	status    *model.Source // replaced, never changed, as views share it
	shown     *model.Source // the one that is published; viewMu guards it
	parts     []*part
	footprint footprint
	removed   bool
}

func (s *source) amend(change func(*model.Source)) {
	s.status = new(*s.status)
	change(s.status)
}

// poll is the outcome of asking a source.
type poll struct {
	document *gxml.Document
	err      error
	address  string
	time     int64
	uptime   int64 // seconds on a clock that never steps
	took     time.Duration
}

// poller asks one source again and again.
type poller struct {
	*Aggregator
	source  *source
	status  model.Source // as it was when the poller began
	started time.Time
	turns   chan struct{} // shared; each poll holds a descriptor
	claim   *budget.Claim
	stop    func()
}

// Run polls every source until ctx ends. A poll that is under way outlasts a
// reload, unless that changes its source.
func (a *Aggregator) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { a.memory.keep(ctx) })
	// On a whole second, so that uptime turns over when the time does.
	started := time.Now()
	started = started.Add(-time.Duration(started.Nanosecond()))
	turns := make(chan struct{}, 2*netserve.DescriptorShare())
	pollers, ticks := map[*source]*poller{}, time.Tick(gridStep*time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks:
			a.bridgeGrid(now.Unix())
		case <-a.reconfigured:
			wanted := a.wantedSources()
			for s, p := range pollers {
				if status, kept := wanted[s]; !kept || status.Step != p.status.Step || !slices.Equal(status.Addresses, p.status.Addresses) {
					p.stop()
					delete(pollers, s)
				}
			}
			for s, status := range wanted {
				if pollers[s] == nil {
					pollers[s] = &poller{Aggregator: a, source: s, status: status, started: started, turns: turns, claim: a.options.Budget.Claim()}
					pollers[s].start(ctx, &running)
				}
			}
		}
	}
}

func (a *Aggregator) wantedSources() map[*source]model.Source {
	a.mu.Lock()
	defer a.mu.Unlock()
	wanted := make(map[*source]model.Source, len(a.sources))
	for _, s := range a.sources {
		wanted[s] = *s.status
	}
	return wanted
}

func (p *poller) start(ctx context.Context, running *sync.WaitGroup) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	p.stop = func() { cancel(); <-stopped }
	running.Go(func() {
		defer close(stopped)
		defer p.claim.Release()
		p.keepPolling(ctx)
	})
}

func (p *poller) keepPolling(ctx context.Context) {
	step := time.Duration(p.status.Step) * time.Second
	compareAt := time.Now().Add(step / 2) // with the second poll, when other sources have answered too
	for preferred := p.status.Address; ; {
		began := time.Now()
		result := p.ask(ctx, preferFirst(p.status.Addresses, preferred))
		if ctx.Err() != nil {
			return
		}
		if p.commit(p.source, result) == nil {
			preferred = result.address
		}
		p.claim.Release()
		if result.err == nil && len(p.status.Addresses) > 1 && began.After(compareAt) {
			compareAt = began.Add(p.compareStandbys(ctx, preferred, step))
		}
		p.counters.missed.Add(int64(time.Since(began) / step))

		select {
		case <-ctx.Done():
			return
		case <-time.After(untilNextPoll(p.status.Label, step, time.Now())):
		}
	}
}

// untilNextPoll gives each source a fixed second of its step, which levels the load.
// Those of one second go together, since waking costs more than a small poll does.
func untilNextPoll(label string, step time.Duration, now time.Time) time.Duration {
	// Mid-second, so that a little delay never changes the source's LOCALTIME.
	hash := time.Duration(crc32.ChecksumIEEE([]byte(label)))
	phase := hash%(step/time.Second)*time.Second + 300*time.Millisecond
	return step - (time.Duration(now.UnixNano())-phase)%step
}

func preferFirst(addresses []string, preferred string) []string {
	i := slices.Index(addresses, preferred)
	if i <= 0 {
		return addresses
	}
	return slices.Concat(addresses[i:i+1], addresses[:i], addresses[i+1:])
}

// ask tries the addresses in turn until one gives a whole document.
func (p *poller) ask(ctx context.Context, addresses []string) poll {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return poll{err: ctx.Err()}
	}
	var failures []string
	for _, address := range addresses {
		result := p.askAddress(ctx, address)
		if result.err == nil {
			return result
		}
		failures = append(failures, address+": "+plainly(result.err))
	}
	return poll{err: errors.New(strings.Join(failures, "; ")), time: time.Now().Unix()}
}

func (p *poller) askAddress(ctx context.Context, address string) poll {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := (&net.Dialer{Timeout: connectTimeout, KeepAlive: -1}).DialContext(ctx, "tcp", address)
	if err != nil {
		return poll{err: err}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	began := time.Now()
	scanner := p.source.scanner
	scanner.Limits = *p.limits.Load()
	scanner.Limits.Reserve = func(bytes int64) error { return p.reserve(ctx, bytes) }
	document, err := scanner.Scan(readInBulk(conn.(*net.TCPConn)), began.Unix())
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the answer had not ended after %v", answerTimeout)
	}
	return poll{document: document, err: err, address: address, time: began.Unix(), uptime: int64(began.Sub(p.started) / time.Second), took: time.Since(began)}
}

// reserve claims memory for the poll. A small one waits for others to end, as
// when thousands start together; a large one would only hold them up.
func (p *poller) reserve(ctx context.Context, bytes int64) error {
	const small, pause = 4 << 20, 50 * time.Millisecond
	err := p.claim.Resize(bytes)
	for waited := pause; err != nil && bytes <= small && waited < connectTimeout && ctx.Err() == nil; waited += pause {
		time.Sleep(pause)
		err = p.claim.Resize(bytes)
	}
	return err
}

// plainly drops the parts of a network error that mean nothing to an operator.
func plainly(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot look up the name: " + lookup.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return "no answer in time"
	}
	if errors.Is(err, budget.ErrExceeded) {
		return err.Error() + "; look for runaway names in the source, or give gmetad more"
	}
	if errors.Is(err, gxml.ErrTooLarge) {
		return err.Error() + "; see max_poll_mb, max_hosts and max_series in gmetad.conf"
	}
	return err.Error()
}
