package access

import (
	"crypto/sha256"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/ganglion/ganglion/web/param"
)

const (
	cookieStem = "ganglion_session"
	cookieLife = 365 * 24 * time.Hour

	// A client may get one user's password wrong so often, then once an interval.
	freeGuesses   = 10
	guessInterval = 30 * time.Second
	maxGuessers   = 10000
)

// Login checks a password and starts a session.
func (g *Guard) Login(header http.Header, r *http.Request, user, password string) error {
	if g.users == nil {
		return param.Refuse(http.StatusForbidden, "this frontend has no passwords; set http_htpasswd in gmetad.conf")
	}
	hash, err := g.verify(r, user, password)
	if err == nil {
		g.setCookie(header, r, g.sessions.start(user, hash), int(cookieLife.Seconds()))
	}
	return err
}

// Logout ends the request's session.
func (g *Guard) Logout(header http.Header, r *http.Request) {
	for _, cookie := range sessionCookies(r) {
		g.sessions.end(cookie.Value)
	}
	g.setCookie(header, r, "", -1)
}

// cookieName holds the port that the browser asked for. Browsers share cookies between
// ports, so a login to one gmetad would otherwise end that to another on the same host or tunnel.
func cookieName(r *http.Request) string {
	if _, port, err := net.SplitHostPort(r.Host); err == nil {
		return cookieStem + "_" + port
	}
	return cookieStem
}

// sessionCookies include those of other ports, as a gmetad may be moved to a new one.
func sessionCookies(r *http.Request) []*http.Cookie {
	return slices.DeleteFunc(r.Cookies(), func(cookie *http.Cookie) bool { return !strings.HasPrefix(cookie.Name, cookieStem) })
}

func (g *Guard) setCookie(header http.Header, r *http.Request, token string, maxAge int) {
	cookie := http.Cookie{
		Name: cookieName(r), Value: token, Path: g.cookiePath, MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
	header.Add("Set-Cookie", cookie.String())
}

// sessionUser returns the user of a live session. Changing or removing a user's
// password ends their sessions.
func (g *Guard) sessionUser(r *http.Request) string {
	for _, cookie := range sessionCookies(r) {
		if user := g.sessions.use(cookie.Value, g.users.hashOf); user != "" {
			return user
		}
	}
	return ""
}

// verify checks a password, and returns the hash that it matched.
func (g *Guard) verify(r *http.Request, user, password string) (string, error) {
	client := g.client(r)
	guesser := sha256.Sum256([]byte(client.String() + " " + user))
	tooMany := param.Refuse(http.StatusTooManyRequests, "too many wrong passwords; wait a minute")
	if !g.throttle.allows(guesser) {
		return "", tooMany
	}
	hash, ok := g.users.Check(r.Context(), user, password)
	if !ok {
		g.throttle.charge(guesser)
		g.log.Warn("wrong name or password for the frontend", "client", client)
	}
	if !g.throttle.allows(guesser) {
		return "", tooMany // guesses that were made all at once learn nothing either
	}
	if !ok {
		return "", param.Refuse(http.StatusUnauthorized, "wrong name or password")
	}
	return hash, nil
}

type digest = [sha256.Size]byte

// throttle slows down those who guess passwords.
type throttle struct {
	mu       sync.Mutex
	guessers map[digest]*rate.Limiter
}

func (t *throttle) allows(guesser digest) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	limiter := t.guessers[guesser]
	return limiter == nil || limiter.Tokens() >= 1
}

func (t *throttle) charge(guesser digest) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.guessers == nil {
		t.guessers = map[digest]*rate.Limiter{}
	}
	// Forget the lightest offenders first, so that a flood of names frees no guesser.
	for spare := float64(freeGuesses); len(t.guessers) >= maxGuessers; spare-- {
		maps.DeleteFunc(t.guessers, func(_ digest, limiter *rate.Limiter) bool { return limiter.Tokens() >= spare })
	}
	if t.guessers[guesser] == nil {
		t.guessers[guesser] = rate.NewLimiter(rate.Every(guessInterval), freeGuesses+1)
	}
	t.guessers[guesser].Allow()
}
