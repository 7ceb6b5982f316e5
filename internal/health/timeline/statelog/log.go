// Package statelog keeps the history of a set of keys and values: what each was
// at any second, and for which seconds nobody was looking.
//
// History lies in segments, each a file that begins with every value and goes on
// with changes. A run of the program never appends to an earlier run's file, so
// there is nothing to repair after a crash, and time that no segment covers is a
// gap. Damage to a file turns the rest of that file into a gap.
//
// One goroutine calls Set and Commit, which do no I/O. Another calls Flush. Any
// may call Scan, which sees what is committed, whether or not it is on disk.
package statelog

import (
	"bytes"
	"iter"
	"maps"
	"sync"
)

const (
	// A segment ends once its changes outweigh both of these, which bounds the
	// work of reading one moment and the share of the disk spent on repeats.
	segmentBytes    = 2 << 20
	segmentToValues = 4
	// segmentSeconds is the precision of retention.
	segmentSeconds = 30 * 24 * 60 * 60
)

// Limits bound a log.
type Limits struct {
	Retention    int64 // seconds of recorded history to keep
	MaxBytes     int64 // on disk; the oldest segments go first
	MaxUnwritten int64 // bytes held in memory while the disk refuses them
	MaxSilence   int64 // seconds between commits that still count as watching
}

// Log is an open history.
type Log struct {
	dir    string
	limits Limits

	values  map[string][]byte
	changes []byte // records since the last Commit

	mu       sync.Mutex
	segments []*segment // in order of creation
	active   *segment   // nil before the first Commit
	serial   int        // the highest in use
	dropped  int
	damaged  map[string]error // by path
}

// segment's fields are guarded by the log's mutex.
type segment struct {
	serial int
	start  int64
	header
	stored header // what the file holds
	// frames is nil once the segment is complete and on disk.
	frames []byte
	// Uncompressed sizes of the opening frame and of those after it.
	valueBytes, changeBytes int
}

// Get returns the key's latest value, or nil.
func (l *Log) Get(key string) []byte { return l.values[key] }

// All lists the latest values. Set may be called meanwhile.
func (l *Log) All() iter.Seq2[string, []byte] { return maps.All(l.values) }

// Set gives a key a value, which the log keeps; an empty one removes the key.
// Setting the value that it already has records nothing.
func (l *Log) Set(key string, value []byte) {
	if bytes.Equal(l.values[key], value) {
		return
	}
	if len(value) == 0 {
		delete(l.values, key)
	} else {
		l.values[key] = value
	}
	l.changes = appendRecord(l.changes, key, value)
}

// Commit records that the values are as set at the given second, and that they
// were unchanged until then.
func (l *Log) Commit(now int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changes := l.changes
	l.changes = nil
	active := l.active
	if active == nil || max(now-active.end, active.end-now) > l.limits.MaxSilence {
		l.beginSegment(now)
		return
	}
	now = max(now, active.end-1) // a small step back of the clock must not reorder changes
	full := active.changeBytes > max(segmentBytes, segmentToValues*active.valueBytes)
	if now >= active.end && (full || now-active.start >= min(segmentSeconds, l.limits.Retention)) {
		active.end = now
		l.beginSegment(now)
		return
	}
	active.end = now + 1
	if len(changes) > 0 {
		active.changeBytes += len(changes)
		active.add(now, changes)
	}
}

func (s *segment) add(now int64, records []byte) {
	s.frames = appendFrame(s.frames, now, records)
	s.size = headerSize + int64(len(s.frames))
}

func (l *Log) beginSegment(now int64) {
	var records []byte
	for key, value := range l.values {
		records = appendRecord(records, key, value)
	}
	l.serial++
	l.active = &segment{serial: l.serial, start: now, header: header{end: now + 1}, valueBytes: len(records)}
	l.active.add(now, records)
	l.segments = append(l.segments, l.active)
	l.shedUnwritten()
}

// shedUnwritten gives up the oldest history that the disk has not taken. What
// part of it is stored stays, and the rest becomes a gap.
func (l *Log) shedUnwritten() {
	var held int64
	for i := len(l.segments) - 2; i >= 0; i-- {
		s := l.segments[i]
		if held += int64(len(s.frames)); s.frames != nil && held > l.limits.MaxUnwritten {
			s.frames, s.header = nil, s.stored
			l.dropped++
		}
	}
}

// Stats are a log's figures.
type Stats struct {
	Bytes     int64 // on disk
	Unwritten int64 // bytes waiting for the disk
	Dropped   int   // segments given up because the disk would not take them
	Damaged   map[string]error
}

// Stats returns the log's figures, and by path the files found unreadable.
func (l *Log) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	stats := Stats{Dropped: l.dropped, Damaged: maps.Clone(l.damaged)}
	for _, s := range l.segments {
		stats.Bytes += s.stored.size
		stats.Unwritten += s.size - s.stored.size
	}
	return stats
}
