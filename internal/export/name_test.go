package export

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ganglion/ganglion/internal/model"
)

func TestNameOf(t *testing.T) {
	for metric, want := range map[string]string{
		"load_one":                          "{ganglia_load_one []}",
		"9a":                                "{ganglia_9a []}",
		"a.b:c":                             "{ganglia_a_b_c [{metric a.b:c}]}",
		"température":                       "{ganglia_temp_rature [{metric température}]}",
		"disk_read;device=sda":              "{ganglia_disk_read [{device sda}]}",
		"disk.read;device=sda;path=a%20b":   "{ganglia_disk_read [{device sda} {metric disk.read} {path a b}]}",
		"x;b=1;a=2":                         "{ganglia_x_b_1_a_2 [{metric x;b=1;a=2}]}",
		"x;host=a;metric=b":                 "{ganglia_x [{exported_host a} {exported_metric b}]}",
		"x;__name__=a;exported_cluster=b":   "{ganglia_x [{exported___name__ a} {exported_exported_cluster b}]}",
		"node%3Acpu;job=node;metric=a":      "{node:cpu [{job node} {metric a}]}",
		"up;cluster=a;exported_job=b;job=c": "{up [{exported_cluster a} {exported_job b} {job c}]}",
		"a.b;job=c":                         "{ganglia_a_b [{job c} {metric a.b}]}",
		"ganglion_host_up;job=c":            "{ganglia_ganglion_host_up [{job c}]}",
	} {
		if got := fmt.Sprint(NameOf(metric)); got != want {
			t.Errorf("%s became %s; want %s", metric, got, want)
		}
	}
}

func TestALocalExportersInstanceIsItsHost(t *testing.T) {
	for metric, want := range map[string]string{
		"up;instance=%3A9100;job=node":   "{up [{instance n1:9100} {job node}]}",
		"up;instance=db%3A9100;job=node": "{up [{instance db:9100} {job node}]}",
		"up;instance=%3A9100":            "{ganglia_up [{instance :9100}]}",
	} {
		if got := fmt.Sprint(NameOf(metric).On("n1")); got != want {
			t.Errorf("%s became %s; want %s", metric, got, want)
		}
	}
}

// With a way back, no two metrics can share a series.
func TestMetricOfUndoesNameOf(t *testing.T) {
	bases := rapid.SampledFrom([]string{"a_b", "a.b", "a:b", "a%3Ab", "ganglia_a_b", "gmetad_a", "9", "é"})
	labels := rapid.SampledFrom([]string{
		"__name__=a", "cluster=a", "device=a%3B", "exported_exported_host=a", "exported_host=a", "exported_metric=a", "host=a", "instance=%3A9100", "instance=b%3A9100", "job=a", "metric=a.b", "",
	})
	rapid.Check(t, func(t *rapid.T) {
		metric := strings.Join(append([]string{bases.Draw(t, "base")}, rapid.SliceOfN(labels, 0, 3).Draw(t, "labels")...), ";")
		name := NameOf(metric).On("h")
		if !CouldBeIn(metric, name.Family) || CouldBeIn("b"+metric, name.Family) {
			t.Fatalf("the quick test is wrong about %s in %s", metric, name.Family)
		}
		name.Labels = append(name.Labels, model.Pair{Name: ClusterLabel, Value: "c"}, model.Pair{Name: HostNameLabel, Value: "h"})
		if back := MetricOf(name); back != metric {
			t.Fatalf("%s became %v, and then %s", metric, name, back)
		}
	})
}
