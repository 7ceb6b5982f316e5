package model

import (
	"math"
	"strconv"
	"strings"
)

// anyDecimals stands for text, such as 1.5E-7, with no fixed number of decimals.
const anyDecimals = math.MaxUint8

// ParseNumber reads a value as senders write it. It refuses NaN and infinities.
func ParseNumber(text string) (float64, bool) {
	number, _, ok := parseDecimal(text)
	return number, ok
}

// parseDecimal also counts the digits after the point.
func parseDecimal(text string) (number float64, decimals uint8, ok bool) {
	if digits, decimals, ok := ParsePlain(text); ok {
		if number, exact := plainFloat(digits, decimals); exact {
			return number, uint8(decimals), true
		}
	}
	text = strings.TrimSpace(text)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, 0, false
	}
	_, fraction, _ := strings.Cut(text, ".")
	if strings.ContainsAny(text, "eEpP") || len(fraction) > 15 {
		return number, anyDecimals, true
	}
	return number, uint8(len(fraction)), true
}

// ParsePlain reads digits with perhaps a minus sign and a point, which is nearly every
// value. It accepts only text that the result spells again: no "007", ".5" or "-0".
func ParsePlain(text string) (digits int64, decimals int, ok bool) {
	const maxLength = 18 // The link needs the difference of two, and two flags, to fit in 64 bits.
	negative := text != "" && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if text == "" || len(text) > maxLength || len(text) > 1 && text[0] == '0' && text[1] != '.' {
		return 0, 0, false
	}
	for i := range len(text) {
		if digit := text[i] - '0'; digit <= 9 {
			digits = digits*10 + int64(digit)
		} else if text[i] == '.' && decimals == 0 && i > 0 && i < len(text)-1 {
			decimals = len(text) - 1 - i
		} else {
			return 0, 0, false
		}
	}
	if negative {
		return -digits, decimals, digits != 0
	}
	return digits, decimals, true
}

// plainFloat is exact if both the digits and their scale are, as one division then rounds correctly.
func plainFloat(digits int64, decimals int) (number float64, exact bool) {
	return float64(digits) / math.Pow10(decimals), decimals <= 15 && max(digits, -digits) <= 1<<53
}
