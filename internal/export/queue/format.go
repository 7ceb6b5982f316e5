package queue

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/ganglion/ganglion/internal/segment"
)

// The files are described byte by byte in docs/exports.md.
var format = segment.Format{Magic: "GNGLRWQ", Version: 1}

const (
	headerSize = int64(segment.HeaderSize)
	cursorSize = 20

	// MaxRecord is the size of the largest record that can be read back.
	MaxRecord = 8 << 20
)

func appendFrame(out, record []byte) []byte {
	start := len(out)
	out = slices.Grow(segment.Begin(out), s2.MaxEncodedLen(len(record)))
	out = out[:len(out)+len(s2.EncodeSnappy(out[len(out):cap(out)], record))]
	segment.Seal(out[start:])
	return out
}

// frameReader reads frames into buffers that it reuses.
type frameReader struct {
	frames segment.Reader
	record []byte
}

// read returns the first sound record from offset on, or nil. size is the bytes
// passed, of which some may have been damaged or unreadable.
func (r *frameReader) read(from io.ReaderAt, offset, end int64) (record []byte, size, damaged int64) {
	packed, start, _ := r.frames.Next(from, offset, end)
	if packed == nil {
		return nil, end - offset, end - offset
	}
	size = start - offset + segment.FrameSize + int64(len(packed))
	if unpacked, err := s2.DecodedLen(packed); err != nil || unpacked > MaxRecord {
		return nil, size, size
	}
	record, err := s2.Decode(r.record[:cap(r.record)], packed)
	if err != nil {
		return nil, size, size
	}
	r.record = record
	return record, size, start - offset
}

// position is a place in the queue.
type position struct {
	segment uint64
	offset  int64
}

func (p position) encode() []byte {
	out := binary.LittleEndian.AppendUint64(make([]byte, 0, cursorSize), p.segment)
	out = binary.LittleEndian.AppendUint64(out, uint64(p.offset))
	return binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
}

// decodePosition returns the very start if the cursor is damaged, which repeats
// records and loses none.
func decodePosition(data [cursorSize]byte) position {
	if crc32.ChecksumIEEE(data[:16]) != binary.LittleEndian.Uint32(data[16:]) {
		return position{}
	}
	return position{binary.LittleEndian.Uint64(data[:]), int64(binary.LittleEndian.Uint64(data[8:]))}
}
