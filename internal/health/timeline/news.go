package timeline

import (
	"sync"

	"github.com/ganglion/ganglion/internal/health"
)

// news tells any number of waiters that the verdicts have changed.
type news struct {
	mu      sync.Mutex
	digest  string
	changed chan struct{} // nil until somebody has waited
}

func (n *news) publish(report health.Report) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed == nil {
		return
	}
	if digest := report.Digest(); digest != n.digest {
		close(n.changed)
		n.digest, n.changed = digest, make(chan struct{})
	}
}

// Changed returns a channel that is closed when Current may next have news.
func (t *Tracker) Changed() <-chan struct{} {
	n := &t.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return n.changed
}
