// Package remote keeps gmetad's history in a Prometheus-compatible store.
//
// A Writer sends every sample by remote write 1.0, through a queue on disk. A
// History reads them back through the HTTP query API, by the rules of an RRD file.
// Series carry nothing that identifies the gmetad that wrote them, so any number
// may share a store, and two that poll one cluster write the same series.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/version"
)

const (
	requestTimeout  = time.Minute
	maxErrorBytes   = 300
	maxRetrySeconds = 300
)

// Access is how to be let into a store.
type Access struct {
	Username, PasswordFile    string
	BearerTokenFile           string
	CAFile, CertFile, KeyFile string
}

// Client makes requests of one address. Its errors hold no secret and no URL.
type Client struct {
	address *url.URL
	access  Access
	http    *http.Client
}

// NewClient checks the files that access names. All but the CA's are read again
// when used, so they can be replaced at any time.
func NewClient(address string, access Access) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, withoutURL(err)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 2 * parallelQueries, IdleConnTimeout: time.Minute}
	if transport.TLSClientConfig, err = access.tlsConfig(); err != nil {
		return nil, err
	}
	if _, err := access.secret(); err != nil {
		return nil, err
	}
	// A redirected POST may become a GET, whose success would lose the samples.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{parsed, access, &http.Client{Transport: transport, CheckRedirect: stay, Timeout: requestTimeout}}, nil
}

func (a Access) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if a.CAFile != "" {
		certificates, err := readText(a.CAFile)
		if err != nil {
			return nil, fmt.Errorf("remote_ca_file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(certificates)) {
			return nil, fmt.Errorf("remote_ca_file: %s holds no certificate; it must be in PEM form", a.CAFile)
		}
	}
	if a.CertFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		chain, errChain := readText(a.CertFile)
		key, errKey := readText(a.KeyFile)
		pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
		if err != nil {
			return nil, fmt.Errorf("remote_cert_file and remote_key_file: %w", cmp.Or(errChain, errKey, err))
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

// secret returns the token or password, or "".
func (a Access) secret() (string, error) {
	directive, path := "remote_password_file", a.PasswordFile
	if a.BearerTokenFile != "" {
		directive, path = "remote_bearer_token_file", a.BearerTokenFile
	}
	if path == "" {
		return "", nil
	}
	secret, err := readText(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w; gmetad's user must be able to read it", directive, err)
	}
	if secret == "" || strings.ContainsAny(secret, "\r\n\x00") {
		return "", fmt.Errorf("%s: %s must hold one line of UTF-8 text", directive, path)
	}
	return secret, nil
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), err
}

// refusal is an answer other than success.
type refusal struct {
	status     int
	text       string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("status %d %s", r.status, r.text))
}

// do makes a request, and returns the body of a successful answer.
func (c *Client) do(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) (io.ReadCloser, error) {
	secret, err := c.access.secret()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header = header
	header.Set("User-Agent", "ganglion-gmetad/"+version.Number)
	if c.access.BearerTokenFile != "" {
		header.Set("Authorization", "Bearer "+secret)
	} else if c.access.Username != "" {
		request.SetBasicAuth(c.access.Username, secret)
	} else if user := address.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password) // as net/http would, but where redact sees it
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	return nil, &refusal{response.StatusCode, c.redact(string(text), secret, header), time.Duration(min(seconds, maxRetrySeconds)) * time.Second}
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

func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
