package host

import (
	"context"
	"maps"
	"math"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

type (
	disks = map[string]machine.Disk
	// A diskRate is a figure of one disk between two readings.
	diskRate = func(before, now machine.Disk, seconds float64) float64
)

// IO is io_module of ganglia-modules-linux, and the same figures for each disk
// that is not ignored.
func IO(m *machine.Machine, ignored func(string) bool) table.Table {
	requests := table.Kind{Group: "disk", Type: "float", Format: "%.2f", TMax: 120}
	volume := table.Kind{Group: "disk", Type: "float", Units: "bytes/sec", Format: "%.1f", TMax: 120}
	duration := table.Kind{Group: "disk", Type: "float", Units: "s", Format: "%.6f", TMax: 120}
	percent := table.Kind{Group: "disk", Type: "float", Units: "%", Format: "%.3f", TMax: 120}
	reads := perSecond(func(d machine.Disk) uint64 { return d.Read.Requests })
	writes := perSecond(func(d machine.Disk) uint64 { return d.Write.Requests })
	bytesRead := perSecond(func(d machine.Disk) uint64 { return d.Read.Bytes })
	bytesWritten := perSecond(func(d machine.Disk) uint64 { return d.Write.Bytes })

	type all = table.Column[disks]
	type each = table.Column[machine.Disk]
	shown := func(context.Context) (disks, error) {
		found, err := m.Disks()
		maps.DeleteFunc(found, func(name string, disk machine.Disk) bool { return disk.Unused() || ignored(name) })
		return found, err
	}
	return table.Join(
		table.Host(quick(m.Disks),
			all{Metric: requests.In("reads/sec").Metric("io_reads", "Disk Reads", "total number of reads"), Rate: overDisks(add, reads)},
			all{Metric: requests.In("writes/sec").Metric("io_writes", "Disk Writes", "total number of writes"), Rate: overDisks(add, writes)},
			all{Metric: volume.Metric("io_nread", "Disk Bytes Read", "total bytes read"), Rate: overDisks(add, bytesRead)},
			all{Metric: volume.Metric("io_nwrite", "Disk Bytes Written", "total bytes written"), Rate: overDisks(add, bytesWritten)},
			all{Metric: duration.Metric("io_max_svc_time", "Longest Disk Service Time", "max service time across disks"), Rate: overDisks(math.Max, serviceTime)},
			all{Metric: duration.Metric("io_max_wait_time", "Longest Disk Wait", "max queue time across disks"), Rate: overDisks(math.Max, waitTime)},
			all{Metric: percent.Metric("io_busymax", "Busiest Disk", "max busy time across disks"), Rate: overDisks(math.Max, busyPercent)}),
		table.Devices(shown,
			each{Metric: requests.In("reads/sec").Metric("io_reads_{}", "{} Reads", "Read requests completed per second"), Rate: reads},
			each{Metric: requests.In("writes/sec").Metric("io_writes_{}", "{} Writes", "Write requests completed per second"), Rate: writes},
			each{Metric: volume.Metric("io_nread_{}", "{} Bytes Read", "Bytes read per second"), Rate: bytesRead},
			each{Metric: volume.Metric("io_nwrite_{}", "{} Bytes Written", "Bytes written per second"), Rate: bytesWritten},
			each{Metric: duration.Metric("io_wait_time_{}", "{} Wait", "Mean time from making a request to its completion"), Rate: waitTime},
			each{Metric: percent.Metric("io_busy_{}", "{} Busy", "Share of time with a request in progress"), Rate: busyPercent}))
}

// sameDisk reports whether the later counters carry on from the earlier ones.
func sameDisk(before, now machine.Disk) bool {
	return now.Paths == before.Paths && now.Read.Requests >= before.Read.Requests && now.Write.Requests >= before.Write.Requests
}

// increase is how far one of a disk's counters has advanced, or NaN.
func increase(before, now machine.Disk, counter func(machine.Disk) uint64) float64 {
	if !sameDisk(before, now) {
		return math.NaN()
	}
	return table.Increase(counter(before), counter(now))
}

func perSecond(counter func(machine.Disk) uint64) diskRate {
	return func(before, now machine.Disk, seconds float64) float64 {
		return increase(before, now, counter) / seconds
	}
}

// The kernel keeps times in 32 bits. When one wraps, its figures are unknown for that interval.
func busyTime(d machine.Disk) uint64  { return d.BusyMilliseconds }
func readTime(d machine.Disk) uint64  { return d.Read.Milliseconds }
func writeTime(d machine.Disk) uint64 { return d.Write.Milliseconds }

func busyPercent(before, now machine.Disk, seconds float64) float64 {
	return min(100*increase(before, now, busyTime)/1000/seconds, 100)
}

func serviceTime(before, now machine.Disk, _ float64) float64 {
	return perRequest(before, now, increase(before, now, busyTime))
}

func waitTime(before, now machine.Disk, _ float64) float64 {
	return perRequest(before, now, increase(before, now, readTime)+increase(before, now, writeTime))
}

// perRequest shares out milliseconds among the requests completed, in seconds.
func perRequest(before, now machine.Disk, milliseconds float64) float64 {
	completed := increase(before, now, func(d machine.Disk) uint64 { return d.Read.Requests + d.Write.Requests })
	return milliseconds / 1000 / max(completed, 1)
}

// overDisks counts each request once, on the disk that finally serves it.
func overDisks(fold func(a, b float64) float64, rate diskRate) func(before, now disks, seconds float64) float64 {
	return func(before, now disks, seconds float64) float64 {
		return combine(before, now, func(d machine.Disk) bool { return !d.Stacked && !d.Unused() },
			func(before, now machine.Disk) float64 { return rate(before, now, seconds) }, fold)
	}
}
