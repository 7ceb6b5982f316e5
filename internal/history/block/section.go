package block

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/history/row"
)

// Key names a host, the sums of a cluster, or a group of gmetad's own series.
type Key struct{ Cluster, Host string }

// Compare orders keys by cluster, and then by host.
func (k Key) Compare(other Key) int {
	if k.Cluster != other.Cluster {
		return strings.Compare(k.Cluster, other.Cluster)
	}
	return cmp.Compare(k.Host, other.Host)
}

// Axis is a host's rows, of which there is at least one.
type Axis struct {
	Times []int64 // milliseconds, rising
	Steps []int64 // the seconds between polls then; 0 where the host ended
}

// First returns the time of the first row.
func (a Axis) First() int64 { return a.Times[0] }

// Last returns the time of the last row.
func (a Axis) Last() int64 { return a.Times[len(a.Times)-1] }

// Kinds is a set of kinds.
type Kinds uint16

// KindSet returns the set of the given kinds.
func KindSet(kinds ...row.Kind) (set Kinds) {
	for _, kind := range kinds {
		set |= 1 << kind
	}
	return set
}

// Source is what a section of a block is written from.
type Source interface {
	Axis() Axis
	// Shape has every column, sorted.
	Shape() *row.Shape
	// Read gives the first so many fields of a column, if it has samples.
	Read(column row.Column, fields int, into *Chunk) (found bool, err error)
}

// Section is a stretch of one host's history, wherever it is held.
type Section interface {
	Source
	// Kinds returns those under which the name may have samples.
	Kinds(name string) Kinds
}

// UnionOf returns the sorted shape that has the columns of all the sections.
func UnionOf(sections []Section) *row.Shape {
	shapes := make([]*row.Shape, len(sections))
	for i, section := range sections {
		shapes[i] = section.Shape()
	}
	return Union(shapes)
}

// Union returns the sorted shape that has the columns of all.
func Union(shapes []*row.Shape) *row.Shape {
	shapes = slices.Compact(shapes)
	if len(shapes) == 1 && shapes[0].Sorted() {
		return shapes[0]
	}
	seen, union := map[*row.Shape]bool{}, map[row.Column]bool{}
	var columns []row.Column
	for _, shape := range shapes {
		if seen[shape] {
			continue
		}
		seen[shape] = true
		for _, column := range shape.Columns {
			if !union[column] {
				union[column], columns = true, append(columns, column)
			}
		}
	}
	slices.SortFunc(columns, row.Column.Compare)
	return row.ShapeOf(columns)
}

// All lists the kinds in the set.
func (k Kinds) All() iter.Seq[row.Kind] {
	return func(yield func(row.Kind) bool) {
		for k != 0 && yield(row.Kind(bits.TrailingZeros16(uint16(k)))) {
			k &= k - 1
		}
	}
}
