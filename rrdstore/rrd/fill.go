package rrd

import (
	"errors"
	"math"
	"os"
)

// Fill gives the unknown rows of one file the values that another has for their times, and
// syncs it. It changes no known row and no state, so it can be interrupted and repeated.
// The files may have different steps and archives, but need the same number of sources.
func Fill(path, from string) error {
	return withFile(from, os.O_RDONLY, func(donor *File, _ *os.File) error {
		return withFile(path, os.O_RDWR, func(f *File, file *os.File) error {
			if len(f.Sources) != len(donor.Sources) {
				return errors.New("the files have different numbers of data sources")
			}
			for archive := range f.Archives {
				if err := f.fillArchive(file, archive, donor); err != nil {
					return err
				}
			}
			return file.Sync()
		})
	})
}

func (f *File) fillArchive(file *os.File, archive int, donor *File) error {
	shape, columns := f.Archives[archive], int64(len(f.Sources))
	width := shape.Steps * f.Step
	first := f.last/width + 1 - shape.Rows
	values := make([]float64, shape.Rows*columns)
	if err := f.readRows(archive, first, values); err != nil {
		return err
	}
	// Each row comes from the donor's archive of the nearest resolution that reaches back to it.
	filled, widths := make([]float64, len(values)), make([]int64, len(values))
	for own, theirs := range donor.Archives {
		if theirs.Function != shape.Function && theirs.Steps != 1 {
			continue
		}
		theirWidth := theirs.Steps * donor.Step
		theirFirst := donor.last/theirWidth + 1 - theirs.Rows
		given := make([]float64, theirs.Rows*columns)
		if err := donor.readRows(own, theirFirst, given); err != nil {
			return err
		}
		for i := range values {
			end := (first + int64(i)/columns) * width
			low, high := (end-width)/theirWidth+1-theirFirst, (end+theirWidth-1)/theirWidth-theirFirst
			nearer := widths[i] == 0 || distance(theirWidth, width) < distance(widths[i], width)
			if !math.IsNaN(values[i]) || !nearer || low < 0 {
				continue
			}
			var parts []float64
			for row := low; row <= min(high, theirs.Rows-1); row++ {
				parts = append(parts, given[row*columns+int64(i)%columns])
			}
			filled[i], widths[i] = combine(parts, high-low+1, shape), theirWidth
		}
	}
	f.buffer = resize(f.buffer, 8*len(values))
	for i, value := range values {
		if widths[i] != 0 {
			value = filled[i]
		}
		putFloat(f.buffer[8*i:], value)
	}
	return f.transfer(file.WriteAt, archive, f.rings[archive].newest+1)
}

func distance(a, b int64) int64 { return max(a-b, b-a) }

// combine makes one row of up to count others, by an archive's rules.
func combine(parts []float64, count int64, shape Archive) float64 {
	value, known := math.NaN(), 0.0
	for _, part := range parts {
		if math.IsNaN(part) {
			continue
		}
		switch known++; {
		case known == 1 || shape.Function == Last:
			value = part
		case shape.Function == Min:
			value = min(value, part)
		case shape.Function == Max:
			value = max(value, part)
		default:
			value += (part - value) / known
		}
	}
	if float64(count)-known > shape.XFF*float64(count) {
		return math.NaN()
	}
	return value
}
