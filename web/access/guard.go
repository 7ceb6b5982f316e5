// Package access decides who may read and who may change the frontend.
//
// Anyone reads and nobody edits until an htpasswd file or a trusted proxy is
// configured. Then the editors, or else all who are logged in, may edit,
// but never by a request
// that another site made a browser send. Refusals are *param.Error.
package access

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"

	"github.com/ganglion/ganglion/internal/netserve"
	"github.com/ganglion/ganglion/web/param"
)

// Settings are the http_ directives that concern access.
type Settings struct {
	AllowedHosts    []string
	Htpasswd        string
	TokenFiles      map[string]string // by user
	ProxyUserHeader string
	TrustedProxies  []netip.Prefix
	ProxySecretFile string
	Editors         []string // none means every user
	RequireLogin    bool
	PrivateClusters map[string][]string             // as privacy.Rules
	SessionFile     string                          // keeps logins over a restart, if set
	Record          func(user, from, change string) // is told of each change, if set
}

// Guard applies the settings to requests.
type Guard struct {
	settings    Settings
	cookiePath  string
	proxySecret string
	users       *Users // nil without an htpasswd file
	sessions    *sessions
	throttle    throttle
	origins     http.CrossOriginProtection
	log         *slog.Logger
}

// New checks the settings and reads the htpasswd file. Cookies are limited to prefix.
func New(settings Settings, prefix string, log *slog.Logger) (*Guard, error) {
	g := &Guard{settings: settings, cookiePath: prefix + "/", log: log, sessions: openSessions(settings.SessionFile, log)}
	if settings.ProxyUserHeader != "" && len(settings.TrustedProxies) == 0 {
		return nil, errors.New("http_proxy_user_header needs http_trusted_proxies")
	}
	var err error
	if settings.ProxySecretFile != "" {
		if g.proxySecret, err = readSecret("http_proxy_secret_file", settings.ProxySecretFile); err != nil {
			return nil, err
		}
	}
	if settings.Htpasswd != "" {
		if g.users, err = OpenUsers(settings.Htpasswd, log); err != nil {
			return nil, err
		}
	}
	if settings.RequireLogin && g.Method() == "none" && len(settings.TokenFiles) == 0 {
		return nil, errors.New("http_require_login needs http_htpasswd or http_proxy_user_header")
	}
	return g, g.checkTokenFiles()
}

// Method says how users log in: "password", "proxy" or "none".
func (g *Guard) Method() string {
	switch {
	case g.users != nil:
		return "password"
	case g.settings.ProxyUserHeader != "":
		return "proxy"
	}
	return "none"
}

// CheckHost refuses foreign names on loopback.
func (g *Guard) CheckHost(r *http.Request) error {
	if local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr); netserve.OwnName(local, r.Host, g.settings.AllowedHosts) {
		return nil
	}
	return param.Refuse(http.StatusForbidden, "this frontend does not answer to the name %.100q; add it to http_allowed_hosts in gmetad.conf",
		netserve.BareHost(r.Host))
}

type userKey struct{}

// Identify returns the request with room for its user, so that a wrong password
// is checked, and counted as a guess, only once.
func (g *Guard) Identify(r *http.Request) *http.Request {
	user := sync.OnceValues(func() (string, error) { return g.findUser(r) })
	return r.WithContext(context.WithValue(r.Context(), userKey{}, user))
}

// User returns who made a request, or "". Wrong credentials are an error.
func (g *Guard) User(r *http.Request) (string, error) {
	if user, ok := r.Context().Value(userKey{}).(func() (string, error)); ok {
		return user()
	}
	return g.findUser(r)
}

func (g *Guard) findUser(r *http.Request) (string, error) {
	if header := g.settings.ProxyUserHeader; header != "" && g.viaProxy(r) {
		// Two values mean that the proxy added its own to the client's.
		// Apache writes "(null)" when nobody is logged in.
		if names := r.Header.Values(header); len(names) == 1 && names[0] != "" && names[0] != "(null)" {
			return names[0], nil
		}
	}
	if token, sent := g.bearer(r); sent {
		return g.tokenUser(r, token)
	}
	if g.users == nil {
		return "", nil
	}
	if user := g.sessionUser(r); user != "" {
		return user, nil
	}
	user, password, ok := r.BasicAuth()
	if !ok {
		return "", nil
	}
	if _, err := g.verify(r, user, password); err != nil {
		return "", err
	}
	return user, nil
}

// CheckRead refuses a request that needs a login and has none.
func (g *Guard) CheckRead(r *http.Request) error {
	if g.settings.RequireLogin {
		return g.checkLogin(r, "log in to see this")
	}
	if len(g.settings.PrivateClusters) == 0 {
		return nil
	}
	// A script with an old password must not just miss the private clusters.
	_, err := g.User(r)
	return err
}

func (g *Guard) checkLogin(r *http.Request, message string) error {
	user, err := g.User(r)
	if err == nil && user == "" {
		return param.Refuse(http.StatusUnauthorized, "%s", message)
	}
	return err
}

// CheckOrigin refuses a request that another site may have caused.
//
// Ganglia's old endpoints change things by GET. Over plain HTTP, a browser
// fetching one as an image sends its credentials and nothing that tells where
// from, so a browser's GET must prove that it is ours. Scripts need not.
func (g *Guard) CheckOrigin(r *http.Request) error {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		if FromBrowser(r) && r.Header.Get("Sec-Fetch-Site") != "same-origin" {
			return param.Refuse(http.StatusForbidden, "a browser may not make changes by GET; use POST, or a client such as curl")
		}
	default:
		if g.origins.Check(r) != nil {
			return param.Refuse(http.StatusForbidden, "another site may not make changes; a proxy in front must pass the Host header on")
		}
	}
	return nil
}

// FromBrowser reports whether a request has a mark that pages cannot remove.
func FromBrowser(r *http.Request) bool {
	return r.Header.Get("Sec-Fetch-Site") != "" || r.Header.Get("Origin") != "" || r.Referer() != "" ||
		strings.HasPrefix(r.UserAgent(), "Mozilla/") || strings.HasPrefix(r.UserAgent(), "Opera/")
}
