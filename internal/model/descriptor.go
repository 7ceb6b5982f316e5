package model

import "slices"

// Slope says how a metric's value moves. The numbers are those on the wire.
type Slope uint8

// The slopes. Positive and derivative metrics are stored as rates.
const (
	SlopeZero Slope = iota
	SlopePositive
	SlopeNegative
	SlopeBoth
	SlopeUnspecified
	SlopeDerivative
)

var slopeNames = []string{"zero", "positive", "negative", "both", "unspecified", "derivative"}

// ParseSlope returns the slope with the given name, or SlopeUnspecified.
func ParseSlope(name string) Slope {
	if i := slices.Index(slopeNames, name); i >= 0 {
		return Slope(i)
	}
	return SlopeUnspecified
}

func (s Slope) String() string {
	if int(s) >= len(slopeNames) {
		s = SlopeUnspecified
	}
	return slopeNames[s]
}

// IsRate reports whether values are running totals whose history is a rate.
func (s Slope) IsRate() bool { return s == SlopePositive || s == SlopeDerivative }

// Pair is one item of a metric's extra data, such as GROUP or TITLE.
type Pair struct{ Name, Value string }

// Descriptor is everything about a metric except its value. Hosts that agree
// share one, so it never changes once in use. A gxml.Catalog makes shared ones.
type Descriptor struct {
	Name  string
	Type  string // a Ganglia type name, as the sender gave it
	Units string
	Slope Slope
	TMax  uint32 // seconds within which the sender means to report again
	DMax  uint32 // seconds of silence after which the metric is forgotten; 0 is never
	// Source is the XML's SOURCE attribute, which only gmetad writes.
	Source string
	// Extra is in XML order, and names may repeat. An empty SpoofHost pair stands
	// for the host's own "ip:name", so that spoofed hosts can share descriptors.
	Extra []Pair

	// The rest is derived by the catalog.

	// Provisional is set by the pair of that name: gmond has had a value but no
	// metadata, so the type and slope are guesses.
	Provisional bool
	Markup      Markup
}

// Names of extra pairs that the daemons act on.
const (
	SpoofHost   = "SPOOF_HOST"
	Provisional = "PROVISIONAL"
)

// Markup is a descriptor's METRIC element, rendered once, around the two
// attributes that change: Open, the value, Middle, the age, Close. If there is an
// AfterSpoof, the host's "ip:name" and then that follow.
type Markup struct{ Open, Middle, Close, AfterSpoof string }

// Numeric reports whether the metric has history and is summed.
func (d *Descriptor) Numeric() bool {
	switch d.Type {
	case "float", "double", "uint32", "int32", "uint16", "int16", "uint8", "int8":
		return true
	}
	return false
}

// KnownType reports whether gmetad accepts the metric's type.
func (d *Descriptor) KnownType() bool {
	return d.Numeric() || d.Type == "string" || d.Type == "timestamp"
}

// Lookup returns the value of the first extra pair with the given name, or "".
func (d *Descriptor) Lookup(name string) string {
	for _, pair := range d.Extra {
		if pair.Name == name {
			return pair.Value
		}
	}
	return ""
}

// Groups returns the names of the groups that the metric is shown under.
func (d *Descriptor) Groups() []string {
	var groups []string
	for _, pair := range d.Extra {
		if pair.Name == "GROUP" && pair.Value != "" {
			groups = append(groups, pair.Value)
		}
	}
	return groups
}
