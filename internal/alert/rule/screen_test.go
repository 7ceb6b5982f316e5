package rule

import (
	"fmt"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

// BenchmarkScreen is the built-in rules' whole cost in a well grid of 2,000 hosts and 50 metrics, for each evaluation.
func BenchmarkScreen(b *testing.B) {
	metrics := make([]model.Metric, 50)
	for i := range metrics {
		metrics[i] = model.Metric{Descriptor: &model.Descriptor{Name: fmt.Sprint("metric_", i), Type: "float"}, Value: "40.25"}
	}
	for i, name := range []string{"part_max_used", "fs_used_pct;mount=/", "fs_inodes_used_pct;mount=/", "swap_total", "mem_major_faults"} {
		metrics[i].Name = name
	}
	cluster := &model.Cluster{Name: "c", Origin: model.Origin{Reachable: true}}
	for i := range 2000 {
		cluster.Hosts = append(cluster.Hosts, &model.Host{Name: fmt.Sprint("n", i), Up: true, Metrics: append([]model.Metric(nil), metrics...)})
	}
	set, err := Load(nil, nil)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		set.Groups[0].Queries(&model.Grid{Clusters: []*model.Cluster{cluster}}, false, nil)
	}
}
