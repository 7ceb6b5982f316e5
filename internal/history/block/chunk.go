package block

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/history/pack"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/segment"
)

// The fields of a sample, as package row has them.
const (
	FieldValue   = 0
	FieldChange  = 1 // of a counter
	FieldSeconds = 2
	FieldHosts   = 1 // of a sum
)

// The fields of a rollup's bucket. A counter has them again for its rate, and a sum for its hosts.
const (
	BucketCount = iota
	BucketMin
	BucketMax
	BucketSum
	BucketLast
	BucketFirst   // only of a counter's total
	BucketFirstAt // milliseconds before the bucket's end
	BucketLastAt
	BucketEnded // 1 or 0
	BucketFields
)

// Fields returns how many fields a column has.
func Fields(kind row.Kind, rollup bool) int {
	if rollup {
		return BucketFields * min(kind.Fields(), 2)
	}
	return kind.Fields()
}

// Numbers is one field of a series, row by row.
type Numbers struct {
	Digits []int64
	Forms  []int64 // each a row.Form
}

// At returns one of them.
func (n *Numbers) At(i int) row.Number {
	return row.Number{Digits: n.Digits[i], Form: row.Form(n.Forms[i])}
}

// Set changes one of them.
func (n *Numbers) Set(i int, number row.Number) {
	n.Digits[i], n.Forms[i] = number.Digits, int64(number.Form)
}

// Chunk is one series over a stretch of its host's rows. Outside that, it is unknown.
type Chunk struct {
	First  int // row
	Fields []Numbers
}

// Len returns the number of rows.
func (c *Chunk) Len() int { return len(c.Fields[0].Digits) }

// Resize makes room for so many rows, whose content is left over from earlier use.
func (c *Chunk) Resize(first, rows, fields int) {
	c.First, c.Fields = first, pack.Resize(c.Fields, fields)
	for i := range c.Fields {
		field := &c.Fields[i]
		field.Digits, field.Forms = pack.Resize(field.Digits, rows), pack.Resize(field.Forms, rows)
	}
}

// Reset is Resize to rows that are all unknown.
func (c *Chunk) Reset(first, rows, fields int) {
	c.Resize(first, rows, fields)
	for i := range c.Fields {
		clear(c.Fields[i].Forms)
	}
}

// blank reports whether no field of a row is known.
func (c *Chunk) blank(i int) bool {
	return !slices.ContainsFunc(c.Fields, func(field Numbers) bool { return field.Forms[i] != int64(row.Unknown) })
}

// known returns the stretch of rows outside which no field is known.
func (c *Chunk) known() (from, to int) {
	for to = c.Len(); to > 0 && c.blank(to-1); {
		to--
	}
	for from < to && c.blank(from) {
		from++
	}
	return from, to
}

// append packs the chunk, and spoils it. It adds nothing if no row is known.
func (c *Chunk) append(b []byte, coder *pack.Coder, kind row.Kind, rollup bool) []byte {
	from, to := c.known()
	if from == to {
		return b
	}
	var stretch [2 * BucketFields]Numbers
	fields := stretch[:len(c.Fields)]
	for i, field := range c.Fields {
		fields[i] = Numbers{field.Digits[from:to], field.Forms[from:to]}
		fields[i].even()
	}
	relate(fields, kind, rollup, true)
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(c.First+from)), uint64(to-from))
	for _, field := range fields {
		b = coder.Append(coder.Append(b, field.Forms), field.Digits)
	}
	return b
}

// read unpacks the first fields of a chunk whose host has so many rows.
func (c *Chunk) read(packed []byte, coder *pack.Coder, kind row.Kind, rollup bool, fields, rows int) (ok bool) {
	in := segment.Fields{Rest: packed}
	first := in.Count(rows)
	c.Resize(first, in.Count(rows-first), fields)
	for _, field := range c.Fields {
		coder.Read(&in, field.Forms)
		coder.Read(&in, field.Digits)
	}
	relate(c.Fields, kind, rollup, false)
	return !in.Failed && c.Len() > 0
}

// even makes the digits move smoothly, which packs best: nearly all get one
// scale, and a row that needs no digits repeats those before it.
func (n *Numbers) even() {
	form := n.Forms[0]
	if !slices.ContainsFunc(n.Forms, func(other int64) bool { return other != form }) {
		if row.Form(form) < row.Unsigned {
			clear(n.Digits)
		}
		return
	}
	n.rescale()
	var last int64
	if at := slices.IndexFunc(n.Forms, func(form int64) bool { return row.Form(form) >= row.Unsigned }); at >= 0 {
		last = n.Digits[at]
	}
	for i, form := range n.Forms {
		if row.Form(form) < row.Unsigned {
			n.Digits[i] = last
		}
		last = n.Digits[i]
	}
}

// rescale brings numbers to the exponent that costs least. A decimal more costs every
// number some bits, so the odd one with many decimals keeps its own.
func (n *Numbers) rescale() {
	const finest, bitsADecimal, bitsAnException = 20, 3, 80
	var counts [finest + 1]int // by decimals
	for _, form := range n.Forms {
		if row.Form(form) >= row.Whole {
			counts[min(max(-row.Form(form).Exponent(), 0), finest)]++
		}
	}
	best, least, finer := 0, math.MaxInt, 0
	for decimals := finest; decimals >= 0; decimals-- {
		if cost := bitsADecimal*decimals*len(n.Forms) + bitsAnException*finer; cost < least {
			best, least = decimals, cost
		}
		finer += counts[decimals]
	}
	common := int64(row.Scaled(-best))
	for i, form := range n.Forms {
		if form == common || row.Form(form) < row.Whole {
			continue
		}
		if factor := math.Pow10(row.Form(form).Exponent() + best); factor > 1 && max(math.Abs(float64(n.Digits[i])), 1)*factor < 1<<53 {
			n.Digits[i], n.Forms[i] = n.Digits[i]*int64(factor), common
		}
	}
}

// relate takes out of a chunk's fields what the others already tell, or puts it back.
// This is arithmetic on digits alone, so it is undone exactly whatever their forms.
func relate(fields []Numbers, kind row.Kind, rollup, remove bool) {
	sign := int64(1)
	if remove {
		sign = -1
	}
	if !rollup {
		if len(fields) > FieldSeconds {
			relateChanges(fields[FieldValue].Digits, fields[FieldChange].Digits, sign)
		}
		return
	}
	for at := 0; at < len(fields); at += BucketFields {
		relateBuckets(fields[at:], kind == row.Counter && at == 0, sign)
	}
}

// relateChanges expects a counter's change to be that of its total, or to stand while that does.
func relateChanges(totals, changes []int64, sign int64) {
	var expected int64
	for i, stored := range changes {
		if i > 0 && totals[i] != totals[i-1] {
			expected = totals[i] - totals[i-1]
		}
		if changes[i] += sign * expected; sign < 0 {
			expected = stored
		} else {
			expected = changes[i]
		}
	}
}

// relateBuckets measures a bucket's numbers from its minimum.
func relateBuckets(fields []Numbers, rising bool, sign int64) {
	for i, least := range fields[BucketMin].Digits {
		spread := fields[BucketMax].Digits[i]
		if fields[BucketMax].Digits[i] += sign * least; sign < 0 {
			spread -= least
		}
		sum, last := fields[BucketCount].Digits[i]*(2*least+spread)/2, least
		if rising {
			sum, last = spread, least+spread
			fields[BucketFirst].Digits[i] += sign * least
		}
		fields[BucketSum].Digits[i] += sign * sum
		fields[BucketLast].Digits[i] += sign * last
	}
}
