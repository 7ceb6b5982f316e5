package cluster

import (
	"bytes"
	"hash/crc32"
	"net/netip"
	"strconv"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/xdrproto"
)

const (
	hostBytes   = 320 // a host and its place in the table, without text
	clashPeriod = 600 // seconds between reports of one host's collision
)

type host struct {
	ip       string // the key; for a spoofed host it can be any bytes
	name     string
	location string // as sent
	spoof    string // the "ip:name" that created the host, if one did
	created  uint32
	heard    uint32
	started  uint32

	naming
	beats       [2]uint32 // fingerprints of the last two distinct heartbeats, newest first
	clashLogged uint32
	greeted     bool // its heartbeat's metadata has been heard

	// series is only appended to or replaced, so a dump can keep its place in it.
	series []series
	index  map[string]int32 // nil while a scan of series is as fast
	cursor int              // where the next packet's series probably is
}

func (h *host) bytes() int { return hostBytes + 4*len(h.spoof) + len(h.location) }

// hostOf finds or makes the host that a packet is about.
func (t *Table) hostOf(p *xdrproto.Packet, source netip.Addr, now uint32) (*host, Refusal) {
	var ip, name []byte
	if !p.Spoof {
		t.key = source.WithZone("").AppendTo(t.key[:0])
		ip, name = t.key, t.key
	} else if ip, name = t.splitSpoof(p.Host); len(ip) == 0 || len(name) == 0 {
		return nil, Nameless
	}
	if h := t.hosts[string(ip)]; h != nil {
		return h, NotRefused
	}
	if len(t.hosts) >= t.settings.MaxHosts {
		return nil, TooManyHosts
	}
	h := &host{ip: string(ip), name: gxml.Text(name), location: model.Unspecified, created: now}
	if p.Spoof {
		h.spoof, h.named = string(p.Host), true
	}
	if !t.reserve(h.bytes()) {
		return nil, TooMuchMemory
	}
	t.hosts[h.ip] = h
	t.order = append(t.order, h)
	return h, NotRefused
}

// splitSpoof reads "ip:name". It splits at the first colon, as stock does, unless
// that would cut an IPv6 address.
func (t *Table) splitSpoof(spoof []byte) (ip, name []byte) {
	ip, name, _ = bytes.Cut(spoof, []byte(":"))
	last, middle := bytes.LastIndexByte(spoof, ':'), len(spoof)/2
	switch {
	case last <= len(ip):
		return ip, name
	case spoof[middle] == ':' && bytes.Equal(spoof[:middle], spoof[middle+1:]):
		last = middle // the address is the name too
	}
	if t.hosts[string(spoof[:last])] == nil {
		if _, err := netip.ParseAddr(string(spoof[:last])); err != nil {
			return ip, name
		}
	}
	return spoof[:last], spoof[last+1:]
}

// beat records a heartbeat, whose value is the time when its gmond started. It
// reports whether an earlier gmond is back, which means that two are taking turns.
func (h *host) beat(p *xdrproto.Packet) (clash bool) {
	started := p.Number
	if p.Kind == xdrproto.KindString {
		started, _ = strconv.ParseFloat(string(p.Text), 64)
	}
	if !(started > 0 && started < 1<<32) { // metadata, or gmetric's "0"
		return false
	}
	h.started = uint32(started)
	fingerprint := crc32.Update(h.started, crc32.IEEETable, p.Host)
	if fingerprint == h.beats[0] {
		return false
	}
	clash = fingerprint == h.beats[1]
	h.beats = [2]uint32{fingerprint, h.beats[0]}
	return clash
}

// wantsGreeting reports whether to request the heartbeat's metadata. We need
// none, but the request tells a Ganglion sender that we have missed its start.
func (t *Table) wantsGreeting(h *host, p *xdrproto.Packet, now uint32) bool {
	h.greeted = h.greeted || p.Kind == xdrproto.KindMetadata
	const patience = 60 // seconds after which a sender is taken to be deaf
	return !h.greeted && now < h.created+patience && (p.Spoof || due(&t.heartbeatAsked, now, askPeriod))
}

func (t *Table) locate(h *host, p *xdrproto.Packet) Refusal {
	t.scratch = p.AppendValue(t.scratch[:0])
	if !p.Kind.IsValue() || h.location == string(t.scratch) {
		return NotRefused
	}
	if !t.reserve(len(t.scratch) - len(h.location)) {
		return TooMuchMemory
	}
	h.location = string(t.scratch)
	return NotRefused
}
