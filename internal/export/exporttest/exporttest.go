// Package exporttest makes the polls that the outputs' tests and benchmarks share.
package exporttest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// Host returns a host that is up, with gauges given as names and values in turn.
func Host(name string, gauges ...string) *model.Host {
	host := &model.Host{Name: name, Up: true}
	for ; len(gauges) > 0; gauges = gauges[2:] {
		descriptor := &model.Descriptor{Name: gauges[0], Type: "double", Slope: model.SlopeBoth}
		host.Metrics = append(host.Metrics, model.Metric{Descriptor: descriptor, Value: gauges[1]})
	}
	return host
}

// Hosts returns hosts that share gauges m0, m1 and so on, with five random digits each.
func Hosts(count, metrics int) []*model.Host {
	random := rand.New(rand.NewPCG(1, 2))
	var shared []model.Metric
	for i := range metrics {
		shared = append(shared, Host("", fmt.Sprint("m", i), "").Metrics...)
	}
	hosts := make([]*model.Host, count)
	for i := range hosts {
		hosts[i] = &model.Host{Name: fmt.Sprintf("node%05d.example.org", i), Up: true, Metrics: make([]model.Metric, metrics)}
		for j, metric := range shared {
			hosts[i].Metrics[j] = model.Metric{Descriptor: metric.Descriptor, Value: fmt.Sprintf("%.2f", 1000*random.Float64())}
		}
	}
	return hosts
}

// Poll returns the hosts' gauges as intake would record them.
func Poll(cluster string, second int64, hosts ...*model.Host) []*row.Batch {
	var b row.Builder
	b.Begin(cluster, 1000*second, 15)
	for _, host := range hosts {
		columns := make([]row.Column, len(host.Metrics))
		for i, metric := range host.Metrics {
			columns[i].Name = metric.Name
		}
		b.Row(host.Name, row.ShapeOf(columns))
		for _, metric := range host.Metrics {
			b.Add(row.Sample{Value: row.Parse(metric.Value)})
		}
	}
	return b.Batches()
}

// OpenLog opens a history, which is closed with the test.
func OpenLog(t testing.TB, dir string) *history.Store {
	t.Helper()
	store, err := history.Open(dir, history.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// Stat returns the named figure, or -1.
func Stat(stats []model.Stat, name string) float64 {
	for _, stat := range stats {
		if stat.Name == name {
			return stat.Value
		}
	}
	return -1
}
