// Package simulate makes up a site for the demo: a few hundred hosts, and a day
// with things going wrong in it. Every value is a function of the time, so any
// moment can be written as a gmond or gmetad would, in any order.
package simulate

import (
	"fmt"
	"io"
	"time"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	// forever ends a span that has not ended.
	forever = 1 << 60
	// storyEnd is the present on the story's own clock. Fixing it makes the site
	// look the same at whatever hour it is started.
	storyEnd = 1_798_889_000
)

// span is the times from start up to end.
type span struct{ start, end int64 }

func (s span) has(t int64) bool { return s.start <= t && t < s.end }

// ramp rises from 0 at the start to 1 at the end, and is 0 outside.
func (s span) ramp(t int64) float64 {
	if !s.has(t) {
		return 0
	}
	return float64(t-s.start) / float64(s.end-s.start)
}

// Source is one simulated data_source.
type Source struct {
	Name string
	// Eventful sources have stories that need every poll to be told right.
	Eventful bool

	hosts       []*host
	childGrid   bool
	unreachable span
	metrics     *metrics
	ahead       int64 // the real clock less the story's
}

// Note is something that an operator would have marked on the graphs.
type Note struct {
	Start, End int64
	Summary    string
	HostRegex  string
}

// Maintenance is a time for which an operator silenced some hosts, an hour before.
type Maintenance struct {
	Start, End int64
	Hosts, Why string
}

// Site is the whole simulation.
type Site struct {
	Sources     []*Source
	Notes       []Note
	Maintenance []Maintenance // in order of time
}

// New returns a site whose story ends at now, with the given number of compute nodes.
func New(now time.Time, computeNodes int) *Site {
	t, ahead, m := int64(storyEnd), now.Unix()-storyEnd, newMetrics()
	site := &Site{Sources: []*Source{
		{Name: "compute", hosts: computeHosts(t, computeNodes)},
		{Name: "gpu", hosts: gpuHosts(t, m)},
		{Name: "web", hosts: webHosts(t, m)},
		{Name: "storage", hosts: storageHosts(t)},
		{Name: "datagrid", hosts: dataGridHosts(t, lastNight(now)-ahead, m), Eventful: true},
		{Name: "control", hosts: controlHosts(t, m), Eventful: true},
		{Name: "edge", hosts: newHosts("edge%d", 6, 60, 4, 8), unreachable: span{t - 35*minute, forever}},
		{Name: "lab", hosts: newHosts("lab%02d", 20, 70, 16, 64), childGrid: true},
	}}
	for _, source := range site.Sources {
		source.metrics, source.ahead = m, ahead
		for _, h := range source.hosts {
			h.booted = t - 9*day - int64(h.seed%(40*day))
		}
	}
	t += ahead
	site.Notes = []Note{
		{Start: t - rackOutageAgo, End: t - rackOutageAgo + rackOutage, Summary: "Power work in rack 4", HostRegex: "^node"},
		{Start: t - releaseAgo, Summary: "Release 41 of the shop", HostRegex: "^web"},
		{Start: t - upgradeAgo, End: t - upgradeAgo + 10*minute, Summary: "Rolling etcd upgrade", HostRegex: "^ctl"},
	}
	site.Maintenance = []Maintenance{
		{t - upgradeAgo - minute, t - upgradeAgo + 15*minute, "ctl[1-3]", "Rolling etcd upgrade"},
		{t - rackOutageAgo - 5*minute, t - rackOutageAgo + 45*minute, "node[121-160]", "Power work in rack 4"},
		{t + 50*minute, t + 3*hour, "oss[11-12]", "Firmware update"},
	}
	return site
}

// lastNight returns 03:12 if that was one to ten hours ago, or else seven hours ago.
func lastNight(now time.Time) int64 {
	night := time.Date(now.Year(), now.Month(), now.Day(), 3, 12, 0, 0, now.Location())
	if ago := now.Sub(night); ago < time.Hour || ago > 10*time.Hour {
		night = now.Add(-7 * time.Hour).Truncate(time.Minute)
	}
	return night.Unix()
}

// Reachable reports whether the source answers at the time.
func (s *Source) Reachable(t int64) bool { return !s.unreachable.has(t - s.ahead) }

// WriteXML writes what the source would send at the time. It is safe for concurrent use.
func (s *Source) WriteXML(to io.Writer, t int64) error {
	w := gxml.NewWriter(to, gxml.Gmond)
	w.Begin()
	if s.childGrid {
		w.OpenGrid(&model.Grid{Name: s.Name, Authority: "https://" + s.Name + ".example/ganglia/", LocalTime: t})
	}
	w.OpenCluster(&model.Cluster{Name: s.Name, Owner: "simulated", LatLong: model.Unspecified, URL: model.Unspecified, LocalTime: t})
	r := &report{writer: w, metrics: s.metrics}
	for _, h := range s.hosts {
		h.write(r, t-s.ahead, s.ahead)
		if err := w.Spill(); err != nil {
			return err
		}
	}
	w.CloseCluster()
	if s.childGrid {
		w.CloseGrid()
	}
	return w.End()
}

// newHosts makes idle hosts in racks of 40, numbered from 1.
func newHosts(format string, count, network, cpus, memoryGiB int) []*host {
	hosts := make([]*host, count)
	for i := range hosts {
		h := &host{
			name: fmt.Sprintf(format, i+1), ip: fmt.Sprintf("2001:db8:%d::%x", network, i+1),
			location: fmt.Sprintf("%d,%d,0", i/40+1, i%40), cpus: float64(cpus), memoryKB: float64(memoryGiB << 20), diskGB: 960,
			seed: mix(uint64(network)<<32 + uint64(i)),
		}
		h.activity = func(t int64) activity {
			return activity{busy: 0.04 + 0.1*wander(h.seed, t, hour), memory: 0.3, network: 2e5, disk: 0.35}
		}
		hosts[i] = h
	}
	return hosts
}
