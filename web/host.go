package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
)

// metricBytes is about what listing a metric costs.
const metricBytes = 600

type hostAnswer struct {
	Name    string      `json:"name"`
	Cluster string      `json:"cluster"`
	Time    int64       `json:"time"`
	State   state.State `json:"state"`
	Heard   *int64      `json:"heard"`
	// LastValue is when history ends, for a host that was not heard by this gmetad.
	LastValue *int64       `json:"last_value"`
	Started   *int64       `json:"started"`
	Booted    *int64       `json:"booted"`
	IP        string       `json:"ip"`
	Location  string       `json:"location"`
	Tags      string       `json:"tags"`
	Step      int64        `json:"step"`
	Reports   []string     `json:"reports"`
	Metrics   []hostMetric `json:"metrics"`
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
	Stored      bool     `json:"stored,omitempty"`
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
	answer := hostAnswer{Time: c.Now.Unix(), Metrics: []hostMetric{}}
	answer.Cluster, answer.Name = c.Grid.Spelling(c.Query.Required("c"), c.Query.Required("h"))
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	cluster := cmp.Or(c.Grid.Cluster(answer.Cluster), &model.Cluster{})
	host := model.KnownHost{Live: cluster.Host(answer.Name), Stored: c.Grid.StoredCluster(answer.Cluster).Host(answer.Name)}
	condition, since := stateOfKnown(c.Grid, answer.Cluster, host)
	answer.State, answer.Heard = condition, moment(since)
	if err := memory.Reserve(c.Context(), host.Count()*metricBytes); err != nil {
		return nil, err
	}
	answer.describe(host)
	// The inventory may be hours behind files that were copied in.
	if !answer.State.Live() {
		if err := s.addStoredMetrics(c, &answer); err != nil && host.Live == nil && host.Stored == nil {
			return nil, err
		}
	}
	slices.SortFunc(answer.Metrics, func(a, b hostMetric) int { return cmp.Compare(a.Name, b.Name) })
	if answer.Heard == nil {
		answer.LastValue = moment(s.endOfHistory(c, &answer))
	}
	answer.Step, answer.Reports = cluster.Step, s.pages.Reports(answer.Cluster, answer.Name)
	return answer, nil
}

// stateOfKnown is state.Of for a host that perhaps only history knows.
func stateOfKnown(grid *model.Grid, clusterName string, host model.KnownHost) (condition state.State, since int64) {
	cluster := grid.Cluster(clusterName)
	if host.Live != nil {
		condition, since = state.Of(cluster, host.Live)
	} else if condition = state.Retired; host.Stored != nil {
		since = host.Stored.Heard
	}
	if abroad, ok := state.Abroad(grid, clusterName); ok {
		return abroad, since
	}
	// After a restart in an outage, the host may well be running.
	if cluster == nil && slices.ContainsFunc(grid.Sources, func(source model.Source) bool { return source.Polled == 0 }) {
		return state.Unreachable, since
	}
	return condition, since
}

func (a *hostAnswer) describe(host model.KnownHost) {
	reported := 0
	if live := host.Live; live != nil {
		booted, _ := live.Number("boottime")
		a.Started, a.Booted, reported = moment(live.Started), moment(int64(booted)), len(live.Metrics)
		a.IP, a.Location, a.Tags = live.IP, specified(live.Location), specified(live.Tags)
	}
	for metric := range host.Metrics() {
		if reported--; reported < 0 {
			a.addStored(metric.Descriptor)
			continue
		}
		listed := hostMetricOf(metric)
		listed.Stale = a.State.Live() && stopped(metric, a.State)
		a.Metrics = append(a.Metrics, listed)
	}
}

// stopped reports whether a value that a host lists is only the last that was seen.
func stopped(metric model.Metric, host state.State) bool {
	return metric.Stale || host != state.Up && !state.Constant(metric.Descriptor) && !strings.HasPrefix(metric.Name, state.AgentPrefix)
}

// addStored lists a metric that only history has. A constant's history shows nothing.
func (a *hostAnswer) addStored(descriptor *model.Descriptor) {
	if !state.Constant(descriptor) {
		listed := hostMetricOf(model.Metric{Descriptor: descriptor})
		listed.Stored = true
		a.Metrics = append(a.Metrics, listed)
	}
}

func (s *Server) addStoredMetrics(c *endpoint.Call, answer *hostAnswer) error {
	names, err := s.options.History.Stored(c.Context(), answer.Cluster, answer.Name)
	if err != nil {
		return param.Refuse(http.StatusServiceUnavailable, "history cannot be read: %v; see the status page", err)
	}
	if len(names) == 0 {
		return param.NotFound("h", "the cluster %q has no host %q, and no history of one", answer.Cluster, answer.Name)
	}
	catalog, listed := s.catalogs.known(c.Grid, answer.Cluster), map[string]bool{}
	for _, metric := range answer.Metrics {
		listed[metric.Name] = true
	}
	for _, name := range names {
		if peer, _ := findEntry(catalog, name); !listed[name] {
			answer.addStored(cmp.Or(peer.Descriptor, model.NameOnly(name)))
		}
	}
	return nil
}

// endOfHistory returns about when a few of a host's metrics last had a value, or 0.
func (s *Server) endOfHistory(c *endpoint.Call, host *hostAnswer) int64 {
	const sampled, hour, day = 8, 3600, 24 * 3600
	var series []model.Series
	for _, metric := range host.Metrics {
		if !metric.Constant && (len(series) < sampled || metric.Name == "load_one") {
			series = append(series, model.Series{Cluster: host.Cluster, Host: host.Name, Metric: metric.Name})
		}
	}
	now := c.Now.Unix()
	for _, back := range []int64{hour, day, 730 * day} {
		if end, step := s.lastRow(c, series, now-back, now); end != 0 {
			closer, _ := s.lastRow(c, series, end-step, min(end+step, now))
			return cmp.Or(closer, end)
		}
	}
	return 0
}

// lastRow returns the end and length of the last row that has a value. A failed read is for the graphs to report.
func (s *Server) lastRow(c *endpoint.Call, series []model.Series, from, to int64) (end, step int64) {
	const rows = 4000
	table, err := graph.Fetch(c.Context(), s.options.History, series, param.Window{From: from, To: to}, rows)
	if err != nil {
		return 0, 0
	}
	for _, values := range table.Values {
		for row, value := range values {
			if !math.IsNaN(value) {
				end = max(end, min(table.End(row), to))
			}
		}
	}
	return end, table.Step
}

func (s *Server) spans(c *endpoint.Call) (any, error) {
	cluster, host := c.Grid.Spelling(c.Query.Required("c"), c.Query.Required("h"))
	window := c.Window()
	var spans []health.HostSpan
	err := c.Query.Err()
	if err == nil && s.options.Hosts != nil {
		spans, err = s.options.Hosts.HostSpans(c.Context(), cluster, host, window.From, window.To)
	}
	return map[string]any{"spans": orEmpty(spans)}, err
}
