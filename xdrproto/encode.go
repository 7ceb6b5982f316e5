package xdrproto

import (
	"bytes"
	"encoding/binary"
	"math"
)

// Append appends the packet's datagram to dst. For the integer kinds, a Number
// loses its fraction, and one out of range becomes the nearest that fits.
func (p *Packet) Append(dst []byte) []byte {
	var spoof uint32
	if p.Spoof {
		spoof = 1
	}
	dst = appendWords(dst, uint32(p.Kind))
	dst = appendWords(appendTexts(dst, p.Host, p.Name), spoof)
	switch {
	case p.Kind == KindMetadata:
		dst = appendTexts(dst, p.Type, secondName(p.Name), p.Units)
		dst = appendWords(dst, uint32(p.Slope), p.TMax, p.DMax, uint32(len(p.Extra)))
		for _, pair := range p.Extra {
			dst = appendTexts(dst, pair.Key, pair.Value)
		}
	case p.Kind == KindString:
		dst = appendTexts(dst, p.Format, p.Text)
	case p.Kind == KindDouble:
		dst = binary.BigEndian.AppendUint64(appendTexts(dst, p.Format), math.Float64bits(p.Number))
	case p.Kind == KindFloat:
		dst = appendWords(appendTexts(dst, p.Format), math.Float32bits(float32(p.Number)))
	case p.Kind.IsValue():
		dst = appendWords(appendTexts(dst, p.Format), uint32(p.integer()))
	}
	return dst
}

// secondName is the name as metadata repeats it. No gmond reads that, so a name
// whose labels would not fit into a packet twice goes without them.
func secondName(name []byte) []byte {
	const longest = 256
	if len(name) > longest {
		name, _, _ = bytes.Cut(name, []byte(";"))
	}
	return name
}

// Fits reports whether Number is within the range of the packet's kind.
func (p *Packet) Fits() bool {
	return p.Kind == KindFloat || p.Kind == KindDouble || float64(p.integer()) == math.Trunc(p.Number)
}

// integer returns Number as the packet's integer kind holds it.
func (p *Packet) integer() int64 {
	var low, high float64
	switch p.Kind {
	case KindUint16:
		high = math.MaxUint16
	case KindInt16:
		low, high = math.MinInt16, math.MaxInt16
	case KindInt32:
		low, high = math.MinInt32, math.MaxInt32
	default:
		high = math.MaxUint32
	}
	if math.IsNaN(p.Number) {
		return 0
	}
	return int64(min(max(p.Number, low), high))
}

func appendWords(dst []byte, words ...uint32) []byte {
	for _, word := range words {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	return dst
}

func appendTexts(dst []byte, texts ...[]byte) []byte {
	for _, text := range texts {
		dst = append(appendWords(dst, uint32(len(text))), text...)
		dst = append(dst, "\x00\x00\x00"[:-len(text)&3]...)
	}
	return dst
}
