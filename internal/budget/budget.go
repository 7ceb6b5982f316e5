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
// the whole that all lasting claims may, and all spare ones.
const (
	claimShare   = 0.75
	lastingShare = 0.7
	spareShare   = 0.25
)

// Budget is safe for concurrent use. A nil Budget has no limit.
type Budget struct {
	limit int64

	mu             sync.Mutex
	used, refused  int64
	lasting, spare pool
}

// pool is the claims of one purpose, which together may have only part of the budget.
type pool struct{ used, limit int64 }

// New returns a budget of so many bytes.
func New(limit int64) *Budget {
	return &Budget{limit: limit, lasting: pool{limit: int64(lastingShare * float64(limit))}, spare: pool{limit: int64(spareShare * float64(limit))}}
}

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
	budget *Budget
	pool   *pool // may be nil
	size   int64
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
	return &Claim{budget: b, pool: &b.lasting}
}

// SpareClaim opens one for what waits on a slow reader. However many those are, they leave the polls their room.
func (b *Budget) SpareClaim() *Claim {
	if b == nil {
		return nil
	}
	return &Claim{budget: b, pool: &b.spare}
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
	if b.used += size - c.size; c.pool != nil {
		c.pool.used += size - c.size
	}
	c.size = size
	return nil
}

// room is the most that the claim may be.
func (c *Claim) room() int64 {
	b := c.budget
	left := b.limit - b.used
	if c.pool != nil {
		left = min(left, c.pool.limit-c.pool.used)
	}
	return int64(claimShare * float64(left+c.size))
}

// readerGrace is how long a client may take over a snapshot before it is charged for it.
const readerGrace = 2 * time.Second

// ChargeIfSlow covers a client that is being sent a snapshot. That costs nothing
// at first, but a slow client keeps the snapshot alive after polls have replaced it.
// If that does not fit, evict is called. The caller calls done when it has finished.
func (b *Budget) ChargeIfSlow(bytes func() int64, evict func()) (done func()) {
	claim, charged := b.SpareClaim(), make(chan struct{})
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
