package cluster

import (
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/xdrproto"
)

// A stock gmond describes each metric once, when it starts, and a deaf one hears
// no request to do so again. A collector that starts later would show none of its
// values. So a value without metadata gets the likeliest description, until the
// real one comes.

// In seconds.
const (
	askPeriod = 5 // between requests for one metric's metadata
	// Senders of text nearly always describe it too, so a lone text value waits
	// this long for a description that was merely overtaken.
	textPatience = 10
	// provisionalTMax is the default time_threshold.
	provisionalTMax = 3600
	// orphanLife is how long half of a metric is kept after its sender stops.
	orphanLife = 86400
)

// offer lets other hosts borrow a description, unless it names a host.
func (t *Table) offer(s *shape) {
	if !slices.ContainsFunc(s.Extra, func(pair model.Pair) bool { return pair.Name == model.SpoofHost }) {
		t.lastDescribed[s.name] = s
	}
}

// guess returns another host's description of the metric, or else stock's, or
// else a provisional one. It returns nil if there is no room for that.
func (t *Table) guess(name []byte, kind xdrproto.Kind, current *series) *shape {
	if other := t.lastDescribed[string(name)]; other != nil && suits(other.Type, kind) {
		return other
	}
	if current != nil && suits(current.shape.Type, kind) {
		return current.shape
	}
	metric := t.stock[string(name)]
	if metric == nil || !suits(metric.Type, kind) {
		metric = &xdrproto.Metric{Type: kind.Type(), Slope: xdrproto.SlopeUnspecified, TMax: provisionalTMax, DMax: orphanLife}
		metric.With(model.Provisional, "yes")
	}
	metadata := metric.Packet(xdrproto.KindMetadata)
	return t.intern(t.canonical(&metadata, name, ""))
}

// suits reports whether a metric of the type could send values of the kind. Text
// and doubles also carry the numbers that are too precise for their own type.
func suits(typeName string, kind xdrproto.Kind) bool {
	own := xdrproto.KindOf(typeName)
	return own == kind || kind == xdrproto.KindString || kind == xdrproto.KindDouble && own != xdrproto.KindString
}

// awaitsDescription reports whether a series is a lone text value that nothing describes.
func (s *series) awaitsDescription(age int64) bool {
	return s.flags&(guessed|repeated) == guessed && age < textPatience &&
		s.shape.Type == "string" && s.shape.Provisional
}
