package gmetad

import (
	"context"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/report"
)

// availability joins the health history and the silences, for the report.
type availability struct{ server *Server }

func (a availability) Uptime(ctx context.Context, r health.Range) (health.Uptime, error) {
	return a.server.tracker.Uptime(ctx, r)
}

func (a availability) Maintenance(from, to int64) (windows []report.Maintenance) {
	for _, window := range a.server.alerts.Maintenance(from, to) {
		windows = append(windows, report.Maintenance{Start: window.Start, End: window.End, Covers: func(cluster, host string) bool {
			// A window names hosts as they were called when it was made.
			for _, former := range a.server.tracker.FormerNames(health.HostName{Cluster: cluster, Host: host}) {
				if window.Start < former.Time && window.Covers(former.From.Cluster, former.From.Host) {
					return true
				}
			}
			return window.Covers(cluster, host)
		}})
	}
	return windows
}
