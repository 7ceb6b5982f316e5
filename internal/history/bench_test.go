package history

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

const benchHosts, benchMetrics = 100, 50

// fillDay appends a day of polls, in which a tenth of the metrics are constant and the rest wander.
func fillDay(b *testing.B, store *Store) {
	columns, values := make([]row.Column, benchMetrics), make([]int64, benchHosts*benchMetrics)
	for i := range columns {
		columns[i].Name = fmt.Sprintf("metric_%02d", i)
	}
	var builder row.Builder
	r, shape, hosts := rand.New(rand.NewPCG(1, 1)), row.ShapeOf(columns), make([]string, benchHosts)
	for i := range hosts {
		hosts[i] = fmt.Sprint("node-", i)
	}
	for poll := int64(1); poll <= 5760; poll++ {
		builder.Begin("c", midnight+15_000*poll, 15)
		for host, name := range hosts {
			builder.Row(name, shape)
			for metric := range benchMetrics {
				value := &values[host*benchMetrics+metric]
				*value += int64(r.Uint32()%64-32) << 32 >> 32 * int64(metric%10)
				builder.SetValue(metric, row.Plain(50_000+*value, 2))
			}
		}
		store.Append(builder.Batches()...)
		if poll%headRows == 0 && (store.Flush() != nil || store.Compact(b.Context()) != nil) {
			b.Fatal(store.Troubles())
		}
	}
}

func BenchmarkDay(b *testing.B) {
	now := int64(midnight)
	store, err := Open(b.TempDir(), Options{manual: true, Now: func() time.Time { return time.UnixMilli(now) }})
	if err != nil {
		b.Fatal(err)
	}
	defer store.Close()
	once := func(name string, work func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work(b)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(5760*benchHosts*benchMetrics), "ns/sample")
		})
	}
	var series []model.Series
	for i := range benchHosts * benchMetrics {
		series = append(series, model.Series{Cluster: "c", Host: fmt.Sprint("node-", i/benchMetrics), Metric: fmt.Sprintf("metric_%02d", i%benchMetrics)})
	}
	fetch := func(step int64) func(*testing.B) {
		return func(b *testing.B) {
			window := model.Window{Start: midnightSeconds, End: midnightSeconds + 86400, Step: step}
			if err := store.Fetch(b.Context(), series, window, func(int, model.Rows) {}); err != nil {
				b.Fatal(err)
			}
		}
	}
	once("append and merge", func(b *testing.B) { fillDay(b, store) })
	once("read the open day", fetch(60))
	now += 2 * dayLength
	once("close the day", func(b *testing.B) { _ = store.Compact(b.Context()) })
	once("read samples", fetch(60))
	once("read rollups", fetch(600))
}
