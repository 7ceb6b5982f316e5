// Package netserve keeps stalled clients from using up a TCP port.
package netserve

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Listener holds at most a fixed number of connections. When it is full, a new
// client displaces the one that has gone longest without sending or reading,
// so stalled clients can never lock out a live one.
type Listener struct {
	net.Listener
	limit     int
	displaced atomic.Uint64

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// Limit wraps a listener so that it holds at most limit connections, and never more
// than its DescriptorShare.
func Limit(inner net.Listener, limit int) *Listener {
	return &Listener{Listener: inner, limit: min(limit, DescriptorShare()), conns: map[*conn]struct{}{}}
}

// Displaced counts the connections that were closed to make room.
func (l *Listener) Displaced() uint64 { return l.displaced.Load() }

// Accept waits for the next connection, and makes room for it.
func (l *Listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	accepted := &conn{Conn: inner, listener: l}
	accepted.touch()
	if idlest := l.admit(accepted); idlest != nil {
		l.displaced.Add(1)
		_ = idlest.Close()
	}
	return accepted, nil
}

// admit records a connection and returns the one that must give way, if any.
func (l *Listener) admit(accepted *conn) (idlest *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.conns) >= l.limit {
		for c := range l.conns {
			if idlest == nil || c.active.Load() < idlest.active.Load() {
				idlest = c
			}
		}
		delete(l.conns, idlest)
	}
	l.conns[accepted] = struct{}{}
	return idlest
}

// Serve runs handle for each connection, and closes the connection after it.
// When ctx ends or the listener is closed, it closes every connection and
// waits for the handlers.
func Serve(ctx context.Context, listener net.Listener, handle func(net.Conn)) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()

	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Out of descriptors, most likely. Clients wait in the backlog.
			time.Sleep(50 * time.Millisecond)
			continue
		}
		handlers.Go(func() {
			defer context.AfterFunc(ctx, func() { _ = client.Close() })()
			handle(client)
			hangUp(client)
		})
	}
}

// hangUp lets the client finish first. Closing with its bytes unread would
// reset the connection, and could take the end of our answer with it.
func hangUp(client net.Conn) {
	defer client.Close()
	inner := client
	if limited, ok := client.(*conn); ok {
		inner = limited.Conn
	}
	if tcp, ok := inner.(*net.TCPConn); ok && tcp.CloseWrite() == nil {
		_ = tcp.SetReadDeadline(time.Now().Add(5 * time.Second))
		_, _ = io.CopyN(io.Discard, tcp, 64<<10)
	}
}

// Impatient returns a connection on which each read or write fails if it takes
// longer than timeout. A slow but steady peer is never cut off.
func Impatient(inner net.Conn, timeout time.Duration) net.Conn {
	return impatientConn{inner, timeout}
}

type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

type conn struct {
	net.Conn
	listener *Listener
	active   atomic.Int64
}

func (c *conn) touch() { c.active.Store(time.Now().UnixNano()) }

func (c *conn) Read(p []byte) (int, error) {
	defer c.touch()
	return c.Conn.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	defer c.touch()
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.conns, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
