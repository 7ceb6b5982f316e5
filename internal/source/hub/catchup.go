package hub

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/source"
)

const (
	// windowSamples is about how many are asked for at a time, from all senders together.
	windowSamples = 4_000_000
	// windowTimeout ends a sender's answer that trickles on. One that stops is ended by its silence.
	windowTimeout = time.Minute
	preface       = int64(link.Preface / time.Millisecond)
	// gatherWithin is the longest that a catch-up waits for senders to stop coming.
	gatherWithin = 10 * second
	frameCost    = 100
)

// replay is the answer to one request for a backlog. The node's mutex guards it until done is closed.
type replay struct {
	frames []link.Frame
	claim  *budget.Claim
	done   chan struct{}
	ended  bool
	whole  bool
}

func (r *replay) finish(whole bool) {
	if !r.ended {
		r.ended, r.whole = true, whole
		close(r.done)
	}
}

func (r *replay) take(kind link.Type, payload []byte, c *conn) error {
	if r.ended || len(r.frames) > int(2*link.BacklogFor/link.Step) {
		return fmt.Errorf("%w: more of a backlog came than was asked for", link.ErrMalformed)
	}
	if kind == link.TypePastEnd {
		r.finish(true)
		return nil
	}
	frame, err := c.node.decoder.ParseFrame(payload, c.hub.Catalog)
	if err == nil {
		err = r.claim.Grow(int64(frameCost + len(payload) + 8*len(frame.Descriptors)))
	}
	if frame.Body = bytes.Clone(frame.Body); err == nil {
		r.frames = append(r.frames, frame)
	}
	return err
}

// debtor is a node in a catch-up.
type debtor struct {
	node *node
	conn *conn
	about
	offset int64
	owed   spans
	from   int64 // the first step that is read

	claim   *budget.Claim
	decoder link.Decoder
	answer  *replay
	frames  []link.Frame // come, and not yet applied
	sampled int64        // the time of the last that was, on the hub's clock
	failed  bool
}

// round is one catch-up.
type round struct {
	*Hub
	feeds   []identity
	debtors [][]*debtor // by feed
	steps   span        // yet to be made
	asked   int64       // the last step that has been asked for
	window  int64
	skew    int64
	lister  link.Lister
}

// dueCatchUp returns the catch-up to run now, if there is one. Those who return together are read
// together, so that their sums are whole the first time that they are recorded.
func (h *Hub) dueCatchUp() *round {
	now := h.clock.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.settling || h.waitingFrom == 0 || h.catchUp.Load() || now-h.arrived < quiet && now-h.waitingFrom < gatherWithin {
		return nil
	}
	r, series := &round{Hub: h, steps: span{math.MaxInt64, 0}, skew: h.clock.Skew()}, 1
	for _, label := range slices.Sorted(maps.Keys(h.feeds)) {
		var debtors []*debtor
		for _, n := range h.feeds[label].nodes {
			if n.mu.Lock(); n.owes() {
				d := &debtor{node: n, conn: n.conn, about: n.about, offset: n.offset.value, owed: slices.Clone(n.owed), from: n.owed[0].first - preface, claim: h.Budget.Claim()}
				d.decoder.Limits = h.limitsOf(n.feed.Role, d.claim.Resize)
				r.steps = span{min(r.steps.first, d.from), max(r.steps.last, d.owed[len(d.owed)-1].last)}
				debtors, series = append(debtors, d), series+n.decoder.Size().Metrics
			}
			n.mu.Unlock()
		}
		if debtors != nil {
			r.feeds, r.debtors = append(r.feeds, h.feeds[label].identity), append(r.debtors, debtors)
		}
	}
	if h.waitingFrom = 0; r.debtors == nil {
		return nil
	}
	r.window = int64(min(max(windowSamples/series, 1), 240)) * step
	h.catchUp.Store(true)
	return r
}

func (r *round) each(visit func(*debtor)) {
	for _, debtors := range r.debtors {
		for _, d := range debtors {
			visit(d)
		}
	}
}

func (r *round) run(ctx context.Context) {
	defer r.nudge()
	defer r.catchUp.Store(false)
	began, steps := time.Now(), r.steps
	r.Intake.Backfill(func() []source.Linked { return r.next(ctx) })
	senders := 0
	r.each(func(d *debtor) {
		r.settle(d, r.steps.first-step)
		senders++
	})
	r.Log.Info("read the backlogs of linked senders", "senders", senders, "minutes", (steps.last-steps.first-preface+step)/(60*second), "took", time.Since(began).Round(time.Millisecond))
}

// settle ends a debtor's part, and strikes off the steps that it has made up.
func (r *round) settle(d *debtor, until int64) {
	if d.failed {
		return
	}
	d.failed, d.frames = true, nil
	d.claim.Release()
	d.node.mu.Lock()
	defer d.node.mu.Unlock()
	d.node.owed, d.conn.replay = d.node.owed.after(min(until, d.owed[len(d.owed)-1].last)), nil
	if d.answer != nil {
		d.answer.claim.Release()
	}
}

// next returns the polls of the next step that has any.
func (r *round) next(ctx context.Context) (polls []source.Linked) {
	for ; polls == nil && !r.steps.empty(); r.steps.first += step {
		at := r.steps.first
		if at > r.asked {
			r.fetch(ctx, at)
		}
		if ctx.Err() != nil {
			return nil
		}
		for i, of := range r.feeds {
			if l := r.list(of, r.debtors[i], at); l.senders > 0 {
				polls = append(polls, l.Linked)
			}
		}
	}
	return polls
}

// fetch asks everyone for the next window, and waits for the answers.
func (r *round) fetch(ctx context.Context, at int64) {
	r.asked = min(at+r.window-step, r.steps.last)
	asks := func(d *debtor) bool { return !d.failed && d.from <= r.asked }
	r.each(func(d *debtor) {
		if !asks(d) {
			return
		}
		from := d.from - step - d.offset
		if d.answer != nil {
			from = 0
			d.answer.claim.Release()
		}
		d.answer = &replay{claim: r.Budget.Claim(), done: make(chan struct{})}
		d.node.mu.Lock()
		if d.conn.replay = d.answer; d.node.conn != d.conn {
			d.answer.finish(false)
		}
		d.node.mu.Unlock()
		d.conn.write(link.TimesMessage(link.TypeReplay, from, r.asked-d.offset))
	})
	ctx, cancel := context.WithTimeout(ctx, windowTimeout)
	defer cancel()
	r.each(func(d *debtor) {
		if !asks(d) {
			return
		}
		select {
		case <-d.answer.done:
		case <-ctx.Done():
		}
		d.node.mu.Lock()
		d.answer.finish(false)
		d.node.mu.Unlock()
		if d.frames = append(d.frames, d.answer.frames...); !d.answer.whole {
			d.conn.close()
			r.settle(d, at-step)
		}
	})
}

// advance brings a debtor's state to a step.
func (r *round) advance(d *debtor, at int64) {
	for len(d.frames) > 0 && d.frames[0].Time+d.offset <= at {
		frame := d.frames[0]
		if err := d.decoder.Apply(frame, false); err != nil {
			r.complain("backlog", fmt.Sprintf("The backlog of %.100q was given up: %s.", d.name, source.Plainly(err)))
			r.settle(d, math.MaxInt64)
			return
		}
		d.frames, d.sampled = d.frames[1:], frame.Time+d.offset
	}
}

func (r *round) list(of identity, debtors []*debtor, at int64) *listing {
	l := r.newListing(&r.lister, of, at, r.skew)
	l.Recorded = map[*model.Host]bool{}
	for _, d := range debtors {
		if at < d.from {
			continue
		}
		// Two samples may be nearly two steps apart when their moment has been moved.
		r.advance(d, at)
		up := !d.failed && at-d.sampled <= 2*step
		if d.sampled == 0 || !up && of.Role != link.Node {
			continue
		}
		l.add(&d.decoder, sighting{about: d.about, offset: d.offset, heard: d.sampled, up: up})
		if up && d.owed.has(at) {
			l.Owed = true
			r.counters.backfilled.Add(int64(d.decoder.Size().Metrics))
			continue
		}
		for _, host := range l.listed {
			l.Recorded[host] = true
		}
	}
	return l
}
