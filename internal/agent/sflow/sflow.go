// Package sflow turns the physical-host records of Host sFlow agents into
// Ganglia packets, with stock gmond's names and formulas. It reads version 5
// counter samples, and skips every other sample and record.
package sflow

import (
	"cmp"
	"errors"
	"net/netip"
	"sync"
	"time"

	"github.com/ganglion/ganglion/xdrproto"
)

// The errors that Decode returns.
var (
	ErrMalformed = errors.New("it is not a well-formed sFlow version 5 datagram")
	ErrTooMany   = errors.New("there are more sFlow sources than max_hosts")
)

const (
	version          = 5
	compactCounters  = 2
	expandedCounters = 4

	// The records' tags.
	hostID  = 2000
	cpu     = 2003
	memory  = 2004
	disk    = 2005
	network = 2006

	// More lost samples than this, and a 32-bit counter may have wrapped twice.
	mostLost = 7
	life     = 600 * time.Second // of a metric, and of a silent source
)

// Decoder remembers each source's last counters. It is safe for concurrent use.
type Decoder struct {
	// NameOf returns the name of a host that is known by other means, or "".
	NameOf func(ip string) string

	mu      sync.Mutex
	sources map[sourceID]*source
	swept   time.Time
}

type sourceID struct {
	agent                  netip.Addr
	subAgent, class, index uint32
}

// sample is one counter sample, with what it needs from its datagram's header.
type sample struct {
	sourceID
	sequence  uint32
	restarted bool
	uptime    time.Duration
	records   [network - hostID + 1][]byte // by tag
}

// Decode calls emit with a metadata and a value packet for each reading, spoofed
// as the agent's host. A packet is valid only during the call. The samples before
// a malformed one still count.
func (d *Decoder) Decode(datagram []byte, now time.Time, maxSources int, emit func(*xdrproto.Packet)) error {
	in := xdrproto.NewReader(datagram)
	header := readHeader(&in)
	if !header.agent.IsValid() {
		return ErrMalformed
	}
	for count := in.Uint32(); count > 0 && !in.Short(); count-- {
		format, body := in.Uint32(), in.Opaque()
		if in.Short() || format != compactCounters && format != expandedCounters {
			continue
		}
		s := header
		if !s.read(body, format) {
			return ErrMalformed
		}
		if err := d.apply(&s, now, maxSources, emit); err != nil {
			return err
		}
	}
	if in.Short() {
		return ErrMalformed
	}
	return nil
}

// readHeader leaves the agent invalid if this is not sFlow version 5.
func readHeader(in *xdrproto.Reader) (header sample) {
	if in.Uint32() != version {
		return header
	}
	switch in.Uint32() {
	case 1:
		header.agent, _ = netip.AddrFromSlice(in.Fixed(4))
	case 2:
		header.agent, _ = netip.AddrFromSlice(in.Fixed(16))
	}
	header.subAgent, header.restarted = in.Uint32(), in.Uint32() == 1
	header.uptime = time.Duration(in.Uint32()) * time.Millisecond
	return header
}

func (s *sample) read(body []byte, format uint32) (ok bool) {
	in := xdrproto.NewReader(body)
	s.sequence, s.class = in.Uint32(), in.Uint32()
	if format == expandedCounters {
		s.index = in.Uint32()
	} else {
		s.class, s.index = s.class>>24, s.class&(1<<24-1)
	}
	for count := in.Uint32(); count > 0 && !in.Short(); count-- {
		if tag, record := in.Uint32(), in.Opaque(); tag >= hostID && tag <= network {
			s.records[tag-hostID] = record
		}
	}
	return !in.Short()
}

func (s *sample) record(tag int) []byte { return s.records[tag-hostID] }

func (d *Decoder) apply(s *sample, now time.Time, maxSources int, emit func(*xdrproto.Packet)) error {
	if len(s.record(cpu))+len(s.record(memory))+len(s.record(disk))+len(s.record(network)) == 0 {
		return nil // not a physical host
	}
	identity, ok := readIdentity(s.record(hostID))
	if !ok {
		return ErrMalformed
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sweep(now)
	from := d.sources[s.sourceID]
	if from == nil {
		ip := s.agent.String()
		name := cmp.Or(d.NameOf(ip), string(identity.hostname))
		if name == "" {
			return nil // History is filed by name, so wait for one.
		}
		if len(d.sources) >= maxSources {
			return ErrTooMany
		}
		from = &source{spoof: []byte(ip + ":" + name)}
		d.sources[s.sourceID] = from
	}
	from.report(s, identity, now, emit)
	return nil
}

func (d *Decoder) sweep(now time.Time) {
	if d.sources == nil {
		d.sources = map[sourceID]*source{}
	}
	if now.Sub(d.swept) < life {
		return
	}
	d.swept = now
	for id, s := range d.sources {
		if now.Sub(s.sampled) > life {
			delete(d.sources, id)
		}
	}
}
