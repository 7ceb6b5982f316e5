package remotewrite

import (
	"context"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"time"
)

// Prometheus refuses a whole request for one sample, so a refused request is sent
// again in halves until the samples at fault are found. That takes up to two
// requests for each. So a series that is refused twice running travels apart from
// the others until the store takes it, and gets only a little such searching.
// A store at its limit refuses only new series, and a flood brings thousands at each
// poll. So those are searched apart, and only for as long as the store takes some.

const (
	strikesToBar = 2
	maxStruck    = 1 << 20
	// barredRequests is how many requests one part's barred series may cost.
	barredRequests = 16
	// freshRequests is how many one part's new series may cost in vain, once their hosts are told apart.
	freshRequests = 128

	// Searching would never clear a backlog that a twin gmetad has already written. So
	// when farBehind, a run is given up if probes across it, and of each host, are all refused.
	farBehind = 2 * time.Minute
	probes    = 16
)

// strikes counts, by a hash of its labels, how often running each series has been refused.
type strikes struct {
	seed   maphash.Seed
	counts map[uint64]uint8
}

func (s *strikes) key(b *request, i int) uint64 { return maphash.Bytes(s.seed, b.labelsOf(i)) }

func (s *strikes) barred(b *request, i int) bool { return s.counts[s.key(b, i)] >= strikesToBar }

func (s *strikes) add(b *request, i int, count uint8) {
	if len(s.counts) >= maxStruck {
		clear(s.counts)
	}
	key := s.key(b, i)
	s.counts[key] = min(s.counts[key]+count, strikesToBar)
}

func (s *strikes) forgive(b *request, from, to int) {
	for i := from; i < to && len(s.counts) > 0; i++ {
		delete(s.counts, s.key(b, i))
	}
}

// deliver returns once each sample is taken or refused, or ctx ends.
func (s *sender) deliver(ctx context.Context, b *request) {
	s.oldest.Store(b.parts[0].millis)
	defer s.oldest.Store(0)
	if len(s.strikes.counts) == 0 {
		s.deliverAll(ctx, b)
		return
	}
	usual, barred := b.split(b.parts, func(i int) bool { return s.strikes.barred(b, i) })
	s.deliverAll(ctx, usual)
	s.deliverBarred(ctx, barred)
}

func (s *sender) deliverBarred(ctx context.Context, barred *request) {
	for _, p := range barred.parts {
		s.sift(ctx, &search{request: barred, budget: barredRequests}, p.from, p.to)
	}
}

func (s *sender) deliverAll(ctx context.Context, b *request) {
	if b.len() == 0 || s.offer(ctx, b, 0, b.len()) == nil {
		return
	}
	for i, p := range b.parts {
		rest, barred := b.split(b.parts[i:i+1], func(i int) bool { return s.strikes.barred(b, i) })
		usual, fresh := rest.split(rest.parts, func(i int) bool { return rest.samples[i].fresh })
		if usual.len() > 0 {
			hurried := !p.hasValues || time.Since(time.UnixMilli(p.millis)) > farBehind
			s.sift(ctx, &search{request: usual, budget: 2 * usual.len(), hurried: hurried}, 0, usual.len())
		}
		s.siftFresh(ctx, fresh)
		s.deliverBarred(ctx, barred)
	}
}

// siftFresh tries the longest runs first, and bars those that it gives up.
func (s *sender) siftFresh(ctx context.Context, b *request) {
	var err error
	budget := freshRequests
	for runs := [][2]int{{0, b.len()}}; len(runs) > 0 && b.len() > 0 && ctx.Err() == nil; runs = runs[1:] {
		from, to := runs[0][0], runs[0][1]
		wholeHosts := (from == 0 || b.samples[from-1].host != b.samples[from].host) && (to == b.len() || b.samples[to-1].host != b.samples[to].host)
		if wholeHosts || budget > 0 {
			refusal := s.offer(ctx, b, from, to)
			if refusal == nil {
				budget += barredRequests
				continue
			}
			if err = refusal; !wholeHosts {
				budget--
			}
			if to-from > 1 {
				middle := b.middle(from, to)
				runs = append(runs, [2]int{from, middle}, [2]int{middle, to})
				continue
			}
		}
		for i := from; i < to; i++ {
			s.strikes.add(b, i, strikesToBar)
		}
		s.giveUp(to-from, err)
	}
}

// middle returns where to halve a run: between two hosts, if it has several.
func (r *request) middle(from, to int) int {
	first, last := r.samples[from].host, r.samples[to-1].host
	if first == last {
		return (from + to) / 2
	}
	return from + slices.IndexFunc(r.samples[from:to], func(p placement) bool { return p.host > (first+last)/2 })
}

// search is the effort left for finding which samples of one part are refused.
type search struct {
	*request
	budget  int // of requests
	hurried bool
}

func (s *sender) sift(ctx context.Context, in *search, from, to int) {
	var err error
	if in.budget--; in.budget >= 0 {
		if err = s.offer(ctx, in.request, from, to); err == nil || ctx.Err() != nil {
			return
		}
	}
	if to-from > 1 && in.budget > 0 && (!in.hurried || to-from <= probes || s.takesAny(ctx, in.request, from, to)) {
		halves := [][2]int{{from, (from + to) / 2}, {(from + to) / 2, to}}
		if in.budget < 2*(to-from-1) && rand.IntN(2) == 0 { // Neither half may always be the one that is left out.
			slices.Reverse(halves)
		}
		for _, half := range halves {
			s.sift(ctx, in, half[0], half[1])
		}
		return
	}
	if to-from == 1 && err != nil {
		s.strikes.add(in.request, from, 1)
	}
	s.giveUp(to-from, err)
}

func (s *sender) giveUp(samples int, err error) {
	s.refused.Add(int64(samples))
	if err != nil && s.refusing.Raise(fmt.Sprintf("The store refuses some samples (%v); check its limits and its log. This is harmless if a second gmetad sent them first.", err)) {
		s.log.Warn("the remote store refuses some samples", "error", err)
	}
}

func (s *sender) takesAny(ctx context.Context, b *request, from, to int) bool {
	var tried []int
	for i := range probes {
		tried = append(tried, from+i*(to-from-1)/(probes-1))
	}
	for i := from + 1; i < to; i++ {
		if b.samples[i].host != b.samples[i-1].host {
			tried = append(tried, i)
		}
	}
	return slices.ContainsFunc(tried, func(at int) bool { return s.insist(ctx, b.slice(at, at+1), false) == nil })
}

func (s *sender) offer(ctx context.Context, b *request, from, to int) error {
	err := s.insist(ctx, b.slice(from, to), from == 0 && to == b.len())
	if err == nil {
		s.sent.Add(int64(to - from))
		s.strikes.forgive(b, from, to)
	}
	return err
}
