// Package hadooprpc calls Hadoop and HBase daemons on the ports that their clients use.
//
// The two protocols are cousins. After a preamble, each side sends frames: a length
// of four bytes, big-endian, and then protocol buffers, each after its own length as
// a varint. A request holds its headers and its parameter, and a reply its header
// and its result. Only simple authentication is spoken, in which a client just
// states its name.
package hadooprpc

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// user is the name under which the servers see our calls.
	user     = "ganglion"
	maxReply = 32 << 20
	// rejectionPause spaces out attempts on a server that logs each one it turns away.
	rejectionPause = time.Minute
)

// ErrRejected means that the server does not take our calls: it wants Kerberos or
// TLS, or is too old to know the method. It says nothing of the server's health.
var ErrRejected = errors.New("the RPC port does not take our calls")

var errDamaged = errors.New("the reply is not a frame of this protocol")

// Exception is the class, without its package, of what a server threw.
type Exception string

// The exceptions by which a server that takes our calls says that it cannot serve now.
const (
	Standby       Exception = "StandbyException"
	SafeMode      Exception = "SafeModeException"
	Retriable     Exception = "RetriableException"
	notRunningYet Exception = "ServerNotRunningYetException"
	stopped       Exception = "RegionServerStoppedException"
	aborted       Exception = "RegionServerAbortedException"
	pleaseHold    Exception = "PleaseHoldException"
	queueFull     Exception = "CallQueueTooBigException"
)

func (e Exception) Error() string { return "the server threw " + string(e) }

func (e Exception) passing() bool {
	return slices.Contains([]Exception{Standby, SafeMode, Retriable, notRunningYet, stopped, aborted, pleaseHold, queueFull}, e)
}

// dialect is what the two protocols do differently.
type dialect interface {
	preamble() []byte
	request(id uint32, method string, param Message) []byte
	// outcome reads a reply's header. The class is empty if nothing was thrown.
	outcome(header Message) (id uint32, class string)
}

// Client calls one service of one server, over a connection that it keeps. It
// makes one call at a time.
type Client struct {
	Address string

	dialect    dialect
	conn       net.Conn
	calls      uint32
	answered   bool
	rejectedAt time.Time
}

// Answered reports whether the server has ever taken a call.
func (c *Client) Answered() bool { return c.answered }

// Call returns the result, or an Exception, ErrRejected or the network's error.
func (c *Client) Call(ctx context.Context, method string, param Message) (Message, error) {
	if time.Since(c.rejectedAt) < rejectionPause {
		return nil, ErrRejected
	}
	reused := c.conn != nil
	result, err := c.exchange(ctx, method, param)
	if reused && c.conn == nil && ctx.Err() == nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		result, err = c.exchange(ctx, method, param) // The server may have closed an idle connection.
	}
	thrown, _ := errors.AsType[Exception](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case err == nil || thrown.passing():
		c.answered = true
	case network != nil && (network.Op == "dial" || network.Timeout()):
	case !c.answered || errors.Is(err, ErrRejected):
		c.Close()
		c.answered, c.rejectedAt = false, time.Now()
		return nil, ErrRejected
	}
	return result, err
}

func (c *Client) exchange(ctx context.Context, method string, param Message) (Message, error) {
	var sent []byte
	if c.conn == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Address)
		if err != nil {
			return nil, err
		}
		c.conn, sent = conn, c.dialect.preamble()
	}
	deadline, _ := ctx.Deadline()
	_ = c.conn.SetDeadline(deadline) // If it fails, so does the write.
	c.calls = (c.calls + 1) % (1 << 30)
	header, result, err := roundTrip(c.conn, append(sent, c.dialect.request(c.calls, method, param)...))
	if err != nil {
		c.Close()
		return nil, err
	}
	switch id, class := c.dialect.outcome(header); {
	case id != c.calls: // It objects to the connection, and not to the call.
		c.Close()
		return nil, ErrRejected
	case class != "":
		return nil, Exception(class[strings.LastIndex(class, ".")+1:])
	}
	return result, nil
}

// Close ends the connection. The next call makes a new one.
func (c *Client) Close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

func roundTrip(conn io.ReadWriter, request []byte) (header, result Message, err error) {
	if _, err := conn.Write(request); err != nil {
		return nil, nil, err
	}
	var length uint32
	if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
		return nil, nil, err
	}
	if length > maxReply {
		return nil, nil, fmt.Errorf("%w: it claims %d bytes", errDamaged, length)
	}
	reply := make([]byte, length)
	if _, err := io.ReadFull(conn, reply); err != nil {
		return nil, nil, err
	}
	header, used := protowire.ConsumeBytes(reply)
	if used < 0 {
		return nil, nil, errDamaged
	}
	if result, length := protowire.ConsumeBytes(reply[used:]); length >= 0 || used == len(reply) {
		return header, result, nil
	}
	return nil, nil, errDamaged
}

func frame(messages ...Message) []byte {
	var body []byte
	for _, message := range messages {
		body = protowire.AppendBytes(body, message)
	}
	return sized(body)
}

func sized(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}
