package queue

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// The files are described byte by byte in docs/exports.md.
const (
	magic      = "GNGLRWQ"
	version    = 1
	headerSize = int64(len(magic) + 1)
	frameSize  = 8 // a record's length and checksum
	cursorSize = 20

	// MaxRecord is the size of the largest record that can be read back.
	MaxRecord = 8 << 20
)

var errDamaged = errors.New("a record is damaged")

func appendFrame(out, record []byte) []byte {
	out = slices.Grow(out, frameSize+s2.MaxEncodedLen(len(record)))
	frame := out[len(out):cap(out)]
	packed := s2.EncodeSnappy(frame[frameSize:], record)
	binary.LittleEndian.PutUint32(frame, uint32(len(packed)))
	binary.LittleEndian.PutUint32(frame[4:], crc32.ChecksumIEEE(packed))
	return out[:len(out)+frameSize+len(packed)]
}

// frameReader reads frames into buffers that it reuses.
type frameReader struct{ packed, record []byte }

// read returns the record at offset, and the bytes that it took. If it is
// damaged, those are the bytes to skip: all up to end, if its length is unusable.
func (r *frameReader) read(from io.ReaderAt, offset, end int64) (record []byte, size int64, err error) {
	var frame [frameSize]byte
	if _, err := from.ReadAt(frame[:], offset); err != nil {
		return nil, end - offset, err
	}
	length := int64(binary.LittleEndian.Uint32(frame[:]))
	if size = frameSize + length; length == 0 || length > 2*MaxRecord || size > end-offset {
		return nil, end - offset, errDamaged
	}
	r.packed = slices.Grow(r.packed[:0], int(length))[:length]
	if _, err := from.ReadAt(r.packed, offset+frameSize); err != nil {
		return nil, end - offset, err
	}
	unpacked, err := s2.DecodedLen(r.packed)
	if err != nil || unpacked > MaxRecord || crc32.ChecksumIEEE(r.packed) != binary.LittleEndian.Uint32(frame[4:]) {
		return nil, size, errDamaged
	}
	r.record, err = s2.Decode(r.record[:cap(r.record)], r.packed)
	return r.record, size, err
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
