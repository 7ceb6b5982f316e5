// Package row is what intake records: for each poll of a host, one row with all of
// its samples. A row is packed once, and the log, the followers and recent history
// all use those bytes. docs/contributing/history-format.md gives them.
package row

import (
	"encoding/binary"
	"iter"
	"strings"
)

// ownPrefix cannot come from a source, as XML has no way to write it.
const ownPrefix = "\x00"

// Own returns the host name of a group of series that gmetad makes itself.
func Own(group string) string { return ownPrefix + group }

// IsOwn reports whether a host name came from Own.
func IsOwn(host string) bool { return strings.HasPrefix(host, ownPrefix) }

// Row is all of one host's series at one time. A series that it lacks has ended.
// Its strings are part of the batch, so clone one that is to be kept.
type Row struct {
	Host  string // "" for the sums of the cluster
	Shape *Shape // nil if the host's series all end here

	// body is a tag for each field, their digits and their texts, and then the rest of the batch.
	body   string
	digits int // bytes of those
}

// Sample is one series at one time.
type Sample struct {
	Value Value // unknown if the series is listed but has stopped, or is a sum that is not whole
	// A counter's rate is Change over Seconds, and unknown without Seconds.
	Change  Value
	Seconds int64
	Hosts   int64 // in a sum
}

// Rate returns a counter's change a second.
func (s *Sample) Rate() (rate float64, known bool) {
	if s.Seconds == 0 {
		return 0, false
	}
	return s.Change.Float() / float64(s.Seconds), true
}

// Samples lists the samples by column. The Sample is reused.
func (r Row) Samples() iter.Seq2[int, *Sample] {
	return func(yield func(int, *Sample) bool) {
		if r.Shape == nil {
			return
		}
		var sample Sample
		cursor := r.Cursor()
		for i, column := range r.Shape.Columns {
			switch sample = (Sample{Value: cursor.Next()}); column.Kind {
			case Counter, Derive:
				sample.Change, sample.Seconds = cursor.Next(), cursor.Next().digits
			case Sum:
				sample.Hosts = cursor.Next().digits
			}
			if !yield(i, &sample) {
				return
			}
		}
	}
}

// A tag is a style in its high four bits, and in the low four the bytes of its digits,
// so that a field is found without reading those before it.
const (
	styleShift = 4
	sizeMask   = 1<<styleShift - 1
	wordBytes  = 8
)

// Cursor reads a row's fields.
type Cursor struct {
	body                 string
	shape                *Shape
	field, offset, texts int32
}

// Cursor returns one at the first column. The row must have a shape.
func (r Row) Cursor() Cursor {
	fields := int32(r.Shape.fields())
	return Cursor{body: r.body, shape: r.Shape, offset: fields, texts: fields + int32(r.digits)}
}

// Seek moves to a column's first field. Going forward is cheapest.
func (c *Cursor) Seek(column int) {
	wanted := c.shape.firstField[column]
	if wanted < c.field {
		c.field, c.offset = 0, int32(c.shape.fields())
	}
	const ones = 0x0101010101010101
	for ; c.field+wordBytes <= wanted; c.field += wordBytes {
		c.offset += int32(word(c.body[c.field:]) & (sizeMask * ones) * ones >> 56)
	}
	for ; c.field < wanted; c.field++ {
		c.offset += int32(c.body[c.field] & sizeMask)
	}
}

// Next reads one field.
func (c *Cursor) Next() Value {
	tag := c.body[c.field]
	bits := c.take(tag)
	if style(tag>>styleShift) == styleText {
		return c.text(bits)
	}
	return Value{digits: int64(bits>>1) ^ -int64(bits&1), style: style(tag >> styleShift)}
}

func (c *Cursor) take(tag byte) (bits uint64) {
	bits = word(c.body[c.offset:]) & (1<<(8*(tag&sizeMask)) - 1)
	c.field++
	c.offset += int32(tag & sizeMask)
	return bits
}

// SeekAll moves the cursors of rows of one shape to a column.
func SeekAll(cursors []Cursor, column int) {
	wanted := cursors[0].shape.firstField[column]
	for i := range cursors {
		if cursors[i].field != wanted {
			cursors[i].Seek(column)
		}
	}
}

// NextNumbers reads one field of each row.
func NextNumbers(cursors []Cursor, digits, forms []int64) {
	digits, forms = digits[:len(cursors)], forms[:len(cursors)]
	for i := range cursors {
		c := &cursors[i]
		tag := c.body[c.field]
		bits := c.take(tag)
		digits[i], forms[i] = int64(bits>>1)^-int64(bits&1), int64(plainForms[tag>>styleShift])
		if style(tag>>styleShift) == styleText {
			number := c.text(bits).Number()
			digits[i], forms[i] = number.Digits, int64(number.Form)
		}
	}
}

var plainForms = func() (forms [16]Form) {
	for decimals := range maxDecimals + 1 {
		forms[int(stylePlain)+decimals] = Scaled(-decimals)
	}
	return forms
}()

// text reads a field whose digits say where its text is.
func (c *Cursor) text(offset uint64) Value {
	rest := c.body[c.texts:]
	if offset >= uint64(len(rest)) || int(rest[offset]) >= len(rest)-int(offset) {
		return Value{}
	}
	return Value{style: styleText, text: rest[offset+1:][:rest[offset]]}
}

// word reads past a short field, so a batch ends in padding.
func word(s string) uint64 {
	return binary.LittleEndian.Uint64([]byte(s[:wordBytes]))
}
