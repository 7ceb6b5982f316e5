package statelog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"os"

	"github.com/klauspost/compress/snappy"

	framing "github.com/ganglion/ganglion/internal/segment"
)

// The bytes of a segment file are described in docs/contributing/health-log.md.
var format = framing.Format{Magic: "GNGLHLG", Version: 2}

const (
	headerSize      = framing.HeaderSize + framing.FrameSize + 16
	frameHeaderSize = framing.FrameSize + 8
	// maxExpansion is above what Snappy can achieve, so a frame that claims
	// more is damaged and is refused before memory is set aside for it.
	maxExpansion = 32
)

var errDamaged = errors.New("the checksum does not match")

// header commits a segment. It is the file's first record, and is rewritten only after the frames are on disk.
type header struct {
	end  int64 // the first second that the segment does not vouch for
	size int64 // committed bytes, the header included
}

func (h header) encode() []byte {
	out := binary.LittleEndian.AppendUint64(framing.Begin(format.Header()), uint64(h.end))
	out = binary.LittleEndian.AppendUint64(out, uint64(h.size))
	framing.Seal(out[framing.HeaderSize:])
	return out
}

func decodeHeader(data []byte) (header, error) {
	if h, ok := decodeVersion1Header(data); ok {
		return h, nil
	}
	if err := format.Check(bytes.NewReader(data)); err != nil {
		return header{}, err
	}
	record, _, ok := framing.Cut(data[min(framing.HeaderSize, len(data)):])
	if !ok || len(record) != 16 {
		return header{}, errDamaged
	}
	h := header{end: int64(binary.LittleEndian.Uint64(record)), size: int64(binary.LittleEndian.Uint64(record[8:]))}
	if h.size < headerSize {
		return header{}, errDamaged
	}
	return h, nil
}

// readStored returns all that follows a file's header.
func readStored(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if frames := upgradeFrames(data); frames != nil {
		return frames, err
	}
	return data[min(headerSize, len(data)):], err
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
	return frame{time, snappy.Encode(nil, records)}.appendTo(data)
}

// frame is the packed records of one moment.
type frame struct {
	time   int64
	packed []byte
}

func (f frame) appendTo(data []byte) []byte {
	start := len(data)
	data = append(binary.LittleEndian.AppendUint64(framing.Begin(data), uint64(f.time)), f.packed...)
	framing.Seal(data[start:])
	return data
}

// cutFrame checks the first frame, and returns it and what follows.
func cutFrame(data []byte) (frame, []byte, error) {
	record, rest, ok := framing.Cut(data)
	if !ok || len(record) < 8 {
		return frame{}, nil, errDamaged
	}
	return frame{int64(binary.LittleEndian.Uint64(record)), record[8:]}, rest, nil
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
