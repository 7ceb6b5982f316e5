package row

import (
	"encoding/binary"
	"iter"

	"github.com/ganglion/ganglion/internal/segment"
)

// Batch is rows of one cluster at one time. A large poll is several. It never changes.
type Batch struct {
	Cluster string // "" for the whole grid
	Time    int64  // Unix milliseconds
	Step    int64  // seconds between polls

	shapes []*Shape
	rows   string // and a word of padding
}

// Shapes returns the distinct shapes of the rows.
func (b *Batch) Shapes() []*Shape { return b.shapes }

// Bytes is about how much memory the batch takes, apart from its shapes.
func (b *Batch) Bytes() int { return 100 + len(b.rows) + 8*len(b.shapes) }

// Rows lists the rows.
func (b *Batch) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, row := range b.All() {
			if !yield(row) {
				return
			}
		}
	}
}

// All lists the rows with their places, for At.
func (b *Batch) All() iter.Seq2[int, Row] {
	return func(yield func(int, Row) bool) {
		for place := 0; place < len(b.rows)-wordBytes; {
			row, next := b.parse(place)
			if !yield(place, row) {
				return
			}
			place = next
		}
	}
}

// At returns the row at a place that All gave.
func (b *Batch) At(place int) Row {
	row, _ := b.parse(place)
	return row
}

func (b *Batch) parse(at int) (row Row, next int) {
	var size, shape, texts int
	size, at = b.number(at)
	row.Host = b.rows[at : at+size]
	if shape, at = b.number(at + size); shape == 0 {
		return row, at
	}
	row.digits, at = b.number(at)
	texts, at = b.number(at)
	row.Shape, row.body = b.shapes[shape-1], b.rows[at:]
	return row, at + row.Shape.fields() + row.digits + texts
}

// number reads a varint, which a Builder wrote or DecodeBatch has checked.
func (b *Batch) number(at int) (number, next int) {
	for shift := 0; ; shift += 7 {
		c := b.rows[at]
		number, at = number|int(c&0x7F)<<shift, at+1
		if c < 0x80 {
			return number, at
		}
	}
}

// Append appends the batch as DecodeBatch reads it. The caller stores the shapes, and numbers them.
func (b *Batch) Append(out []byte, numberOf func(*Shape) uint64) []byte {
	out = segment.AppendString(out, b.Cluster)
	out = binary.AppendUvarint(binary.AppendVarint(out, b.Time), uint64(b.Step))
	out = binary.AppendUvarint(out, uint64(len(b.shapes)))
	for _, shape := range b.shapes {
		out = binary.AppendUvarint(out, numberOf(shape))
	}
	return append(out, b.rows...)
}

// DecodeBatch copies a batch out of a record. shapeOf returns nil for a number that it does not know.
func DecodeBatch(record []byte, shapeOf func(uint64) *Shape) (*Batch, error) {
	in := segment.Fields{Rest: record}
	b := &Batch{Cluster: string(in.Bytes()), Time: in.Int(), Step: int64(in.Uint())}
	b.shapes = make([]*Shape, in.Count(len(in.Rest)))
	for i := range b.shapes {
		if b.shapes[i] = shapeOf(in.Uint()); b.shapes[i] == nil {
			return nil, ErrMalformed
		}
	}
	if len(in.Rest) < wordBytes || !b.sound(in.Rest[:len(in.Rest)-wordBytes]) {
		return nil, ErrMalformed
	}
	b.rows = string(in.Rest)
	return b, nil
}

// sound checks all that readers rely on, so that they need not.
func (b *Batch) sound(rows []byte) bool {
	in := segment.Fields{Rest: rows}
	for len(in.Rest) > 0 {
		in.Bytes()
		shape := in.Count(len(b.shapes))
		if shape == 0 {
			continue
		}
		digits, texts := in.Count(len(rows)), in.Count(len(rows))
		left := digits
		for _, tag := range in.Take(b.shapes[shape-1].fields()) {
			left -= int(tag & sizeMask)
		}
		if in.Take(digits + texts); left != 0 {
			return false
		}
	}
	return !in.Failed
}
