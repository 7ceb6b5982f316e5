package web

import (
	"cmp"
	"math"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/privacy"
)

func (s *Server) listRules(c *endpoint.Call) (any, error) {
	rules := s.options.Alerts.Rules(seesAlert(c))
	if privacy.From(c.Context()).Restricted() {
		// A rule's text, or its error, may name anything.
		rules = without(rules, func(r alert.RuleStatus) bool {
			return r.Origin == rule.File || r.Threshold != nil && !seesThreshold(c)(*r.Threshold)
		})
		for i := range rules {
			if rules[i].Error != "" {
				rules[i].Error = "it fails; a user who sees every cluster can read why"
			}
		}
	}
	return map[string]any{"rules": rules}, nil
}

func seesThreshold(c *endpoint.Call) func(rule.Threshold) bool {
	return func(t rule.Threshold) bool { return seesCluster(c)(t.Cluster) }
}

// readThreshold also returns how many hosts send its metric. One that nobody sends could never fire.
func readThreshold(c *endpoint.Call) (t rule.Threshold, senders int, err error) {
	body := struct {
		rule.Threshold
		Value *float64 `json:"value"`
	}{}
	if err = c.Decode(&body); err != nil {
		return t, 0, err
	}
	if t = body.Threshold; body.Value == nil {
		return t, 0, param.Bad("value", "it is required")
	}
	t.Name, t.Value, t.Severity, t.By = strings.TrimSpace(t.Name), *body.Value, cmp.Or(t.Severity, alert.Warning), c.User
	t.Cluster, t.Host = c.Grid.Spelling(t.Cluster, t.Host)
	if err = t.CheckCondition(); err != nil {
		return t, 0, err
	}
	counters := 0
	for metric := range metricsWatched(c.Grid, t) {
		if senders++; metric.Slope.IsRate() {
			counters++
		}
	}
	if t.Rate = 2*counters > senders; senders == 0 {
		err = param.NotFound("metric", "no host there sends a number named %.200q", t.Metric)
	}
	return t, senders, err
}

func metricsWatched(grid *model.Grid, t rule.Threshold) func(yield func(model.Metric) bool) {
	return func(yield func(model.Metric) bool) {
		for _, cluster := range grid.Clusters {
			for i := 0; (t.Cluster == "" || t.Cluster == cluster.Name) && i < len(cluster.Hosts); i++ {
				if t.Host != "" && t.Host != cluster.Hosts[i].Name {
					continue
				}
				if metric, sent := cluster.Hosts[i].Metric(t.Metric); sent && metric.Numeric() && !yield(metric) {
					return
				}
			}
		}
	}
}

func (s *Server) previewThreshold(c *endpoint.Call) (any, error) {
	t, senders, err := readThreshold(c)
	if err != nil {
		return nil, err
	}
	return s.options.Alerts.Preview(c.Context(), t, s.queries(c.Context()), senders, c.Now.Unix())
}

func (s *Server) saveThreshold(c *endpoint.Call) (any, error) {
	t, _, err := readThreshold(c)
	if err != nil {
		return nil, err
	}
	if !seesThreshold(c)(t) {
		return nil, param.Bad("cluster", "name one, as some clusters are private")
	}
	c.Changed("saved the rule %q: %s for %d s", t.Name, t.Expr(false), t.For)
	return s.options.Alerts.SaveThreshold(t, seesThreshold(c), c.Now.Unix())
}

func (s *Server) deleteThreshold(c *endpoint.Call) (any, error) {
	c.Query.Required("revision")
	revision := c.Query.Int("revision", 0, 1, math.MaxInt32)
	name, _ := url.PathUnescape(chi.URLParam(c.Request, "name")) // no name has a %
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	c.Changed("deleted the rule %q", name)
	return nil, s.options.Alerts.DeleteThreshold(name, int64(revision), seesThreshold(c), c.Now.Unix())
}
