package history

import (
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
)

// Field chooses which of a series' numbers to read.
type Field uint8

// The fields.
const (
	Value   Field = iota // as it was sent; of a sum, its total
	Rate                 // of a counter
	Hosts                // in a sum
	Reading              // what a graph shows: a counter's rate, and any other's value
)

var kindsWith = [...]block.Kinds{
	Value:   block.KindSet(row.Gauge, row.Counter, row.Derive, row.Sum, row.Average),
	Rate:    block.KindSet(row.Counter, row.Derive, row.AverageRate),
	Hosts:   block.KindSet(row.Sum),
	Reading: block.KindSet(row.Gauge, row.Counter, row.Derive, row.Sum, row.Average, row.AverageRate),
}

// isSecond reports whether the field is the kind's rate or hosts, and not its first number.
func (f Field) isSecond(kind row.Kind) bool {
	return f == Hosts || f != Value && (kind == row.Counter || kind == row.Derive)
}

// endBits are those of Prometheus's stale marker, which is a NaN that no arithmetic gives.
const endBits = 0x7ff0000000000002

var ended = math.Float64frombits(endBits)

// IsEnd reports whether a value marks where a series stops.
func IsEnd(value float64) bool { return math.Float64bits(value) == endBits }

// track is one field of a series at its host's rows. Where it has no sample, the value is an
// end. Most such rows are left out, but for those next to a sample.
type track struct {
	block.Axis
	values []float64
	rising bool // it is a counter's total
}

func (t *track) reset() {
	t.Times, t.Steps, t.values, t.rising = t.Times[:0], t.Steps[:0], t.values[:0], false
}

// extend adds rows without samples, and returns their values.
func (t *track) extend(axis block.Axis, from, to int) []float64 {
	t.Times, t.Steps = append(t.Times, axis.Times[from:to]...), append(t.Steps, axis.Steps[from:to]...)
	t.values = slices.Grow(t.values, to-from)[:len(t.Times)]
	added := t.values[len(t.values)-(to-from):]
	for i := range added {
		added[i] = ended
	}
	return added
}

// tracker reads tracks out of sections.
type tracker struct {
	chunks pool[block.Chunk]
	read   []row.Kind
}

// between returns the rows from one time to another.
func between(times []int64, start, end int64) (from, to int) {
	from, _ = slices.BinarySearch(times, start)
	to, atEnd := slices.BinarySearch(times, end)
	return from, to + oneIf(atEnd)
}

// append adds a section's rows between two times to a track, for the kinds given.
func (r *tracker) append(t *track, section block.Section, name string, field Field, kinds block.Kinds, start, end int64) error {
	axis := section.Axis()
	from, to := between(axis.Times, start, end)
	if from >= to {
		return nil
	}
	r.chunks.reset()
	r.read = r.read[:0]
	first, last := to, from
	for kind := range (kinds & kindsWith[field] & section.Kinds(name)).All() {
		fields := 1
		if field.isSecond(kind) {
			fields = kind.Fields()
		}
		chunk := r.chunks.take()
		if found, err := section.Read(row.Column{Name: name, Kind: kind}, fields, chunk); err != nil {
			return err
		} else if !found || chunk.First >= to || chunk.First+chunk.Len() <= from {
			r.chunks.used--
			continue
		}
		r.read, first, last = append(r.read, kind), min(first, chunk.First-1), max(last, chunk.First+chunk.Len()+1)
	}
	if len(r.read) == 0 {
		first, last = from, from+1
	}
	if first, last = max(first, from), min(last, to); first > from {
		t.extend(axis, from, from+1)
	}
	values := t.extend(axis, first, last)
	for i, kind := range r.read {
		fill(values, r.chunks.all[i], first, kind, field)
		t.rising = t.rising || kind == row.Counter && field == Value
	}
	if last < to {
		t.extend(axis, to-1, to)
	}
	return nil
}

// fill sets the values, which begin at the given row, wherever the chunk knows them.
func fill(values []float64, chunk *block.Chunk, first int, kind row.Kind, field Field) {
	skip := max(first-chunk.First, 0)
	values = values[chunk.First+skip-first:]
	values = values[:min(len(values), chunk.Len()-skip)]
	numbers := &chunk.Fields[oneIf(field.isSecond(kind))]
	toFloats(values, numbers.Digits[skip:], numbers.Forms[skip:])
	if len(chunk.Fields) > block.FieldSeconds {
		seconds := &chunk.Fields[block.FieldSeconds]
		for i := range values {
			if row.Form(seconds.Forms[skip+i]) != row.Unknown {
				values[i] /= float64(seconds.Digits[skip+i])
			}
		}
	}
}

// toFloats leaves alone the values of numbers that are unknown.
func toFloats(values []float64, digits, forms []int64) {
	digits, forms = digits[:len(values)], forms[:len(values)]
	usual, divisor := int64(row.Whole), 1.0
	for i, form := range forms {
		if form == usual && row.Small(digits[i]) {
			values[i] = float64(digits[i]) / divisor
		} else if row.Form(form) != row.Unknown {
			values[i] = row.Number{Digits: digits[i], Form: row.Form(form)}.Float()
			if next, exact := row.Form(form).Divisor(); exact {
				usual, divisor = form, next
			}
		}
	}
}
