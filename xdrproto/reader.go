package xdrproto

import "encoding/binary"

// Reader takes XDR items from a slice, in place. XDR libraries read from a stream
// and copy each string, which would allocate for every packet. Once an item runs
// past the end, it and all later ones are empty.
type Reader struct {
	rest  []byte
	short bool
}

// NewReader returns a reader of data.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// Short reports whether an item has run past the end.
func (r *Reader) Short() bool { return r.short }

// Uint32 reads an unsigned integer.
func (r *Reader) Uint32() uint32 {
	if len(r.rest) < 4 {
		*r = Reader{short: true}
		return 0
	}
	value := binary.BigEndian.Uint32(r.rest)
	r.rest = r.rest[4:]
	return value
}

// Fixed reads size bytes and their padding.
func (r *Reader) Fixed(size uint32) []byte {
	padded := (uint64(size) + 3) &^ 3
	if padded > uint64(len(r.rest)) {
		*r = Reader{short: true}
		return nil
	}
	taken := r.rest[:size:size]
	r.rest = r.rest[padded:]
	return taken
}

// Opaque reads a length, and then that many bytes. Strings are encoded like this.
func (r *Reader) Opaque() []byte { return r.Fixed(r.Uint32()) }
