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
	passedOn                  bool // by a child gmetad, which repeats it until it polls again
}

// report is what one poll says of one cluster or child grid: its hosts, and the
// summaries of what it lists no hosts for.
type report struct {
	heading
	hosts     []*model.Host
	summaries []relayedSummary
	// silent means that the child gmetad which lists it can no longer reach it.
	silent  bool
	awaited map[string]bool // the metrics whose sums the child has as unknown
}

// relayedSummary is a summary that another gmetad made.
type relayedSummary struct {
	model.Summary
	path      string // within the report
	localTime int64
}

// reportsIn splits a document into reports with distinct names.
func reportsIn(document *gxml.Document, flatten bool, now int64) []report {
	var reports []report
	byName := map[string]int{}
	add := func(h heading) *report {
		h.Name = cmp.Or(h.Name, model.Unspecified) // No name stands for the whole grid.
		if _, repeated := byName[h.Name]; !repeated {
			byName[h.Name], reports = len(reports), append(reports, report{heading: h, awaited: map[string]bool{}})
		}
		return &reports[byName[h.Name]]
	}

	var walk func(grid *model.Grid)
	walk = func(grid *model.Grid) {
		for _, c := range grid.Clusters {
			r := add(heading{c.Name, c.Owner, c.LatLong, c.URL, c.LocalTime, false, grid != &document.Root})
			if r.passedOn {
				rejudge(c, now)
			}
			r.silent = r.silent || c.Silent > 0
			r.addCluster("", c)
		}
		for _, child := range grid.Grids {
			if flatten {
				walk(child)
			} else {
				add(heading{Name: child.Name, URL: child.Authority, LocalTime: child.LocalTime, isGrid: true}).addGrid("", child, now)
			}
		}
	}
	walk(&document.Root)
	return reports
}

// addGrid takes everything in a child grid, however deep.
func (r *report) addGrid(path string, grid *model.Grid, now int64) {
	if grid.Silent > 0 {
		r.await(grid.Silent, grid.Summary, nil)
		return
	}
	if grid.Summary.Up+grid.Summary.Down > 0 { // It already covers whatever the grid also lists.
		r.summaries = append(r.summaries, relayedSummary{grid.Summary, path, grid.LocalTime})
		return
	}
	for _, cluster := range grid.Clusters {
		if rejudge(cluster, now); cluster.Silent > 0 {
			r.await(cluster.Silent, cluster.Summary, cluster.Hosts)
		} else {
			r.addCluster(path+cluster.Name+"/", cluster)
		}
	}
	for _, child := range grid.Grids {
		r.addGrid(path+child.Name+"/", child, now)
	}
}

// addCluster puts the path before the names of hosts, which need not differ between clusters.
func (r *report) addCluster(path string, cluster *model.Cluster) {
	if len(cluster.Hosts) == 0 {
		r.summaries = append(r.summaries, relayedSummary{cluster.Summary, path, cluster.LocalTime})
	}
	for _, name := range cluster.Summary.Awaited {
		r.awaited[name] = true
	}
	for _, host := range cluster.Hosts {
		host.Name = path + host.Name
	}
	r.hosts = append(r.hosts, cluster.Hosts...)
}

func countHosts(hosts []*model.Host) (up, down int) {
	for _, host := range hosts {
		if host.Up {
			up++
		}
	}
	return up, len(hosts) - up
}
