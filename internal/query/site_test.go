package query

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
)

const (
	minute = 60_000
	hour   = 60 * minute
	day    = 24 * hour
)

// OpenStore returns a store that keeps so many days of samples, and rollups for good.
func OpenStore(t testing.TB, rawDays int) *history.Store {
	t.Helper()
	store, err := history.Open(t.TempDir(), history.Options{RawDays: rawDays, Days: 100_000})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// Site is made-up history, both as gmetad records it and as Prometheus should have it.
type Site struct {
	Start, End int64
	Batches    []*row.Batch
	Samples    []Sample // in order of time
}

// Sample is one that Prometheus should have.
type Sample struct {
	Labels labels.Labels
	Time   int64
	Value  float64
}

// siteMetrics spell out by hand what each column is called. HOST stands for the host's name.
var siteMetrics = []struct {
	row.Column
	labels []string
}{
	{row.Column{Name: "load", Kind: row.Gauge}, []string{"__name__", "ganglia_load"}},
	{row.Column{Name: "bytes", Kind: row.Counter}, []string{"__name__", "ganglia_bytes"}},
	{row.Column{Name: "disk.used;device=sda", Kind: row.Gauge}, []string{"__name__", "ganglia_disk_used", "metric", "disk.used", "device", "sda"}},
	{row.Column{Name: "disk.used;device=sdb", Kind: row.Gauge}, []string{"__name__", "ganglia_disk_used", "metric", "disk.used", "device", "sdb"}},
	{row.Column{Name: "jobs_total;instance=%3A9100;job=node", Kind: row.Counter}, []string{"__name__", "jobs_total", "job", "node", "instance", "HOST:9100"}},
}

// siteHost now and then goes down, drops a metric, resets a counter, or misses polls without a word.
type siteHost struct {
	cluster, name     string
	downUntil, muteTo int64
	absentUntil       [5]int64
	values            [5]float64
	live              map[string]labels.Labels
}

// NewSite makes so many milliseconds of history, up to a whole hour that is a little in the past.
func NewSite(seed uint64, span int64) *Site {
	random := rand.New(rand.NewPCG(seed, 0))
	end := time.Now().Add(-10 * time.Minute).Truncate(time.Hour).UnixMilli()
	site := &Site{Start: end - span, End: end}
	clusters := map[string][]*siteHost{}
	for i := range 5 {
		host := &siteHost{cluster: []string{"a", "b"}[i%2], name: fmt.Sprint("n", i), downUntil: site.Start + int64(i/3)*span/3}
		clusters[host.cluster] = append(clusters[host.cluster], host)
	}
	var builder row.Builder
	for now := site.Start; now < site.End; now += 30_000 {
		// One cluster is polled on the edges of rollups, and the other at uneven times.
		for i, cluster := range []string{"a", "b"} {
			at := now + int64(i)*(7000+1000*random.Int64N(3))
			builder.Begin(cluster, at, 30)
			for _, host := range clusters[cluster] {
				site.poll(random, &builder, host, at)
			}
		}
	}
	site.Batches = builder.Batches()
	return site
}

func (s *Site) poll(random *rand.Rand, builder *row.Builder, h *siteHost, at int64) {
	sometimes := func(polls int, until *int64) bool {
		if at >= *until && random.IntN(polls) == 0 {
			*until = at + random.Int64N(25*minute)
		}
		return at < *until
	}
	if sometimes(300, &h.muteTo) {
		return
	}
	before := h.live
	h.live = map[string]labels.Labels{}
	give := func(value float64, pairs ...string) {
		set := labels.FromStrings(append([]string{"cluster", h.cluster, "host", h.name}, pairs...)...)
		if set.Has("instance") {
			set = labels.NewBuilder(set).Set("instance", h.name+":9100").Labels()
		}
		h.live[set.String()], s.Samples = set, append(s.Samples, Sample{set, at, value})
	}
	var columns []row.Column
	var samples []row.Sample
	down := sometimes(300, &h.downUntil)
	for i, metric := range siteMetrics {
		if down || sometimes(250, &h.absentUntil[i]) {
			continue
		}
		var sample row.Sample
		switch change := float64(random.IntN(3000)); {
		case metric.Kind == row.Gauge:
			h.values[i] = math.Round(random.NormFloat64()*300) / 100
		case random.IntN(120) == 0:
			h.values[i] = change
		default:
			h.values[i] += change
			sample.Change, sample.Seconds = row.FromFloat(change), 30
			give(change/30, "__name__", "ganglion_rate", "metric", metric.Name)
		}
		sample.Value = row.FromFloat(h.values[i])
		give(h.values[i], metric.labels...)
		columns, samples = append(columns, metric.Column), append(samples, sample)
	}
	if columns != nil {
		builder.Row(h.name, row.ShapeOf(columns))
		for _, sample := range samples {
			builder.Add(sample)
		}
	} else if len(before) > 0 {
		builder.End(h.name)
	}
	for key, set := range before {
		if _, kept := h.live[key]; !kept {
			s.Samples = append(s.Samples, Sample{set, at, endMarker})
		}
	}
}

// Store returns a store with the site's history: most of it packed and rolled up, and the last hour still in the head.
func (s *Site) Store(t testing.TB, rawDays int) *history.Store {
	t.Helper()
	store, recent := OpenStore(t, rawDays), len(s.Batches)
	for recent > 0 && s.Batches[recent-1].Time > s.End-hour {
		recent--
	}
	for _, err := range []error{store.Load(s.Batches[:recent]...), store.Flush(), store.Compact(t.Context())} {
		if err != nil {
			t.Fatal(err)
		}
	}
	store.Append(s.Batches[recent:]...)
	return store
}
