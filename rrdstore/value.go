package rrdstore

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// value is a sample's text, kept exactly. Nearly all are plain decimals, which
// are held as their digits and a form.
type value struct {
	digits uint64
	form   byte   // the number of decimals, plus formNegative; or formText or formUnknown
	text   []byte // for formText
}

const (
	maxDecimals  = 19
	formNegative = 0x20
	formText     = 0x40
	formUnknown  = 0x41
	maxText      = 64
)

func (v value) plain() bool   { return v.form < formText }
func (v value) decimals() int { return int(v.form &^ formNegative) }

// parsePlain accepts only what appendText would write back the same.
func parsePlain[T string | []byte](text T) (digits uint64, form byte, ok bool) {
	if len(text) > 0 && text[0] == '-' {
		text, form = text[1:], formNegative
	}
	if len(text) == 0 || len(text) > 1 && text[0] == '0' && text[1] != '.' {
		return 0, 0, false
	}
	decimals := 0
	for i := range len(text) {
		digit := uint64(text[i] - '0')
		switch {
		case digit <= 9 && (i < maxDecimals || digits <= (math.MaxUint64-digit)/10):
			digits = digits*10 + digit
		case text[i] == '.' && decimals == 0 && i > 0 && i < len(text)-1:
			decimals = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	return digits, form | byte(decimals), decimals <= maxDecimals
}

// appendParsed appends the encoding of a sender's text. What is not a finite number is unknown.
func appendParsed(b []byte, text string) []byte {
	if digits, form, ok := parsePlain(text); ok {
		return binary.AppendUvarint(append(b, form), digits)
	}
	text = strings.TrimSpace(text)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) || strings.ContainsAny(text, "xX_") {
		return append(b, formUnknown)
	}
	if len(text) > maxText {
		text = strconv.FormatFloat(number, 'g', -1, 64)
	}
	return append(append(b, formText, byte(len(text))), text...)
}

func (v value) encode(b []byte) []byte {
	b = append(b, v.form)
	switch v.form {
	case formUnknown:
		return b
	case formText:
		return appendBytes(b, v.text)
	}
	return binary.AppendUvarint(b, v.digits)
}

func (d *decoder) value(v *value) {
	switch v.form = d.Byte(); {
	case v.form == formUnknown:
	case v.form == formText:
		v.text = d.Bytes()
	case v.decimals() <= maxDecimals:
		v.digits = d.Uint()
	default:
		d.Fail()
	}
}

func (v value) appendText(b []byte) []byte {
	switch v.form {
	case formUnknown:
		return append(b, 'U')
	case formText:
		return append(b, v.text...)
	}
	if v.form&formNegative != 0 {
		b = append(b, '-')
	}
	var buffer [20]byte
	digits := strconv.AppendUint(buffer[:0], v.digits, 10)
	whole := len(digits) - v.decimals()
	if whole <= 0 {
		return append(append(b, "0.0000000000000000000"[:2-whole]...), digits...)
	}
	b = append(b, digits[:whole]...)
	if whole < len(digits) {
		b = append(append(b, '.'), digits[whole:]...)
	}
	return b
}

// float returns the number that rrdtool would read from the text.
func (v value) float() float64 {
	if v.plain() && v.digits < 1<<53 {
		number := rrd.Scale(float64(int64(v.digits)), -v.decimals())
		if v.form&formNegative != 0 {
			return -number
		}
		return number
	}
	var buffer [maxText]byte
	if number, ok := rrd.ParseValue(string(v.appendText(buffer[:0]))); ok && !math.IsInf(number, 0) {
		return number
	}
	return math.NaN()
}
