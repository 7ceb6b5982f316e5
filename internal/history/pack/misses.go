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
		others += int((miss | -miss) >> 63)
	}
	if others == 0 || 2*others > len(misses) {
		return c.appendDense(b, misses)
	}
	// Every number is stored and only the others are kept, as a branch here would mostly be mispredicted.
	c.sparse = Resize(c.sparse, 2*others+2)
	runs, values := c.sparse[:others+1], c.sparse[others+1:]
	var kept, run uint64
	for _, miss := range misses {
		runs[kept], values[kept] = run, miss-1
		other := (miss | -miss) >> 63
		kept, run = kept+other, (run+1)&(other-1)
	}
	runs, values = runs[:others], values[:others]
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
	b, room := roomFor(append(b, byte(width)), len(numbers))
	var w bitWriter
	for _, n := range numbers {
		if width <= maxWidth {
			w = w.write(room, n, width)
		} else {
			w = w.writeWide(room, n, width)
		}
	}
	return w.finish(b)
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
	packed = c.padded(packed, len(numbers))
	for i := range numbers {
		if width <= maxWidth {
			numbers[i] = readBits(packed, uint(i)*width, width)
		} else {
			numbers[i] = readWide(packed, uint(i)*width, width)
		}
	}
}

// A class is a number's length in bits and its second bit. Below 4, it is the number.
func classOf(n uint64) byte {
	lowBits := uint(bits.Len64(n >> 2))
	return byte(2*lowBits + uint(n>>(lowBits&63)))
}

// classes has the least number of each, and how many low bits its numbers have.
var classes = func() (table [classCount]struct {
	least   uint64
	lowBits uint
}) {
	for class := range uint(classCount) {
		lowBits := max(class/2, 1) - 1
		table[class].least, table[class].lowBits = uint64(class-2*lowBits)<<lowBits, lowBits
	}
	return table
}()

const (
	classCount = 128
	// tableLog keeps the decoder's table small, as one is built for every run.
	tableLog = 9
)

func (c *Coder) appendClassed(b []byte, numbers []uint64) (_ []byte, ok bool) {
	c.classes = Resize(c.classes, len(numbers))
	for i, n := range numbers {
		c.classes[i] = classOf(n)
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
	b, room := roomFor(b, len(numbers))
	var w bitWriter
	for i, number := range c.classes[:len(numbers)] {
		if class := &classes[number%classCount]; class.lowBits <= maxWidth {
			w = w.write(room, numbers[i]-class.least, class.lowBits)
		} else {
			w = w.writeWide(room, numbers[i]-class.least, class.lowBits)
		}
	}
	return w.finish(b), true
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
	packed, at := c.padded(in.Rest, len(numbers)), uint(0)
	for i, number := range c.classes[:len(numbers)] {
		class := &classes[number%classCount]
		if class.lowBits <= maxWidth {
			numbers[i] = class.least | readBits(packed, at, class.lowBits)
		} else {
			numbers[i] = class.least | readWide(packed, at, class.lowBits)
		}
		at += class.lowBits
	}
	in.Take(int(at+7) / 8)
}
