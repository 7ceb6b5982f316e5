package carbon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	// A write holds whole lines: as many as fit a datagram on any usual link.
	datagramBytes = 1200
	streamBytes   = 64 << 10
	// patience is long, since giving up on a busy server would only send it the same lines again.
	patience = time.Minute
	// refusalWait is how long the news may take that a connection or a UDP port is closed.
	refusalWait = 50 * time.Millisecond
)

// delivery is the lines of one connection, which is made when the first are written.
type delivery struct {
	ctx      context.Context
	settings Settings
	conn     net.Conn
	pending  []byte

	bytes, lines, tooLong int64
}

func (d *delivery) add(line []byte) error {
	limit := streamBytes
	if d.settings.Network == "udp" {
		limit = datagramBytes
	}
	if len(d.pending)+len(line) > limit {
		if err := d.write(); err != nil {
			return err
		}
	}
	d.pending, d.bytes, d.lines = append(d.pending, line...), d.bytes+int64(len(line)), d.lines+1
	return nil
}

func (d *delivery) write() error {
	if len(d.pending) == 0 {
		return nil
	}
	if d.conn == nil {
		conn, err := (&net.Dialer{Timeout: d.settings.Timeout}).DialContext(d.ctx, d.settings.Network, d.settings.Address)
		if err != nil {
			return err
		}
		d.conn = conn
		context.AfterFunc(d.ctx, d.close)
	}
	_ = d.conn.SetWriteDeadline(time.Now().Add(patience))
	_, err := d.conn.Write(d.pending)
	if d.pending = d.pending[:0]; errors.Is(err, syscall.EMSGSIZE) {
		d.tooLong++
		return nil
	}
	return err
}

// finish returns nil once the lines have arrived, as far as the protocol can tell.
func (d *delivery) finish() error {
	if err := d.write(); err != nil || d.conn == nil {
		return err
	}
	stream, isStream := d.conn.(*net.TCPConn)
	if !isStream {
		if err := d.awaitEnd(refusalWait); !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		return nil
	}
	// An end that is here already answers nothing of ours, as from a proxy with no server behind it.
	if err := d.awaitEnd(refusalWait); !errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("the server closed the connection early: %w", cmp.Or(err, io.EOF))
	}
	if err := stream.CloseWrite(); err != nil {
		return err
	}
	return d.awaitEnd(patience) // A server that leaves lines unread resets the connection instead.
}

func (d *delivery) awaitEnd(limit time.Duration) error {
	_ = d.conn.SetReadDeadline(time.Now().Add(limit))
	_, err := io.Copy(io.Discard, d.conn)
	return err
}

func (d *delivery) close() {
	if d.conn != nil {
		_ = d.conn.Close()
	}
}
