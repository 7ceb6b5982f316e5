package host

import (
	"math"
	"sync"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

type cpuColumn = table.Column[machine.CPUTimes]

var (
	cpuPercent = table.Kind{Group: "cpu", Type: "float", Units: "%", Format: "%.1f", TMax: 90}
	// systemStates is what Ganglia means by system time.
	systemStates = []int{machine.System, machine.IRQ, machine.SoftIRQ}
)

const atLevel = "Percentage of CPU utilization that occurred while executing at the "

// CPU is stock's cpu_module.
func CPU(m *machine.Machine) table.Table {
	count := table.Kind{Group: "cpu", Type: "uint16", Units: "CPUs", Format: "%hu", TMax: 1200, Constant: true}
	speed := table.Kind{Group: "cpu", Type: "uint32", Units: "MHz", Format: "%u", TMax: 1200, Constant: true}
	const idle = "Percentage of time that the CPU or CPUs were idle "
	return table.Join(
		figure(sync.OnceValue(m.Megahertz), table.Column[float64]{Metric: speed.Metric("cpu_speed", "", "CPU Speed in terms of MHz")}),
		table.Host(quick(m.CPU),
			cpuColumn{Metric: count.Metric("cpu_num", "", "Total number of CPUs"), Gauge: func(t machine.CPUTimes) float64 { return float64(t.CPUs) }},
			cpuShare("cpu_user", atLevel+"user level", machine.User),
			cpuShare("cpu_nice", atLevel+"user level with nice priority", machine.Nice),
			cpuShare("cpu_system", atLevel+"system level", systemStates...),
			cpuShare("cpu_idle", idle+"and the system did not have an outstanding disk I/O request", machine.Idle),
			cpuShare("cpu_wio", idle+"during which the system had an outstanding disk I/O request", machine.IOWait),
			cpuShare("cpu_intr", "cpu_intr", machine.IRQ),
			cpuShare("cpu_sintr", "cpu_sintr", machine.SoftIRQ),
			cpuShare("cpu_steal", "cpu_steal", machine.Steal),
			cpuShare("cpu_guest", "cpu_guest", machine.Guest),
			cpuShare("cpu_gnice", "cpu_gnice", machine.GuestNice),
			cpuColumn{Metric: cpuPercent.Every(3800).Metric("cpu_aidle", "", "Percent of time since boot idle CPU"), Gauge: idleSinceBoot},
		))
}

// MultiCPU is stock's multicpu_module.
func MultiCPU(m *machine.Machine) table.Table {
	level := func(name string, states ...int) cpuColumn {
		return cpuShare("multicpu_"+name+table.Device, atLevel+name+" level", states...)
	}
	return table.Devices(quick(m.CPUs),
		level("user", machine.User), level("nice", machine.Nice), level("system", systemStates...),
		level("idle", machine.Idle), level("wio", machine.IOWait), level("intr", machine.IRQ), level("sintr", machine.SoftIRQ),
		cpuShare("multicpu_steal"+table.Device, "Percentage of CPU preempted by the hypervisor", machine.Steal))
}

func cpuShare(name, description string, states ...int) cpuColumn {
	return cpuColumn{
		Metric: cpuPercent.Metric(name, "", description),
		Rate: func(before, now machine.CPUTimes, seconds float64) float64 {
			spent, known := timeSpent(before, now, seconds)
			if !known {
				return math.NaN()
			}
			return percentIn(spent, states...)
		},
	}
}

func idleSinceBoot(times machine.CPUTimes) float64 { return percentIn(times.Ticks, machine.Idle) }

func percentIn(ticks [machine.CPUStates]uint64, states ...int) float64 {
	var part, whole float64
	for _, state := range states {
		part += float64(ticks[state])
	}
	for _, n := range ticks[:machine.Guest] {
		whole += float64(n)
	}
	return min(100*part/whole, 100)
}

// timeSpent returns the ticks in each state between two readings, if they can
// be compared.
//
// The kernel moves time between iowait and idle after the fact, lets other counters
// slip by a tick or so, and on some hypervisors reports nonsense as steal: these
// cost only the state concerned. Any other step back, or more time than has
// passed, means that CPUs came or went.
func timeSpent(before, now machine.CPUTimes, seconds float64) (spent [machine.CPUStates]uint64, known bool) {
	slip := uint64(2 * now.CPUs)
	possible := uint64((2*seconds + 1) * machine.TicksPerSecond * float64(now.CPUs))
	reclassify(&before, now, machine.IOWait, machine.Idle)
	reclassify(&before, now, machine.Idle, machine.IOWait)
	for state, ticks := range now.Ticks {
		earlier := before.Ticks[state]
		switch {
		case ticks >= earlier && ticks-earlier <= possible:
			spent[state] = ticks - earlier
		case ticks < earlier && earlier-ticks <= slip, state >= machine.Steal:
		default:
			return spent, false
		}
	}
	return spent, before.CPUs == now.CPUs
}

// reclassify corrects the earlier reading for time that has since left one state for another.
func reclassify(before *machine.CPUTimes, now machine.CPUTimes, from, to int) {
	if before.Ticks[from] > now.Ticks[from] && now.Ticks[to] > before.Ticks[to] {
		moved := min(before.Ticks[from]-now.Ticks[from], now.Ticks[to]-before.Ticks[to])
		before.Ticks[from] -= moved
		before.Ticks[to] += moved
	}
}
