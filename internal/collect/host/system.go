package host

import (
	"math"
	"net"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

var moment = table.Kind{Group: "system", Type: "uint32", Units: "s", Format: "%u", TMax: 1200, Constant: true}

// System is stock's sys_module.
func System(m *machine.Machine) table.Table {
	type column = table.Column[machine.Identity]
	text := table.Kind{Group: "system", Type: "string", Format: "%s", TMax: 1200, Constant: true}
	size := table.Kind{Group: "system", Type: "uint32", Format: "%u", TMax: 1200}
	return table.Join(
		table.Host(sure(m.Identity),
			column{Metric: moment.Metric("boottime", "", "The last time that the system was started"), Gauge: func(i machine.Identity) float64 { return i.Booted }},
			column{Metric: text.Metric("machine_type", "", "System architecture"), Text: func(i machine.Identity) string { return i.Architecture }},
			column{Metric: text.Metric("os_name", "", "Operating system name"), Text: func(i machine.Identity) string { return i.OS }},
			column{Metric: text.Metric("os_release", "", "Operating system release date"), Text: func(i machine.Identity) string { return i.Release }}),
		systemClock(),
		figure(smallestMTU, table.Column[float64]{Metric: size.Metric("mtu", "", "Network maximum transmission unit")}))
}

func systemClock() table.Table {
	now := func() float64 { return float64(time.Now().Unix()) }
	return figure(now, table.Column[float64]{Metric: moment.Metric("sys_clock", "", "Time as reported by the system clock")})
}

// smallestMTU looks at the interfaces that are up and have an IPv4 address.
func smallestMTU() float64 {
	smallest := math.Inf(1)
	interfaces, _ := net.Interfaces()
	for _, link := range interfaces {
		if link.Flags&net.FlagUp == 0 || link.MTU <= 0 || float64(link.MTU) >= smallest {
			continue
		}
		if addresses, _ := link.Addrs(); slices.ContainsFunc(addresses, isIPv4) {
			smallest = float64(link.MTU)
		}
	}
	return smallest
}

func isIPv4(address net.Addr) bool {
	network, ok := address.(*net.IPNet)
	return ok && network.IP.To4() != nil
}
