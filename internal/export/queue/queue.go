// Package queue is a bounded first-in, first-out queue of records on disk.
//
// A record survives the death of the process once Append returns, and a power
// cut once Sync has. It is read again after a restart unless Commit followed its
// Next. Past the bound the oldest records go. While the disk refuses records they
// pass through memory, in order.
//
// One goroutine may call Next and Commit. The rest is safe for concurrent use,
// and Append never waits for a read or a sync.
package queue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/ganglion/ganglion/internal/disk"
)

const (
	// Space is given back, and records are dropped, a segment at a time.
	segmentsPerQueue = 16
	maxSegmentBytes  = 16 << 20
	maxUnwritten     = 32 << 20
)

// Queue is an open queue.
type Queue struct {
	dir    string
	reader reader

	mu        sync.Mutex
	cursor    *os.File // also the lock on the directory; nil until the disk has taken a write
	maxBytes  int64
	segments  []segmentFile // oldest first
	next      uint64        // the number of the next segment
	current   *os.File      // the last segment, if it takes more records
	finished  []*os.File
	dirty     bool
	committed position
	unwritten [][]byte // frames that the disk refused
	frame     []byte
	stats     Stats
}

type segmentFile struct {
	number uint64
	size   int64
}

// Stats are a queue's figures, in bytes.
type Stats struct {
	Waiting    int64 // on disk and not committed
	Unwritten  int64 // in memory
	Dropped    int64 // given up for want of room
	Damaged    int64
	WriteError error // nil once a write succeeds
}

// Open locks the directory, which it makes if need be, and finds the records in it.
// A disk that cannot be written is no error.
func Open(dir string, maxBytes int64) (*Queue, error) {
	q := &Queue{dir: dir, maxBytes: maxBytes}
	err := q.lock()
	if !errors.Is(err, disk.ErrLocked) {
		q.stats.WriteError, err = err, q.recover()
	}
	if err != nil {
		return nil, errors.Join(err, q.unlock())
	}
	return q, nil
}

func (q *Queue) lock() error {
	if q.cursor != nil {
		return nil
	}
	if err := os.MkdirAll(q.dir, 0o755); err != nil {
		return err
	}
	cursor, err := os.OpenFile(filepath.Join(q.dir, "cursor"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := disk.Lock(cursor); err != nil {
		return errors.Join(fmt.Errorf("another process is using %s: %w", q.dir, err), cursor.Close())
	}
	q.cursor = cursor
	return nil
}

func (q *Queue) unlock() error {
	if q.cursor == nil {
		return nil
	}
	return disk.Release(q.cursor)
}

// recover never appends to an earlier run's segment, so a torn one needs no repair.
func (q *Queue) recover() error {
	var saved [cursorSize]byte
	content, _ := os.ReadFile(filepath.Join(q.dir, "cursor")) // One that is short or missing fails its checksum.
	copy(saved[:], content)
	q.committed = decodePosition(saved)
	q.reader.position, q.next = q.committed, q.committed.segment+1
	entries, err := os.ReadDir(q.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		number, err := strconv.ParseUint(entry.Name(), 10, 63)
		if err != nil || filepath.Base(q.path(number)) != entry.Name() {
			continue
		}
		size, err := checkSegment(q.path(number))
		if err != nil {
			return err
		}
		q.segments, q.next = append(q.segments, segmentFile{number, size}), max(q.next, number+1)
	}
	return nil
}

func checkSegment(path string) (size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if format.Check(file) != nil {
		return 0, fmt.Errorf("%s is from a later release; let that release send it, or remove it and lose its samples", path)
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (q *Queue) path(number uint64) string { return filepath.Join(q.dir, fmt.Sprintf("%016d", number)) }

// SetLimit changes the bound on the disk space used.
func (q *Queue) SetLimit(maxBytes int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.maxBytes = maxBytes
}

// Append adds a copy of a record.
func (q *Queue) Append(record []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.frame = appendFrame(q.frame[:0], record)
	if q.writeUnwritten() && q.write(q.frame) {
		return
	}
	q.unwritten = append(q.unwritten, slices.Clone(q.frame))
	for q.stats.Unwritten += int64(len(q.frame)); q.stats.Unwritten > maxUnwritten; {
		q.stats.Dropped += int64(len(q.takeUnwritten()))
	}
}

func (q *Queue) writeUnwritten() (all bool) {
	for len(q.unwritten) > 0 && q.write(q.unwritten[0]) {
		q.takeUnwritten()
	}
	return len(q.unwritten) == 0
}

func (q *Queue) takeUnwritten() (frame []byte) {
	frame, q.unwritten[0] = q.unwritten[0], nil
	q.unwritten = q.unwritten[1:]
	q.stats.Unwritten -= int64(len(frame))
	return frame
}

func (q *Queue) write(frame []byte) (ok bool) {
	q.makeRoom(headerSize + int64(len(frame)))
	if q.current == nil {
		if q.stats.WriteError = q.beginSegment(); q.stats.WriteError != nil {
			return false
		}
	}
	last := &q.segments[len(q.segments)-1]
	if _, q.stats.WriteError = q.current.WriteAt(frame, last.size); q.stats.WriteError != nil {
		_ = q.current.Truncate(last.size) // If this fails too, the reader skips the remains.
		return false
	}
	last.size, q.dirty = last.size+int64(len(frame)), true
	if last.size >= min(q.maxBytes/segmentsPerQueue, maxSegmentBytes) {
		q.endSegment()
	}
	return true
}

func (q *Queue) makeRoom(size int64) {
	for _, s := range q.segments {
		size += s.size
	}
	for size > q.maxBytes && len(q.segments) > 0 {
		size -= q.segments[0].size
		q.stats.Dropped += q.waitingIn(q.segments[0])
		q.removeOldest()
	}
}

func (q *Queue) beginSegment() error {
	if err := q.lock(); err != nil {
		return err
	}
	file, err := os.OpenFile(q.path(q.next), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err := file.Write(format.Header()); err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	q.current, q.segments = file, append(q.segments, segmentFile{q.next, headerSize})
	q.next++
	return nil
}

func (q *Queue) endSegment() {
	if q.current != nil {
		q.current, q.finished = nil, append(q.finished, q.current)
	}
}

func (q *Queue) removeOldest() {
	if len(q.segments) == 1 {
		q.endSegment()
	}
	_ = os.Remove(q.path(q.segments[0].number)) // One that stays is found again at the next start.
	q.segments = q.segments[1:]
}

func (q *Queue) waitingIn(s segmentFile) int64 {
	switch {
	case s.number < q.committed.segment:
		return 0
	case s.number == q.committed.segment:
		return max(s.size-q.committed.offset, 0)
	}
	return max(s.size-headerSize, 0)
}

// Stats returns the queue's figures.
func (q *Queue) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	stats := q.stats
	for _, s := range q.segments {
		stats.Waiting += q.waitingIn(s)
	}
	return stats
}

// Sync makes the records durable. If all are committed there is nothing to do.
// It must not be called concurrently with itself.
func (q *Queue) Sync() (err error) {
	q.mu.Lock()
	finished, current, dirty := q.finished, q.current, q.dirty
	q.finished, q.dirty = nil, false
	q.mu.Unlock()
	if dirty && q.Stats().Waiting > 0 {
		err = syncAll(q.dir, append(slices.Clip(finished), current))
	}
	for _, file := range finished {
		err = errors.Join(err, file.Close())
	}
	return err
}

func syncAll(dir string, files []*os.File) (err error) {
	for _, file := range files {
		if file != nil {
			err = errors.Join(err, file.Sync())
		}
	}
	return errors.Join(err, disk.SyncDir(dir))
}

// Close syncs and unlocks the queue, which must no longer be in use.
func (q *Queue) Close() (err error) {
	if !q.writeUnwritten() {
		err = fmt.Errorf("%d bytes of records were lost: %w", q.stats.Unwritten, q.stats.WriteError)
	}
	q.endSegment()
	q.reader.close()
	err = errors.Join(err, q.Sync())
	return errors.Join(err, q.unlock())
}
