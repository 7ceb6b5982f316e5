// Package memory charges a request for what it is about to allocate. The budget
// is gmetad's one, which polls draw on too.
package memory

import (
	"context"
	"net/http"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/web/param"
)

// Pool is the requests' part of the budget. Together they may take half of it,
// so that a crowd of readers cannot keep the polls out. The zero Pool has no limit.
type Pool struct{ shared, requests *budget.Budget }

// NewPool returns a pool within a budget, which may be nil.
func NewPool(shared *budget.Budget) Pool {
	if shared == nil {
		return Pool{}
	}
	return Pool{shared, budget.New(shared.Usage().Limit / 2)}
}

// account is one request's memory.
type account struct{ shared, requests *budget.Claim }

type accountKey struct{}

func accountOf(ctx context.Context) account {
	a, _ := ctx.Value(accountKey{}).(account)
	return a
}

// Open returns the context for one request, and a function that releases all that it reserved.
func (p Pool) Open(ctx context.Context) (context.Context, func()) {
	a := account{p.shared.Claim(), p.requests.Claim()}
	return context.WithValue(ctx, accountKey{}, a), func() {
		a.shared.Release()
		a.requests.Release()
	}
}

// change applies a change to both claims. A request that is refused ends, and releases them.
func (a account) change(apply func(*budget.Claim, int64) error, bytes int) error {
	for _, claim := range []*budget.Claim{a.requests, a.shared} {
		if err := apply(claim, int64(bytes)); err != nil {
			return param.Refuse(http.StatusServiceUnavailable, "%v; ask for fewer hosts, metrics or points, or try again", err)
		}
	}
	return nil
}

// Reserve charges the request until it has been answered, or refuses it at once.
func Reserve(ctx context.Context, bytes int) error {
	return accountOf(ctx).change((*budget.Claim).Grow, bytes)
}

// Return gives back what was reserved for a step whose memory is no longer in use.
func Return(ctx context.Context, bytes int) { _ = Reserve(ctx, -bytes) }

// Keep makes the charge just so many bytes, as when only the answer is still held.
func Keep(ctx context.Context, bytes int) error {
	return accountOf(ctx).change((*budget.Claim).Resize, bytes)
}
