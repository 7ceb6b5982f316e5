package rrdstore

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Batch is samples taken at one time. It is meant to be reused.
type Batch struct {
	record   []byte // as it goes into the journal
	time     int64
	previous uint32 // the id added last
	count    int
}

// NewBatch returns an empty batch. Call Reset before adding to it.
func (s *Store) NewBatch() *Batch { return new(Batch) }

// Reset empties the batch, and sets the Unix time of the samples to come.
func (b *Batch) Reset(t int64) {
	b.record = binary.AppendUvarint(beginRecord(b.record[:0], recordBatch), uint64(t))
	b.time, b.previous, b.count = t, 0, 0
}

// Add adds a reading: the value itself for a GAUGE file, and a running total
// for a COUNTER or DERIVE file. Text that is not a finite number is unknown.
func (b *Batch) Add(series Series, text string) {
	b.record = appendParsed(b.appendID(series, kindReading), text)
}

// AddValue adds a number that readers see as it is, whatever the file's type.
func (b *Batch) AddValue(series Series, text string) {
	b.record = appendParsed(b.appendID(series, kindValue), text)
}

// AddCounter adds a counter whose rate the caller has worked out. Readers see
// that rate whatever the file's type. The total is kept as the last reading of a
// COUNTER or DERIVE file, so that rrdtool can carry on from it.
func (b *Batch) AddCounter(series Series, total string, rate Rate) {
	b.record = appendParsed(rate.encode(b.appendID(series, kindCounter)), total)
}

// AddSum adds a sum over num hosts. Readers see these two numbers whatever the
// file's type, so for counters the sum is one of rates.
func (b *Batch) AddSum(series Series, sumText string, num int) {
	details := sample{kind: kindSum, hosts: uint64(max(num, 0))}
	b.record = appendParsed(details.appendDetails(b.appendID(series, kindSum)), sumText)
}

func (b *Batch) appendID(series Series, k kind) []byte {
	change := zigzag(int64(int32(series.id - b.previous)))
	b.previous = series.id
	b.count++
	return binary.AppendUvarint(b.record, change<<kindBits|uint64(k))
}

// batchReader holds the sample that next has found.
type batchReader struct {
	sample
	id       uint32
	in       decoder
	kindBits int
}

func readBatch(fields []byte, kindBits int) batchReader {
	r := batchReader{in: decode(fields), kindBits: kindBits}
	if r.time = int64(r.in.Uint()); !validTime(r.time) {
		r.in.Fail()
	}
	return r
}

func (r *batchReader) next() bool {
	if !r.in.more() {
		return false
	}
	head := r.in.Uint()
	r.id += uint32(unzigzag(head >> r.kindBits))
	r.kind = kind(head & (1<<r.kindBits - 1))
	r.in.details(&r.sample)
	r.in.value(&r.value)
	return !r.in.Failed && len(r.text) <= maxText
}

var (
	// ErrClosed is returned after Close, and for a commit to a store that is read-only.
	ErrClosed = errors.New("the store is closed")
	// ErrFull means that a batch was refused, because files cannot be written fast enough.
	ErrFull = errors.New("too many samples are waiting for the disk")
)

// Commit journals a batch and makes it visible to fetches. A sample that is not
// later than its series' last is counted and refused alone. So is one whose
// layout is not valid, which is also an error.
//
// If the journal cannot be written, Commit says so but keeps the samples, which
// only a crash can then lose. It waits for RRD files only once
// Options.MaxPendingBytes is reached, which paces a bulk load.
func (s *Store) Commit(b *Batch) error {
	if b.count == 0 {
		return nil
	}
	if !validTime(b.time) {
		return fmt.Errorf("the batch's time %d is out of range", b.time)
	}
	if !s.pending.waitForRoom() {
		s.counters.dropped.Add(int64(b.count))
		return ErrFull
	}
	err := s.journal.commit(b.record)
	if s.pending.underPressure() {
		notify(s.wakeWriter)
	}
	return err
}

// maxAhead is how many seconds in the future a time can be and still be believed.
const maxAhead = 600

// DoubtClock says whether Options.Now may be far behind. While it may, no file is
// rewound, and samples from before a file's last update are left out.
func (s *Store) DoubtClock(doubt bool) { s.clockInDoubt.Store(doubt) }

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
