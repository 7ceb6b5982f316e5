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
	if number, decimals, ok = parseShortDecimal(text); ok {
		return number, decimals, true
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

// parseShortDecimal reads unsigned text of up to 15 characters, which is nearly
// every value. Its digits and their scale are both exact as float64, so one
// division rounds correctly.
func parseShortDecimal(text string) (number float64, decimals uint8, ok bool) {
	if text == "" || text == "." || len(text) > 15 {
		return 0, 0, false
	}
	digits, point := int64(0), -1
	for i := range len(text) {
		switch digit := text[i] - '0'; {
		case digit <= 9:
			digits = digits*10 + int64(digit)
		case text[i] == '.' && point < 0:
			point = i
		default:
			return 0, 0, false
		}
	}
	if point < 0 {
		return float64(digits), 0, true
	}
	places := len(text) - 1 - point
	return float64(digits) / math.Pow10(places), uint8(places), true
}
