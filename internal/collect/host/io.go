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
		maps.DeleteFunc(found, func(name string, _ machine.Disk) bool { return ignored(name) })
		return found, err
	}
	return table.Join(
		table.Host(quick(m.Disks),
			all{Metric: requests.In("reads/sec").Metric("io_reads", "Disk Reads", "total number of reads"), Rate: diskTotal(reads)},
			all{Metric: requests.In("writes/sec").Metric("io_writes", "Disk Writes", "total number of writes"), Rate: diskTotal(writes)},
			all{Metric: volume.Metric("io_nread", "Disk Bytes Read", "total bytes read"), Rate: diskTotal(bytesRead)},
			all{Metric: volume.Metric("io_nwrite", "Disk Bytes Written", "total bytes written"), Rate: diskTotal(bytesWritten)},
			all{Metric: duration.Metric("io_max_svc_time", "Longest Disk Service Time", "max service time across disks"), Rate: diskMax(serviceTime)},
			all{Metric: duration.Metric("io_max_wait_time", "Longest Disk Wait", "max queue time across disks"), Rate: diskMax(waitTime)},
			all{Metric: percent.Metric("io_busymax", "Busiest Disk", "max busy time across disks"), Rate: diskMax(busyPercent)}),
		table.Devices(shown,
			each{Metric: requests.In("reads/sec").Metric("io_reads_{}", "{} Reads", "Read requests completed per second"), Rate: reads},
			each{Metric: requests.In("writes/sec").Metric("io_writes_{}", "{} Writes", "Write requests completed per second"), Rate: writes},
			each{Metric: volume.Metric("io_nread_{}", "{} Bytes Read", "Bytes read per second"), Rate: bytesRead},
			each{Metric: volume.Metric("io_nwrite_{}", "{} Bytes Written", "Bytes written per second"), Rate: bytesWritten},
			each{Metric: duration.Metric("io_wait_time_{}", "{} Wait", "Mean time from making a request to its completion"), Rate: waitTime},
			each{Metric: percent.Metric("io_busy_{}", "{} Busy", "Share of time with a request in progress"), Rate: busyPercent}))
}

func perSecond(counter func(machine.Disk) uint64) diskRate {
	return func(before, now machine.Disk, seconds float64) float64 {
		return table.Increase(counter(before), counter(now)) / seconds
	}
}

func busyPercent(before, now machine.Disk, seconds float64) float64 {
	return min(100*table.Increase(before.BusyMilliseconds, now.BusyMilliseconds)/1000/seconds, 100)
}

func serviceTime(before, now machine.Disk, _ float64) float64 {
	return perRequest(before, now, table.Increase(before.BusyMilliseconds, now.BusyMilliseconds))
}

func waitTime(before, now machine.Disk, _ float64) float64 {
	reading := table.Increase(before.Read.Milliseconds, now.Read.Milliseconds)
	return perRequest(before, now, reading+table.Increase(before.Write.Milliseconds, now.Write.Milliseconds))
}

// perRequest shares out milliseconds among the requests completed, in seconds.
func perRequest(before, now machine.Disk, milliseconds float64) float64 {
	completed := table.Increase(before.Read.Requests, now.Read.Requests) + table.Increase(before.Write.Requests, now.Write.Requests)
	return milliseconds / 1000 / max(completed, 1)
}

// diskTotal counts each request once, on the disk that finally serves it.
func diskTotal(rate diskRate) func(before, now disks, seconds float64) float64 {
	return func(before, now disks, seconds float64) float64 {
		return sumOver(before, now, func(d machine.Disk) bool { return !d.Stacked },
			func(before, now machine.Disk) float64 { return rate(before, now, seconds) })
	}
}

func diskMax(rate diskRate) func(before, now disks, seconds float64) float64 {
	return func(before, now disks, seconds float64) float64 {
		highest := math.Inf(-1)
		for name, disk := range now {
			if earlier, present := before[name]; present && !disk.Stacked {
				if value := rate(earlier, disk, seconds); value > highest {
					highest = value
				}
			}
		}
		return highest
	}
}
