//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/collect/modules"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// pollStep is every daemon's interval, in seconds.
const pollStep = 15

// shape is the size of a grid. Every host has the same numeric metrics.
type shape struct {
	clusters, hosts, metrics int
	churn                    int // metrics that get a new name each minute
}

func (s shape) series() int { return s.clusters * s.hosts * s.metrics }

func clusterName(cluster int) string { return fmt.Sprintf("cluster%03d", cluster) }
func hostName(host int) string       { return fmt.Sprintf("node%05d.example.org", host) }
func hostIP(host int) string         { return fmt.Sprintf("10.0.%d.%d", host/250, host%250+1) }

// metric is a description, and how its values move.
type metric struct {
	*model.Descriptor
	size   uint64 // in hundredths or whole units
	period int64  // seconds between readings
}

// collectEvery is the default gmond.conf's seconds between readings, by group. An application reports at every poll.
var collectEvery = map[string]int64{"cpu": 20, "load": 20, "memory": 40, "network": 40, "disk": 40, "process": 80}

// metricsAt returns stock gmond's numeric metrics, and then an application's,
// of which every fourth is a counter.
func (s shape) metricsAt(t int64) (metrics []metric) {
	catalog := gxml.NewCatalog(gxml.Gmond)
	add := func(d model.Descriptor, group, description string) {
		d.Extra = []model.Pair{{Name: "GROUP", Value: group}, {Name: "DESC", Value: description}, {Name: "TITLE", Value: strings.ReplaceAll(d.Name, "_", " ")}}
		size := map[string]uint64{"%": 2000, "KB": 4_000_000_000, "bytes/sec": 1_000_000_000, "packets/sec": 1_000_000}[d.Units]
		metrics = append(metrics, metric{catalog.Describe(d), max(size, 1600), max(collectEvery[group], pollStep)})
	}
	for _, m := range modules.StockMetrics() {
		if d := (model.Descriptor{Name: m.Name, Type: m.Type, Units: m.Units, Slope: m.Slope, TMax: m.TMax, Extra: m.Extra}); d.Numeric() {
			add(d, d.Lookup("GROUP"), m.Description)
		}
	}
	for i := len(metrics); i < s.metrics; i++ {
		d := model.Descriptor{Name: fmt.Sprintf("app_queue%05d_wait", i), Type: "float", Units: "ms", Slope: model.SlopeBoth, TMax: 60}
		if i%4 == 0 {
			d.Name, d.Type, d.Units, d.Slope = fmt.Sprintf("app_queue%05d_jobs", i), "uint32", "jobs", model.SlopePositive
		}
		if i >= s.metrics-s.churn {
			d.Name, d.DMax = fmt.Sprint(d.Name, "_", t/60), 60
		}
		add(d, fmt.Sprint("queues", i/100), "What one of the application's queues reports")
	}
	return slices.Clip(metrics)
}

func (m metric) fractional() bool { return m.Type == "float" || m.Type == "double" }

// digits is a value in hundredths or whole units. Constants differ by host. A gauge
// drifts to a new level every ten minutes, and each reading has noise of 2% of its
// size, which is about what the nodes of a busy cluster show.
func (m metric) digits(host, index int, t int64) uint64 {
	const drift = 600
	if m.Name == "sys_clock" {
		return uint64(t) // or every host would have an alert
	}
	series := uint64(host)<<32 | uint64(index)
	level := m.size/4 + mix(series, 0)%(m.size/2)
	switch m.Slope {
	case model.SlopeZero:
		return level
	case model.SlopePositive:
		rate := level / 100
		return uint64(t%(1<<28))*rate + mix(series, t)%rate
	}
	t += drift - (t+int64(host))%m.period // Times near 0 must not go below it.
	from, to, along := mix(series, -t/drift)%(m.size/4), mix(series, -t/drift-1)%(m.size/4), uint64(t%drift)
	return level + (from*(drift-along)+to*along)/drift + mix(series, t)%(m.size/50)
}

func mix(series uint64, t int64) uint64 { return rand.NewPCG(series, uint64(t)).Uint64() }

func (m metric) value(host, index int, t int64) float64 {
	if m.fractional() {
		return float64(m.digits(host, index, t)) / 100
	}
	return float64(m.digits(host, index, t))
}

func (m metric) appendText(b []byte, host, index int, t int64) []byte {
	digits := m.digits(host, index, t)
	if !m.fractional() {
		return strconv.AppendUint(b, digits, 10)
	}
	return append(strconv.AppendUint(b, digits/100, 10), '.', byte('0'+digits/10%10), byte('0'+digits%10))
}
