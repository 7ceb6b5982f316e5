package statelog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ganglion/ganglion/internal/disk"
)

const (
	nameFormat = "%08d-%d.log" // serial, start
	// markEvery is how many quiet seconds may pass before the header says so. A
	// crash turns that many at most into a gap.
	markEvery = 15
)

// Open reads the history in a directory, which the first Flush creates. The
// latest values are those that the last run left.
func Open(dir string, limits Limits) (*Log, error) {
	l := &Log{dir: dir, limits: limits, values: map[string][]byte{}, changedAt: map[string]int64{}, damaged: map[string]error{}}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		s := &segment{}
		_, err := fmt.Sscanf(entry.Name(), nameFormat, &s.serial, &s.start)
		if err != nil || filepath.Base(l.path(s)) != entry.Name() {
			continue
		}
		l.serial = max(l.serial, s.serial)
		if s.header, err = readHeader(l.path(s)); err != nil {
			l.damaged[l.path(s)] = err
			continue
		}
		s.stored = s.header
		l.segments = append(l.segments, s)
	}
	slices.SortFunc(l.segments, func(a, b *segment) int { return cmp.Compare(a.serial, b.serial) })
	l.restoreValues()
	return l, nil
}

func (l *Log) path(s *segment) string {
	return filepath.Join(l.dir, fmt.Sprintf(nameFormat, s.serial, s.start))
}

func readHeader(path string) (header, error) {
	file, err := os.Open(path)
	if err != nil {
		return header{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, headerSize))
	if err != nil {
		return header{}, err
	}
	h, err := decodeHeader(data)
	if errors.Is(err, errDamaged) {
		return salvageHeader(path)
	}
	return h, err
}

// salvageHeader stands in for a header that a crash left torn or unwritten: the
// segment is good as far as its frames are.
func salvageHeader(path string) (header, error) {
	frames, err := readStored(path)
	var h header
	for rest := frames; ; {
		f, after, damage := cutFrame(rest)
		if damage != nil {
			return h, err
		}
		rest = after
		h = header{end: max(h.end, f.time+1), size: int64(headerSize + len(frames) - len(rest))}
	}
}

func (l *Log) restoreValues() {
	for _, s := range slices.Backward(l.segments) {
		known := l.replay(*s, s.end, func(_ int64, records []byte) {
			for key, value := range eachRecord(records) {
				setValue(l.values, string(key), bytes.Clone(value))
			}
		})
		if known > s.start {
			break
		}
	}
}

// Flush writes what is committed, and deletes what is past the limits. After an
// error it can be called again. When nothing changed it only moves the end time
// in the header, and that only every few seconds unless this is the last call.
func (l *Log) Flush(last bool) error {
	// Expiry comes first, as it may make the room that writing needs.
	expiry := l.expire()
	l.mu.Lock()
	segments, active := slices.Clone(l.segments), l.active
	l.mu.Unlock()
	for _, s := range segments {
		if err := l.flushSegment(s, last || s != active); err != nil {
			return err
		}
	}
	return expiry
}

func (l *Log) flushSegment(s *segment, final bool) error {
	l.mu.Lock()
	seen := *s
	l.mu.Unlock()
	if seen.frames == nil {
		return nil
	}
	due := seen.size > seen.stored.size || seen.end >= seen.stored.end+markEvery || (final && seen.header != seen.stored)
	if due {
		if err := l.write(&seen, final); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if due {
		s.stored = seen.header
	}
	if s.frames == nil { // shed during the write
		s.header = s.stored
	}
	if s != l.active && s.header == s.stored {
		s.frames = nil
	}
	return nil
}

func (l *Log) write(s *segment, final bool) error {
	if err := disk.MakeDir(l.dir); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path(s), os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// A file that somebody removed or cut short is made whole again.
	offset := s.stored.size
	if offset == 0 || info.Size() < offset {
		offset = headerSize
	}
	fresh := s.frames[offset-headerSize:]
	if len(fresh) > 0 {
		if err := writeAt(file, fresh, offset, true); err != nil {
			return err
		}
	}
	if err := writeAt(file, s.encode(), 0, final || len(fresh) > 0); err != nil {
		return err
	}
	if offset == headerSize {
		_ = disk.SyncDir(l.dir) // not every file system can
	}
	return nil
}

func writeAt(file *os.File, data []byte, offset int64, sync bool) error {
	if _, err := file.WriteAt(data, offset); err != nil || !sync {
		return err
	}
	return file.Sync()
}

// expire deletes the oldest segments. It counts the seconds that newer segments
// cover and not the calendar, so that a wrong clock cannot erase history.
func (l *Log) expire() error {
	l.mu.Lock()
	var seconds, size int64
	keep := len(l.segments)
	for keep > 0 && seconds < l.limits.Retention && size < l.limits.MaxBytes {
		keep--
		seconds += max(0, l.segments[keep].end-l.segments[keep].start)
		size += l.segments[keep].size
	}
	expired := l.segments[:keep]
	l.segments = l.segments[keep:]
	for _, s := range expired {
		delete(l.damaged, l.path(s))
	}
	l.mu.Unlock()
	var failure error
	for _, s := range expired {
		if err := os.Remove(l.path(s)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			failure = err
		}
	}
	return failure
}
