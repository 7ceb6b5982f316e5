package report

import (
	"bytes"
	"encoding/csv"
	"strconv"
	"strings"
	"time"
)

// CSV is one table, with a row for each cluster, each of its idlest hosts, each system and
// each incident. A cell is empty where the figure does not apply or was not measured.
func (r Report) CSV(zone *time.Location) []byte {
	columns := strings.Fields(`kind cluster name start end hosts cpu_mean_percent cpu_p95_percent memory_mean_percent memory_p95_percent
		gpu_mean_percent gpu_p95_percent core_hours core_hours_used gpu_hours gpu_hours_used availability_percent unwatched_hours
		host_hours_up host_hours_down host_hours_maintenance host_hours_unwatched degraded_hours outage_hours incidents state reason`)
	table := [][]string{columns}
	add := func(kind, cluster string, start, end int64, cells map[string]any) {
		cells["kind"], cells["cluster"], cells["start"], cells["end"] = kind, cluster, time.Unix(start, 0).In(zone), time.Unix(end, 0).In(zone)
		row := make([]string, len(columns))
		for i, column := range columns {
			row[i] = cellText(cells[column])
		}
		table = append(table, row)
	}
	hours := func(seconds int64) float64 { return float64(seconds) / hour }
	for _, c := range r.Clusters {
		add("cluster", c.Cluster, r.From, r.To, map[string]any{
			"hosts": c.Hosts, "cpu_mean_percent": c.CPU.Mean, "cpu_p95_percent": c.CPU.P95, "memory_mean_percent": c.Memory.Mean, "memory_p95_percent": c.Memory.P95,
			"gpu_mean_percent": c.GPU.Mean, "gpu_p95_percent": c.GPU.P95, "core_hours": c.CoreHours, "core_hours_used": c.CoreHoursUsed,
			"gpu_hours": c.GPUHours, "gpu_hours_used": c.GPUHoursUsed, "availability_percent": c.Availability, "unwatched_hours": hours(c.Unwatched),
			"host_hours_up": c.HostTime.Up, "host_hours_down": c.HostTime.Down, "host_hours_maintenance": c.HostTime.Maintenance, "host_hours_unwatched": c.HostTime.Unwatched,
		})
		for _, host := range c.Idlest {
			add("idle_host", c.Cluster, r.From, r.To, map[string]any{"name": host.Host, "cpu_mean_percent": host.CPU, "host_hours_up": host.Hours})
		}
	}
	for _, s := range r.Systems {
		add("system", s.Cluster, r.From, r.To, map[string]any{
			"name": s.Instance, "availability_percent": s.Availability, "unwatched_hours": hours(s.Unwatched),
			"degraded_hours": hours(s.Degraded), "outage_hours": hours(s.Outage), "incidents": s.IncidentCount,
		})
		for _, i := range s.Incidents {
			add("incident", s.Cluster, i.Start, i.End, map[string]any{"name": s.Instance, "outage_hours": hours(i.Outage), "state": string(i.State), "reason": i.Reason})
		}
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(table) // a buffer takes everything
	return text.Bytes()
}

func cellText(cell any) string {
	switch cell := cell.(type) {
	case string:
		// A spreadsheet would run a name that starts like a formula.
		if strings.IndexAny(cell, "=+-@\t\r") == 0 {
			return "'" + cell
		}
		return cell
	case int:
		return strconv.Itoa(cell)
	case time.Time:
		return cell.Format(time.RFC3339)
	case float64:
		return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(cell, 'f', 6, 64), "0"), ".")
	case *float64:
		if cell != nil {
			return cellText(*cell)
		}
	}
	return ""
}
