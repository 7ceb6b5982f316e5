package rrd

import (
	"fmt"
	"math"
)

// MaxValues is the most that one fetch returns: 32 MiB.
const MaxValues = 1 << 22

// Query asks for the rows from Start to End.
type Query struct {
	Function   Function
	Start, End int64
	Resolution int64 // the wanted seconds per row; 0 is the finest that reaches back to Start
	// Trim cuts a span that is longer than the archive down to the rows that the file holds.
	Trim bool
}

// Result holds fetched rows. Row i covers (Start+i*Step, Start+(i+1)*Step].
// Passing it to another fetch reuses its slices.
type Result struct {
	Start, Step int64
	Names       []string  // of the data sources
	Values      []float64 // row after row, with one value for each name
}

// Rows returns the number of rows.
func (r *Result) Rows() int { return len(r.Values) / max(1, len(r.Names)) }

// Column appends the values of one source to dst.
func (r *Result) Column(dst []float64, source int) []float64 {
	for i := source; i < len(r.Values); i += len(r.Names) {
		dst = append(dst, r.Values[i])
	}
	return dst
}

// Fetch returns what "rrdtool fetch" would once the file is saved. Like it,
// it adds a row after End when End falls on a row's boundary.
func (f *File) Fetch(q Query, result *Result) error {
	if q.Start < 0 || q.Start > q.End || q.End > MaxTime {
		return fmt.Errorf("%d to %d is not a span of time", q.Start, q.End)
	}
	archive := f.chooseArchive(q)
	if archive < 0 {
		return fmt.Errorf("the file has no %s archive", q.Function)
	}
	width, columns := f.Archives[archive].Steps*f.Step, int64(len(f.Sources))
	first, count := q.Start/width+1, q.End/width-q.Start/width+1
	if rows, newest := f.Archives[archive].Rows, f.last/width; q.Trim && count > rows {
		end := min(first+count, newest+1)
		first = max(first, newest+1-rows)
		count = max(end-first, 0)
	}
	if count*columns > MaxValues {
		return fmt.Errorf("%d rows are too many for one fetch; ask for a shorter span", count)
	}
	result.Start, result.Step, result.Names = (first-1)*width, width, result.Names[:0]
	for _, source := range f.Sources {
		result.Names = append(result.Names, source.Name)
	}
	result.Values = resize(result.Values, int(count*columns))
	return f.readRows(archive, first, result.Values)
}

// chooseArchive prefers the archives that reach back to the start, or else
// furthest, and among those the nearest resolution.
func (f *File) chooseArchive(q Query) int {
	best, bestShort, bestOff := -1, int64(0), int64(0)
	for i, archive := range f.Archives {
		if archive.Function != q.Function && archive.Steps != 1 {
			continue
		}
		width := archive.Steps * f.Step
		short := max(0, f.last-f.last%width-width*archive.Rows-q.Start)
		off := max(width-q.Resolution, q.Resolution-width)
		if best < 0 || short < bestShort || short == bestShort && off < bestOff {
			best, bestShort, bestOff = i, short, off
		}
	}
	return best
}

// readRows fills values with rows, numbered by their time over their width, from first on.
func (f *File) readRows(archive int, first int64, values []float64) error {
	for i := range values {
		values[i] = math.NaN()
	}
	ring, columns := &f.rings[archive], int64(len(f.Sources))
	newest := f.last / (f.Archives[archive].Steps * f.Step)
	firstStaged := newest + 1 - int64(len(ring.staged))/columns
	from := max(first, newest+1-f.Archives[archive].Rows)
	to := min(first+int64(len(values))/columns, newest+1)
	if start := max(from, firstStaged); start < to {
		copy(values[(start-first)*columns:], ring.staged[(start-firstStaged)*columns:(to-firstStaged)*columns])
	}
	if to = min(to, firstStaged); from >= to || f.stored == nil {
		return nil
	}
	f.buffer = resize(f.buffer, int((to-from)*columns*8))
	if err := f.transfer(f.stored.ReadAt, archive, ring.newest-(newest-from)); err != nil {
		return err
	}
	values = values[(from-first)*columns : (to-first)*columns]
	for i := range values {
		values[i] = getFloat(f.buffer[8*i:])
	}
	return nil
}
