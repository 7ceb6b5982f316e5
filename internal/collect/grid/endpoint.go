package grid

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/outbound"
)

// maxReply bounds one reply, after decompression.
const maxReply = 32 << 20

// dialLimit ends an attempt to connect that has outlived the request that began it.
const dialLimit = 5 * time.Second

// endpoint is the way to one member: its address, TLS settings and credentials.
// It is safe for concurrent use.
type endpoint struct {
	base       *url.URL // http or https, with a port and no user
	tlsFiles   outbound.TLSFiles
	serverName string
	username   string
	password   outbound.Secret
	token      outbound.Secret
	// authorize puts credentials on a request. Systems with their own way replace it.
	authorize func(*http.Request) error
	client    *outbound.Client
	// bound is set if no url was given. It finds the address on which the member listens.
	bound *boundAddress
}

func newEndpoint(given params, fallback string) (*endpoint, error) {
	e := &endpoint{username: given["username"], serverName: given["server_name"]}
	e.tlsFiles = outbound.TLSFiles{CA: given["ca_file"], Cert: given["cert_file"], Key: given["key_file"]}
	e.authorize, e.client = e.authorizePlainly, outbound.NewClient(outbound.Options{Dial: e.dialTo})
	var passwordErr, tokenErr, urlErr error
	e.password, passwordErr = given.secret("password")
	e.token, tokenErr = given.secret("token")
	e.base, urlErr = parseURL(cmp.Or(given["url"], fallback), fallback)
	if err := cmp.Or(passwordErr, tokenErr, urlErr); err != nil {
		return nil, err
	}
	if given["url"] == "" {
		e.bound = &boundAddress{}
	}
	if user := e.base.User; user != nil {
		e.username, e.base.User = user.Username(), nil
		if password, ok := user.Password(); ok {
			e.password = outbound.Secret{Value: password}
		}
	}
	switch {
	case e.username == "" && e.password.Given():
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

// at returns the way to another member: the same TLS files, and no credentials.
func (e *endpoint) at(address string) *endpoint {
	other := &endpoint{base: &url.URL{Scheme: e.base.Scheme, Host: address}, tlsFiles: e.tlsFiles, serverName: e.serverName}
	other.authorize, other.client = other.authorizePlainly, outbound.NewClient(outbound.Options{Dial: other.dialTo})
	return other
}

// tlsConfig reads the files anew, as certificates get renewed. Its ServerName is
// empty unless the param gives one.
func (e *endpoint) tlsConfig() (*tls.Config, error) {
	config, err := e.tlsFiles.Config()
	if err == nil {
		config.ServerName = e.serverName
	}
	return config, err
}

// dial connects to the member, with TLS if the url asks for it.
func (e *endpoint) dial(ctx context.Context) (net.Conn, error) { return e.dialTo(ctx, e.base.Host) }

// dialTo is dial for any address.
func (e *endpoint) dialTo(ctx context.Context, address string) (net.Conn, error) {
	return e.dialFor(ctx, address, nil)
}

// dialFor offers the given protocols in the TLS handshake.
func (e *endpoint) dialFor(ctx context.Context, address string, protocols []string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialLimit}
	if e.bound != nil && address == e.base.Host {
		return e.bound.dial(ctx, dialer, address) // No default url has TLS.
	}
	if !e.secure() {
		return dialer.DialContext(ctx, "tcp", address)
	}
	config, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	config.NextProtos = protocols
	if address != e.base.Host {
		config.ServerName = "" // The param is about this member.
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
}

// speaksTLS reports whether the member answers a TLS handshake, be it with a refusal.
func (e *endpoint) speaksTLS(ctx context.Context) bool {
	conn, err := e.dial(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	err = tls.Client(conn, &tls.Config{ServerName: e.base.Hostname()}).HandshakeContext(ctx)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return err == nil || untrusted || tlsAlert(err)
}

// checkFiles reads every file that the params name.
func (e *endpoint) checkFiles() error {
	_, tlsErr := e.tlsConfig()
	_, passwordErr := e.password.Reveal()
	_, tokenErr := e.token.Reveal()
	return cmp.Or(tlsErr, passwordErr, tokenErr)
}

func (e *endpoint) authorizePlainly(request *http.Request) error {
	if e.username != "" {
		password, err := e.password.Reveal()
		request.SetBasicAuth(e.username, password)
		return err
	}
	token, err := e.token.Reveal()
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
	request, err := outbound.NewRequest(ctx, method, e.base.String()+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json, */*;q=0.5")
	request.Header["Idempotency-Key"] = nil // not sent; lets a POST be retried on a connection that went stale
	if err := e.authorize(request); err != nil {
		return err
	}
	response, err := e.client.Do(request)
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
		return unreadable("the reply is larger than 32 MB", nil)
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

func (e *endpoint) closeIdle() { e.client.CloseIdle() }
