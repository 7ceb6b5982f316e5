package query

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
)

// noisyRows gives each host a counter and some gauges, every 15 seconds.
func noisyRows(hosts, gauges int, from, to int64, take func(...*row.Batch)) {
	columns, random := []row.Column{{Name: "bytes", Kind: row.Counter}}, rand.New(rand.NewPCG(1, 1))
	for i := range gauges {
		columns = append(columns, row.Column{Name: fmt.Sprint("load", i)})
	}
	var builder row.Builder
	for at, shape := from+15_000, row.ShapeOf(columns); at <= to; at += 15_000 {
		builder.Begin("c", at, 15)
		for host := range hosts {
			builder.Row(fmt.Sprintf("n%05d", host), shape)
			builder.Add(row.Sample{Value: row.Plain(at/10+random.Int64N(100), 0), Change: row.Plain(1500, 0), Seconds: 15})
			for range gauges {
				builder.Add(row.Sample{Value: row.Plain(800+random.Int64N(40), 2)})
			}
		}
		take(builder.Batches()...)
	}
}

func benchmarkQueries(b *testing.B, store *history.Store, requests map[string]Request) {
	engine := New(Options{History: store})
	for name, request := range requests {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := engine.Run(b.Context(), request, func(Answer) error { return nil }); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func packed(b *testing.B, store *history.Store) *history.Store {
	for _, err := range []error{store.Flush(), store.Compact(b.Context())} {
		if err != nil {
			b.Fatal(err)
		}
	}
	return store
}

func BenchmarkHourOf2000Hosts(b *testing.B) {
	store, end := OpenStore(b, 35), time.Now().Truncate(time.Minute)
	noisyRows(2000, 15, end.UnixMilli()-hour, end.UnixMilli(), store.Append)
	requests := map[string]Request{
		"instant": {Expr: "count(ganglia_load7 > 8)", End: end},
		"peaks":   {Expr: "topk(10, max_over_time(ganglia_load7[1m]))", Start: end.Add(-time.Hour), End: end, Step: time.Minute},
		"rates":   {Expr: "sum(rate(ganglia_bytes[5m]))", Start: end.Add(-time.Hour), End: end, Step: time.Minute},
	}
	b.Run("head", func(b *testing.B) { benchmarkQueries(b, store, requests) })
	b.Run("packed", func(b *testing.B) { benchmarkQueries(b, packed(b, store), requests) })
}

func BenchmarkRecord20000Hosts(b *testing.B) {
	var samples promql.Vector
	for host := range 20_000 {
		samples = append(samples, promql.Sample{Metric: labels.FromStrings("__name__", "ganglion_host_up", "cluster", "c", "host", fmt.Sprintf("node%05d.example.org", host)), F: 1})
	}
	recorder := Recorder{Group: "hosts"}
	b.ReportAllocs()
	for b.Loop() {
		recorder.Batches(time.Now(), 15, samples)
	}
}

func BenchmarkMonthOf5Hosts(b *testing.B) {
	store, end := OpenStore(b, 35), time.Now().Truncate(time.Hour)
	noisyRows(5, 1, end.UnixMilli()-30*day, end.UnixMilli(), func(batches ...*row.Batch) { _ = store.Load(batches...) })
	benchmarkQueries(b, packed(b, store), map[string]Request{
		"aligned":   {Expr: "avg_over_time(ganglia_load0[1h])", Start: end.AddDate(0, 0, -30), End: end, Step: time.Hour},
		"unaligned": {Expr: "rate(ganglia_bytes[1h15s])", Start: end.AddDate(0, 0, -30), End: end, Step: time.Hour},
	})
}
