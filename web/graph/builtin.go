package graph

// builtinReports returns the standard reports, with stock's formulas and order.
func builtinReports() map[string]*definition {
	return map[string]*definition{
		"cpu_report": cpuReport(),
		"mem_report": memoryReport(),
		"load_report": {Look: newLook("Load", ""), traces: []trace{
			{label: "1-min", metric: "load_one", style: Area, color: blue},
			{label: "Nodes", metric: "cpu_num", style: Line, color: green, hostCount: true, scopes: []string{"cluster", "meta"}, spare: true},
			{label: "CPUs", metric: "cpu_num", style: Line, color: ink, spare: true},
			{label: "Procs", metric: "proc_run", style: Line, color: orange},
		}},
		"load_all_report": {Look: newLook("Load averages", ""), traces: []trace{
			{label: "Load 1", metric: "load_one", style: Line, color: blue},
			{label: "Load 5", metric: "load_five", style: Line, color: orange},
			{label: "Load 15", metric: "load_fifteen", style: Line, color: green},
		}},
		"disk_report": {Look: newLook("Disk space", "GB"), traces: []trace{
			{label: "Used", metric: "disk_total", less: "disk_free", style: Stack, color: blue},
			{label: "Avail", metric: "disk_free", style: Stack, color: spare, spare: true},
			{label: "Total", metric: "disk_total", style: Line, color: ink, spare: true},
		}},
		"network_report": twoWayReport("Network", "Bytes/sec", "In", "bytes_in", "Out", "bytes_out"),
		"packet_report":  twoWayReport("Packets", "packets/sec", "In", "pkts_in", "Out", "pkts_out"),
		"io_report":      twoWayReport("Disk I/O", "Bytes/sec", "Read", "io_nread", "Write", "io_nwrite"),
	}
}

func twoWayReport(title, units, inLabel, in, outLabel, out string) *definition {
	return &definition{Look: newLook(title, units), traces: []trace{
		{label: inLabel, metric: in, style: Line, color: blue},
		{label: outLabel, metric: out, style: Line, color: orange},
	}}
}

// cpuReport shows the mean host. The kernel counts guests' time in user and nice too.
func cpuReport() *definition {
	report := &definition{Look: newLook("CPU", "%"), traces: []trace{
		{label: "User", metric: "cpu_user", lessIfKnown: []string{"cpu_guest"}, color: blue},
		{label: "Guest", metric: "cpu_guest", color: sky},
		{label: "Nice", metric: "cpu_nice", lessIfKnown: []string{"cpu_gnice"}, color: green},
		{label: "G.Nice", metric: "cpu_gnice", color: teal},
		{label: "System", metric: "cpu_system", color: orange},
		{label: "Wait", metric: "cpu_wio", color: wine},
		{label: "Steal", metric: "cpu_steal", color: pink},
		{label: "Sintr", metric: "cpu_sintr", color: indigo},
		{label: "Idle", metric: "cpu_idle", color: spare, spare: true},
	}}
	report.Min, report.Max = 0, 100
	for i := range report.traces {
		report.traces[i].style, report.traces[i].perHostOf = Stack, "cpu_user"
	}
	return report
}

// Reclaimable returns the metrics of memory that is neither free nor counted as used.
func Reclaimable() []string {
	return []string{"mem_cached", "mem_shared", "mem_sreclaimable", "mem_buffers"}
}

func memoryReport() *definition {
	return &definition{Look: newLook("Memory", "Bytes"), scale: 1024, traces: []trace{
		{label: "Use", metric: "mem_total", less: "mem_free", lessIfKnown: Reclaimable(), style: Stack, color: blue},
		{label: "Share", metric: "mem_shared", style: Stack, color: indigo},
		{label: "Cache", metric: "mem_cached", style: Stack, color: sky},
		{label: "Slab", metric: "mem_sreclaimable", style: Stack, color: green},
		{label: "Buffer", metric: "mem_buffers", style: Stack, color: teal},
		{label: "Free", metric: "mem_free", style: Stack, color: spare, spare: true},
		{label: "Swap", metric: "swap_total", less: "swap_free", style: Stack, color: vermillion, spare: true},
		{label: "Total", metric: "mem_total", style: Line, color: ink, spare: true},
	}}
}
