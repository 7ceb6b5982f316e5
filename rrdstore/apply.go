package rrdstore

import (
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// workFile applies streams to one file after another, reusing its buffers.
// Writes, fetches and recovery all go through it, so they agree.
type workFile struct {
	rrd.File
	amounts []float64
	text    []byte
}

// backlog is a copy of a series' pending samples.
type backlog struct {
	stream []byte
	// last is the time of the final sample. Any that are later were taken
	// while the clock ran ahead, and are left out.
	last int64
}

// first returns the earliest time, which follows later ones if the clock was put back.
func (b backlog) first() int64 {
	first := b.last
	for r := readStream(b.stream); r.next(); {
		first = min(first, r.time)
	}
	return first
}

func (b backlog) wants(s *sample, after int64) bool { return s.time > after && s.time <= b.last }

// apply updates the file in memory. It returns the number of samples in the
// backlog, and how many of them were new to the file.
func (f *workFile) apply(b backlog) (total, applied int) {
	f.amounts = slices.Grow(f.amounts[:0], len(f.Sources))[:len(f.Sources)]
	for i := range f.amounts {
		f.amounts[i] = math.NaN()
	}
	previous := sample{value: readingValue(f.Reading(0))}
	for r := readStream(b.stream); r.next(); total++ {
		if !b.wants(&r.sample, f.LastUpdate()) {
			continue
		}
		seconds := float64(r.time - f.LastUpdate())
		f.amounts[0] = f.amount(&previous, &r.sample, seconds)
		if len(f.amounts) > 1 {
			f.amounts[1] = r.count().float() * seconds
		}
		if f.Advance(r.time, f.amounts) == nil {
			previous = r.sample
			applied++
		}
	}
	if applied > 0 {
		f.keepReadings(&previous)
	}
	return total, applied
}

// column returns the part of a sample that belongs to a data source.
func (s *sample) column(source int) value {
	switch source {
	case 0:
		return s.value
	case 1:
		return s.count()
	}
	return value{form: formUnknown}
}

func (s *sample) count() value {
	if s.kind != kindSum {
		return value{form: formUnknown}
	}
	return value{digits: s.hosts}
}

// isTotal reports whether a later total can be subtracted from the sample, in a file that holds totals.
func (s *sample) isTotal() bool { return s.kind == kindReading || s.kind == kindCounter }

func readingValue(text []byte) value {
	if digits, form, ok := parsePlain(text); ok {
		return value{digits: digits, form: form}
	}
	return value{form: formText, text: text}
}

// amount returns the rate times the seconds that a sample stands for in the first source.
func (f *workFile) amount(previous, s *sample, seconds float64) float64 {
	source := f.Sources[0].Type
	switch {
	case s.kind == kindCounter:
		return s.rate.over(seconds)
	case source == rrd.Gauge || !s.isTotal():
		return s.float() * seconds
	case source == rrd.Absolute:
		return s.float()
	case !previous.isTotal():
		return math.NaN()
	}
	change := subtract(s.value, previous.value)
	switch {
	case source == rrd.Counter && change < 0:
		return f.wrapped(previous.value, s.value, change, seconds)
	case source == rrd.Derive && s.plain() && previous.plain() && s.form^previous.form == formNegative && s.decimals() == 0:
		return math.NaN() // as rrdtool has it
	case source == rrd.DCounter && math.Abs(s.float()) < math.Abs(previous.float()):
		return math.NaN()
	}
	return change
}

// wrapped tells a counter's wrap from a reset, which is unknown. It is a wrap
// if the rise that this implies is small, or in line with the recent rate.
func (f *workFile) wrapped(before, after value, change, seconds float64) float64 {
	const smallRise, rateSlack = 1 << 20, 4
	var rise float64
	switch {
	case before.form != 0 || after.form != 0:
		return math.NaN()
	case before.digits >= 1<<32:
		rise = float64(after.digits - before.digits) // modulo 2^64
		if before.digits < 1<<63 {
			return math.NaN()
		}
	default:
		rise = rrd.Unwrap(change)
	}
	if rise <= smallRise || rise <= rateSlack*f.RecentRate(0)*seconds {
		return rise
	}
	return math.NaN()
}

// subtract returns a-b, rounded only after the subtraction.
func subtract(a, b value) float64 {
	if a.plain() && a.form == b.form {
		if a.digits >= b.digits {
			return value{digits: a.digits - b.digits, form: a.form}.float()
		}
		return -value{digits: b.digits - a.digits, form: a.form}.float()
	}
	// Checking the floats first keeps a huge exponent away from exact arithmetic.
	rough := a.float() - b.float()
	if math.IsNaN(rough) {
		return rough
	}
	x, xOK := new(big.Rat).SetString(string(a.appendText(nil)))
	y, yOK := new(big.Rat).SetString(string(b.appendText(nil)))
	if !xOK || !yOK {
		return rough
	}
	change, _ := x.Sub(x, y).Float64()
	return change
}

// keepReadings leaves last readings from which rrdtool can carry on.
func (f *workFile) keepReadings(last *sample) {
	for i, source := range f.Sources {
		v := last.column(i)
		switch {
		case source.Type == rrd.Gauge:
			f.text = v.appendText(f.text[:0])
		case !last.isTotal():
			f.text = append(f.text[:0], 'U')
		case v.form == formText:
			f.text = appendTotal(f.text[:0], v.text)
		default:
			f.text = v.appendText(f.text[:0])
		}
		f.SetReading(i, f.text)
	}
}

// appendTotal writes a counter without an exponent, at which rrdtool would stop reading.
func appendTotal(b, text []byte) []byte {
	const room = 29
	if len(text) <= room && !slices.ContainsFunc(text, func(c byte) bool { return c == 'e' || c == 'E' }) {
		return append(b, text...)
	}
	number, _ := strconv.ParseFloat(string(text), 64)
	if plain := strconv.AppendFloat(b, number, 'f', -1, 64); len(plain) <= room {
		return plain
	}
	return strconv.AppendFloat(b, number, 'e', -1, 64)
}
