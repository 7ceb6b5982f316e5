package rrdstore

import (
	"encoding/binary"
	"math"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// A stream is one series' samples as varint tokens. An even token is a sample:
// twice the zigzagged change in digits, one interval after the last and of the
// same form and kind. That is a byte or two for most. The odd tokens are these.
const (
	tokenRestart  = 1 // a time follows; the interval becomes 0
	tokenInterval = 3 // the new interval follows
	tokenSample   = 5 // plus twice its kind: its details and value follow
)

// streamWriter is the end of a stream.
type streamWriter struct {
	last     int64
	digits   uint64
	interval uint16
	form     byte
	kind     kind
	// running is false if the next sample must be readable without the earlier ones.
	running bool
}

func (w *streamWriter) append(b []byte, s *sample) []byte {
	switch interval := s.time - w.last; {
	case !w.running || interval < 0 || interval > math.MaxUint16:
		b = binary.AppendUvarint(append(b, tokenRestart), uint64(s.time))
		w.interval, w.form, w.running = 0, formUnknown, true
	case interval != int64(w.interval):
		b = binary.AppendUvarint(append(b, tokenInterval), uint64(interval))
		w.interval = uint16(interval)
	}
	change := int64(s.digits - w.digits)
	follows := s.kind == w.kind && s.form == w.form && s.plain() && zigzag(change) < 1<<63
	if follows && s.kind != kindSum && (s.kind != kindCounter || s.rate == impliedRate(change, int64(w.interval))) {
		b = binary.AppendUvarint(b, zigzag(change)<<1)
	} else {
		b = s.encode(s.appendDetails(append(b, tokenSample+2*byte(s.kind))))
	}
	w.last, w.digits, w.form, w.kind = s.time, s.digits, s.form, s.kind
	return b
}

// impliedRate is that of a counter written as an even token.
func impliedRate(change, interval int64) Rate { return Rate{float64(change), interval} }

// streamReader holds the sample that next has found.
type streamReader struct {
	sample
	in       decoder
	interval int64
}

func readStream(stream []byte) streamReader { return streamReader{in: decode(stream)} }

func (r *streamReader) next() bool {
	for r.in.more() {
		switch token := r.in.Uint(); {
		case token&1 == 0:
			change := unzigzag(token >> 1)
			r.digits += uint64(change)
			if r.rate = impliedRate(change, r.interval); r.kind == kindSum {
				r.kind = kindReading // A sum is always written in full.
			}
		case token == tokenRestart:
			r.time, r.interval = int64(r.in.Uint()), 0
			continue
		case token == tokenInterval:
			r.interval = int64(r.in.Uint())
			continue
		case token <= tokenSample+2*uint64(kindCounter):
			r.kind = kind((token - tokenSample) / 2)
			r.in.details(&r.sample)
			r.in.value(&r.value)
		default:
			r.in.Fail()
		}
		r.time += r.interval
		return !r.in.Failed && validTime(r.time)
	}
	return false
}

func validTime(t int64) bool { return t > 0 && t <= rrd.MaxTime }

// countSamples returns the length of a stream, and the time of its last sample.
func countSamples(stream []byte) (count int, last int64) {
	for r := readStream(stream); r.next(); count++ {
		last = r.time
	}
	return count, last
}
