package remotewrite

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// markerDelay is the milliseconds from a series' last sample to the marker that
// ends it without a poll. No later poll, timed in whole seconds, can precede that.
const markerDelay = 500

// maxSkew is how far apart, in seconds, the clocks of two believed sources can be.
const maxSkew = 120

// series turns polls into records. It remembers the last poll of each host, which
// the grid holds anyway, to end series that stop.
type series struct {
	recorder
	grid         string
	foldHostCase bool
	clusters     map[string]*cluster
}

// cluster is what was last written of a cluster or child grid.
type cluster struct {
	hosts     map[string]written[model.Metric] // by label
	summary   written[model.Sum]
	step      int64
	followed  model.Origin // as of the last snapshot that had it
	authority string       // under which its host counts were written
	countedAt int64
	namesake  bool // it is a child grid with the name of ours
}

// label is the cluster label of its summary. A namesake has none: see namesake.go.
func (c *cluster) label(name string) string {
	if c.namesake {
		return ""
	}
	return name
}

type written[T any] struct {
	items []T
	time  int64
}

func newSeries(foldHostCase bool, emit func(record []byte)) *series {
	return &series{recorder: recorder{emit: emit, names: map[string]uint64{}}, foldHostCase: foldHostCase, clusters: map[string]*cluster{}}
}

func (s *series) cluster(name string) *cluster {
	c := s.clusters[name]
	if c == nil {
		c = &cluster{hosts: map[string]written[model.Metric]{}}
		s.clusters[name] = c
	}
	return c
}

// repeats reports whether a series already reaches the time, as when a cluster passes
// to a source whose clock is a little behind. A larger step back is a corrected clock.
func repeats(time, last int64) bool { return time <= last && last-time <= maxSkew }

func (s *series) addHosts(name string, time int64, hosts []*model.Host) {
	c := s.cluster(name)
	s.begin(s.grid, name, time*1000)
	for _, host := range hosts {
		label := export.HostLabel(host.Name, s.foldHostCase)
		before := c.hosts[label]
		if repeats(time, before.time) {
			continue
		}
		s.addHost(label, host.Current(), before.items)
		c.hosts[label] = written[model.Metric]{host.Current(), time}
	}
	s.end()
}

// stored leaves out a metric without metadata, which may yet prove to be a counter.
func stored(m model.Metric) bool { return m.Numeric() && !m.Provisional && !m.Stale }

func (s *series) addHost(host string, metrics, before []model.Metric) {
	sameSeries := func(x, y model.Metric) bool {
		return x.Descriptor == y.Descriptor && x.Stale == y.Stale && x.Rated == y.Rated
	}
	if !slices.EqualFunc(metrics, before, sameSeries) {
		s.endStopped(host, metrics, before)
	}
	for _, metric := range metrics {
		if stored(metric) {
			if s.add(kindValue, host, metric.Name, metric.Value); metric.Rated {
				s.addNumber(kindRate, host, metric.Name, metric.Rate)
			}
		}
	}
}

// endStopped ends the series that a host's earlier metrics had and its new ones lack.
func (s *series) endStopped(host string, metrics, before []model.Metric) {
	rated := make(map[string]bool, len(metrics))
	for _, metric := range metrics {
		if stored(metric) {
			rated[metric.Name] = metric.Rated
		}
	}
	for _, earlier := range before {
		switch stillRated, kept := rated[earlier.Name]; {
		case !stored(earlier):
		case !kept:
			s.endMetric(host, earlier)
		case earlier.Rated && !stillRated:
			s.add(kindRate, host, earlier.Name, stale)
		}
	}
}

func (s *series) endMetric(host string, metric model.Metric) {
	s.add(kindValue, host, metric.Name, stale)
	if metric.Rated {
		s.add(kindRate, host, metric.Name, stale)
	}
}

func (s *series) addSummary(name string, time int64, sums []model.Sum) {
	if name == s.grid && s.clusters[name] == nil {
		s.cluster(name).namesake = true // It came without hosts. A snapshot will tell for sure.
	}
	c := s.cluster(name)
	if repeats(time, c.summary.time) {
		return
	}
	s.begin(s.grid, c.label(name), time*1000)
	s.addSums(sums, c.summary.items)
	s.end()
	c.summary = written[model.Sum]{sums, time}
}

// addSums writes the count alone for a sum that is not whole, which tells readers not to bridge that poll.
func (s *series) addSums(sums, before []model.Sum) {
	for _, sum := range sums {
		value, hosts := sum.History()
		if hosts > 0 {
			s.addNumber(kindSum, "", sum.Name, value)
		}
		s.addNumber(kindNum, "", sum.Name, float64(cmp.Or(hosts, sum.Num)))
	}
	if slices.EqualFunc(sums, before, func(x, y model.Sum) bool { return x.Name == y.Name && isKnown(x) == isKnown(y) }) {
		return
	}
	known := make(map[string]bool, len(sums))
	for _, sum := range sums {
		known[sum.Name] = isKnown(sum)
	}
	for _, sum := range before {
		stillKnown, kept := known[sum.Name]
		if isKnown(sum) && !stillKnown {
			s.add(kindSum, "", sum.Name, stale)
		}
		if !kept {
			s.add(kindNum, "", sum.Name, stale)
		}
	}
}

func isKnown(sum model.Sum) bool {
	_, hosts := sum.History()
	return hosts > 0
}
