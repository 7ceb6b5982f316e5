package cluster

import (
	"bytes"
	"slices"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/xdrproto"
)

const shapeBytes = 512 // a shape and its places in the table and the catalog, without text

// shape is a metric's description, shared by all the hosts that agree on it.
type shape struct {
	name string // the series' key, which may go on after a colon
	wire string // see canonical
	*model.Descriptor

	users int
	bytes int
	asked uint32 // when its metadata was last requested
}

// canonical encodes a metadata packet without what is particular to its host.
// The result is valid until the next call.
func (t *Table) canonical(p *xdrproto.Packet, name []byte, hostSpoof string) []byte {
	shared := *p
	shared.Host, shared.Name, shared.Spoof = nil, name, false
	if p.Slope > xdrproto.SlopeDerivative {
		shared.Slope = xdrproto.SlopeUnspecified
	}
	// gmetric -S repeats the host in a pair. The XML writer fills that in if it is
	// empty, so such hosts can share too.
	for i, pair := range slices.Backward(p.Extra) {
		if string(pair.Key) != model.SpoofHost {
			continue
		}
		if hostSpoof != "" && string(pair.Value) == hostSpoof {
			t.pairs = append(t.pairs[:0], p.Extra...)
			t.pairs[i].Value = nil
			shared.Extra = t.pairs
		}
		break
	}
	t.scratch = shared.Append(t.scratch[:0])
	return t.scratch
}

// intern returns the shape with the given canonical form, or nil if there is no
// room for it. The caller must assign it to a series.
func (t *Table) intern(wire []byte) *shape {
	if known := t.shapes[string(wire)]; known != nil {
		return known
	}
	var p xdrproto.Packet
	_ = p.Decode(wire) // we encoded it
	s := &shape{name: string(p.Name), wire: string(wire), Descriptor: t.catalog.Describe(descriptorOf(&p))}
	markup := s.Markup
	s.bytes = shapeBytes + 3*len(wire) + 32*len(p.Extra) + len(markup.Open) + len(markup.Middle) + len(markup.Close) + len(markup.AfterSpoof)
	if !t.reserve(s.bytes) {
		return nil
	}
	t.shapes[s.wire] = s
	return s
}

func descriptorOf(p *xdrproto.Packet) model.Descriptor {
	shown, _, _ := bytes.Cut(p.Name, []byte(":"))
	d := model.Descriptor{
		Name: gxml.Text(shown), Type: gxml.Text(p.Type), Units: gxml.Text(p.Units),
		Slope: model.Slope(p.Slope), TMax: p.TMax, DMax: p.DMax,
	}
	for _, pair := range slices.Backward(p.Extra) {
		d.Extra = append(d.Extra, model.Pair{Name: gxml.Text(pair.Key), Value: gxml.Text(pair.Value)})
	}
	return d
}

func (t *Table) release(s *shape) {
	if s.users--; s.users > 0 {
		return
	}
	t.bytes -= s.bytes
	delete(t.shapes, s.wire)
	if t.lastDescribed[s.name] == s {
		delete(t.lastDescribed, s.name)
	}
}
