package link

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// Encoder makes one stream's frames. The zero Encoder is ready, and begins with a key frame.
type Encoder struct {
	places  map[*model.Descriptor]uint64
	atKey   int // how many descriptors the last key frame had
	hosts   map[hostKey]*sentHost
	free    []uint64 // slots of hosts that have gone
	parts   []byte
	pass    uint64
	frame   Frame
	scratch []byte
}

// A gmond lists a name once for each address that it is sent from.
type hostKey struct{ part, name, ip string }

type sentHost struct {
	slot            uint64
	pass            uint64
	about           []byte
	heard, reported int64
	metrics         []sentMetric
}

type sentMetric struct {
	descriptor *model.Descriptor
	text       string // unless it is a decimal
	digits     int64
	updated    int64
	places     uint8
	stale      bool
}

// Reset makes the next frame a key frame.
func (e *Encoder) Reset() { e.places = nil }

// Sample returns a frame that brings the receiver to the state.
func (e *Encoder) Sample(time int64, state State) Frame {
	// Names that come and go would otherwise fill the receiver's table.
	if len(e.places) > 2*e.atKey+1024 {
		e.Reset()
	}
	return e.encode(time, state, false)
}

// News is Sample for only the hosts that report on grid systems. The others stay as they were.
func (e *Encoder) News(time int64, state State) Frame { return e.encode(time, state, e.places != nil) }

func (e *Encoder) encode(time int64, state State, onlyNews bool) Frame {
	key := e.places == nil
	if key {
		*e = Encoder{places: map[*model.Descriptor]uint64{}, hosts: map[hostKey]*sentHost{}}
	}
	e.frame, e.pass = Frame{Time: time, Key: key}, e.pass+1
	e.addParts(state.Parts)
	for part, host := range state.Hosts {
		if !onlyNews || HasFacts(host) {
			e.addHost(part, host)
		}
	}
	maps.DeleteFunc(e.hosts, func(_ hostKey, sent *sentHost) bool {
		gone := !onlyNews && sent.pass != e.pass
		if gone {
			e.frame.Body, e.free = binary.AppendUvarint(e.frame.Body, sent.slot<<3|hostGone), append(e.free, sent.slot)
		}
		return gone
	})
	if key {
		e.atKey = len(e.places)
	}
	frame := e.frame
	e.frame = Frame{}
	return frame
}

func (e *Encoder) placeOf(d *model.Descriptor) uint64 {
	place, known := e.places[d]
	if !known {
		place = uint64(len(e.places))
		e.places[d], e.frame.Descriptors = place, append(e.frame.Descriptors, d)
	}
	return place
}

func (e *Encoder) addParts(parts []Part) {
	out := binary.AppendUvarint(e.scratch[:0], uint64(len(parts)))
	for _, p := range parts {
		out = appendTexts(out, p.Name, p.Owner, p.LatLong, p.URL)
		out = appendNumbers(out, int64(bit(p.IsGrid, 1)), p.LocalTime, p.Step, p.Silent, int64(p.Summary.Up), int64(p.Summary.Down))
		out = appendTexts(binary.AppendUvarint(out, uint64(len(p.Summary.Awaited))), p.Summary.Awaited...)
		out = binary.AppendUvarint(out, uint64(len(p.Summary.Metrics)))
		for _, sum := range p.Summary.Metrics {
			out = appendTexts(binary.AppendUvarint(out, e.placeOf(sum.Descriptor)), sum.Text())
			out = appendNumbers(out, int64(sum.Num), int64(sum.Rated), int64(bit(sum.Partial, 1)))
			out = binary.AppendUvarint(out, math.Float64bits(sum.Rate))
		}
	}
	if e.scratch = out; bytes.Equal(out, e.parts) {
		out = nil
	} else {
		e.parts = bytes.Clone(out)
	}
	e.frame.Body = append(binary.AppendUvarint(e.frame.Body, uint64(len(out))), out...)
}

func (e *Encoder) addHost(part string, host *model.Host) {
	sent := e.sentHost(hostKey{part, host.Name, host.IP})
	about := appendTexts(e.scratch[:0], part, host.Name, host.IP, host.Location, host.Tags)
	about = appendNumbers(about, host.Started, int64(host.TMax), int64(host.DMax), int64(bit(host.Transient, aboutTransient)|bit(host.Stopped, aboutStopped)))
	e.scratch = about
	relisted := !slices.EqualFunc(sent.metrics, host.Metrics, func(s sentMetric, m model.Metric) bool { return s.descriptor == m.Descriptor })
	flags := bit(!bytes.Equal(about, sent.about), hostAbout) | bit(relisted, hostList)

	start, second := len(e.frame.Body), e.frame.Time/1000
	out := appendNumbers(binary.AppendUvarint(e.frame.Body, sent.slot<<3|flags), second-host.Heard, host.Reported-host.Heard)
	if flags&hostAbout != 0 {
		out, sent.about = append(out, about...), bytes.Clone(about)
	}
	if relisted {
		out, sent.metrics = binary.AppendUvarint(out, uint64(len(host.Metrics))), make([]sentMetric, len(host.Metrics))
		for i, metric := range host.Metrics {
			out, sent.metrics[i].descriptor = binary.AppendUvarint(out, e.placeOf(metric.Descriptor)), metric.Descriptor
		}
	}
	out, changed := sent.appendValues(out, host.Metrics, second, relisted)
	if !changed && flags == 0 && host.Heard == sent.heard && host.Reported == sent.reported {
		out = out[:start]
	}
	e.frame.Body, sent.heard, sent.reported, sent.pass = out, host.Heard, host.Reported, e.pass
}

func (e *Encoder) sentHost(key hostKey) *sentHost {
	sent := e.hosts[key]
	if sent == nil {
		sent = &sentHost{slot: uint64(len(e.hosts))}
		if last := len(e.free) - 1; last >= 0 {
			sent.slot, e.free = e.free[last], e.free[:last]
		}
		e.hosts[key] = sent
	}
	return sent
}

// appendValues adds a bit for each metric, and the values whose bits are set.
func (h *sentHost) appendValues(out []byte, metrics []model.Metric, second int64, all bool) (_ []byte, changed bool) {
	bits := len(out)
	out = append(out, make([]byte, (len(metrics)+7)/8)...)
	updated := second
	for i := range metrics {
		metric, sent := &metrics[i], &h.metrics[i]
		value := parseDecimal(metric.Value)
		isText := value.places == notDecimal
		alike := value.places == sent.places && metric.Stale == sent.stale && (!isText || metric.Value == sent.text)
		if !all && alike && value.digits == sent.digits && metric.Updated == sent.updated {
			continue
		}
		out[bits+i/8] |= 1 << (i % 8)
		aged := bit(metric.Updated != updated, valueAged)
		switch {
		case alike:
			out = binary.AppendUvarint(out, zigzag(value.digits-sent.digits)<<2|aged)
		case isText:
			out = appendTexts(binary.AppendUvarint(out, notDecimal<<3|bit(metric.Stale, valueStale)|valueLiteral|aged), metric.Value)
			sent.text = strings.Clone(metric.Value)
		default:
			out = appendNumbers(binary.AppendUvarint(out, uint64(value.places)<<3|bit(metric.Stale, valueStale)|valueLiteral|aged), value.digits)
		}
		if updated = metric.Updated; aged != 0 {
			out = appendNumbers(out, second-updated)
		}
		sent.digits, sent.places, sent.updated, sent.stale, changed = value.digits, value.places, updated, metric.Stale, true
	}
	return out, changed
}
