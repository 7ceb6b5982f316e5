// Package kafkaclient asks one Kafka listener one question at a time.
//
// A full client hides what a monitor has to see: it retries, and turns to
// another broker when one is silent. This one does neither. The messages are
// those of franz-go's kmsg.
package kafkaclient

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

// maxReply holds the metadata of some 700,000 partitions.
const maxReply = 32 << 20

// Problem is a reason for a failed question that lies in the settings, and says nothing of Kafka's health.
type Problem string

func (p Problem) Error() string { return string(p) }

const (
	errNotKafka Problem = "the reply is not Kafka's; check url"
	errTLS      Problem = "the listener speaks TLS; start url with tls://"
	errTooLarge Problem = "the reply is larger than 32 MB"
	errTooOld   Problem = "this version of Kafka is too old"
)

// Client connects when it is first asked, and again after a failure. It is not safe for concurrent use.
type Client struct {
	Dial  func(context.Context) (net.Conn, error)
	Login sasl.Mechanism // nil for a listener without SASL

	conn     net.Conn
	versions map[int16]int16 // the highest that the listener takes, by request key
	sequence int32
	expires  time.Time // of the login; zero if it lasts
	refusal  error     // of the last login
	retryAt  time.Time
}

// Offers reports whether the listener takes requests of a kind.
func (c *Client) Offers(ctx context.Context, key kmsg.Key) (bool, error) {
	err := c.connect(ctx)
	_, offered := c.versions[key.Int16()]
	return offered, err
}

// Ask sends a request in the highest version that both sides know, and fills in the response.
func (c *Client) Ask(ctx context.Context, request kmsg.Request, response kmsg.Response) error {
	if !c.expires.IsZero() && time.Now().After(c.expires) {
		c.Close()
	}
	reused := c.conn != nil
	if err := c.connect(ctx); err != nil {
		return err
	}
	err := c.exchange(ctx, request, response)
	switch {
	case hungUp(err) && reused: // a broker drops idle connections
		return c.Ask(ctx, request, response)
	case errors.Is(err, io.EOF) && c.Login == nil:
		return errWantsLogin
	}
	return err
}

// Close drops the connection, if there is one.
func (c *Client) Close() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	c.conn, c.expires = nil, time.Time{}
}

func (c *Client) connect(ctx context.Context) (err error) {
	if c.conn != nil {
		return nil
	}
	if c.conn, err = c.Dial(ctx); err != nil {
		c.conn = nil
		return err
	}
	// Every version of Kafka answers version 0 of this request.
	c.versions = map[int16]int16{kmsg.ApiVersions.Int16(): 0}
	var offered kmsg.ApiVersionsResponse
	if err := c.exchange(ctx, &kmsg.ApiVersionsRequest{}, &offered); err != nil {
		return err
	}
	for _, key := range offered.ApiKeys {
		if key.ApiKey != kmsg.ApiVersions.Int16() {
			c.versions[key.ApiKey] = key.MaxVersion
		}
	}
	if err = c.logIn(ctx); err != nil {
		c.Close()
	}
	return err
}

// exchange closes the connection on any error, since a late reply would be taken for the next one.
func (c *Client) exchange(ctx context.Context, request kmsg.Request, response kmsg.Response) (err error) {
	conn := c.conn
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer func() {
		if !stop() {
			err = ctx.Err()
		}
		if err != nil {
			c.Close()
		}
	}()
	version, offered := c.versions[request.Key()]
	// Before version 4, asking for a topic's metadata could create the topic.
	if !offered || request.Key() == kmsg.Metadata.Int16() && version < 4 {
		return errTooOld
	}
	request.SetVersion(min(version, request.MaxVersion()))
	response.SetVersion(request.GetVersion())
	c.sequence++
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID("ganglion"))
	if _, err := conn.Write(formatter.AppendRequest(nil, request, c.sequence)); err != nil {
		return err
	}
	body, err := readFrame(conn, c.sequence)
	if err != nil {
		return err
	}
	if response.IsFlexible() { // the header ends in tagged fields, of which Kafka defines none
		var untagged bool
		if body, untagged = bytes.CutPrefix(body, []byte{0}); !untagged {
			return errNotKafka
		}
	}
	if response.ReadFrom(body) != nil {
		return errNotKafka
	}
	return nil
}

func readFrame(from io.Reader, sequence int32) ([]byte, error) {
	const tlsAlert = "\x15\x03"
	var header [8]byte
	got, err := io.ReadFull(from, header[:])
	size := binary.BigEndian.Uint32(header[:])
	switch {
	case bytes.HasPrefix(header[:got], []byte(tlsAlert)):
		return nil, errTLS
	case err != nil:
		return nil, err
	case size < 4 || int32(binary.BigEndian.Uint32(header[4:])) != sequence:
		return nil, errNotKafka
	case size > maxReply:
		return nil, errTooLarge
	}
	body := make([]byte, size-4)
	_, err = io.ReadFull(from, body)
	return body, err
}

// hungUp reports whether the listener closed the connection.
func hungUp(err error) bool {
	_, broken := errors.AsType[*net.OpError](err)
	return broken || errors.Is(err, io.EOF)
}
