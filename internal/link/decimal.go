package link

import (
	"strconv"

	"github.com/ganglion/ganglion/internal/model"
)

// notDecimal is the places of a value that crosses as text.
const notDecimal = 31

// decimal is a number as digits, so that its text comes back exactly.
type decimal struct {
	digits int64
	places uint8
}

// parseDecimal takes only text that append would write again.
func parseDecimal(text string) decimal {
	digits, places, ok := model.ParsePlain(text)
	if !ok {
		return decimal{places: notDecimal}
	}
	return decimal{digits, uint8(places)}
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
