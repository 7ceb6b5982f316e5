package link

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// State is what a sender has to tell at one moment. The times of its hosts and metrics are seconds on its Clock.
type State struct {
	Parts []Part
	// Hosts gives each host with the name of its part. It may use one Host again and again.
	Hosts iter.Seq2[string, *model.Host]
}

// Part is a cluster, or a grid within a child gmetad's.
type Part struct {
	Name, Owner, LatLong, URL string // URL is a grid's authority
	IsGrid                    bool
	LocalTime, Step, Silent   int64
	// Summary has sums only if the part has no hosts.
	Summary model.Summary
}

// Frame is the difference between one state and the next of a stream.
type Frame struct {
	Time int64 // milliseconds on the sender's Clock
	// Key means that it builds on no earlier frame.
	Key bool
	// Descriptors are added to the stream's table, to which the body refers by place.
	Descriptors []*model.Descriptor
	Body        []byte
}

// HasFacts reports whether a host reports on a grid system.
func HasFacts(host *model.Host) bool {
	for i := range host.Metrics {
		if strings.HasPrefix(host.Metrics[i].Name, facts.Prefix) {
			return true
		}
	}
	return false
}

// The flags of a host in a frame's body.
const (
	hostGone = 1 << iota
	hostAbout
	hostList
)

// The flags of a value.
const (
	valueAged    = 1 << iota // its age follows, as it is not that of the value before it
	valueLiteral             // it is not a difference
	valueStale               // only with valueLiteral
)

// The flags of a host's description.
const (
	aboutTransient = 1 << iota
	aboutStopped
)

// maxText is far above anything that fits in a datagram.
const maxText = 1 << 17

// text reads a string. Like the XML's, it is UTF-8 whatever bytes came.
func (in *input) text() string {
	raw := in.bytes()
	if len(raw) > maxText {
		in.fail("a text is too long")
		return ""
	}
	return gxml.Text(raw)
}

// bounded reads a number that is safe to do arithmetic with.
func (in *input) bounded() int64 {
	n := in.signed()
	if n < -1<<50 || n > 1<<50 {
		in.fail("a time or a count is out of range")
		return 0
	}
	return n
}

func (in *input) seconds() uint32 { return uint32(min(max(in.signed(), 0), math.MaxUint32)) }

// AppendFrame adds a frame's message to out. Descriptors that the present stream has
// already sent are only referred to. present is nil for a frame of that stream itself.
func AppendFrame(out []byte, kind Type, frame Frame, present *Encoder) []byte {
	head := binary.AppendUvarint(appendNumbers(nil, frame.Time), uint64(len(frame.Descriptors))<<1|bit(frame.Key, 1))
	for _, d := range frame.Descriptors {
		if present != nil {
			if place, sent := present.places[d]; sent {
				head = binary.AppendUvarint(head, place+1)
				continue
			}
		}
		head = appendTexts(append(head, 0), d.Name, d.Type, d.Units, d.Source)
		head = binary.AppendUvarint(appendNumbers(head, int64(d.Slope), int64(d.TMax), int64(d.DMax)), uint64(len(d.Extra)))
		for _, pair := range d.Extra {
			head = appendTexts(head, pair.Name, pair.Value)
		}
	}
	out = binary.AppendUvarint(append(out, byte(kind)), uint64(len(head)+len(frame.Body)))
	return append(append(out, head...), frame.Body...)
}

// ParseFrame reads a frame's payload, of which the Body is a part. It must be called on the
// decoder of the present stream, whichever stream the frame is of.
func (d *Decoder) ParseFrame(payload []byte, catalog *gxml.Catalog) (Frame, error) {
	in := input{data: payload}
	frame := Frame{Time: in.bounded()}
	count := in.unsigned()
	frame.Key, count = count&1 != 0, count>>1
	if limit := uint64(d.Limits.Metrics); limit > 0 && count > 2*limit {
		return Frame{}, fmt.Errorf("%w: more than %d metrics", gxml.ErrTooLarge, limit)
	}
	var novel int64
	for ; count > 0 && in.err == nil; count-- {
		switch place := in.unsigned(); {
		case place > uint64(len(d.table)):
			in.fail("a description was never sent")
		case place > 0:
			frame.Descriptors = append(frame.Descriptors, d.table[place-1])
		default:
			described := catalog.Describe(in.descriptor())
			frame.Descriptors, novel = append(frame.Descriptors, described), novel+gxml.DescriptorCost(described)
			if err := d.reserve(novel); err != nil {
				return Frame{}, err
			}
		}
	}
	frame.Body = in.data
	return frame, in.err
}

func (in *input) descriptor() model.Descriptor {
	const maxPairs = 4096
	d := model.Descriptor{Name: in.text(), Type: in.text(), Units: in.text(), Source: in.text()}
	d.Slope, d.TMax, d.DMax = model.ParseSlope(model.Slope(in.seconds()).String()), in.seconds(), in.seconds()
	pairs := in.count()
	if pairs > maxPairs {
		in.fail("a description is too long")
		return d
	}
	for range pairs {
		d.Extra = append(d.Extra, model.Pair{Name: in.text(), Value: in.text()})
	}
	return d
}
