package host

import (
	"context"
	"math"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
	"github.com/ganglion/ganglion/internal/model"
)

// FileSystemVitals says of each file system that should be writable how full it is, and whether it still is.
func FileSystemVitals(storage Storage, ignored func(string) bool) table.Table {
	type vitals struct {
		machine.Space
		goneReadOnly bool
	}
	s := &surveyor{storage: storage, choose: allBut(ignored)}
	read := func(ctx context.Context) (map[string]vitals, error) {
		probes, err := s.survey(ctx)
		rows := map[string]vitals{}
		for point, p := range probes {
			row := vitals{goneReadOnly: p.mount.Faulted || p.mount.ReadOnly && p.wasWritable}
			if p.current {
				row.Space = p.last
			}
			if row.goneReadOnly || p.current && !p.mount.ReadOnly {
				rows[point] = row
			}
		}
		return rows, err
	}
	type column = table.Column[vitals]
	percent := table.Kind{Group: "disk", Type: "float", Units: "%", Format: "%.3f"}
	flag := table.Kind{Group: "disk", Type: "uint16", Format: "%hu"}
	return table.Devices(read,
		column{
			Metric: percent.Metric("fs_used_pct;mount={}", "File System Space Used", "Share of the space that ordinary users cannot fill"),
			Gauge:  func(v vitals) float64 { return 100 - freePercent(v.Space) },
		},
		column{
			Metric: percent.Metric("fs_inodes_used_pct;mount={}", "File System Inodes Used", "Share of the inodes that are in use"),
			Gauge:  func(v vitals) float64 { return 100 - 100*v.FreeInodes/v.Inodes },
		},
		column{
			Metric: flag.Metric("fs_gone_read_only;mount={}", "File System Gone Read-Only", "1 if the kernel has stopped writes after an error, or it was writable and no longer is"),
			Gauge:  func(v vitals) float64 { return table.Flag(v.goneReadOnly) },
		})
}

// MemoryVitals shows a machine that kills processes for lack of memory, or thrashes.
func MemoryVitals(m *machine.Machine) table.Table {
	number := table.Kind{Group: "memory", Type: "float", Format: "%.2f"}
	kills := table.Kind{Group: "memory", Type: "uint32", Units: "kills", Format: "%u"}.
		Metric("mem_oom_kills", "OOM Kills", "Processes killed for lack of memory, also within a cgroup's limit; sent as the total since boot")
	kills.Slope = model.SlopePositive
	stall := func(context.Context) (map[string]machine.Stall, error) {
		stalls, err := m.Stalls()
		if memory, known := stalls["memory"]; known {
			return map[string]machine.Stall{"": memory}, err
		}
		return nil, err
	}
	return table.Join(
		table.Host(sure(m.Paging),
			table.Column[machine.Paging]{Metric: kills, Gauge: func(p machine.Paging) float64 { return p.OOMKills }},
			table.Column[machine.Paging]{
				Metric: number.In("faults/sec").Metric("mem_major_faults", "Major Page Faults", "Pages per second that had to be read from disk or swap"),
				Rate: func(before, now machine.Paging, seconds float64) float64 {
					if now.MajorFaults < before.MajorFaults {
						return math.NaN()
					}
					return (now.MajorFaults - before.MajorFaults) / seconds
				},
			}),
		table.Devices(stall, table.Column[machine.Stall]{
			Metric: number.In("%").Metric("mem_stalled_pct", "Time Stalled on Memory", "Share of time in which every active task waited for memory"),
			Rate: func(before, now machine.Stall, seconds float64) float64 {
				return stalledShare(before.Full, now.Full, seconds)
			},
		}))
}

// ClockVitals lets gmetad compare this machine's clock with its own.
func ClockVitals(m *machine.Machine) table.Table {
	synced := func() float64 {
		if synced, known := m.ClockSynced(); known {
			return table.Flag(synced)
		}
		return math.NaN()
	}
	flag := table.Kind{Group: "system", Type: "uint16", Format: "%hu"}
	return table.Join(systemClock(),
		figure(synced, table.Column[float64]{Metric: flag.Metric("clock_synced", "Clock Synchronized", "1 if a time daemon is keeping the clock right")}))
}
