package grid

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// maxReply bounds one reply, after decompression.
const maxReply = 32 << 20

// endpoint is the way to one member: its address, TLS settings and credentials.
type endpoint struct {
	base     *url.URL // http or https, with a port and no user
	given    params
	username string
	password secret
	token    secret
	// authorize puts credentials on a request. Systems with their own way replace it.
	authorize func(*http.Request) error

	transport *http.Transport
	held      io.Closer // a reader's own connection
}

func newEndpoint(given params, fallback string) (*endpoint, error) {
	e := &endpoint{given: given, username: given["username"]}
	e.authorize = e.authorizePlainly
	var passwordErr, tokenErr, urlErr error
	e.password, passwordErr = given.secret("password")
	e.token, tokenErr = given.secret("token")
	e.base, urlErr = parseURL(cmp.Or(given["url"], fallback), fallback)
	if err := cmp.Or(passwordErr, tokenErr, urlErr); err != nil {
		return nil, err
	}
	if user := e.base.User; user != nil {
		e.username, e.base.User = user.Username(), nil
		if password, ok := user.Password(); ok {
			e.password = secret{value: password}
		}
	}
	switch {
	case e.username == "" && e.password != secret{}:
		return nil, errors.New("a password needs param username")
	case (given["cert_file"] == "") != (given["key_file"] == ""):
		return nil, errors.New("give both cert_file and key_file, or neither")
	case !e.secure() && given["ca_file"]+given["cert_file"]+given["server_name"] != "":
		return nil, errors.New("the TLS params need a url that starts with https:// or tls://")
	}
	return e, nil
}

// parseURL never quotes the text, which may hold a password.
func parseURL(text, fallback string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	schemes := map[string]string{"http": "http", "tcp": "http", "https": "https", "tls": "https"}
	parsed, err := url.Parse(text)
	if err != nil || schemes[parsed.Scheme] == "" || parsed.Hostname() == "" ||
		parsed.RawQuery+parsed.Fragment != "" || strings.Contains(parsed.Path, "@") {
		return nil, fmt.Errorf("param url is not an address such as %s", fallback)
	}
	parsed.Scheme, parsed.Path = schemes[parsed.Scheme], strings.TrimRight(parsed.Path, "/")
	if parsed.Port() == "" {
		parsed.Host = net.JoinHostPort(parsed.Hostname(), fallback[strings.LastIndex(fallback, ":")+1:])
	}
	return parsed, nil
}

func (e *endpoint) secure() bool { return e.base.Scheme == "https" }

// tlsConfig reads the files for each new connection, as certificates get renewed.
func (e *endpoint) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: cmp.Or(e.given["server_name"], e.base.Hostname())}
	if path := e.given["ca_file"]; path != "" {
		config.RootCAs = x509.NewCertPool()
		pem, err := os.ReadFile(path)
		if !config.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\ufeff"))) {
			return nil, blind("cannot read a PEM certificate from ca_file", err)
		}
	}
	if path := e.given["cert_file"]; path != "" {
		pair, err := tls.LoadX509KeyPair(path, e.given["key_file"])
		if err != nil {
			return nil, blind("cannot use cert_file and key_file", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// dial connects to the member, with TLS if the url asks for it.
func (e *endpoint) dial(ctx context.Context) (net.Conn, error) {
	if !e.secure() {
		return new(net.Dialer).DialContext(ctx, "tcp", e.base.Host)
	}
	config, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", e.base.Host)
}

func (e *endpoint) authorizePlainly(request *http.Request) error {
	if e.username != "" {
		password, err := e.password.reveal()
		request.SetBasicAuth(e.username, password)
		return err
	}
	token, err := e.token.reveal()
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return err
}

// fetch makes a GET, or with a body a POST, and hands the reply to use. It takes
// no proxy and follows no redirect, so credentials go to this member only.
func (e *endpoint) fetch(ctx context.Context, path string, body []byte, use func(io.Reader) error) error {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, e.base.String()+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json, */*;q=0.5")
	request.Header["Idempotency-Key"] = nil // not sent; lets a POST be retried on a connection that went stale
	if err := e.authorize(request); err != nil {
		return err
	}
	if e.transport == nil {
		dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return e.dial(ctx) }
		e.transport = &http.Transport{DialContext: dial, DialTLSContext: dial, DisableCompression: true}
	}
	response, err := e.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return statusError(response.StatusCode)
	}
	if response.Header.Get("Refresh") != "" { // how old Hadoop redirects
		return statusError(http.StatusTemporaryRedirect)
	}
	err = use(http.MaxBytesReader(nil, response.Body, maxReply))
	if _, oversize := errors.AsType[*http.MaxBytesError](err); oversize {
		return blind("the reply is larger than 32 MB", nil)
	}
	return err
}

func (e *endpoint) getBytes(ctx context.Context, path string, body []byte) (reply []byte, err error) {
	err = e.fetch(ctx, path, body, func(r io.Reader) (err error) {
		reply, err = io.ReadAll(r)
		return err
	})
	return reply, err
}

func (e *endpoint) getJSON(ctx context.Context, path string, into any) error {
	return e.postJSON(ctx, path, nil, into)
}

func (e *endpoint) postJSON(ctx context.Context, path string, body []byte, into any) error {
	reply, err := e.getBytes(ctx, path, body)
	if err == nil && json.Unmarshal(reply, into) != nil {
		return unexpected("the JSON expected")
	}
	return err
}

func (e *endpoint) close() {
	if e.transport != nil {
		e.transport.CloseIdleConnections()
	}
	if e.held != nil {
		_ = e.held.Close()
	}
}
