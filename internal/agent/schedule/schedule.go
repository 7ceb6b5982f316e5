// Package schedule decides when gmond reads its modules and sends their values.
//
// One goroutine owns the schedule and never waits for a module, each of which
// has a goroutine of its own. Times are whole seconds since the start, so that
// groups fall due together and an idle agent is seldom woken.
package schedule

import (
	"context"
	"io"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/conf"
)

// In seconds.
const (
	never = math.MaxInt32
	// Everything is sent again when a receiver has missed our start, but no more
	// often than this. A stock gmond says so while any deaf host is in its group.
	greetingPeriod = 300
	// Everything is sent this often where a receiver that restarts cannot say so.
	unheardPeriod = 60
	// A module that keeps failing in the same way is logged this often.
	complaintPeriod = 600
)

// Counters count what schedulers do, across reloads.
type Counters struct{ Metadata, Values, Oversize, ModuleFailures atomic.Uint64 }

// Config is what a scheduler works with.
type Config struct {
	Settings *conf.Gmond
	Modules  []*Module
	Hostname string
	Override string // the "ip:name" to report as, if any
	// Unheard means that a receiver's requests for metadata may not reach us.
	Unheard  bool
	Out      io.Writer // gets one datagram a call
	Log      *slog.Logger
	Counters *Counters
}

// Scheduler collects and sends.
type Scheduler struct {
	Config
	workers []*worker
	groups  []*group
	results chan result
	wake    chan struct{}
	now     int64
	buffer  []byte

	trickledAt time.Time

	selected     bool // the groups have been matched to the modules' lists
	relisted     bool // a list has changed since
	warned       bool // of names that match nothing
	outage       outage
	greetAt      int64
	greetingOwed bool
	reconnect    atomic.Bool

	mu     sync.Mutex
	byName map[string][]*entry
}

// New returns a scheduler that has not started.
func New(config Config) *Scheduler {
	s := &Scheduler{Config: config, results: make(chan result, 16), wake: make(chan struct{}, 1)}
	for _, settings := range config.Settings.Groups {
		s.groups = append(s.groups, &group{Group: settings})
	}
	for _, module := range config.Modules {
		// Each group has at most one job waiting, and so has the listing.
		w := &worker{Module: module, jobs: make(chan job, len(config.Settings.Groups)+1)}
		s.workers = append(s.workers, w)
		if module.Poller != nil {
			s.groups = append(s.groups, pollerGroup(w))
		}
	}
	return s
}

// Resend has everything described and sent at once, as for a new receiver.
func (s *Scheduler) Resend() {
	s.reconnect.Store(true)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run works until ctx ends. It does not wait for a module that is still busy.
func (s *Scheduler) Run(ctx context.Context) {
	for _, w := range s.workers {
		go w.run(ctx, s.results)
	}
	start := time.Now()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var r result
		select {
		case <-ctx.Done():
			return
		case r = <-s.results:
		case <-s.wake:
		case <-timer.C:
		}
		if now := seconds(time.Since(start)); now > s.now {
			s.now = now
			s.answerRequests()
		}
		if r.worker != nil {
			s.absorb(r)
		}
		wait := time.Duration(s.step())*time.Second - time.Since(start)
		if s.trickle() {
			wait = min(wait, tricklePause)
		}
		timer.Reset(wait)
	}
}

func seconds(d time.Duration) int64 { return min(int64(d/time.Second), never) }

// step does what is due, and returns when it should next be called.
func (s *Scheduler) step() (next int64) {
	next = s.list()
	if !s.selected {
		return min(next, s.now+1)
	}
	if s.reconnect.Swap(false) {
		s.oweEverything()
	}
	for _, g := range s.groups {
		s.collect(g)
		waiting := g.waiting(s.now)
		if !waiting && s.now >= g.sendAt {
			s.sendGroup(g)
		}
		next = min(next, g.collectAt, max(g.sendAt, s.now+1))
	}
	return next
}

func (s *Scheduler) oweEverything() {
	for _, g := range s.groups {
		for _, e := range g.entries {
			g.owe(e)
		}
	}
}

func (s *Scheduler) absorb(r result) {
	if r.err != nil {
		s.Counters.ModuleFailures.Add(1)
		if w := r.worker; r.err.Error() != w.complaint || s.now >= w.complainAt {
			w.complaint, w.complainAt = r.err.Error(), s.now+complaintPeriod
			s.Log.Warn("a module failed; the metrics that it could not read are left out", "module", w.Name, "error", r.err)
		}
	}
	if r.part == nil {
		s.listed(r)
	} else {
		s.collected(r)
	}
}
