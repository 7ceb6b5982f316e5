// Package hub is gmetad's end of the link.
//
// A connection's goroutine only keeps its node's state up to date. One loop makes polls of
// those states: for each step, one of all the lone nodes of a cluster, and one of each collector
// and child. Between steps it makes previews, which are shown but not recorded, when a node
// comes or goes or has news of a grid system.
//
// A step that passes without a node is owed. When the node is back, a catch-up reads the
// backlogs of all who owe any, side by side, and makes the polls that were missed.
package hub

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/link/keyring"
	"github.com/ganglion/ganglion/internal/source"
)

// Times are milliseconds on the hub's clock.
const (
	second  = int64(1000)
	step    = int64(link.Step / time.Millisecond)
	silence = int64(link.Silence / time.Millisecond)
	// lead is how long before a step the senders sample.
	lead = 1500
	// late is how far behind the loop may be before the states no longer stand for the step.
	late = 5 * second
	// yieldFor is how long a step waits for a catch-up.
	yieldFor = 2 * second

	previewEvery = 150
	// quiet is how long nobody must have come before those who have are taken for all.
	quiet = second
	// returnWithin is how long senders take to notice that gmetad is back, and settleWithin how long it waits if they keep coming.
	returnWithin, settleWithin = 10 * second, 60 * second
	// holdFor is the longest that recording waits for a backlog.
	holdFor = 120 * second
)

// Intake takes the hub's polls. Only Backfill is called concurrently with the others.
type Intake interface {
	// Expect lists a source before its first poll.
	Expect(label, name string)
	Remove(label string)
	// Record takes the polls of one step.
	Record(polls []source.Linked)
	Preview(poll source.Linked)
	// Release records what was Held.
	Release(label string)
	// Backfill takes the polls of past steps, in order, until next returns none.
	Backfill(next func() []source.Linked)
}

// Options are fixed for a Hub's life.
type Options struct {
	Keyring keyring.Keyring
	Intake  Intake
	Catalog *gxml.Catalog
	// Limits returns those of one poll.
	Limits func() gxml.Limits
	Budget *budget.Budget
	Log    *slog.Logger
}

// Hub holds the linked nodes. It is safe for concurrent use.
type Hub struct {
	Options
	clock    link.Clock
	wake     chan struct{}
	counters counters
	catchUp  atomic.Bool // one is under way

	// mu guards the feeds and who is in them. It comes before a node's own.
	mu    sync.Mutex
	feeds map[string]*feed // by label
	// passed is the last step that has come, and lastStep the last that intake has taken too.
	passed, lastStep int64
	// settling lasts from the start until those who were linked before have had time to return.
	settling    bool
	arrived     int64 // when a node last came
	waitingFrom int64 // since when a catch-up has been due, or 0
	troubles    map[string]*trouble

	// These belong to the loop.
	lister    link.Lister
	checked   int64
	previewAt int64
	saved     []byte
}

// New returns a hub that expects the sources of its last run. Run makes it work, and Serve lets senders in.
func New(options Options) *Hub {
	h := &Hub{Options: options, clock: link.Clock{Started: time.Now()}, wake: make(chan struct{}, 1), feeds: map[string]*feed{}, troubles: map[string]*trouble{}}
	h.checked = h.clock.Now()
	h.lastStep = h.checked - h.checked%step
	h.passed = h.lastStep
	h.load()
	h.settling = len(h.feeds) > 0
	return h
}

func (h *Hub) nudge() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

// Run makes polls until ctx ends.
func (h *Hub) Run(ctx context.Context) {
	var catchingUp sync.WaitGroup
	defer h.releaseAll()
	defer catchingUp.Wait()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.wake:
		case <-timer.C:
		}
		now := h.clock.Now()
		if now/second != h.checked/second {
			h.check(now)
		}
		h.record(now)
		next := min(h.preview(), now-now%second+second)
		if round := h.dueCatchUp(); round != nil {
			catchingUp.Go(func() { round.run(ctx) })
		}
		// However many nodes have news, the loop runs only a few times a second.
		time.Sleep(min(time.Duration(next-h.clock.Now()), previewEvery/3) * time.Millisecond)
		timer.Reset(time.Duration(next-h.clock.Now()) * time.Millisecond)
	}
}

func (h *Hub) sortedFeeds() []*feed {
	h.mu.Lock()
	defer h.mu.Unlock()
	feeds := make([]*feed, 0, len(h.feeds))
	for _, label := range slices.Sorted(maps.Keys(h.feeds)) {
		feeds = append(feeds, h.feeds[label])
	}
	return feeds
}

// check is the work of each second.
func (h *Hub) check(now int64) {
	// If gmetad itself has stood still, what the nodes said meanwhile has yet to be read.
	stalled := now-h.checked > 3*second
	h.checked = now
	h.dropRevoked()
	var gone, released []string
	h.mu.Lock()
	returned, ups, behind := true, map[*feed]int{}, map[string]bool{}
	for _, f := range h.feeds {
		up, owing := f.review(now, stalled)
		ups[f], behind[f.Name] = up, behind[f.Name] || owing
	}
	for label, f := range h.feeds {
		up, owing := ups[f], behind[f.Name]
		if returned = returned && up >= f.Nodes; owing && h.waitingFrom == 0 {
			h.waitingFrom = now
		}
		if f.heldFrom != 0 && (!owing || now-f.heldFrom > holdFor) {
			f.heldFrom, f.holdSpent, released = 0, owing, append(released, label)
		}
		if f.holdSpent = f.holdSpent && owing; h.settling {
			continue
		}
		if f.Nodes = up; h.abandoned(f, now) {
			f.forget(func(*node) bool { return true })
			delete(h.feeds, label)
			gone = append(gone, label)
		}
	}
	if up := now - h.clock.Started.UnixMilli(); h.settling && (returned || up > settleWithin || up > returnWithin && now-h.arrived > quiet) {
		h.settling = false
		for _, f := range h.feeds {
			f.changed.Store(true)
		}
	}
	maps.DeleteFunc(h.troubles, func(_ string, t *trouble) bool { return now > t.until })
	h.mu.Unlock()
	for _, label := range released {
		h.Intake.Release(label)
	}
	for _, label := range gone {
		h.Intake.Remove(label)
	}
	h.save()
}

func (h *Hub) releaseAll() {
	for _, f := range h.sortedFeeds() {
		h.Intake.Release(f.label())
	}
}

// record makes the polls of a step that has come. Steps that it cannot make in time are owed by everyone.
func (h *Hub) record(now int64) {
	at := now - now%step
	if at == h.passed {
		return
	}
	var polls []source.Linked
	h.mu.Lock()
	// A short catch-up goes first, and the step's rates then carry on from the backlog's.
	if !h.settling && now-at < yieldFor && h.owing() {
		h.waitingFrom = now - gatherWithin
		h.mu.Unlock()
		return
	}
	missed, timely := span{h.passed + step, at}, !h.settling && now-at <= late
	h.passed = at
	// A cluster's feeds wait together, or a kill could leave its sums with a host whose own row is lost and sent again.
	behind := map[string]bool{}
	for _, f := range h.feeds {
		behind[f.Name] = f.pass(missed, timely) || behind[f.Name]
	}
	for _, label := range slices.Sorted(maps.Keys(h.feeds)) {
		f := h.feeds[label]
		if !timely || !f.shown && len(f.nodes) > 0 && !f.anyUp() {
			continue
		}
		if behind[f.Name] && f.heldFrom == 0 && !f.holdSpent {
			f.heldFrom = at
		}
		poll := h.poll(f, at)
		poll.Held = f.heldFrom != 0
		polls = append(polls, poll)
	}
	h.mu.Unlock()
	if len(polls) > 0 {
		h.Intake.Record(polls)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastStep = at
}

func (h *Hub) owing() bool {
	for _, f := range h.feeds {
		for _, n := range f.nodes {
			n.mu.Lock()
			owes := n.owes()
			n.mu.Unlock()
			if owes {
				return true
			}
		}
	}
	return false
}

// preview shows the feeds that have changed, and returns when it may next be called.
func (h *Hub) preview() (next int64) {
	began := h.clock.Now()
	if began < h.previewAt {
		return h.previewAt
	}
	previewed := false
	for _, f := range h.sortedFeeds() {
		h.mu.Lock()
		changed := f.changed.Load() && (f.anyUp() || f.shown || !h.settling && len(f.nodes) == 0)
		var poll source.Linked
		if changed {
			poll = h.poll(f, h.clock.Now())
		}
		h.mu.Unlock()
		if changed {
			h.Intake.Preview(poll)
			previewed = true
		}
	}
	if previewed {
		// A large cluster's previews come less often, so that they take only a part of one core.
		h.previewAt = began + min(max(previewEvery, 10*(h.clock.Now()-began)), 2*second)
	}
	return began + second
}
