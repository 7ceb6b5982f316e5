package web

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/ganglion/ganglion/internal/model"
)

// catalogEntry is one metric name in a cluster.
type catalogEntry struct {
	*model.Descriptor
	hosts     int
	firstHost string
	stored    bool // no host reports it now
}

// catalogs lists each cluster's metrics, once for each poll.
type catalogs struct {
	mu sync.Mutex
	// The keys are weak, so that no old snapshot is kept alive.
	lists map[weak.Pointer[model.Cluster]]func() []catalogEntry
}

// of returns a cluster's metrics by name. The list is shared.
func (c *catalogs) of(cluster *model.Cluster) []catalogEntry {
	key := weak.Make(cluster)
	c.mu.Lock()
	list := c.lists[key]
	if list == nil {
		if c.lists == nil {
			c.lists = map[weak.Pointer[model.Cluster]]func() []catalogEntry{}
		}
		runtime.AddCleanup(cluster, c.forget, key)
		list = sync.OnceValue(func() []catalogEntry { return listMetrics(key.Value()) })
		c.lists[key] = list
	}
	c.mu.Unlock()
	defer runtime.KeepAlive(cluster)
	return list()
}

func (c *catalogs) forget(key weak.Pointer[model.Cluster]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.lists, key)
}

// known returns a cluster's metrics by name, with those that only history has.
func (c *catalogs) known(grid *model.Grid, cluster string) []catalogEntry {
	var live []catalogEntry
	if reported := grid.Cluster(cluster); reported != nil {
		live = c.of(reported)
	}
	entries := slices.Clip(live)
	for _, metric := range grid.StoredCluster(cluster).Metrics {
		if _, reported := findEntry(live, metric.Name); !reported {
			entries = append(entries, catalogEntry{metric.Descriptor, metric.Hosts, metric.FirstHost, true})
		}
	}
	if len(entries) > len(live) {
		slices.SortFunc(entries, func(a, b catalogEntry) int { return cmp.Compare(a.Name, b.Name) })
	}
	return entries
}

func findEntry(entries []catalogEntry, name string) (catalogEntry, bool) {
	i, found := slices.BinarySearchFunc(entries, name, func(entry catalogEntry, name string) int { return cmp.Compare(entry.Name, name) })
	if !found {
		return catalogEntry{}, false
	}
	return entries[i], true
}

func listMetrics(cluster *model.Cluster) []catalogEntry {
	var entries []catalogEntry
	byName := map[string]int{}
	// Most hosts list the same descriptors in the same order, which spares the map.
	var lastAt []int
	for _, host := range cluster.Hosts {
		for i, metric := range host.Metrics {
			if i == len(lastAt) {
				lastAt = append(lastAt, 0)
			}
			if len(entries) == 0 || entries[lastAt[i]].Descriptor != metric.Descriptor {
				at, known := byName[metric.Name]
				if !known {
					at, byName[metric.Name] = len(entries), len(entries)
					entries = append(entries, catalogEntry{Descriptor: metric.Descriptor, firstHost: host.Name})
				}
				lastAt[i] = at
			}
			entries[lastAt[i]].hosts++
		}
	}
	slices.SortFunc(entries, func(a, b catalogEntry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}
