//go:build !portable

package machine

import (
	"bytes"
	"strings"
)

// role is what a network interface is. The roles are in order of how surely its
// traffic is what enters and leaves the machine.
type role int

const (
	// internal interfaces lie on others here, or lead back here: the loopback,
	// bridges, bonds, VLANs, and a virtual function under a synthetic adapter.
	internal role = iota
	// tunnel is also any interface that nothing is known of.
	tunnel
	// peered interfaces lead to another network namespace. On a host they serve its
	// containers, and in a container they are the way out.
	peered
	// routed is a peered interface with a route to a whole network.
	routed
	hardware
)

// linkInfo is what the kernel says of an interface, besides its counters.
type linkInfo struct {
	role   role
	index  int
	master string // the bridge, bond or synthetic adapter that it belongs to
	parent string // the interface that it lies on, as a VLAN does
}

// Interfaces returns the counters of every network interface, in a new map.
//
// A packet is counted where it crosses the edge of the machine. That is on the
// hardware, or where there is none, on the interfaces of the next best role.
func (m *Machine) Interfaces() (map[string]Interface, error) {
	interfaces, err := load(m, m.process()+"/net/dev", parseInterfaces)
	if err != nil {
		return nil, err
	}
	links := m.links(interfaces)
	table, _ := m.Read(m.process() + "/net/route")
	routes := parseRoutes(table)
	roles := rolesOf(links, routes)
	edge := tunnel
	for _, role := range roles {
		edge = max(edge, role)
	}
	for name, counters := range interfaces {
		// A container may be given an adapter of its own besides its usual way out.
		wayOut := roles[name] == routed && routes[name]
		counters.Index, counters.Secondhand = links[name].index, roles[name] < edge && !wayOut
		interfaces[name] = counters
	}
	return interfaces, nil
}

// links prefers netlink, which describes our own network namespace. sysfs describes
// that of whoever mounted it, which is right for a machine watched from a container.
func (m *Machine) links(interfaces map[string]Interface) map[string]linkInfo {
	if m.root == "/" {
		if links, err := netlinkLinks(); err == nil {
			return links
		}
	}
	return m.sysfsLinks(interfaces)
}

// rolesOf corrects each interface's role for its place among the others.
func rolesOf(links map[string]linkInfo, routes map[string]bool) map[string]role {
	masters, hasRoute := map[string]bool{}, map[string]bool{}
	for _, link := range links {
		masters[link.master] = true
	}
	for name := range routes {
		hasRoute[name], hasRoute[links[name].parent] = true, true
	}
	roles := make(map[string]role, len(links))
	for name, link := range links {
		switch {
		case links[link.master].role == hardware, masters[name] && link.role != hardware:
			roles[name] = internal
		// The ports of a bridge lead to guests, unless the way out is through that bridge.
		case link.role == peered && (hasRoute[name] || routes[link.master]):
			roles[name] = routed
		default:
			roles[name] = link.role
		}
	}
	return roles
}

// parseRoutes returns the interfaces with a route to more than one IPv4 address,
// and for each, whether it has the default route.
func parseRoutes(table []byte) map[string]bool {
	const maskColumn, oneAddress, everywhere = 7, "FFFFFFFF", "00000000"
	routes := map[string]bool{}
	_, rows, _ := strings.Cut(string(table), "\n")
	for row := range strings.Lines(rows) {
		if fields := strings.Fields(row); len(fields) > maskColumn && fields[maskColumn] != oneAddress {
			routes[fields[0]] = routes[fields[0]] || fields[maskColumn] == everywhere
		}
	}
	return routes
}

func parseInterfaces(dev []byte) (map[string]Interface, error) {
	interfaces := make(map[string]Interface, bytes.Count(dev, []byte(":")))
	for line := range bytes.Lines(dev) {
		colon := bytes.LastIndexByte(line, ':')
		if colon < 0 {
			continue // a heading
		}
		var n [12]uint64
		if counters(line[colon+1:], n[:]) < len(n) {
			return nil, errLayout
		}
		interfaces[string(bytes.TrimSpace(line[:colon]))] = Interface{
			In:  Traffic{Bytes: n[0], Packets: n[1], Errors: n[2], Drops: n[3]},
			Out: Traffic{Bytes: n[8], Packets: n[9], Errors: n[10], Drops: n[11]},
		}
	}
	return interfaces, nil
}
