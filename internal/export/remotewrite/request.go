package remotewrite

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ganglion/ganglion/internal/export"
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

const (
	partSamples = 2000
	fullSamples = 10_000
	fullBytes   = 2 << 20
	valueOffset = 3 // in an encoded sample
)

// request is an encoded WriteRequest. Each sample is a TimeSeries of its own, so any
// run of them is a WriteRequest too.
type request struct {
	body    []byte
	samples []placement
	parts   []part
}

// placement is where a sample and the end of its labels lie in the body.
type placement struct {
	start, labelsEnd int
	host             int  // tells it from its neighbours' hosts
	fresh            bool // its series had no value at the poll before
}

// part is a run of samples of one moment, in which no series occurs twice.
type part struct {
	from, to  int
	millis    int64
	hasValues bool // and not only stale markers
}

func (r *request) reset() { r.body, r.samples, r.parts = r.body[:0], r.samples[:0], r.parts[:0] }

func (r *request) len() int { return len(r.samples) }

// slice returns the request that holds some of the samples.
func (r *request) slice(from, to int) []byte {
	if to == r.len() {
		return r.body[r.samples[from].start:]
	}
	return r.body[r.samples[from].start:r.samples[to].start]
}

func (r *request) labelsOf(i int) []byte { return r.body[r.samples[i].start:r.samples[i].labelsEnd] }

// split copies the samples of some parts into two requests, of those that are not chosen and those that are.
func (r *request) split(parts []part, chosen func(i int) bool) (rest, apart *request) {
	rest, apart = new(request), new(request)
	for _, p := range parts {
		starts := map[*request]int{rest: rest.len(), apart: apart.len()}
		for i := p.from; i < p.to; i++ {
			to, at := rest, r.samples[i]
			if chosen(i) {
				to = apart
			}
			to.samples = append(to.samples, placement{len(to.body), len(to.body) + at.labelsEnd - at.start, at.host, at.fresh})
			to.body = append(to.body, r.slice(i, i+1)...)
		}
		for to, from := range starts {
			if to.len() > from {
				to.parts = append(to.parts, part{from, to.len(), p.millis, p.hasValues})
			}
		}
	}
	return rest, apart
}

// encoder adds samples to a request, and has it sent whenever it is full.
type encoder struct {
	request
	send func() // empties the request

	millis         int64
	sample, tail   []byte
	cluster, place []byte // encoded labels
	placeName      string
	hosts          int
	fresh          bool // of the next value
}

// begin says when and where the next samples are from. The place is the label host or grid.
func (e *encoder) begin(millis int64, cluster, placeLabel, place string) {
	if millis != e.millis || e.sample == nil {
		e.sample = append(e.sample[:0], secondMessage, 0, sampleValue, 0, 0, 0, 0, 0, 0, 0, 0, sampleTime)
		e.sample = binary.AppendUvarint(e.sample, uint64(millis))
		e.sample[1], e.millis = byte(len(e.sample)-2), millis
	}
	e.cluster = appendLabel(e.cluster[:0], export.ClusterLabel, cluster)
	if e.place = appendLabel(e.place[:0], placeLabel, place); place != e.placeName {
		e.placeName, e.hosts = place, e.hosts+1
	}
}

func (e *encoder) add(l *labels, value float64) {
	e.addBits(l, math.Float64bits(value))
	e.parts[len(e.parts)-1].hasValues = true
}

func (e *encoder) end(l *labels) { e.addBits(l, staleMarker) }

func (e *encoder) addBits(l *labels, bits uint64) {
	if e.len() >= fullSamples || len(e.body) >= fullBytes {
		e.send()
	}
	if n := len(e.parts); n == 0 || e.parts[n-1].millis != e.millis || e.len()-e.parts[n-1].from >= partSamples {
		e.parts = append(e.parts, part{from: e.len(), millis: e.millis})
	}
	binary.LittleEndian.PutUint64(e.sample[valueOffset:], bits)
	tail := l.tail
	if l.localInstance != "" {
		e.tail = l.appendTail(e.tail[:0], e.placeName)
		tail = e.tail
	}
	start, size := len(e.body), len(l.head)+len(e.cluster)+len(l.middle)+len(e.place)+len(tail)+len(e.sample)
	body := binary.AppendUvarint(append(e.body, firstMessage), uint64(size))
	body = append(append(append(body, l.head...), e.cluster...), l.middle...)
	e.body = append(append(append(body, e.place...), tail...), e.sample...)
	e.samples = append(e.samples, placement{start, len(e.body) - len(e.sample), e.hosts, e.fresh && bits != staleMarker})
	e.parts[len(e.parts)-1].to = e.len()
}
