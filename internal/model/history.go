package model

import (
	"context"
	"fmt"
)

// HeartbeatSteps is how many steps may pass between two readings that are still
// joined in history.
const HeartbeatSteps = 8

// Series names one metric's history. Without a Host it is the sum over the
// cluster or child grid called Cluster, and without either, over the whole grid.
type Series struct{ Cluster, Host, Metric string }

// IsSummary reports whether the series is a sum over hosts.
func (s Series) IsSummary() bool { return s.Host == "" }

// Window is a span of history, and the seconds per row that the reader can use.
type Window struct {
	Start, End, Step int64
	Extremes         bool // asks for Rows.Min and Rows.Max
}

// Rows is one series' averages over a window, at the stored resolution nearest
// to the one asked for. Row i covers (Start+i*Step, Start+(i+1)*Step], and
// Start is a multiple of Step. Unknown is NaN. Counters are rates per second.
type Rows struct {
	Start, Step int64
	Values      []float64
	Counts      []float64 // hosts in each sum; nil for a host's own series
	// Min and Max are the least and greatest sample in each row. They are nil unless
	// the window asks for them, and in a history that holds only averages.
	Min, Max []float64
}

// History is a store of past values: the RRD tree, or a remote store.
type History interface {
	// Fetch calls visit, in any order but never concurrently, with the index and
	// rows of each series that has readable history. The rows are valid only
	// during the call. A series without history is left out. If only some could
	// not be read, the others are visited and the error is an *UnreadableError.
	Fetch(ctx context.Context, series []Series, window Window, visit func(index int, rows Rows)) error
	// Stored lists names with history, including retired ones: with no
	// arguments set, the clusters; with a cluster, its hosts; with a host too,
	// its metrics. Host names may have been lowercased.
	Stored(ctx context.Context, cluster, host string) ([]string, error)
}

// UnreadableError lists the series whose history exists, or may, but could not be read.
type UnreadableError struct {
	Indexes []int // into the series that were asked for
	Cause   error // of the first
}

func (e *UnreadableError) Error() string {
	if len(e.Indexes) > 1 {
		return fmt.Sprintf("%d series cannot be read, such as this: %v", len(e.Indexes), e.Cause)
	}
	return e.Cause.Error()
}

func (e *UnreadableError) Unwrap() error { return e.Cause }
