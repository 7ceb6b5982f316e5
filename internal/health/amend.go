package health

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/model"
)

// Amendments are what a Judge knows of hosts beyond what their sources list. They
// are immutable, and let every page show the hosts that the verdicts count.
type Amendments []*amendment

type amendment struct {
	cluster, source string
	polled          bool       // in this run
	retired         []string   // listed, but not to be shown once they are down
	unlisted        []Host     // expected, but not listed
	removals        *amendment // with only the retired, or nil if there are none
	// applied keeps an amended cluster's pointer for as long as the original's stays.
	applied atomic.Pointer[[2]*model.Cluster]
}

// Amendments returns those of the last Observe.
func (j *Judge) Amendments() (all Amendments) {
	for _, c := range j.order {
		if c.roster.amendment == nil {
			c.roster.amendment = c.amendment()
		}
		if a := c.roster.amendment; !a.polled || len(a.retired)+len(a.unlisted) > 0 {
			all = append(all, a)
		}
	}
	return all
}

func (c *cluster) amendment() *amendment {
	a := &amendment{cluster: c.name, source: c.source, polled: c.snapshot != nil}
	for _, h := range c.roster.hosts {
		switch {
		case h.retired:
			a.retired = append(a.retired, h.Name)
		case !a.polled || h.missing.on && h.State == Down:
			a.unlisted = append(a.unlisted, Host{Name: h.Name, Since: h.heard})
		}
	}
	if a.polled && a.retired != nil {
		a.removals = &amendment{cluster: a.cluster, polled: true, retired: a.retired}
	}
	return a
}

// Removals returns the amendments that only leave out retired hosts.
func (all Amendments) Removals() (removals Amendments) {
	for _, a := range all {
		if a.removals != nil {
			removals = append(removals, a.removals)
		}
	}
	return removals
}

// Apply returns the grid without retired hosts, and with the hosts and clusters
// that are expected but that no source lists.
func (all Amendments) Apply(grid *model.Grid) *model.Grid {
	if len(all) == 0 {
		return grid
	}
	amended := *grid
	amended.Clusters = slices.Clone(grid.Clusters)
	for _, a := range all {
		at, listed := slices.BinarySearchFunc(amended.Clusters, a.cluster, func(c *model.Cluster, name string) int { return cmp.Compare(c.Name, name) })
		if listed && a.polled {
			original := amended.Clusters[at]
			if amended.Clusters[at] = a.apply(original, *original); original.Reachable {
				amended.Summary.Down += amended.Clusters[at].Summary.Down - original.Summary.Down
			}
		} else if !listed && grid.Child(a.cluster) == nil && unpolled(grid, a.source) == SourceDown {
			amended.Clusters = slices.Insert(amended.Clusters, at, a.apply(nil, a.remembered(grid)))
		}
	}
	return &amended
}

// remembered stands in for a cluster whose source has not answered since gmetad started.
func (a *amendment) remembered(grid *model.Grid) model.Cluster {
	cluster := model.Cluster{Name: a.cluster, Origin: model.Origin{Source: a.source}}
	for _, source := range grid.Sources {
		if source.Label == a.source {
			cluster.Step, cluster.Polled = source.Step, cmp.Or(source.Polled, source.PolledBeforeStart)
		}
	}
	return cluster
}

// apply amends a cluster. The original is nil if no source lists it.
func (a *amendment) apply(original *model.Cluster, listed model.Cluster) *model.Cluster {
	if pair := a.applied.Load(); pair != nil && pair[0] == original {
		return pair[1]
	}
	cluster := listed
	cluster.Hosts = slices.DeleteFunc(slices.Clone(cluster.Hosts), func(host *model.Host) bool {
		_, retired := slices.BinarySearch(a.retired, host.Name)
		return retired && !host.Up
	})
	for _, host := range a.unlisted {
		if listed.Host(host.Name) == nil {
			cluster.Hosts = append(cluster.Hosts, &model.Host{Name: host.Name, Heard: host.Since, Location: model.Unspecified})
		}
	}
	slices.SortFunc(cluster.Hosts, func(x, y *model.Host) int { return cmp.Compare(x.Name, y.Name) })
	if original == nil { // nothing says that they are down
		cluster.Summary.Up = len(cluster.Hosts)
	} else {
		cluster.Summary.Down += len(cluster.Hosts) - len(listed.Hosts)
	}
	a.applied.Store(&[2]*model.Cluster{original, &cluster})
	return &cluster
}
