package rrdstore

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The journal and the redo log are numbered files of checksummed records.
// docs/storage.md gives them byte by byte.
const (
	logMagic   = "GNGLLOG"
	logVersion = 2
	frameSize  = 8 // a record's length and checksum
)

// ErrVersion means that a later release left a journal that this one cannot read.
var ErrVersion = errors.New("written by a later release; start that release and stop it cleanly, or remove the file and lose its samples")

// beginRecord appends room for a frame, which sealRecord fills once the fields follow.
func beginRecord(b []byte, kind byte) []byte { return append(b, 0, 0, 0, 0, 0, 0, 0, 0, kind) }

func sealRecord(record []byte) {
	binary.LittleEndian.PutUint32(record, uint32(len(record)-frameSize))
	binary.LittleEndian.PutUint32(record[4:], crc32.ChecksumIEEE(record[frameSize:]))
}

// logFiles is one log. It does no locking.
type logFiles struct {
	disk      disk
	dir, name string
	numbers   []uint64 // of the files on disk, ascending
	next      uint64
	current   *segment // nil before begin, and after a failure
}

// segment is the file being appended to.
type segment struct {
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
func (l *logFiles) create(dir descriptor, number uint64) (*segment, error) {
	fd, err := l.disk.open(l.path(number), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	s := &segment{fd: fd, number: number}
	if err = s.append(l.disk, append([]byte(logMagic), logVersion)); err == nil {
		err = l.disk.sync(dir)
	}
	if err != nil {
		l.discard(s)
		return nil, err
	}
	return s, nil
}

func (l *logFiles) discard(s *segment) {
	s.fd.close()
	_ = l.disk.remove(l.path(s.number))
}

func (l *logFiles) adopt(s *segment) {
	l.current, l.numbers, l.next = s, append(l.numbers, s.number), s.number+1
}

func (s *segment) append(disk disk, b []byte) error {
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

// readLog visits the sound records of a file, and returns the bytes that were not in one.
func readLog(path string, visit func(kind byte, fields *decoder)) (lost int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	lost, err = readRecords(bufio.NewReaderSize(file, 64<<10), info.Size(), visit)
	if err != nil {
		err = &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return lost, err
}

func readRecords(r io.Reader, left int64, visit func(kind byte, fields *decoder)) (lost int64, err error) {
	var frame [frameSize]byte
	if left < frameSize {
		return left, nil
	}
	if _, err := io.ReadFull(r, frame[:]); err != nil {
		return 0, err
	}
	if string(frame[:len(logMagic)]) == logMagic && frame[len(logMagic)] > logVersion {
		return 0, ErrVersion
	}
	var record []byte
	for left -= frameSize; left > frameSize; {
		if _, err := io.ReadFull(r, frame[:]); err != nil {
			return 0, err
		}
		length := int64(binary.LittleEndian.Uint32(frame[:]))
		if length == 0 || length > left-frameSize {
			break
		}
		record = slices.Grow(record[:0], int(length))[:length]
		if _, err := io.ReadFull(r, record); err != nil {
			return 0, err
		}
		left -= frameSize + length
		if crc32.ChecksumIEEE(record) != binary.LittleEndian.Uint32(frame[4:]) {
			lost += frameSize + length
			continue
		}
		visit(record[0], &decoder{rest: record[1:]})
	}
	return lost + left, nil
}
