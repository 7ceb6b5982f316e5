package row

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync"
	"weak"

	"github.com/klauspost/compress/s2"

	"github.com/ganglion/ganglion/internal/segment"
)

// Kind says what a column's samples are. The values are on disk.
type Kind uint8

// The kinds.
const (
	Gauge       Kind = iota
	Counter          // a running total that only rises, with its rate
	Derive           // one that may also fall
	Guess            // sent without metadata; followers see it, and history does not keep it
	Sum              // over hosts, with their number
	Average          // a row of an imported RRD file
	AverageRate      // the same for a counter, whose totals are lost
	kinds
)

// MaxFields is the most numbers in one sample.
const MaxFields = 3

// Fields returns how many numbers each sample has.
func (k Kind) Fields() int {
	switch k {
	case Counter, Derive:
		return 3
	case Sum:
		return 2
	}
	return 1
}

// Column is one series of a host.
type Column struct {
	Name string // with its labels
	Kind Kind
}

// Compare orders columns by name, and then by kind.
func (c Column) Compare(other Column) int {
	return cmp.Or(strings.Compare(c.Name, other.Name), cmp.Compare(c.Kind, other.Kind))
}

// Shape is a list of columns. Most hosts have the same, so it is stored and held
// once, and equal shapes are one pointer. It must not be changed.
type Shape struct {
	Columns []Column
	ID      ShapeID

	firstField []int32 // of each column, and then the number of fields
	byName     []int32 // nil if the columns are in order
	bytes      int
}

// ShapeID is a digest of a shape's columns. It is a strong one, since senders choose the names.
type ShapeID [16]byte

var shapes = struct {
	sync.Mutex
	byID map[ShapeID]weak.Pointer[Shape]
}{byID: map[ShapeID]weak.Pointer[Shape]{}}

// ShapeOf returns the shape with these columns, in this order. It keeps nothing of them.
func ShapeOf(columns []Column) *Shape {
	shape, _ := intern(appendColumns(nil, columns))
	return shape
}

// KnownShape returns a shape that is in use, or nil.
func KnownShape(id ShapeID) *Shape {
	shapes.Lock()
	defer shapes.Unlock()
	return shapes.byID[id].Value()
}

func appendColumns(b []byte, columns []Column) []byte {
	for _, column := range columns {
		b = segment.AppendString(append(b, byte(column.Kind)), column.Name)
	}
	return b
}

// Append appends the shape as DecodeShape reads it.
func (s *Shape) Append(b []byte) []byte {
	return append(b, s2.EncodeBetter(nil, appendColumns(nil, s.Columns))...)
}

// ErrMalformed means that bytes with a good checksum are not what they should be.
var ErrMalformed = errors.New("a record is malformed")

// DecodeShape reads a whole slice as one shape.
func DecodeShape(b []byte) (*Shape, error) {
	const maxBytes = 1 << 30
	if size, err := s2.DecodedLen(b); err != nil || size > maxBytes || size > 4096*len(b) {
		return nil, ErrMalformed
	}
	columns, err := s2.Decode(nil, b)
	if err != nil {
		return nil, ErrMalformed
	}
	return intern(columns)
}

func intern(encoded []byte) (*Shape, error) {
	digest := sha256.Sum256(encoded)
	id := ShapeID(digest[:])
	if known := KnownShape(id); known != nil {
		return known, nil
	}
	shape, err := parseColumns(encoded)
	if err != nil {
		return nil, err
	}
	shapes.Lock()
	defer shapes.Unlock()
	if known := shapes.byID[id].Value(); known != nil {
		return known, nil
	}
	shape.ID, shapes.byID[id] = id, weak.Make(shape)
	runtime.AddCleanup(shape, forgetShape, id)
	return shape, nil
}

func forgetShape(id ShapeID) {
	shapes.Lock()
	defer shapes.Unlock()
	if shapes.byID[id].Value() == nil {
		delete(shapes.byID, id)
	}
}

func parseColumns(encoded []byte) (*Shape, error) {
	s, names := &Shape{firstField: []int32{0}}, string(encoded)
	for in := (segment.Fields{Rest: encoded}); len(in.Rest) > 0; {
		kind, name := Kind(in.Byte()), in.Bytes()
		if in.Failed || kind >= kinds {
			return nil, ErrMalformed
		}
		end := len(encoded) - len(in.Rest)
		s.Columns = append(s.Columns, Column{names[end-len(name) : end], kind})
		s.firstField = append(s.firstField, int32(s.fields()+kind.Fields()))
	}
	if !slices.IsSortedFunc(s.Columns, Column.Compare) {
		for i := range s.Columns {
			s.byName = append(s.byName, int32(i))
		}
		slices.SortFunc(s.byName, func(x, y int32) int { return s.Columns[x].Compare(s.Columns[y]) })
	}
	s.bytes = 200 + len(encoded) + 32*cap(s.Columns)
	return s, nil
}

func (s *Shape) fields() int { return int(s.firstField[len(s.firstField)-1]) }

// Bytes is about how much memory the shape takes.
func (s *Shape) Bytes() int { return s.bytes }

// Sorted reports whether the columns are in the order of Column.Compare.
func (s *Shape) Sorted() bool { return s.byName == nil }

// Index returns the place of the first column with the name, by kind, or -1.
func (s *Shape) Index(name string) int {
	at := func(rank int) int {
		if s.byName == nil {
			return rank
		}
		return int(s.byName[rank])
	}
	rank := sort.Search(len(s.Columns), func(rank int) bool { return s.Columns[at(rank)].Name >= name })
	if rank == len(s.Columns) || s.Columns[at(rank)].Name != name {
		return -1
	}
	return at(rank)
}
