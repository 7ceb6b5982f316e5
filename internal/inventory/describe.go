package inventory

import (
	"maps"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// describe returns what the cluster has history of, and does not report.
func (c *cluster) describe(name string) *model.StoredCluster {
	hosts := slices.SortedFunc(maps.Values(c.hosts), func(a, b *host) int { return strings.Compare(a.name, b.name) })
	stored, peers := &model.StoredCluster{Name: name}, describedBy(hosts)
	var lists []*sharedList // in the order of their first hosts
	byList := map[*list]*sharedList{}
	for _, h := range hosts {
		if h.live && h.departed == nil {
			continue
		}
		shared := byList[h.departed]
		if shared == nil {
			shared = &sharedList{metrics: borrowing(h.departed.all(), peers), firstHost: h.name}
			byList[h.departed], lists = shared, append(lists, shared)
		}
		shared.hosts++
		stored.Hosts = append(stored.Hosts, &model.StoredHost{Name: h.name, Heard: h.heard, Metrics: shared.metrics})
	}

	byName := map[string]model.StoredMetric{}
	for _, shared := range lists {
		for _, descriptor := range shared.metrics {
			metric, listed := byName[descriptor.Name]
			if !listed {
				metric = model.StoredMetric{Descriptor: descriptor, FirstHost: shared.firstHost}
			}
			metric.Hosts += shared.hosts
			byName[descriptor.Name] = metric
		}
	}
	stored.Metrics = slices.SortedFunc(maps.Values(byName), func(a, b model.StoredMetric) int { return strings.Compare(a.Name, b.Name) })
	return stored
}

type sharedList struct {
	metrics   []*model.Descriptor
	hosts     int
	firstHost string
}

// describedBy returns each metric's descriptor on the first host that has one.
func describedBy(hosts []*host) map[string]*model.Descriptor {
	descriptors, seen := map[string]*model.Descriptor{}, map[*list]bool{}
	for _, h := range hosts {
		if seen[h.known] {
			continue
		}
		seen[h.known] = true
		for _, descriptor := range h.known.all() {
			if !descriptor.Provisional && descriptors[descriptor.Name] == nil {
				descriptors[descriptor.Name] = descriptor
			}
		}
	}
	return descriptors
}

// borrowing gives history that was never seen live, as in a migrated tree, the units of its peers.
func borrowing(metrics []*model.Descriptor, peers map[string]*model.Descriptor) []*model.Descriptor {
	metrics = slices.Clone(metrics)
	for i, descriptor := range metrics {
		if peer := peers[descriptor.Name]; descriptor.Provisional && peer != nil {
			metrics[i] = peer
		}
	}
	return metrics
}
