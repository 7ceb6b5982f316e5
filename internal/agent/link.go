package agent

import (
	"bytes"
	"cmp"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent/channel"
	"github.com/ganglion/ganglion/internal/agent/cluster"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/outbound"
	"github.com/ganglion/ganglion/xdrproto"
)

// links is the agent's links to gmetads. A reload replaces it, and keeps the senders whose settings are the same.
type links struct {
	settings *conf.Gmond
	senders  []*sender
	// own holds what this machine sends, from gmond and from gmetric. It is nil if every link is a collector's.
	own *cluster.Table
	// hearsItself puts gmond's own packets in the cluster's table, as no send channel does.
	hearsItself bool
	override    []byte
	local       atomic.Pointer[localAddresses]
}

type sender struct {
	*link.Sender
	*task
}

type localAddresses struct {
	addresses []netip.Addr
	until     int64
}

var loopback = netip.MustParseAddr(cluster.Loopback)

// link makes the running senders those of the settings.
func (a *Agent) link(settings *conf.Gmond) {
	former := cmp.Or(a.links.Load(), &links{})
	next := &links{settings: settings, own: former.own, hearsItself: len(settings.SendChannels) == 0, override: []byte(channel.Override(settings))}
	switch {
	case !slices.ContainsFunc(settings.Links, func(l conf.Link) bool { return !l.Collector }):
		next.own = nil
	case next.own == nil:
		next.own = cluster.New(settings, nil)
	default:
		next.own.Configure(settings)
	}
	unwanted := slices.Clone(former.senders)
	var started []*sender
	for _, l := range settings.Links {
		wanted := linkSettings(l, settings)
		if i := slices.IndexFunc(unwanted, func(s *sender) bool { return s.Settings() == wanted }); i >= 0 {
			next.senders, unwanted = append(next.senders, unwanted[i]), slices.Delete(unwanted, i, i+1)
			continue
		}
		s := &sender{link.NewSender(wanted, link.Clock{Started: a.started}, func(now int64) link.State { return a.state(wanted, now) }, a.log), newTask()}
		next.senders, started = append(next.senders, s), append(started, s)
	}
	stopSenders(unwanted)
	if len(next.senders) == 0 {
		next = nil
	}
	a.links.Store(next)
	for _, s := range started {
		s.run(s.Run)
	}
}

func stopSenders(senders []*sender) {
	for _, s := range senders {
		s.cancel()
	}
	for _, s := range senders {
		s.stop()
	}
}

func (a *Agent) unlink() {
	if l := a.links.Load(); l != nil {
		stopSenders(l.senders)
	}
}

func linkSettings(l conf.Link, settings *conf.Gmond) link.Settings {
	hostname, _ := os.Hostname()
	wanted := link.Settings{
		Server: l.Server, Token: outbound.Secret{File: l.TokenFile, Setting: "token_file"}, CAFile: l.CAFile,
		Role: link.Node, Name: cmp.Or(settings.OverrideHostname, hostname), Transient: l.Transient, BacklogBytes: l.BacklogBytes,
	}
	if settings.OverrideHostname != "" {
		wanted.Address = settings.OverrideIP
	}
	if l.TokenFile == "" {
		wanted.Token = outbound.Secret{Value: os.Getenv(conf.TokenVariable), Setting: conf.TokenVariable}
	}
	if l.Collector {
		wanted.Role = link.Collector
	}
	return wanted
}

// state is what a link sends.
func (a *Agent) state(as link.Settings, now int64) link.State {
	l, table := a.links.Load(), a.table
	if as.Role == link.Node {
		table = l.own
	}
	labels := l.settings.Cluster
	return link.State{
		Parts: []link.Part{{Owner: labels.Owner, LatLong: labels.LatLong, URL: labels.URL}},
		Hosts: func(yield func(string, *model.Host) bool) {
			for host := range table.Hosts(now, as.Name) {
				if !yield("", host) {
					return
				}
			}
		},
	}
}

// overhear takes a packet that a receive channel has stored.
func (l *links) overhear(p *xdrproto.Packet, source netip.Addr, now int64) {
	if l == nil {
		return
	}
	if l.own != nil && l.isLocal(source, now) {
		l.keep(l.own, *p, now)
		l.tell(link.Node, p)
	}
	l.tell(link.Collector, p)
}

// keep stores a packet as this machine's, whatever name gmond gives it on the channels.
func (l *links) keep(table *cluster.Table, p xdrproto.Packet, now int64) {
	p.Spoof = p.Spoof && !bytes.Equal(p.Host, l.override)
	table.Accept(&p, loopback, now)
}

func (l *links) tell(role link.Role, p *xdrproto.Packet) {
	if !p.Kind.IsValue() || !bytes.HasPrefix(p.Name, []byte(facts.Prefix)) {
		return
	}
	for _, s := range l.senders {
		if s.Settings().Role == role {
			s.Tell()
		}
	}
}

// isLocal reports whether an address is this machine's. Those may change, and are listed again each minute.
func (l *links) isLocal(source netip.Addr, now int64) bool {
	if source.IsLoopback() {
		return true
	}
	local := l.local.Load()
	if local == nil || now >= local.until {
		local = &localAddresses{until: now + int64(time.Minute/time.Second)}
		addresses, _ := net.InterfaceAddrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				local.addresses = append(local.addresses, prefix.Addr())
			}
		}
		l.local.Store(local)
	}
	return slices.Contains(local.addresses, source.Unmap().WithZone(""))
}

// linkedOutbox gives the links what the scheduler sends, with no socket in between.
type linkedOutbox struct {
	outbox
	packet xdrproto.Packet
}

func (o *linkedOutbox) Write(datagram []byte) (int, error) {
	if l := o.links.Load(); l != nil && o.packet.Decode(datagram) == nil {
		now := o.now()
		if l.own != nil {
			l.keep(l.own, o.packet, now)
			l.tell(link.Node, &o.packet)
		}
		if l.hearsItself {
			l.keep(o.table, o.packet, now)
			l.tell(link.Collector, &o.packet)
			return len(datagram), nil
		}
	}
	return o.outbox.Write(datagram)
}

func (a *Agent) sweepOwn() {
	if l := a.links.Load(); l != nil && l.own != nil {
		l.own.Sweep(a.now())
	}
}

// linkStats sums over the links.
func (a *Agent) linkStats() []model.Stat {
	var linked, backlog, dropped float64
	for _, s := range cmp.Or(a.links.Load(), &links{}).senders {
		status := s.Status()
		if backlog, dropped = backlog+float64(status.BacklogBytes), dropped+float64(status.Dropped); status.Linked {
			linked++
		}
	}
	return []model.Stat{
		{Name: "links", Help: "Links to a gmetad that are up", Value: linked},
		{Name: "link_backlog_bytes", Help: "Memory that backlog_mb bounds", Units: "bytes", Value: backlog},
		{Name: "link_dropped", Help: "Samplings that left a link's backlog before gmetad had them", Counter: true, Value: dropped},
	}
}
