package pack

import (
	"encoding/binary"
	"slices"

	"github.com/ganglion/ganglion/internal/segment"
)

// Long numbers may yet take few values, as a ratio of two small counts does. They are
// then stored as those values in order, and each number's place among them.

// dictionaryFrom is the bits a number from which that is tried.
const dictionaryFrom = 16

// recurs looks at a sample, so that numbers which never do are not sorted in vain.
func (c *Coder) recurs(numbers []int64) bool {
	const count = 48
	c.sample = Resize(c.sample, count)
	for i := range c.sample {
		c.sample[i] = numbers[i*len(numbers)/count]
	}
	slices.Sort(c.sample)
	return len(slices.Compact(c.sample)) < count-count/8
}

func (c *Coder) appendDictionary(b []byte, numbers []int64) []byte {
	c.entries, c.places = append(c.entries[:0], numbers...), Resize(c.places, len(numbers))
	slices.Sort(c.entries)
	c.entries = slices.Compact(c.entries)
	for i, n := range numbers {
		place, _ := slices.BinarySearch(c.entries, n)
		c.places[i] = int64(place)
	}
	b = binary.AppendUvarint(append(b, dictionary), uint64(len(c.entries)))
	return c.appendPredicted(c.appendPredicted(b, c.entries), c.places)
}

func (c *Coder) readDictionary(in *segment.Fields, numbers []int64) {
	c.entries = Resize(c.entries, in.Count(len(numbers)))
	c.readPredicted(in, c.entries)
	c.readPredicted(in, numbers)
	for i, place := range numbers {
		if uint64(place) >= uint64(len(c.entries)) {
			in.Fail()
			return
		}
		numbers[i] = c.entries[place]
	}
}
