package web

import (
	"errors"
	"math"

	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/rank"
)

// matrixDigits is finer than a small graph or a colour can show, and takes at most matrixValueBytes.
const matrixDigits, matrixValueBytes = 4, 8

type matrixHead struct {
	Metric string `json:"metric"`
	Title  string `json:"title"`
	Units  string `json:"units"`
	From   int64  `json:"from"`
	To     int64  `json:"to"`
	graph.Axis
	Complete   int                      `json:"complete"`
	Min        graph.Number             `json:"min"`
	Max        graph.Number             `json:"max"`
	Hosts      []string                 `json:"hosts"`
	States     []state.State            `json:"states"`
	Outlier    graph.Numbers            `json:"outlier"`
	Outages    []outage                 `json:"outages"`
	Unreadable []string                 `json:"unreadable,omitempty"`
	Unlike     []string                 `json:"unlike,omitempty"`
	Fault      string                   `json:"fault,omitempty"`
	Presence   map[string]graph.Numbers `json:"presence,omitempty"`
}

func (s *Server) matrix(c *endpoint.Call) (any, error) {
	metric, patterns := c.Query.Required("m"), c.Query.Hosts("hreg").Among(c.Grid)
	window, points := readRows(c, 120)
	stacked := c.Query.Int("presence", 0, 0, 1) == 1
	cluster, err := s.findCluster(c)
	if err != nil {
		return nil, err
	}
	series, states := matrixHosts(c, cluster, metric, patterns, window)
	table, err := graph.FetchReadable(c.Context(), s.options.History, series, window, points)
	if err != nil {
		return nil, err
	}
	size := len(series) * (table.Count*matrixValueBytes + hostBytes)
	if err := memory.Reserve(c.Context(), size); err != nil {
		return nil, err
	}
	head := matrixHead{Metric: metric, From: window.From, To: window.To, Axis: table.Axis, Complete: table.Count, Hosts: []string{}, States: []state.State{}}
	for _, i := range table.Unreadable {
		head.Unreadable = append(head.Unreadable, series[i].Host)
	}
	head.Outages, err = s.outages(c, cluster, window)
	if err = errors.Join(table.Fault, err); err != nil {
		head.Fault = err.Error()
	}
	usual := graph.Describe(c.Grid, model.Series{Cluster: cluster.Name, Metric: metric})
	head.Title = usual.Lookup("TITLE")
	head.Units, _ = graph.NaturalUnits(usual)
	var rows [][]float64
	var columns []int
	for i, values := range table.Values {
		if states[i] == state.Retired && !graph.Known(graph.Latest(values)) {
			continue
		}
		head.Complete = min(head.Complete, graph.PendingFrom(c.Grid, series[i], values, table.Axis))
		if values != nil {
			columns = append(columns, i)
			factor := graph.FactorInto(graph.Describe(c.Grid, series[i]), usual)
			if graph.Scale(values, factor); math.IsNaN(factor) {
				head.Unlike = append(head.Unlike, series[i].Host)
			}
		}
		rows, head.Hosts, head.States = append(rows, values), append(head.Hosts, series[i].Host), append(head.States, states[i])
	}
	head.sumUp(rows)
	if stacked {
		shares, err := table.Presence(c.Context(), c.Grid, columns)
		if err != nil {
			return nil, err
		}
		head.Presence = map[string]graph.Numbers{}
		for series, share := range shares {
			head.Presence[series.Host] = share
		}
	}

	body := graph.AppendOpen(make([]byte, 0, size), head, "values")
	body = graph.AppendList(body, rows, func(out []byte, values []float64) []byte {
		return graph.AppendList(out, values, func(out []byte, value float64) []byte { return graph.AppendRounded(out, value, matrixDigits) })
	})
	return endpoint.JSON(append(body, '}')), c.Context().Err()
}

// matrixHosts lists a cluster's hosts that match, with those that may have retired during the window.
func matrixHosts(c *endpoint.Call, cluster *model.Cluster, metric string, patterns param.Hosts, window param.Window) (series []model.Series, states []state.State) {
	elsewhere, abroad := state.Abroad(c.Grid, cluster.Name)
	for known := range c.Grid.KnownHosts(cluster.Name) {
		condition := state.Retired
		if host := cluster.Host(known.Name); host != nil && abroad {
			condition = elsewhere
		} else if host != nil {
			condition, _ = state.Of(cluster, host)
		} else if graph.RetiredBefore(known, window.From) {
			continue
		}
		if c.Context().Err() == nil && patterns.Match(known.Name) {
			series, states = append(series, model.Series{Cluster: cluster.Name, Host: known.Name, Metric: metric}), append(states, condition)
		}
	}
	return series, states
}

func (h *matrixHead) sumUp(rows [][]float64) {
	extremes := make([]float64, 0, 2*len(rows))
	for _, values := range rows {
		low, high := graph.Extent(values)
		extremes = append(extremes, low, high)
	}
	low, high := graph.Extent(extremes)
	h.Min, h.Max = graph.Number(low), graph.Number(high)
	h.Outlier = rank.Outliers(rows, h.Count)
	for i, score := range h.Outlier {
		h.Outlier[i] = math.Round(100*score) / 100
	}
}
