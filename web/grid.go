package web

import (
	"math"
	"net/url"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
)

type totals struct {
	Up          int          `json:"up"`
	Down        int          `json:"down"`
	CPUs        graph.Number `json:"cpus"`
	LoadOne     graph.Number `json:"load_one"`
	LoadFive    graph.Number `json:"load_five"`
	LoadFifteen graph.Number `json:"load_fifteen"`
	CPUPercent  graph.Number `json:"cpu_percent"`
	MemTotal    graph.Number `json:"mem_total"`
	MemUsed     graph.Number `json:"mem_used"`
	BytesIn     graph.Number `json:"bytes_in"`
	BytesOut    graph.Number `json:"bytes_out"`
}

func totalsOf(summary model.Summary) totals {
	sum := func(name string) graph.Number {
		if metric, ok := summary.Metric(name); ok {
			if value, hosts := metric.History(); hosts > 0 {
				return graph.Number(value)
			}
		}
		return graph.Number(math.NaN())
	}
	used := sum("mem_total") - sum("mem_free")
	for _, name := range graph.Reclaimable() {
		if part := sum(name); part > 0 {
			used -= part
		}
	}
	idle, _ := summary.Metric("cpu_idle")
	return totals{
		Up: summary.Up, Down: summary.Down, CPUs: sum("cpu_num"),
		LoadOne: sum("load_one"), LoadFive: sum("load_five"), LoadFifteen: sum("load_fifteen"),
		CPUPercent: 100 - sum("cpu_idle")/graph.Number(idle.Num),
		MemTotal:   sum("mem_total") * 1024, MemUsed: max(used, 0) * 1024,
		BytesIn: sum("bytes_in"), BytesOut: sum("bytes_out"),
	}
}

type card struct {
	Name      string `json:"name"`
	Source    string `json:"source"`
	Reachable bool   `json:"reachable"`
	Polled    int64  `json:"polled"`
	Step      int64  `json:"step"`
	URL       string `json:"url"`
	Totals    totals `json:"totals"`
}

func cardOf(name, link string, origin model.Origin, summary model.Summary) card {
	if !origin.Reachable {
		summary.Metrics = nil
	}
	// The address comes from the network, and must not be a script.
	if parsed, err := url.Parse(link); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		link = ""
	}
	return card{name, origin.Source, origin.Reachable, origin.Polled, origin.Step, link, totalsOf(summary)}
}

func (s *Server) grid(c *endpoint.Call) (any, error) {
	clusters, grids := []card{}, []card{}
	for _, cluster := range c.Grid.Clusters {
		clusters = append(clusters, cardOf(cluster.Name, cluster.URL, cluster.Origin, cluster.Summary))
	}
	for _, child := range c.Grid.Grids {
		grids = append(grids, cardOf(child.Name, child.Authority, child.Origin, child.Summary))
	}
	status := s.options.Status(c.Context())
	return struct {
		Name     string    `json:"name"`
		Time     int64     `json:"time"`
		Ready    bool      `json:"ready"`
		Totals   totals    `json:"totals"`
		Problems []problem `json:"problems"`
		Clusters []card    `json:"clusters"`
		Grids    []card    `json:"grids"`
		Sources  int       `json:"sources"`
		Reports  []string  `json:"reports"`
	}{
		c.Grid.Name, c.Now.Unix(), status.Ready, totalsOf(c.Grid.Summary), gridProblems(c.Grid, status),
		clusters, grids, len(c.Grid.Sources), s.pages.Reports("", ""),
	}, nil
}

// moment is a time that is null when it is 0.
func moment(seconds int64) *int64 {
	if seconds == 0 {
		return nil
	}
	return &seconds
}

// orEmpty makes a list that has no items [] and not null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
