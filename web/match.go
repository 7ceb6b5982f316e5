package web

import (
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
)

const (
	maxMatches = 1000
	// nameBytes is what it costs to judge a metric's name, and to list it.
	nameBytes = 160
)

// holder is a host that has some of the metrics that match.
type holder struct {
	graph.HostName
	Metrics []string `json:"metrics"`
}

type matchAnswer struct {
	Hosts       []graph.HostName `json:"hosts"`
	Holders     []holder         `json:"holders"`
	Metrics     []string         `json:"metrics"`
	HostsReadAs string           `json:"hosts_read_as"`
	HostCount   int              `json:"host_count"`
	HolderCount int              `json:"holder_count"`
	MetricCount int              `json:"metric_count"`
	SeriesCount int              `json:"series_count"`
	SeriesLimit int              `json:"series_limit"`
}

func (s *Server) match(c *endpoint.Call) (any, error) {
	patterns := graph.Aggregate{Hosts: c.Query.Hosts("hreg").Among(c.Grid), Metrics: c.Query.Patterns("mreg")}
	cluster, _ := c.Grid.Spelling(c.Query.Text("c"), "")
	window := c.Window()
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	if err := patterns.Narrow(c.Context(), c.Grid, cluster, window); err != nil {
		return nil, err
	}
	answer := matchAnswer{Hosts: []graph.HostName{}, Holders: []holder{}, SeriesLimit: graph.MaxSeries, HostsReadAs: patterns.Hosts.ReadAs()}
	names := map[string]bool{}
	var refusal error
	err := patterns.Walk(c.Context(), c.Grid, cluster, func(host graph.HostName, matched []*model.Descriptor) bool {
		answer.add(host, matched)
		before := len(names)
		for _, metric := range matched {
			names[metric.Name] = true
		}
		refusal = memory.Reserve(c.Context(), (len(names)-before)*nameBytes)
		return refusal == nil
	})
	if refusal != nil {
		return nil, refusal
	}
	answer.Metrics, answer.MetricCount = orEmpty(slices.Sorted(maps.Keys(names))[:min(len(names), maxMatches)]), len(names)
	return answer, err
}

func (a *matchAnswer) add(host graph.HostName, matched []*model.Descriptor) {
	if a.HostCount++; a.HostCount <= maxMatches {
		a.Hosts = append(a.Hosts, host)
	}
	if len(matched) == 0 {
		return
	}
	if a.HolderCount++; a.HolderCount <= maxMatches {
		names := []string{}
		for _, metric := range matched[:min(len(matched), max(graph.MaxSeries-a.SeriesCount, 0))] {
			names = append(names, metric.Name)
		}
		slices.Sort(names)
		a.Holders = append(a.Holders, holder{host, names})
	}
	a.SeriesCount += len(matched)
}
