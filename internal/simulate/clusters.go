package simulate

import (
	"math"

	"github.com/ganglion/ganglion/internal/model"
)

// When things happened, counted back from the end of the story.
const (
	rackOutageAgo = 9 * hour
	rackOutage    = 25 * minute
	releaseAgo    = 5 * hour
	splitAgo      = 17 * hour
	upgradeAgo    = 14 * hour
)

// job is how hard the batch job on a block of nodes works, or 0 between jobs.
func job(block uint64, t int64) float64 {
	length := int64(50*minute + mix(block)%(3*hour))
	shifted := t + int64(mix(block+1)%day)
	number := shifted / length
	if shifted%length < 4*minute || pick(block, number) > 0.55+0.35*daylight(number*length) {
		return 0
	}
	return 0.35 + 0.62*pick(block+2, number)
}

// computeHosts run batch jobs. One rack loses power, one node dies, one runs away.
func computeHosts(now int64, count int) []*host {
	hosts := newHosts("node%03d", count, 10, 64, 256)
	for i, h := range hosts {
		var runaway span
		switch {
		case i/40 == 3:
			h.outage = span{now - rackOutageAgo, now - rackOutageAgo + rackOutage + int64(h.seed%50)}
		case i == count*9/25:
			h.outage = span{now - 47*minute, forever}
		case i == count*17/25:
			runaway = span{now - 22*minute, forever}
		}
		h.activity = func(t int64) activity {
			effort := job(uint64(i/8)*7, t)
			a := activity{busy: 0.01 + effort, waiting: 0.03 * effort, memory: 0.06 + 0.7*effort, network: 1e5 + 9e7*effort*effort, disk: 0.2 + 0.3*pick(h.seed, 0)}
			if runaway.has(t) {
				growth := 1 - math.Exp(-float64(t-runaway.start)/(6*minute))
				a.busy, a.memory, a.waiting = a.busy+2.2*growth, a.memory+(1.08-a.memory)*growth, 0.3*growth
			}
			return a
		}
	}
	return hosts
}

// gpuHosts train models. One card has been getting hotter for two hours, and one
// host's agent has stopped collecting.
func gpuHosts(now int64, m *metrics) []*host {
	m.define("gpu0_util", "uint32", "%", "gpu", "GPU Utilization", model.SlopeBoth)
	m.define("gpu0_temp", "uint32", "C", "gpu", "GPU Temperature", model.SlopeBoth)
	m.define("gpu0_power_usage", "uint32", "W", "gpu", "GPU Power", model.SlopeBoth)
	m.define("gpu_too_hot;gpu=0", "uint32", "", "gpu", "GPU Slowed by Heat", model.SlopeBoth)
	hosts := newHosts("gpu%02d", 16, 20, 96, 1024)
	hosts[12].stalled = span{now - 26*minute, forever}
	for i, h := range hosts {
		h.activity = func(t int64) activity {
			effort := job(1000+uint64(i/4)*7, t)
			return activity{busy: 0.01 + 0.3*effort, memory: 0.05 + 0.5*effort, network: 1e5 + 2e9*effort, disk: 0.55}
		}
		h.more = func(r *report, t int64, a activity) {
			use, heat := min(4*(a.busy-0.01), 0.98)*(0.94+0.06*wander(h.seed+4, t, minute)), 0.0
			if i == 6 {
				use, heat = 0.92, 24*min(max(float64(t-now+2*hour)/(2*hour), 0), 1)
			}
			r.whole("gpu0_util", 100*use)
			r.whole("gpu0_temp", 33+36*use+heat+4*pick(h.seed, 1))
			r.whole("gpu_too_hot;gpu=0", heat/20)
			r.whole("gpu0_power_usage", 75+560*use)
		}
	}
	return hosts
}

// webHosts follow the day. A release makes every request cost more.
func webHosts(now int64, m *metrics) []*host {
	m.define("http_requests", "double", "requests", "http", "Requests", model.SlopePositive)
	m.define("http_latency_p95", "float", "ms", "http", "Latency, 95th Percentile", model.SlopeBoth)
	hosts := newHosts("web%02d", 48, 30, 16, 64)
	for _, h := range hosts {
		h.activity = func(t int64) activity {
			traffic := (0.25 + 0.75*daylight(t)) * (0.85 + 0.15*wander(7, t, 10*minute) + 0.15*wander(h.seed, t, 20*minute))
			cost := 0.36
			if t >= now-releaseAgo+int64(h.seed%(5*minute)) {
				cost = 0.55
			}
			return activity{busy: cost * traffic, memory: 0.2 + 0.5*cost, network: 3e7 * traffic, disk: 0.42}
		}
		h.more = func(r *report, t int64, a activity) {
			// The integral of 250 + 750 x daylight.
			phase := 2 * math.Pi * float64(t-3*hour) / day
			r.whole("http_requests", 625*float64(t-h.booted)-375*day/(2*math.Pi)*math.Sin(phase))
			r.decimal("http_latency_p95", 38+190*a.busy*a.busy+9*wander(h.seed+4, t, minute))
		}
	}
	return hosts
}

// storageHosts serve the compute jobs. One is filling up.
func storageHosts(now int64) []*host {
	hosts := newHosts("oss%02d", 12, 40, 32, 384)
	for i, h := range hosts {
		h.diskGB = 480_000
		h.activity = func(t int64) activity {
			demand := 0.7*wander(9, t, 50*minute) + 0.3*wander(h.seed, t, 15*minute)
			a := activity{busy: 0.05 + 0.3*demand, waiting: 0.22 * demand, memory: 0.25, network: 1.1e9 * demand, disk: 0.58 + 0.1*pick(h.seed, 0)}
			if i == 3 {
				a.disk = min(0.94+0.2*float64(t-now)/day, 0.995)
			}
			return a
		}
	}
	return hosts
}
