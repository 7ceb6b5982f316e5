// Package report sums up a month, or any range: how much each cluster was used, and how
// available its hosts and grid systems were. Time that was not watched is stated, and
// counts neither as up nor as down.
package report

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// Report is the answer. Shares are percentages, and nil where nothing was measured.
type Report struct {
	From     int64     `json:"from"`
	To       int64     `json:"to"`
	Clusters []Cluster `json:"clusters"`
	Systems  []System  `json:"systems"`
}

// Cluster is one cluster's use and availability.
type Cluster struct {
	Cluster string `json:"cluster"`
	Hosts   int    `json:"hosts"`
	// Step is the seconds over which use was averaged before its percentile was taken.
	Step   int64 `json:"step"`
	CPU    Use   `json:"cpu"`
	Memory Use   `json:"memory"`
	GPU    Use   `json:"gpu"`
	// The hours for which cores and GPUs were measured, and how many of those they were busy.
	CoreHours     *float64   `json:"core_hours"`
	CoreHoursUsed *float64   `json:"core_hours_used"`
	GPUHours      *float64   `json:"gpu_hours"`
	GPUHoursUsed  *float64   `json:"gpu_hours_used"`
	Idlest        []IdleHost `json:"idlest"`

	// Availability is up over up and down.
	Availability *float64  `json:"availability"`
	HostTime     HostHours `json:"host_hours"`
	// Unwatched is the seconds of the range in which the cluster could not be seen.
	Unwatched int64 `json:"unwatched_seconds"`
}

// Use is a share of a cluster's capacity.
type Use struct {
	Mean *float64 `json:"mean"`
	P95  *float64 `json:"p95"`
}

// IdleHost is a host whose processors did little.
type IdleHost struct {
	Host  string  `json:"host"`
	CPU   float64 `json:"cpu"`
	Hours float64 `json:"hours"` // for which it was measured
}

// HostHours shares out the time of a cluster's hosts. Maintenance takes precedence.
type HostHours struct {
	Up          float64 `json:"up"`
	Down        float64 `json:"down"`
	Maintenance float64 `json:"maintenance"`
	Unwatched   float64 `json:"unwatched"`
}

// System is one grid system's availability. Its four times, in seconds, add up to the range.
type System struct {
	Cluster      string   `json:"cluster"`
	Instance     string   `json:"instance"`
	Availability *float64 `json:"availability"`
	OK           int64    `json:"ok_seconds"`
	Degraded     int64    `json:"degraded_seconds"`
	Outage       int64    `json:"outage_seconds"` // unavailable or split
	Unwatched    int64    `json:"unwatched_seconds"`

	IncidentCount int        `json:"incident_count"`
	Incidents     []Incident `json:"incidents"` // the gravest, in order of time
}

// Incident is a time from when a system stopped being ok, with the worst state that it reached.
type Incident struct {
	Start  int64        `json:"start"`
	End    int64        `json:"end"`
	State  health.State `json:"state"`
	Reason string       `json:"reason"`
	Outage int64        `json:"outage_seconds"`
}

// Maintenance is a time in which some hosts were meant to be out of service.
type Maintenance struct {
	Start, End int64
	Covers     func(cluster, host string) bool
}

// Sources are what a report is made from.
type Sources struct {
	History     model.History
	Uptime      health.Uptime // of the same range
	Maintenance []Maintenance
	Reclaimable []string // the metrics of memory that does not count as used
}

// Make reports on a range, which must not reach into the future.
func Make(ctx context.Context, sources Sources, r health.Range) (Report, error) {
	report := Report{From: r.From, To: r.To, Clusters: []Cluster{}, Systems: []System{}}
	stored, err := sources.History.Stored(ctx, "", "")
	if err != nil {
		return report, err
	}
	watched := map[string]map[string][]health.HostSpan{}
	for name, spans := range sources.Uptime.Hosts {
		if watched[name.Cluster] == nil {
			watched[name.Cluster] = map[string][]health.HostSpan{}
		}
		watched[name.Cluster][name.Host] = spans
	}
	names := slices.AppendSeq(slices.Clone(stored), maps.Keys(watched))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if r.Cluster != "" && name != r.Cluster {
			continue
		}
		cluster := Cluster{Cluster: name}
		cluster.addAvailability(watched[name], sources.Maintenance, r)
		hosts, err := cluster.addUse(ctx, sources, watched[name], r)
		if err != nil {
			return report, err
		}
		for host := range watched[name] {
			hosts[strings.ToLower(host)] = true
		}
		delete(hosts, "")
		if cluster.Hosts = len(hosts); cluster.Hosts > 0 {
			report.Clusters = append(report.Clusters, cluster)
		}
	}
	for _, system := range sources.Uptime.Systems {
		report.Systems = append(report.Systems, systemOf(system, r))
	}
	return report, nil
}

const hour = 3600

func percent(part, whole float64) *float64 {
	if whole <= 0 {
		return nil
	}
	return new(100 * part / whole)
}

func overlap(start, end, otherStart, otherEnd int64) int64 {
	return max(0, min(end, otherEnd)-max(start, otherStart))
}
