package grid

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
)

// maxOwnAddresses bounds the search on a machine that has an address for each container.
const maxOwnAddresses = 8

// boundAddress finds a member that listens on one of this machine's addresses, but
// not on loopback. The first to answer is kept for good: when the member dies, a load
// balancer on another address must not be taken for it.
type boundAddress struct{ found atomic.Value }

func (b *boundAddress) dial(ctx context.Context, dialer *net.Dialer, loopback string) (net.Conn, error) {
	if found, ok := b.found.Load().(string); ok {
		return dialer.DialContext(ctx, "tcp", found)
	}
	conn, refusal := dialer.DialContext(ctx, "tcp", loopback)
	if refusal == nil {
		b.found.Store(loopback)
	}
	if !errors.Is(refusal, syscall.ECONNREFUSED) {
		return conn, refusal
	}
	_, port, _ := net.SplitHostPort(loopback)
	for _, ip := range ownAddresses() {
		address := net.JoinHostPort(ip.String(), port)
		if conn, err := dialer.DialContext(ctx, "tcp", address); err == nil {
			b.found.Store(address)
			return conn, nil
		}
	}
	return nil, refusal
}

// ownAddresses leaves out interfaces that are down, on which kube-proxy keeps the addresses of services.
func ownAddresses() (own []netip.Addr) {
	interfaces, _ := net.Interfaces()
	for _, device := range interfaces {
		if device.Flags&net.FlagUp == 0 || device.Flags&net.FlagLoopback != 0 {
			continue
		}
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
				own = append(own, prefix.Addr())
			}
		}
		if len(own) >= maxOwnAddresses {
			return own[:maxOwnAddresses]
		}
	}
	return own
}
