package row

import (
	"math"
	"strconv"
	"strings"
)

// Number is a decimal number, held exactly. The zero Number is unknown.
type Number struct {
	Digits int64
	Form   Form
}

// Form says what a Number's digits mean. The values are on disk.
type Form int64

// The forms. From Whole on, the number is its digits times a power of ten: see Scaled.
const (
	Unknown Form = iota
	NotANumber
	Infinity
	NegativeInfinity
	NegativeZero
	Unsigned // the digits are a uint64, as a 64-bit counter needs
	Whole
)

// exactDigits is the bound below which a float64 holds every whole number.
const exactDigits = 1 << 53

// exactPowers is the highest power of ten that a float64 holds exactly.
const exactPowers = 22

// Scaled returns the form of numbers that are their digits times ten to the exponent.
func Scaled(exponent int) Form { return Whole + Form(exponent<<1^exponent>>63) }

// Exponent undoes Scaled.
func (f Form) Exponent() int {
	zigzag := int(f - Whole)
	return zigzag>>1 ^ -(zigzag & 1)
}

// Known reports whether there is a number, which may be NaN if that is what was sent.
func (n Number) Known() bool { return n.Form != Unknown }

// Float returns the float64 that the sender's text would parse to. Unknown is NaN.
func (n Number) Float() float64 {
	switch n.Form {
	case Whole:
		return float64(n.Digits)
	case Unknown, NotANumber:
		return math.NaN()
	case Infinity:
		return math.Inf(1)
	case NegativeInfinity:
		return math.Inf(-1)
	case NegativeZero:
		return math.Copysign(0, -1)
	case Unsigned:
		return float64(uint64(n.Digits))
	}
	exponent := n.Form.Exponent()
	if divisor, exact := n.Form.Divisor(); exact && Small(n.Digits) {
		return float64(n.Digits) / divisor
	}
	var buffer [48]byte
	text := strconv.AppendInt(append(strconv.AppendInt(buffer[:0], n.Digits, 10), 'e'), int64(exponent), 10)
	number, _ := strconv.ParseFloat(string(text), 64)
	return number
}

// Divisor returns what digits of this form are divided by. If it is exact and the
// digits are Small, that one division rounds correctly.
func (f Form) Divisor() (divisor float64, exact bool) {
	decimals := -f.Exponent()
	if f < Whole || decimals < 0 || decimals > exactPowers {
		return 0, false
	}
	return math.Pow10(decimals), true
}

// Small reports whether a float64 holds the digits exactly.
func Small(digits int64) bool { return uint64(digits+exactDigits) <= 2*exactDigits }

// Exact returns the shortest Number that gives the float back.
func Exact(f float64) Number { return Rounded(f, 0) }

// Rounded keeps so many significant digits of a float, or with 0, all that it needs.
func Rounded(f float64, significant int) Number {
	switch {
	case math.IsNaN(f):
		return Number{Form: NotANumber}
	case math.IsInf(f, 1):
		return Number{Form: Infinity}
	case math.IsInf(f, -1):
		return Number{Form: NegativeInfinity}
	case f == 0 && math.Signbit(f):
		return Number{Form: NegativeZero}
	case f == math.Trunc(f) && math.Abs(f) < exactDigits:
		return Number{int64(f), Whole}
	}
	var buffer [32]byte
	number, _ := parseNumber(string(strconv.AppendFloat(buffer[:0], f, 'e', significant-1, 64)))
	return number
}

// InForm returns the float in the given form, if that gives it back within a relative tolerance.
func InForm(f float64, form Form, tolerance float64) (Number, bool) {
	divisor, exact := form.Divisor()
	digits := math.Round(f * divisor)
	fits := exact && math.Abs(digits) < exactDigits && math.Abs(digits/divisor-f) <= tolerance*math.Abs(f) && (f != 0 || !math.Signbit(f))
	return Number{int64(digits), form}, fits
}

// parseNumber reads text that strconv takes for a finite decimal. It fails if the digits are too many to hold.
func parseNumber(text string) (Number, bool) {
	exponent := 0
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		var err error
		if exponent, err = strconv.Atoi(text[at+1:]); err != nil || max(exponent, -exponent) > 400 {
			return Number{}, false
		}
		text = text[:at]
	}
	negative := text[0] == '-'
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	fraction = strings.TrimRight(fraction, "0")
	digits, err := strconv.ParseUint("0"+whole+fraction, 10, 64)
	exponent -= len(fraction)
	switch {
	case err != nil:
		return Number{}, false
	case digits == 0 && negative:
		return Number{Form: NegativeZero}, true
	case digits == 0:
		return Number{0, Whole}, true
	case digits > math.MaxInt64:
		return Number{int64(digits), Unsigned}, !negative && exponent == 0
	case negative:
		return Number{-int64(digits), Scaled(exponent)}, true
	}
	return Number{int64(digits), Scaled(exponent)}, true
}
