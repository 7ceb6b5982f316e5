package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/gxml"
)

const (
	// ConnectTimeout is how long one address gets to take a connection.
	ConnectTimeout = 5 * time.Second
	silenceTimeout = 10 * time.Second
	// answerTimeout ends an answer that trickles on for ever.
	answerTimeout = 2 * time.Minute
)

// Client asks one data_source for its XML. It is not safe for concurrent use.
type Client struct {
	Scanner *gxml.Scanner
	Limits  func() gxml.Limits
	// Claim grows with a poll. The caller releases it when it has done with the document.
	Claim *budget.Claim
	// Turns is shared by all clients, as each poll holds a descriptor.
	Turns chan struct{}
	// Started is where a poll's Uptime counts from.
	Started time.Time
}

// Ask tries the addresses in turn until one gives a whole document.
func (c *Client) Ask(ctx context.Context, addresses []string) Poll {
	select {
	case c.Turns <- struct{}{}:
		defer func() { <-c.Turns }()
	case <-ctx.Done():
		return Poll{Err: ctx.Err()}
	}
	var failures []string
	for _, address := range addresses {
		result := c.askAddress(ctx, address)
		if result.Err == nil {
			return result
		}
		failures = append(failures, address+": "+Plainly(result.Err))
	}
	return Poll{Err: errors.New(strings.Join(failures, "; ")), Time: time.Now().Unix()}
}

func (c *Client) askAddress(ctx context.Context, address string) Poll {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := (&net.Dialer{Timeout: ConnectTimeout, KeepAlive: -1}).DialContext(ctx, "tcp", address)
	if err != nil {
		return Poll{Err: err}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	began := time.Now()
	c.Scanner.Limits = c.Limits()
	c.Scanner.Limits.Reserve = func(bytes int64) error { return c.reserve(ctx, bytes) }
	document, err := c.Scanner.Scan(readInBulk(conn.(*net.TCPConn)), began.Unix())
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the answer had not ended after %v", answerTimeout)
	}
	return Poll{Document: document, Err: err, Address: address, Time: began.Unix(), Uptime: int64(began.Sub(c.Started) / time.Second), Took: time.Since(began)}
}

// reserve claims memory for the poll. A small one waits for others to end, as
// when thousands start together; a large one would only hold them up.
func (c *Client) reserve(ctx context.Context, bytes int64) error {
	const small, pause = 4 << 20, 50 * time.Millisecond
	err := c.Claim.Resize(bytes)
	for waited := pause; err != nil && bytes <= small && waited < ConnectTimeout && ctx.Err() == nil; waited += pause {
		time.Sleep(pause)
		err = c.Claim.Resize(bytes)
	}
	return err
}
