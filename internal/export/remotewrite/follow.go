package remotewrite

import (
	"math"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// follow writes what only a snapshot shows: how many hosts are up, and which hosts
// and clusters have stopped. A poll reaches us before it reaches the snapshot, so
// one that is older than a series' last sample says nothing of that series.
func (s *series) follow(grid *model.Grid) {
	for name, c := range s.clusters {
		origin, summary, hosts, present := find(grid, name)
		if origin == c.followed {
			continue
		}
		c.followed, c.step = origin, origin.Step
		asOf, authority := origin.Sampled, grid.Authority
		if child := grid.Child(name); child != nil && name == s.grid {
			c.namesake, authority = true, child.Authority
		} else if present {
			c.namesake = false
		}
		if !present {
			asOf = math.MaxInt64
			delete(s.clusters, name)
		}
		if !origin.Reachable {
			hosts = nil
		}
		s.endHosts(name, c, hosts, asOf)
		if origin.Reachable {
			s.count(name, c, authority, summary, asOf)
		} else if c.summary.time <= asOf {
			s.endSummary(name, c)
		}
	}
}

// find returns what a grid holds of a cluster or child grid.
func find(grid *model.Grid, name string) (_ model.Origin, _ model.Summary, _ []*model.Host, present bool) {
	if c := grid.Cluster(name); c != nil {
		return c.Origin, c.Summary, c.Hosts, true
	}
	if child := grid.Child(name); child != nil {
		return child.Origin, child.Summary, nil, true
	}
	return model.Origin{}, model.Summary{}, nil, false
}

// endHosts ends the series of the hosts that are not among those with current metrics.
func (s *series) endHosts(name string, c *cluster, hosts []*model.Host, asOf int64) {
	live := make(map[string]bool, len(hosts))
	for _, host := range hosts {
		live[export.HostLabel(host.Name, s.foldHostCase)] = len(host.Current()) > 0
	}
	var begun int64
	for host, last := range c.hosts {
		if live[host] || last.time > asOf {
			continue
		}
		if last.time != begun {
			s.end()
			s.begin(s.grid, name, last.time*1000+markerDelay)
			begun = last.time
		}
		for _, metric := range last.items {
			if stored(metric) {
				s.endMetric(host, metric)
			}
		}
		delete(c.hosts, host)
	}
	s.end()
}

func (s *series) count(name string, c *cluster, authority string, summary model.Summary, time int64) {
	if repeats(time, c.countedAt) {
		return
	}
	s.begin(s.grid, c.label(name), time*1000)
	s.addNumber(kindUp, "", authority, float64(summary.Up))
	s.addNumber(kindDown, "", authority, float64(summary.Down))
	s.addNumber(kindStep, "", authority, float64(c.step))
	s.end()
	c.authority, c.countedAt = authority, time
}

func (s *series) endSummary(name string, c *cluster) {
	s.begin(s.grid, c.label(name), max(c.summary.time, c.countedAt)*1000+markerDelay)
	s.addSums(nil, c.summary.items)
	for k := kindUp; k <= kindStep && c.countedAt != 0; k++ {
		s.add(k, "", c.authority, stale)
	}
	s.end()
	c.summary.items, c.countedAt = nil, 0
}
