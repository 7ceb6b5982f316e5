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

// driverCounters stand in for those above on Ethernet adapters that have no
// InfiniBand management agent. Each choice is files in hw_counters to add up:
// Intel's irdma, then Broadcom's bnxt_re and Amazon's EFA, then soft RoCE.
var driverCounters = map[string][][]string{
	"port_rcv_data":     {{"ip4InOctets", "ip6InOctets"}, {"rx_bytes"}},
	"port_xmit_data":    {{"ip4OutOctets", "ip6OutOctets"}, {"tx_bytes"}},
	"port_rcv_packets":  {{"ip4InPkts", "ip6InPkts"}, {"rx_pkts"}, {"rcvd_pkts"}},
	"port_xmit_packets": {{"ip4OutPkts", "ip6OutPkts"}, {"tx_pkts"}, {"sent_pkts"}},
}

// count is a counter's reading, and how many bytes or events each step of it stands for.
type count struct {
	steps uint64
	scale float64
}

type port struct {
	state    string
	gigabits float64
	counts   map[string]count // by file; only those that are counting
	used     bool             // its counters show that it has had a link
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
	return table.Devices(func(context.Context) (map[string]port, error) { return readPorts(m, counters), nil }, columns...)
}

func (c counter) rate(before, now port, seconds float64) float64 {
	earlier, had := before.counts[c.file]
	later, has := now.counts[c.file]
	if !had || !has || earlier.scale != later.scale {
		return math.NaN()
	}
	return later.scale * table.Increase(earlier.steps, later.steps) / seconds
}

func readPorts(m *machine.Machine, wanted []counter) map[string]port {
	ports := map[string]port{}
	devices, _ := os.ReadDir(m.Path(adapters))
	for _, device := range devices {
		dir := path.Join(adapters, device.Name(), "ports")
		numbers, _ := os.ReadDir(m.Path(dir))
		for _, number := range numbers {
			ports[device.Name()+"_port"+number.Name()] = readPort(m, path.Join(dir, number.Name()), wanted)
		}
	}
	return ports
}

func readPort(m *machine.Machine, dir string, wanted []counter) port {
	p := port{gigabits: math.NaN(), counts: map[string]count{}}
	_, p.state, _ = strings.Cut(m.Word(dir+"/state"), ": ") // "4: ACTIVE"
	rate, _, _ := strings.Cut(m.Word(dir+"/rate"), " ")     // "100 Gb/sec (4X EDR)"
	if gigabits, err := strconv.ParseFloat(rate, 64); err == nil && p.state == "ACTIVE" {
		p.gigabits = gigabits
	}
	for _, c := range wanted {
		reading, counting := c.read(m, dir)
		if counting {
			p.counts[c.file] = reading
		}
		p.used = p.used || reading.steps > 0 && (c.file == "port_rcv_packets" || c.file == "link_downed")
	}
	return p
}

func (c counter) read(m *machine.Machine, dir string) (_ count, counting bool) {
	if steps, found := sum(m, dir+"/counters/", c.file); found {
		return count{steps, c.scale}, steps != c.ceiling
	}
	for _, files := range driverCounters[c.file] {
		if steps, found := sum(m, dir+"/hw_counters/", files...); found {
			return count{steps, 1}, true
		}
	}
	return count{}, false
}

// sum adds up those of the files that hold a number.
func sum(m *machine.Machine, dir string, files ...string) (total uint64, found bool) {
	for _, file := range files {
		if number, err := strconv.ParseUint(m.Word(dir+file), 10, 64); err == nil {
			total, found = total+number, true
		}
	}
	return total, found
}
