package conf

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// ACL says who may use a listening channel. The zero value allows everyone.
type ACL struct {
	DenyByDefault bool
	Rules         []Rule // the first that matches decides
}

// Rule is one access block.
type Rule struct {
	Network netip.Prefix
	Allow   bool
}

// Allows reports whether a peer may use the channel. An IPv4 peer is judged by
// the IPv4 rules, also when it arrives on an IPv6 socket.
func (a ACL) Allows(peer netip.Addr) bool {
	peer = plain(peer)
	for _, rule := range a.Rules {
		if rule.Network.Contains(peer) {
			return rule.Allow
		}
	}
	return peer.IsValid() && !a.DenyByDefault
}

// Networks is a set of addresses.
type Networks []netip.Prefix

// Contains reports whether a peer is in one of the networks.
func (n Networks) Contains(peer netip.Addr) bool {
	peer = plain(peer)
	for _, network := range n {
		if network.Contains(peer) {
			return true
		}
	}
	return false
}

// plain strips what would keep an address from matching its own network.
func plain(addr netip.Addr) netip.Addr { return addr.Unmap().WithZone("") }

// parseNetwork reads an address, alone or with "/" and a bit count or dotted mask.
func parseNetwork(word string) (netip.Prefix, error) {
	const mappedBits = 96
	address, mask, masked := strings.Cut(word, "/")
	addr, err := netip.ParseAddr(address)
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("want an IPv4 or IPv6 address, not %s", quote(address))
	}
	bits := addr.BitLen()
	if masked {
		bits = maskBits(mask, addr)
	}
	if addr.Is4In6() {
		bits -= mappedBits
	}
	network, err := plain(addr).Prefix(bits)
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("%s is not a mask for %s; give a bit count such as %d", quote(mask), addr, addr.BitLen()-8)
	}
	return network, nil
}

// maskBits returns the length of a mask, or -1 if it is none.
func maskBits(mask string, addr netip.Addr) int {
	if bits, err := strconv.Atoi(mask); err == nil {
		return bits
	}
	if dotted, err := netip.ParseAddr(mask); err == nil {
		if ones, size := net.IPMask(dotted.AsSlice()).Size(); size == addr.BitLen() {
			return ones
		}
	}
	return -1
}

func (l *loader) aclSection(acl *ACL) section {
	var fallback string
	b := newBlock([]key{
		{"default", "allow", oneOf(&fallback, "allow", "deny"), "What happens to a peer that no `access` block matches."},
	}, repeating("access", "One rule. The first that matches decides.", func() *block { return l.accessBlock(acl) }))
	b.finish = func() error {
		acl.DenyByDefault = fallback == "deny"
		return nil
	}
	return merging("acl", "Who may use this channel.", b)
}

// accessBlock skips a rule that it cannot read only if the rule allows: skipping
// any other could let in the very peers that it was written to keep out.
func (l *loader) accessBlock(acl *ACL) *block {
	var ip, mask, action string
	b := newBlock([]key{
		{"ip", "", text(&ip), "An IPv4 or IPv6 address, or a network such as `10.0.0.0/8`."},
		{"mask", "", text(&mask), "A bit count or a dotted mask. Without one, the rule is for a single address."},
		{"action", "", oneOf(&action, "allow", "deny"), "What happens to a peer that matches."},
	})
	b.finish = func() error {
		if l.sending {
			return nil
		}
		if ip == "" || action == "" {
			return b.start.errorf("an access block needs both ip and action")
		}
		blamed := "ip"
		network, err := parseNetwork(ip)
		if err == nil && mask != "" {
			blamed = "mask"
			network, err = parseNetwork(ip + "/" + mask)
		}
		switch {
		case err == nil:
			acl.Rules = append(acl.Rules, Rule{network, action == "allow"})
		case action == "allow":
			l.warn(b.at(blamed), "%s: %v; this rule allows nobody", blamed, err)
		default:
			return b.at(blamed).errorf("%s: %w", blamed, err)
		}
		return nil
	}
	return b
}
