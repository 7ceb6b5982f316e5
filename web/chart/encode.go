package chart

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// encoder writes opaque pictures as PNG. Package image/png tries five filters on
// every row, which took most of a graph's time. The difference from the row above
// suits a graph nearly as well.
type encoder struct {
	compressors sync.Pool // A new one costs more than drawing a graph.
}

func (e *encoder) encode(picture *image.RGBA) []byte {
	const signature, bitsASample, colorRGB, filterUp = "\x89PNG\r\n\x1a\n", 8, 2, 2
	compressor, ok := e.compressors.Get().(*zlib.Writer)
	if !ok {
		compressor, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is valid.
	}
	defer e.compressors.Put(compressor)
	var data bytes.Buffer // It never fails, so nor does the compressor.
	compressor.Reset(&data)

	size := picture.Rect.Size()
	above, line := make([]byte, 4*size.X), make([]byte, 1+3*size.X)
	line[0] = filterUp
	for row := range slices.Chunk(picture.Pix, picture.Stride) {
		for x := range size.X {
			to, now, before := line[1+3*x:][:3], row[4*x:][:3], above[4*x:][:3]
			to[0], to[1], to[2] = now[0]-before[0], now[1]-before[1], now[2]-before[2]
		}
		_, _ = compressor.Write(line)
		above = row
	}
	_ = compressor.Close()

	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(size.X)), uint32(size.Y))
	out := appendChunk([]byte(signature), "IHDR", append(header, bitsASample, colorRGB, 0, 0, 0))
	return appendChunk(appendChunk(out, "IDAT", data.Bytes()), "IEND", nil)
}

func appendChunk(out []byte, kind string, data []byte) []byte {
	out = binary.BigEndian.AppendUint32(out, uint32(len(data)))
	start := len(out)
	out = append(append(out, kind...), data...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out[start:]))
}
