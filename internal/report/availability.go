package report

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
)

// mostIncidents is how many of a system's incidents are listed.
const mostIncidents = 50

// addAvailability takes the spans of each host, and under "" those of the cluster.
func (c *Cluster) addAvailability(hosts map[string][]health.HostSpan, maintenance []Maintenance, r health.Range) {
	c.Unwatched = r.To - r.From
	seconds, maintained := map[health.Presence]int64{}, int64(0)
	for host, spans := range hosts {
		if host == "" {
			for _, span := range spans {
				if span.State == health.Up {
					c.Unwatched -= span.End - span.Start
				}
			}
			continue
		}
		windows := windowsOf(maintenance, c.Cluster, host)
		for _, span := range spans {
			var excused int64
			for _, window := range windows {
				excused += overlap(span.Start, span.End, window.Start, window.End)
			}
			seconds[span.State] += span.End - span.Start - excused
			maintained += excused
		}
	}
	up, down := float64(seconds[health.Up]), float64(seconds[health.Down])
	c.Availability = percent(up, up+down)
	c.HostTime = HostHours{up / hour, down / hour, float64(maintained) / hour, float64(seconds[health.Unseen]) / hour}
}

// windowsOf returns a host's maintenance, with windows that overlap made one.
func windowsOf(all []Maintenance, cluster, host string) (joined []Maintenance) {
	own := slices.DeleteFunc(slices.Clone(all), func(m Maintenance) bool { return !m.Covers(cluster, host) })
	slices.SortFunc(own, func(a, b Maintenance) int { return cmp.Compare(a.Start, b.Start) })
	for _, window := range own {
		if last := len(joined) - 1; last >= 0 && window.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, window.End)
		} else {
			joined = append(joined, window)
		}
	}
	return joined
}

func systemOf(uptime health.SystemUptime, r health.Range) System {
	s := System{Cluster: uptime.Cluster, Instance: uptime.Instance, Incidents: []Incident{}}
	// An incident lasts until the system is seen to be ok, so losing sight of it does not make two.
	ongoing := false
	for _, span := range uptime.Spans {
		seconds := span.End - span.Start
		if span.State == health.OK {
			s.OK, ongoing = s.OK+seconds, false
		}
		if span.State.Gravity() < health.Degraded.Gravity() {
			continue
		}
		if !ongoing {
			s.Incidents, ongoing = append(s.Incidents, Incident{Start: span.Start, State: health.OK}), true
		}
		incident := &s.Incidents[len(s.Incidents)-1]
		if incident.End = span.End; span.State.Gravity() > incident.State.Gravity() {
			incident.State, incident.Reason = span.State, span.Reason
		}
		if span.State.Critical() {
			s.Outage, incident.Outage = s.Outage+seconds, incident.Outage+seconds
		} else {
			s.Degraded += seconds
		}
	}
	watched := s.OK + s.Degraded + s.Outage
	s.Availability, s.Unwatched = percent(float64(s.OK+s.Degraded), float64(watched)), r.To-r.From-watched

	s.IncidentCount = len(s.Incidents)
	slices.SortStableFunc(s.Incidents, func(a, b Incident) int {
		return cmp.Or(cmp.Compare(b.Outage, a.Outage), cmp.Compare(b.End-b.Start, a.End-a.Start))
	})
	s.Incidents = s.Incidents[:min(len(s.Incidents), mostIncidents)]
	slices.SortFunc(s.Incidents, func(a, b Incident) int { return cmp.Compare(a.Start, b.Start) })
	return s
}
