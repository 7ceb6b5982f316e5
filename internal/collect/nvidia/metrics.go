package nvidia

import (
	"math"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/collect/table"
)

// field is something that nvidia-smi reports of each GPU. One unknown field
// fails a whole query, so only those that every driver in use has are asked for.
type field struct {
	query, name, title string
	kind               table.Kind
}

var (
	label    = table.Kind{Group: "gpu", Type: "string", Format: "%s", Constant: true}
	limit    = table.Kind{Group: "gpu", Type: "uint32", Format: "%u", Constant: true}
	quantity = table.Kind{Group: "gpu", Type: "uint32", Format: "%u"}
)

// fields are named as by Ganglia's nvidia Python module, so a site's history
// and reports carry on. The model's name is last because it may hold a comma.
var fields = []field{
	{"utilization.gpu", "util", "Utilization", quantity.In("%")},
	{"utilization.memory", "mem_util", "Memory Utilization", quantity.In("%")},
	{"memory.used", "fb_memory", "Memory Used", quantity.In("MB")},
	{"memory.total", "mem_total", "Memory Total", limit.In("MB")},
	{"temperature.gpu", "temp", "Temperature", quantity.In("C")},
	{"fan.speed", "fan", "Fan Speed", quantity.In("%")},
	{"power.draw", "power_usage_report", "Power Usage", quantity.In("watts")},
	{"power.limit", "power_man_limit", "Power Limit", limit.In("Watts")},
	{"clocks.gr", "graphics_clock_report", "Graphics Clock", quantity.In("MHz")},
	{"clocks.sm", "sm_clock_report", "SM Clock", quantity.In("MHz")},
	{"clocks.mem", "mem_clock_report", "Memory Clock", quantity.In("MHz")},
	{"clocks.max.gr", "max_graphics_clock", "Max Graphics Clock", limit.In("MHz")},
	{"clocks.max.sm", "max_sm_clock", "Max SM Clock", limit.In("MHz")},
	{"clocks.max.mem", "max_mem_clock", "Max Memory Clock", limit.In("MHz")},
	{"ecc.errors.corrected.aggregate.total", "ecc_sb_error", "Corrected ECC Errors", quantity.In("errors")},
	{"ecc.errors.uncorrected.aggregate.total", "ecc_db_error", "Uncorrected ECC Errors", quantity.In("errors")},
	{"pstate", "perf_state", "Performance State", label},
	{"uuid", "uuid", "UUID", label},
	{"name", "type", "Model", label},
}

func gpuColumns() (columns []table.Column[gpu]) {
	for i, f := range fields {
		column := table.Column[gpu]{Metric: f.kind.Metric("gpu{}_"+f.name, "GPU{} "+f.title, "nvidia-smi's "+f.query)}
		if f.kind == label {
			column.Text = func(g gpu) string { return known(g.values[i]) }
		} else {
			column.Gauge = func(g gpu) float64 { return whole(g.values[i]) }
		}
		columns = append(columns, column)
	}
	return columns
}

func driverColumns() []table.Column[driver] {
	return []table.Column[driver]{
		{Metric: limit.In("GPUs").Metric("gpu_num", "GPU Count", "Total number of GPUs"), Gauge: func(d driver) float64 { return float64(d.gpus) }},
		{Metric: label.Metric("gpu_driver", "GPU Driver Version", "nvidia-smi's driver_version"), Text: func(d driver) string { return d.version }},
	}
}

// known drops placeholders such as "[N/A]", "[Not Supported]" and "[GPU is lost]".
func known(value string) string {
	if strings.HasPrefix(value, "[") || value == "N/A" {
		return ""
	}
	return value
}

func whole(value string) float64 {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil || number < 0 {
		return math.NaN()
	}
	return math.Round(number)
}
