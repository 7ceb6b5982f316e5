package query

import (
	"math"
	"slices"
	"sync"

	"github.com/ganglion/ganglion/internal/history"
)

// piece is a series in (from, to]: a row of an RRD file, a rollup's bucket, or a stretch of samples.
type piece struct {
	span
	from, to   int64
	ended      bool    // the series ends after its last sample
	hasSamples bool    // they can still be read
	unread     bool    // the span says nothing
	unfit      bool    // the span lacks what the reducer needs
	caveats    caveats // of using the span
}

// timeline is one series in pieces, oldest first. It is read from front to back.
type timeline struct {
	*series
	*scratch
	cursor int
	err    error
}

// scratch is the memory that one series after another is read in.
type scratch struct {
	pieces  []piece
	buckets []history.Bucket
	pages   [2]page // one for each edge of a window
	rows    page    // only the times of the host's rows
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// page is the samples in (from, to].
type page struct {
	history.Points
	from, to   int64
	first, end int // the places that were last asked for
}

func (s *scratch) bytes() int64 {
	const pieceBytes, bucketBytes = 96, 88
	return int64(cap(s.pieces)*pieceBytes + cap(s.buckets)*bucketBytes + (cap(s.pages[0].Times)+cap(s.pages[1].Times)+cap(s.rows.Times))*pointBytes)
}

func (s *series) timeline() (*timeline, error) {
	q, plan, t := s.selection.querier, &s.selection.plan, &s.selection.timeline
	*t = timeline{series: s, scratch: q.scratch}
	t.pieces, t.pages[0].to, t.pages[1].to, t.rows.to = t.pieces[:0], MinTime, MinTime, MinTime
	if q.reachesOlder(plan.start) {
		if err := t.addOlder(); err != nil {
			return nil, err
		}
	}
	from := plan.start - 1
	if plan.bucketsUntil >= max(plan.start, q.ages.oldest) && (plan.bucketsUntil > q.ages.rawFrom || q.ages.expired() || s.kinds.imported()) {
		if err := t.addBuckets(); err != nil {
			return nil, err
		}
		from = roundUp(plan.bucketsUntil, bucketWidth)
	}
	if from = max(from, q.ages.oldest-1); from < plan.end {
		t.pieces = append(t.pieces, piece{from: from, to: plan.end, hasSamples: true, unread: true})
	}
	grown := max(t.bytes()-q.scratchCharged, 0)
	q.scratchCharged += grown
	return t, q.charge(grown, 0)
}

func (t *timeline) readBuckets(field history.Field) (err error) {
	t.buckets, err = t.selection.view.Buckets(t.source, field, t.selection.start, t.selection.bucketsUntil, t.buckets)
	return err
}

func (t *timeline) addBuckets() error {
	err := t.readBuckets(t.field)
	ages, need, first := t.selection.ages, t.selection.reducer.need, len(t.pieces)
	t.pieces = slices.Grow(t.pieces, len(t.buckets))[:first+len(t.buckets)]
	for i := range t.buckets {
		b, p := &t.buckets[i], &t.pieces[first+i]
		p.count, p.firstAt, p.lastAt, p.unmeasured = b.Count, b.FirstAt, b.LastAt, 0
		p.first, p.last, p.min, p.max, p.sum, p.rise = b.First, b.Last, b.Min, b.Max, b.Sum, b.Sum
		p.from, p.to, p.ended, p.unread, p.caveats = b.End-bucketWidth, b.End, b.Ended, false, 0
		p.hasSamples = p.from >= ages.rawFrom || !ages.expired()
		p.unfit = need != 0 && (b.Rising != (need == needsRise) || math.IsNaN(b.Sum-b.Sum))
	}
	if err == nil && t.kinds.imported() {
		err = t.coverImported(first)
	}
	return err
}

// overlapping returns the pieces that have some time in (from, to].
func (t *timeline) overlapping(from, to int64) []piece {
	for t.cursor < len(t.pieces) && t.pieces[t.cursor].to <= from {
		t.cursor++
	}
	end := t.cursor
	for end < len(t.pieces) && t.pieces[end].from < to {
		end++
	}
	return t.pieces[t.cursor:end]
}

// latest returns the newest sample in (from, to], which may be an end.
func (t *timeline) latest(from, to int64) (at int64, value float64, ok bool) {
	pieces := t.overlapping(from, to)
	for i := range slices.Backward(pieces) {
		switch p := &pieces[i]; {
		case !p.unread && p.ended && p.to <= to:
			return p.to, endMarker, true
		case !p.unread && !p.ended && p.lastAt <= to:
			t.selection.caveats |= p.caveats
			return p.lastAt, p.last, true
		case p.hasSamples:
			if times, values := t.samples(max(from, p.from), min(to, p.to)); len(times) > 0 {
				return times[len(times)-1], values[len(times)-1], true
			}
		case p.count > 0 && p.firstAt <= to:
			t.selection.caveats |= p.caveatsOfCut()
			return to, p.last, true
		}
	}
	return 0, 0, false
}

func (p *piece) caveatsOfCut() caveats {
	if p.caveats != 0 {
		return p.caveats
	}
	return movedEdges
}

// fill sums up a window from the pieces that lie within it, and from the samples of those that its edges cut.
func (t *timeline) fill(w *window) {
	from, to := w.from, w.to
	pieces := t.overlapping(from, to)
	for i := range pieces {
		p := &pieces[i]
		within := p.firstAt > from && p.lastAt <= to
		switch {
		case !p.unread && (p.count == 0 || p.lastAt <= from || p.firstAt > to):
		case !p.unread && within && (!p.unfit || !p.hasSamples):
			t.take(w, p)
		case p.hasSamples && !p.unread && p.lastAt <= to && t.onlyRowAfter(from, p.lastAt):
			w.add(p.lastAt, p.last)
		case p.hasSamples:
			w.addAll(t.samples(max(from, p.from), min(to, p.to)))
		default:
			t.moveEdge(w, p)
		}
	}
}

func (t *timeline) take(w *window, p *piece) {
	if t.selection.caveats |= p.caveats; p.unfit {
		t.selection.caveats |= thinned
		w.add(p.lastAt, p.last)
	} else {
		w.merge(&p.span)
	}
}

// moveEdge takes all of a piece or none, whichever is nearer. It leaves no window empty.
func (t *timeline) moveEdge(w *window, p *piece) {
	t.selection.caveats |= p.caveatsOfCut()
	switch overlap := min(w.to, p.to) - max(w.from, p.from); {
	case 2*overlap >= p.to-p.from || w.count == 0 && p.to >= w.to:
		w.from, w.to = min(w.from, p.from), max(w.to, p.to)
		t.take(w, p)
	case p.to < w.to:
		w.from = p.to
	default:
		w.to = p.from
	}
}

// readAhead is a day, since history packs a day's samples together.
const readAhead = 24 * 3600_000

// onlyRowAfter reports whether the host has no row between two times. Grafana's windows for rates are one poll
// longer than its step, so all that they need of their first bucket is its last sample.
func (t *timeline) onlyRowAfter(from, last int64) bool {
	const longestPoll = 120_000
	if last-from > longestPoll || t.pages[0].holds(from, last) {
		return false
	}
	if rows := &t.rows; !rows.holds(from, last) && t.err == nil {
		rows.from, rows.to = from, roundUp(last, readAhead)
		rows.Times, t.err = t.selection.view.Times(t.source.Cluster, t.source.Host, from+1, rows.to, rows.Times)
	}
	next := firstAfter(t.rows.Times, from, t.rows.first)
	t.rows.first = next
	return next < len(t.rows.Times) && t.rows.Times[next] == last
}

func (p *page) holds(from, to int64) bool { return p.from <= from && to <= p.to }

// samples returns those in (from, to]. They are valid until the next call.
func (t *timeline) samples(from, to int64) ([]int64, []float64) {
	p := &t.pages[0]
	if !p.holds(from, to) {
		if t.pages[0], t.pages[1] = t.pages[1], t.pages[0]; !p.holds(from, to) {
			t.load(p, from, to)
		}
	}
	p.first = firstAfter(p.Times, from, p.first)
	p.end = firstAfter(p.Times, to, max(p.first, p.end))
	return p.Times[p.first:p.end], p.Values[p.first:p.end]
}

// firstAfter returns the place of the first time after one. A window's edge mostly lies a few samples past the last one's, so it looks there first.
func firstAfter(times []int64, at int64, guess int) int {
	if guess > len(times) || guess > 0 && times[guess-1] > at {
		guess = 0
	}
	for near := min(guess+8, len(times)); guess < near; guess++ {
		if times[guess] > at {
			return guess
		}
	}
	further, _ := slices.BinarySearch(times[guess:], at+1)
	return guess + further
}

func (t *timeline) load(p *page, from, to int64) {
	p.from, p.to = from, max(to, min(roundUp(to, readAhead), t.selection.end))
	p.Times, p.Values = p.Times[:0], p.Values[:0]
	if t.err == nil {
		t.err = t.selection.ctx.Err()
	}
	if t.err == nil {
		t.err = t.selection.view.Samples(t.source, t.field, from+1, p.to, &p.Points)
	}
}
