package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/privacy"
)

func (s *Server) addAlertRoutes(r chi.Router) {
	run, with := s.run, s.withAlerts
	r.Get("/alerts", run.Read(with(s.listAlerts)))
	r.Get("/alerts/history", run.History(with(s.alertHistory)))
	r.Get("/alerts/rules", run.Read(with(s.listRules)))
	r.Post("/alerts/rules", run.Edit(with(s.saveThreshold)))
	r.Delete("/alerts/rules/{name}", run.Edit(with(s.deleteThreshold)))
	r.Post("/alerts/preview", run.History(with(s.previewThreshold)))
	r.Get("/silences", run.Read(with(s.listSilences)))
	r.Post("/silences", run.Edit(with(s.addSilence)))
	r.Delete("/silences/{id}", run.Edit(with(s.endSilence)))
	r.Get("/maintenance", run.History(with(s.maintenance)))
}

// withAlerts also turns the engine's refusals into the API's.
func (s *Server) withAlerts(f endpoint.Func) endpoint.Func {
	return func(c *endpoint.Call) (any, error) {
		if s.options.Alerts == nil {
			return nil, param.Refuse(http.StatusServiceUnavailable, "this server raises no alerts")
		}
		answer, err := f(c)
		if invalid, ok := errors.AsType[rule.Invalid](err); ok {
			return nil, param.Bad(invalid.Field, "%s", invalid.Reason)
		}
		switch {
		case errors.Is(err, alert.ErrNotFound):
			return nil, param.Refuse(http.StatusNotFound, "%v", err)
		case errors.Is(err, alert.ErrConflict):
			return nil, param.Refuse(http.StatusConflict, "%v", err)
		}
		return answer, err
	}
}

// seesCluster accepts the clusters that the viewer may see. "" stands for all of them.
func seesCluster(c *endpoint.Call) func(string) bool {
	viewer := privacy.From(c.Context())
	return func(cluster string) bool { return !viewer.Restricted() || cluster != "" && !viewer.Hides(cluster) }
}

// seesAlert accepts the alerts that the viewer may see, and that are about the call's c and h.
// One without a cluster may add up private ones, or name them.
func seesAlert(c *endpoint.Call) func(*alert.Alert) bool {
	viewer, sees := privacy.From(c.Context()), seesCluster(c)
	cluster, host := c.Grid.Spelling(c.Query.Text("c"), c.Query.Text("h"))
	return func(a *alert.Alert) bool {
		return (cluster == "" || a.Cluster() == cluster) && (host == "" || strings.EqualFold(a.Host(), host)) &&
			sees(a.Cluster()) && (!viewer.Restricted() || len(privacy.Prune(viewer, []*alert.Alert{a})) > 0)
	}
}

func alertLimit(c *endpoint.Call) int { return c.Query.Int("limit", 1000, 1, 20_000) }

func (s *Server) listAlerts(c *endpoint.Call) (any, error) {
	sees := seesAlert(c)
	alerts := without(s.options.Alerts.Active(), func(a *alert.Alert) bool { return !sees(a) })
	counts, total := alert.Count(alerts), len(alerts)
	slices.SortStableFunc(alerts, func(a, b *alert.Alert) int { return cmp.Or(urgency(b)-urgency(a), cmp.Compare(b.Since, a.Since)) })
	return map[string]any{"time": c.Now.Unix(), "counts": counts, "total": total, "alerts": alerts[:min(total, alertLimit(c))]}, nil
}

func urgency(a *alert.Alert) int {
	switch {
	case a.State == alert.Pending:
		return 0
	case a.Quiet():
		return 1
	case a.Severity() != alert.Critical:
		return 2
	}
	return 3
}

func (s *Server) alertHistory(c *endpoint.Call) (any, error) {
	window := c.Window()
	search := alert.Search{From: window.From, To: window.To, Keep: seesAlert(c), Limit: alertLimit(c)}
	search.Cluster, search.Host = c.Grid.Spelling(c.Query.Text("c"), c.Query.Text("h"))
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	alerts, more, err := s.options.Alerts.History(c.Context(), search)
	return map[string]any{"start": window.From, "end": window.To, "truncated": more, "alerts": orEmpty(alerts)}, err
}
