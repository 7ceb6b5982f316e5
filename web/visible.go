package web

import (
	"cmp"
	"context"
	"net/http"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/privacy"
)

// visibleOptions are the options as handlers have them: every source answers for
// the viewer in the context, and none is left that would show a private cluster.
type visibleOptions struct {
	Options
	Status  func(context.Context) model.Status
	Health  *visibleHealth
	Queries func(context.Context) *query.Engine
}

func visibleOnly(whole Options) visibleOptions {
	visible := visibleOptions{Options: whole, Status: func(ctx context.Context) model.Status { return privacy.From(ctx).Status(whole.Status()) }}
	visible.Grid, visible.Options.Status, visible.Options.Health = nil, nil, nil
	visible.Options.Queries, visible.Queries = nil, visibleQueries(whole)
	visible.History = privacy.History{Whole: whole.History}
	if whole.Hosts != nil {
		visible.Hosts = visibleHosts{whole.Hosts}
	}
	if whole.Health != nil {
		visible.Health = &visibleHealth{whole.Health}
	}
	return visible
}

// withViewer gives each request its user, and that user's view of the latest snapshot.
func (s *Server) withViewer(grid func() *model.Grid, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = s.guard.Identify(r)
		rules, user := s.options.Access.PrivateClusters, ""
		if len(rules) > 0 {
			user, _ = s.guard.User(r) // CheckRead refuses wrong credentials
			w.Header().Set("Cache-Control", "no-store")
		}
		next.ServeHTTP(w, r.WithContext(privacy.With(r.Context(), privacy.Rules(rules).Viewer(user, cmp.Or(grid(), &model.Grid{})))))
	})
}

// extra serves one of Options.Extra. All who see everything share one handler, and so its caches.
func extra(handlerFor func(*privacy.Viewer) http.Handler) http.Handler {
	unrestricted := handlerFor(privacy.Rules{}.Viewer("", &model.Grid{}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if viewer := privacy.From(r.Context()); viewer.Restricted() {
			handlerFor(viewer).ServeHTTP(w, r)
		} else {
			unrestricted.ServeHTTP(w, r)
		}
	})
}

type visibleHosts struct{ whole HostLog }

func (h visibleHosts) HostEvents(ctx context.Context, cluster, host string, from, to int64) ([]health.HostEvent, error) {
	events, err := h.whole.HostEvents(ctx, cluster, host, from, to)
	return privacy.Prune(privacy.From(ctx), events), err
}

func (h visibleHosts) HostSpans(ctx context.Context, cluster, host string, from, to int64) ([]health.HostSpan, error) {
	if privacy.From(ctx).Hides(cluster) {
		return nil, nil
	}
	return h.whole.HostSpans(ctx, cluster, host, from, to)
}

type visibleHealth struct{ whole HealthLog }

func (h *visibleHealth) Current(ctx context.Context) health.Report {
	return privacy.Prune(privacy.From(ctx), h.whole.Current())
}

func (h *visibleHealth) At(ctx context.Context, time int64) (health.Report, error) {
	report, err := h.whole.At(ctx, time)
	return privacy.Prune(privacy.From(ctx), report), err
}

func (h *visibleHealth) Lanes(ctx context.Context, r health.Range) (health.Lanes, error) {
	lanes, err := h.whole.Lanes(ctx, r)
	viewer := privacy.From(ctx)
	if viewer.Hides(r.Cluster) {
		lanes.Lanes, lanes.MoreHosts = []health.Lane{}, 0 // a system that it shares with another cluster would give it away
	}
	return privacy.Prune(viewer, lanes), err
}

func (h *visibleHealth) Incidents(ctx context.Context, r health.Range) (health.Incidents, error) {
	incidents, err := h.whole.Incidents(ctx, r)
	viewer := privacy.From(ctx)
	if viewer.Hides(r.Cluster) {
		incidents.Incidents, incidents.Omitted = gapsOf(incidents.Incidents), 0
	}
	return privacy.Prune(viewer, incidents), err
}

// gapsOf keeps what is told of any cluster, even one that does not exist.
func gapsOf(incidents []health.Incident) []health.Incident {
	return without(incidents, func(i health.Incident) bool { return i.Kind != health.KindGap })
}

func (h *visibleHealth) Acknowledge(ctx context.Context, a health.Acknowledgement) bool {
	return !privacy.From(ctx).Hides(a.Cluster) && h.whole.Acknowledge(a)
}

func (h *visibleHealth) Retire(ctx context.Context, r health.Retirement) bool {
	return !privacy.From(ctx).Hides(r.Cluster) && h.whole.Retire(r)
}
