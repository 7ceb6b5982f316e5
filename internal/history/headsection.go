package history

import (
	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/pack"
	"github.com/ganglion/ganglion/internal/history/row"
)

// headSection reads some of a host's rows column by column. It is meant to be reused.
type headSection struct {
	axis    block.Axis
	cursors []row.Cursor
	runs    []shapeRun
	// spans has the first and last run of each name, once Shape has been asked for.
	// Without it, packing a flood of short-lived names would look for each in every run.
	spans  map[string][2]int
	places []int
}

// shapeRun is consecutive rows of one shape.
type shapeRun struct {
	shape    *row.Shape
	from, to int
}

func (s *headSection) open(rows []headRow) {
	s.axis.Times, s.axis.Steps = pack.Resize(s.axis.Times, len(rows)), pack.Resize(s.axis.Steps, len(rows))
	s.cursors, s.runs, s.spans = pack.Resize(s.cursors, len(rows)), s.runs[:0], nil
	for i, held := range rows {
		r := held.row()
		if s.axis.Times[i], s.axis.Steps[i] = held.batch.Time, held.batch.Step; r.Shape == nil {
			s.axis.Steps[i] = 0
			continue
		}
		if last := len(s.runs) - 1; last < 0 || s.runs[last].shape != r.Shape || s.runs[last].to != i {
			s.runs = append(s.runs, shapeRun{r.Shape, i, i})
		}
		s.cursors[i], s.runs[len(s.runs)-1].to = r.Cursor(), i+1
	}
}

func (s *headSection) Axis() block.Axis { return s.axis }

func (s *headSection) Shape() *row.Shape {
	shapes := make([]*row.Shape, len(s.runs))
	for i, run := range s.runs {
		shapes[i] = run.shape
	}
	if len(s.runs) > 2 {
		s.spans = map[string][2]int{}
		for i, run := range s.runs {
			for _, column := range run.shape.Columns {
				span, seen := s.spans[column.Name]
				if span[1] = i + 1; !seen {
					span[0] = i
				}
				s.spans[column.Name] = span
			}
		}
	}
	return block.Union(shapes)
}

func (s *headSection) Kinds(name string) (kinds block.Kinds) {
	for _, run := range s.runs {
		if at := run.shape.Index(name); at >= 0 {
			kinds |= block.KindSet(run.shape.Columns[at].Kind)
		}
	}
	return kinds
}

func (s *headSection) Read(column row.Column, fields int, into *block.Chunk) (found bool, err error) {
	runs := s.runs
	if s.spans != nil {
		runs = runs[s.spans[column.Name][0]:s.spans[column.Name][1]]
	}
	from, to := len(s.cursors), 0
	s.places = pack.Resize(s.places, len(runs))
	for i, run := range runs {
		if s.places[i] = run.shape.Index(column.Name); s.places[i] >= 0 && run.shape.Columns[s.places[i]].Kind == column.Kind {
			from, to = min(from, run.from), run.to
		} else {
			s.places[i] = -1
		}
	}
	if from >= to {
		return false, nil
	}
	into.Reset(from, to-from, fields)
	for i, run := range runs {
		if s.places[i] < 0 {
			continue
		}
		cursors := s.cursors[run.from:run.to]
		row.SeekAll(cursors, s.places[i])
		for _, field := range into.Fields {
			row.NextNumbers(cursors, field.Digits[run.from-from:], field.Forms[run.from-from:])
		}
	}
	return true, nil
}
