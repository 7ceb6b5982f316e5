package gxml

import (
	"bytes"
	"math"
	"strconv"
)

// tag is one parsed tag. Its slices point into the input.
type tag struct {
	name       []byte // with the slash, for a closing tag
	attributes []attribute
	empty      bool // it closes itself
	size       int
	sloppy     bool // some text in it was not escaped
}

type attribute struct{ name, value []byte }

// parse reads the tag at the start of data, and reports whether it makes sense.
func (t *tag) parse(data []byte) bool {
	*t = tag{attributes: t.attributes[:0]}
	at := 1
	if hasPrefix(data, "</") {
		at++
	}
	at = skipName(data, at)
	t.name = data[1:at]
	for {
		at = skipSpace(data, at)
		if end := tagEnd(data[at:]); end > 0 {
			t.empty, t.size = end == 2, at+end
			return true
		}
		nameEnd, valueAt := attributeStart(data, at)
		if valueAt < 0 {
			return false
		}
		size := t.valueSize(data[valueAt:], data[valueAt-1])
		if size < 0 {
			return false
		}
		t.attributes = append(t.attributes, attribute{data[at:nameEnd], data[valueAt : valueAt+size]})
		at = valueAt + size + 1
	}
}

// valueSize finds the quote that ends a value: the first that is followed by
// another attribute or the end of the tag, since stock does not escape quotes.
func (t *tag) valueSize(data []byte, quote byte) int {
	for size := range data {
		switch data[size] {
		case '<':
			if size > 0 && data[size-1] == '\n' {
				return -1 // Stock cut the line short, and this is the next tag.
			}
		case quote:
			next := skipSpace(data, size+1)
			if _, valueAt := attributeStart(data, next); valueAt >= 0 || tagEnd(data[next:]) > 0 {
				return size
			}
			t.sloppy = true
		}
	}
	return -1
}

// attributeStart matches `NAME="` at the given place. valueAt is -1 if it is not there.
func attributeStart(data []byte, at int) (nameEnd, valueAt int) {
	nameEnd = skipName(data, at)
	equals := skipSpace(data, nameEnd)
	if nameEnd == at || !hasPrefix(data[equals:], "=") {
		return nameEnd, -1
	}
	quote := skipSpace(data, equals+1)
	if quote == len(data) || (data[quote] != '"' && data[quote] != '\'') {
		return nameEnd, -1
	}
	return nameEnd, quote + 1
}

// tagEnd returns the length of the ">" or "/>" that data starts with, or 0.
func tagEnd(data []byte) int {
	switch {
	case hasPrefix(data, ">"):
		return 1
	case hasPrefix(data, "/>"):
		return 2
	}
	return 0
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' {
		at++
	}
	return at
}

func skipName(data []byte, at int) int {
	for ; at < len(data); at++ {
		c := data[at]
		letter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if !letter && c != '_' && (c < '0' || c > ':') && c != '-' && c != '.' && c < 0x80 {
			break
		}
	}
	return at
}

func (t *tag) is(name string) bool { return string(t.name) == name }

func (t *tag) raw(name string) (value []byte, found bool) {
	for _, attribute := range t.attributes {
		if string(attribute.name) == name {
			return attribute.value, true
		}
	}
	return nil, false
}

// text returns an attribute's decoded value, or absent if the tag has none.
func (t *tag) text(name, absent string) string {
	raw, found := t.raw(name)
	if !found || string(raw) == absent {
		return absent
	}
	text, clean := unescape(raw)
	t.sloppy = t.sloppy || !clean
	return text
}

// number returns an attribute as a whole number, or absent if it is not one.
// The bounds keep arithmetic on times from overflowing.
func (t *tag) number(name string, absent int64) int64 {
	raw, _ := t.raw(name)
	if len(raw) == 0 {
		return absent
	}
	number, err := strconv.ParseInt(string(bytes.TrimSpace(raw)), 10, 48)
	if err != nil {
		return absent
	}
	return number
}

// seconds returns a TMAX or DMAX.
func (t *tag) seconds(name string) uint32 {
	return uint32(min(max(t.number(name, 0), 0), math.MaxUint32))
}

// age turns a TN into seconds. Stock prints a small negative age, which a clock
// step gives, as an unsigned number near 2^32.
func age(tn int64) int64 {
	if tn < 0 || tn > math.MaxInt32 {
		return 0
	}
	return tn
}
