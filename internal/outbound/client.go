// Package outbound is how the programs make requests of other servers: one HTTP
// client, the TLS files and secrets that it presents, and the pauses between tries.
//
// A URL may hold a secret, so no error from this package quotes one.
package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/ganglion/ganglion/internal/version"
)

// Options configure a Client. The zero value is right for a server on the internet.
type Options struct {
	Timeout time.Duration // for a request and its reply; 0 leaves it to the context
	TLS     *tls.Config
	// Dial, if set, makes every connection, with its TLS. No proxy is used then.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// HTTP2Only is for gRPC, which speaks HTTP/2 with TLS or without.
	HTTP2Only bool
	// IdleConnections is how many are kept to one server; 0 means two.
	IdleConnections int
	// Transport replaces the network, in tests.
	Transport http.RoundTripper
}

// Client makes HTTP requests. It follows no redirect: credentials would reach
// another server, and a POST could become a GET whose success means nothing.
type Client struct{ http http.Client }

// NewClient opens nothing.
func NewClient(options Options) *Client {
	if options.Transport == nil {
		options.Transport = options.transport()
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{http.Client{Transport: options.Transport, Timeout: options.Timeout, CheckRedirect: stay}}
}

func (o Options) transport() *http.Transport {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: o.TLS, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: o.IdleConnections, IdleConnTimeout: 90 * time.Second,
	}
	if o.Dial != nil {
		dial := func(ctx context.Context, _, address string) (net.Conn, error) { return o.Dial(ctx, address) }
		// Such a server is close by, and compressing would only cost it time.
		transport.Proxy, transport.DialContext, transport.DialTLSContext, transport.DisableCompression = nil, dial, dial, true
	}
	if o.HTTP2Only {
		transport.Protocols = &http.Protocols{}
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	return transport
}

// NewRequest makes a request that names this program.
func NewRequest(ctx context.Context, method, address string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("User-Agent", "ganglion/"+version.Number)
	return request, nil
}

// Do sends a request. Any status is a reply, and the caller must close its body.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	response, err := c.http.Do(request)
	return response, withoutURL(err)
}

// CloseIdle closes the connections that are not in use. The client stays usable.
func (c *Client) CloseIdle() { c.http.CloseIdleConnections() }

// ParseURL is url.Parse with an error that is safe to show.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	return parsed, withoutURL(err)
}

func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
