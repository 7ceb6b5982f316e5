package web

import (
	"cmp"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/state"
)

type clusterMetric struct {
	Name     string `json:"name"`
	Title    string `json:"title,omitempty"`
	Units    string `json:"units"`
	Group    string `json:"group,omitempty"`
	Constant bool   `json:"constant,omitempty"`
	Hosts    int    `json:"hosts,omitempty"`
}

func clusterMetricOf(entry catalogEntry) clusterMetric {
	units, _ := graph.Natural(graph.Units(entry.Descriptor))
	return clusterMetric{entry.Name, entry.Lookup("TITLE"), units, entry.Lookup("GROUP"), state.Constant(entry.Descriptor), entry.hosts}
}

type hostColumns struct {
	Name     []string      `json:"name"`
	State    []state.State `json:"state"`
	Heard    []int64       `json:"heard"`
	Location []string      `json:"location"`
	Load     graph.Numbers `json:"load"`
	Value    graph.Numbers `json:"value"`
}

func (s *Server) findCluster(c *endpoint.Call) (*model.Cluster, error) {
	name := c.Query.Required("c")
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	if cluster := c.Grid.Cluster(name); cluster != nil {
		return cluster, nil
	}
	starting := slices.ContainsFunc(c.Grid.Sources, func(source model.Source) bool { return source.Since == 0 })
	if hosts, _ := s.options.History.Stored(c.Context(), name, ""); !starting && len(hosts) > 0 {
		return s.storedCluster(c, name, hosts), nil
	}
	return nil, param.NotFound("c", "no source has reported a cluster %q since gmetad started", name)
}

// storedCluster stands in for a cluster of which only history is left, as after
// a restart during an outage. Its first host speaks for the metrics of all.
func (s *Server) storedCluster(c *endpoint.Call, name string, hosts []string) *model.Cluster {
	cluster := &model.Cluster{Name: name}
	if slices.ContainsFunc(c.Grid.Sources, func(source model.Source) bool { return source.Label == name }) {
		cluster.Source = name
	}
	for _, host := range hosts {
		cluster.Hosts = append(cluster.Hosts, &model.Host{Name: host})
	}
	first := cluster.Hosts[0]
	metrics, _ := s.options.History.Stored(c.Context(), name, first.Name)
	for _, metric := range metrics {
		first.Metrics = append(first.Metrics, storedMetric(metric))
	}
	return cluster
}

func (s *Server) cluster(c *endpoint.Call) (any, error) {
	cluster, err := s.findCluster(c)
	if err != nil {
		return nil, err
	}
	metrics := []clusterMetric{}
	for _, entry := range s.catalogs.of(cluster) {
		if entry.Numeric() {
			metrics = append(metrics, clusterMetricOf(entry))
		}
	}
	chosen := graph.Describe(c.Grid, model.Series{Cluster: cluster.Name, Metric: cmp.Or(c.Query.Text("m"), "load_one")})
	hosts, head := columnsOf(cluster, chosen.Name), cardOf(cluster.Name, cluster.URL, cluster.Origin, cluster.Summary)
	if condition, abroad := state.Abroad(c.Grid, cluster.Name); abroad {
		peer := c.Grid.Child(cluster.Name)
		head, hosts.State = cardOf(peer.Name, peer.Authority, peer.Origin, peer.Summary), slices.Repeat([]state.State{condition}, len(hosts.State))
	}
	if chosen.Slope.IsRate() {
		hosts.Value = s.latestRates(c, cluster, chosen.Name)
	}
	_, factor := graph.Natural(graph.Units(chosen))
	graph.Scale(hosts.Value, factor)
	return struct {
		card
		Time     int64           `json:"time"`
		Owner    string          `json:"owner"`
		LatLong  string          `json:"latlong"`
		Problems []problem       `json:"problems"`
		Reports  []string        `json:"reports"`
		Metrics  []clusterMetric `json:"metrics"`
		Metric   clusterMetric   `json:"metric"`
		Hosts    hostColumns     `json:"hosts"`
	}{
		head, c.Now.Unix(), specified(cluster.Owner), specified(cluster.LatLong),
		clusterProblems(c.Grid, cluster), s.pages.Reports(cluster.Name, ""), metrics, clusterMetricOf(catalogEntry{Descriptor: chosen}), hosts,
	}, nil
}

func columnsOf(cluster *model.Cluster, metric string) hostColumns {
	count := len(cluster.Hosts)
	columns := hostColumns{
		make([]string, count), make([]state.State, count), make([]int64, count), make([]string, count), unknowns(count), unknowns(count),
	}
	for i, host := range cluster.Hosts {
		columns.Name[i], columns.Location[i] = host.Name, specified(host.Location)
		columns.State[i], columns.Heard[i] = state.Of(cluster, host)
		if !columns.State[i].Live() {
			continue
		}
		if load, ok := host.Number("load_one"); ok {
			cpus, _ := host.Number("cpu_num")
			columns.Load[i] = math.Round(1000*load/max(cpus, 1)) / 1000
		}
		if value, ok := host.Number(metric); ok {
			columns.Value[i] = value
		}
	}
	return columns
}

// latestRates reads a counter's rate from history. Without history the rest of
// the page still serves, and the graphs say what is wrong.
func (s *Server) latestRates(c *endpoint.Call, cluster *model.Cluster, metric string) []float64 {
	const rows = 8
	rates := unknowns(len(cluster.Hosts))
	window := param.Window{From: cluster.Sampled - rows*max(cluster.Step, 15), To: cluster.Sampled}
	if table, err := graph.Fetch(c.Context(), s.options.History, hostSeries(cluster, cluster.Hosts, metric), window, rows); err == nil {
		for i, host := range cluster.Hosts {
			if cluster.Reachable && host.Up {
				rates[i] = graph.Latest(table.Values[i])
			}
		}
	}
	return rates
}

func hostSeries(cluster *model.Cluster, hosts []*model.Host, metric string) []model.Series {
	series := make([]model.Series, len(hosts))
	for i, host := range hosts {
		series[i] = model.Series{Cluster: cluster.Name, Host: host.Name, Metric: metric}
	}
	return series
}

func unknowns(count int) []float64 { return slices.Repeat([]float64{math.NaN()}, count) }

func specified(text string) string {
	if text == model.Unspecified {
		return ""
	}
	return text
}
