package row

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ganglion/ganglion/internal/segment"
)

// batchBytes is where a batch is cut, which bounds what one damaged record costs.
const batchBytes = 64 << 10

// Builder makes batches. The zero Builder is ready for Begin, and is meant to be reused.
type Builder struct {
	done    []*Batch
	current Batch
	rows    []byte
	numbers map[*Shape]int // from 1, in the current batch

	// The open row is held by field, since its samples may come in any order.
	host   string
	shape  *Shape
	next   int
	styles []style
	words  []uint64
	texts  []byte
}

// Begin says of which cluster and time the rows to come are.
func (b *Builder) Begin(cluster string, millis, step int64) {
	b.cut()
	b.current = Batch{Cluster: cluster, Time: millis, Step: max(step, 1)}
}

// Row begins a host's row, in which every sample is unknown until it is given.
func (b *Builder) Row(host string, shape *Shape) {
	if b.closeRow(); len(b.rows) >= batchBytes {
		b.cut()
	}
	fields := shape.fields()
	b.host, b.shape, b.next, b.texts = host, shape, 0, b.texts[:0]
	b.styles, b.words = slices.Grow(b.styles[:0], fields)[:fields], slices.Grow(b.words[:0], fields)[:fields]
	clear(b.styles)
	clear(b.words)
}

// Add gives the row's next column its sample.
func (b *Builder) Add(sample Sample) {
	b.Set(b.next, &sample)
	b.next++
}

// Set gives any column its sample.
func (b *Builder) Set(column int, sample *Sample) {
	field := b.shape.firstField[column]
	switch b.put(field, sample.Value); b.shape.Columns[column].Kind {
	case Counter, Derive:
		if sample.Seconds > 0 && sample.Change.Known() {
			b.put(field+1, sample.Change)
			b.put(field+2, Plain(sample.Seconds, 0))
		}
	case Sum:
		if sample.Hosts > 0 {
			b.put(field+1, Plain(sample.Hosts, 0))
		}
	}
}

// SetValue is Set for a sample that has only a value.
func (b *Builder) SetValue(column int, value Value) { b.put(b.shape.firstField[column], value) }

func (b *Builder) put(field int32, value Value) {
	b.styles[field], b.words[field] = value.style, uint64(value.digits<<1^value.digits>>63)
	if value.style == styleText {
		b.words[field] = uint64(len(b.texts))
		b.texts = append(append(b.texts, byte(len(value.text))), value.text...)
	}
}

// EndDelay is the milliseconds from a host's last row to the one that ends it.
// No later poll, timed in whole seconds, can come before that.
const EndDelay = 500

// End adds a row that ends all of a host's series.
func (b *Builder) End(host string) {
	if b.closeRow(); len(b.rows) >= batchBytes {
		b.cut()
	}
	b.rows = append(segment.AppendString(b.rows, host), 0)
}

// Batches returns all that has been built since it was last called.
func (b *Builder) Batches() []*Batch {
	b.cut()
	done := b.done
	b.done = nil
	return done
}

func byteLength(word uint64) int { return (bits.Len64(word) + 7) / 8 }

func (b *Builder) closeRow() {
	if b.shape == nil {
		return
	}
	digits := 0
	for _, word := range b.words {
		digits += byteLength(word)
	}
	out := segment.AppendString(b.rows, b.host)
	for _, number := range []int{b.numberOf(b.shape), digits, len(b.texts)} {
		out = binary.AppendUvarint(out, uint64(number))
	}
	start, end := len(out), len(out)+len(b.words)+digits
	out = slices.Grow(out, end-start+wordBytes)[:end+wordBytes]
	tags, at := out[start:][:len(b.words)], start+len(b.words)
	for i, word := range b.words {
		size := byteLength(word)
		tags[i] = byte(b.styles[i])<<styleShift | byte(size)
		binary.LittleEndian.PutUint64(out[at:], word)
		at += size
	}
	out = append(out[:end], b.texts...)
	b.rows, b.shape = out, nil
}

func (b *Builder) numberOf(shape *Shape) int {
	number, known := b.numbers[shape]
	if !known {
		if b.numbers == nil {
			b.numbers = map[*Shape]int{}
		}
		b.current.shapes = append(b.current.shapes, shape)
		number = len(b.current.shapes)
		b.numbers[shape] = number
	}
	return number
}

func (b *Builder) cut() {
	if b.closeRow(); len(b.rows) == 0 {
		return
	}
	b.rows = append(b.rows, make([]byte, wordBytes)...)
	batch := b.current
	batch.rows = string(b.rows)
	b.done, b.rows, b.current.shapes = append(b.done, &batch), b.rows[:0], nil
	clear(b.numbers)
}
