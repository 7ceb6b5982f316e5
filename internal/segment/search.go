package segment

import (
	"hash/crc32"
	"sync"
)

// search returns the first sound record that lies wholly in data, and where its frame
// starts. Samples are full of zeros, so a great many offsets look like the start of a
// long record. Reading each would take quadratic time; a CRC is linear, so the checksum
// of any stretch follows from those of the two prefixes that bound it.
func search(data []byte) (record []byte, start int) {
	const stride = 64
	prefixes := make([]uint32, len(data)/stride+1)
	for i := 1; i < len(prefixes); i++ {
		prefixes[i] = crc32.Update(prefixes[i-1], crc32.IEEETable, data[(i-1)*stride:i*stride])
	}
	prefix := func(end int) uint32 {
		return crc32.Update(prefixes[end/stride], crc32.IEEETable, data[end/stride*stride:end])
	}
	for from := FrameSize; from < len(data); from++ {
		if length, checksum := parseFrame(data[from-FrameSize:]); length > 0 && length <= int64(len(data)-from) {
			if to := from + int(length); prefix(to)^shift(prefix(from), length) == checksum {
				return data[from:to], from - FrameSize
			}
		}
	}
	return nil, 0
}

// shift returns what a prefix's checksum adds to that of the whole, once so many bytes follow it.
func shift(checksum uint32, bytes int64) uint32 {
	for _, power := range powers() {
		if bytes&1 != 0 {
			checksum = multiply(checksum, power)
		}
		if bytes >>= 1; bytes == 0 {
			break
		}
	}
	return checksum
}

// powers are the polynomials that stand for 1, 2, 4 and so on bytes.
var powers = sync.OnceValue(func() (table []uint32) {
	const oneByte = 1 << (31 - 8) // x^8, since the highest bit is the constant term
	for power := uint32(oneByte); len(table) < 32; power = multiply(power, power) {
		table = append(table, power)
	}
	return table
})

// multiply works modulo the CRC's polynomial.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.IEEE*(b&1)
	}
	return product
}
