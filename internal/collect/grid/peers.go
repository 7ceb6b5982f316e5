package grid

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	// droppedPeerKept is how long a peer is still tried once the system no longer
	// lists it. Each side of a split drops the other.
	droppedPeerKept = 5 * time.Minute
	// The kernel accepts a connection at once, where a busy server takes time to reply.
	connectLimit  = time.Second
	greetingLimit = 2 * time.Second

	rejectedGreetingGap = 10 * time.Minute
)

// peers tries the other members from this machine. That tells a dead process, whose
// machine refuses, from a dead machine or a cut network, which are silent.
type peers struct {
	endpoint *endpoint
	greeter  greeter              // nil if the system has no greeting
	own      []string             // this member's addresses
	listed   map[string]time.Time // when the system last listed each peer
	tried    map[string]*peer
	chosenAt time.Time
	// silentSince is set from when a peer has gone silent until that has been stated.
	silentSince time.Time
}

// peer tries one other member.
type peer struct {
	lane
	answeredOnce bool

	// These belong to the lane's calls.
	greeter    greeter
	endpoint   *endpoint
	idle       idleConnection
	rejections int
	greetAt    time.Time
}

// learn takes the addresses on a sheet. What is not learnt again stays as it was,
// so the peers of a member that is down are still tried.
func (p *peers) learn(found *sheet) {
	if len(found.ownAddresses) > 0 {
		p.own = found.ownAddresses
	}
	if p.listed == nil {
		p.listed, p.tried = map[string]time.Time{}, map[string]*peer{}
	}
	now := time.Now()
	for _, address := range found.peerAddresses {
		if _, known := p.listed[address]; !known {
			p.chosenAt = time.Time{}
		}
		p.listed[address] = now
	}
	if len(found.ownAddresses)+len(found.peerAddresses) > 0 && now.Sub(p.chosenAt) > 10*time.Second {
		maps.DeleteFunc(p.listed, func(_ string, at time.Time) bool { return now.Sub(at) > droppedPeerKept })
		p.choose()
	}
}

// choose picks the peers to try.
func (p *peers) choose() {
	p.chosenAt = time.Now()
	others := slices.DeleteFunc(slices.Collect(maps.Keys(p.listed)), func(address string) bool { return slices.Contains(p.own, address) })
	ring := successors(others, cmp.Or(p.own...), facts.MaxPeers)
	for address, old := range p.tried {
		if !slices.Contains(ring, address) {
			go old.close()
			delete(p.tried, address)
		}
	}
	for _, address := range ring {
		if p.tried[address] == nil {
			p.tried[address] = p.newPeer(address)
		}
	}
}

func (p *peers) newPeer(address string) *peer {
	other := &peer{greeter: p.greeter, endpoint: p.endpoint.at(address), idle: idleConnection{address: address}}
	other.lane = lane{call: other.try, limit: greetingLimit}
	return other
}

// try greets the peer. One that keeps rejecting the greeting may log each, so it is
// then watched in silence for a while.
func (p *peer) try(ctx context.Context, _ *sheet) error {
	if p.greeter == nil || time.Now().Before(p.greetAt) {
		return p.idle.check(ctx)
	}
	p.idle.close()
	err := p.greeter.greet(ctx, p.endpoint)
	if p.rejections++; err == nil || status(err) != 0 || reach(err) != facts.Answers {
		p.rejections = 0
	} else if p.rejections >= rejectionsAllowed {
		p.greetAt = time.Now().Add(rejectedGreetingGap)
	}
	return err
}

func (p *peers) start(ctx context.Context) {
	p.finish(ended())
	for _, other := range p.tried {
		other.start(ctx, 0)
	}
}

func (p *peers) finish(wait context.Context) {
	for _, other := range p.tried {
		before := reach(other.last.err)
		if !other.finish(wait) {
			continue
		}
		other.answeredOnce = other.answeredOnce || other.last.err == nil
		if before == facts.Answers && reach(other.last.err) == facts.Silent {
			p.silentSince = other.last.asked
			if p.greeter == nil { // A keep-alive went unanswered before that.
				p.silentSince = p.silentSince.Add(-time.Second)
			}
		}
	}
}

// lost counts the peers that have stopped answering. One that has never answered may
// be behind a firewall, and does not count.
func (p *peers) lost(addresses []string) int {
	return int(countWhere(addresses, func(address string) bool {
		other := p.tried[address]
		return other != nil && other.answeredOnce && !agentsFault(other.last.err) && reach(other.last.err) != facts.Answers
	}))
}

// state puts the addresses on a sheet. They are longer than the words of a system may be.
func (p *peers) state(known *sheet) {
	reached := map[string]facts.Reach{}
	for address, other := range p.tried {
		if !other.pending() && !agentsFault(other.last.err) {
			reached[address] = reach(other.last.err)
		}
	}
	if len(reached) > 0 {
		known.values[facts.Name{Fact: facts.Peers}] = facts.FormatPeers(reached)
	}
	if !p.silentSince.IsZero() {
		known.since[facts.Peers], p.silentSince = p.silentSince, time.Time{}
	}
	known.word(facts.Address, strings.Join(p.own, " "))
}

func (p *peers) close() {
	for _, other := range p.tried {
		other.close()
	}
}

func (p *peer) close() {
	p.finish(context.Background())
	p.idle.close()
	p.endpoint.closeIdle()
}

// agentsFault reports whether an error says nothing about the peer.
func agentsFault(err error) bool {
	return wraps[*net.DNSError](err) || wraps[*net.AddrError](err) || wraps[*outbound.FileError](err) || errors.Is(err, syscall.EMFILE)
}

func reach(err error) facts.Reach {
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return facts.Refuses
	case timedOut(err), network != nil && network.Op == "dial":
		return facts.Silent
	}
	return facts.Answers
}

// idleConnection watches a peer without sending it a byte, so the peer has nothing
// to log. The kernel's keep-alives end the connection when the peer goes silent.
type idleConnection struct {
	address string
	conn    net.Conn
	broken  chan struct{}
}

func (c *idleConnection) check(ctx context.Context) error {
	if c.conn != nil {
		select {
		case <-c.broken:
			c.close()
		default:
			return nil
		}
	}
	dialer := net.Dialer{
		Timeout:         connectLimit - slack,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: time.Second, Interval: time.Second, Count: 1},
	}
	conn, err := dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return err
	}
	broken := make(chan struct{})
	c.conn, c.broken = conn, broken
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(broken)
	}()
	return nil
}

func (c *idleConnection) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
