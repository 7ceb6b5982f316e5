package web

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/version"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/jsonfile"
)

func (s *Server) status(c *endpoint.Call) (any, error) {
	status := s.options.Status(c.Context())
	troubles, stats, sources, agents := []any{}, []any{}, []any{}, []any{}
	for _, trouble := range status.Troubles {
		troubles = append(troubles, map[string]any{"part": trouble.Part, "message": trouble.Message, "since": moment(trouble.Since)})
	}
	for _, stat := range status.Stats {
		stats = append(stats, map[string]any{"name": stat.Name, "help": stat.Help, "units": stat.Units, "counter": stat.Counter, "value": graph.Number(stat.Value)})
	}
	for _, source := range c.Grid.Sources {
		sources = append(sources, map[string]any{
			"label": source.Label, "addresses": orEmpty(source.Addresses), "address": source.Address, "step": source.Step,
			"reachable": source.Reachable, "since": moment(source.Since), "polled": moment(source.Polled),
			"seconds": source.Seconds, "error": source.Error, "warnings": orEmpty(source.Warnings),
		})
	}
	for _, cluster := range c.Grid.Clusters {
		if metrics := agentMetrics(cluster); len(metrics) > 0 {
			agents = append(agents, map[string]any{"cluster": cluster.Name, "metrics": metrics})
		}
	}
	disk := status.Disk
	if disk != nil {
		disk = new(*disk)
		disk.Clusters, disk.Hosts, disk.Disks = orEmpty(disk.Clusters), orEmpty(disk.Hosts), orEmpty(disk.Disks)
	}
	return map[string]any{
		"version": version.Number, "time": c.Now.Unix(), "started": status.Started, "ready": status.Ready, "disk": disk,
		"troubles": troubles, "stats": stats, "sources": sources, "agents": agents, "broken": s.brokenFiles(c.Context()),
	}, nil
}

func (s *Server) brokenFiles(ctx context.Context) []jsonfile.Broken {
	_, views := s.views.List(ctx)
	_, reports := s.graphs.Reports.List()
	_, events := s.events.Between(ctx, math.MaxInt64, 0)
	return orEmpty(slices.Concat(views, reports, events, s.pages.Broken(ctx)))
}

type agentMetric struct {
	Name    string       `json:"name"`
	Title   string       `json:"title"`
	Units   string       `json:"units"`
	Counter bool         `json:"counter"`
	Hosts   int          `json:"hosts"`
	Sum     graph.Number `json:"sum"`
	Max     float64      `json:"max"`
	MaxHost string       `json:"max_host"`
}

// agentMetrics sums up what a cluster's gmonds report about themselves.
func agentMetrics(cluster *model.Cluster) []*agentMetric {
	if !cluster.Reachable {
		return nil
	}
	byName := map[string]*agentMetric{}
	for _, host := range cluster.Hosts {
		for _, metric := range host.Current() {
			if !strings.HasPrefix(metric.Name, state.AgentPrefix) {
				continue
			}
			value, ok := metric.Number()
			if !ok {
				continue
			}
			total := byName[metric.Name]
			if total == nil {
				total = &agentMetric{Name: metric.Name, Title: metric.Lookup("TITLE"), Units: strings.TrimSpace(metric.Units), Counter: metric.Slope.IsRate()}
				byName[metric.Name] = total
			}
			total.Sum += graph.Number(value)
			if total.Hosts++; total.Hosts == 1 || value > total.Max {
				total.Max, total.MaxHost = value, host.Name
			}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *agentMetric) int { return strings.Compare(a.Name, b.Name) })
}
