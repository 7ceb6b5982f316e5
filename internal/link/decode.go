package link

import (
	"fmt"
	"math"
	"strings"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// What a decoder keeps, in bytes, with the collector's slack.
const (
	hostCost  = 300
	cellCost  = 40
	placeCost = 16
	sumCost   = 100
)

// Decoder follows one stream, and holds the state that its frames lead to. It is not safe
// for concurrent use. After an error it holds nothing.
type Decoder struct {
	// Limits bound the state. Reserve is told its bytes when they grow.
	Limits gxml.Limits

	table []*model.Descriptor
	parts []Part
	hosts []*heldHost // by slot; nil where one has gone
	size  Size
	// tableBytes is what the descriptors would take if no other stream shared them.
	tableBytes, partBytes, reserved int64
	whole                           int64 // the second of the last frame of the whole state
}

// Size is how much a state holds.
type Size struct {
	Hosts, Metrics int
	Reporters      int // hosts that report on grid systems
	Bytes          int64
}

type heldHost struct {
	part     string
	host     model.Host // without metrics
	cells    []cell
	texts    map[int]string // by cell
	told     int64          // the second of the last frame that had it
	hasFacts bool
	bytes    int64
}

type cell struct {
	digits  int64
	updated int64
	place   uint32 // in the table
	places  uint8
	stale   bool
}

// Size returns how much the decoder holds.
func (d *Decoder) Size() Size { return d.size }

// Parts returns the state's parts, which must not be changed.
func (d *Decoder) Parts() []Part { return d.parts }

// Descriptors returns all that the state may use.
func (d *Decoder) Descriptors() []*model.Descriptor { return d.table }

// Apply takes the stream's next frame, which is of the whole state unless it is news. It keeps no reference to the body.
func (d *Decoder) Apply(frame Frame, news bool) error {
	if frame.Key {
		*d = Decoder{Limits: d.Limits}
	}
	if frame.Key || !news {
		d.whole = frame.Time / 1000
	}
	err := d.apply(frame)
	if err != nil {
		*d = Decoder{Limits: d.Limits}
	}
	return err
}

func (d *Decoder) apply(frame Frame) error {
	for _, described := range frame.Descriptors {
		d.table, d.tableBytes = append(d.table, described), d.tableBytes+gxml.DescriptorCost(described)
	}
	d.size.Bytes += placeCost * int64(len(frame.Descriptors))
	in := &input{data: frame.Body}
	if parts := in.bytes(); len(parts) > 0 {
		if err := d.readParts(&input{data: parts}); err != nil {
			return err
		}
	}
	for len(in.data) > 0 {
		if err := d.readHost(in, frame.Time/1000); err != nil {
			return err
		}
	}
	if in.err != nil {
		return in.err
	}
	return d.check(0)
}

// reserve claims what the state takes, and some more.
func (d *Decoder) reserve(more int64) error {
	// Most senders describe the same few metrics, which then cost nothing more.
	const shared = 1 << 20
	bytes := d.size.Bytes + d.partBytes + max(d.tableBytes+more-shared, 0)
	if d.Limits.Reserve == nil || bytes <= d.reserved {
		return nil
	}
	d.reserved = bytes + bytes/8
	return d.Limits.Reserve(d.reserved)
}

func (d *Decoder) check(sums int) error {
	switch limits := d.Limits; {
	case limits.Hosts > 0 && len(d.hosts)+len(d.parts) > limits.Hosts:
		return fmt.Errorf("%w: more than %d hosts", gxml.ErrTooLarge, limits.Hosts)
	case limits.Metrics > 0 && (d.size.Metrics+sums > limits.Metrics || len(d.table) > 4*limits.Metrics+1024):
		return fmt.Errorf("%w: more than %d metrics", gxml.ErrTooLarge, limits.Metrics)
	}
	return d.reserve(0)
}

func (d *Decoder) place(in *input) uint32 {
	place := in.unsigned()
	if place >= uint64(len(d.table)) {
		in.fail("a description was never sent")
	}
	return uint32(place)
}

func (d *Decoder) readParts(in *input) error {
	d.parts, d.partBytes = nil, 2*int64(len(in.data))
	items := 0
	// more reads the length of a list, once there is room for it.
	more := func() int {
		count := in.count()
		items, d.partBytes = items+count, d.partBytes+sumCost*int64(count)
		if in.err == nil {
			in.err = d.check(items)
		}
		return count * int(bit(in.err == nil, 1))
	}
	for count := in.count(); count > 0 && in.err == nil; count-- {
		p := Part{Name: in.text(), Owner: in.text(), LatLong: in.text(), URL: in.text(), IsGrid: in.signed() != 0}
		p.LocalTime, p.Step, p.Silent = in.bounded(), int64(in.seconds()), int64(in.seconds())
		p.Summary.Up, p.Summary.Down = in.hosts(), in.hosts()
		for range more() {
			p.Summary.Awaited = append(p.Summary.Awaited, in.text())
		}
		for range more() {
			if sum, usable := d.readSum(in); usable {
				p.Summary.Metrics = append(p.Summary.Metrics, sum)
			}
		}
		d.parts, d.partBytes = append(d.parts, p), d.partBytes+hostCost
	}
	return in.err
}

func (in *input) hosts() int { return int(min(in.seconds(), math.MaxInt32)) }

func (d *Decoder) readSum(in *input) (sum model.Sum, usable bool) {
	place, text, num, rated := d.place(in), in.text(), in.hosts(), in.hosts()
	partial, rate := in.signed() != 0, math.Float64frombits(in.unsigned())
	if in.err != nil || num == 0 || !sum.Add(text) || math.IsNaN(rate) || math.IsInf(rate, 0) {
		return sum, false
	}
	sum.Descriptor, sum.Num, sum.Rate, sum.Rated = d.table[place], num, rate, min(rated, num)
	sum.Partial, sum.Vouched = partial, partial || rated > 0
	return sum, true
}

func (d *Decoder) readHost(in *input, second int64) error {
	head := in.unsigned()
	slot := head >> 3
	if slot == uint64(len(d.hosts)) {
		d.hosts = append(d.hosts, nil)
	}
	if slot >= uint64(len(d.hosts)) || d.hosts[slot] == nil && head&(hostAbout|hostGone) != hostAbout {
		in.fail("a host was never described")
		return in.err
	}
	h := d.hosts[slot]
	if h == nil {
		h = new(heldHost)
	} else {
		d.count(h, -1)
	}
	if head&hostGone != 0 {
		d.hosts[slot] = nil
		return nil
	}
	d.hosts[slot], h.told, h.host.Heard = h, second, second-in.bounded()
	h.host.Reported = h.host.Heard + in.bounded()
	if head&hostAbout != 0 {
		h.readAbout(in)
	}
	if head&hostList != 0 {
		if err := d.readList(in, h); err != nil {
			return err
		}
	}
	h.readValues(in, second)
	d.count(h, 1)
	return d.check(0)
}

// count adds a host to the size, or takes it away.
func (d *Decoder) count(h *heldHost, sign int) {
	about := len(h.part) + len(h.host.Name) + len(h.host.IP) + len(h.host.Location) + len(h.host.Tags)
	d.size.Hosts += sign
	d.size.Metrics += sign * len(h.cells)
	d.size.Reporters += sign * int(bit(h.hasFacts, 1))
	d.size.Bytes += int64(sign) * (int64(hostCost+about+cellCost*len(h.cells)) + h.bytes)
}

func (h *heldHost) readAbout(in *input) {
	host := &h.host
	h.part, host.Name, host.IP, host.Location, host.Tags = in.text(), in.text(), in.text(), in.text(), in.text()
	host.Started, host.TMax, host.DMax = in.bounded(), in.seconds(), in.seconds()
	flags := in.signed()
	host.Transient, host.Stopped = flags&aboutTransient != 0, flags&aboutStopped != 0
}

func (d *Decoder) readList(in *input, h *heldHost) error {
	count := in.count()
	d.size.Bytes += cellCost * int64(count)
	err := d.check(count)
	if d.size.Bytes -= cellCost * int64(count); err != nil {
		return err
	}
	h.cells, h.texts, h.bytes, h.hasFacts = make([]cell, count), nil, 0, false
	for i := range h.cells {
		if h.cells[i].place = d.place(in); in.err != nil {
			break
		}
		h.hasFacts = h.hasFacts || strings.HasPrefix(d.table[h.cells[i].place].Name, facts.Prefix)
	}
	return in.err
}

func (h *heldHost) readValues(in *input, second int64) {
	updated := second
	bits := in.take((len(h.cells) + 7) / 8)
	for i := 0; i < len(h.cells) && in.err == nil; i++ {
		if bits[i/8]&(1<<(i%8)) == 0 {
			continue
		}
		c, head := &h.cells[i], in.unsigned()
		if head&valueLiteral == 0 {
			c.digits += unzigzag(head >> 2)
		} else {
			h.readLiteral(in, i, head)
		}
		if head&valueAged != 0 {
			updated = second - in.bounded()
		}
		c.updated = updated
	}
}

func (h *heldHost) readLiteral(in *input, i int, head uint64) {
	c := &h.cells[i]
	if c.places == notDecimal {
		h.bytes -= int64(cellCost + len(h.texts[i]))
		delete(h.texts, i)
	}
	c.stale, c.places, c.digits = head&valueStale != 0, uint8(min(head>>3, notDecimal)), 0
	if c.places != notDecimal {
		c.digits = in.signed()
		return
	}
	if h.texts == nil {
		h.texts = map[int]string{}
	}
	h.texts[i] = in.text()
	h.bytes += int64(cellCost + len(h.texts[i]))
}

// Lister turns decoders' states into hosts. It holds only buffers.
type Lister struct {
	values []byte
	ends   []int
}

// List gives each host, newly made, with the name of its part. offset moves the sender's seconds
// onto the caller's clock, on which nothing is later than now. A host is judged as it stood when it was sent.
func (l *Lister) List(d *Decoder, offset, now int64, visit func(part string, host *model.Host)) {
	for _, h := range d.hosts {
		if h == nil {
			continue
		}
		host, told := new(h.host), max(h.told, d.whole)
		host.Up, host.Poll.Waited = model.Alive(told-host.Heard, host.TMax), max(now-told-offset, 0)
		host.Heard = min(host.Heard+offset, now)
		l.values, l.ends = l.values[:0], l.ends[:0]
		for i, c := range h.cells {
			if c.places == notDecimal {
				l.values = append(l.values, h.texts[i]...)
			} else {
				l.values = decimal{c.digits, c.places}.append(l.values)
			}
			l.ends = append(l.ends, len(l.values))
		}
		// One string backs all of a host's values.
		values, start := string(l.values), 0
		host.Metrics = make([]model.Metric, len(h.cells))
		for i, c := range h.cells {
			metric := &host.Metrics[i]
			metric.Descriptor, metric.Value, metric.Updated, metric.Stale = d.table[c.place], values[start:l.ends[i]], min(c.updated+offset, now), c.stale
			start = l.ends[i]
		}
		visit(h.part, host)
	}
}
