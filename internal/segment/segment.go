// Package segment is the format of gmetad's append-only files: a header that names
// the format and its version, and then checksummed records. A reader finds its way
// past damage, which therefore costs only the records that it touches.
// docs/contributing/rrd-format.md gives the bytes.
package segment

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
)

// The sizes of a file's header, and of the length and checksum before each record.
const (
	HeaderSize = 8
	FrameSize  = 8
)

// ErrVersion means that a file is of a later version than its reader.
var ErrVersion = errors.New("written by a later release")

// Format is one kind of file.
type Format struct {
	Magic string // seven bytes
	// Version has an odd number of bits set (1, 2, 4, 7, 8 and so on), so that
	// a flipped bit does not pass for a later release and stop gmetad.
	Version byte
}

// Header returns what a file begins with.
func (f Format) Header() []byte { return append([]byte(f.Magic), f.Version) }

// Check refuses a later version. A damaged header passes, as records are checked one by one.
func (f Format) Check(file io.ReaderAt) error {
	var header [HeaderSize]byte
	_, _ = file.ReadAt(header[:], 0)
	version := header[len(f.Magic)]
	if string(header[:len(f.Magic)]) == f.Magic && version > f.Version && bits.OnesCount8(version)%2 == 1 {
		return ErrVersion
	}
	return nil
}

// Begin appends room for a frame. The record follows, and then Seal.
func Begin(b []byte) []byte { return append(b, make([]byte, FrameSize)...) }

// Seal fills in the frame at the start of b, for the rest of b, which must not be empty.
func Seal(b []byte) {
	binary.LittleEndian.PutUint32(b, uint32(len(b)-FrameSize))
	binary.LittleEndian.PutUint32(b[4:], crc32.ChecksumIEEE(b[FrameSize:]))
}

// Reader reads records into a buffer that it reuses.
type Reader struct{ record []byte }

// Next returns the first sound record between offset and end, and where its frame
// starts. What lies before that is damaged. If there is none, the record is nil and start is end.
func (r *Reader) Next(file io.ReaderAt, offset, end int64) (record []byte, start int64, err error) {
	var frame [FrameSize]byte
	if end-offset <= FrameSize {
		return nil, end, nil
	}
	if err := readAt(file, frame[:], offset); err != nil {
		return nil, offset, err
	}
	if length, checksum := parseFrame(frame[:]); length > 0 && length <= end-offset-FrameSize {
		r.record = slices.Grow(r.record[:0], int(length))[:length]
		if err := readAt(file, r.record, offset+FrameSize); err != nil {
			return nil, offset, err
		}
		if crc32.ChecksumIEEE(r.record) == checksum {
			return r.record, offset, nil
		}
	}
	// The window grows until it holds the damage and one whole record.
	for size := int64(64 << 10); ; size *= 2 {
		window := make([]byte, min(size, end-offset))
		if err := readAt(file, window, offset); err != nil {
			return nil, offset, err
		}
		if record, at := search(window); record != nil {
			return record, offset + int64(at), nil
		}
		if size >= end-offset {
			return nil, end, nil
		}
	}
}

func readAt(file io.ReaderAt, b []byte, offset int64) error {
	if n, err := file.ReadAt(b, offset); n < len(b) {
		return err
	}
	return nil
}

func parseFrame(frame []byte) (length int64, checksum uint32) {
	return int64(binary.LittleEndian.Uint32(frame)), binary.LittleEndian.Uint32(frame[4:])
}

// Cut returns the record at the start of data and what follows it, if it is sound. It
// suits a file in memory whose records mean nothing once an earlier one is lost.
func Cut(data []byte) (record, rest []byte, ok bool) {
	if len(data) <= FrameSize {
		return nil, nil, false
	}
	length, checksum := parseFrame(data)
	if data = data[FrameSize:]; length == 0 || length > int64(len(data)) || crc32.ChecksumIEEE(data[:length]) != checksum {
		return nil, nil, false
	}
	return data[:length], data[length:], true
}

// Unseal returns the record in a frame whose place and size are known, or nil if it is damaged.
func Unseal(framed []byte) []byte {
	if len(framed) <= FrameSize {
		return nil
	}
	record := framed[FrameSize:]
	if length, checksum := parseFrame(framed); length != int64(len(record)) || crc32.ChecksumIEEE(record) != checksum {
		return nil
	}
	return record
}
