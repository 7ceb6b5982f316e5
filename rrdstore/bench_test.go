package rrdstore

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

var (
	benchHosts = flag.Int("hosts", 200, "hosts of 50 metrics in the benchmarks")
	benchFull  = flag.Bool("default-archives", false, "use files of 630 kB in the benchmarks")
)

func cpuNanoseconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

type benchGrid struct {
	fixture
	series []Series
	values []string
	batch  Batch
	polls  int
}

func newBenchGrid(b *testing.B, metrics int) *benchGrid {
	g := &benchGrid{fixture: openFixture(b, b.TempDir(), Options{}, func(d disk) disk { return d })}
	layout := layoutOf(rrd.Gauge, 244)
	if *benchFull {
		layout.Archives[0].Rows, layout.Archives[1].Rows, layout.Archives[2].Rows = 5856, 20160, 52704
	}
	r := rand.New(rand.NewPCG(5, 5))
	for range 1009 {
		g.values = append(g.values, fmt.Sprintf("%.2f", r.Float64()*100))
	}
	for host := range *benchHosts * 50 / metrics {
		dir := g.Dir("cluster", "host"+strconv.Itoa(host))
		for _, name := range g.values[:metrics] {
			g.series = append(g.series, dir.Series(name, layout))
		}
	}
	return g
}

func (g *benchGrid) commitPolls(count int) {
	for range count {
		g.batch.Reset(at(g.polls) + 7)
		for i, series := range g.series {
			g.batch.Add(series, g.values[(i+g.polls)%len(g.values)])
		}
		must(g.t, g.Commit(&g.batch))
		must(g.t, g.journal.sync())
		g.polls++
	}
}

// BenchmarkSteadyState counts all the CPU of ten minutes' polls, in which every value changes.
func BenchmarkSteadyState(b *testing.B) {
	empty, began := liveBytes(), cpuNanoseconds()
	g := newBenchGrid(b, 50)
	g.commitPolls(1)
	g.trim()
	series := float64(len(g.series))
	create, journal := cpuNanoseconds()-began, g.stat("journal_bytes")
	var commit, write, samples float64
	for b.Loop() {
		began := cpuNanoseconds()
		g.commitPolls(40)
		committed := cpuNanoseconds()
		g.trim()
		commit, write, samples = commit+committed-began, write+cpuNanoseconds()-committed, samples+40*series
	}
	b.ReportMetric((g.stat("journal_bytes")-journal)/samples, "log-B/sample")
	b.ReportMetric(create/series, "create-ns/file")
	b.ReportMetric(commit/samples, "commit-ns/sample")
	b.ReportMetric(write/samples, "write-ns/sample")
	b.ReportMetric((liveBytes()-empty)/series, "heap-B/series")
}

// BenchmarkFetch reads an hour of one series, with five minutes pending.
func BenchmarkFetch(b *testing.B) {
	g := newBenchGrid(b, 5)
	g.commitPolls(220)
	g.trim()
	g.commitPolls(20)
	var result rrd.Result
	b.ReportAllocs()
	began := cpuNanoseconds()
	for host := 0; b.Loop(); host++ {
		must(b, g.Dir("cluster", "host"+strconv.Itoa(host%(len(g.series)/5))).Fetch(g.values[0], polls(1, 240), &result))
	}
	b.ReportMetric((cpuNanoseconds()-began)/float64(b.N), "cpu-ns/op")
}
