// Package statelog keeps the history of a set of keys and values: what each was
// at any second, and for which seconds nobody was looking.
//
// History lies in segments, each a file that begins with every value and goes on
// with changes. A run of the program never appends to an earlier run's file, so
// there is nothing to repair after a crash, and time that no segment covers is a
// gap. Damage to a file turns the rest of that file into a gap.
//
// A change may be learned late, and dated up to MaxLateness before its Commit.
//
// One goroutine calls Set, SetAt and Commit, which do no I/O. Another calls Flush.
// Any may call Scan, which sees what is committed, whether or not it is on disk.
package statelog

import (
	"bytes"
	"iter"
	"maps"
	"math"
	"slices"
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
	MaxLateness  int64 // seconds by which a change may be dated before its Commit
}

// Log is an open history.
type Log struct {
	dir    string
	limits Limits

	values  map[string][]byte
	changes []change // since the last Commit
	// recent are the committed changes that a late one may still come before, and changedAt their times by key.
	recent    []change
	changedAt map[string]int64

	mu       sync.Mutex
	segments []*segment // in order of creation
	active   *segment   // nil before the first Commit
	serial   int        // the highest in use
	dropped  int
	damaged  map[string]error // by path
}

type change struct {
	time       int64
	key        string
	old, value []byte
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

// Set gives a key a value from the next Commit, and keeps the slice. An empty
// value removes the key. Setting the value that it already has records nothing.
func (l *Log) Set(key string, value []byte) { l.SetAt(math.MaxInt64, key, value) }

// SetAt is Set for a change at an earlier second. It is never dated before the key's last change.
func (l *Log) SetAt(time int64, key string, value []byte) {
	if old := l.values[key]; !bytes.Equal(old, value) {
		l.changes = append(l.changes, change{time, key, old, value})
		setValue(l.values, key, value)
	}
}

func setValue(values map[string][]byte, key string, value []byte) {
	if len(value) == 0 {
		delete(values, key)
	} else {
		values[key] = value
	}
}

// Commit records that the values are as set at the given second, and that they
// were otherwise unchanged until then.
func (l *Log) Commit(now int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changes := l.changes
	l.changes = nil
	active := l.active
	if active == nil || max(now-active.end, active.end-now) > l.limits.MaxSilence {
		l.recent = nil
		clear(l.changedAt)
		l.beginSegment(now, now)
		return
	}
	now = max(now, active.end-1) // a small step back of the clock must not reorder changes
	settled := max(now-l.limits.MaxLateness, active.start)
	l.forgetBefore(settled)
	for i := range changes {
		c := &changes[i]
		c.time = max(min(c.time, now), settled, l.changedAt[c.key])
		l.changedAt[c.key] = c.time
	}
	l.recent = append(l.recent, changes...)
	// The next segment begins early enough to take any late change.
	full := active.changeBytes > max(segmentBytes, segmentToValues*active.valueBytes)
	if now >= active.end && settled > active.start && (full || settled-active.start >= min(segmentSeconds, l.limits.Retention)) {
		active.end = settled
		l.beginSegment(settled, now)
		return
	}
	active.end = now + 1
	active.addChanges(changes)
}

func (l *Log) forgetBefore(time int64) {
	l.recent = slices.DeleteFunc(l.recent, func(c change) bool { return c.time < time })
	maps.DeleteFunc(l.changedAt, func(_ string, changed int64) bool { return changed < time })
}

// addChanges adds a frame for each second.
func (s *segment) addChanges(changes []change) {
	bySecond := map[int64][]byte{}
	for _, c := range changes {
		bySecond[c.time] = appendRecord(bySecond[c.time], c.key, c.value)
	}
	for _, second := range slices.Sorted(maps.Keys(bySecond)) {
		s.changeBytes += len(bySecond[second])
		s.add(second, bySecond[second])
	}
}

func (s *segment) add(now int64, records []byte) {
	s.frames = appendFrame(s.frames, now, records)
	s.size = headerSize + int64(len(s.frames))
}

// beginSegment opens one with the values as they were at its start, and the changes since.
func (l *Log) beginSegment(start, now int64) {
	values := maps.Clone(l.values)
	var since []change
	for _, c := range slices.Backward(l.recent) {
		if c.time > start {
			setValue(values, c.key, c.old)
			since = append(since, c)
		}
	}
	slices.Reverse(since)
	var records []byte
	for key, value := range values {
		records = appendRecord(records, key, value)
	}
	l.serial++
	l.active = &segment{serial: l.serial, start: start, header: header{end: now + 1}, valueBytes: len(records)}
	l.active.add(start, records)
	l.active.addChanges(since)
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
