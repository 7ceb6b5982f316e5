// Package model is the vocabulary that Ganglion's parts share: a grid holds
// clusters, which hold hosts, which hold metrics. It does no I/O.
//
// Times are Unix seconds, and text is UTF-8. gmetad publishes a Grid as an
// immutable snapshot: a poll builds a new Cluster and swaps it in, so readers
// take no lock and must change nothing. A Cluster that was not polled again
// keeps its pointer, which makes the pointer a good cache key.
package model

import (
	"iter"
	"slices"
	"strings"
)

// Unspecified is Ganglia's word for text that nobody configured.
const Unspecified = "unspecified"

// Grid is a gmetad's view: its clusters, and the child grids that it polls.
type Grid struct {
	Name      string
	Authority string // the URL of the grid's own frontend
	LocalTime int64
	Clusters  []*Cluster // sorted by name; a child grid has none
	Grids     []*Grid    // sorted by name; each holds only its Summary
	Summary   Summary    // over what is reachable
	Origin               // set on child grids only
	Sources   []Source   // set on the top grid only, in configuration order
	// Authorities are those of every gmetad that a child grid merges, as when several have one name.
	Authorities []string
	// Stored is what only history knows, sorted by name. It is set for the frontend alone.
	Stored []*StoredCluster
}

// Cluster is the hosts that one gmond reports.
type Cluster struct {
	Name      string
	Owner     string
	LatLong   string
	URL       string
	LocalTime int64   // the reporting gmond's clock at the poll
	Hosts     []*Host // sorted by name
	Summary   Summary
	Origin
}

// Origin says where a cluster or child grid came from, and how fresh it is.
type Origin struct {
	Source string // the data_source label
	Step   int64  // seconds between polls
	Polled int64  // the last poll that succeeded, on our clock
	// Sampled is the time under which that poll's values are kept in history:
	// the source's clock while it is believable, and otherwise ours.
	Sampled int64
	// Reachable is false once a poll fails or no longer lists it. The data are
	// then the last that were seen.
	Reachable bool
	// Relayed means that a child gmetad polls it, so its source may answer while it does not.
	Relayed bool
	// Silent is the seconds for which, as a child gmetad's XML says, it has not answered that child.
	Silent int64
}

// Source is the condition of one data_source.
type Source struct {
	Label     string
	Addresses []string // failover copies, in configuration order
	Address   string   // the one that answered last
	Linked    string   // the cluster or grid, if it is no data_source but comes by the link
	Step      int64
	Reachable bool
	Since     int64 // when Reachable last changed; 0 before the first poll ends
	Polled    int64 // the last poll that succeeded
	// PolledBeforeStart is about when it last answered an earlier run of gmetad, or 0.
	PolledBeforeStart int64
	Seconds           float64 // how long that poll took
	Error             string  // why the last poll failed
	// Warnings are what the last good poll had to skip or correct, in words.
	Warnings []string
	// Unwatched are the hosts, by cluster, that only its other Addresses list.
	Unwatched map[string][]string
}

// Part is what a cluster and a child grid have in common.
type Part struct {
	Name    string
	Summary Summary
	Origin
}

// Parts lists the grid's clusters, and then its child grids.
func (g *Grid) Parts() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for _, cluster := range g.Clusters {
			if !yield(Part{cluster.Name, cluster.Summary, cluster.Origin}) {
				return
			}
		}
		for _, child := range g.Grids {
			if !yield(Part{child.Name, child.Summary, child.Origin}) {
				return
			}
		}
	}
}

// Cluster returns the named cluster, or nil.
func (g *Grid) Cluster(name string) *Cluster {
	return findSorted(g.Clusters, name, func(c *Cluster) string { return c.Name })
}

// Child returns the named child grid, or nil.
func (g *Grid) Child(name string) *Grid {
	return findSorted(g.Grids, name, func(child *Grid) string { return child.Name })
}

// Host returns the named host, or nil.
func (c *Cluster) Host(name string) *Host {
	return findSorted(c.Hosts, name, func(h *Host) string { return h.Name })
}

func findSorted[T any](items []*T, name string, nameOf func(*T) string) *T {
	i, found := slices.BinarySearchFunc(items, name, func(item *T, name string) int {
		return strings.Compare(nameOf(item), name)
	})
	if !found {
		return nil
	}
	return items[i]
}

// Footprint is about how many bytes the snapshot keeps alive once polls have replaced it.
func (g *Grid) Footprint() int64 {
	bytes := g.Summary.footprint()
	for part := range g.Parts() {
		bytes += part.Summary.footprint()
	}
	for _, cluster := range g.Clusters {
		for _, host := range cluster.Hosts {
			bytes += host.Footprint()
		}
	}
	return bytes
}
