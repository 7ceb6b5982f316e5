package remotewrite

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// staleMarker is the NaN that ends a series.
const staleMarker = 0x7ff0000000000002

// The tags of the fields in remote write's messages.
const (
	firstMessage  = 1<<3 | byte(protowire.BytesType) // WriteRequest.timeseries, TimeSeries.labels, Label.name
	secondMessage = 2<<3 | byte(protowire.BytesType) // TimeSeries.samples, Label.value
	sampleValue   = 1<<3 | byte(protowire.Fixed64Type)
	sampleTime    = 2<<3 | byte(protowire.VarintType)
)

// batch is an encoded WriteRequest. Each sample is a TimeSeries of its own, so any
// run of them is a WriteRequest too.
type batch struct {
	body    []byte
	samples []placement
	parts   []part

	// What follows is the record being added, with its labels encoded once.
	names               [][]byte
	labels              []labels // by tag
	arena               []byte
	cluster, grid, host []byte
	sample              []byte
	hosts               int
}

// placement is where a sample and the end of its labels lie in the body.
type placement struct {
	start, labelsEnd int
	host             int // tells it from its neighbours' hosts
}

// part is the samples from one record, in which no series occurs twice.
type part struct {
	from, to  int
	millis    int64
	hasValues bool // and not only stale markers
}

// labels are those that sort before "cluster", and those after "host".
type labels struct{ head, tail []byte }

func (b *batch) reset() { b.body, b.samples, b.parts = b.body[:0], b.samples[:0], b.parts[:0] }

func (b *batch) len() int { return len(b.samples) }

// slice returns the request that holds some of the samples.
func (b *batch) slice(from, to int) []byte {
	if to == b.len() {
		return b.body[b.samples[from].start:]
	}
	return b.body[b.samples[from].start:b.samples[to].start]
}

func (b *batch) labelsOf(i int) []byte { return b.body[b.samples[i].start:b.samples[i].labelsEnd] }

// split copies the samples into two batches, of those that are not chosen and those that are.
func (b *batch) split(chosen func(i int) bool) (rest, apart *batch) {
	rest, apart = new(batch), new(batch)
	for _, p := range b.parts {
		starts := map[*batch]int{rest: rest.len(), apart: apart.len()}
		for i := p.from; i < p.to; i++ {
			to, at := rest, b.samples[i]
			if chosen(i) {
				to = apart
			}
			to.samples = append(to.samples, placement{len(to.body), len(to.body) + at.labelsEnd - at.start, at.host})
			to.body = append(to.body, b.slice(i, i+1)...)
		}
		for to, from := range starts {
			if to.len() > from {
				to.parts = append(to.parts, part{from, to.len(), p.millis, p.hasValues})
			}
		}
	}
	return rest, apart
}

// add encodes a record's samples, up to the first fault in it.
func (b *batch) add(record []byte) {
	f := fields{rest: record}
	p := part{from: b.len(), millis: int64(f.number())}
	b.grid = appendLabel(b.grid[:0], "grid", f.text())
	b.cluster = appendLabel(b.cluster[:0], "cluster", f.text())
	b.names, b.labels, b.arena, b.host = b.names[:0], b.labels[:0], b.arena[:0], b.host[:0]
	b.sample = append(b.sample[:0], secondMessage, 0, sampleValue, 0, 0, 0, 0, 0, 0, 0, 0, sampleTime)
	b.sample = binary.AppendUvarint(b.sample, uint64(p.millis))
	b.sample[1] = byte(len(b.sample) - 2)

	for len(f.rest) > 0 && b.len()-p.from < recordSamples {
		switch tag, text := f.number(), f.text(); {
		case f.failed:
		case tag == tagHost:
			b.host, b.hosts = appendLabel(b.host[:0], "host", text), b.hosts+1
		case tag == tagName:
			b.names, b.labels = append(b.names, text), append(b.labels, make([]labels, kinds)...)
		case tag-tagSample < uint64(len(b.labels)):
			bits := uint64(staleMarker) // A value that is no number ends its series too.
			if value, ok := model.ParseNumber(string(text)); ok {
				bits, p.hasValues = math.Float64bits(value), true
			}
			b.addSample(kind(tag-tagSample), bits)
		}
	}
	if p.to = b.len(); p.to > p.from {
		b.parts = append(b.parts, p)
	}
}

func (b *batch) addSample(tag kind, bits uint64) {
	l, k := &b.labels[tag], tag%kinds
	if l.head == nil {
		*l = b.encodeLabels(k, b.names[tag/kinds])
	}
	place := b.grid
	if k == kindValue || k == kindRate {
		place = b.host
	}
	binary.LittleEndian.PutUint64(b.sample[3:], bits)
	start := len(b.body)
	body := binary.AppendUvarint(append(b.body, firstMessage), uint64(len(l.head)+len(b.cluster)+len(place)+len(l.tail)+len(b.sample)))
	b.body = append(append(append(append(append(body, l.head...), b.cluster...), place...), l.tail...), b.sample...)
	b.samples = append(b.samples, placement{start, len(b.body) - len(b.sample), b.hosts})
}

func (b *batch) encodeLabels(k kind, name []byte) labels {
	start, exact := len(b.arena), k >= kindUp
	if k == kindValue {
		var series []byte
		series, exact = export.AppendName(make([]byte, 0, 128), string(name))
		b.arena = appendLabel(b.arena, "__name__", series)
	} else {
		b.arena = appendLabel(b.arena, "__name__", [kinds]string{kindRate: rateName, kindSum: sumName, kindNum: numName, kindUp: upName, kindDown: downName, kindStep: stepName}[k])
		if exact {
			b.arena = appendLabel(b.arena, "authority", name)
		}
	}
	middle := len(b.arena)
	if !exact {
		b.arena = appendLabel(b.arena, export.MetricLabel, name)
	}
	return labels{b.arena[start:middle], b.arena[middle:]}
}

// appendLabel leaves out an empty label, which the protocol forbids.
func appendLabel[T string | []byte](out []byte, name string, value T) []byte {
	if len(value) == 0 {
		return out
	}
	out = binary.AppendUvarint(append(out, firstMessage), uint64(2+protowire.SizeBytes(len(name))+protowire.SizeBytes(len(value))))
	out = protowire.AppendString(append(out, firstMessage), name)
	return append(binary.AppendUvarint(append(out, secondMessage), uint64(len(value))), value...)
}
