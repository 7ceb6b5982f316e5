package simulate

import "github.com/ganglion/ganglion/internal/model"

// activity is what a host is doing. Its metrics follow from it.
type activity struct {
	busy    float64 // runnable processes per CPU
	waiting float64 // share of time waiting for I/O
	memory  float64 // share in use; above 1 it swaps
	network float64 // bytes a second
	disk    float64 // share in use
}

type host struct {
	name, ip, location     string
	cpus, memoryKB, diskGB float64
	seed                   uint64
	booted                 int64
	outage                 span // it boots again at the end
	stalled                span // it sends nothing but heartbeats

	activity func(t int64) activity
	more     func(r *report, t int64, a activity) // metrics of what runs on it
}

// write reports the host at a time on the story's clock, which the real one is ahead of.
func (h *host) write(r *report, now, ahead int64) {
	t, booted := now, h.booted
	if h.outage.has(now) {
		t = h.outage.start
	} else if h.outage.end != 0 && now >= h.outage.end {
		booted = h.outage.end - 40
	}
	r.writer.OpenHost(&model.Host{
		Name: h.name, IP: h.ip, Location: h.location, Reported: t + ahead, Heard: t, Started: booted + ahead + 35, TMax: 20, DMax: day * 7,
	}, now)
	if h.stalled.has(t) {
		t = h.stalled.start
	}
	r.age = now - t
	a := h.activity(t)
	h.writeProcessor(r, t, a)
	h.writeMemory(r, a)
	h.writeDevices(r, t, a)
	r.whole("boottime", float64(booted+ahead))
	r.text("os_name", "Linux")
	r.text("os_release", "6.1.0-simulated")
	r.text("machine_type", "x86_64")
	if h.more != nil {
		h.more(r, t, a)
	}
	r.writer.CloseHost()
}

func (h *host) writeProcessor(r *report, t int64, a activity) {
	load := a.busy * h.cpus * (0.95 + 0.1*wander(h.seed+1, t, minute))
	working := 100 * min(load/h.cpus, 1-a.waiting)
	r.whole("cpu_num", h.cpus)
	r.whole("cpu_speed", 2900)
	r.decimal("cpu_user", working*0.91)
	r.decimal("cpu_nice", 0)
	r.decimal("cpu_system", working*0.09)
	r.decimal("cpu_wio", 100*a.waiting)
	r.decimal("cpu_idle", 100-working-100*a.waiting)
	r.decimal("load_one", load)
	r.decimal("load_five", (a.busy+h.activity(t-3*minute).busy)/2*h.cpus)
	r.decimal("load_fifteen", (a.busy+h.activity(t-10*minute).busy)/2*h.cpus)
	r.whole("proc_run", load*0.97)
	r.whole("proc_total", 380+6*load)
}

func (h *host) writeMemory(r *report, a activity) {
	const swapKB = 8 << 20
	spare := h.memoryKB * (1 - min(a.memory, 0.98))
	r.whole("mem_total", h.memoryKB)
	r.whole("mem_free", spare*0.55)
	r.whole("mem_cached", spare*0.41)
	r.whole("mem_buffers", spare*0.04)
	r.whole("mem_shared", 0)
	r.whole("swap_total", swapKB)
	r.whole("swap_free", swapKB*min(max(1-(a.memory-1)*8, 0), 1))
	r.decimal("mem_stalled_pct", min(900*(a.memory-1), 90))
}

func (h *host) writeDevices(r *report, t int64, a activity) {
	in, out := a.network*(0.7+0.6*wander(h.seed+2, t, 2*minute)), a.network*(0.4+0.4*wander(h.seed+3, t, 3*minute))
	r.decimal("bytes_in", in)
	r.decimal("bytes_out", out)
	r.decimal("pkts_in", in/1100)
	r.decimal("pkts_out", out/900)
	r.decimal("disk_total", h.diskGB)
	r.decimal("disk_free", h.diskGB*(1-a.disk))
	r.decimal("part_max_used", 100*a.disk)
}
