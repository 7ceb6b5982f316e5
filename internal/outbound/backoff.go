package outbound

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff spaces out tries. The pause doubles from First to Longest.
type Backoff struct {
	First, Longest time.Duration
	// Spread shortens each pause by up to a quarter, so that many senders do not all return at once.
	Spread bool
}

// After returns the pause that follows a failure, given how many came before it in a row.
func (b Backoff) After(earlierFailures int) time.Duration {
	pause := min(b.First<<min(earlierFailures, 20), b.Longest)
	if b.Spread {
		pause -= rand.N(pause / 4)
	}
	return pause
}

// Pause waits, and reports whether it did so in full before ctx ended.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
