// Package remote is the client of a Prometheus-compatible store: how to be let in,
// and how to ask its query API. remotewrite, remotequery and shares build on it.
//
// Series carry nothing that identifies the gmetad that wrote them, so any number
// may share a store, and two that poll one cluster write the same series.
package remote

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	requestTimeout  = time.Minute
	maxErrorBytes   = 300
	maxRetrySeconds = 300
	// ParallelQueries is how many queries one reader should have under way.
	ParallelQueries = 4
)

// Access is how to be let into a store.
type Access struct {
	Username, PasswordFile    string
	BearerTokenFile, Tenant   string
	CAFile, CertFile, KeyFile string
}

// Client makes requests of one address. Its errors hold no secret and no URL.
type Client struct {
	address *url.URL
	access  Access
	http    *outbound.Client
}

// NewClient checks the files that access names. All but the CA's are read again
// when used, so they can be replaced at any time.
func NewClient(address string, access Access) (*Client, error) {
	parsed, err := outbound.ParseURL(address)
	if err != nil {
		return nil, err
	}
	secure, err := outbound.TLSFiles{CA: access.CAFile, Cert: access.CertFile, Key: access.KeyFile, Prefix: "remote_"}.Config()
	if err != nil {
		return nil, err
	}
	if _, err := access.secret(); err != nil {
		return nil, err
	}
	client := outbound.NewClient(outbound.Options{Timeout: requestTimeout, TLS: secure, IdleConnections: 2 * ParallelQueries})
	return &Client{parsed, access, client}, nil
}

// secret returns the token or password, or "".
func (a Access) secret() (string, error) {
	if a.BearerTokenFile != "" {
		return outbound.Secret{File: a.BearerTokenFile, Setting: "remote_bearer_token_file"}.Reveal()
	}
	return outbound.Secret{File: a.PasswordFile, Setting: "remote_password_file"}.Reveal()
}

// Refusal is an answer other than success.
type Refusal struct {
	Status     int
	text       string
	RetryAfter time.Duration
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("status %d %s", r.Status, r.text))
}

// Write posts a remote write request, compressed by Snappy. After an error, the transport may still be reading it.
func (c *Client) Write(ctx context.Context, compressed []byte) error {
	body, err := c.do(ctx, http.MethodPost, c.address, http.Header{
		"Content-Encoding":                  {"snappy"},
		"Content-Type":                      {"application/x-protobuf"},
		"X-Prometheus-Remote-Write-Version": {"0.1.0"},
	}, compressed)
	if err != nil {
		return err
	}
	_, _ = io.CopyN(io.Discard, body, 64<<10) // So that the connection is used again.
	_ = body.Close()
	return nil
}

// do makes a request, and returns the body of a successful answer.
func (c *Client) do(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) (io.ReadCloser, error) {
	secret, err := c.access.secret()
	if err != nil {
		return nil, err
	}
	request, err := outbound.NewRequest(ctx, method, address.String(), body)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	if c.access.Tenant != "" {
		request.Header.Set("X-Scope-OrgID", c.access.Tenant)
	}
	if c.access.BearerTokenFile != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	} else if c.access.Username != "" {
		request.SetBasicAuth(c.access.Username, secret)
	} else if user := address.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password) // as net/http would, but where redact sees it
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	return nil, &Refusal{response.StatusCode, c.redact(string(text), secret, request.Header), time.Duration(min(seconds, maxRetrySeconds)) * time.Second}
}

// redact shortens a store's message, and removes what it may have echoed.
func (c *Client) redact(text, secret string, header http.Header) string {
	password, _ := c.address.User.Password()
	_, credentials, _ := strings.Cut(header.Get("Authorization"), " ")
	secrets := []string{credentials, secret, password, c.address.RawQuery}
	for _, values := range c.address.Query() {
		secrets = append(secrets, values...)
	}
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	text = strings.Join(strings.Fields(text), " ")
	return strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")
}
