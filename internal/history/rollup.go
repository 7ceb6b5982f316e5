package history

import (
	"context"
	"slices"
	"unique"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
)

// The significant digits that a rollup keeps of numbers that were worked out, and so have no exact form.
const (
	rateDigits = 9
	sumDigits  = 15
)

// rollUp makes every bucket that some blocks of one day have samples in, from all of that day's blocks.
func (s *Store) rollUp(ctx context.Context, unrolled []*shelved) error {
	newest := unrolled[len(unrolled)-1]
	first, last := spanOf(unrolled)
	start, end := bucketEnd(first)-BucketLength+1, bucketEnd(last)
	var hosts []unique.Handle[Key]
	for i, b := range unrolled {
		if i == 0 || !slices.Equal(b.Hosts, unrolled[i-1].Hosts) {
			hosts = append(hosts, b.Hosts...)
		}
	}
	slices.SortFunc(hosts, func(x, y unique.Handle[Key]) int { return x.Value().Compare(y.Value()) })
	v := &View{store: s, contents: s.shelf.hold(), reader: s.newReader(), viewBuffers: new(viewBuffers)}
	defer v.Close()
	meta := block.Meta{Covers: map[int64]uint64{newest.day: newest.newest}}
	rollup, err := s.writeBlock(s.shelf.newName(periodOf(newest.day)), meta, func(w *block.Writer) error {
		// The bucket before tells which series were running, and so end with the first row.
		section := rollupSection{since: max(start-BucketLength, dayEnd(newest.day-1)+1), start: start, end: end}
		for _, host := range slices.Compact(hosts) {
			parts, err := v.sectionsOf(host.Value(), false, section.since, end)
			if err == nil && section.open(parts) {
				err = w.Add(host, &section, nil)
			}
			if err != nil {
				return err
			} else if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.swap(nil, rollup)
}

// rollupSection shows a host's samples from start to end as a section of buckets.
type rollupSection struct {
	since, start, end int64

	parts   []block.Section
	axis    block.Axis
	tracker tracker
	track   track
	buckets []Bucket
}

func (s *rollupSection) open(parts []block.Section) (found bool) {
	s.parts, s.axis.Times, s.axis.Steps = parts, s.axis.Times[:0], s.axis.Steps[:0]
	for _, part := range parts {
		rows := part.Axis()
		for i, to := between(rows.Times, s.start, s.end); i < to; i++ {
			if len(s.axis.Times) == 0 || rows.Times[i] > s.axis.Last() {
				s.axis.Times, s.axis.Steps = append(s.axis.Times, bucketEnd(rows.Times[i])), append(s.axis.Steps, 0)
			}
			if rows.Steps[i] != 0 {
				s.axis.Steps[len(s.axis.Steps)-1] = rows.Steps[i]
			}
		}
	}
	return len(s.axis.Times) > 0
}

func (s *rollupSection) Shape() *row.Shape { return block.UnionOf(s.parts) }

func (s *rollupSection) Axis() block.Axis { return s.axis }

func (s *rollupSection) Read(column row.Column, fields int, into *block.Chunk) (found bool, err error) {
	wanted := []Field{Reading}
	switch column.Kind {
	case row.Counter, row.Derive:
		wanted = []Field{Value, Rate}
	case row.Sum:
		wanted = []Field{Value, Hosts}
	}
	into.Reset(0, len(s.axis.Times), fields)
	for i, field := range wanted {
		s.track.reset()
		for _, part := range s.parts {
			if err := s.tracker.append(&s.track, part, column.Name, field, block.KindSet(column.Kind), s.since, s.end); err != nil {
				return false, err
			}
		}
		s.buckets = appendBuckets(s.buckets[:0], &s.track)
		writer := bucketWriter{fields: into.Fields[i*block.BucketFields:], form: row.Whole, rates: field == Rate}
		begun := false // Before the first sample there is nothing to end.
		for _, b := range s.buckets {
			if begun = begun || b.Count > 0; begun && b.End >= s.start {
				place, _ := slices.BinarySearch(s.axis.Times, b.End)
				writer.store(place, b)
				found = true
			}
		}
	}
	return found, nil
}

// bucketWriter turns buckets back into decimals.
type bucketWriter struct {
	fields []block.Numbers
	form   row.Form // of the most decimals so far, which nearly always suits the next number too
	rates  bool
}

func (w *bucketWriter) store(place int, b Bucket) {
	whole := func(field int, n int64) { w.fields[field].Set(place, row.Number{Digits: n, Form: row.Whole}) }
	whole(block.BucketCount, b.Count)
	if whole(block.BucketEnded, int64(oneIf(b.Ended))); b.Count == 0 {
		return
	}
	whole(block.BucketFirstAt, b.End-b.FirstAt)
	whole(block.BucketLastAt, b.End-b.LastAt)
	w.fields[block.BucketMin].Set(place, w.number(b.Min, false))
	w.fields[block.BucketMax].Set(place, w.number(b.Max, false))
	w.fields[block.BucketLast].Set(place, w.number(b.Last, false))
	w.fields[block.BucketSum].Set(place, w.number(b.Sum, true))
	if b.Rising {
		w.fields[block.BucketFirst].Set(place, w.number(b.First, false))
	}
}

func (w *bucketWriter) number(f float64, isSum bool) row.Number {
	significant, tolerance := 0, 0.0
	if w.rates {
		significant = rateDigits
	} else if isSum {
		significant, tolerance = sumDigits, 1e-13
	}
	if number, fits := row.InForm(f, w.form, tolerance); fits {
		return number
	}
	number := row.Rounded(f, significant)
	if !w.rates && number.Form > row.Whole && number.Form.Exponent() < w.form.Exponent() && number.Form.Exponent() > -7 {
		w.form = number.Form
	}
	return number
}
