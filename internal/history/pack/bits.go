package pack

import (
	"encoding/binary"
	"slices"
)

// Bits are written lowest first, a word at a time, so a width above this takes two.
const maxWidth = 56

// bitWriter is passed by value, so that it stays in registers. Its buffer comes from roomFor.
type bitWriter struct {
	at      uint // in bits
	pending uint64
}

// roomFor returns space after b for so many numbers of any width.
func roomFor(b []byte, numbers int) (grown, room []byte) {
	grown = slices.Grow(b, 8*numbers+16)
	return grown, grown[len(b):cap(grown)]
}

// write takes a number that fits in a width of up to maxWidth.
func (w bitWriter) write(room []byte, n uint64, width uint) bitWriter {
	pending := w.pending | n<<(w.at%8)
	binary.LittleEndian.PutUint64(room[w.at/8:], pending)
	return bitWriter{w.at + width, pending >> ((w.at%8 + width) & maxWidth)}
}

func (w bitWriter) writeWide(room []byte, n uint64, width uint) bitWriter {
	return w.write(room, n&(1<<32-1), 32).write(room, n>>32, width-32)
}

func (w bitWriter) finish(grown []byte) []byte { return grown[:len(grown)+int(w.at+7)/8] }

// padded copies bits to where readBits cannot run off their end.
func (c *Coder) padded(packed []byte, numbers int) []byte {
	c.bits = Resize(c.bits, 8*numbers+16)
	copy(c.bits, packed)
	return c.bits
}

func readBits(padded []byte, at, width uint) uint64 {
	return binary.LittleEndian.Uint64(padded[at/8:]) >> (at % 8) & (1<<(width&63) - 1)
}

func readWide(padded []byte, at, width uint) uint64 {
	return readBits(padded, at, 32) | readBits(padded, at+32, width-32)<<32
}
