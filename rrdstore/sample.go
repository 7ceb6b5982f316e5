package rrdstore

import (
	"encoding/binary"
	"math"
)

// kind says what a sample's value stands for. The numbers are on disk.
type kind uint8

const (
	kindReading kind = iota // whatever the file's type makes of it
	kindSum                 // itself, with a number of hosts
	kindValue               // itself
	kindCounter             // a running total, with the rate that it stands for
	kindBits    = 2
)

type sample struct {
	time int64
	value
	kind  kind
	hosts uint64 // of a sum
	rate  Rate   // of a counter
}

// Rate is how far a counter moved in so many seconds. Without Seconds it is unknown.
type Rate struct {
	Change  float64
	Seconds int64
}

// appendDetails writes what a sample has besides its time and value.
func (s *sample) appendDetails(b []byte) []byte {
	switch s.kind {
	case kindSum:
		return binary.AppendUvarint(b, s.hosts+1)
	case kindCounter:
		return s.rate.encode(b)
	}
	return b
}

func (d *decoder) details(s *sample) {
	switch s.kind {
	case kindSum:
		s.hosts = d.Uint() - 1
	case kindCounter:
		s.rate = d.rate()
	}
}

func (r Rate) encode(b []byte) []byte {
	if r.Seconds <= 0 || math.IsNaN(r.Change) || math.IsInf(r.Change, 0) {
		return append(b, 0)
	}
	b = binary.AppendUvarint(b, uint64(r.Seconds))
	if math.Abs(r.Change) < 1<<53 && r.Change == math.Trunc(r.Change) {
		return binary.AppendUvarint(b, zigzag(int64(r.Change))<<1)
	}
	return binary.LittleEndian.AppendUint64(append(b, 1), math.Float64bits(r.Change))
}

func (d *decoder) rate() (r Rate) {
	if r.Seconds = int64(d.Uint()); r.Seconds <= 0 {
		return Rate{}
	}
	if whole := d.Uint(); whole&1 == 0 {
		r.Change = float64(unzigzag(whole >> 1))
		return r
	}
	var bits [8]byte
	copy(bits[:], d.Take(8))
	r.Change = math.Float64frombits(binary.LittleEndian.Uint64(bits[:]))
	return r
}

// over returns the change in so many seconds at this rate. It is exact for the rate's own.
func (r Rate) over(seconds float64) float64 {
	if r.Seconds == 0 {
		return math.NaN()
	}
	return r.Change * (seconds / float64(r.Seconds))
}
