package history

import (
	"context"
	"slices"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
)

// The significant digits that a rollup keeps of numbers that were worked out, and so have no exact form.
const (
	rateDigits = 9
	sumDigits  = 15
)

// rollUp makes the rollup of a day that is in one block.
func (s *Store) rollUp(ctx context.Context, day *shelved) error {
	meta := block.Meta{Covers: map[int64]uint64{day.day: day.newest}}
	rollup, err := s.writeBlock(s.shelf.newName(periodOf(day.day)), meta, func(w *block.Writer) error {
		var samples block.Stored
		var section rollupSection
		reader := s.newReader()
		for i, host := range day.Hosts {
			found, err := samples.Open(reader, day.Block, i)
			if found {
				section.open(&samples)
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
	s.noteDamage([]*shelved{day})
	return s.swap(nil, rollup)
}

// rollupSection shows a section of samples as one of buckets.
type rollupSection struct {
	block.Section
	axis    block.Axis
	tracker tracker
	track   track
	buckets []Bucket
}

func (s *rollupSection) open(samples block.Section) {
	s.Section, s.axis.Times, s.axis.Steps = samples, s.axis.Times[:0], s.axis.Steps[:0]
	rows := samples.Axis()
	for i, time := range rows.Times {
		if len(s.axis.Times) == 0 || time > s.axis.Last() {
			s.axis.Times, s.axis.Steps = append(s.axis.Times, bucketEnd(time)), append(s.axis.Steps, 0)
		}
		if rows.Steps[i] != 0 {
			s.axis.Steps[len(s.axis.Steps)-1] = rows.Steps[i]
		}
	}
}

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
		if err := s.tracker.append(&s.track, s.Section, column.Name, field, block.KindSet(column.Kind), minTime, maxTime); err != nil {
			return false, err
		}
		s.buckets = appendBuckets(s.buckets[:0], &s.track)
		writer := bucketWriter{fields: into.Fields[i*block.BucketFields:], form: row.Whole, rates: field == Rate}
		for _, b := range s.buckets {
			// Before the first sample there is nothing to end.
			if found = found || b.Count > 0; b.Count > 0 || writer.begun {
				place, _ := slices.BinarySearch(s.axis.Times, b.End)
				writer.store(place, b)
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
	begun  bool
}

func (w *bucketWriter) store(place int, b Bucket) {
	whole := func(field int, n int64) { w.fields[field].Set(place, row.Number{Digits: n, Form: row.Whole}) }
	whole(block.BucketCount, b.Count)
	if whole(block.BucketEnded, int64(oneIf(b.Ended))); b.Count == 0 {
		return
	}
	w.begun = true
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
