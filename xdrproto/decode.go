package xdrproto

import (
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
	in := NewReader(datagram)
	*p = Packet{Kind: Kind(in.Uint32()), Extra: p.Extra[:0]}
	switch {
	case in.short:
		return ErrTruncated
	case p.Kind < KindMetadata:
		return ErrOldFormat
	case p.Kind > KindRequest:
		return ErrKind
	}
	p.Host, p.Name, p.Spoof = in.Opaque(), in.Opaque(), in.Uint32() != 0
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

func (p *Packet) decodeMetadata(in *Reader) {
	p.Type = in.Opaque()
	in.Opaque() // the name again, which no receiver uses
	p.Units = in.Opaque()
	p.Slope, p.TMax, p.DMax = Slope(in.Uint32()), in.Uint32(), in.Uint32()
	// Node's gmetric announces a pair that it does not send, so the list may end early.
	for pairs := in.Uint32(); pairs > 0 && len(in.rest) > 0; pairs-- {
		p.Extra = append(p.Extra, Pair{in.Opaque(), in.Opaque()})
	}
}

func (p *Packet) decodeValue(in *Reader) {
	p.Format = in.Opaque()
	switch p.Kind {
	case KindUint16:
		p.Number = float64(uint16(in.Uint32()))
	case KindInt16:
		p.Number = float64(int16(in.Uint32()))
	case KindInt32:
		p.Number = float64(int32(in.Uint32()))
	case KindUint32:
		p.Number = float64(in.Uint32())
	case KindFloat:
		p.Number = float64(math.Float32frombits(in.Uint32()))
	case KindDouble:
		p.Number = math.Float64frombits(uint64(in.Uint32())<<32 | uint64(in.Uint32()))
	default:
		p.Text = in.Opaque()
	}
}
