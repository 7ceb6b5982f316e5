package query

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

func instant(t *testing.T, e *Engine, expr string, at time.Time) string {
	t.Helper()
	vector, err := e.Instant(t.Context(), expr, at)
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	var lines []string
	for _, sample := range vector {
		lines = append(lines, fmt.Sprint(sample.Metric, " ", sample.F))
	}
	return strings.Join(lines, "\n")
}

func TestSumsAreThoseOfClusters(t *testing.T) {
	store, now := OpenStore(t, 35), time.Now()
	var builder row.Builder
	for _, cluster := range []string{"", "c"} {
		builder.Begin(cluster, now.UnixMilli(), 15)
		builder.Row("", row.ShapeOf([]row.Column{{Name: "disk;device=sda", Kind: row.Sum}}))
		builder.Add(row.Sample{Value: row.Parse("7"), Hosts: 2})
	}
	store.Append(builder.Batches()...)
	engine := New(Options{History: store, Grid: func() *model.Grid { return &model.Grid{Name: "g"} }})
	want := `{__name__="ganglion_summary_sum", cluster="c", grid="g", metric="disk;device=sda"} 7
{__name__="ganglion_summary_num", cluster="c", grid="g", metric="disk;device=sda"} 2`
	if got := instant(t, engine, `{__name__=~".+"}`, now); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAMetricThatChangesKindIsOneSeries(t *testing.T) {
	store, start := OpenStore(t, 35), time.Now().Truncate(time.Hour).UnixMilli()-2*hour
	store.Append(steadyRows(row.Gauge, row.Derive, start, start+minute, 15_000)...)
	store.Append(steadyRows(row.Counter, row.Counter, start+minute, start+2*minute, 15_000)...)
	got := instant(t, New(Options{History: store}), `count_over_time(ganglia_load[1h]) + on (host) count_over_time(ganglion_rate{metric="bytes"}[1h])`, time.UnixMilli(start+hour))
	if got != `{host="h"} 16` {
		t.Error(got)
	}
}

func TestRecordedSeriesComeBackAndEnd(t *testing.T) {
	store, start := OpenStore(t, 35), time.Now().Add(-time.Minute)
	recorder, engine := Recorder{Group: "g"}, New(Options{History: store})
	all := promql.Vector{
		{Metric: labels.FromStrings("__name__", "ganglia_x:sum", "a.b", "; %é"), F: 1},
		{Metric: labels.FromStrings("__name__", "ganglia_x:sum", "cluster", "c", "host", "h"), F: 2},
		{Metric: labels.FromStrings("__name__", "ganglia_x:sum", "cluster", "c", "host", "i"), F: 3},
	}
	for i, samples := range []promql.Vector{all, all, all[1:2], nil} {
		at := start.Add(time.Duration(i) * time.Second)
		store.Append(recorder.Batches(at, 1, samples)...)
		for _, expr := range []string{"ganglia_x:sum", `{__name__=~"ganglia_x:.+"}`} {
			got, err := engine.Instant(t.Context(), expr, at)
			for i := range got {
				got[i].T = 0
			}
			if got.String() != samples.String() || err != nil {
				t.Errorf("%s gives %v, %v; want %v", expr, got, err, samples)
			}
		}
	}
}

func TestAClientSeesOnlyWhatItMay(t *testing.T) {
	site := NewSite(4, hour)
	engine := New(Options{History: site.Store(t, 35)}).For(Client{SeesCluster: func(cluster string) bool { return cluster == "b" }})
	if got := instant(t, engine, `group by (cluster) (last_over_time({__name__=~".+"}[1h]))`, time.UnixMilli(site.End)); got != `{cluster="b"} 1` {
		t.Error(got)
	}
	if hosts, err := engine.LabelValues(t.Context(), "host", Match{End: MaxTime}); fmt.Sprint(hosts) != "[n1 n3]" {
		t.Error(hosts, err)
	}
}

func TestTooLargeIsRefusedBeforeAnySampleIsRead(t *testing.T) {
	store, now := OpenStore(t, 35), time.Now()
	var builder row.Builder
	for _, at := range []time.Time{now.AddDate(0, 0, -30), now} {
		builder.Begin("c", at.UnixMilli(), 15)
		for host := range 30_000 {
			builder.Row(fmt.Sprint("n", host), row.ShapeOf([]row.Column{{Name: "load"}}))
			builder.Add(row.Sample{Value: row.Parse("1")})
		}
	}
	store.Append(builder.Batches()...)
	memory := budget.New(64 << 20)
	engine := New(Options{History: store, Memory: memory})
	for request, want := range map[Request]error{
		{Expr: "sum(ganglia_load)", Start: now.Add(-time.Hour), End: now, Step: time.Second}: budget.ErrExceeded,
		{Expr: "max_over_time(vector(1)[1y:1ms])", End: now}:                                 budget.ErrExceeded,
		{Expr: "quantile_over_time(0.5, ganglia_load[30d])", End: now}:                       ErrTooLong,
		{Expr: "sum(ganglia_load)", End: now}:                                                nil,
		{Expr: "sum(max_over_time(ganglia_load[30d]))", End: now}:                            nil,
	} {
		if err := engine.Run(t.Context(), request, func(Answer) error { return nil }); !errors.Is(err, want) {
			t.Errorf("%s: %v; want %v", request.Expr, err, want)
		}
		if used := memory.Usage().Used; used != 0 {
			t.Errorf("%s leaves %d bytes claimed", request.Expr, used)
		}
	}
}
