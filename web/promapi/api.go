// Package promapi is the part of Prometheus's HTTP API that reads: what Grafana,
// promtool and Prometheus's client libraries ask. docs/promql.md lists it.
package promapi

import (
	"context"
	"errors"
	"net/http"
	"runtime"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/export/scrape"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/internal/version"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
)

// maxForm is room for a dashboard's variable that lists 20,000 hosts.
const maxForm = 1 << 20

// API answers for the viewer in each request's context.
type API struct {
	Run    *endpoint.Runner
	Engine func(context.Context) *query.Engine
	Own    func(*endpoint.Call) scrape.Own
}

// Routes returns what is below /api/v1.
func (a API) Routes() chi.Router {
	r := chi.NewRouter()
	for path, f := range map[string]endpoint.Func{
		"/query": a.instant, "/query_range": a.overRange, "/format_query": format,
		"/series": a.series, "/labels": a.labelNames, "/label/{name}/values": a.labelValues,
		"/metadata": a.metadata, "/query_exemplars": noExemplars, "/status/buildinfo": buildInfo,
	} {
		r.Get(path, a.Run.History(a.inOwnWords(f)))
		r.Post(path, a.Run.History(a.inOwnWords(f)))
	}
	r.NotFound(a.Run.Read(a.inOwnWords(func(*endpoint.Call) (any, error) {
		return nil, param.Refuse(http.StatusNotFound, "gmetad does not have this part of Prometheus's API")
	})))
	return r
}

type envelope struct {
	Status    string   `json:"status"`
	Data      any      `json:"data,omitempty"`
	ErrorType string   `json:"errorType,omitempty"`
	Error     string   `json:"error,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	Infos     []string `json:"infos,omitempty"`
}

func success(data any, warnings ...string) envelope {
	return envelope{Status: "success", Data: data, Warnings: warnings}
}

var errorTypes = map[int]string{
	http.StatusBadRequest: "bad_data", http.StatusNotFound: "not_found", http.StatusUnprocessableEntity: "execution", http.StatusServiceUnavailable: "timeout",
}

// inOwnWords reads a posted form, and words refusals as Prometheus does.
func (a API) inOwnWords(f endpoint.Func) endpoint.Func {
	return func(c *endpoint.Call) (answer any, err error) {
		if c.Method == http.MethodPost {
			err = c.ReadLargeForm(maxForm)
		}
		if err == nil {
			answer, err = f(c)
		}
		if fault := c.TakeFault(); fault != nil {
			err = fault
		}
		if err == nil {
			return answer, nil
		}
		refusal := a.Run.Explain(c.Reply, c.Request, asRefusal(err))
		raw := endpoint.JSON(marshal(envelope{Status: "error", ErrorType: errorTypes[refusal.Status], Error: refusal.Message}))
		raw.Status = refusal.Status
		return raw, nil
	}
}

// asRefusal makes a want of memory a 422, since clients hide the words of a 503.
func asRefusal(err error) error {
	refusal, refused := errors.AsType[*param.Error](err)
	_, faulty := errors.AsType[query.ExprError](err)
	_, late := errors.AsType[promql.ErrQueryTimeout](err)
	switch {
	case refused && refusal.Status == http.StatusServiceUnavailable:
		return param.Refuse(http.StatusUnprocessableEntity, "%v", refusal)
	case refused:
		return refusal
	case faulty:
		return param.Bad("query", "%v", err)
	case late || errors.Is(err, context.DeadlineExceeded):
		return param.Refuse(http.StatusServiceUnavailable, "%v; ask for fewer series or a shorter time", err)
	}
	return param.Refuse(http.StatusUnprocessableEntity, "%v", err)
}

func noExemplars(*endpoint.Call) (any, error) { return success([]any{}), nil }

// buildInfo gives the engine's version, by which clients decide what they may ask.
func buildInfo(*endpoint.Call) (any, error) {
	return success(map[string]string{
		"version": query.PrometheusVersion, "revision": "ganglion-" + version.Number, "branch": "", "buildUser": "", "buildDate": "", "goVersion": runtime.Version(),
	}), nil
}
