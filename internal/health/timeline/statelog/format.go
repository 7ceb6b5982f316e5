package statelog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"

	"github.com/klauspost/compress/snappy"
)

// The bytes of a segment file are described in docs/health-history.md.
const (
	magic           = "GHLG"
	formatVersion   = 2 // in version 1, frames were in order of time
	headerSize      = 28
	frameHeaderSize = 16
	// maxExpansion is above what Snappy can achieve, so a frame that claims
	// more is damaged and is refused before memory is set aside for it.
	maxExpansion = 32
)

var errDamaged = errors.New("the checksum does not match")

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

// header commits a segment: it is rewritten only after the frames are on disk.
type header struct {
	end  int64 // the first second that the segment does not vouch for
	size int64 // committed bytes, the header included
}

func (h header) encode() []byte {
	out := binary.LittleEndian.AppendUint32([]byte(magic), formatVersion)
	out = binary.LittleEndian.AppendUint64(out, uint64(h.end))
	out = binary.LittleEndian.AppendUint64(out, uint64(h.size))
	return binary.LittleEndian.AppendUint32(out, checksum(out))
}

func decodeHeader(data []byte) (header, error) {
	if len(data) < headerSize || string(data[:4]) != magic ||
		checksum(data[:24]) != binary.LittleEndian.Uint32(data[24:]) {
		return header{}, errDamaged
	}
	if version := binary.LittleEndian.Uint32(data[4:]); version > formatVersion {
		return header{}, fmt.Errorf("it has format %d, from a later release", version)
	}
	h := header{end: int64(binary.LittleEndian.Uint64(data[8:])), size: int64(binary.LittleEndian.Uint64(data[16:]))}
	if h.size < headerSize {
		return header{}, errDamaged
	}
	return h, nil
}

// appendRecord adds one key and its value. An empty value removes the key.
func appendRecord(records []byte, key string, value []byte) []byte {
	records = append(binary.AppendUvarint(records, uint64(len(key))), key...)
	return append(binary.AppendUvarint(records, uint64(len(value))), value...)
}

func eachRecord(records []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for {
			key, rest, hasKey := cutField(records)
			value, rest, hasValue := cutField(rest)
			if !hasKey || !hasValue || !yield(key, value) {
				return
			}
			records = rest
		}
	}
}

func cutField(data []byte) (field, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, false
	}
	return data[n : n+int(size)], data[n+int(size):], true
}

// appendFrame adds the records of one moment, which are read whole or not at all.
func appendFrame(data []byte, time int64, records []byte) []byte {
	packed := snappy.Encode(nil, records)
	start := len(data)
	data = binary.LittleEndian.AppendUint32(data, 0)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(packed)))
	data = binary.LittleEndian.AppendUint64(data, uint64(time))
	data = append(data, packed...)
	binary.LittleEndian.PutUint32(data[start:], checksum(data[start+4:]))
	return data
}

// frame is the packed records of one moment.
type frame struct {
	time   int64
	packed []byte
}

// cutFrame checks the first frame, and returns it and what follows.
func cutFrame(data []byte) (frame, []byte, error) {
	if len(data) < frameHeaderSize {
		return frame{}, nil, errDamaged
	}
	size := frameHeaderSize + int64(binary.LittleEndian.Uint32(data[4:]))
	if size > int64(len(data)) || checksum(data[4:size]) != binary.LittleEndian.Uint32(data) {
		return frame{}, nil, errDamaged
	}
	return frame{int64(binary.LittleEndian.Uint64(data[8:])), data[frameHeaderSize:size]}, data[size:], nil
}

// records unpacks the frame, into the buffer if they fit.
func (f frame) records(buffer []byte) ([]byte, error) {
	if unpacked, err := snappy.DecodedLen(f.packed); err != nil || unpacked > maxExpansion*len(f.packed) {
		return nil, errDamaged
	}
	records, err := snappy.Decode(buffer[:cap(buffer)], f.packed)
	if err != nil {
		return nil, errDamaged
	}
	return records, nil
}
