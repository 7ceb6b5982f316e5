package web

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/scrape"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/privacy"
	"github.com/ganglion/ganglion/web/promapi"
)

// queries returns the engine as the viewer in the context may see it.
func (s *Server) queries(ctx context.Context) *query.Engine { return s.options.Queries(ctx) }

func (s *Server) prometheusRoutes() http.Handler {
	return promapi.API{Run: s.run, Engine: s.queries, Own: func(c *endpoint.Call) scrape.Own {
		own := scrape.Own{Status: new(s.options.Status(c.Context())), Sources: c.Grid.Sources}
		if s.options.Health != nil {
			own.Health = s.options.Health.Current(c.Context())
		}
		return own
	}}.Routes()
}

func visibleQueries(whole Options) func(context.Context) *query.Engine {
	return func(ctx context.Context) *query.Engine {
		client := query.Client{Reserve: func(bytes int64) error { return memory.Reserve(ctx, int(min(bytes, math.MaxInt))) }}
		if viewer := privacy.From(ctx); viewer.Restricted() {
			hiddenSystems := sync.OnceValue(func() map[system]bool { return systemsHiddenFrom(viewer, whole.Health) })
			client.SeesCluster = func(cluster string) bool { return !viewer.Hides(cluster) }
			client.SeesOwn = func(series labels.Labels) bool { return seesOwn(viewer, hiddenSystems, series) }
		}
		return whole.Queries.For(client)
	}
}

// seesOwn holds gmetad's own series to the rules of /metrics. What a rule has recorded outside any cluster may be a sum over all.
func seesOwn(viewer *privacy.Viewer, hiddenSystems func() map[system]bool, series labels.Labels) bool {
	name, cluster := series.Get(export.NameLabel), series.Get(export.ClusterLabel)
	switch {
	case cluster == "" && name == "ganglion_source_up":
		return slices.ContainsFunc(viewer.Grid().Sources, func(source model.Source) bool { return source.Label == series.Get("source") })
	case cluster == "":
		return strings.HasPrefix(name, "gmetad_")
	case series.Has("system"):
		return !hiddenSystems()[system{cluster, series.Get("system")}] && len(privacy.Prune(viewer, []string{series.Get("member")})) > 0
	}
	return true
}

type system struct{ cluster, instance string }

// systemsHiddenFrom lists those that have a member in a hidden cluster.
func systemsHiddenFrom(viewer *privacy.Viewer, log HealthLog) map[system]bool {
	hidden := map[system]bool{}
	if log == nil {
		return hidden
	}
	report := log.Current()
	for _, group := range report.Raft {
		if len(privacy.Prune(viewer, []health.Raft{group})) == 0 {
			hidden[system{group.Cluster, group.Instance}] = true
		}
	}
	for _, store := range report.Partitions {
		if len(privacy.Prune(viewer, []health.Partitions{store})) == 0 {
			hidden[system{store.Cluster, store.Instance}] = true
		}
	}
	return hidden
}

// expression checks an expression as it is typed, and offers names for the place of the cursor.
func (s *Server) expression(c *endpoint.Call) (any, error) {
	before, after := c.Query.Text("before"), c.Query.Text("after")
	completion, err := s.queries(c.Context()).Complete(c.Context(), before, c.Now)
	return struct {
		Fault *query.Fault `json:"fault"`
		query.Completion
	}{query.FaultIn(before + after), completion}, err
}
