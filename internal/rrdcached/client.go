package rrdcached

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/netserve"
	"github.com/ganglion/ganglion/rrdstore"
)

const (
	daemonTimeout = 10 * time.Second
	// After a timeout, calls fail at once for this long, so that fetches go on.
	restAfterTimeout = 30 * time.Second
)

// Client is an rrdstore.Forwarder. It connects when needed, and again after a failure.
type Client struct {
	network, address string

	mu        sync.Mutex
	conn      net.Conn
	replies   *bufio.Scanner
	restUntil time.Time
}

// NewClient returns a client for "host:port", "unix:/path" or "/path".
func NewClient(address string) *Client {
	if path, ok := strings.CutPrefix(address, "unix:"); ok || strings.HasPrefix(address, "/") {
		return &Client{network: "unix", address: path}
	}
	return &Client{network: "tcp", address: address}
}

// Close ends the connection. Call it after closing the store.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disconnect()
	return nil
}

func (c *Client) disconnect() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// Ping checks that the daemon answers. Any reply will do, as it may be set to refuse the command.
func (c *Client) Ping() error {
	return c.exchange(func() error {
		_, err := c.ask([]byte("PING\n"))
		if _, refused := errors.AsType[refusal](err); refused {
			return nil
		}
		return err
	})
}

// Flush returns once the daemon has written what it holds for a file.
func (c *Client) Flush(path string) error {
	if strings.ContainsAny(path, "\r\n") {
		return nil // the protocol cannot name it, so the daemon holds nothing for it
	}
	return c.exchange(func() error {
		_, err := c.ask([]byte("FLUSH " + escapeField(path) + "\n"))
		return err
	})
}

// Update sends all the updates in one batch.
func (c *Client) Update(updates []rrdstore.Update) {
	batch, owners := encodeBatch(updates)
	var refusals []string
	err := c.exchange(func() (err error) {
		if _, err = c.ask([]byte("BATCH\n")); err == nil {
			refusals, err = c.ask(batch)
		}
		return err
	})
	for _, line := range refusals {
		text, message, _ := strings.Cut(line, " ")
		if number, _ := strconv.Atoi(text); number >= 1 && number <= len(owners) {
			updates[owners[number-1]].Err = c.describe(refusal(message))
		} else {
			err = c.describe(fmt.Errorf("unexpected reply %q", line))
		}
	}
	for i := range updates {
		updates[i].Err = cmp.Or(err, updates[i].Err)
	}
}

// encodeBatch returns the lines, and the index of the update that each belongs to.
func encodeBatch(updates []rrdstore.Update) (lines []byte, owners []int) {
	var batch bytes.Buffer
	for i, update := range updates {
		for readings := update.Readings; len(readings) > 0; {
			start := batch.Len()
			batch.WriteString("UPDATE " + escapeField(update.Path))
			for first := true; len(readings) > 0 && (first || batch.Len()-start+len(readings[0])+3 < maxLine); first = false {
				batch.WriteByte(' ')
				batch.WriteString(readings[0])
				readings = readings[1:]
			}
			batch.WriteByte('\n')
			owners = append(owners, i)
		}
	}
	batch.WriteString(".\n")
	return batch.Bytes(), owners
}

// refusal is an error that the daemon gave, after which the connection is still good.
type refusal string

func (r refusal) Error() string { return string(r) }

func (c *Client) describe(err error) error {
	// Not wrapped: a missing socket must not pass for a missing RRD file.
	return fmt.Errorf("rrdcached at %s: %s", c.address, err.Error())
}

// exchange runs talk on a connection, and once more on a new one if the old had died.
func (c *Client) exchange(talk func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.restUntil) {
		return c.describe(os.ErrDeadlineExceeded)
	}
	for {
		reused := c.conn != nil
		err := c.connect()
		if err == nil {
			err = talk()
		}
		if err == nil {
			return nil
		}
		if _, refused := errors.AsType[refusal](err); refused {
			return c.describe(err)
		}
		c.disconnect()
		if os.IsTimeout(err) {
			c.restUntil = time.Now().Add(restAfterTimeout)
		}
		if !reused || os.IsTimeout(err) {
			return c.describe(err)
		}
	}
}

func (c *Client) connect() error {
	if c.conn != nil {
		return nil
	}
	conn, err := net.DialTimeout(c.network, c.address, daemonTimeout)
	if err != nil {
		return err
	}
	c.conn = netserve.Impatient(conn, daemonTimeout)
	c.replies = bufio.NewScanner(c.conn)
	return nil
}

// ask sends a request, and returns the lines after the reply's first.
func (c *Client) ask(request []byte) (lines []string, err error) {
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	if !c.replies.Scan() {
		return nil, cmp.Or(c.replies.Err(), io.ErrUnexpectedEOF)
	}
	status, message, _ := strings.Cut(c.replies.Text(), " ")
	count, err := strconv.Atoi(status)
	switch {
	case err != nil || count > len(request):
		return nil, fmt.Errorf("unexpected reply %q", c.replies.Text())
	case count < 0:
		return nil, refusal(message)
	}
	for range count {
		if !c.replies.Scan() {
			return nil, cmp.Or(c.replies.Err(), io.ErrUnexpectedEOF)
		}
		lines = append(lines, c.replies.Text())
	}
	return lines, nil
}
