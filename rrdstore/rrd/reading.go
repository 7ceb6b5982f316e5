package rrd

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Update records one reading for each source, as "rrdtool update" does. "U" is
// unknown. After an error the file is unchanged.
func (f *File) Update(t int64, readings ...string) error {
	if err := f.checkUpdate(t, len(readings)); err != nil {
		return err
	}
	for i, text := range readings {
		amount, ok := amountOf(f.Sources[i].Type, string(f.Reading(i)), text, t-f.last)
		if !ok {
			return fmt.Errorf("%q is not a valid reading for %s source %s", text, f.Sources[i].Type, f.Sources[i].Name)
		}
		f.amounts[i] = amount
	}
	for i, text := range readings {
		f.SetReading(i, []byte(text))
	}
	return f.Advance(t, f.amounts)
}

func amountOf(kind SourceType, previous, text string, interval int64) (float64, bool) {
	if strings.HasPrefix(text, "U") {
		return math.NaN(), true
	}
	if kind == Counter || kind == Derive {
		if digits := strings.TrimPrefix(text, "-"); !allDigits(digits) || kind == Counter && digits != text {
			return 0, false
		}
		if kind == Counter {
			return Unwrap(difference(text, previous)), true
		}
		return difference(text, previous), true
	}
	value, ok := ParseValue(text)
	switch kind {
	case Gauge:
		return value * float64(interval), ok
	case Absolute:
		return value, ok
	}
	before, known := ParseValue(previous)
	if !known || kind == DCounter && Reversed(before, value) {
		return math.NaN(), ok
	}
	return value - before, ok
}

// Reversed reports whether a DCounter moved toward zero, which makes the interval unknown.
func Reversed(before, after float64) bool {
	return after > 0 && before > after || after < 0 && after > before
}

// Unwrap turns the fall of a Counter into the rise that a 32-bit or 64-bit wrap
// implies. Like rrdtool, it comes out one short.
func Unwrap(change float64) float64 {
	if change < 0 {
		change += 1<<32 - 1
	}
	if change < 0 {
		change += 1<<64 - 1<<32
	}
	return change
}

func allDigits(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }

// difference subtracts whole numbers of the same sign exactly.
func difference(after, before string) float64 {
	after, negative := strings.CutPrefix(after, "-")
	before, wasNegative := strings.CutPrefix(before, "-")
	before, _, _ = strings.Cut(before, ".")
	if negative != wasNegative || !allDigits(before) || len(after) > readingSize {
		return math.NaN()
	}
	var a, b big.Int
	a.SetString(after, 10)
	b.SetString(before, 10)
	change, _ := ParseValue(a.Sub(&a, &b).String())
	if negative {
		return -change
	}
	return change
}

// ParseValue reads a number as rrdtool does. The last bit may differ from
// strconv's, because the digits are gathered first and scaled afterwards.
func ParseValue(text string) (float64, bool) {
	text = strings.TrimLeft(text, " \t")
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	value, ok := parseMagnitude(digits)
	if negative {
		value = -value
	}
	return value, ok
}

func parseMagnitude(text string) (float64, bool) {
	if strings.EqualFold(text, "nan") {
		return math.NaN(), true
	}
	if strings.EqualFold(text, "inf") {
		return math.Inf(1), true
	}
	exponent := 0
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		var err error
		if exponent, err = strconv.Atoi(text[e+1:]); err != nil {
			return 0, false
		}
		text = text[:e]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if exponent -= len(fraction); !allDigits(digits) || exponent < -1021 || exponent > 1024 {
		return 0, false
	}
	value := 0.0
	for _, digit := range []byte(digits) {
		value = float64(value*10) + float64(digit-'0')
	}
	return Scale(value, exponent), true
}

// Scale multiplies by a power of ten with the rounding of ParseValue.
func Scale(value float64, exponent int) float64 {
	for n, power := max(exponent, -exponent), 10.0; n > 0; n, power = n>>1, power*power {
		switch {
		case n&1 == 0:
		case exponent < 0:
			value /= power
		default:
			value *= power
		}
	}
	return value
}
