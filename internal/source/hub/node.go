package hub

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/link"
)

// node is a sender, which outlasts its connections.
type node struct {
	feed  *feed
	key   string
	claim *budget.Claim
	heard atomic.Int64
	// up means that it has sent its state, and has not been silent for long since.
	up atomic.Bool

	mu sync.Mutex
	about
	conn    *conn // nil while it has none
	session string
	stopped bool
	dmax    int64 // seconds
	decoder link.Decoder
	offset  offset
	owed    spans
	// rivalled is when another first asked for its name, or 0.
	rivalled int64
}

func (n *node) connected() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.conn != nil
}

// owes reports whether it can be asked for steps that were missed. It needs the node's mutex.
func (n *node) owes() bool { return len(n.owed) > 0 && n.conn != nil && n.conn.keyed }

// lose takes the node for gone.
func (n *node) lose() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conn != nil {
		n.conn.close()
		n.conn = nil
	}
	if n.up.Swap(false) {
		n.feed.changed.Store(true)
	}
}

// offset is what to add to a time on a sender's clock to have it on the hub's. A message takes
// an unknown time on its way, so the least that has been seen of late is the best guess.
type offset struct {
	value        int64
	least, until int64 // of the current period
}

// Clocks drift, so the guess is made afresh each period. It moves only when it is clearly wrong, as each move bends a rate.
const offsetPeriod, offsetSlack = 4 * step, 400

func newOffset(theirs, ours int64) offset {
	return offset{ours - theirs, ours - theirs, ours + offsetPeriod}
}

func (o *offset) observe(theirs, ours int64) {
	o.least = min(o.least, ours-theirs)
	over := ours >= o.until
	if o.least < o.value-offsetSlack || over && o.least > o.value+offsetSlack {
		o.value = o.least
	}
	if over {
		o.least, o.until = ours-theirs, ours+offsetPeriod
	}
}

// span is the steps from first to last.
type span struct{ first, last int64 }

func (s span) empty() bool { return s.last < s.first }

// spans are in order, and apart.
type spans []span

func (all spans) with(s span) spans {
	switch last := len(all) - 1; {
	case s.empty():
	case last >= 0 && s.first <= all[last].last+step:
		all[last].last = max(all[last].last, s.last)
	default:
		all = append(all, s)
	}
	return all
}

// after returns the steps later than a time, in a new list.
func (all spans) after(time int64) (kept spans) {
	for _, s := range all {
		if s.first <= time {
			s.first = time - time%step + step
		}
		kept = kept.with(s)
	}
	return kept
}

func (all spans) has(at int64) bool {
	return slices.ContainsFunc(all, func(s span) bool { return s.first <= at && at <= s.last })
}
