package block

import (
	"slices"

	"github.com/ganglion/ganglion/internal/history/pack"
	"github.com/ganglion/ganglion/internal/history/row"
)

// Merged is several sections of a host as one. It is meant to be reused.
type Merged struct {
	parts  []Section
	axis   Axis
	starts []int     // each part's first row, if they follow one another
	places [][]int32 // otherwise, where each of its rows goes; -1 if a later part replaces it
	pieces []Chunk
	// overlaid means that a later part replaces only the samples that it has, and not whole rows.
	overlaid bool
}

// Join takes the parts, oldest writing first. Of two rows at one time, the later part's stands.
func (m *Merged) Join(parts []Section) { m.join(parts, false) }

// Overlay is Join for parts that have different series at the same times. Of two samples, the later part's stands.
func (m *Merged) Overlay(parts []Section) { m.join(parts, true) }

func (m *Merged) join(parts []Section, overlaid bool) {
	m.overlaid = overlaid
	m.parts, m.starts, m.places = append(m.parts[:0], parts...), m.starts[:0], nil
	m.axis.Times, m.axis.Steps = m.axis.Times[:0], m.axis.Steps[:0]
	m.pieces = pack.Resize(m.pieces, len(parts))
	ordered := true
	for i, part := range parts {
		axis := part.Axis()
		ordered = ordered && (i == 0 || axis.First() > m.axis.Last())
		m.starts = append(m.starts, len(m.axis.Times))
		m.axis.Times, m.axis.Steps = append(m.axis.Times, axis.Times...), append(m.axis.Steps, axis.Steps...)
	}
	if !ordered {
		m.interleave()
	}
}

func (m *Merged) interleave() {
	slices.Sort(m.axis.Times)
	m.axis.Times = slices.Compact(m.axis.Times)
	m.axis.Steps, m.places = m.axis.Steps[:len(m.axis.Times)], make([][]int32, len(m.parts))
	taken := make([]bool, len(m.axis.Times))
	for i, part := range slices.Backward(m.parts) {
		axis, place := part.Axis(), 0
		m.places[i] = make([]int32, len(axis.Times))
		for j, time := range axis.Times {
			for m.axis.Times[place] < time {
				place++
			}
			if m.places[i][j] = -1; !taken[place] {
				m.places[i][j], m.axis.Steps[place], taken[place] = int32(place), axis.Steps[j], true
			} else if m.overlaid {
				m.places[i][j], m.axis.Steps[place] = int32(place), max(m.axis.Steps[place], axis.Steps[j])
			}
		}
	}
}

func (m *Merged) Axis() Axis { return m.axis }

func (m *Merged) Shape() *row.Shape { return UnionOf(m.parts) }

func (m *Merged) Kinds(name string) (kinds Kinds) {
	for _, part := range m.parts {
		kinds |= part.Kinds(name)
	}
	return kinds
}

func (m *Merged) Read(column row.Column, fields int, into *Chunk) (found bool, err error) {
	from, to := len(m.axis.Times), 0
	for i, part := range m.parts {
		piece := &m.pieces[i]
		switch found, err := part.Read(column, fields, piece); {
		case err != nil:
			return false, err
		case !found:
			piece.Resize(0, 0, fields)
		case m.places == nil:
			from, to = min(from, m.starts[i]+piece.First), m.starts[i]+piece.First+piece.Len()
		default:
			from, to = 0, len(m.axis.Times)
		}
	}
	if from >= to {
		return false, nil
	}
	into.Reset(from, to-from, fields)
	for i := range m.parts {
		if piece := &m.pieces[i]; piece.Len() > 0 {
			m.place(i, piece, into)
		}
	}
	return true, nil
}

func (m *Merged) place(part int, piece, into *Chunk) {
	for f, field := range piece.Fields {
		if m.places == nil {
			at := m.starts[part] + piece.First - into.First
			copy(into.Fields[f].Digits[at:], field.Digits)
			copy(into.Fields[f].Forms[at:], field.Forms)
			continue
		}
		for j, place := range m.places[part][piece.First:][:piece.Len()] {
			if place >= 0 && (!m.overlaid || !piece.blank(j)) {
				into.Fields[f].Set(int(place), field.At(j))
			}
		}
	}
}
