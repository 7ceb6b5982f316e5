package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ganglion/ganglion/internal/segment"
)

var cursorsFormat = segment.Format{Magic: "GNGLCUR", Version: 1}

// cursor is what the log keeps for a follower, whether or not that is running.
type cursor struct {
	committed        Position
	limit            int64 // bytes that it may fall behind
	dropped, damaged int64
	wake             chan struct{}
}

func newCursor(at Position, limit int64) *cursor {
	return &cursor{committed: at, limit: limit, wake: make(chan struct{}, 1)}
}

func (c *cursor) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (l *Log) cursorsPath() string { return filepath.Join(l.dir, "cursors") }

func (l *Log) loadCursors() error {
	content, err := os.ReadFile(l.cursorsPath())
	if err != nil && (errors.Is(err, fs.ErrNotExist) || len(l.files) == 0) {
		l.fromStart = len(l.files) > 0
		return nil
	} else if err != nil {
		return err
	}
	file := bytes.NewReader(content)
	if err := cursorsFormat.Check(file); err != nil {
		return fmt.Errorf("%s: %w", l.cursorsPath(), err)
	}
	record, _, _ := new(segment.Reader).Next(file, segment.HeaderSize, file.Size())
	in := segment.Fields{Rest: record}
	for range in.Count(len(record)) {
		name, c := string(in.Bytes()), newCursor(Position{in.Uint(), int64(in.Uint())}, int64(in.Uint()))
		l.cursors[name], l.next = c, max(l.next, c.committed.File+1)
	}
	if l.fromStart = in.Failed; in.Failed {
		clear(l.cursors)
	}
	return nil
}

// saveCursors writes them in place, which is cheap and works on a full disk. They fit in one sector.
func (l *Log) saveCursors(durably bool) error {
	l.saveMu.Lock()
	defer l.saveMu.Unlock()
	content := l.changedCursors()
	var err error
	if content != nil && l.saved == nil {
		if err = l.makeDir(); err == nil {
			l.saved, err = os.OpenFile(l.cursorsPath(), os.O_WRONLY|os.O_CREATE, 0o644)
		}
	}
	if content != nil && err == nil {
		_, err = l.saved.WriteAt(content, 0)
	}
	if err == nil && durably && l.saved != nil {
		err = errors.Join(l.saved.Sync(), l.saved.Close())
		l.saved = nil
	}
	if err != nil {
		l.mu.Lock()
		l.unsaved = true
		l.mu.Unlock()
	}
	return err
}

// changedCursors returns the file's new content, or nil if it is up to date.
func (l *Log) changedCursors() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.unsaved {
		return nil
	}
	record := binary.AppendUvarint(segment.Begin(nil), uint64(len(l.cursors)))
	for _, name := range slices.Sorted(maps.Keys(l.cursors)) {
		c := l.cursors[name]
		record = segment.AppendString(record, name)
		for _, number := range []uint64{c.committed.File, uint64(c.committed.Offset), uint64(c.limit)} {
			record = binary.AppendUvarint(record, number)
		}
	}
	segment.Seal(record)
	l.unsaved = false
	return slices.Concat(cursorsFormat.Header(), record, record)
}

// waiting needs mu.
func (l *Log) waiting(c *cursor) (bytes int64) {
	for _, f := range l.files {
		bytes += f.after(c.committed)
	}
	return bytes
}

// enforceLimits moves on the followers that are too far behind, by whole files. It needs mu.
func (l *Log) enforceLimits() {
	for _, c := range l.cursors {
		excess := l.waiting(c) - c.limit
		for i := 0; excess > 0 && i < len(l.files)-1; i++ {
			if skipped := l.files[i].after(c.committed); skipped > 0 {
				c.committed, c.dropped, excess, l.unsaved = Position{File: l.files[i].number + 1}, c.dropped+skipped, excess-skipped, true
			}
		}
	}
}
