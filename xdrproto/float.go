package xdrproto

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

func (c *conversion) appendFloat(dst []byte, number float64) []byte {
	precision := c.precision
	if precision < 0 {
		precision = 6
	}
	dst, number = c.appendSign(dst, number < 0), math.Abs(number)
	switch c.verb {
	case 'f':
		return appendFixed(dst, number, precision)
	case 'e', 'E':
		return strconv.AppendFloat(dst, pastTie(number, precision+1), c.verb, precision, 64)
	}
	return appendGeneral(dst, number, max(precision, 1), c.verb-'g'+'e')
}

// appendFixed takes decimals by repeated multiplication and rounds on the next
// one, as apr_fcvt does.
func appendFixed(dst []byte, number float64, decimals int) []byte {
	start := len(dst)
	whole, fraction := math.Modf(number)
	if whole < 1<<63 {
		dst = strconv.AppendInt(dst, int64(whole), 10)
	} else {
		dst = strconv.AppendFloat(dst, whole, 'f', 0, 64)
	}
	if decimals > 0 {
		dst = append(dst, '.')
	}
	for range decimals {
		fraction = float64(fraction * 10) // the conversion forbids a fused multiply-add
		digit := int(fraction)
		dst, fraction = append(dst, byte('0'+digit)), fraction-float64(digit)
	}
	if fraction*10 < 5 {
		return dst
	}
	for i := len(dst) - 1; i >= start; i-- {
		if dst[i] == '9' {
			dst[i] = '0'
		} else if dst[i] != '.' {
			dst[i]++
			return dst
		}
	}
	return slices.Insert(dst, start, '1')
}

// pastTie moves a number just enough that strconv rounds a tie away from zero.
// With more digits than a float64 holds, the move itself would show.
func pastTie(number float64, digits int) float64 {
	if number == 0 || digits > 14 {
		return number
	}
	return math.Nextafter(number, math.MaxFloat64)
}

// appendGeneral keeps to plain notation for four more powers of ten than C does,
// so that 1234567.8 is 1234570, as from apr_gcvt.
func appendGeneral(dst []byte, number float64, digits int, exponentLetter byte) []byte {
	var buffer [maxDigits + 8]byte
	scientific := strconv.AppendFloat(buffer[:0], pastTie(number, digits), 'e', digits-1, 64)
	mantissa, power, _ := bytes.Cut(scientific, []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	if exponent < -4 || exponent >= digits+4 {
		mantissa = bytes.TrimSuffix(bytes.TrimRight(mantissa, "0"), []byte("."))
		dst = append(append(dst, mantissa...), exponentLetter, power[0])
		return append(dst, bytes.TrimPrefix(power[1:], []byte("0"))...)
	}
	rounded, _ := strconv.ParseFloat(string(scientific), 64)
	return strconv.AppendFloat(dst, rounded, 'f', -1, 64)
}
