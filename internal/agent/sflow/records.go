package sflow

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/ganglion/ganglion/xdrproto"
)

// counters is a record, and the same record from the sample before if the two
// can be compared. Its methods take a field's offset and size in bytes, and give
// NaN for what is absent or unknown.
type counters struct {
	record, earlier []byte
	now             time.Time
	seconds         float64
}

func field(record []byte, offset, size int) (value uint64, present bool) {
	switch {
	case offset+size > len(record):
		return 0, false
	case size == 4:
		value = uint64(binary.BigEndian.Uint32(record[offset:]))
		return value, value != math.MaxUint32
	}
	value = binary.BigEndian.Uint64(record[offset:])
	return value, value != math.MaxUint64
}

func (c counters) gauge(offset, size int) float64 {
	if value, present := field(c.record, offset, size); present {
		return float64(value)
	}
	return math.NaN()
}

func (c counters) float(offset int) float64 {
	bits, present := field(c.record, offset, 4)
	if value := math.Float32frombits(uint32(bits)); present && value != -1 {
		return float64(value)
	}
	return math.NaN()
}

// change allows for a 32-bit counter's wrap. A counter that seems to have gone
// half way round or more has stepped back.
func (c counters) change(offset, size int) float64 {
	after, present := field(c.record, offset, size)
	before, wasPresent := field(c.earlier, offset, size)
	change := int64(after - before)
	if size == 4 && after < before {
		change = int64(int32(change))
	}
	if !present || !wasPresent || change < 0 {
		return math.NaN()
	}
	return float64(change)
}

func (c counters) rate(offset, size int) float64 { return c.change(offset, size) / c.seconds }

// ratio is 0 when nothing happened.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return part * 0 // NaN stays NaN
	}
	return part / whole
}

func reportCPU(out *emitter, c counters) {
	out.number(varying("load_one", "", "load", "One minute load average", "%.2f"), c.float(0))
	out.number(varying("load_five", "", "load", "Five minute load average", "%.2f"), c.float(4))
	out.number(varying("load_fifteen", "", "load", "Fifteen minute load average", "%.2f"), c.float(8))
	out.number(varying("proc_run", "", "process", "Total Running Processes", "%u").as(xdrproto.KindUint32), c.gauge(12, 4))
	out.number(varying("proc_total", "", "process", "Total Processes", "%u").as(xdrproto.KindUint32), c.gauge(16, 4))
	out.number(constant("cpu_num", "CPUs", "cpu", "CPU Count", xdrproto.KindUint16), c.gauge(20, 4))
	out.number(constant("cpu_speed", "MHz", "cpu", "CPU Speed", xdrproto.KindUint32), c.gauge(24, 4))
	out.number(constant("boottime", "s", "cpu", "Last Boot Time", xdrproto.KindUint32), float64(c.now.Unix())-c.gauge(28, 4))
	out.number(varying("interrupts", "", "cpu", "Interrupts", "%.0f"), c.rate(60, 4))
	out.number(varying("contexts", "", "cpu", "Context Switches", "%.0f"), c.rate(64, 4))

	states := []struct {
		name, units, title string
		offset             int
	}{
		{"cpu_user", "%", "CPU User", 32}, {"cpu_nice", "%", "CPU Nice", 36}, {"cpu_system", "%", "CPU System", 40},
		{"cpu_idle", "%", "CPU Idle", 44}, {"cpu_wio", "%", "CPU I/O Wait", 48}, {"cpu_intr", "", "CPU Interrupts", 52},
		{"cpu_sintr", "", "CPU Soft Interrupts", 56}, {"cpu_steal", "%", "CPU Steal", 68},
		{"cpu_guest", "%", "CPU Guest", 72}, {"cpu_guest_nice", "%", "CPU Guest Nice", 76},
	}
	var total float64
	for _, state := range states[:len(states)-2] { // Guest time is part of user and nice.
		if change := c.change(state.offset, 4); change > 0 {
			total += change
		}
	}
	for _, state := range states {
		out.number(varying(state.name, state.units, "cpu", state.title, "%.2f"), 100*ratio(c.change(state.offset, 4), total))
	}
}

func reportMemory(out *emitter, c counters) {
	kilobytes := func(offset int) float64 { return math.Floor(c.gauge(offset, 8) / 1024) }
	out.number(constant("mem_total", "KB", "memory", "Memory Total", xdrproto.KindFloat), kilobytes(0))
	out.number(varying("mem_free", "KB", "memory", "Free Memory", "%.0f"), kilobytes(8))
	out.number(varying("mem_shared", "KB", "memory", "Shared Memory", "%.0f"), kilobytes(16))
	out.number(varying("mem_buffers", "KB", "memory", "Memory Buffers", "%.0f"), kilobytes(24))
	out.number(varying("mem_cached", "KB", "memory", "Cached Memory", "%.0f"), kilobytes(32))
	out.number(constant("swap_total", "KB", "memory", "Swap Space Total", xdrproto.KindFloat), kilobytes(40))
	out.number(varying("swap_free", "KB", "memory", "Free Swap Space", "%.0f"), kilobytes(48))
	out.number(varying("page_in", "", "memory", "Pages In", "%.0f"), c.rate(56, 4))
	out.number(varying("page_out", "", "memory", "Pages Out", "%.0f"), c.rate(60, 4))
	out.number(varying("swap_in", "", "memory", "Swap Pages In", "%.0f"), c.rate(64, 4))
	out.number(varying("swap_out", "", "memory", "Swap Pages Out", "%.0f"), c.rate(68, 4))
}

func reportDisk(out *emitter, c counters) {
	// Stock counts 2^30 bytes to the GB here, and 10^9 in its disk module.
	out.number(varying("disk_total", "GB", "disk", "Total Disk Space", "%.3f").as(xdrproto.KindDouble), c.gauge(0, 8)/(1<<30))
	out.number(varying("disk_free", "GB", "disk", "Free Disk Space", "%.3f").as(xdrproto.KindDouble), c.gauge(8, 8)/(1<<30))
	out.number(varying("part_max_used", "%", "disk", "Maximum Disk Space Used", "%.2f"), c.gauge(16, 4)/100)
	out.number(varying("reads", "", "disk", "Reads", "%.0f"), c.rate(20, 4))
	out.number(varying("bytes_read", "", "disk", "Bytes Read", "%.0f"), c.rate(24, 8))
	out.number(varying("read_time", "mS", "disk", "Read Time", "%.2f"), ratio(c.change(32, 4), c.change(20, 4)))
	out.number(varying("writes", "", "disk", "Writes", "%.0f"), c.rate(36, 4))
	out.number(varying("bytes_written", "", "disk", "Bytes Written", "%.0f"), c.rate(40, 8))
	out.number(varying("write_time", "mS", "disk", "Write Time", "%.2f"), ratio(c.change(48, 4), c.change(36, 4)))
}

func reportNetwork(out *emitter, c counters) {
	out.number(varying("bytes_in", "bytes/sec", "network", "Bytes Received", "%.2f"), c.rate(0, 8))
	out.number(varying("pkts_in", "packets/sec", "network", "Packets Received", "%.2f"), c.rate(8, 4))
	out.number(varying("errs_in", "errors/sec", "network", "Input Errors", "%.2f"), c.rate(12, 4))
	out.number(varying("drops_in", "drops/sec", "network", "Input Drops", "%.2f"), c.rate(16, 4))
	out.number(varying("bytes_out", "bytes/sec", "network", "Bytes Sent", "%.2f"), c.rate(20, 8))
	out.number(varying("pkts_out", "packets/sec", "network", "Packets Sent", "%.2f"), c.rate(28, 4))
	out.number(varying("errs_out", "errors/sec", "network", "Output Errors", "%.2f"), c.rate(32, 4))
	out.number(varying("drops_out", "drops/sec", "network", "Output Drops", "%.2f"), c.rate(36, 4))
}
