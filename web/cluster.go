package web

import (
	"cmp"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
)

// hostBytes is what it costs to list one host, or one metric, in an answer.
const hostBytes = 400

type clusterMetric struct {
	Name     string `json:"name"`
	Title    string `json:"title,omitempty"`
	Units    string `json:"units"`
	Group    string `json:"group,omitempty"`
	Constant bool   `json:"constant,omitempty"`
	Hosts    int    `json:"hosts,omitempty"`
}

func clusterMetricOf(entry catalogEntry) clusterMetric {
	units, _ := graph.NaturalUnits(entry.Descriptor)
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
	name, _ := c.Grid.Spelling(c.Query.Required("c"), "")
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	if cluster := c.Grid.Cluster(name); cluster != nil {
		return cluster, nil
	}
	starting := slices.ContainsFunc(c.Grid.Sources, func(source model.Source) bool { return source.Since == 0 })
	if !starting && len(c.Grid.StoredCluster(name).Hosts) > 0 {
		return storedCluster(c.Grid, name), nil
	}
	return nil, param.NotFound("c", "no source has reported a cluster %q since gmetad started", name)
}

// storedCluster stands in for a cluster of which only history is left, as after
// a restart during an outage.
func storedCluster(grid *model.Grid, name string) *model.Cluster {
	cluster := &model.Cluster{Name: name}
	if slices.ContainsFunc(grid.Sources, func(source model.Source) bool { return source.Label == name }) {
		cluster.Source = name
	}
	for _, host := range grid.StoredCluster(name).Hosts {
		cluster.Hosts = append(cluster.Hosts, &model.Host{Name: host.Name, Heard: host.Heard})
	}
	return cluster
}

func (s *Server) cluster(c *endpoint.Call) (any, error) {
	cluster, err := s.findCluster(c)
	if err != nil {
		return nil, err
	}
	catalog, metrics := s.catalogs.known(c.Grid, cluster.Name), []clusterMetric{}
	if err := memory.Reserve(c.Context(), (len(cluster.Hosts)+len(catalog))*hostBytes); err != nil {
		return nil, err
	}
	for _, entry := range catalog {
		if entry.Numeric() {
			metrics = append(metrics, clusterMetricOf(entry))
		}
	}
	chosen := graph.Describe(c.Grid, model.Series{Cluster: cluster.Name, Metric: cmp.Or(c.Query.Text("m"), "load_one")})
	hosts, head := columnsOf(cluster, chosen), cardOf(cluster.Name, cluster.URL, cluster.Origin, cluster.Summary, cluster)
	if condition, abroad := state.Abroad(c.Grid, cluster.Name); abroad {
		peer := c.Grid.Child(cluster.Name)
		head, hosts.State = cardOf(peer.Name, peer.Authority, peer.Origin, peer.Summary), slices.Repeat([]state.State{condition}, len(hosts.State))
	}
	var fault string
	if window, past := pastWindow(c); past {
		fault = s.rewind(c, window, &head)
	}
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
		Fault    string          `json:"fault,omitempty"`
	}{
		head, c.Now.Unix(), specified(cluster.Owner), specified(cluster.LatLong),
		clusterProblems(c.Grid, cluster), s.pages.Reports(cluster.Name, ""), metrics, clusterMetricOf(catalogEntry{Descriptor: chosen}), hosts, fault,
	}, nil
}

func columnsOf(cluster *model.Cluster, chosen *model.Descriptor) hostColumns {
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
		if load, ok := host.Reading("load_one"); ok {
			if cpus, _ := host.Reading("cpu_num"); cpus > 0 {
				columns.Load[i] = math.Round(1000*load/cpus) / 1000
			}
		}
		if metric, ok := host.Metric(chosen.Name); ok {
			if value, ok := metric.Reading(); ok {
				columns.Value[i] = value * graph.FactorInto(metric.Descriptor, chosen)
			}
		}
	}
	return columns
}

func unknowns(count int) []float64 { return slices.Repeat([]float64{math.NaN()}, count) }

func specified(text string) string {
	if text == model.Unspecified {
		return ""
	}
	return text
}
