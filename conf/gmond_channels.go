package conf

import (
	"cmp"
	"math"
	"net"
	"net/netip"
	"slices"
	"time"
)

const gmondPort = 8649

// defaultPort fills in a port left out, for which stock would use 65535.
func (l *loader) defaultPort(b *block, port *int) {
	if *port == 0 {
		*port = gmondPort
		l.warn(b.start, "this channel has no port; using %d", gmondPort)
	}
}

func isMulticast(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsMulticast()
}

func (l *loader) sendBlock(g *Gmond) *block {
	var c SendChannel
	var group string
	b := newBlock([]key{
		{"host", "", text(&c.Host), "The name or address of a gmond to send to."},
		{"mcast_join", "", text(&group), "A multicast group to send to, in place of `host`."},
		{"port", "", port(&c.Port), "The port to send to. Left out, it is 8649 with a warning."},
		{"mcast_if", "", text(&c.Interface), "The interface that multicast leaves by."},
		{"ttl", "1", integer(&c.TTL, 0, math.MaxUint8), "The multicast time to live; 1 stays on the local network."},
		{"bind", "", text(&c.Bind), "The source address."},
		{"bind_hostname", "no", boolean(&c.BindHostname), "Send from the address that this machine's name resolves to."},
	})
	b.finish = func() error {
		if c.Bind != "" && c.BindHostname {
			return b.at("bind_hostname").errorf("bind and bind_hostname both choose the source address; keep one")
		}
		l.defaultPort(b, &c.Port)
		l.chooseDestination(b, &c, group)
		l.need(b.at("bind"), "bind", c.Bind, hostExists)
		g.SendChannels = append(g.SendChannels, c)
		return nil
	}
	return b
}

func (l *loader) chooseDestination(b *block, c *SendChannel, group string) {
	switch {
	case group != "" && c.Host != "":
		l.warn(b.at("host"), "host has no effect beside mcast_join; give each its own udp_send_channel")
	case group == "" && c.Host == "":
		l.warn(b.start, "this channel has neither host nor mcast_join; sending to this machine")
	}
	c.Host = cmp.Or(group, c.Host, "127.0.0.1")
	if host, port, err := net.SplitHostPort(c.Host); err == nil {
		l.warn(b.at("mcast_join", "host"), "nothing can be sent to %s; write the address %s alone, and port = %s", quote(c.Host), quote(host), port)
	}
	l.need(b.at("mcast_join", "host"), "host", c.Host, hostExists)
	if group != "" || isMulticast(c.Host) {
		l.need(b.at("mcast_if"), "mcast_if", c.Interface, interfaceExists)
		return
	}
	if c.Interface != "" {
		l.warn(b.at("mcast_if"), "mcast_if has no effect on a unicast channel; use bind to choose the source")
		c.Interface = ""
	}
	if c.TTL != 1 {
		l.warn(b.at("ttl"), "ttl has no effect on a unicast channel")
	}
}

// listenerBlock has the keys of both listening channels, then those of one.
func (l *loader) listenerBlock(c *Listener, keys []key) *block {
	var family string
	b := newBlock(slices.Concat([]key{
		{"port", "", port(&c.Port), "The port to listen on. Left out, it is 8649 with a warning."},
		{"bind", "", text(&c.Bind), "Listen on this address only."},
		{"family", "inet4", oneOf(&family, "inet4", "inet6"), "IPv4 or IPv6; use two channels for both. An address in `bind` overrides it."},
	}, keys), l.aclSection(&c.ACL))
	b.finish = func() error {
		l.defaultPort(b, &c.Port)
		l.need(b.at("bind"), "bind", c.Bind, hostExists)
		c.IPv6 = family == "inet6"
		c.takeFamily(c.Bind)
		return nil
	}
	return b
}

func (c *Listener) takeFamily(host string) {
	if addr, err := netip.ParseAddr(host); err == nil {
		c.IPv6 = !addr.Unmap().Is4()
	}
}

// then adds a step to the end of a block.
func (b *block) then(step func()) *block {
	first := b.finish
	b.finish = func() error {
		err := first()
		step()
		return err
	}
	return b
}

func (l *loader) recvBlock(g *Gmond) *block {
	var c RecvChannel
	b := l.listenerBlock(&c.Listener, []key{
		{"mcast_join", "", text(&c.Group), "A multicast group to join."},
		{"mcast_if", "", text(&c.Interface), "The interface to join it on."},
		{"retry_bind", "yes", boolean(&c.RetryBind), "Keep trying if the socket cannot be opened, instead of exiting."},
		{"buffer", "0", clamped("bytes", &c.Buffer, 0, math.MaxInt32, 1), "The socket's receive buffer; 0 leaves the choice to gmond."},
	})
	return b.then(func() {
		if addr, err := netip.ParseAddr(c.Group); err == nil && !addr.IsMulticast() {
			l.warn(b.at("mcast_join"), "%s is not a multicast group, so this is a unicast channel; remove mcast_join", addr)
			c.Group = ""
		}
		if c.Group == "" && c.Interface != "" {
			l.warn(b.at("mcast_if"), "mcast_if has no effect without mcast_join; use bind to choose the address")
			c.Interface = ""
		}
		c.takeFamily(cmp.Or(c.Bind, c.Group))
		l.need(b.at("mcast_join"), "mcast_join", c.Group, hostExists)
		l.need(b.at("mcast_if"), "mcast_if", c.Interface, interfaceExists)
		g.RecvChannels = append(g.RecvChannels, c)
	})
}

func (l *loader) acceptBlock(g *Gmond) *block {
	var c AcceptChannel
	return l.listenerBlock(&c.Listener, []key{
		{"interface", "", ignored("it has no effect, as in stock; use bind to choose the address"), "No effect, as in stock."},
		{"timeout", "-1", clamped("microseconds", &c.Timeout, -1, math.MaxInt64/1000, time.Microsecond),
			"How long a client may stall one write; -1 leaves the choice to gmond."},
		{"gzip_output", "no", boolean(&c.Gzip), "Compress the XML. gmetad notices by itself."},
	}).then(func() {
		c.Timeout = max(c.Timeout, 0)
		g.AcceptChannels = append(g.AcceptChannels, c)
	})
}
