package hzclient

import "encoding/binary"

// cursor reads fields, which are big-endian unless it is little. Past the end it gives
// zeros, and is spent.
type cursor struct {
	data          []byte
	little, spent bool
}

func littleCursor(data []byte) *cursor { return &cursor{data: data, little: true} }

func (c *cursor) take(size uint64) []byte {
	if size > uint64(len(c.data)) {
		c.data, c.spent = nil, true
	}
	taken := c.data[:min(size, uint64(len(c.data)))]
	c.data = c.data[len(taken):]
	return taken
}

func (c *cursor) number(size uint64) uint64 {
	var padded [8]byte
	if c.little {
		copy(padded[:], c.take(size))
		return binary.LittleEndian.Uint64(padded[:])
	}
	copy(padded[8-size:], c.take(size))
	return binary.BigEndian.Uint64(padded[:])
}
