// Package budget shares gmetad's memory among its polls and queries, so that no
// mix of them can use it up.
//
// Whoever is about to allocate much opens a Claim and grows it by an estimate
// first. A claim may take only so much of what the others leave, so the largest
// is refused first and there is always room for a small one.
package budget

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrExceeded is wrapped by the error for a claim that does not fit.
var ErrExceeded = errors.New("gmetad is short of memory")

// The share of what the others leave that one claim may take, and the share of
// the whole that all lasting claims may.
const (
	claimShare   = 0.75
	lastingShare = 0.7
)

// Budget is safe for concurrent use. A nil Budget has no limit.
type Budget struct {
	limit int64

	mu            sync.Mutex
	used, lasting int64
	refused       int64
}

// New returns a budget of so many bytes.
func New(limit int64) *Budget { return &Budget{limit: limit} }

// Usage is a budget's bytes, and the number of claims that it has refused.
type Usage struct{ Limit, Used, Refused int64 }

// Usage says how the budget stands.
func (b *Budget) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Usage{b.limit, b.used, b.refused}
}

// Claim is one poll's or one request's memory. It is safe for concurrent use. A
// nil Claim has no limit.
type Claim struct {
	budget  *Budget
	lasting bool
	size    int64
}

// Claim opens an empty claim for work that will end.
func (b *Budget) Claim() *Claim {
	if b == nil {
		return nil
	}
	return &Claim{budget: b}
}

// LastingClaim opens one for state that is kept. Together, these leave room to work in.
func (b *Budget) LastingClaim() *Claim {
	if b == nil {
		return nil
	}
	return &Claim{budget: b, lasting: true}
}

// Grow adds bytes to the claim, or leaves it as it was and returns an error. It never waits.
func (c *Claim) Grow(bytes int64) error {
	return c.change(func(size int64) int64 { return size + bytes })
}

// Resize is Grow for a new total. Shrinking never fails.
func (c *Claim) Resize(bytes int64) error { return c.change(func(int64) int64 { return bytes }) }

// Release empties the claim, which may be used again.
func (c *Claim) Release() { _ = c.Resize(0) }

func (c *Claim) change(resize func(size int64) int64) error {
	if c == nil {
		return nil
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	size := max(resize(c.size), 0)
	if room := c.room(); size > c.size && size > room {
		b.refused++
		return fmt.Errorf("%w: this needs over %d MB, and %d MB can be spared", ErrExceeded, size>>20, room>>20)
	}
	if b.used += size - c.size; c.lasting {
		b.lasting += size - c.size
	}
	c.size = size
	return nil
}

// room is the most that the claim may be.
func (c *Claim) room() int64 {
	b := c.budget
	left := float64(b.limit - b.used + c.size)
	if c.lasting {
		left = min(left, lastingShare*float64(b.limit)-float64(b.lasting-c.size))
	}
	return int64(claimShare * left)
}

// readerGrace is how long a client may take over a snapshot before it is charged for it.
const readerGrace = 2 * time.Second

// ChargeIfSlow covers a client that is being sent a snapshot. That costs nothing
// at first, but a slow client keeps the snapshot alive after polls have replaced it.
// If that does not fit, evict is called. The caller calls done when it has finished.
func (b *Budget) ChargeIfSlow(bytes func() int64, evict func()) (done func()) {
	claim, charged := b.Claim(), make(chan struct{})
	timer := time.AfterFunc(readerGrace, func() {
		defer close(charged)
		if claim.Grow(bytes()) != nil {
			evict()
		}
	})
	return func() {
		if !timer.Stop() {
			<-charged
			claim.Release()
		}
	}
}
