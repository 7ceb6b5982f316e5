//go:build !portable

package machine

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"syscall"
)

// Identity says what the machine is.
func (m *Machine) Identity() Identity {
	stat, _ := m.Read("proc/stat")
	booted := number(labelled(stat, "btime "))
	return Identity{Architecture: architecture(), OS: "Linux", Release: m.Word("proc/sys/kernel/osrelease"), Booted: booted}
}

// Load returns the load averages and task counts.
func (m *Machine) Load() (Load, error) { return load(m, "proc/loadavg", parseLoad) }

func parseLoad(loadavg []byte) (Load, error) {
	one, rest := word(loadavg)
	five, rest := word(rest)
	fifteen, rest := word(rest)
	running, total, found := bytes.Cut(rest, []byte("/"))
	if !found {
		return Load{}, errLayout
	}
	// The task that reads the file is always among those running.
	return Load{number(one), number(five), number(fifteen), max(number(running)-1, 0), number(total)}, nil
}

// Memory returns the sizes of memory and swap.
func (m *Machine) Memory() (Memory, error) { return load(m, "proc/meminfo", parseMemory) }

func parseMemory(meminfo []byte) (Memory, error) {
	size := func(label string) float64 { return number(labelled(meminfo, label)) }
	memory := Memory{
		Total: size("MemTotal:"), Free: size("MemFree:"), Available: size("MemAvailable:"),
		Buffers: size("Buffers:"), Cached: size("Cached:"), Slab: size("Slab:"), Reclaimable: size("SReclaimable:"),
		SwapTotal: size("SwapTotal:"), SwapFree: size("SwapFree:"),
		// Linux counts shared memory under Cached, and Ganglia's memory report
		// subtracts both from the total. So, as in stock, none is left for Shared.
		Shared: 0,
	}
	if math.IsNaN(memory.Total) {
		return memory, errLayout
	}
	return memory, nil
}

// Paging returns the counts that show a shortage of memory.
func (m *Machine) Paging() Paging {
	vmstat, _ := m.Read("proc/vmstat")
	return Paging{MajorFaults: number(labelled(vmstat, "pgmajfault ")), OOMKills: number(labelled(vmstat, "oom_kill "))}
}

// ClockSynced reports whether a time daemon has told the kernel that the clock is right.
func (*Machine) ClockSynced() (synced, known bool) {
	const unsynchronized = 0x40 // STA_UNSYNC
	var clock syscall.Timex
	_, err := syscall.Adjtimex(&clock)
	return clock.Status&unsynchronized == 0, err == nil
}

// Stalls returns the pressure stall totals by resource, if the kernel keeps them.
func (m *Machine) Stalls() (map[string]Stall, error) {
	stalls := map[string]Stall{}
	for _, resource := range []string{"cpu", "memory", "io"} {
		stall, err := load(m, "proc/pressure/"+resource, parseStall)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EOPNOTSUPP) {
			break
		} else if err != nil {
			return stalls, err
		}
		stall.HasFull = resource != "cpu"
		stalls[resource] = stall
	}
	return stalls, nil
}

func parseStall(pressure []byte) (Stall, error) {
	var totals [2]uint64
	_, some, _ := bytes.Cut(labelled(pressure, "some "), []byte("total="))
	_, full, _ := bytes.Cut(labelled(pressure, "full "), []byte("total="))
	if counters(some, totals[:1]) == 0 {
		return Stall{}, errLayout
	}
	counters(full, totals[1:]) // older kernels have no such line for the CPU
	return Stall{Some: totals[0], Full: totals[1]}, nil
}
