package aggregate

import (
	"context"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/netserve"
	fetch "github.com/ganglion/ganglion/internal/source"
)

// source is the state of one data_source.
type source struct {
	scanner *gxml.Scanner // used only by the goroutine that polls

	status    *model.Source // replaced, never changed, as views share it
	shown     *model.Source // the one that is published; viewMu guards it
	parts     []*part
	footprint footprint
	removed   bool
	// held are the rows of a linked source that wait for its backlog, while it is holding.
	held    []*row.Batch
	holding bool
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

	linked   bool
	preview  bool                 // it is shown, but not recorded
	recorded map[*model.Host]bool // the hosts that history has already
}

func pollOf(p fetch.Poll) poll {
	return poll{document: p.Document, err: p.Err, address: p.Address, time: p.Time, uptime: p.Uptime, took: p.Took}
}

// poller asks one source again and again.
type poller struct {
	*Aggregator
	source *source
	status model.Source // as it was when the poller began
	client fetch.Client
	stop   func()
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
					pollers[s] = &poller{Aggregator: a, source: s, status: status, client: fetch.Client{
						Scanner: s.scanner, Limits: a.PollLimits, Claim: a.options.Budget.Claim(), Turns: turns, Started: started,
					}}
					pollers[s].start(ctx, &running)
				}
			}
		}
	}
}

func (a *Aggregator) wantedSources() map[*source]model.Source {
	a.mu.Lock()
	defer a.mu.Unlock()
	wanted := make(map[*source]model.Source, len(a.byLabel))
	for _, s := range a.byLabel {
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
		defer p.client.Claim.Release()
		p.keepPolling(ctx)
	})
}

func (p *poller) keepPolling(ctx context.Context) {
	step := time.Duration(p.status.Step) * time.Second
	compareAt := time.Now().Add(step / 2) // with the second poll, when other sources have answered too
	for preferred := p.status.Address; ; {
		began := time.Now()
		result := pollOf(p.client.Ask(ctx, preferFirst(p.status.Addresses, preferred)))
		if ctx.Err() != nil {
			return
		}
		if p.commit(p.source, result) == nil {
			preferred = result.address
		}
		p.client.Claim.Release()
		if result.err == nil && len(p.status.Addresses) > 1 && began.After(compareAt) {
			compareAt = began.Add(p.compareStandbys(ctx, preferred, step))
		}
		p.counters.missed.Add(int64(time.Since(began) / step))

		select {
		case <-ctx.Done():
			return
		case <-time.After(untilNextPoll(p.status.Label, step, began, time.Now())):
		}
	}
}

// untilNextPoll gives each source a fixed second of its step, which levels the load.
// Those of one second go together, since waking costs more than a small poll does.
func untilNextPoll(label string, step time.Duration, began, now time.Time) time.Duration {
	// Mid-second, so that a little delay never changes the source's LOCALTIME.
	hash := time.Duration(crc32.ChecksumIEEE([]byte(label)))
	phase := hash%(step/time.Second)*time.Second + 300*time.Millisecond
	wait := step - (time.Duration(now.UnixNano())-phase)%step
	if now.Add(wait).Unix() == began.Unix() { // History has one poll a second, so this one would be shown and not kept.
		wait += step
	}
	return wait
}

func preferFirst(addresses []string, preferred string) []string {
	i := slices.Index(addresses, preferred)
	if i <= 0 {
		return addresses
	}
	return slices.Concat(addresses[i:i+1], addresses[:i], addresses[i+1:])
}
