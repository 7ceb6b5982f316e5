package gmetad

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	resolveEvery   = time.Minute
	resolveTimeout = 5 * time.Second
)

// trust holds what the names in trusted_hosts resolve to. They are looked up in
// the background, so a client never waits for DNS and a missing DNS never stops gmetad.
type trust struct {
	addresses sync.Map // name to []netip.Addr
	changed   chan struct{}
}

func (t *trust) refresh() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

func (s *Server) trusts(peer netip.Addr) bool {
	settings := s.settings.Load()
	return settings.Trusts(peer) || slices.ContainsFunc(settings.TrustedNames, func(name string) bool {
		known, _ := s.trust.addresses.Load(name)
		addresses, _ := known.([]netip.Addr)
		return slices.ContainsFunc(addresses, func(address netip.Addr) bool { return address.Unmap() == peer })
	})
}

func (s *Server) resolveTrustedNames() {
	for {
		var lookups sync.WaitGroup
		for _, name := range s.settings.Load().TrustedNames {
			lookups.Go(func() { s.resolve(name) })
		}
		lookups.Wait()
		select {
		case <-s.ctx.Done():
			return
		case <-s.trust.changed:
		case <-time.After(resolveEvery):
		}
	}
}

// resolve keeps a name's last addresses while DNS fails, but not once the name is gone.
func (s *Server) resolve(name string) {
	ctx, cancel := context.WithTimeout(s.ctx, resolveTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	if lookup, ok := errors.AsType[*net.DNSError](err); err == nil || ok && lookup.IsNotFound {
		s.trust.addresses.Store(name, addresses)
	}
	if err != nil && s.ctx.Err() == nil {
		s.log.Warn("cannot look up a name in trusted_hosts", "name", name, "error", err)
	}
}
