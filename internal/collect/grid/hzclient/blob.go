package hzclient

import (
	"bytes"
	"compress/zlib"
	"io"
	"unicode/utf16"
)

// Limits on a blob, far above a member with thousands of data structures.
const (
	maxInflated = 32 << 20
	maxText     = 32 << 20 // characters in the dictionary, which shares prefixes
	maxWords    = 1 << 19
	maxWanted   = 1 << 18 // metrics and tags returned
)

// Metric is one of a member's whole-number metrics.
type Metric struct {
	Prefix, Name string
	Tags         map[string]string // including the discriminator
	Value        int64
}

func inflate(packed []byte) *cursor {
	reader, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return &cursor{spent: true}
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxInflated+1))
	return &cursor{data: data, spent: err != nil || len(data) > maxInflated}
}

// decodeBlob reads: uint16 version, int32 size, a zlib dictionary of that size,
// int32 count, and that many metrics in zlib.
func decodeBlob(blob []byte, wanted func(prefix, name string) bool) ([]Metric, error) {
	c := &cursor{data: blob}
	version, dictionary, count := c.number(2), c.take(c.number(4)), c.number(4)
	if version != 1 || c.spent {
		return nil, ErrMalformed
	}
	words, err := decodeWords(inflate(dictionary))
	if err != nil {
		return nil, err
	}
	return decodeMetrics(inflate(c.data), count, words, wanted)
}

// decodeWords reads a count, then for each word its id, how many characters it
// shares with the one before, how many follow, and those in UTF-16.
func decodeWords(c *cursor) (map[uint64]string, error) {
	words, text := map[uint64]string{}, 0
	var word []uint16
	count := c.number(4)
	for range count {
		id, shared, added := c.number(4), c.number(1), c.number(1)
		if text += int(shared + added); c.spent || shared > uint64(len(word)) || text > maxText || count > maxWords {
			return nil, ErrMalformed
		}
		word = word[:shared]
		for range added {
			word = append(word, uint16(c.number(2)))
		}
		words[id] = string(utf16.Decode(word))
	}
	if c.spent {
		return nil, ErrMalformed
	}
	return words, nil
}

// The fields that a metric may repeat from the one before, by their bit in its mask.
const (
	fieldPrefix = iota
	fieldName
	fieldDiscriminator
	fieldDiscriminatorValue
	fieldUnit // this and the rest are one byte, the others word ids
	fieldExcluded
	fieldTagCount
	fieldCount
)

func decodeMetrics(c *cursor, count uint64, words map[uint64]string, wanted func(prefix, name string) bool) (metrics []Metric, err error) {
	var field [fieldCount]uint64
	var kept uint64
	for range count {
		mask := c.number(1)
		for bit := range fieldCount {
			switch {
			case mask&(1<<bit) != 0:
			case bit < fieldUnit:
				field[bit] = c.number(4)
			default:
				field[bit] = c.number(1)
			}
		}
		tags := cursor{data: c.take(8 * field[fieldTagCount])}
		isFloat, value := c.number(1), c.number(8)
		if c.spent || kept > maxWanted {
			return nil, ErrMalformed
		}
		if isFloat != 0 || !wanted(words[field[fieldPrefix]], words[field[fieldName]]) {
			continue
		}
		metric := Metric{words[field[fieldPrefix]], words[field[fieldName]], map[string]string{}, int64(value)}
		if name, ok := words[field[fieldDiscriminator]]; ok {
			metric.Tags[name] = words[field[fieldDiscriminatorValue]]
		}
		for range field[fieldTagCount] {
			name := words[tags.number(4)]
			metric.Tags[name] = words[tags.number(4)]
		}
		metrics, kept = append(metrics, metric), kept+1+field[fieldTagCount]
	}
	return metrics, nil
}
