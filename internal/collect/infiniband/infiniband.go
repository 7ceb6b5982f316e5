// Package infiniband reads InfiniBand, Omni-Path and RoCE ports from sysfs. A
// machine without any has no metrics.
package infiniband

import (
	"context"
	"math"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

const adapters = "sys/class/infiniband"

// counter is a file in a port's counters directory.
type counter struct {
	file, units, title string
	scale              float64
	// ceiling is where the counter stops on adapters without 64-bit counters.
	ceiling uint64
}

var counters = []counter{
	// Data is counted in words of four bytes.
	{"port_rcv_data", "bytes/sec", "Bytes Received", 4, math.MaxUint32},
	{"port_xmit_data", "bytes/sec", "Bytes Sent", 4, math.MaxUint32},
	{"port_rcv_packets", "pkts/sec", "Packets Received", 1, math.MaxUint32},
	{"port_xmit_packets", "pkts/sec", "Packets Sent", 1, math.MaxUint32},
	{"port_rcv_errors", "errors/sec", "Receive Errors", 1, math.MaxUint16},
	{"port_xmit_discards", "pkts/sec", "Send Discards", 1, math.MaxUint16},
	{"port_xmit_wait", "ticks/sec", "Send Congestion", 1, math.MaxUint32},
	{"symbol_error", "errors/sec", "Symbol Errors", 1, math.MaxUint16},
	{"link_error_recovery", "errors/sec", "Link Recoveries", 1, math.MaxUint8},
	{"link_downed", "errors/sec", "Link Failures", 1, math.MaxUint8},
}

type port struct {
	state    string
	gigabits float64
	counts   map[string]uint64 // by file; only those that are counting
}

// Ports returns the table of all ports, which are named like mlx5_0_port1.
func Ports(m *machine.Machine) table.Table {
	text := table.Kind{Group: "infiniband", Type: "string", Format: "%s", Constant: true}
	number := table.Kind{Group: "infiniband", Type: "float", Format: "%.3f"}
	columns := []table.Column[port]{
		{Metric: text.Metric("ib_state_{}", "{} State", "Logical state of the port"), Text: func(p port) string { return p.state }},
		{Metric: number.In("Gbps").Metric("ib_rate_{}", "{} Link Rate", "Negotiated speed of an active port"), Gauge: func(p port) float64 { return p.gigabits }},
	}
	for _, c := range counters {
		columns = append(columns, table.Column[port]{
			Metric: number.In(c.units).Metric("ib_"+c.file+"_{}", "{} "+c.title, c.title+" per second"),
			Rate:   c.rate,
		})
	}
	return table.Devices(func(context.Context) (map[string]port, error) { return readPorts(m), nil }, columns...)
}

func (c counter) rate(before, now port, seconds float64) float64 {
	earlier, had := before.counts[c.file]
	count, has := now.counts[c.file]
	if !had || !has {
		return math.NaN()
	}
	return c.scale * table.Increase(earlier, count) / seconds
}

func readPorts(m *machine.Machine) map[string]port {
	ports := map[string]port{}
	devices, _ := os.ReadDir(m.Path(adapters))
	for _, device := range devices {
		dir := path.Join(adapters, device.Name(), "ports")
		numbers, _ := os.ReadDir(m.Path(dir))
		for _, number := range numbers {
			ports[device.Name()+"_port"+number.Name()] = readPort(m, path.Join(dir, number.Name()))
		}
	}
	return ports
}

func readPort(m *machine.Machine, dir string) port {
	p := port{gigabits: math.NaN(), counts: map[string]uint64{}}
	_, p.state, _ = strings.Cut(m.Word(dir+"/state"), ": ") // "4: ACTIVE"
	rate, _, _ := strings.Cut(m.Word(dir+"/rate"), " ")     // "100 Gb/sec (4X EDR)"
	if gigabits, err := strconv.ParseFloat(rate, 64); err == nil && p.state == "ACTIVE" {
		p.gigabits = gigabits
	}
	for _, c := range counters {
		if count, err := strconv.ParseUint(m.Word(dir+"/counters/"+c.file), 10, 64); err == nil && count != c.ceiling {
			p.counts[c.file] = count
		}
	}
	return p
}
