// Package wal is gmetad's one log. Intake appends batches of rows, and each follower
// reads them at its own pace. The log is kept back to the slowest follower, within
// that follower's limit. docs/contributing/history-format.md gives the bytes.
package wal

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/segment"
)

var format = segment.Format{Magic: "GNGLWAL", Version: 1}

// The kinds of record.
const (
	recordShape = 'S'
	recordBatch = 'B'
	// recordAmendment is a batch that takes the place of rows which followers have had.
	recordAmendment = 'A'
	// recordEnd closes a file, so that damage to its last batch is not taken for a torn write.
	recordEnd = 'E'
)

const (
	maxFileBytes = 32 << 20
	minFileBytes = 64 << 10
	// maxMemoryBytes bounds what waits for followers while the disk cannot be written.
	maxMemoryBytes = 32 << 20
	retryDiskAfter = 5 * time.Second
)

// Position is a place between two records.
type Position struct {
	File   uint64
	Offset int64
}

// Compare orders positions.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Offset, other.Offset))
}

// Log is safe for concurrent use.
type Log struct {
	dir string

	// writeMu orders appends, and is held while they go to the disk.
	writeMu       sync.Mutex
	writing       *os.File // nil if the last file is closed, or is in memory
	open          bool     // the last file takes appends
	shapes        map[row.ShapeID]definition
	buffer, plain []byte
	failedAt      time.Time

	// tendMu is held while files are synced and removed.
	tendMu sync.Mutex

	saveMu sync.Mutex
	saved  *os.File // the cursors' file, until it is synced

	mu        sync.Mutex
	files     []file
	next      uint64     // the number of the next file
	unsynced  []*os.File // closed files
	dirty     bool       // so is the one being written
	created   bool       // and so is the directory
	failure   error      // why the last file is in memory
	cursors   map[string]*cursor
	unsaved   bool // a cursor has moved
	fromStart bool // the cursors were lost, so no follower is new
}

// definition is a shape's number within a file, and the offset from which it is written again.
type definition struct {
	number uint64
	repeat int64
}

// file is a numbered part of the log.
type file struct {
	number uint64
	size   int64
	memory []byte // its content, if it is not on disk
	lost   bool   // someone has removed or replaced it
}

// Open takes up what an earlier run left. A directory that cannot be written is not an
// error: appends then reach followers through memory, until it can.
func Open(dir string) (*Log, error) {
	l := &Log{dir: dir, next: 1, cursors: map[string]*cursor{}}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		number, err := strconv.ParseUint(entry.Name(), 10, 64)
		if err != nil || l.path(number) != filepath.Join(dir, entry.Name()) {
			continue
		}
		size, err := checkFile(l.path(number))
		if err != nil {
			return nil, err
		}
		l.files, l.next = append(l.files, file{number: number, size: size}), number+1
	}
	return l, l.loadCursors()
}

func (l *Log) path(number uint64) string { return filepath.Join(l.dir, fmt.Sprintf("%012d", number)) }

func checkFile(path string) (size int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if err := format.Check(f); err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Append adds batches, which then outlive the process, and returns the position after them.
func (l *Log) Append(batches []*row.Batch) Position { return l.add(recordBatch, batches) }

// Amend is Append for batches that only a follower WithAmendments is given.
func (l *Log) Amend(batches []*row.Batch) Position { return l.add(recordAmendment, batches) }

func (l *Log) add(kind byte, batches []*row.Batch) Position {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	for len(batches) > 0 {
		if l.open && (l.end().Offset >= l.fileBytes() || l.writing == nil && time.Since(l.failedAt) > retryDiskAfter) {
			l.closeFile()
		}
		if !l.open {
			l.createFile()
		}
		if count := l.encode(kind, batches); l.write(l.buffer) {
			batches = batches[count:]
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.cursors {
		c.signal()
	}
	return l.endLocked()
}

// encode fills the buffer for one write, and returns how many batches it took.
func (l *Log) encode(kind byte, batches []*row.Batch) (count int) {
	const writeBytes = 256 << 10
	b, offset := l.buffer[:0], l.end().Offset
	for ; count < len(batches) && len(b) < min(writeBytes, int(l.fileBytes())); count++ {
		for _, shape := range batches[count].Shapes() {
			b = l.define(b, shape, offset)
		}
		start := len(b)
		l.plain = batches[count].Append(l.plain[:0], func(shape *row.Shape) uint64 { return l.shapes[shape.ID].number })
		b = slices.Grow(append(segment.Begin(b), kind), s2.MaxEncodedLen(len(l.plain)))
		b = b[:len(b)+len(s2.Encode(b[len(b):cap(b)], l.plain))]
		segment.Seal(b[start:])
	}
	l.buffer = b
	return count
}

// define appends a shape twice, as later batches depend on it. It does so again now and
// then, or one bad sector would cost the rest of the file. The buffer begins at the offset.
func (l *Log) define(b []byte, shape *row.Shape, offset int64) []byte {
	const repeatAfter = 400 // times its size
	start := len(b)
	known, defined := l.shapes[shape.ID]
	if !defined {
		known.number = uint64(len(l.shapes))
	} else if offset+int64(start) < known.repeat {
		return b
	}
	b = shape.Append(binary.AppendUvarint(append(segment.Begin(b), recordShape), known.number))
	segment.Seal(b[start:])
	l.shapes[shape.ID] = definition{known.number, offset + int64(start+repeatAfter*(len(b)-start))}
	return append(b, b[start:]...)
}

// write closes the file if it fails, and the next is then in memory.
func (l *Log) write(b []byte) (ok bool) {
	var err error
	if l.writing != nil {
		_, err = l.writing.Write(b)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failure, l.failedAt = err, time.Now()
		l.unsynced, l.writing, l.open = append(l.unsynced, l.writing), nil, false
		return false
	}
	last := &l.files[len(l.files)-1]
	if last.size += int64(len(b)); l.writing == nil {
		last.memory = append(last.memory, b...)
		l.boundMemory()
	} else if len(b) > segment.HeaderSize {
		l.failure, l.dirty = nil, true
	}
	return true
}

func (l *Log) createFile() {
	var created *os.File
	var err error
	if time.Since(l.failedAt) > retryDiskAfter {
		if err = l.makeDir(); err == nil {
			created, err = os.OpenFile(l.path(l.next), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
		}
	}
	l.mu.Lock()
	if err != nil {
		l.failure, l.failedAt = err, time.Now()
	}
	l.writing, l.open, l.shapes, l.created = created, true, map[row.ShapeID]definition{}, l.created || created != nil
	l.files, l.next = append(l.files, file{number: l.next}), l.next+1
	l.mu.Unlock()
	if !l.write(format.Header()) {
		_ = os.Remove(created.Name()) // Or a full disk would lose an inode to each try.
		l.mu.Lock()
		l.files = slices.DeleteFunc(l.files, func(f file) bool { return f.number == l.next-1 })
		l.mu.Unlock()
		l.createFile()
	}
}

// RetryDisk has the next append try a disk that has failed, without the usual pause.
func (l *Log) RetryDisk() {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.failedAt = time.Time{}
}

// makeDir leaves the directory's parents alone, as someone may be about to put a copy in their place.
func (l *Log) makeDir() error {
	if err := os.Mkdir(l.dir, 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (l *Log) closeFile() {
	end := append(segment.Begin(nil), recordEnd)
	segment.Seal(end)
	if !l.open || !l.write(end) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writing != nil {
		l.unsynced = append(l.unsynced, l.writing)
	}
	l.writing, l.open = nil, false
}

// Cut ends the current file, so that it can go once the followers are past it, and returns the log's end.
func (l *Log) Cut() Position {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.closeFile()
	return l.end()
}

// fileBytes keeps files small beside the least limit, as whole files are what is dropped.
func (l *Log) fileBytes() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := int64(maxFileBytes)
	if l.failure != nil {
		size = maxMemoryBytes / 8
	}
	for _, c := range l.cursors {
		size = min(size, c.limit/8)
	}
	return max(size, minFileBytes)
}

func (l *Log) end() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.endLocked()
}

func (l *Log) endLocked() Position {
	if !l.open {
		return Position{File: l.next}
	}
	last := l.files[len(l.files)-1]
	return Position{last.number, last.size}
}

// boundMemory drops the oldest files that are in memory.
func (l *Log) boundMemory() {
	var held int64
	for i, f := range slices.Backward(l.files) {
		if held += int64(len(f.memory)); held > maxMemoryBytes && f.memory != nil && i < len(l.files)-1 {
			for _, c := range l.cursors {
				c.dropped += f.after(c.committed)
			}
			l.files = slices.Delete(l.files, i, i+1)
		}
	}
}

// after returns how many of the file's bytes come after a position.
func (f file) after(p Position) int64 {
	switch {
	case f.number < p.File:
		return 0
	case f.number == p.File:
		return max(f.size-p.Offset, 0)
	}
	return f.size
}

// Tend makes what has been appended outlive a power cut, saves the cursors and removes what
// every follower is past. It returns why the disk cannot be written, if it cannot.
func (l *Log) Tend() error {
	l.tendMu.Lock()
	defer l.tendMu.Unlock()
	l.mu.Lock()
	l.enforceLimits()
	closed, writing, dirty, created, failure := l.unsynced, l.writing, l.dirty, l.created, l.failure
	l.unsynced, l.dirty, l.created = nil, false, false
	l.mu.Unlock()
	var err error
	for _, f := range closed {
		err = errors.Join(err, f.Sync(), f.Close())
	}
	if dirty && writing != nil {
		err = errors.Join(err, writing.Sync())
	}
	if created {
		err = errors.Join(err, disk.SyncDir(l.dir))
	}
	passed := l.takePassed()
	err = errors.Join(err, l.saveCursors(true))
	for _, f := range passed {
		if removal := os.Remove(l.path(f.number)); f.memory == nil && !errors.Is(removal, fs.ErrNotExist) {
			err = errors.Join(err, removal)
		}
	}
	return cmp.Or(failure, err)
}

// Lost reports, once for each, whether a file has been removed, cut short or replaced by a
// copy. Until the next Cut, appends may then go where no later run will find them.
func (l *Log) Lost() (lost bool) {
	l.tendMu.Lock()
	defer l.tendMu.Unlock()
	l.mu.Lock()
	files, writing := slices.Clone(l.files), l.writing
	l.mu.Unlock()
	for i, f := range files {
		if f.memory != nil || f.lost || f.size == 0 {
			continue
		}
		found, err := os.Stat(l.path(f.number))
		gone := errors.Is(err, fs.ErrNotExist) || err == nil && found.Size() < f.size
		if err == nil && writing != nil && i == len(files)-1 {
			held, err := writing.Stat()
			gone = gone || err == nil && !os.SameFile(held, found)
		}
		if gone {
			l.mu.Lock()
			l.files[slices.IndexFunc(l.files, func(each file) bool { return each.number == f.number })].lost = true
			lost, l.unsaved = true, true
			l.mu.Unlock()
		}
	}
	return lost
}

func (l *Log) takePassed() []file {
	l.mu.Lock()
	defer l.mu.Unlock()
	needed := l.endLocked()
	for _, c := range l.cursors {
		if c.committed.Compare(needed) < 0 {
			needed = c.committed
		}
	}
	count := 0
	for count < len(l.files)-oneIf(l.open) && l.files[count].after(needed) == 0 {
		count++
	}
	passed := slices.Clone(l.files[:count])
	l.files = slices.Delete(l.files, 0, count)
	return passed
}

// Bytes returns the log's size on disk.
func (l *Log) Bytes() (bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.files {
		bytes += f.size - int64(len(f.memory))
	}
	return bytes
}

// CopyTo fills a new directory with the log as it is now.
func (l *Log) CopyTo(dir string) error {
	l.Cut()
	l.tendMu.Lock()
	defer l.tendMu.Unlock()
	l.mu.Lock()
	files := slices.Clone(l.files[:len(l.files)-oneIf(l.open)])
	l.mu.Unlock()
	cursors, err := os.ReadFile(l.cursorsPath())
	if err == nil {
		err = disk.Replace(filepath.Join(dir, filepath.Base(l.cursorsPath())), cursors)
	}
	for _, f := range files {
		if path := l.path(f.number); err == nil && f.memory == nil {
			err = os.Link(path, filepath.Join(dir, filepath.Base(path)))
		}
	}
	return err
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Close syncs the log.
func (l *Log) Close() error {
	l.Cut()
	return l.Tend()
}
