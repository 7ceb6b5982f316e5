package cluster

import (
	"bytes"
	"slices"

	"github.com/ganglion/ganglion/xdrproto"
)

const (
	seriesBytes = 64 // a series, with room for its slice to grow and for an index
	// Up to this many series, a host is searched without an index. Senders repeat
	// their order, so the first place tried is usually right.
	scanLimit = 128
)

// series is the latest value of one metric on one host, in 40 bytes.
type series struct {
	shape   *shape
	long    *[]byte // holds a value that is too long for short
	updated uint32  // when the value came, or the metadata if there is no value yet
	flags   uint8
	size    uint8
	short   [18]byte
}

const (
	hasValue = 1 << iota
	repeated // it has had more than one value
	guessed  // its own host has not described it
)

func (s *series) value() []byte {
	if s.long != nil {
		return *s.long
	}
	return s.short[:s.size]
}

func (s *series) longBytes() int {
	if s.long == nil {
		return 0
	}
	return cap(*s.long)
}

func (h *host) find(name []byte) *series {
	tries := len(h.series)
	if h.index != nil {
		tries = 2 // the same series again, or the next: either is cheaper than the index
	}
	i := h.cursor
	for range tries {
		if i >= len(h.series) {
			i = 0
		}
		if h.series[i].shape.name == string(name) {
			h.cursor = i
			return &h.series[i]
		}
		i++
	}
	if i, ok := h.index[string(name)]; ok {
		h.cursor = int(i)
		return &h.series[i]
	}
	return nil
}

// indexFrom adds the series from the given place on to the index, if there should be one.
func (h *host) indexFrom(first int) {
	if len(h.series) <= scanLimit {
		return
	}
	if h.index == nil {
		h.index, first = map[string]int32{}, 0
	}
	for i := first; i < len(h.series); i++ {
		h.index[h.series[i].shape.name] = int32(i)
	}
}

// seriesName returns the key of a packet's metric. Stock replaces colons, and
// nothing else, in names that are not spoofed; RRD file names depend on that.
func (t *Table) seriesName(p *xdrproto.Packet) []byte {
	if p.Spoof || bytes.IndexByte(p.Name, ':') < 0 {
		return p.Name
	}
	t.key = append(t.key[:0], p.Name...)
	for i, b := range t.key {
		if b == ':' {
			t.key[i] = '_'
		}
	}
	return t.key
}

// roomFor says whether the host may have one more series.
func (t *Table) roomFor(h *host) Refusal {
	switch {
	case len(h.series) >= t.settings.MaxMetricsPerHost:
		return TooManyHostMetrics
	case t.series >= t.settings.MaxSeries:
		return TooManySeries
	case !t.fits(seriesBytes):
		return TooMuchMemory
	}
	return NotRefused
}

// assign gives a series a shape. If s is nil, it adds the series to the host.
func (t *Table) assign(h *host, s *series, to *shape, now uint32) *series {
	to.users++
	if s != nil {
		t.release(s.shape)
		s.shape = to
		return s
	}
	t.series++
	t.bytes += seriesBytes
	h.series = append(h.series, series{shape: to, updated: now})
	h.indexFrom(len(h.series) - 1)
	return &h.series[len(h.series)-1]
}

// describe stores a metadata packet.
func (t *Table) describe(h *host, p *xdrproto.Packet, now uint32) Refusal {
	name := t.seriesName(p)
	s := h.find(name)
	if s == nil {
		if refusal := t.roomFor(h); refusal != NotRefused {
			return refusal
		}
	}
	if wire := t.canonical(p, name, h.spoof); s == nil || s.shape.wire != string(wire) || s.flags&guessed != 0 {
		described := t.intern(wire)
		if described == nil {
			return TooMuchMemory
		}
		s = t.assign(h, s, described, now)
		t.offer(described)
	}
	s.flags &^= guessed
	if s.flags&hasValue == 0 {
		s.updated = now
	}
	return NotRefused
}

// update stores a value packet, and says whether to ask for its metadata.
func (t *Table) update(h *host, p *xdrproto.Packet, now uint32) (ask bool, refusal Refusal) {
	name := t.seriesName(p)
	s := h.find(name)
	if s == nil {
		if refusal := t.roomFor(h); refusal != NotRefused {
			return false, refusal
		}
	}
	if s == nil || s.flags&guessed != 0 {
		likely := t.guess(name, p.Kind, s)
		if likely == nil {
			return false, TooMuchMemory
		}
		s = t.assign(h, s, likely, now)
		s.flags |= guessed
		// Every sender answers a plain request, so one serves for all hosts.
		ask = p.Spoof || due(&likely.asked, now, askPeriod)
	}
	t.scratch = p.AppendValue(t.scratch[:0])
	if !t.store(s, t.scratch) {
		return ask, TooMuchMemory
	}
	if s.flags&hasValue != 0 {
		s.flags |= repeated
	}
	s.flags |= hasValue
	s.updated = now
	return ask, NotRefused
}

func (t *Table) store(s *series, value []byte) bool {
	if s.long == nil && len(value) <= len(s.short) {
		s.size = uint8(copy(s.short[:], value))
		return true
	}
	if len(value) > s.longBytes() {
		roomier := slices.Grow([]byte(nil), len(value))
		if !t.reserve(cap(roomier) - s.longBytes()) {
			return false
		}
		s.long = &roomier
	}
	*s.long = append((*s.long)[:0], value...)
	return true
}
