// Package hzclient asks a Hazelcast member about itself and its cluster by the client
// protocol: version 2 from Hazelcast 4 on, and version 1 before. No request stores
// data or creates a structure.
package hzclient

import (
	"context"
	"errors"
	"net"
	"time"
)

// The errors that callers can tell apart.
var (
	ErrLogin       = errors.New("the member refuses the cluster name or credentials")
	ErrNotActive   = errors.New("the member is starting or shutting down")
	ErrPassive     = errors.New("the cluster is in a state that refuses the request")
	ErrUnsupported = errors.New("the member does not know the request")
	ErrRefused     = errors.New("the member refuses the request")
	ErrHungUp      = errors.New("the connection has ended")
	ErrMalformed   = errors.New("the reply is malformed or too large")
)

// A member logs each client that it turns away, so after some the attempts are spaced out.
const (
	rejectionsAllowed = 3
	rejectedGap       = 10 * time.Second
)

// Login is what a member needs to accept a client.
type Login struct{ Cluster, User, Password string }

// Client keeps one session with one member, as a member logs each new connection.
// It is safe for concurrent use.
type Client struct {
	dial  func(context.Context) (net.Conn, error)
	login func() (Login, error)

	turn      chan struct{} // held while the fields below are used
	session   *Session
	protocols [2]protocol // the one that last worked is first

	rejections int
	rejection  error
	rejectedAt time.Time
}

// New makes a client, and opens nothing.
func New(dial func(context.Context) (net.Conn, error), login func() (Login, error)) *Client {
	return &Client{dial: dial, login: login, turn: make(chan struct{}, 1), protocols: [2]protocol{version2{}, version1{}}}
}

// Session returns the open session, or opens one.
func (c *Client) Session(ctx context.Context) (*Session, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.session != nil && c.session.open() {
		return c.session, nil
	}
	if c.rejections >= rejectionsAllowed && time.Since(c.rejectedAt) < rejectedGap {
		return nil, c.rejection
	}
	var err error
	if c.session, err = c.connect(ctx, c.protocols[0]); errors.Is(err, ErrHungUp) {
		// That is all that a member does about a protocol that it does not speak.
		if c.session, err = c.connect(ctx, c.protocols[1]); !errors.Is(err, ErrHungUp) {
			c.protocols[0], c.protocols[1] = c.protocols[1], c.protocols[0]
		}
	}
	if c.rejections++; !errors.Is(err, ErrHungUp) && !errors.Is(err, ErrLogin) {
		c.rejections = 0
	}
	c.rejection, c.rejectedAt = err, time.Now()
	return c.session, err
}

func (c *Client) connect(ctx context.Context, speaks protocol) (*Session, error) {
	login, err := c.login()
	if err != nil {
		return nil, err
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	s := newSession(conn, speaks)
	if err := s.begin(ctx, login); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// Close ends the session. No call may be under way.
func (c *Client) Close() {
	if c.session != nil {
		c.session.close()
	}
}
