package rrdstore

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/segment"
)

// The journal and the redo log are numbered files of checksummed records.
// docs/contributing/rrd-format.md gives them byte by byte.
var logFormat = segment.Format{Magic: "GNGLLOG", Version: 2}

// ErrVersion means that a later release left a journal that this one cannot read.
var ErrVersion = fmt.Errorf("%w; start that release and stop it cleanly, or remove the file and lose its samples", segment.ErrVersion)

// beginRecord begins a record, which is sealed once its fields follow.
func beginRecord(b []byte, kind byte) []byte { return append(segment.Begin(b), kind) }

// logFiles is one log. It does no locking.
type logFiles struct {
	disk      disk
	dir, name string
	numbers   []uint64 // of the files on disk, ascending
	next      uint64
	current   *logFile // nil before begin, and after a failure
}

// logFile is the file being appended to.
type logFile struct {
	fd     descriptor
	number uint64
	size   int64
}

func (l *logFiles) path(number uint64) string {
	return filepath.Join(l.dir, fmt.Sprintf("%s-%010d", l.name, number))
}

// scan finds the files that an earlier run left.
func (l *logFiles) scan() error {
	entries, err := os.ReadDir(l.dir)
	l.numbers = nil
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), l.name+"-"); ok {
			if number, err := strconv.ParseUint(digits, 10, 63); err == nil && filepath.Base(l.path(number)) == entry.Name() {
				l.numbers, l.next = append(l.numbers, number), max(l.next, number+1)
			}
		}
	}
	slices.Sort(l.numbers)
	return err
}

// create makes the next file, empty, with a durable name.
func (l *logFiles) create(dir descriptor, number uint64) (*logFile, error) {
	fd, err := l.disk.open(l.path(number), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	s := &logFile{fd: fd, number: number}
	if err = s.append(l.disk, logFormat.Header()); err == nil {
		err = l.disk.sync(dir)
	}
	if err != nil {
		l.discard(s)
		return nil, err
	}
	return s, nil
}

func (l *logFiles) discard(s *logFile) {
	s.fd.close()
	_ = l.disk.remove(l.path(s.number))
}

func (l *logFiles) adopt(s *logFile) {
	l.current, l.numbers, l.next = s, append(l.numbers, s.number), s.number+1
}

func (s *logFile) append(disk disk, b []byte) error {
	if err := disk.write(s.fd, b, s.size); err != nil {
		return err
	}
	s.size += int64(len(b))
	return nil
}

// end closes the current file. The next record goes to a new one.
func (l *logFiles) end() {
	if l.current != nil {
		l.current.fd.close()
		l.current = nil
	}
}

// takeBefore forgets the files numbered below limit, and returns their paths.
func (l *logFiles) takeBefore(limit uint64) (paths []string) {
	for len(l.numbers) > 0 && l.numbers[0] < limit {
		paths, l.numbers = append(paths, l.path(l.numbers[0])), l.numbers[1:]
	}
	return paths
}

// loss is the bytes of a log that were in no sound record.
type loss struct {
	damaged int64 // before one that is sound
	torn    int64 // at the end, as a loss of power leaves it
}

// readLog visits the sound records of a file.
func readLog(path string, visit func(kind byte, fields *decoder)) (lost loss, err error) {
	file, err := os.Open(path)
	if err != nil {
		return lost, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return lost, err
	}
	if logFormat.Check(file) != nil {
		return lost, &fs.PathError{Op: "read", Path: path, Err: ErrVersion}
	}
	var reader segment.Reader
	for offset := int64(segment.HeaderSize); offset < info.Size(); {
		record, start, err := reader.Next(file, offset, info.Size())
		if record == nil {
			lost.torn = start - offset
			return lost, err
		}
		lost.damaged += start - offset
		offset = start + segment.FrameSize + int64(len(record))
		visit(record[0], new(decode(record[1:])))
	}
	return lost, nil
}
