package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
)

// HealthLog is the grid's health, now and in the past.
type HealthLog interface {
	Current() health.Report
	At(ctx context.Context, time int64) (health.Report, error)
	Lanes(ctx context.Context, r health.Range) (health.Lanes, error)
	Incidents(ctx context.Context, r health.Range) (health.Incidents, error)
	// Retire reports whether there was such a member.
	Retire(health.Retirement) bool
	// Acknowledge reports whether there was such a loss of data.
	Acknowledge(health.Acknowledgement) bool
}

// clockSlack is how far ahead of ours a client's clock may be.
const clockSlack = 60

func (s *Server) withHealth(f endpoint.Func) endpoint.Func {
	return func(c *endpoint.Call) (any, error) {
		if s.options.Health == nil {
			return nil, param.Refuse(http.StatusServiceUnavailable, "this server keeps no health verdicts")
		}
		return f(c)
	}
}

func (s *Server) health(c *endpoint.Call) (any, error) {
	at, cluster := c.Query.Time("at", c.Now, c.Now.Unix()), c.Query.Text("c")
	allHosts := c.Query.Choice("hosts", "troubled", "all") == "all"
	onlyProblems := c.Query.Flag("problems")
	if at > c.Now.Unix()+clockSlack {
		c.Query.Fail("at", "it is in the future; give Unix seconds, or leave it out for now")
	}
	err := c.Query.Err()
	if err != nil {
		return nil, err
	}
	report := s.options.Health.Current(c.Context())
	if c.Query.Text("at") != "" {
		report, err = s.options.Health.At(c.Context(), at)
	}
	scope := health.ScopeOf(cluster, report)
	report = report.Only(func(of, instance string, state health.State) bool {
		return scope.Has(of, instance) && (!onlyProblems || state != health.OK)
	})
	problems := report.Problems()
	for i, nodes := range report.Nodes {
		if !allHosts {
			// In a cluster that cannot be seen, no host stands out.
			report.Nodes[i].Hosts = without(nodes.Hosts, func(h health.Host) bool { return nodes.Up == nil || (h.State == health.Up && !h.Flapping && !h.Stale) })
		}
	}
	return struct {
		health.Report
		Problems []health.Problem `json:"problems"`
	}{report, problems}, err
}

// without filters a slice that others share.
func without[T any](items []T, unwanted func(T) bool) []T {
	return orEmpty(slices.DeleteFunc(slices.Clone(items), unwanted))
}

type healthWindow struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func healthRange(c *endpoint.Call) (healthWindow, health.Range, error) {
	window := c.Window()
	// The window's last second belongs to it, so that the newest transition shows.
	r := health.Range{From: window.From, To: window.To + 1, Cluster: c.Query.Text("c"), Points: c.Query.Int("points", 400, 1, 10000)}
	return healthWindow{window.From, window.To}, r, c.Query.Err()
}

func (s *Server) healthLanes(c *endpoint.Call) (any, error) {
	window, r, err := healthRange(c)
	if err != nil {
		return nil, err
	}
	lanes, err := s.options.Health.Lanes(c.Context(), r)
	return struct {
		healthWindow
		health.Lanes
	}{window, lanes}, err
}

func (s *Server) healthIncidents(c *endpoint.Call) (any, error) {
	window, r, err := healthRange(c)
	if err != nil {
		return nil, err
	}
	incidents, err := s.options.Health.Incidents(c.Context(), r)
	return struct {
		healthWindow
		health.Incidents
	}{window, incidents}, err
}

func (s *Server) retire(c *endpoint.Call) (any, error) {
	var r health.Retirement
	switch err := c.Decode(&r); {
	case err != nil:
		return nil, err
	case r.Cluster == "":
		return nil, param.Bad("cluster", "it is required")
	case r.Host == "" && r.Instance == "":
		return nil, param.Bad("host", "name a host, an instance, or both")
	case !s.options.Health.Retire(c.Context(), r):
		return nil, param.NotFound("host", "the cluster %q expects no such member; give the names as api/v1/health shows them", r.Cluster)
	}
	return nil, nil
}

func (s *Server) acknowledge(c *endpoint.Call) (any, error) {
	var a health.Acknowledgement
	switch err := c.Decode(&a); {
	case err != nil:
		return nil, err
	case a.Cluster == "":
		return nil, param.Bad("cluster", "it is required")
	case a.Instance == "":
		return nil, param.Bad("instance", "it is required")
	case !s.options.Health.Acknowledge(c.Context(), a):
		return nil, param.NotFound("instance", "no loss of data in %q of the cluster %q awaits acknowledgement", a.Instance, a.Cluster)
	}
	return nil, nil
}
