package hub

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/link/keyring"
)

const (
	maxName = 255
	// A lone node's share of a poll is bounded, so that it cannot spoil its cluster's.
	maxNodeHosts, maxNodeMetrics = 1000, 100_000
	// nodeCost is the memory of a connection, with its goroutine and TLS's buffers.
	nodeCost = 16 << 10
)

func checkHello(grant keyring.Grant, hello link.Hello) error {
	unfit := func(text string) bool { return len(text) > maxName || strings.ContainsFunc(text, unicode.IsControl) }
	switch {
	case !grant.Accepts(hello.Secret):
		return errors.New("the token's secret is wrong; copy it again")
	case grant.Grid && hello.Role != link.Child:
		return errors.New("the token is for a child gmetad; make one with --cluster")
	case !grant.Grid && hello.Role != link.Node && hello.Role != link.Collector:
		return errors.New("the token is for the gmonds of a cluster; make one with --grid")
	case hello.Name == "" || unfit(hello.Name) || unfit(hello.Address) || unfit(hello.Session):
		return fmt.Errorf("a name must have 1 to %d bytes and no control character; set override_hostname", maxName)
	case max(hello.Time, hello.Owed) > 1<<50 || min(hello.Time, hello.Owed) < -1<<50:
		return fmt.Errorf("%w: a time is out of range", link.ErrMalformed)
	}
	return nil
}

// admit makes a connection its node's.
func (h *Hub) admit(c *conn, grant keyring.Grant, hello link.Hello) error {
	if err := checkHello(grant, hello); err != nil {
		return err
	}
	id, key := identity{Name: grant.Name, Role: hello.Role, Token: grant.ID}, ""
	if hello.Role == link.Node {
		key = strings.ToLower(hello.Name)
	}
	if hello.Role == link.Collector {
		id.Via = hello.Name
	}
	now := h.clock.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[id.label()]
	if f == nil {
		f = &feed{identity: id, byName: map[string]*node{}, heard: now}
	}
	n := f.byName[key]
	if n == nil {
		var err error
		if n, err = h.newNode(f, key); err != nil {
			return err
		}
		n.owed = spans{{0, h.passed}}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conn != nil && n.session != hello.Session {
		return h.refuseNamesake(n, c, now)
	}
	if n.conn != nil { // It has not heard that this one was cut.
		n.conn.close()
	}
	if n.session != hello.Session {
		n.offset = newOffset(hello.Time, now)
	}
	// Only the steps that its backlog reaches can be made up.
	if hello.Owed == 0 {
		n.owed = nil
	}
	n.owed = n.owed.after(max(hello.Owed+n.offset.value, now-link.BacklogFor.Milliseconds()))
	n.conn, n.session, n.rivalled, n.about = c, hello.Session, 0, about{hello.Name, hello.Address, hello.Transient}
	n.decoder.Limits = h.limitsOf(hello.Role, func(bytes int64) error { return n.claim.Resize(nodeCost + bytes) })
	n.heard.Store(now)
	c.node, c.token = n, grant.ID
	h.feeds[id.label()], f.Token, f.revoked, h.arrived = f, grant.ID, false, now
	return nil
}

func (h *Hub) limitsOf(role link.Role, reserve func(int64) error) gxml.Limits {
	limits := h.Limits()
	if limits.Reserve = reserve; role == link.Node {
		limits.Hosts, limits.Metrics = min(limits.Hosts, maxNodeHosts), min(limits.Metrics, maxNodeMetrics)
	}
	return limits
}

func (h *Hub) newNode(f *feed, key string) (*node, error) {
	if limit := h.Limits().Hosts; max(len(f.nodes)+1, len(h.feeds)) >= limit {
		return nil, fmt.Errorf("%w: more than %d hosts", gxml.ErrTooLarge, limit)
	}
	n := &node{feed: f, key: key, claim: h.Budget.LastingClaim(), dmax: defaultDMax}
	if err := n.claim.Resize(nodeCost); err != nil {
		return nil, err
	}
	f.byName[key], f.nodes = n, append(f.nodes, n)
	return n, nil
}

// refuseNamesake keeps the name for the one that has it. That may be a machine which has just
// been restarted without a word, so it is a trouble only once the holder is heard again.
func (h *Hub) refuseNamesake(n *node, rival *conn, now int64) error {
	if n.rivalled == 0 || n.rivalled < n.heard.Load()-4*step {
		n.rivalled = now
	}
	if n.heard.Load() > n.rivalled {
		h.raise("namesake "+n.feed.label()+n.key, fmt.Sprintf("Two machines link as %.100q in %.100q: %s, which is followed, and %s, which is refused. Give each a name of its own.",
			n.name, n.feed.Name, n.conn.peer(), rival.peer()))
	}
	return errNamesake
}

var errNamesake = errors.New("another machine is linked under this name; if both are running, give one an override_hostname")

// dropRevoked ends the connections whose tokens are gone.
func (h *Hub) dropRevoked() {
	began := h.clock.Now()
	ids, err := h.Keyring.IDs()
	if err != nil {
		return // A directory that cannot be read has revoked nothing.
	}
	valid := make(map[string]bool, len(ids))
	for _, id := range ids {
		valid[id] = true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	// Whoever has just come may have a token that is newer than the list.
	recent := h.arrived >= began
	for _, f := range h.feeds {
		f.revoked = !valid[f.Token] && !recent
		for _, n := range f.nodes {
			n.mu.Lock()
			if c := n.conn; c != nil && c.opened < began && !valid[c.token] {
				n.conn = nil
				c.close()
			} else if c != nil {
				f.Token, f.revoked = c.token, false
			}
			n.mu.Unlock()
		}
	}
}

// Revoke removes a token, and ends its connections before it returns.
func (h *Hub) Revoke(id string) error {
	defer h.dropRevoked()
	return h.Keyring.Revoke(id)
}

// Forget stops listing the lone nodes that are down and that match, so that intake can forget them too.
func (h *Hub) Forget(matches func(cluster, host string) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, f := range h.feeds {
		f.forget(func(n *node) bool {
			return f.Role == link.Node && !n.up.Load() && !n.connected() && matches(f.Name, n.name)
		})
	}
}
