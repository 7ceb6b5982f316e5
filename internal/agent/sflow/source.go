package sflow

import (
	"fmt"
	"math"
	"time"

	"github.com/ganglion/ganglion/xdrproto"
)

// source is one physical host, as one sub-agent reports it.
type source struct {
	spoof    []byte
	sequence uint32
	sampled  time.Time
	started  int64
	records  [network - cpu + 1][]byte // from the last sample
}

// identity is a host-id record.
type identity struct {
	hostname, uuid, release []byte
	machine, system         uint32
}

// readIdentity accepts an absent record, and leaves the identity empty.
func readIdentity(record []byte) (id identity, ok bool) {
	if len(record) == 0 {
		return id, true
	}
	in := xdrproto.NewReader(record)
	id.hostname, id.uuid, id.machine, id.system, id.release = in.Opaque(), in.Fixed(16), in.Uint32(), in.Uint32(), in.Opaque()
	const longest = 255
	return id, !in.Short() && len(id.hostname) <= longest && len(id.release) <= longest
}

func (from *source) report(s *sample, id identity, now time.Time, emit func(*xdrproto.Packet)) {
	out := emitter{spoof: from.spoof, emit: emit}
	// Delays in the network must not make an agent look restarted.
	if started := now.Add(-s.uptime).Unix(); max(started-from.started, from.started-started) > 5 {
		from.started = started
	}
	out.number(constant("heartbeat", "", "system", "Heartbeat", xdrproto.KindUint32), float64(from.started))
	if id.uuid != nil {
		id.report(&out)
	}

	continues := !s.restarted && s.sequence != 1 && s.sequence-from.sequence-1 <= mostLost && now.After(from.sampled)
	for i, report := range []func(*emitter, counters){reportCPU, reportMemory, reportDisk, reportNetwork} {
		c := counters{record: s.record(cpu + i), now: now, seconds: now.Sub(from.sampled).Seconds()}
		if continues {
			c.earlier = from.records[i]
		}
		report(&out, c)
		const longest = 80 // of the records that we know
		from.records[i] = append(from.records[i][:0], c.record[:min(len(c.record), longest)]...)
	}
	from.sequence, from.sampled = s.sequence, now
}

func (id identity) report(out *emitter) {
	text := func(name, title string, value []byte) {
		out.send(constant(name, "", "system", title, xdrproto.KindString), xdrproto.Packet{Text: value})
	}
	listed := func(name, title string, index uint32, names ...string) {
		if index < uint32(len(names)) {
			text(name, title, []byte(names[index]))
		}
	}
	if len(id.release) > 0 {
		text("os_release", "Operating System Release", id.release)
	}
	text("uuid", "System UUID", fmt.Appendf(nil, "%x-%x-%x-%x-%x", id.uuid[:4], id.uuid[4:6], id.uuid[6:8], id.uuid[8:10], id.uuid[10:]))
	listed("machine_type", "Machine Type", id.machine,
		"unknown", "other", "x86", "x86_64", "ia64", "sparc", "alpha", "powerpc", "m68k", "mips", "arm", "hppa", "s390")
	listed("os_name", "Operating System", id.system,
		"Unknown", "Other", "Linux", "Windows", "Darwin", "HP-UX", "AIX", "DragonflyBSD", "FreeBSD", "NetBSD", "OpenBSD", "OSF1", "SunOS")
}

// metric describes one reading.
type metric struct {
	name, units, group, title, format string
	kind                              xdrproto.Kind
	slope                             xdrproto.Slope
}

func varying(name, units, group, title, format string) metric {
	return metric{name, units, group, title, format, xdrproto.KindFloat, xdrproto.SlopeBoth}
}

func constant(name, units, group, title string, kind xdrproto.Kind) metric {
	return metric{name, units, group, title, "%.0f", kind, xdrproto.SlopeZero}
}

func (m metric) as(kind xdrproto.Kind) metric {
	m.kind = kind
	return m
}

type emitter struct {
	spoof []byte
	emit  func(*xdrproto.Packet)
}

// number sends a reading unless it is NaN, which stands for unknown. The packet is
// never encoded, so it keeps the precision that a float would lose.
func (e *emitter) number(m metric, value float64) {
	if !math.IsNaN(value) {
		e.send(m, xdrproto.Packet{Number: value, Format: []byte(m.format)})
	}
}

func (e *emitter) send(m metric, value xdrproto.Packet) {
	described := xdrproto.Metric{Name: m.name, Spoof: true, Type: m.kind.Type(), Units: m.units, Slope: m.slope, TMax: 60, DMax: uint32(life / time.Second)}
	metadata := described.With("GROUP", m.group).With("DESC", m.title).With("TITLE", m.title).Packet(xdrproto.KindMetadata)
	metadata.Host = e.spoof
	e.emit(&metadata)
	value.Kind, value.Host, value.Name, value.Spoof = m.kind, e.spoof, metadata.Name, true
	e.emit(&value)
}
