package xdrproto

import (
	"encoding/binary"
	"errors"
	"math"
)

// The errors that Decode returns.
var (
	ErrTruncated = errors.New("the packet ends in the middle of a field")
	ErrOldFormat = errors.New("the packet is in the format of Ganglia 3.0 or earlier")
	ErrKind      = errors.New("the packet is of no kind that Ganglia defines")
)

// Decode replaces p with the packet in datagram, reusing the storage of p.Extra.
// Bytes after the packet are ignored. After an error, p holds nothing of use.
func (p *Packet) Decode(datagram []byte) error {
	in := reader{rest: datagram}
	*p = Packet{Kind: Kind(in.uint32()), Extra: p.Extra[:0]}
	switch {
	case in.short:
		return ErrTruncated
	case p.Kind < KindMetadata:
		return ErrOldFormat
	case p.Kind > KindRequest:
		return ErrKind
	}
	p.Host, p.Name, p.Spoof = in.text(), in.text(), in.uint32() != 0
	if p.Kind == KindMetadata {
		p.decodeMetadata(&in)
	} else if p.Kind.IsValue() {
		p.decodeValue(&in)
	}
	if in.short {
		return ErrTruncated
	}
	return nil
}

func (p *Packet) decodeMetadata(in *reader) {
	p.Type = in.text()
	in.text() // the name again, which no receiver uses
	p.Units = in.text()
	p.Slope, p.TMax, p.DMax = Slope(in.uint32()), in.uint32(), in.uint32()
	// Node's gmetric announces a pair that it does not send, so the list may end early.
	for pairs := in.uint32(); pairs > 0 && len(in.rest) > 0; pairs-- {
		p.Extra = append(p.Extra, Pair{in.text(), in.text()})
	}
}

func (p *Packet) decodeValue(in *reader) {
	p.Format = in.text()
	switch p.Kind {
	case KindUint16:
		p.Number = float64(uint16(in.uint32()))
	case KindInt16:
		p.Number = float64(int16(in.uint32()))
	case KindInt32:
		p.Number = float64(int32(in.uint32()))
	case KindUint32:
		p.Number = float64(in.uint32())
	case KindFloat:
		p.Number = float64(math.Float32frombits(in.uint32()))
	case KindDouble:
		p.Number = math.Float64frombits(uint64(in.uint32())<<32 | uint64(in.uint32()))
	default:
		p.Text = in.text()
	}
}

// reader takes XDR primitives from a slice. XDR libraries read from a stream
// and copy each string, which would allocate for every packet.
type reader struct {
	rest  []byte
	short bool // a field ran past the end; it and all later ones read as zero
}

func (r *reader) uint32() uint32 {
	if len(r.rest) < 4 {
		*r = reader{short: true}
		return 0
	}
	value := binary.BigEndian.Uint32(r.rest)
	r.rest = r.rest[4:]
	return value
}

func (r *reader) text() []byte {
	size := uint64(r.uint32())
	padded := (size + 3) &^ 3
	if padded > uint64(len(r.rest)) {
		*r = reader{short: true}
		return nil
	}
	text := r.rest[:size:size]
	r.rest = r.rest[padded:]
	return text
}
