package pack

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/huff0"

	"github.com/ganglion/ganglion/internal/segment"
)

// A code is a width from 0 to 64, at which every number is written, or one of these. The values are on disk.
const (
	// sparse writes the runs of zeros apart from what lies between them. Most metrics
	// are sent less often than they are polled, and so mostly repeat.
	sparse = 65 + iota
	// classed writes each number's size with a Huffman code, and then its low bits as they are.
	classed
)

// classedFrom is the count from which a Huffman table pays for its bytes and its time.
const classedFrom = 96

func (c *Coder) appendMisses(b []byte, misses []uint64) []byte {
	others := 0
	for _, miss := range misses {
		if miss != 0 {
			others++
		}
	}
	if others == 0 || 2*others > len(misses) {
		return c.appendDense(b, misses)
	}
	c.sparse = Resize(c.sparse, 2*others)
	runs, values := c.sparse[:0:others], c.sparse[others:others]
	from := 0
	for i, miss := range misses {
		if miss != 0 {
			runs, values, from = append(runs, uint64(i-from)), append(values, miss-1), i+1
		}
	}
	return c.appendDense(c.appendDense(binary.AppendUvarint(append(b, sparse), uint64(others)), runs), values)
}

func (c *Coder) readMisses(in *segment.Fields, misses []uint64) {
	if len(in.Rest) == 0 || in.Rest[0] != sparse {
		c.readDense(in, misses)
		return
	}
	in.Byte()
	others := in.Count(len(misses))
	c.sparse = Resize(c.sparse, 2*others)
	runs, values := c.sparse[:others], c.sparse[others:]
	c.readDense(in, runs)
	c.readDense(in, values)
	clear(misses)
	for i, run := range runs {
		if run >= uint64(len(misses)) {
			in.Fail()
			return
		}
		misses[run], misses = values[i]+1, misses[run+1:]
	}
}

func (c *Coder) appendDense(b []byte, numbers []uint64) []byte {
	var all uint64
	for _, n := range numbers {
		all |= n
	}
	width := uint(bits.Len64(all))
	if len(numbers) >= classedFrom && width > 1 {
		if out, ok := c.appendClassed(b, numbers); ok && 8*(len(out)-len(b)) < len(numbers)*int(width) {
			return out
		}
	}
	w := newBitWriter(append(b, byte(width)), len(numbers))
	for _, n := range numbers {
		w = w.write(n, width)
	}
	return w.finish()
}

func (c *Coder) readDense(in *segment.Fields, numbers []uint64) {
	width := uint(in.Byte())
	if width == classed {
		c.readClassed(in, numbers)
		return
	}
	packed := in.Take((len(numbers)*int(width) + 7) / 8)
	if width > 64 || in.Failed {
		in.Fail()
		return
	}
	for i := range numbers {
		numbers[i] = readBits(packed, uint(i)*width, width)
	}
}

// A class is a number's length in bits and its second bit. Below 4, it is the number.
func classOf(n uint64) (class byte, lowBits uint) {
	lowBits = uint(bits.Len64(n >> 2))
	return byte(2*lowBits + uint(n>>lowBits)), lowBits
}

const (
	classCount = 128
	// tableLog keeps the decoder's table small, as one is built for every run.
	tableLog = 9
)

func (c *Coder) appendClassed(b []byte, numbers []uint64) (_ []byte, ok bool) {
	c.classes = Resize(c.classes, len(numbers))
	for i, n := range numbers {
		c.classes[i], _ = classOf(n)
	}
	b = append(b, classed)
	for part := range slices.Chunk(c.classes, huff0.BlockSizeMax) {
		c.huffman.Reuse, c.huffman.TableLog, c.huffman.MaxDecodedSize = huff0.ReusePolicyNone, tableLog, 0
		coded, _, err := huff0.Compress1X(part, &c.huffman)
		if err != nil {
			return nil, false
		}
		b = append(binary.AppendUvarint(b, uint64(len(coded))), coded...)
	}
	w := newBitWriter(b, len(numbers))
	for _, n := range numbers {
		_, lowBits := classOf(n)
		w = w.write(n&(1<<lowBits-1), lowBits)
	}
	return w.finish(), true
}

func (c *Coder) readClassed(in *segment.Fields, numbers []uint64) {
	c.classes = Resize(c.classes, len(numbers))
	for part := range slices.Chunk(c.classes, huff0.BlockSizeMax) {
		table, coded, err := huff0.ReadTable(in.Bytes(), &c.huffman)
		var decoded []byte
		if err == nil {
			decoded, err = table.Decoder().Decompress1X(part[:0:len(part)], coded)
		}
		if err != nil || len(decoded) != len(part) {
			in.Fail()
			return
		}
	}
	packed, at := in.Rest, uint(0)
	for i, class := range c.classes[:len(numbers)] {
		lowBits := uint(max(class%classCount/2, 1) - 1)
		numbers[i] = uint64(uint(class)-2*lowBits)<<(lowBits&63) | readBits(packed, at, lowBits)
		at += lowBits
	}
	in.Take(int(at+7) / 8)
}
