package web

import (
	"math"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/graph"
)

type totals struct {
	Up          int          `json:"up"`
	Down        int          `json:"down"`
	CPUs        graph.Number `json:"cpus"`
	LoadOne     graph.Number `json:"load_one"`
	LoadFive    graph.Number `json:"load_five"`
	LoadFifteen graph.Number `json:"load_fifteen"`
	LoadCPUs    graph.Number `json:"load_cpus"`
	CPUPercent  graph.Number `json:"cpu_percent"`
	MemTotal    graph.Number `json:"mem_total"`
	MemUsed     graph.Number `json:"mem_used"`
	MemMeasured graph.Number `json:"mem_measured"`
	BytesIn     graph.Number `json:"bytes_in"`
	BytesOut    graph.Number `json:"bytes_out"`
}

// totalled are the metrics that totals are made of.
func totalled() []string {
	return append(graph.Reclaimable(), "cpu_num", "load_one", "load_five", "load_fifteen", "cpu_idle", "mem_total", "mem_free", "bytes_in", "bytes_out")
}

// sums gives a metric's sum and the number of hosts in it, or NaNs.
type sums func(metric string) (sum, hosts float64)

func sumsOf(summary model.Summary) sums {
	return func(name string) (float64, float64) {
		if metric, ok := summary.Metric(name); ok {
			if value, hosts := metric.History(); hosts > 0 {
				return value, float64(hosts)
			}
		}
		return math.NaN(), math.NaN()
	}
}

// totals works out the headline figures. The clusters are those that the sums are over, if they are the present's.
func (of sums) totals(up, down int, clusters ...*model.Cluster) totals {
	sum := func(name string) graph.Number {
		value, _ := of(name)
		return graph.Number(value)
	}
	measured := of.capacity("mem_total", "mem_free", clusters)
	used := measured - sum("mem_free")
	for _, name := range graph.Reclaimable() {
		if part := sum(name); part > 0 {
			used -= part
		}
	}
	idle, idlers := of("cpu_idle")
	return totals{
		Up: up, Down: down, CPUs: sum("cpu_num"), CPUPercent: graph.Number(100 - idle/idlers),
		LoadOne: sum("load_one"), LoadFive: sum("load_five"), LoadFifteen: sum("load_fifteen"), LoadCPUs: of.capacity("cpu_num", "load_one", clusters),
		MemTotal: sum("mem_total") * 1024, MemUsed: max(used, 0) * 1024, MemMeasured: measured * 1024,
		BytesIn: sum("bytes_in"), BytesOut: sum("bytes_out"),
	}
}

// capacity sums a constant over just the hosts that report how much of it is in
// use. A host whose readings have stopped would otherwise pass for idle, or for full.
func (of sums) capacity(constant, reading string, clusters []*model.Cluster) graph.Number {
	sum, hosts := of(constant)
	_, reporting := of(reading)
	for _, cluster := range clusters {
		if !(hosts > reporting) || !cluster.Reachable {
			continue
		}
		for _, host := range cluster.Hosts {
			if _, reports := host.Reading(reading); !reports {
				if size, counted := host.Reading(constant); counted {
					sum, hosts = sum-size, hosts-1
				}
			}
		}
	}
	if !graph.Alike(hosts, reporting) {
		sum = math.NaN()
	}
	return graph.Number(sum)
}
