//go:build !linux || portable

package machine

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
)

// CPU returns the times of all online CPUs together.
func (m *Machine) CPU() (total CPUTimes, _ error) {
	cpus, err := m.CPUs()
	for _, one := range cpus {
		total.CPUs++
		for state, ticks := range one.Ticks {
			total.Ticks[state] += ticks
		}
	}
	return total, err
}

// CPUs returns the times of each online CPU, by its number.
func (*Machine) CPUs() (map[string]CPUTimes, error) {
	all, err := cpu.Times(true)
	if err == nil && len(all) == 0 {
		err = errors.New("the system reports no CPU times")
	}
	cpus := map[string]CPUTimes{}
	for i, t := range all {
		times := CPUTimes{CPUs: 1}
		for state, seconds := range [CPUStates]float64{t.User, t.Nice, t.System, t.Idle, t.Iowait, t.Irq, t.Softirq, t.Steal, t.Guest, t.GuestNice} {
			times.Ticks[state] = uint64(math.Round(seconds * TicksPerSecond))
		}
		cpus[strconv.Itoa(i)] = times
	}
	return cpus, err
}

// Megahertz returns the first CPU's speed.
func (*Machine) Megahertz() float64 {
	if info, err := cpu.Info(); err == nil && len(info) > 0 && info[0].Mhz > 0 {
		return math.Trunc(info[0].Mhz)
	}
	return math.NaN()
}

// Identity says what the machine is.
func (*Machine) Identity() Identity {
	identity := Identity{Architecture: architecture(), Booted: math.NaN()}
	identity.OS = strings.ToUpper(runtime.GOOS[:1]) + strings.Replace(runtime.GOOS[1:], "bsd", "BSD", 1)
	identity.Release, _ = host.KernelVersion()
	if booted, err := host.BootTime(); err == nil {
		identity.Booted = float64(booted)
	}
	return identity
}

// Load returns the load averages and task counts.
func (*Machine) Load() (Load, error) {
	average, err := load.Avg()
	if err != nil {
		return Load{}, err
	}
	result := Load{average.Load1, average.Load5, average.Load15, math.NaN(), math.NaN()}
	if tasks, err := load.Misc(); err == nil {
		result.Running = float64(tasks.ProcsRunning)
	}
	if ids, err := process.Pids(); err == nil {
		result.Total = float64(len(ids))
	}
	return result, nil
}

// Memory returns the sizes of memory and swap.
func (*Machine) Memory() (Memory, error) {
	ram, err := mem.VirtualMemory()
	if err != nil {
		return Memory{}, err
	}
	kib := func(bytes uint64) float64 { return float64(bytes / 1024) }
	memory := Memory{
		Total: kib(ram.Total), Free: kib(ram.Free), Available: kib(ram.Available),
		Buffers: kib(ram.Buffers), Cached: kib(ram.Cached),
		Slab: math.NaN(), Reclaimable: math.NaN(), SwapTotal: math.NaN(), SwapFree: math.NaN(),
	}
	if swap, err := mem.SwapMemory(); err == nil {
		memory.SwapTotal, memory.SwapFree = kib(swap.Total), kib(swap.Free)
	}
	return memory, nil
}

// Stalls returns nothing, as only Linux keeps pressure stall totals.
func (*Machine) Stalls() (map[string]Stall, error) { return nil, nil }

// Paging is known only on Linux.
func (*Machine) Paging() Paging { return Paging{math.NaN(), math.NaN()} }

// ClockSynced is known only on Linux.
func (*Machine) ClockSynced() (synced, known bool) { return false, false }

var secondhandFamilies = []string{
	"lo", "bond", "lagg", "vlan", "bridge", "vxlan", "gif", "gre", "tun", "utun", "tap", "wg", "pflog", "Loopback Pseudo-Interface ",
}

// Interfaces returns the counters of every network interface, in a new map.
func (*Machine) Interfaces() (map[string]Interface, error) {
	all, err := net.IOCounters(true)
	interfaces := map[string]Interface{}
	for _, n := range all {
		family := strings.TrimRight(n.Name, "0123456789") // The BSDs name an interface after its driver.
		interfaces[n.Name] = Interface{
			In:         Traffic{n.BytesRecv, n.PacketsRecv, n.Errin, n.Dropin},
			Out:        Traffic{n.BytesSent, n.PacketsSent, n.Errout, n.Dropout},
			Secondhand: slices.Contains(secondhandFamilies, family),
		}
	}
	return interfaces, err
}

// Disks returns the counters of every disk, in a new map.
func (*Machine) Disks() (map[string]Disk, error) {
	all, err := disk.IOCounters()
	disks := map[string]Disk{}
	for name, d := range all {
		disks[name] = Disk{
			Read:             Transfers{d.ReadCount, d.ReadBytes, d.ReadTime},
			Write:            Transfers{d.WriteCount, d.WriteBytes, d.WriteTime},
			BusyMilliseconds: d.IoTime,
		}
	}
	return disks, err
}

// Mounts returns the local file systems that lie on a device, each once.
func (*Machine) Mounts() (mounts []Mount, _ error) {
	all, err := disk.Partitions(false)
	for _, p := range all {
		local := strings.HasPrefix(p.Device, "/dev/") || p.Fstype == "zfs" || runtime.GOOS == "windows"
		if local && !slices.ContainsFunc(mounts, func(earlier Mount) bool { return earlier.Device == p.Device }) {
			mounts = append(mounts, Mount{p.Device, p.Mountpoint, p.Fstype, slices.Contains(p.Opts, "ro"), false})
		}
	}
	if len(mounts) > 0 {
		return mounts, nil // Windows also reports an error for each empty drive
	}
	return nil, err
}

// Space measures the file system at a mount point. It may block for ever.
func (*Machine) Space(point string) (Space, error) {
	usage, err := disk.Usage(point)
	if err != nil {
		return Space{}, err
	}
	return Space{float64(usage.Total), float64(usage.Free), float64(usage.InodesTotal), float64(usage.InodesFree)}, nil
}
