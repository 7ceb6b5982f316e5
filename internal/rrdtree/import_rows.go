package rrdtree

import (
	"cmp"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// averages is a file's rows over some time, oldest first, each from the finest archive that has it.
type averages []rrd.Result

func oldestIn(file *rrd.File, archive rrd.Archive) int64 {
	width := archive.Steps * file.Step
	return max(file.LastUpdate()/width-archive.Rows, 0) * width
}

// readAverages reads the rows that overlap a period.
func readAverages(file *rrd.File, from, to int64) (rows averages, err error) {
	archives := slices.DeleteFunc(slices.Clone(file.Archives), func(a rrd.Archive) bool { return a.Function != rrd.Average && a.Steps != 1 })
	slices.SortFunc(archives, func(a, b rrd.Archive) int { return cmp.Compare(b.Steps, a.Steps) })
	for i, archive := range archives {
		width := archive.Steps * file.Step
		start, end := max(from, oldestIn(file, archive)), min(to, file.LastUpdate()/width*width)
		// A bucket's mean is that of its samples, so they must all be of one width.
		unit := width
		if bucketSeconds%width == 0 {
			unit = bucketSeconds
		}
		for _, finer := range archives[i+1:] {
			end = min(end, (oldestIn(file, finer)+unit-1)/unit*unit)
		}
		if start >= end {
			continue
		}
		var result rrd.Result
		if err := file.Fetch(rrd.Query{Function: rrd.Average, Start: start, End: end - 1, Resolution: width}, &result); err != nil {
			return nil, err
		}
		rows, from = append(rows, result), result.Start+int64(result.Rows())*result.Step
	}
	return rows, nil
}

// dropUntil drops the rows that end by a time, and returns the next. Without one, its span ends never.
func (a *averages) dropUntil(t int64) (next span, values []float64) {
	for ; len(*a) > 0; *a = (*a)[1:] {
		r := &(*a)[0]
		for ; len(r.Values) > 0; r.Start, r.Values = r.Start+r.Step, r.Values[len(r.Names):] {
			if r.Start+r.Step > t {
				return span{r.Start, r.Start + r.Step}, r.Values[:len(r.Names)]
			}
		}
	}
	return span{never, never}, nil
}

// merge makes a folder's rows for the times in a period that are not held, and counts the values
// in them. A row holds all of a host's series, so where one file is coarser than another,
// its value is repeated. The files begin with the row before the period, if they have it.
func (f *folder) merge(files []averages, held []span, from, to int64) (batches []*row.Batch, count int64) {
	var builder row.Builder
	begin := func(t, step int64) {
		builder.Begin(f.cluster, t*1000, step)
		builder.Row(f.host, f.shape)
	}
	cells := make([]cell, len(files))
	var finest, fineUntil int64
	for after, running := from-1, false; ; {
		next := span{never, never}
		for i := range cells {
			if cells[i].span, cells[i].sources = files[i].dropUntil(after); cells[i].to < next.to {
				next = cells[i].span
			}
		}
		// Where the finest file ends within a bucket, the others go on at its width to the bucket's end.
		if next.from <= after && after < fineUntil && next.to-next.from > finest {
			next.to = min(next.to, after+finest)
		} else {
			finest, fineUntil = next.to-next.from, (next.to-1)/bucketSeconds*bucketSeconds+bucketSeconds
		}
		if next.to > to {
			return builder.Batches(), count
		}
		if after >= from {
			next.from = max(next.from, after)
		}
		wasRunning, startHeld, step := running, covers(&held, next.from), next.to-next.from
		after, running = next.to, slices.ContainsFunc(cells, func(c cell) bool { return c.knows(next.to) })
		if next.to <= from || covers(&held, next.to) || !running && !wasRunning {
			continue
		}
		// A sample stands for the time since the row before, so an empty row bounds each run.
		if !wasRunning && !startHeld {
			begin(next.from, step)
		}
		begin(next.to, step)
		for i := range cells {
			if cells[i].knows(next.to) {
				builder.Set(i, cells[i].sample())
				count++
			}
		}
	}
}

// cell is a file's current row.
type cell struct {
	span
	sources []float64

	average float64 // that last stands for
	last    row.Sample
}

func (c *cell) knows(t int64) bool { return c.from < t && math.Abs(c.sources[0]) <= math.MaxFloat64 }

// sample keeps the digits of an average that rrdtool prints. The rest are only rounding, and would not pack.
func (c *cell) sample() *row.Sample {
	const digits = 11
	if c.sources[0] != c.average || !c.last.Value.Known() {
		c.average, c.last.Value = c.sources[0], row.FromFloat(row.Rounded(c.sources[0], digits).Float())
	}
	if c.last.Hosts = 0; len(c.sources) > 1 && c.sources[1] > 0 {
		c.last.Hosts = max(int64(math.Round(c.sources[1])), 1)
	}
	return &c.last
}
