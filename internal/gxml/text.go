package gxml

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// Text turns bytes from a packet or a stock daemon into a string. The XML is
// declared as ISO-8859-1, but stock passes its senders' UTF-8 straight through.
func Text(raw []byte) string {
	if utf8.Valid(raw) {
		return string(raw)
	}
	return Latin1(raw)
}

// Latin1 reads each byte as a character, as stock gmetad does.
func Latin1(raw []byte) string {
	runes := make([]rune, len(raw))
	for i, b := range raw {
		runes[i] = rune(b)
	}
	return string(runes)
}

// Ungarbled undoes Latin1: it gives "é" for the "Ã©" that stock files it under. Other names stay as they are.
func Ungarbled(name string) string {
	raw := make([]byte, 0, len(name))
	for _, r := range name {
		if r > unicode.MaxLatin1 {
			return name
		}
		raw = append(raw, byte(r))
	}
	if !utf8.Valid(raw) {
		return name
	}
	return string(raw)
}

// isPlain reports whether a byte means itself inside an attribute.
func isPlain(b byte) bool {
	return b >= ' ' && b < 0x7f && b != '&' && b != '<' && b != '>' && b != '"' && b != '\''
}

func allPlain[T string | []byte](text T) bool {
	for i := range len(text) {
		if !isPlain(text[i]) {
			return false
		}
	}
	return true
}

var entities = [...]struct {
	char rune
	name string
}{{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&apos;"}}

func appendEscaped(out []byte, text string) []byte {
	if allPlain(text) {
		return append(out, text...)
	}
	for _, r := range text {
		out = appendEscapedRune(out, r)
	}
	return out
}

func appendEscapedRune(out []byte, r rune) []byte {
	if r < utf8.RuneSelf && isPlain(byte(r)) {
		return append(out, byte(r))
	}
	for _, entity := range entities {
		if r == entity.char {
			return append(out, entity.name...)
		}
	}
	switch {
	case r < ' ' && r != '\t' && r != '\n' && r != '\r':
		// XML has no way to carry these. Their pictures keep names distinct.
		r += '␀'
	case r == 0xfffe || r == 0xffff:
		r = utf8.RuneError
	}
	return append(strconv.AppendInt(append(out, "&#"...), int64(r), 10), ';')
}

// unescape decodes an attribute's value. It is not clean if it holds markup
// that an XML parser would have refused, which is then kept as it stands.
func unescape(raw []byte) (text string, clean bool) {
	if allPlain(raw) {
		return string(raw), true
	}
	clean = true
	rest := []byte(Text(restoreHighBytes(raw)))
	decoded := make([]byte, 0, len(rest))
	for len(rest) > 0 {
		if r, size := reference(rest); size > 0 {
			decoded, rest = utf8.AppendRune(decoded, r), rest[size:]
			continue
		}
		clean = clean && rest[0] != '&' && rest[0] != '<'
		decoded, rest = append(decoded, rest[0]), rest[1:]
	}
	return string(decoded), clean
}

// restoreHighBytes undoes what stock gmond does to each byte above 127 in a
// string value. It writes a two-digit reference whose first digit has overflowed.
func restoreHighBytes(raw []byte) []byte {
	restored := make([]byte, 0, len(raw))
	for len(raw) > 0 {
		if len(raw) >= len("&#00;") && hasPrefix(raw, "&#") && raw[2] >= utf8.RuneSelf && raw[4] == ';' {
			restored, raw = append(restored, (raw[2]-'0')*10+raw[3]-'0'), raw[len("&#00;"):]
		} else {
			restored, raw = append(restored, raw[0]), raw[1:]
		}
	}
	return restored
}

// reference reads the entity or character reference at the start of text, if any.
func reference(text []byte) (r rune, size int) {
	if text[0] != '&' {
		return 0, 0
	}
	const longest = len("&#x0000010FFFF;")
	size = bytes.IndexByte(text[:min(len(text), longest)], ';') + 1
	for _, entity := range entities {
		if string(text[:size]) == entity.name {
			return entity.char, size
		}
	}
	if size < len("&#0;") || text[1] != '#' {
		return 0, 0
	}
	digits, base := text[2:size-1], 10
	if digits[0] == 'x' {
		digits, base = digits[1:], 16
	}
	code, err := strconv.ParseUint(string(digits), base, 21)
	if err != nil {
		return 0, 0
	}
	return rune(code), size
}
