package xdrproto

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
)

// ErrTooLarge is returned for a metric that does not fit in MaxSize bytes.
var ErrTooLarge = errors.New("a packet holds at most 1464 bytes; shorten the value or the description")

// Metric describes a metric to send. Sending does not change it, so goroutines
// may share one.
type Metric struct {
	Host  string // see Packet.Host
	Spoof bool
	Name  string
	Type  string // string, int8, uint8, int16, uint16, int32, uint32, float or double
	Units string
	Slope Slope
	TMax  uint32
	DMax  uint32
	Extra []Pair
}

// Gauge describes a number that goes up and down, sent about once a minute or more.
func Gauge(name, units string) *Metric {
	host, _ := os.Hostname() // only collectd reads it
	return &Metric{Host: host, Name: name, Type: "double", Units: units, Slope: SlopeBoth, TMax: 60}
}

// Counter describes a running total, which is graphed as a rate per second.
func Counter(name, units string) *Metric {
	metric := Gauge(name, units)
	metric.Slope = SlopePositive
	return metric
}

// With adds an extra pair to m and returns m. Frontends use GROUP, TITLE and DESC.
func (m *Metric) With(key, value string) *Metric {
	m.Extra = append(m.Extra, Pair{[]byte(key), []byte(value)})
	return m
}

// Packet returns the metric's packet of the given kind. For a value kind, the
// caller fills in Format and Number, or Text.
func (m *Metric) Packet(kind Kind) Packet {
	packet := Packet{Kind: kind, Host: []byte(m.Host), Name: []byte(m.Name), Spoof: m.Spoof}
	switch kind {
	case KindMetadata:
		packet.Type, packet.Units = []byte(m.Type), []byte(m.Units)
		packet.Slope, packet.TMax, packet.DMax, packet.Extra = m.Slope, m.TMax, m.DMax, m.Extra
	case KindString:
		packet.Format = []byte("%s")
	}
	return packet
}

// Send reports a number with all its digits. See SendText.
func (m *Metric) Send(conn io.Writer, value float64) error {
	return m.SendText(conn, strconv.FormatFloat(value, 'f', -1, 64))
}

// SendText reports a value of any type as text, as gmetric does. It calls
// conn.Write twice, with the metadata and then the value, so a receiver that
// has just started needs nothing more. If either is too large, it sends neither.
func (m *Metric) SendText(conn io.Writer, value string) error {
	metadata, reading := m.Packet(KindMetadata), m.Packet(KindString)
	reading.Text = []byte(value)
	first := metadata.Append(make([]byte, 0, 512))
	second := reading.Append(first[len(first):])
	if max(len(first), len(second)) > MaxSize {
		return fmt.Errorf("metric %.60q: %w", m.Name, ErrTooLarge)
	}
	if _, err := conn.Write(first); err != nil {
		return err
	}
	_, err := conn.Write(second)
	return err
}
