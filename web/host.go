package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
)

type hostAnswer struct {
	Name     string       `json:"name"`
	Cluster  string       `json:"cluster"`
	Time     int64        `json:"time"`
	State    state.State  `json:"state"`
	Heard    *int64       `json:"heard"`
	Started  *int64       `json:"started"`
	Booted   *int64       `json:"booted"`
	IP       string       `json:"ip"`
	Location string       `json:"location"`
	Tags     string       `json:"tags"`
	Step     int64        `json:"step"`
	Reports  []string     `json:"reports"`
	Metrics  []hostMetric `json:"metrics"`
}

type hostMetric struct {
	Name        string   `json:"name"`
	Value       string   `json:"value,omitempty"`
	Type        string   `json:"type,omitempty"`
	Units       string   `json:"units,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Groups      []string `json:"groups,omitempty"`
	Constant    bool     `json:"constant,omitempty"`
	Counter     bool     `json:"counter,omitempty"`
	Stale       bool     `json:"stale,omitempty"`
	Updated     int64    `json:"updated,omitempty"`
}

func hostMetricOf(metric model.Metric) hostMetric {
	return hostMetric{
		Name: metric.Name, Value: metric.Value, Type: metric.Type, Units: strings.TrimSpace(metric.Units),
		Title: metric.Lookup("TITLE"), Description: metric.Lookup("DESC"), Groups: metric.Groups(),
		Constant: state.Constant(metric.Descriptor), Counter: metric.Slope.IsRate(), Updated: metric.Updated,
	}
}

func (s *Server) host(c *endpoint.Call) (any, error) {
	answer := hostAnswer{Cluster: c.Query.Required("c"), Name: c.Query.Required("h"), Time: c.Now.Unix(), Metrics: []hostMetric{}}
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	cluster := cmp.Or(c.Grid.Cluster(answer.Cluster), &model.Cluster{})
	if host := findHost(cluster, answer.Name); host != nil {
		answer.describe(cluster, host)
	} else {
		answer.State = state.Retired
	}
	// Only history remembers what a dead host sent before a restart, or with a DMAX.
	if !answer.State.Live() {
		if err := s.addStoredMetrics(c, cluster, &answer); err != nil {
			return nil, err
		}
	}
	if condition, abroad := state.Abroad(c.Grid, answer.Cluster); abroad {
		answer.State = condition
	}
	answer.Step, answer.Reports = cluster.Step, s.pages.Reports(answer.Cluster, answer.Name)
	slices.SortFunc(answer.Metrics, func(a, b hostMetric) int { return cmp.Compare(a.Name, b.Name) })
	return answer, nil
}

// findHost also accepts a name in other letter case, as in a link made from the RRD tree.
func findHost(cluster *model.Cluster, name string) *model.Host {
	if host := cluster.Host(name); host != nil {
		return host
	}
	if i := slices.IndexFunc(cluster.Hosts, func(host *model.Host) bool { return strings.EqualFold(host.Name, name) }); i >= 0 {
		return cluster.Hosts[i]
	}
	return nil
}

func (a *hostAnswer) describe(cluster *model.Cluster, host *model.Host) {
	condition, since := state.Of(cluster, host)
	booted, _ := host.Number("boottime")
	a.Name, a.State, a.Heard, a.Started, a.Booted = host.Name, condition, moment(since), moment(host.Started), moment(int64(booted))
	a.IP, a.Location, a.Tags = host.IP, specified(host.Location), specified(host.Tags)
	for i, metric := range host.Metrics {
		listed := hostMetricOf(metric)
		listed.Stale = condition.Live() && (i >= len(host.Current()) || state.Overdue(cluster, metric))
		a.Metrics = append(a.Metrics, listed)
	}
}

func (s *Server) addStoredMetrics(c *endpoint.Call, cluster *model.Cluster, answer *hostAnswer) error {
	names, err := s.options.History.Stored(c.Context(), answer.Cluster, answer.Name)
	if (err != nil || len(names) == 0) && answer.State == state.Retired {
		return param.NotFound("h", "the cluster %q has no host %q, and no history of one", answer.Cluster, answer.Name)
	}
	catalog, listed := s.catalogs.of(cluster), map[string]bool{}
	for _, metric := range answer.Metrics {
		listed[metric.Name] = true
	}
	for _, name := range names {
		metric := storedMetric(name)
		if i, ok := slices.BinarySearchFunc(catalog, name, func(entry catalogEntry, name string) int { return cmp.Compare(entry.Name, name) }); ok {
			metric.Descriptor = catalog[i].Descriptor
		}
		if !listed[name] && !state.Constant(metric.Descriptor) {
			answer.Metrics = append(answer.Metrics, hostMetricOf(metric))
		}
	}
	return nil
}

// storedMetric is a metric of which nothing is known but that it has history.
func storedMetric(name string) model.Metric {
	return model.Metric{Descriptor: &model.Descriptor{Name: name, Type: "double", Slope: model.SlopeBoth}}
}

func (s *Server) spans(c *endpoint.Call) (any, error) {
	cluster, host, window := c.Query.Required("c"), c.Query.Required("h"), c.Window()
	var spans []health.HostSpan
	err := c.Query.Err()
	if err == nil && s.options.Hosts != nil {
		spans, err = s.options.Hosts.HostSpans(c.Context(), cluster, host, window.From, window.To)
	}
	return map[string]any{"spans": orEmpty(spans)}, err
}
