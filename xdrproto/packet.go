// Package xdrproto reads and writes the UDP packets of Ganglia 3.1 and later.
//
// To send, describe a [Metric] once and call [Metric.Send] with each value.
// To receive, call [Packet.Decode] on each datagram. A Packet's byte slices
// point into that datagram, so copy what must outlive it. Decoding into a
// reused Packet, and appending to a reused buffer, allocate nothing.
//
// A datagram holds one packet, with no timestamp and no authentication. A
// receiver needs two kinds to show a metric: its metadata and a value. Nothing
// in a packet is trusted here: lengths are checked against the datagram, and a
// sender's format string is interpreted, never executed.
package xdrproto

// MaxSize is the largest packet that every stock program sends and receives.
const MaxSize = 1464

// Kind says what a packet carries.
type Kind uint32

// The packet kinds. Those from KindUint16 to KindDouble carry a value.
const (
	KindMetadata Kind = 128 + iota
	KindUint16
	KindInt16
	KindInt32
	KindUint32
	KindString
	KindFloat
	KindDouble
	KindRequest // asks the senders of a metric for its metadata
)

// IsValue reports whether packets of this kind carry a value.
func (k Kind) IsValue() bool { return k >= KindUint16 && k <= KindDouble }

// Type returns the name of the type that a kind carries, or "" if it has no value.
func (k Kind) Type() string {
	if !k.IsValue() {
		return ""
	}
	return [...]string{"uint16", "int16", "int32", "uint32", "string", "float", "double"}[k-KindUint16]
}

// KindOf returns the kind that carries values of the named type. The 8-bit types
// travel as 16 bits, and types that Ganglia does not know as text.
func KindOf(typeName string) Kind {
	switch typeName {
	case "uint8":
		return KindUint16
	case "int8":
		return KindInt16
	}
	for kind := KindUint16; kind <= KindDouble; kind++ {
		if kind.Type() == typeName {
			return kind
		}
	}
	return KindString
}

// Slope says how a metric's value moves.
type Slope uint32

// The slopes. gmetad stores positive and derivative metrics as rates, and
// frontends list zero ones as constants.
const (
	SlopeZero Slope = iota
	SlopePositive
	SlopeNegative
	SlopeBoth
	SlopeUnspecified
	SlopeDerivative
)

// Pair is one item of a metric's extra data, such as GROUP, TITLE or DESC.
type Pair struct{ Key, Value []byte }

// Packet is one datagram of any kind. Fields that its Kind lacks are empty.
type Packet struct {
	Kind Kind
	// Host is "ip:name" if Spoof is set. Otherwise it is the sender's own name,
	// which gmond ignores in favour of the datagram's source address.
	Host  []byte
	Name  []byte
	Spoof bool

	// Metadata.
	Type  []byte
	Units []byte
	Slope Slope
	TMax  uint32 // seconds within which the sender means to report again
	DMax  uint32 // seconds of silence after which to forget the metric; 0 is never
	Extra []Pair // keys may repeat

	// Values.
	Format []byte  // a printf format; see AppendValue
	Number float64 // holds every numeric kind exactly
	Text   []byte  // the value of KindString
}
