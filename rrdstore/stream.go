package rrdstore

import (
	"encoding/binary"
	"math"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

type sample struct {
	time int64
	value
	// hosts is one more than the count given to AddSum, and 0 after Add.
	hosts uint64
}

// A stream is one series' samples as varint tokens. An even token is a sample:
// twice the zigzagged change in digits, one interval after the last and in the
// same form. That is a byte or two for most. The odd tokens are these.
const (
	tokenRestart  = 1 // a time follows; the interval becomes 0
	tokenInterval = 3 // the new interval follows
	tokenValue    = 5 // a sample: its value follows
	tokenSum      = 7 // a sample: its hosts and value follow
)

// streamWriter is the end of a stream.
type streamWriter struct {
	last     int64
	digits   uint64
	interval uint16
	form     byte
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
	switch change := zigzag(int64(s.digits - w.digits)); {
	case s.hosts > 0:
		b = s.encode(binary.AppendUvarint(append(b, tokenSum), s.hosts))
	case s.form == w.form && s.plain() && change < 1<<63:
		b = binary.AppendUvarint(b, change<<1)
	default:
		b = s.encode(append(b, tokenValue))
	}
	w.last, w.digits, w.form = s.time, s.digits, s.form
	return b
}

// streamReader holds the sample that next has found.
type streamReader struct {
	sample
	in       decoder
	interval int64
}

func readStream(stream []byte) streamReader { return streamReader{in: decoder{rest: stream}} }

func (r *streamReader) next() bool {
	for r.in.more() {
		r.hosts = 0
		switch token := r.in.uint(); token {
		case tokenRestart:
			r.time, r.interval = int64(r.in.uint()), 0
			continue
		case tokenInterval:
			r.interval = int64(r.in.uint())
			continue
		case tokenSum:
			r.hosts = r.in.uint()
			fallthrough
		case tokenValue:
			r.in.value(&r.value)
		default:
			r.digits += uint64(unzigzag(token >> 1))
		}
		r.time += r.interval
		return !r.in.failed && validTime(r.time)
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
