package pack

import (
	"encoding/binary"
	"slices"
)

// bitWriter appends numbers of any width, lowest bit first. It is passed by value so that it stays in registers.
type bitWriter struct {
	out     []byte
	pending uint64
	count   uint
}

func newBitWriter(b []byte, numbers int) bitWriter {
	return bitWriter{out: slices.Grow(b, 8*numbers+8)}
}

// write takes a number that fits in the width.
func (w bitWriter) write(n uint64, width uint) bitWriter {
	w.pending |= n << (w.count & 63)
	if w.count += width; w.count >= 64 {
		w.out = binary.LittleEndian.AppendUint64(w.out, w.pending)
		w.count -= 64
		w.pending = n >> (width - w.count)
	}
	return w
}

func (w bitWriter) finish() []byte {
	return binary.LittleEndian.AppendUint64(w.out, w.pending)[:len(w.out)+int(w.count+7)/8]
}

// readBits returns zeros for bits past the end.
func readBits(packed []byte, at, width uint) uint64 {
	if from := at / 8; width <= 56 && from+8 <= uint(len(packed)) {
		return binary.LittleEndian.Uint64(packed[from:]) >> (at % 8) & (1<<width - 1)
	}
	return readBitsAtEdge(packed, at, width)
}

func readBitsAtEdge(packed []byte, at, width uint) uint64 {
	var window [9]byte
	copy(window[:], packed[min(at/8, uint(len(packed))):])
	word := binary.LittleEndian.Uint64(window[:])>>(at%8) | uint64(window[8])<<(64-at%8)
	return word & (1<<width - 1)
}
