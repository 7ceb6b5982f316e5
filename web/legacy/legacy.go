// Package legacy answers the URLs of Ganglia's PHP frontend: bookmarks,
// graph.php, stacked.php, api/ and nagios/. It only translates parameters and
// answers; the graphs, views, events and access rules are the native API's.
package legacy

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/ganglion/ganglion/web/access"
	"github.com/ganglion/ganglion/web/chart"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/saved"
)

// Frontend is what the old URLs are answered from.
type Frontend struct {
	Run    *endpoint.Runner
	Guard  *access.Guard
	Graphs *graph.Source
	Views  *saved.Views
	Events *saved.Events
	Pages  *saved.Pages
	// Draw makes a "png" or "svg" image, with the call's events.
	Draw func(c *endpoint.Call, g *graph.Graph, options chart.Options, format string) (endpoint.Raw, error)
}

// AddRoutes adds the old URLs to a router.
func (f *Frontend) AddRoutes(r chi.Router) {
	for script, page := range map[string]string{
		"index.php": "", "mobile.php": "", "host_overview.php": "", "logout.php": "", "login.php": "login",
		"graph_all_periods.php": "periods", "inspect_graph.php": "periods", "trend_navigation.php": "periods",
		"aggregate_graphs.php": "explore", "compare_hosts.php": "explore", "decompose_graph.php": "explore",
		"views_view.php": "views", "tasseo.php": "views", "autorotation.php": "wall",
		"events.php": "events", "calendar.php": "events", "search.php": "search",
	} {
		r.Get("/"+script, redirectTo(page))
	}
	r.Get("/graph.php", f.Run.History(lenient(f.graph)))
	r.Get("/stacked.php", f.Run.History(lenient(f.stacked)))
	r.Get("/get_overlay_events.php", f.Run.Read(f.overlayEvents))

	for script, answer := range map[string]endpoint.Func{
		"host": f.hosts, "metrics": metricValue, "metrics_autocomplete": f.autocomplete, "search": clustersOfHost,
		"views": f.views, "events": f.events, "rundeck": rundeck,
	} {
		handler := f.Run.Open(f.enveloped(endpoint.Checked(f.Guard.CheckRead, answer)))
		r.Get("/api/"+script+".php", handler)
		r.Post("/api/"+script+".php", handler)
	}
	for script, check := range nagiosChecks() {
		r.Get("/nagios/"+script+".php", f.Run.Open(f.nagios(script, check)))
	}
}

// redirectTo sends a bookmark to one of our pages, which read stock's parameters.
func redirectTo(page string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := withoutNonsense(r.URL.RawQuery)
		if view := param.Parse(query).Text("view_name"); view != "" {
			query += "&vn=" + url.QueryEscape(view)
		}
		if page != "" {
			query = strings.TrimSuffix("page="+page+"&"+query, "&")
		}
		endpoint.Redirect(w, "./", query)
	}
}
