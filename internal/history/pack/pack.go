// Package pack packs a run of whole numbers into little more than its entropy.
//
// A run is first predicted, from its median or from the numbers before each. What the
// prediction misses by is divided by its common factor, and then coded in whichever
// way suits it. docs/contributing/history-format.md gives the bytes.
package pack

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/huff0"

	"github.com/ganglion/ganglion/internal/segment"
)

// The predictions. The values are on disk.
const (
	constant   = iota // all numbers are one
	linear            // they rise by one amount, as the times of polls do
	level             // each is near a given number
	walk              // each is near the one before
	climb             // each is near the one before and a given rise, as a counter's is
	trend             // each rises by about as much as the one before did
	dictionary        // they take few values
)

// Coder holds the buffers for packing and unpacking. It serves one goroutine.
type Coder struct {
	misses          []uint64
	sparse          []uint64
	classes         []byte
	bits            []byte
	sample          []int64
	entries, places []int64
	huffman         huff0.Scratch
}

func zigzag(n int64) uint64   { return uint64(n<<1 ^ n>>63) }
func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// Resize returns a slice of the given length, in the same memory if that will do.
func Resize[T any](s []T, length int) []T { return slices.Grow(s[:0], length)[:length] }

// Append appends the numbers, of which there must be at least one. Their count is not stored.
func (c *Coder) Append(b []byte, numbers []int64) []byte {
	start := len(b)
	b = c.appendPredicted(b, numbers)
	if end := len(b); len(numbers) >= classedFrom && 8*(end-start) > dictionaryFrom*len(numbers) && c.recurs(numbers) {
		if b = c.appendDictionary(b, numbers); len(b)-end < end-start {
			return slices.Delete(b, start, end)
		}
		return b[:end]
	}
	return b
}

func (c *Coder) appendPredicted(b []byte, numbers []int64) []byte {
	first := numbers[0]
	if rise, even := evenRise(numbers); even && rise == 0 {
		return binary.AppendVarint(append(b, constant), first)
	} else if even {
		return binary.AppendVarint(binary.AppendVarint(append(b, linear), first), rise)
	}
	prediction, given := c.choose(numbers)
	b = binary.AppendVarint(append(b, prediction), first)
	if prediction != walk {
		b = binary.AppendVarint(b, given)
	}
	c.misses = Resize(c.misses, len(numbers)-1)
	misses, last := c.misses, first
	switch rest := numbers[1:]; prediction {
	case level:
		for i, n := range rest {
			misses[i] = zigzag(n - given)
		}
	case walk, climb:
		for i, n := range rest {
			misses[i], last = zigzag(n-last-given), n
		}
	case trend:
		for i, n := range rest {
			misses[i], given, last = zigzag(n-last-given), n-last, n
		}
	}
	return c.appendMisses(binary.AppendUvarint(b, divide(misses)), misses)
}

func evenRise(numbers []int64) (rise int64, even bool) {
	if len(numbers) > 1 {
		rise = numbers[1] - numbers[0]
	}
	for i := 2; i < len(numbers); i++ {
		if numbers[i]-numbers[i-1] != rise {
			return 0, false
		}
	}
	return rise, true
}

// choose tries each prediction on a sample of the numbers, of which there are at least three.
func (c *Coder) choose(numbers []int64) (prediction byte, given int64) {
	tries := min(max(len(numbers)/8, 4), 256)
	stride := max((len(numbers)-2)/tries, 1) | 1 // odd, as senders' rhythms are seldom so
	middle := c.median(numbers, func(i int) int64 { return numbers[i] })
	rise := c.median(numbers, func(i int) int64 { return numbers[i] - numbers[i-1] })
	var cost [trend + 1]int
	for i := 2; i < len(numbers); i += stride {
		change := numbers[i] - numbers[i-1]
		cost[level] += bits.Len64(zigzag(numbers[i] - middle))
		cost[walk] += bits.Len64(zigzag(change))
		cost[climb] += bits.Len64(zigzag(change - rise))
		cost[trend] += bits.Len64(zigzag(change - (numbers[i-1] - numbers[i-2])))
	}
	prediction = walk
	for _, other := range []byte{level, climb, trend} {
		if cost[other] < cost[prediction] {
			prediction = other
		}
	}
	switch prediction {
	case level:
		return level, middle
	case walk:
		return walk, 0
	}
	return prediction, rise
}

// median estimates one from a few places, none of them the first.
func (c *Coder) median(numbers []int64, at func(int) int64) int64 {
	count := min(max(len(numbers)/32, 3), 63)
	c.sample = Resize(c.sample, count)
	for i := range c.sample {
		c.sample[i] = at(1 + (2*i+1)*(len(numbers)-1)/(2*count))
	}
	slices.Sort(c.sample)
	return c.sample[count/2]
}

// divide takes the common factor out of zigzagged numbers, such as the page size out of figures of memory.
func divide(misses []uint64) (factor uint64) {
	var by divisor
	for _, miss := range misses {
		size := miss>>1 + miss&1
		if size == 0 || factor != 0 && by.quotient(size) <= by.most {
			continue
		}
		for size != 0 {
			factor, size = size, factor%size
		}
		if factor == 1 || factor >= 1<<62 {
			return 1
		}
		by = newDivisor(factor)
	}
	if factor == 0 {
		return 1
	}
	for i, miss := range misses {
		misses[i] = 2*by.quotient(miss>>1+miss&1) - miss&1
	}
	return factor
}

// divisor divides by multiplying, which is several times quicker. A quotient above most
// means that there was a remainder (Granlund and Montgomery's test).
type divisor struct {
	inverse, most uint64
	twos          int
}

func newDivisor(n uint64) divisor {
	twos := bits.TrailingZeros64(n)
	odd := n >> twos
	inverse := odd
	for range 5 { // Each of Newton's steps doubles the bits that are right.
		inverse *= 2 - odd*inverse
	}
	return divisor{inverse, math.MaxUint64 / n, twos}
}

func (d divisor) quotient(n uint64) uint64 { return bits.RotateLeft64(n*d.inverse, -d.twos) }

// Read fills numbers with what Append wrote. Bad input fails the fields.
func (c *Coder) Read(in *segment.Fields, numbers []int64) {
	if len(in.Rest) > 0 && in.Rest[0] == dictionary {
		in.Byte()
		c.readDictionary(in, numbers)
	} else {
		c.readPredicted(in, numbers)
	}
}

func (c *Coder) readPredicted(in *segment.Fields, numbers []int64) {
	prediction, last := in.Byte(), in.Int()
	var given int64
	if prediction != constant && prediction != walk {
		given = in.Int()
	}
	if prediction <= linear || len(numbers) == 0 {
		for i := range numbers {
			numbers[i], last = last, last+given
		}
		return
	}
	factor := int64(in.Uint())
	c.misses = Resize(c.misses, len(numbers)-1)
	c.readMisses(in, c.misses)
	numbers[0] = last
	switch rest := numbers[1:][:len(c.misses)]; prediction {
	case level:
		for i, miss := range c.misses {
			rest[i] = given + factor*unzigzag(miss)
		}
	case walk, climb:
		for i, miss := range c.misses {
			last += given + factor*unzigzag(miss)
			rest[i] = last
		}
	case trend:
		for i, miss := range c.misses {
			given += factor * unzigzag(miss)
			last += given
			rest[i] = last
		}
	default:
		in.Fail()
	}
}
