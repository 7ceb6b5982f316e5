package host

import (
	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

type memoryColumn = table.Column[machine.Memory]

var memorySize = table.Kind{Group: "memory", Type: "float", Units: "KB", Format: "%.0f", TMax: 180}

// Memory is stock's mem_module.
func Memory(m *machine.Machine) table.Table {
	total := memorySize.Every(1200)
	total.Constant = true
	size := func(kind table.Kind, name, description string, pick func(machine.Memory) float64) memoryColumn {
		return memoryColumn{Metric: kind.Metric(name, "", description), Gauge: pick}
	}
	return table.Host(quick(m.Memory),
		size(total, "mem_total", "Total amount of memory displayed in KBs", func(m machine.Memory) float64 { return m.Total }),
		size(memorySize, "mem_free", "Amount of available memory", func(m machine.Memory) float64 { return m.Free }),
		size(memorySize, "mem_shared", "Amount of shared memory", func(m machine.Memory) float64 { return m.Shared }),
		size(memorySize, "mem_buffers", "Amount of buffered memory", func(m machine.Memory) float64 { return m.Buffers }),
		size(memorySize, "mem_cached", "Amount of cached memory", func(m machine.Memory) float64 { return m.Cached }),
		size(memorySize, "mem_slab", "Amount of in-kernel data structures cache", func(m machine.Memory) float64 { return m.Slab }),
		size(memorySize, "mem_sreclaimable", "Amount of reclaimable slab memory", func(m machine.Memory) float64 { return m.Reclaimable }),
		availableMemory(),
		size(total, "swap_total", "Total amount of swap space displayed in KBs", func(m machine.Memory) float64 { return m.SwapTotal }),
		size(memorySize, "swap_free", "Amount of available swap memory", func(m machine.Memory) float64 { return m.SwapFree }))
}

// AvailableMemory is mem_available alone.
func AvailableMemory(m *machine.Machine) table.Table {
	return table.Host(quick(m.Memory), availableMemory())
}

func availableMemory() memoryColumn {
	return memoryColumn{
		Metric: memorySize.Metric("mem_available", "Available Memory", "Estimate of how much memory is available"),
		Gauge:  func(m machine.Memory) float64 { return m.Available },
	}
}
