package web

import (
	_ "embed"
	"net/http"
	"path"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/legacy"
	"github.com/ganglion/ganglion/web/param"
)

//go:embed openapi.yaml
var openAPI string

// apiRoutes is /api/v1. A test holds it against openapi.yaml.
func (s *Server) apiRoutes() chi.Router {
	r, run := s.newRouter(), s.run
	r.Use(endpoint.Native)
	r.Get("/session", run.Open(s.session))
	r.Post("/session", run.Open(endpoint.Checked(s.guard.CheckOrigin, s.login)))
	r.Delete("/session", run.Open(endpoint.Checked(s.guard.CheckOrigin, s.logout)))

	r.Get("/grid", run.Read(s.grid))
	r.Get("/cluster", run.Read(s.cluster))
	r.Get("/host", run.Read(s.host))
	r.Get("/spans", run.Read(s.spans))
	r.Get("/search", run.Read(s.search))
	r.Get("/status", run.Read(s.status))
	r.Get("/reports", run.Read(s.reports))

	r.Get("/graph", run.History(s.graph))
	r.Get("/graphs", run.History(s.graphBatch))
	r.Get("/matrix", run.History(s.matrix))
	r.Get("/match", run.History(s.match))
	r.Get("/report", run.History(s.report))
	r.Get("/expression", run.History(s.expression))
	r.Get("/changes", run.History(s.changes))

	r.Get("/health", run.Read(s.withHealth(s.health)))
	r.Get("/health/news", run.Read(s.withHealth(s.healthNews)))
	r.Get("/health/lanes", run.History(s.withHealth(s.healthLanes)))
	r.Get("/health/incidents", run.History(s.withHealth(s.healthIncidents)))
	r.Post("/health/retire", run.Edit(s.withHealth(s.retire)))
	r.Post("/health/acknowledge", run.Edit(s.withHealth(s.acknowledge)))

	s.addAlertRoutes(r)
	r.Get("/notifications", run.Read(s.notifications))

	r.Get("/views", run.Read(s.listViews))
	r.Get("/view", run.Read(s.getView))
	r.Post("/view", run.Edit(s.createView))
	r.Patch("/view", run.Edit(s.editView))
	r.Delete("/view", run.Edit(s.deleteView))
	r.Post("/view/items", run.Edit(s.addToView))

	r.Get("/events", run.Read(s.listEvents))
	r.Post("/events", run.Edit(s.addEvent))
	r.Get("/event", run.Read(s.getEvent))
	r.Put("/event", run.Edit(s.replaceEvent))
	r.Delete("/event", run.Edit(s.deleteEvent))

	r.Get("/openapi.yaml", run.Open(func(*endpoint.Call) (any, error) {
		return endpoint.Raw{Type: "application/yaml", Body: []byte(openAPI)}, nil
	}))
	return r
}

// site is every route below the prefix.
func (s *Server) site() (chi.Router, error) {
	site := s.newRouter()
	site.Use(middleware.GetHead)
	site.Mount("/api/v1", s.apiRoutes())
	site.Mount("/prometheus/api/v1", s.prometheusRoutes())
	old := legacy.Frontend{Run: s.run, Guard: s.guard, Graphs: s.graphs, Views: s.views, Events: s.events, Pages: s.pages, Draw: s.draw}
	old.AddRoutes(site)
	for path, handlerFor := range s.options.Extra {
		site.Handle(path, s.allow(s.guard.CheckRead, extra(handlerFor)))
	}
	return site, addPages(site, s.options.Pages, s.options.Now)
}

func (s *Server) routes(grid func() *model.Grid) (http.Handler, error) {
	site, err := s.site()
	if err != nil {
		return nil, err
	}
	compress, err := gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed), gzhttp.EnableZstd(false))
	return s.withHeaders(s.withProbes(s.allow(s.guard.CheckHost, s.withViewer(grid, s.underPrefix(compress(site)))))), err
}

func (s *Server) newRouter() chi.Router {
	r := chi.NewRouter()
	r.NotFound(s.notFound)
	r.MethodNotAllowed(func(w http.ResponseWriter, request *http.Request) {
		s.run.Refuse(w, request, param.Refuse(http.StatusMethodNotAllowed, "this path does not take %s; see api/v1/openapi.yaml", request.Method))
	})
	return r
}

func (s *Server) notFound(w http.ResponseWriter, r *http.Request) {
	s.run.Refuse(w, r, param.Refuse(http.StatusNotFound, "there is no such page; start at %s/", s.options.Prefix))
}

func (s *Server) allow(check func(*http.Request) error, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := check(r); err != nil {
			s.run.Refuse(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// underPrefix serves next below the prefix. It answers at the root too, for a
// proxy that strips the prefix: every link is relative, so both work.
func (s *Server) underPrefix(next http.Handler) http.Handler {
	prefix := s.options.Prefix
	stripped := http.StripPrefix(prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case prefix != "" && r.URL.Path == prefix:
			endpoint.Redirect(w, "./"+path.Base(prefix)+"/", r.URL.RawQuery)
		case strings.HasPrefix(r.URL.Path, prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// withProbes answers a supervisor, which has no login and may use any host name.
func (s *Server) withProbes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, s.options.Prefix) {
		case "/-/healthy":
			http.Error(w, "alive", http.StatusOK)
		case "/-/ready":
			if s.options.Status(r.Context()).Ready {
				http.Error(w, "ready", http.StatusOK)
			} else {
				http.Error(w, "starting", http.StatusServiceUnavailable)
			}
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) withHeaders(next http.Handler) http.Handler {
	policy := "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'"
	// Sites embed pages in their own. That is harmless only if no click can change anything.
	if s.guard.Method() != "none" {
		policy += "; frame-ancestors 'self'"
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}
