package hub

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/source"
)

const (
	// A collector that is away is missed this long, or if its cluster has another source, this long.
	missFor, missReplacedFor = 30 * 24 * 3600 * second, 3600 * second
	// defaultDMax is how long a lone node that is down stays listed, if it has not said.
	defaultDMax = 86400
)

// feed is one source to intake: the lone nodes of a cluster, or one collector, or one child gmetad.
// The hub's mutex guards it.
type feed struct {
	identity
	nodes  []*node
	byName map[string]*node // in lower case

	// changed means that it has something to show before the next step.
	changed atomic.Bool
	// redescribed means that descriptors may not be those of its nodes.
	redescribed atomic.Bool
	descriptors []*model.Descriptor

	shown   bool  // intake has had a poll of it
	heard   int64 // when a node was last up
	revoked bool  // no token admits to it any more
	// heldFrom is the first step whose recording waits for a backlog, or 0. holdSpent means that it has waited too long.
	heldFrom  int64
	holdSpent bool
}

// identity is what is remembered of a feed across a restart.
type identity struct {
	Name string    `json:"name"`
	Role link.Role `json:"role"`
	Via  string    `json:"via,omitempty"` // a collector's own name
	// Token is the last that was used for it.
	Token string `json:"token"`
	// Nodes is how many are up.
	Nodes int `json:"nodes"`
	// Lasting means that some node does not come and go.
	Lasting bool `json:"lasting"`
}

func (i identity) label() string {
	switch i.Role {
	case link.Collector:
		return i.Name + " (link from " + i.Via + ")"
	case link.Child:
		return i.Name + " (linked grid)"
	}
	return i.Name + " (link)"
}

func (f *feed) anyUp() bool {
	return slices.ContainsFunc(f.nodes, func(n *node) bool { return n.up.Load() })
}

// review takes silent nodes for gone, and forgets those that are no longer missed.
func (f *feed) review(now int64, stalled bool) (up int, owing bool) {
	lasting := false
	f.forget(func(n *node) bool {
		if stalled && n.up.Load() {
			n.heard.Store(max(n.heard.Load(), now-silence+3*second))
		}
		if now-n.heard.Load() > silence {
			n.lose()
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		owing = owing || n.owes()
		if n.up.Load() {
			up, f.heard = up+1, now
		}
		gone := !n.up.Load() && n.conn == nil && (n.transient || n.decoder.Size().Hosts == 0 || f.Role == link.Node && now-n.heard.Load() > n.dmax*second)
		lasting = lasting || !n.transient && n.decoder.Size().Hosts > 0
		return gone
	})
	// A feed of the last run is still missed while none of its nodes has returned.
	f.Lasting = lasting || f.Lasting && (len(f.nodes) == 0 || f.Role != link.Node)
	return up, owing
}

func (f *feed) forget(gone func(*node) bool) {
	f.nodes = slices.DeleteFunc(f.nodes, func(n *node) bool {
		if !gone(n) {
			return false
		}
		n.lose()
		n.claim.Release()
		delete(f.byName, n.key)
		f.changed.Store(true)
		f.redescribed.Store(true)
		return true
	})
}

// abandoned reports whether a feed is no longer to be missed.
func (h *Hub) abandoned(f *feed, now int64) bool {
	away := now - f.heard
	if f.Nodes > 0 || slices.ContainsFunc(f.nodes, (*node).connected) {
		return false
	}
	if !f.Lasting || f.revoked || away > missFor {
		return true
	}
	if away > missReplacedFor && (f.Role == link.Collector || len(f.nodes) == 0) {
		for _, other := range h.feeds {
			if other.Name == f.Name && other.Nodes > 0 {
				return true
			}
		}
	}
	return false
}

// pass notes who owes which steps. If the last is timely, only the nodes that are down owe that one.
func (f *feed) pass(steps span, timely bool) (owing bool) {
	for _, n := range f.nodes {
		missed := steps
		if timely && n.up.Load() {
			missed.last -= step
		}
		n.mu.Lock()
		n.owed = n.owed.with(missed)
		owing = owing || n.owes()
		n.mu.Unlock()
	}
	return owing
}

var (
	errNotBack = errors.New("nothing has linked since gmetad started")
	errStopped = errors.New("its daemon was stopped")
	errSilent  = errors.New("its link has gone silent")
)

// poll lists a feed as it stands. It needs the hub's mutex.
func (h *Hub) poll(f *feed, at int64) source.Linked {
	f.changed.Store(false)
	f.shown = true
	l := h.newListing(&h.lister, f.identity, at, h.clock.Skew())
	redescribed := f.redescribed.Swap(false)
	for _, n := range f.nodes {
		n.mu.Lock()
		switch up := n.up.Load(); {
		case n.decoder.Size().Hosts+len(n.decoder.Parts()) == 0 || !up && n.transient:
		case up || f.Role == link.Node:
			l.add(&n.decoder, sighting{n.about, n.offset.value, n.heard.Load(), up, n.stopped, true})
			n.dmax = int64(cmp.Or(l.dmax, defaultDMax))
		case n.stopped:
			l.Err = errStopped
		default:
			l.Err = errSilent
		}
		if redescribed {
			l.describe(n.decoder.Descriptors())
		}
		n.mu.Unlock()
	}
	if redescribed {
		f.descriptors = l.Document.Descriptors
	}
	if l.Document.Descriptors = f.descriptors; l.senders == 0 && f.Lasting {
		l.Err = cmp.Or(l.Err, errNotBack)
	}
	return l.Linked
}
