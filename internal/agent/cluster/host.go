package cluster

import (
	"hash/crc32"
	"strconv"

	"github.com/ganglion/ganglion/xdrproto"
)

const (
	hostBytes       = 512 // a host, its hostname and its places in the table, without other text
	longestHostname = 64
	clashPeriod     = 600 // seconds between reports of one host's collision
)

type host struct {
	key      string
	ip       string // for a spoofed host it can be any bytes
	name     string
	hostname string // what its gmond calls it, which DNS may not
	location string // as sent
	spoof    string // the "ip:name" that created the host, if one did
	created  uint32
	heard    uint32
	started  uint32
	removed  bool

	naming
	beats       [2]uint32 // fingerprints of the last two distinct heartbeats, newest first
	clashLogged uint32
	greeted     bool // its heartbeat's metadata has been heard

	// series is only appended to or replaced, so a dump can keep its place in it.
	series []series
	index  map[string]int32 // nil while a scan of series is as fast
	cursor int              // where the next packet's series probably is
}

func (h *host) bytes() int { return hostBytes + 6*len(h.spoof) + len(h.location) }

// startTime returns when a heartbeat says that its gmond started. It is 0 for
// any other packet, for metadata, and for gmetric's heartbeat.
func startTime(p *xdrproto.Packet) uint32 {
	if !p.Kind.IsValue() || !isNamed(p, "heartbeat") {
		return 0
	}
	started := p.Number
	if p.Kind == xdrproto.KindString {
		started, _ = strconv.ParseFloat(string(p.Text), 64)
	}
	if !(started > 0 && started < 1<<32) {
		return 0
	}
	return uint32(started)
}

// beat records a gmond's heartbeat. It reports whether an earlier gmond is back,
// which means that two are taking turns.
func (h *host) beat(p *xdrproto.Packet, started uint32) (clash bool) {
	h.started = started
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
