package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/report"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/privacy"
)

// Availability is what the report needs beside history.
type Availability interface {
	Uptime(ctx context.Context, r health.Range) (health.Uptime, error)
	Maintenance(from, to int64) []report.Maintenance
}

func (s *Server) report(c *endpoint.Call) (any, error) {
	r, format := reportRange(c), c.Query.Choice("format", "json", "csv")
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	viewer := privacy.From(c.Context())
	sources := report.Sources{History: s.options.History, Reclaimable: graph.Reclaimable()}
	var err error
	if log := s.options.Availability; log != nil && !viewer.Hides(r.Cluster) {
		sources.Maintenance = log.Maintenance(r.From, r.To)
		sources.Uptime, err = log.Uptime(c.Context(), r)
	}
	var made report.Report
	if err == nil {
		made, err = report.Make(c.Context(), sources, r)
		made = privacy.Prune(viewer, made)
	}
	switch {
	case c.Context().Err() != nil:
		return nil, param.Refuse(http.StatusServiceUnavailable, "the report took too long; ask for one cluster at a time, or a shorter range")
	case err != nil:
		return nil, err
	case r.Cluster != "" && len(made.Clusters) == 0 && !slices.Contains(c.Grid.KnownClusters(), r.Cluster):
		return nil, param.NotFound("c", "there is no cluster %q", r.Cluster)
	case format == "csv":
		name := "report-" + time.Unix(r.From, 0).In(c.Query.Zone()).Format(time.DateOnly) + ".csv"
		return endpoint.Raw{Type: "text/csv; charset=utf-8", Body: made.CSV(c.Query.Zone()), Filename: name}, nil
	}
	return made, nil
}

// reportRange is a month or a window, and by default this month. It ends no later than now.
func reportRange(c *endpoint.Call) health.Range {
	q, now := c.Query, c.Now.In(c.Query.Zone())
	var r health.Range
	r.Cluster, _ = c.Grid.Spelling(q.Text("c"), "")
	month, named := q.Text("month"), "month"
	if q.Text("r")+q.Text("start")+q.Text("end") != "" {
		window := c.Window()
		if r.From, r.To, named = window.From, window.To, "start"; month != "" {
			q.Fail("month", "give either a month or a range")
		}
	} else {
		first := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, now.Location())
		if month == "last" {
			first = first.AddDate(0, -1, 0)
		} else if month != "" {
			var err error
			if first, err = time.ParseInLocation("2006-1", month, now.Location()); err != nil || first.Unix() < 0 {
				q.Fail("month", "%.40q is not a month; write 2027-01, or last", month)
			}
		}
		r.From, r.To = first.Unix(), first.AddDate(0, 1, 0).Unix()
	}
	if r.To = min(r.To, now.Unix()); r.From >= r.To {
		q.Fail(named, "it is in the future")
	}
	return r
}
