package aggregate

import (
	"cmp"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// heading is a CLUSTER or GRID tag.
type heading struct {
	Name, Owner, LatLong, URL string // URL is a grid's AUTHORITY
	LocalTime                 int64
	isGrid                    bool
	relayed                   bool // a child gmetad passes it on, and repeats it until it polls again
}

// report is what one poll says of one cluster or child grid: its hosts, or
// failing those, its summary.
type report struct {
	heading
	hosts   []*model.Host
	summary model.Summary
}

// reportsIn splits a document into reports with distinct names.
func reportsIn(document *gxml.Document, flatten bool) []report {
	var reports []report
	byName := map[string]int{}
	add := func(r report) {
		r.Name = cmp.Or(r.Name, model.Unspecified) // No name stands for the whole grid.
		if i, repeated := byName[r.Name]; repeated {
			reports[i].hosts = append(reports[i].hosts, r.hosts...)
			reports[i].summary = model.MergeSummaries([]model.Summary{reports[i].summary, r.summary})
			return
		}
		byName[r.Name] = len(reports)
		reports = append(reports, r)
	}

	var walk func(grid *model.Grid)
	walk = func(grid *model.Grid) {
		for _, c := range grid.Clusters {
			add(report{heading{c.Name, c.Owner, c.LatLong, c.URL, c.LocalTime, false, grid != &document.Root}, c.Hosts, c.Summary})
		}
		for _, child := range grid.Grids {
			if flatten {
				walk(child)
			} else {
				add(report{heading{Name: child.Name, URL: child.Authority, LocalTime: child.LocalTime, isGrid: true}, nil, summarizeGrid(child)})
			}
		}
	}
	walk(&document.Root)
	return reports
}

// summarizeGrid totals everything in a child grid, however deep.
func summarizeGrid(grid *model.Grid) model.Summary {
	if grid.Summary.Up+grid.Summary.Down > 0 {
		return grid.Summary // It already covers whatever the grid also lists.
	}
	var parts []model.Summary
	for _, cluster := range grid.Clusters {
		parts = append(parts, summarizeCluster(cluster))
	}
	for _, child := range grid.Grids {
		parts = append(parts, summarizeGrid(child))
	}
	return model.MergeSummaries(parts)
}

func summarizeCluster(cluster *model.Cluster) model.Summary {
	if len(cluster.Hosts) == 0 {
		return cluster.Summary
	}
	var sums totals
	for _, host := range cluster.Hosts {
		for _, metric := range host.Current() {
			if metric.Numeric() && !expired(metric, host.Heard) {
				sums.of(metric.Descriptor).add(metric)
			}
		}
	}
	summary := model.Summary{Metrics: sums.finish()}
	summary.Up, summary.Down = countHosts(cluster.Hosts)
	return summary
}

func countHosts(hosts []*model.Host) (up, down int) {
	for _, host := range hosts {
		if host.Up {
			up++
		}
	}
	return up, len(hosts) - up
}
