package model

import (
	"iter"
	"slices"
	"strings"
)

// StoredCluster is the history of a cluster that no source reports any more:
// retired hosts, and the metrics that live hosts have stopped sending.
type StoredCluster struct {
	Name    string
	Hosts   []*StoredHost  // sorted by name
	Metrics []StoredMetric // all that the hosts have, sorted by name
}

// StoredHost is a host with history that it does not report now.
type StoredHost struct {
	Name  string
	Heard int64 // when a host that no source lists was last heard; 0 if that is not known
	// Metrics are sorted by name, and hosts share the list.
	Metrics []*Descriptor
}

// StoredMetric is one name among the metrics of a StoredCluster.
type StoredMetric struct {
	*Descriptor
	Hosts     int
	FirstHost string
}

// NameOnly describes a metric of which nothing is known but that it has history.
func NameOnly(name string) *Descriptor {
	return &Descriptor{Name: name, Type: "double", Slope: SlopeBoth, Provisional: true}
}

// StoredCluster returns what only history knows of a cluster, which may be nothing.
func (g *Grid) StoredCluster(name string) *StoredCluster {
	if cluster := findSorted(g.Stored, name, func(c *StoredCluster) string { return c.Name }); cluster != nil {
		return cluster
	}
	return &StoredCluster{Name: name}
}

// Host returns the named host, or nil.
func (c *StoredCluster) Host(name string) *StoredHost {
	return findSorted(c.Hosts, name, func(h *StoredHost) string { return h.Name })
}

func (h *StoredHost) index(metric string) (int, bool) {
	return slices.BinarySearchFunc(h.Metrics, metric, func(d *Descriptor, name string) int { return strings.Compare(d.Name, name) })
}

// StoredDescriptor describes a series that is no longer reported, or returns nil if only
// its name is known. A sum takes the descriptor of one of its hosts.
func (g *Grid) StoredDescriptor(series Series) *Descriptor {
	clusters := g.Stored
	if series.Cluster != "" {
		clusters = []*StoredCluster{g.StoredCluster(series.Cluster)}
	}
	for _, cluster := range clusters {
		if host := cluster.Host(series.Host); host != nil {
			if i, ok := host.index(series.Metric); ok && !host.Metrics[i].Provisional {
				return host.Metrics[i]
			}
		}
		if i, ok := slices.BinarySearchFunc(cluster.Metrics, series.Metric, func(m StoredMetric, name string) int { return strings.Compare(m.Name, name) }); ok && !cluster.Metrics[i].Provisional {
			return cluster.Metrics[i].Descriptor
		}
	}
	return nil
}

// KnownClusters lists the clusters that are reported or have history, sorted.
func (g *Grid) KnownClusters() []string {
	names := make([]string, 0, len(g.Clusters)+len(g.Stored))
	for _, cluster := range g.Clusters {
		names = append(names, cluster.Name)
	}
	for _, cluster := range g.Stored {
		names = append(names, cluster.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// KnownHost is a host that a source lists, or that has history, or both.
type KnownHost struct {
	Name   string
	Live   *Host       // nil if it is retired
	Stored *StoredHost // nil if it reports all that it has history of
}

// KnownHosts lists the hosts of a cluster by name, retired ones included.
func (g *Grid) KnownHosts(cluster string) iter.Seq[KnownHost] {
	return func(yield func(KnownHost) bool) {
		var live []*Host
		if c := g.Cluster(cluster); c != nil {
			live = c.Hosts
		}
		for stored := g.StoredCluster(cluster).Hosts; len(live)+len(stored) > 0; {
			var host KnownHost
			if len(live) > 0 && (len(stored) == 0 || live[0].Name <= stored[0].Name) {
				host.Name, host.Live, live = live[0].Name, live[0], live[1:]
			}
			if len(stored) > 0 && (host.Live == nil || host.Name == stored[0].Name) {
				host.Name, host.Stored, stored = stored[0].Name, stored[0], stored[1:]
			}
			if !yield(host) {
				return
			}
		}
	}
}

// Count is the most metrics that Metrics lists.
func (h KnownHost) Count() (count int) {
	if h.Live != nil {
		count = len(h.Live.Metrics)
	}
	if h.Stored != nil {
		count += len(h.Stored.Metrics)
	}
	return count
}

// Metrics lists each name once: those that the host reports, then those that
// only history has, whose Value is empty.
func (h KnownHost) Metrics() iter.Seq[Metric] {
	return func(yield func(Metric) bool) {
		var stored []*Descriptor
		if h.Stored != nil {
			stored = h.Stored.Metrics
		}
		// The stored list may be a few polls old, so a metric can be in both.
		back := make([]bool, len(stored))
		if h.Live != nil {
			for _, metric := range h.Live.Metrics {
				if !yield(metric) {
					return
				}
				if len(stored) > 0 {
					if i, ok := h.Stored.index(metric.Name); ok {
						back[i] = true
					}
				}
			}
		}
		for i, descriptor := range stored {
			if !back[i] && !yield(Metric{Descriptor: descriptor}) {
				return
			}
		}
	}
}

// Spelling returns the names of a cluster and host as the grid spells them, for
// names that may be in another letter case. A name that it lacks stays as it is.
func (g *Grid) Spelling(cluster, host string) (string, string) {
	if cluster != "" && g.Cluster(cluster) == nil && g.Child(cluster) == nil {
		known := g.KnownClusters()
		if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, cluster) }); i >= 0 && !slices.Contains(known, cluster) {
			cluster = known[i]
		}
	}
	if live := g.Cluster(cluster); host == "" || live != nil && live.Host(host) != nil || g.StoredCluster(cluster).Host(host) != nil {
		return cluster, host
	}
	for known := range g.KnownHosts(cluster) {
		if strings.EqualFold(known.Name, host) {
			return cluster, known.Name
		}
	}
	return cluster, host
}
