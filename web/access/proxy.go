package access

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
)

const (
	// secretHeader is how a proxy shows that it is not just another program at its address.
	secretHeader   = "X-Ganglion-Secret"
	shortestSecret = 16
)

func readSecret(directive, path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", directive, err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if len(secret) < shortestSecret {
		return "", fmt.Errorf("%s: %s holds fewer than %d characters; fill it with `openssl rand -hex 32`", directive, path, shortestSecret)
	}
	return secret, nil
}

func peer(r *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	return address.Addr().Unmap().WithZone("")
}

func (g *Guard) viaProxy(r *http.Request) bool {
	if g.proxySecret != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get(secretHeader)), []byte(g.proxySecret)) != 1 {
		return false
	}
	address := peer(r)
	return slices.ContainsFunc(g.settings.TrustedProxies, func(network netip.Prefix) bool { return network.Contains(address) })
}

// client returns the address that a request came from, behind a trusted proxy too.
func (g *Guard) client(r *http.Request) netip.Addr {
	if hops := strings.Join(r.Header.Values("X-Forwarded-For"), ","); g.viaProxy(r) {
		if address, err := netip.ParseAddr(strings.TrimSpace(hops[strings.LastIndex(hops, ",")+1:])); err == nil {
			return address.Unmap()
		}
	}
	return peer(r)
}
