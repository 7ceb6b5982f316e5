// Package hzclient reads a Hazelcast member's metrics as Management Center does,
// by the client protocol of Hazelcast 4 and later.
//
// A connection opens with "CP2". A message is a run of frames, each a
// little-endian int32 length (header included), uint16 flags and a payload. The
// first payload starts with the int32 type and an int64 correlation id.
package hzclient

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"
)

const (
	typeError        = 0
	typeAuthenticate = 0x000100
	typeReadMetrics  = 0x200100

	flagWhole     = 0xC000
	flagLast      = 0x2000
	flagBeginList = 0x1000
	flagEndList   = 0x0800
	flagNull      = 0x0400

	frameHeader = 6
	replyHeader = 13 // type, correlation id, backup count
	uuidSize    = 17 // with its is-null byte

	maxMessage = 32 << 20
	maxFrames  = 1 << 17
)

// The errors that are the member's answer, not the network's.
var (
	ErrLogin     = errors.New("the member refuses the cluster name or credentials")
	ErrRefused   = errors.New("the member refuses the request")
	ErrMalformed = errors.New("the reply is malformed or too large")
)

// Login is what a member needs to accept a client.
type Login struct{ Cluster, User, Password string }

// Client reads one member. It keeps its connection, as a member logs each new one.
type Client struct {
	Dial func(context.Context) (net.Conn, error)

	conn   net.Conn
	member []byte // its UUID
	calls  uint64
}

type frame struct {
	flags   uint16
	payload []byte
}

// Metrics returns the member's newest whole-number metrics that have a wanted
// prefix. The context must have a deadline.
func (c *Client) Metrics(ctx context.Context, login Login, wanted func(prefix string) bool) ([]Metric, error) {
	deadline, _ := ctx.Deadline()
	if c.conn != nil {
		// The connection may have gone stale, so time is left for a new one.
		_ = c.conn.SetDeadline(time.Now().Add(time.Until(deadline) / 2))
		if metrics, err := c.readMetrics(wanted); err == nil {
			return metrics, nil
		}
	}
	_ = c.Close()
	conn, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	c.conn, c.calls = conn, 0
	_ = conn.SetDeadline(deadline)
	if err := c.authenticate(login); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c.readMetrics(wanted)
}

// Close drops the connection. The Client may be used again.
func (c *Client) Close() error {
	if c.conn == nil {
		return nil
	}
	conn := c.conn
	c.conn = nil
	return conn.Close()
}

func (c *Client) authenticate(login Login) error {
	fixed := make([]byte, uuidSize+1)
	_, _ = rand.Read(fixed[1:uuidSize])
	fixed[uuidSize] = 1 // the serialization version
	text := func(value string) frame { return frame{payload: []byte(value)} }
	user, password := frame{flags: flagNull}, frame{flags: flagNull}
	if login.User != "" {
		user, password = text(login.User), text(login.Password)
	}
	reply, err := c.call(typeAuthenticate, fixed, text(login.Cluster), user, password,
		text("GOO"), text("1.0"), text("gmond"), frame{flags: flagBeginList}, frame{flags: flagEndList})
	if err != nil {
		return err
	}
	outcome := reply[0].payload[replyHeader:]
	switch {
	case len(outcome) < 1+uuidSize:
		return ErrMalformed
	case outcome[0] != 0:
		return ErrLogin
	}
	c.member = outcome[1 : 1+uuidSize]
	return nil
}

func (c *Client) readMetrics(wanted func(string) bool) ([]Metric, error) {
	// Sequence 0 asks for all that is retained: a list of blobs, newest last.
	reply, err := c.call(typeReadMetrics, binary.LittleEndian.AppendUint64(bytes.Clone(c.member), 0))
	if err != nil {
		return nil, err
	}
	for i := 3; i < len(reply); i++ {
		if reply[i].flags&flagEndList != 0 {
			return decodeBlob(reply[i-1].payload, wanted)
		}
	}
	return nil, ErrMalformed
}

// call sends a request and returns its reply, whose first frame has a whole header.
func (c *Client) call(kind uint32, fixed []byte, rest ...frame) ([]frame, error) {
	var request []byte
	if c.calls++; c.calls == 1 {
		request = []byte("CP2")
	}
	head := binary.LittleEndian.AppendUint32(nil, kind)
	head = binary.LittleEndian.AppendUint64(head, c.calls)
	head = append(head, 0xff, 0xff, 0xff, 0xff) // no partition
	frames := append([]frame{{flagWhole, append(head, fixed...)}}, rest...)
	frames[len(frames)-1].flags |= flagLast
	for _, f := range frames {
		request = binary.LittleEndian.AppendUint32(request, uint32(frameHeader+len(f.payload)))
		request = append(binary.LittleEndian.AppendUint16(request, f.flags), f.payload...)
	}
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	reply, err := readMessage(c.conn)
	if err != nil {
		return nil, err
	}
	switch binary.LittleEndian.Uint32(reply[0].payload) {
	case kind + 1:
		return reply, nil
	case typeError:
		return nil, ErrRefused
	}
	return nil, ErrMalformed
}

func readMessage(r io.Reader) (frames []frame, err error) {
	var header [frameHeader]byte
	for room := int64(maxMessage); len(frames) < maxFrames; {
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return nil, err
		}
		size := int64(binary.LittleEndian.Uint32(header[:])) - frameHeader
		if room -= size; size < 0 || room < 0 || len(frames) == 0 && size < replyHeader {
			break
		}
		// The buffer grows with what arrives, not with what is announced.
		var payload bytes.Buffer
		if size > 0 {
			if _, err := io.CopyN(&payload, r, size); err != nil {
				return nil, err
			}
		}
		frames = append(frames, frame{binary.LittleEndian.Uint16(header[4:]), payload.Bytes()})
		if frames[len(frames)-1].flags&flagLast != 0 {
			return frames, nil
		}
	}
	return nil, ErrMalformed
}
