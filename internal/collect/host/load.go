package host

import (
	"math"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

type loadColumn = table.Column[machine.Load]

// Load is stock's load_module.
func Load(m *machine.Machine) table.Table {
	load := table.Kind{Group: "load", Type: "float", Units: " ", Format: "%.2f"}
	return table.Host(quick(m.Load),
		loadColumn{Metric: load.Every(70).Metric("load_one", "", "One minute load average"), Gauge: func(l machine.Load) float64 { return l.One }},
		loadColumn{Metric: load.Every(325).Metric("load_five", "", "Five minute load average"), Gauge: func(l machine.Load) float64 { return l.Five }},
		loadColumn{Metric: load.Every(950).Metric("load_fifteen", "", "Fifteen minute load average"), Gauge: func(l machine.Load) float64 { return l.Fifteen }})
}

// Processes is stock's proc_module.
func Processes(m *machine.Machine) table.Table {
	tasks := table.Kind{Group: "process", Type: "uint32", Units: " ", Format: "%u", TMax: 950}
	return table.Host(quick(m.Load),
		loadColumn{Metric: tasks.Metric("proc_run", "", "Total number of running processes"), Gauge: func(l machine.Load) float64 { return l.Running }},
		loadColumn{Metric: tasks.Metric("proc_total", "", "Total number of processes"), Gauge: func(l machine.Load) float64 { return l.Total }})
}

// Pressure is the share of time in which tasks waited for the CPU, memory or I/O.
func Pressure(m *machine.Machine) table.Table {
	percent := table.Kind{Group: "pressure", Type: "float", Units: "%", Format: "%.2f"}
	return table.Devices(quick(m.Stalls),
		table.Column[machine.Stall]{
			Metric: percent.Metric("pressure_{}_some", "Some Tasks Stalled on {}", "Share of time in which at least one task waited for {}"),
			Rate: func(before, now machine.Stall, seconds float64) float64 {
				return stalledShare(before.Some, now.Some, seconds)
			},
		},
		table.Column[machine.Stall]{
			Metric: percent.Metric("pressure_{}_full", "All Tasks Stalled on {}", "Share of time in which every active task waited for {}"),
			Rate: func(before, now machine.Stall, seconds float64) float64 {
				if !now.HasFull {
					return math.NaN()
				}
				return stalledShare(before.Full, now.Full, seconds)
			},
		})
}

// stalledShare is the percentage of an interval that a total of microseconds has gained.
func stalledShare(before, now uint64, seconds float64) float64 {
	return min(100*table.Increase(before, now)/1e6/seconds, 100)
}
