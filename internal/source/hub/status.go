package hub

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/model"
)

const (
	// troubleFor is how long a trouble is listed after it was last met. A sender that is refused tries again well within it.
	troubleFor  = 20 * second
	maxTroubles = 20
)

type counters struct{ bytes, refused, backfilled atomic.Int64 }

type trouble struct {
	model.Trouble
	until int64
}

func (h *Hub) complain(key, message string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.raise(key, message)
}

// raise needs the hub's mutex. A trouble keeps its first words for as long as it lasts.
func (h *Hub) raise(key, message string) {
	t := h.troubles[key]
	if t == nil {
		if len(h.troubles) >= maxTroubles {
			return
		}
		t = &trouble{Trouble: model.Trouble{Part: "link", Message: message, Since: time.Now().Unix()}}
		h.troubles[key] = t
		h.Log.Warn("the link needs attention", "why", message)
	}
	t.until = h.clock.Now() + troubleFor
}

// Troubles returns what the operator should mend.
func (h *Hub) Troubles() (all []model.Trouble) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(h.troubles)) {
		all = append(all, h.troubles[key].Trouble)
	}
	return all
}

// Users counts the connections of each token.
func (h *Hub) Users() map[string]int {
	users := map[string]int{}
	h.eachNode(func(n *node) {
		if n.conn != nil {
			users[n.conn.token]++
		}
	})
	return users
}

func (h *Hub) eachNode(visit func(*node)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, f := range h.feeds {
		for _, n := range f.nodes {
			n.mu.Lock()
			visit(n)
			n.mu.Unlock()
		}
	}
}

// Stats reports on the links.
func (h *Hub) Stats() []model.Stat {
	var linked, owing float64
	h.eachNode(func(n *node) {
		if n.conn != nil {
			linked++
		}
		if n.owes() {
			owing++
		}
	})
	c := &h.counters
	return []model.Stat{
		{Name: "links", Help: "Senders that are linked.", Value: linked},
		{Name: "links_behind", Help: "Those whose backlog has yet to be read.", Value: owing},
		{Name: "link_bytes", Help: "Bytes read from them, with TLS's own.", Units: "bytes", Counter: true, Value: float64(c.bytes.Load())},
		{Name: "link_backlog_samples", Help: "Samples read from their backlogs.", Counter: true, Value: float64(c.backfilled.Load())},
		{Name: "link_refusals", Help: "Connections that did not become a link.", Counter: true, Value: float64(c.refused.Load())},
	}
}
