package rrdstore

import (
	"encoding/binary"

	"github.com/ganglion/ganglion/internal/segment"
)

// decoder reads the fields of a record, and this package's own types among them.
type decoder struct{ segment.Fields }

func decode(record []byte) decoder { return decoder{segment.Fields{Rest: record}} }

func (d *decoder) more() bool { return len(d.Rest) > 0 }

func appendBytes[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func zigzag(v int64) uint64   { return uint64(v<<1) ^ uint64(v>>63) }
func unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }
