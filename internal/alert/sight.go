package alert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// sight is what health last said, and the grid that it said it of. The engine's lock guards it.
type sight struct {
	grid   *model.Grid
	report health.Report
	folded map[string]map[string]*health.Host // by cluster and name in lower case, as far as needed
}

// nodes returns the verdict on a cluster's hosts, or nil.
func (s *sight) nodes(cluster string) *health.Nodes {
	at, found := slices.BinarySearchFunc(s.report.Nodes, cluster, func(n health.Nodes, name string) int { return cmp.Compare(n.Cluster, name) })
	if !found {
		return nil
	}
	return &s.report.Nodes[at]
}

// host finds a host in any letter case, since history may keep names in lower case. It is nil if health expects none such.
func (s *sight) host(cluster, name string) *health.Host {
	nodes := s.nodes(cluster)
	if nodes == nil || name == "" {
		return nil
	}
	if at, found := slices.BinarySearchFunc(nodes.Hosts, name, func(h health.Host, name string) int { return cmp.Compare(h.Name, name) }); found {
		return &nodes.Hosts[at]
	}
	if s.folded == nil {
		s.folded = map[string]map[string]*health.Host{}
	}
	if s.folded[cluster] == nil {
		s.folded[cluster] = make(map[string]*health.Host, len(nodes.Hosts))
		for i, host := range nodes.Hosts {
			s.folded[cluster][strings.ToLower(host.Name)] = &nodes.Hosts[i]
		}
	}
	return s.folded[cluster][strings.ToLower(name)]
}

// polled returns the last poll's word on a host, or nil.
func (s *sight) polled(cluster, name string) *model.Host {
	if host, c := s.host(cluster, name), s.grid.Cluster(cluster); host != nil && c != nil {
		return c.Host(host.Name)
	}
	return nil
}

// blind reports whether none of a cluster's hosts can be seen.
func blind(nodes *health.Nodes) bool { return nodes.Up == nil || *nodes.Up == 0 }

// sourceOf returns the label of the source that a cluster, child grid or silent source is known by.
func (s *sight) sourceOf(cluster string) string {
	if c := s.grid.Cluster(cluster); c != nil {
		return c.Source
	}
	if child := s.grid.Child(cluster); child != nil {
		return child.Source
	}
	if s.source(cluster) != nil {
		return cluster
	}
	return ""
}

func (s *sight) source(label string) *model.Source {
	if at := slices.IndexFunc(s.grid.Sources, func(source model.Source) bool { return source.Label == label }); at >= 0 {
		return &s.grid.Sources[at]
	}
	return nil
}

// lacksSource reports whether some source does not answer.
func (s *sight) lacksSource() bool {
	return slices.ContainsFunc(s.grid.Sources, func(source model.Source) bool { return !source.Reachable })
}

// mayBeHidden reports whether something that health no longer speaks of may only be
// out of sight. If not, it has been retired or forgotten, or its source has been removed.
func (s *sight) mayBeHidden(r *record) bool {
	cluster, host := r.place()
	nodes := s.nodes(cluster)
	if nodes == nil {
		source := s.source(r.Source)
		return source != nil && !source.Reachable
	}
	// Health remembers whom it expects even while it cannot see them.
	return nodes.Up == nil && (host == "" || len(nodes.Hosts) == 0)
}

// members returns those of the store or group that a verdict's alert is about.
func (s *sight) members(r *record) (members []health.Member) {
	cluster, instance, group := r.Cluster(), r.Labels[instanceLabel], r.Labels[groupLabel]
	for _, store := range s.report.Partitions {
		for i := 0; group == "" && store.Cluster == cluster && store.Instance == instance && i < len(store.Members); i++ {
			members = append(members, store.Members[i].Member)
		}
	}
	at, found := slices.BinarySearchFunc(s.report.Raft, group, func(g health.Raft, group string) int {
		return cmp.Or(cmp.Compare(g.Cluster, cluster), cmp.Compare(g.Instance, instance), cmp.Compare(g.Group, group))
	})
	for i := 0; found && i < len(s.report.Raft[at].Members); i++ {
		members = append(members, s.report.Raft[at].Members[i].Member)
	}
	return members
}
