package web

import (
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/rank"
	"github.com/ganglion/ganglion/web/state"
)

// matrixDigits is finer than a small graph or a colour can show.
const matrixDigits = 4

type matrixHead struct {
	Metric string `json:"metric"`
	Title  string `json:"title"`
	Units  string `json:"units"`
	From   int64  `json:"from"`
	To     int64  `json:"to"`
	graph.Axis
	Min     graph.Number  `json:"min"`
	Max     graph.Number  `json:"max"`
	Hosts   []string      `json:"hosts"`
	States  []state.State `json:"states"`
	Outlier graph.Numbers `json:"outlier"`
}

func (s *Server) matrix(c *endpoint.Call) (any, error) {
	metric, patterns := c.Query.Required("m"), c.Query.Patterns("hreg")
	window, points := c.Window(), c.Query.Int("points", 120, 1, graph.MaxPoints)
	cluster, err := s.findCluster(c)
	if err != nil {
		return nil, err
	}
	head := matrixHead{Metric: metric, From: window.From, To: window.To, Hosts: []string{}, States: []state.State{}}
	var hosts []*model.Host
	for _, host := range cluster.Hosts {
		if c.Context().Err() == nil && patterns.Match(host.Name) {
			condition, _ := state.Of(cluster, host)
			hosts, head.Hosts, head.States = append(hosts, host), append(head.Hosts, host.Name), append(head.States, condition)
		}
	}
	if condition, abroad := state.Abroad(c.Grid, cluster.Name); abroad {
		head.States = slices.Repeat([]state.State{condition}, len(hosts))
	}
	table, err := graph.Fetch(c.Context(), s.options.History, hostSeries(cluster, hosts, metric), window, points)
	if err != nil {
		return nil, err
	}
	head.describe(graph.Describe(c.Grid, model.Series{Cluster: cluster.Name, Metric: metric}), table)

	body := graph.AppendOpen(make([]byte, 0, len(hosts)*(6*table.Count+50)), head, "values")
	body = graph.AppendList(body, table.Values, func(out []byte, values []float64) []byte {
		return graph.AppendList(out, values, func(out []byte, value float64) []byte { return graph.AppendRounded(out, value, matrixDigits) })
	})
	return endpoint.JSON(append(body, '}')), nil
}

// describe converts the table to natural units, and sums it up.
func (h *matrixHead) describe(metric *model.Descriptor, table *graph.Table) {
	var factor float64
	h.Units, factor = graph.Natural(graph.Units(metric))
	h.Title, h.Axis = metric.Lookup("TITLE"), table.Axis
	extremes := make([]float64, 0, 2*len(table.Values))
	for _, values := range table.Values {
		graph.Scale(values, factor)
		low, high := graph.Extent(values)
		extremes = append(extremes, low, high)
	}
	low, high := graph.Extent(extremes)
	h.Min, h.Max = graph.Number(low), graph.Number(high)
	h.Outlier = rank.Outliers(table.Values, table.Count)
	for i, score := range h.Outlier {
		h.Outlier[i] = math.Round(100*score) / 100
	}
}
