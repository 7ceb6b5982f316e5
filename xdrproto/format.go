package xdrproto

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// maxDigits bounds a format's width and precision, and so the text it can produce.
const maxDigits = 64

// AppendValue appends a value packet's value as gmond shows it in XML: Text
// for KindString, and otherwise Number as Format says.
//
// Formats mean what they do in the Apache Portable Runtime, which stock gmond
// uses: a tie rounds away from zero, and %d or %u decides an integer's sign.
// Only the first conversion is applied. One that does not suit the kind, such
// as %s or %n, gives the plain number.
func (p *Packet) AppendValue(dst []byte) []byte {
	if p.Kind == KindString {
		return append(dst, p.Text...)
	}
	converted := false
	for format := p.Format; len(format) > 0; {
		switch {
		case format[0] != '%':
			dst, format = append(dst, format[0]), format[1:]
		case len(format) > 1 && format[1] == '%':
			dst, format = append(dst, '%'), format[2:]
		case converted:
			dst, format = append(dst, '%'), format[1:]
		default:
			var c conversion
			format = c.parse(format[1:])
			dst, converted = c.pad(p.appendNumber(dst, &c), len(dst)), true
		}
	}
	return dst
}

// conversion is one printf directive.
type conversion struct {
	left, zeros      bool
	sign             byte // what precedes a number that is not negative, if anything
	width, precision int  // precision is -1 if absent
	short            bool
	verb             byte
}

// parse reads what follows a percent sign, and returns the rest of the format.
func (c *conversion) parse(format []byte) []byte {
flags:
	for ; len(format) > 0; format = format[1:] {
		switch format[0] {
		case '-':
			c.left = true
		case '0':
			c.zeros = true
		case '+', ' ':
			c.sign = max(c.sign, format[0])
		case '#':
		default:
			break flags
		}
	}
	c.width, format = parseCount(format)
	c.precision = -1
	if len(format) > 0 && format[0] == '.' {
		c.precision, format = parseCount(format[1:])
	}
	for len(format) > 0 && (format[0] == 'h' || format[0] == 'l' || format[0] == 'q') {
		c.short, format = format[0] == 'h', format[1:]
	}
	if len(format) > 0 {
		c.verb, format = format[0], format[1:]
	}
	return format
}

func parseCount(format []byte) (count int, rest []byte) {
	for ; len(format) > 0 && format[0] >= '0' && format[0] <= '9'; format = format[1:] {
		count = min(10*count+int(format[0]-'0'), maxDigits)
	}
	return count, format
}

// pad widens the number at dst[start:].
func (c *conversion) pad(dst []byte, start int) []byte {
	missing := c.width - (len(dst) - start)
	switch {
	case missing <= 0:
		return dst
	case c.left:
		return insertRun(dst, len(dst), ' ', missing)
	case !c.zeros:
		return insertRun(dst, start, ' ', missing)
	case dst[start] < '0': // a sign
		start++
	}
	return insertRun(dst, start, '0', missing)
}

func insertRun(dst []byte, at int, filler byte, count int) []byte {
	for range count {
		dst = slices.Insert(dst, at, filler)
	}
	return dst
}

func (p *Packet) appendNumber(dst []byte, c *conversion) []byte {
	whole := p.Kind != KindFloat && p.Kind != KindDouble
	switch {
	case math.IsNaN(p.Number):
		return append(dst, "nan"...)
	case math.IsInf(p.Number, 0):
		return append(c.appendSign(dst, p.Number < 0), "inf"...)
	}
	switch c.verb {
	case 'f', 'e', 'E', 'g', 'G':
		return c.appendFloat(dst, p.Number)
	case 'd', 'i', 'u', 'x', 'X', 'o':
		if whole {
			return c.appendInteger(dst, uint32(p.integer()), p.Kind == KindUint16 || p.Kind == KindInt16)
		}
	}
	if p.Kind == KindFloat {
		return strconv.AppendFloat(dst, p.Number, 'f', -1, 32)
	}
	return strconv.AppendFloat(dst, p.Number, 'f', -1, 64)
}

func (c *conversion) appendSign(dst []byte, negative bool) []byte {
	switch {
	case negative:
		return append(dst, '-')
	case c.sign != 0:
		return append(dst, c.sign)
	}
	return dst
}

func (c *conversion) appendInteger(dst []byte, bits uint32, narrow bool) []byte {
	signed, unsigned := int64(int32(bits)), uint64(bits)
	if c.short && narrow {
		signed, unsigned = int64(int16(bits)), uint64(uint16(bits))
	}
	base := 10
	switch c.verb {
	case 'd', 'i':
		dst, unsigned = c.appendSign(dst, signed < 0), uint64(max(signed, -signed))
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	start := len(dst)
	dst = strconv.AppendUint(dst, unsigned, base)
	if c.verb == 'X' {
		copy(dst[start:], bytes.ToUpper(dst[start:]))
	}
	return insertRun(dst, start, '0', c.precision-(len(dst)-start))
}
