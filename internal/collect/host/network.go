package host

import (
	"context"
	"maps"
	"math"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

// link is one reading of an interface.
type link struct {
	machine.Interface
	// blanked means that it has shown traffic before and now shows none at all.
	// Some drivers do that while the link is down, and then resume the old count.
	blanked bool
}

func (l link) unused() bool { return l.In.Packets == 0 && l.Out.Packets == 0 }

func (l link) counted() bool { return !l.Secondhand && !l.unused() }

// links returns a function that reads all interfaces.
func links(m *machine.Machine) func(context.Context) (map[string]link, error) {
	var last map[string]link
	return func(context.Context) (map[string]link, error) {
		interfaces, err := m.Interfaces()
		if err != nil {
			return nil, err
		}
		current := make(map[string]link, len(interfaces))
		for name, counters := range interfaces {
			now := link{Interface: counters}
			now.blanked = now.unused() && (last[name].blanked || !last[name].unused())
			current[name] = now
		}
		last = current
		return current, nil
	}
}

// A flow is how much of something passed an interface between two readings, or NaN.
type flow func(before, now link) float64

// A measure is the same for one direction.
type measure func(before, now machine.Traffic) float64

func received(of measure) flow {
	return continuous(func(before, now link) float64 { return of(before.In, now.In) })
}

func sent(of measure) flow {
	return continuous(func(before, now link) float64 { return of(before.Out, now.Out) })
}

// continuous makes a flow unknown if the interface was reset or replaced between the readings.
func continuous(of flow) flow {
	return func(before, now link) float64 {
		reset := now.In.Packets < before.In.Packets || now.Out.Packets < before.Out.Packets
		if reset || now.Index != before.Index || before.blanked && !now.blanked {
			return math.NaN()
		}
		return of(before, now)
	}
}

func packets(before, now machine.Traffic) float64 { return table.Increase(before.Packets, now.Packets) }
func faults(before, now machine.Traffic) float64  { return table.Increase(before.Errors, now.Errors) }
func drops(before, now machine.Traffic) float64   { return table.Increase(before.Drops, now.Drops) }

// octets allows for a 32-bit counter that wrapped, if the packets can account for it.
func octets(before, now machine.Traffic) float64 {
	const largestPacket = 1 << 16
	if now.Bytes < before.Bytes && before.Bytes <= math.MaxUint32 {
		if wrapped := float64(uint32(now.Bytes - before.Bytes)); wrapped <= packets(before, now)*largestPacket {
			return wrapped
		}
	}
	return table.Increase(before.Bytes, now.Bytes)
}

var traffic = table.Kind{Group: "network", Type: "float", Units: "bytes/sec", Format: "%.2f", TMax: 300}

// Network is stock's net_module.
func Network(m *machine.Machine) table.Table {
	total := func(name, units, description string, of flow) table.Column[map[string]link] {
		return table.Column[map[string]link]{
			Metric: traffic.In(units).Metric(name, "", description),
			Rate: func(before, now map[string]link, seconds float64) float64 {
				return combine(before, now, link.counted, of, add) / seconds
			},
		}
	}
	return table.Host(links(m),
		total("bytes_in", "bytes/sec", "Number of bytes in per second", received(octets)),
		total("bytes_out", "bytes/sec", "Number of bytes out per second", sent(octets)),
		total("pkts_in", "packets/sec", "Packets in per second", received(packets)),
		total("pkts_out", "packets/sec", "Packets out per second", sent(packets)))
}

// Interfaces is the traffic of each interface that has had any and is not
// ignored, under the names of Ganglia's multi_interface module.
func Interfaces(m *machine.Machine, ignored func(string) bool) table.Table {
	all := links(m)
	read := func(ctx context.Context) (map[string]link, error) {
		found, err := all(ctx)
		found = maps.Clone(found)
		maps.DeleteFunc(found, func(name string, l link) bool { return l.unused() || ignored(name) })
		return found, err
	}
	rate := func(name, units, title, description string, of flow) table.Column[link] {
		return table.Column[link]{
			Metric: traffic.In(units).Metric(name+"_{}", "{} "+title, description),
			Rate:   func(before, now link, seconds float64) float64 { return of(before, now) / seconds },
		}
	}
	return table.Devices(read,
		rate("rx_bytes", "bytes/sec", "Bytes Received", "Bytes received per second", received(octets)),
		rate("tx_bytes", "bytes/sec", "Bytes Sent", "Bytes sent per second", sent(octets)),
		rate("rx_pkts", "pkts/sec", "Packets Received", "Packets received per second", received(packets)),
		rate("tx_pkts", "pkts/sec", "Packets Sent", "Packets sent per second", sent(packets)),
		rate("rx_errs", "pkts/sec", "Receive Errors", "Bad packets received per second", received(faults)),
		rate("tx_errs", "pkts/sec", "Send Errors", "Packets that could not be sent per second", sent(faults)),
		rate("rx_drops", "pkts/sec", "Receive Drops", "Incoming packets dropped per second", received(drops)),
		rate("tx_drops", "pkts/sec", "Send Drops", "Outgoing packets dropped per second", sent(drops)))
}
