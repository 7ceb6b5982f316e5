// Package memory charges a request for what it is about to allocate. The budget
// is gmetad's one, which polls draw on too.
package memory

import (
	"context"
	"net/http"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/web/param"
)

type claimKey struct{}

// WithClaim returns a context whose reservations go to the claim.
func WithClaim(ctx context.Context, claim *budget.Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, claim)
}

// Reserve charges the request until it has been answered, or refuses it at once.
func Reserve(ctx context.Context, bytes int) error {
	claim, _ := ctx.Value(claimKey{}).(*budget.Claim)
	return Refusal(claim.Grow(int64(bytes)))
}

// Return gives back what was reserved for a step whose memory is no longer in use.
func Return(ctx context.Context, bytes int) { _ = Reserve(ctx, -bytes) }

// Refusal words a claim's error for the client.
func Refusal(err error) error {
	if err == nil {
		return nil
	}
	return param.Refuse(http.StatusServiceUnavailable, "%v; ask for fewer hosts, metrics or points, or try again", err)
}
