package hub

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/link/keyring"
	"github.com/ganglion/ganglion/internal/source"
)

const (
	maxHello   = 4 << 10
	maxMessage = 1 << 30
	// maxRate is the messages a second, besides the backlog's, past which a sender is made to wait.
	maxRate      = 20
	writeTimeout = 2 * time.Second
)

// conn is one connection. As a net.Conn, it is what lies beneath TLS.
type conn struct {
	net.Conn
	hub    *Hub
	opened int64
	grant  atomic.Pointer[keyring.Grant] // once it has named a token

	secure *tls.Conn
	reader link.Reader
	claim  *budget.Claim // for a long message
	node   *node
	token  string
	ackAt  int64
	// burst counts the messages of one second.
	burst, burstAt int64

	// The node's mutex guards these.
	keyed  bool    // it has sent its state
	replay *replay // nil unless its backlog has been asked for
}

// Read takes any bytes for a sign of life, as one large message may take long to come.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && c.node != nil {
		c.node.heard.Store(c.hub.clock.Now())
		c.hub.counters.bytes.Add(int64(n))
	}
	return n, err
}

// close never waits, as TLS's own would.
func (c *conn) close() { _ = c.Close() }

func (c *conn) peer() string {
	host, _, _ := net.SplitHostPort(c.RemoteAddr().String())
	return host
}

// write may be called by any goroutine. A connection that does not take a few bytes at once is given up.
func (c *conn) write(message []byte) {
	_ = c.SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, err := c.secure.Write(message); err != nil {
		c.close()
	}
}

func (c *conn) refuse(err error) {
	c.write(link.AppendMessage(nil, link.TypeRefusal, []byte(source.Plainly(err))))
}

func (c *conn) greet(config *tls.Config) error {
	_ = c.SetDeadline(time.Now().Add(greetTimeout))
	c.secure = tls.Server(c, config)
	c.reader = link.Reader{From: c.secure, Limit: maxHello}
	kind, payload, err := c.reader.Next()
	if err != nil {
		return err
	}
	var hello link.Hello
	if c.secure.ConnectionState().NegotiatedProtocol != link.Protocol || kind != link.TypeHello || json.Unmarshal(payload, &hello) != nil {
		return fmt.Errorf("%w: there was no hello", link.ErrMalformed)
	}
	// The token may have been revoked during the handshake.
	grant, err := c.hub.Keyring.Find(c.grant.Load().ID)
	if err != nil {
		err = errors.New("the token has been revoked")
	} else {
		err = c.hub.admit(c, grant, hello)
	}
	if err != nil {
		c.refuse(err)
		c.complainOfLimit(err, grant.Name, hello.Name)
		return err
	}
	_ = c.SetDeadline(time.Time{})
	c.claim, c.ackAt = c.hub.Budget.Claim(), c.hub.clock.Now()+link.AckEvery.Milliseconds()-second
	c.reader.Limit, c.reader.Reserve = int(min(c.hub.Limits().Bytes, maxMessage)), c.claim.Resize
	_, sampleAt := c.progress()
	c.write(link.JSONMessage(link.TypeWelcome, link.Welcome{Name: grant.Name, SampleAt: sampleAt}))
	return nil
}

func (c *conn) complainOfLimit(err error, cluster, name string) {
	if errors.Is(err, gxml.ErrTooLarge) || errors.Is(err, budget.ErrExceeded) || errors.Is(err, link.ErrMalformed) {
		c.hub.complain("limit "+cluster, fmt.Sprintf("The link of %.100q in %.100q was ended: %s.", name, cluster, source.Plainly(err)))
	}
}

// progress returns, on the sender's clock, until when its samples are recorded, and when it should sample.
func (c *conn) progress() (recorded, sampleAt int64) {
	h, n := c.hub, c.node
	h.mu.Lock()
	defer h.mu.Unlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	if recorded = h.lastStep; n.feed.heldFrom != 0 {
		recorded = min(recorded, n.feed.heldFrom-step)
	}
	if len(n.owed) > 0 {
		recorded = min(recorded, n.owed[0].first-step)
	}
	return recorded - n.offset.value, h.lastStep - lead - n.offset.value
}

var errGoodbye = errors.New("it said goodbye")

// follow takes messages until the connection ends.
func (c *conn) follow() {
	for {
		kind, payload, err := c.reader.Next()
		now := c.hub.clock.Now()
		if err == nil {
			err = c.take(kind, payload, now)
		}
		if err != nil {
			c.end(err)
			return
		}
		if now >= c.ackAt {
			c.ackAt = now + link.AckEvery.Milliseconds() - second
			recorded, sampleAt := c.progress()
			c.write(link.TimesMessage(link.TypeAck, recorded, sampleAt))
		}
		if kind != link.TypePast && kind != link.TypePastEnd {
			c.pace(now)
		}
	}
}

func (c *conn) pace(now int64) {
	if now/second != c.burstAt {
		c.burst, c.burstAt = 0, now/second
	}
	if c.burst++; c.burst >= maxRate {
		time.Sleep(time.Duration(second-now%second) * time.Millisecond)
	}
}

func (c *conn) end(err error) {
	n := c.node
	n.mu.Lock()
	name := n.name
	n.mu.Unlock()
	if errors.Is(err, errGoodbye) {
		c.hub.Log.Info("a linked daemon was stopped", "in", n.feed.Name, "name", name)
		return
	}
	c.hub.Log.Debug("a link ended", "in", n.feed.Name, "name", name, "why", link.Plainly(err))
	if _, broken := errors.AsType[net.Error](err); !broken {
		c.refuse(err)
		c.complainOfLimit(err, n.feed.Name, name)
	}
}

// detach leaves the node up. It may be back before it has been silent for long.
func (c *conn) detach() {
	c.close()
	c.claim.Release()
	n := c.node
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conn == c {
		n.conn = nil
	}
	if c.replay != nil {
		c.replay.finish(false)
	}
}

func (c *conn) take(kind link.Type, payload []byte, now int64) error {
	n := c.node
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conn != c {
		return net.ErrClosed
	}
	switch kind {
	case link.TypeSample, link.TypeNews:
		return c.takeFrame(payload, kind == link.TypeNews, now)
	case link.TypeBeat:
		var time int64
		err := link.ParseTimes(payload, &time)
		if err == nil && max(time, -time) < 1<<50 {
			n.offset.observe(time, now)
		}
		return err
	case link.TypePast, link.TypePastEnd:
		if c.replay == nil {
			return fmt.Errorf("%w: a backlog came unasked", link.ErrMalformed)
		}
		return c.replay.take(kind, payload, c)
	case link.TypeGoodbye:
		// Any other may only be restarting, and gets as long to return as one that is silent.
		if n.stopped, n.conn = true, nil; n.transient {
			n.up.Store(false)
		}
		c.show()
		return errGoodbye
	}
	return nil
}

func (c *conn) takeFrame(payload []byte, news bool, now int64) error {
	n := c.node
	frame, err := n.decoder.ParseFrame(payload, c.hub.Catalog)
	if err == nil && !frame.Key && !c.keyed {
		err = fmt.Errorf("%w: the first frame builds on another", link.ErrMalformed)
	}
	if err != nil {
		return err
	}
	hosts := n.decoder.Size().Hosts
	if len(frame.Descriptors) > 0 || frame.Key {
		n.feed.redescribed.Store(true)
	}
	if err := n.decoder.Apply(frame, news); err != nil {
		n.up.Store(false)
		return err
	}
	n.offset.observe(frame.Time, now)
	c.keyed, n.stopped = true, false
	if wasUp := n.up.Swap(true); news || !wasUp || hosts == 0 && n.decoder.Size().Hosts > 0 {
		c.show()
	}
	return nil
}

func (c *conn) show() {
	if !c.node.feed.changed.Swap(true) {
		c.hub.nudge()
	}
}
