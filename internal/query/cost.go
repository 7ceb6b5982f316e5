package query

import "errors"

const (
	seriesBytes = 512 // its labels, and its places in the engine's tables
	pointBytes  = 16
	// stepBytes allows for an operator's input and its output.
	stepBytes = 2 * pointBytes
	// chargeEvery spares the budget's lock.
	chargeEvery = 64 << 10

	// usualPoll is the milliseconds between samples by which a query's work is reckoned.
	usualPoll = 15_000
	// maxRead is more samples than can be read before any client gives up.
	maxRead = 4_000_000_000
)

// ErrTooLong is the error for a query that could not end in time.
var ErrTooLong = errors.New("this would read over 4 billion samples; ask for fewer series or a shorter time, or use windows and steps that are multiples of 10 minutes")

// charge accounts for memory that is about to be used, and for samples that are about to be read.
func (q *querier) charge(bytes, samples int64) error {
	if q.toRead += samples; q.toRead > maxRead {
		return ErrTooLong
	}
	if q.unpaid += bytes; q.unpaid < chargeEvery {
		return nil
	}
	due := min(q.unpaid, 1<<50)
	if q.unpaid = 0; q.client.Reserve != nil {
		return q.client.Reserve(due)
	}
	return q.claim.Grow(due)
}
