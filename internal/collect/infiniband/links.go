package infiniband

import (
	"context"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

// Links says of each port that has had a link since boot whether it is up, and how much it errs.
// The second port of an adapter often has no cable, and is no fault.
func Links(m *machine.Machine) table.Table {
	faults := slices.DeleteFunc(slices.Clone(counters), func(c counter) bool { return c.units != "errors/sec" })
	wanted := slices.DeleteFunc(slices.Clone(counters), func(c counter) bool { return c.units != "errors/sec" && c.file != "port_rcv_packets" })
	wasUp := map[string]bool{}
	read := func(context.Context) (map[string]port, error) {
		ports := readPorts(m, wanted)
		for name := range wasUp {
			if _, present := ports[name]; !present { // Its adapter has gone.
				ports[name] = port{}
			}
		}
		for name, p := range ports {
			if p.used || p.state == "ACTIVE" {
				wasUp[name] = true
			} else if !wasUp[name] {
				delete(ports, name)
			}
		}
		return ports, nil
	}
	flag := table.Kind{Group: "infiniband", Type: "uint16", Format: "%hu"}
	rate := table.Kind{Group: "infiniband", Type: "float", Units: "errors/sec", Format: "%.3f"}
	return table.Devices(read,
		table.Column[port]{
			Metric: flag.Metric("ib_link_up;port={}", "InfiniBand Link Up", "1 if the port is active"),
			Gauge:  func(p port) float64 { return table.Flag(p.state == "ACTIVE") },
		},
		table.Column[port]{
			Metric: rate.Metric("ib_link_errors;port={}", "InfiniBand Link Errors", "Symbol errors, receive errors, link recoveries and link failures per second"),
			Rate:   func(before, now port, seconds float64) float64 { return totalRate(faults, before, now, seconds) },
		})
}

// totalRate adds up those of the counters that are counting.
func totalRate(counters []counter, before, now port, seconds float64) float64 {
	total, known := 0.0, false
	for _, c := range counters {
		if rate := c.rate(before, now, seconds); !math.IsNaN(rate) {
			total, known = total+rate, true
		}
	}
	if !known {
		return math.NaN()
	}
	return total
}
