package channel

import (
	"net"
	"net/netip"
	"slices"
	"time"
)

// isolationWatch notices when a multicast group brings nothing but our own datagrams,
// which the kernel loops back even if the network drops them.
type isolationWatch struct {
	own     []netip.Addr
	checked time.Time // when own was read
	heard   time.Time // the last datagram from elsewhere, or the first call
	alone   bool
}

// becameAlone reports, once each time, that nobody else has been heard for a while.
func (c *isolationWatch) becameAlone(batch []Datagram, patience time.Duration) bool {
	now := time.Now()
	if c.heard.IsZero() {
		c.heard = now
	}
	if slices.ContainsFunc(batch, c.isForeign) && now.Sub(c.checked) > 5*time.Minute {
		c.own, c.checked = ownAddresses(), now
	}
	if slices.ContainsFunc(batch, c.isForeign) {
		c.heard, c.alone = now, false
	}
	if c.alone || len(batch) > 0 && now.Sub(c.heard) < patience {
		return false
	}
	c.alone = true
	return true
}

func (c *isolationWatch) isForeign(d Datagram) bool {
	return !d.Source.IsLoopback() && !slices.Contains(c.own, d.Source)
}

func ownAddresses() []netip.Addr {
	var own []netip.Addr
	addresses, _ := net.InterfaceAddrs() // Without them the warning is lost, and no more.
	for _, address := range addresses {
		if network, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, network.Addr())
		}
	}
	return own
}
