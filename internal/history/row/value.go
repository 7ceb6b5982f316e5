package row

import (
	"math"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// Value is a number as its sender wrote it, since RRD files and Carbon keep the text.
// The zero Value is unknown.
type Value struct {
	digits int64
	style  style
	text   string
}

// style is unknown, text, or plain plus the number of decimals. It is on disk, in four bits.
type style uint8

const (
	styleUnknown style = iota
	styleText
	stylePlain

	maxDecimals = 15 - int(stylePlain)
	maxText     = 64
)

// Parse reads a sender's text. What is not a finite decimal number is unknown.
func Parse(text string) Value {
	if digits, decimals, ok := model.ParsePlain(text); ok && decimals <= maxDecimals {
		return Plain(digits, decimals)
	}
	number, ok := model.ParseNumber(text)
	if text = strings.TrimSpace(text); !ok || strings.ContainsAny(text, "xX_") {
		return Value{}
	}
	if len(text) > maxText {
		return FromFloat(number)
	}
	return Value{style: styleText, text: text}
}

// Plain returns digits with so many of them after the point.
func Plain(digits int64, decimals int) Value {
	if decimals > maxDecimals {
		return Value{style: styleText, text: string(appendPlain(nil, digits, decimals))}
	}
	return Value{digits: digits, style: stylePlain + style(decimals)}
}

// FromFloat returns the shortest value that gives the float back. It keeps NaN and the infinities.
func FromFloat(f float64) Value {
	for decimals := range 4 {
		if n, fits := InForm(f, Scaled(-decimals), 0); fits && max(n.Digits, -n.Digits) < 1e15 {
			return Plain(n.Digits, decimals)
		}
	}
	if n := Exact(f); n.Form >= Whole && n.Form.Exponent() <= 0 && -n.Form.Exponent() <= maxDecimals {
		return Plain(n.Digits, -n.Form.Exponent())
	}
	return Value{style: styleText, text: strconv.FormatFloat(f, 'g', -1, 64)}
}

// Plain undoes the function of that name, for a value that was written so.
func (v Value) Plain() (digits int64, decimals int, ok bool) {
	return v.digits, int(v.style) - int(stylePlain), v.style >= stylePlain
}

// Known reports whether there is a value. From an exporter or a rule, it may be NaN or infinite.
func (v Value) Known() bool { return v.style != styleUnknown }

// Number returns the value without its spelling. Past 19 digits it is the nearest float64.
func (v Value) Number() Number {
	switch v.style {
	case styleUnknown:
		return Number{}
	case styleText:
		return numberOf(v.text)
	}
	return Number{v.digits, Scaled(-int(v.style - stylePlain))}
}

func numberOf(text string) Number {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Number{}
	}
	if !math.IsNaN(f) && !math.IsInf(f, 0) {
		if number, ok := parseNumber(text); ok {
			return number
		}
	}
	return Exact(f)
}

// Float returns the value, or NaN if it is unknown.
func (v Value) Float() float64 { return v.Number().Float() }

// AppendText appends the sender's text, which is empty if the value is unknown.
func (v Value) AppendText(b []byte) []byte {
	if v.style < stylePlain {
		return append(b, v.text...)
	}
	return appendPlain(b, v.digits, int(v.style-stylePlain))
}

func (v Value) String() string { return string(v.AppendText(nil)) }

func appendPlain(b []byte, digits int64, decimals int) []byte {
	if digits < 0 {
		b, digits = append(b, '-'), -digits
	}
	var buffer [20]byte
	text := strconv.AppendUint(buffer[:0], uint64(digits), 10)
	whole := len(text) - decimals
	if whole <= 0 {
		b = append(b, "0."...)
		for range -whole {
			b = append(b, '0')
		}
		return append(b, text...)
	}
	if b = append(b, text[:whole]...); decimals > 0 {
		b = append(append(b, '.'), text[whole:]...)
	}
	return b
}
