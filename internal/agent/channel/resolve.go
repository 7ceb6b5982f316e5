// Package channel is the UDP sockets of gmond and gmetric. It opens them as
// gmond.conf says, and keeps them working as names, routes and addresses change.
package channel

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const lookupLimit = 10 * time.Second

// lookup returns a host's addresses in the network "ip", "ip4" or "ip6". IPv4
// ones come first, since that is what a gmond listens on unless told otherwise.
func lookup(ctx context.Context, network, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address.Unmap()}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, network, host)
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return addresses, err
}

// LocalAddress returns the address that a bind setting means. An empty one means
// all of the family's.
func LocalAddress(ctx context.Context, bind string, ipv6 bool) (netip.Addr, error) {
	network, wildcard := "ip4", netip.IPv4Unspecified()
	if ipv6 {
		network, wildcard = "ip6", netip.IPv6Unspecified()
	}
	if bind == "" {
		return wildcard, nil
	}
	addresses, err := lookup(ctx, network, bind)
	if err != nil {
		return netip.Addr{}, err
	}
	// A machine's own name is often on a loopback address as well as on its real one.
	outer := slices.IndexFunc(addresses, func(address netip.Addr) bool { return !address.IsLoopback() })
	return addresses[max(outer, 0)], nil
}

// WarnOfLoopback logs a bind setting that keeps a channel within this machine
// without plainly saying so, and reports whether it did.
func WarnOfLoopback(log *slog.Logger, bind string, address netip.Addr) bool {
	if _, err := netip.ParseAddr(bind); err == nil || !address.IsLoopback() || strings.Contains(bind, "localhost") {
		return false
	}
	log.Warn("a channel's bind name is on a loopback address, so no other machine is reached; correct /etc/hosts, or give an address",
		"bind", bind, "address", address)
	return true
}

// Network adds the family of an address to "udp" or "tcp".
func Network(protocol string, address netip.Addr) string {
	if address.Is4() {
		return protocol + "4"
	}
	return protocol + "6"
}

// findInterface returns nil for an empty name, which leaves the choice to the routes.
func findInterface(name string) (*net.Interface, error) {
	if name == "" {
		return nil, nil
	}
	found, err := net.InterfaceByName(name)
	if err != nil {
		return nil, fmt.Errorf("mcast_if %s: %w", name, err)
	}
	return found, nil
}

// Backoff spaces out attempts to open a socket. The zero value is ready to use.
type Backoff struct{ pause time.Duration }

// Wait sleeps for longer each time, up to 15 s. It returns false if ctx ends first.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.pause = min(max(2*b.pause, time.Second), 15*time.Second)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(b.pause):
		return true
	}
}
