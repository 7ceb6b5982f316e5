package schedule

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/xdrproto"
)

// entry is one metric in one group.
type entry struct {
	*xdrproto.Metric
	part      *part
	threshold float64
	value     xdrproto.Packet // as sent for a number that its type can hold

	sample collect.Sample
	known  bool // the last collection read it
	fresh  bool
	// counter marks a running total. Its rate is worked out between the moments at
	// which it is sent, so a reading is sent at once or not at all, and only once.
	counter     bool
	sendBy      int64 // for a counter
	withdrawn   bool  // its Poller no longer has it
	described   bool
	describedAt int64
	requested   atomic.Bool
}

// Describe returns a module's metric as gmond announces it.
func Describe(choice Choice) *xdrproto.Metric {
	m := choice.Metric
	wire := &xdrproto.Metric{Name: m.Name, Type: m.Type, Units: m.Units, Slope: xdrproto.Slope(m.Slope), TMax: m.TMax, DMax: m.DMax}
	wire.With("TITLE", cmp.Or(choice.Title, m.Title, m.Name)).With("DESC", m.Description)
	var shownName string
	for _, pair := range m.Extra {
		wire.With(pair.Name, pair.Value)
		if strings.EqualFold(pair.Name, model.SpoofHost) {
			wire.Host, wire.Spoof = pair.Value, true
		} else if strings.EqualFold(pair.Name, "SPOOF_NAME") {
			shownName = pair.Value
		}
	}
	if wire.Spoof && shownName != "" {
		wire.Name = shownName + ":" + m.Name
	}
	return wire
}

func (s *Scheduler) newEntry(choice Choice, p *part) *entry {
	wire := Describe(choice)
	if !wire.Spoof {
		wire.Host, wire.Spoof = cmp.Or(s.Override, s.Hostname), s.Override != ""
	}
	counter := choice.Metric.Slope.IsRate() && !p.group.polled
	if counter {
		wire.TMax = max(wire.TMax, uint32(seconds(p.group.CollectEvery)))
	}
	e := &entry{Metric: wire, part: p, counter: counter, threshold: choice.Threshold, value: wire.Packet(xdrproto.KindOf(wire.Type))}
	e.value.Format = []byte(choice.Metric.Format)
	if !safeFormat(choice.Metric.Format, e.value.Kind) {
		e.value.Kind = xdrproto.KindString
	}
	return e
}

// safeFormat reports whether a stock receiver can apply a module's format to the
// kind. It would print nonsense for a wrong conversion, and die of %s.
func safeFormat(format string, kind xdrproto.Kind) bool {
	verbs := "diuxXo"
	if kind == xdrproto.KindFloat || kind == xdrproto.KindDouble {
		verbs = "feEgG"
	}
	_, conversion, _ := strings.Cut(strings.ReplaceAll(format, "%%", ""), "%")
	conversion = strings.TrimLeft(conversion, "+-# .0123456789hl")
	return conversion != "" && strings.Contains(verbs, conversion[:1]) && !strings.Contains(conversion, "%")
}

// repeats reports whether metadata is repeated once in each sending period, so
// that a receiver which restarts and cannot ask loses no more than that.
func (s *Scheduler) repeats() bool { return s.Unheard && s.Settings.SendMetadataInterval == 0 }

func (s *Scheduler) sendGroup(g *group) {
	repeat := s.repeats() && s.now >= g.describeAt
	if repeat {
		g.describeAt = s.now + g.period
	}
	g.sendAt = s.now + g.period
	if s.repeats() {
		g.sendAt = g.describeAt
	}
	for _, p := range g.parts {
		p.missed = p.busy
	}
	for _, e := range g.entries {
		if !e.part.busy {
			s.send(e, repeat)
		}
	}
	if s.outage.unconfirmed(s.now) {
		g.sendAt = s.now + 1
	}
}

func (s *Scheduler) sendPart(p *part, repeat bool) {
	for _, e := range p.group.entries {
		if e.part == p {
			s.send(e, repeat)
		}
	}
}

func (s *Scheduler) send(e *entry, repeat bool) {
	if !e.known {
		return
	}
	if e.counter && s.now > e.sendBy {
		e.described = e.described && !repeat
		return
	}
	e.sendBy = -1
	age, interval := s.now-e.describedAt, seconds(s.Settings.SendMetadataInterval)
	// A stock receiver drops a metric whose metadata is older than its DMAX.
	expiring := e.DMax > 0 && 2*(age+e.part.group.period) > int64(e.DMax)
	if repeat || !e.described || expiring || interval > 0 && age >= interval {
		e.described, e.describedAt = true, s.now
		s.write(e.Packet(xdrproto.KindMetadata), &s.Counters.Metadata)
	}
	s.write(e.valuePacket(), &s.Counters.Values)
}

func (s *Scheduler) write(packet xdrproto.Packet, sent *atomic.Uint64) {
	s.buffer = packet.Append(s.buffer[:0])
	if len(s.buffer) > s.Settings.MaxUDPMsgLen {
		s.Counters.Oversize.Add(1)
		s.Log.Warn("a metric is too large to send; shorten it, or raise max_udp_msg_len on every gmond", "metric", packet.Name, "bytes", len(s.buffer))
		return
	}
	sent.Add(1)
	_, err := s.Out.Write(s.buffer)
	if s.outage.ends(err, s.now) {
		s.Resend()
	}
}

// valuePacket carries the latest reading without loss. No receiver compares a
// value's kind with the metric's type.
func (e *entry) valuePacket() xdrproto.Packet {
	p, number := e.value, e.sample.Number
	p.Number = number
	switch {
	case e.Type == "string" || e.sample.Text != "":
		p.Kind, p.Format, p.Text = xdrproto.KindString, []byte("%s"), []byte(e.sample.Text)
	case p.Kind == xdrproto.KindFloat && math.Abs(number) > 1<<24 && float64(float32(number)) != number:
		p.Kind = xdrproto.KindDouble
	case p.Kind == xdrproto.KindString || !p.Fits():
		p.Kind, p.Format, p.Text = xdrproto.KindString, []byte("%s"), strconv.AppendFloat(nil, number, 'f', -1, 64)
	}
	return p
}
