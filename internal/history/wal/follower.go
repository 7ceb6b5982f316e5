package wal

import (
	"bytes"
	"io"
	"math"
	"os"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/segment"
)

// Unlimited lets a follower fall behind by any amount.
const Unlimited = math.MaxInt64

// Follower reads the log in order. Next, Position, Rewind and Close serve one
// goroutine at a time, and the rest are safe for concurrent use.
type Follower struct {
	// WithAmendments may be set before the first Next.
	WithAmendments bool

	log     *Log
	cursor  *cursor
	resumed bool

	position Position
	// scanned is how far into its file it has read. After a jump it reads from the top again, for the shapes.
	scanned Position
	shapes  map[uint64]*row.Shape
	opened  *os.File
	reader  segment.Reader
	plain   []byte
}

// FollowerStats are bytes of the log.
type FollowerStats struct {
	Waiting int64 // after its last Commit
	Dropped int64 // given up because it was too far behind
	Damaged int64 // skipped because they could not be read
}

// Follow resumes the named follower from its last Commit. A new one begins at the log's end.
func (l *Log) Follow(name string, limit int64) *Follower {
	l.mu.Lock()
	c, resumed := l.cursors[name]
	if !resumed {
		if c = newCursor(l.endLocked(), limit); l.fromStart {
			c.committed, resumed = Position{}, true
		}
		l.cursors[name], l.unsaved = c, true
	}
	l.unsaved, c.limit = l.unsaved || c.limit != limit, limit
	f := &Follower{log: l, cursor: c, resumed: resumed, position: c.committed}
	l.mu.Unlock()
	_ = l.saveCursors(false) // Tend tries again, and reports it.
	c.signal()
	return f
}

// Unfollow forgets a follower that has been turned off, so that the log is not kept for it.
func (l *Log) Unfollow(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cursors[name] != nil {
		delete(l.cursors, name)
		l.unsaved = true
	}
}

// Resumed reports whether the follower carries on from an earlier run.
func (f *Follower) Resumed() bool { return f.resumed }

// Wake receives a value when there may be more to read.
func (f *Follower) Wake() <-chan struct{} { return f.cursor.wake }

// Position returns the place after the last batch that Next gave.
func (f *Follower) Position() Position { return f.position }

// Commit says that all before a position has been dealt with.
func (f *Follower) Commit(p Position) {
	f.log.mu.Lock()
	if p.Compare(f.cursor.committed) > 0 {
		f.cursor.committed, f.log.unsaved = p, true
	}
	f.log.mu.Unlock()
	_ = f.log.saveCursors(false) // Tend tries again, and reports it.
}

// Rewind goes back to the last Commit.
func (f *Follower) Rewind() {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	f.position = f.cursor.committed
	f.cursor.signal()
}

// SetLimit changes how many bytes it may fall behind before the oldest are dropped.
func (f *Follower) SetLimit(limit int64) {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	f.cursor.limit, f.log.unsaved = limit, true
}

// Stats says how it stands.
func (f *Follower) Stats() FollowerStats {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	return FollowerStats{f.log.waiting(f.cursor), f.cursor.dropped, f.cursor.damaged}
}

// Close keeps its cursor, for the next Follow.
func (f *Follower) Close() {
	if f.opened != nil {
		_ = f.opened.Close()
	}
	f.opened, f.scanned = nil, Position{}
}

// Next returns the next batch, or false at the log's end. It never waits for more.
func (f *Follower) Next() (*row.Batch, bool) {
	for {
		current, found := f.locate()
		if !found {
			return nil, false
		}
		record, skipped, err := f.read(current)
		if err != nil {
			return nil, false // The next Wake tries again.
		}
		if f.scanned.Offset <= f.position.Offset {
			f.define(record)
			continue
		}
		f.position = f.scanned
		var batch *row.Batch
		if len(record) > 0 && (record[0] == recordBatch || record[0] == recordAmendment && f.WithAmendments) {
			if batch, err = f.decode(record[1:]); err != nil {
				skipped += int64(len(record))
			}
		}
		f.define(record)
		if skipped > 0 {
			f.log.mu.Lock()
			f.cursor.damaged += skipped
			f.log.mu.Unlock()
		}
		if batch != nil {
			return batch, true
		}
	}
}

func (f *Follower) decode(packed []byte) (_ *row.Batch, err error) {
	if f.plain, err = s2.Decode(f.plain[:cap(f.plain)], packed); err != nil {
		return nil, err
	}
	return row.DecodeBatch(f.plain, func(number uint64) *row.Shape { return f.shapes[number] })
}

// locate returns the file with the next record, and moves to it.
func (f *Follower) locate() (_ file, found bool) {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	if f.position.Compare(f.cursor.committed) < 0 {
		f.position = f.cursor.committed
	}
	at := slices.IndexFunc(f.log.files, func(each file) bool { return each.after(f.position) > 0 && each.size > segment.HeaderSize })
	if at < 0 {
		return file{}, false
	}
	current := f.log.files[at]
	if current.number != f.position.File {
		f.position = Position{File: current.number}
	}
	return current, true
}

// read returns the file's next sound record, and the bytes of damage before it. What
// follows the last sound record is a write that a crash cut short, and not damage.
func (f *Follower) read(current file) (record []byte, skipped int64, err error) {
	if f.scanned.File != current.number || f.scanned.Offset > max(f.position.Offset, segment.HeaderSize) {
		f.Close()
		if current.memory == nil {
			if f.opened, err = os.Open(f.log.path(current.number)); err != nil && !os.IsNotExist(err) {
				return nil, 0, err
			}
		}
		f.scanned, f.shapes = Position{current.number, segment.HeaderSize}, map[uint64]*row.Shape{}
	}
	var content io.ReaderAt = f.opened
	if current.memory != nil {
		content = bytes.NewReader(current.memory)
	}
	from := f.scanned.Offset
	record, start, err := f.reader.Next(content, from, current.size)
	if f.scanned.Offset = current.size; err != nil {
		return nil, current.size - from, nil //nolint:nilerr // It is counted as damage, or the follower would be stuck.
	} else if record == nil {
		return nil, 0, nil
	}
	f.scanned.Offset = start + segment.FrameSize + int64(len(record))
	return record, start - from, nil
}

func (f *Follower) define(record []byte) {
	in := segment.Fields{Rest: record}
	if in.Byte() != recordShape {
		return
	}
	if number := in.Uint(); f.shapes[number] == nil {
		f.shapes[number], _ = row.DecodeShape(in.Rest) // Without it, its batches count as damaged.
	}
}
