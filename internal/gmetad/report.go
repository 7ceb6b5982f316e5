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
	return nil // MAINT
}
