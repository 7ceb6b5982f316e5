package link

import "strconv"

const (
	// maxDigits keeps the difference of two decimals, and two flags, within 64 bits.
	maxDigits = 18
	// notDecimal is the places of a value that crosses as text.
	notDecimal = 31
)

// decimal is a number as digits, so that its text comes back exactly.
type decimal struct {
	digits int64
	places uint8
}

// parseDecimal takes only text that append would write again.
func parseDecimal(text string) decimal {
	none, rest := decimal{places: notDecimal}, text
	negative := len(rest) > 0 && rest[0] == '-'
	if negative {
		rest = rest[1:]
	}
	if rest == "" || len(rest) > maxDigits || len(rest) > 1 && rest[0] == '0' && rest[1] != '.' {
		return none
	}
	var d decimal
	for i := range len(rest) {
		switch digit := rest[i] - '0'; {
		case digit <= 9:
			d.digits = d.digits*10 + int64(digit)
		case rest[i] == '.' && d.places == 0 && i > 0 && i < len(rest)-1:
			d.places = uint8(len(rest) - 1 - i)
		default:
			return none
		}
	}
	if negative {
		if d.digits = -d.digits; d.digits == 0 {
			return none
		}
	}
	return d
}

func (d decimal) append(out []byte) []byte {
	if d.places == 0 {
		return strconv.AppendInt(out, d.digits, 10)
	}
	left := uint64(d.digits)
	if d.digits < 0 {
		out, left = append(out, '-'), -left
	}
	var text [notDecimal + 2]byte
	at := len(text)
	for places := int(d.places); places >= 0 || left > 0; places-- {
		if places == 0 {
			at--
			text[at] = '.'
		}
		at--
		text[at], left = byte('0'+left%10), left/10
	}
	return append(out, text[at:]...)
}
