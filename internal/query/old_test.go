package query

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// over returns each series' values by step, with NaN for none, and the warnings.
func over(t *testing.T, e *Engine, expr string, start, end, step int64) (series map[string][]float64, warnings string) {
	t.Helper()
	series = map[string][]float64{}
	request := Request{Expr: expr, Start: time.UnixMilli(start), End: time.UnixMilli(end), Step: time.Duration(step) * time.Millisecond}
	err := e.Run(t.Context(), request, func(answer Answer) error {
		for _, s := range answer.Value.(promql.Matrix) {
			values := make([]float64, (end-start)/step+1)
			for i := range values {
				values[i] = math.NaN()
			}
			for _, point := range s.Floats {
				values[(point.T-start)/step] = point.F
			}
			series[s.Metric.String()] = values
		}
		warnings = strings.Join(answer.Warnings, " ")
		return nil
	})
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	return series, warnings
}

func differ(want, got any, fraction float64) string {
	return cmp.Diff(want, got, cmpopts.EquateApprox(fraction, 1e-9), cmpopts.EquateNaNs())
}

// TestRollupsStandInForExpiredSamples asks a store that has only rollups of the first days, and one that has the samples too.
func TestRollupsStandInForExpiredSamples(t *testing.T) {
	site := NewSite(3, 4*day)
	whole, expired := New(Options{History: site.Store(t, 35)}), New(Options{History: site.Store(t, 1)})
	view := expired.options.History.View()
	defer view.Close()
	if view.RawFrom() < site.Start+day {
		t.Fatalf("samples are kept from %d ms after the start", view.RawFrom()-site.Start)
	}

	for _, expr := range []string{
		"ganglia_load", "timestamp(ganglia_bytes)", "max_over_time(ganglia_load[1h])", "min_over_time(ganglion_rate[10m] offset 20m)", "avg_over_time(ganglia_disk_used[1d])",
		"rate(ganglia_bytes[1h])", "increase(jobs_total[10m])", "count_over_time(jobs_total[3h])", "max_over_time(sum(rate(ganglia_bytes[20m]))[1h:10m])",
	} {
		want, _ := over(t, whole, expr, site.Start, site.End, hour)
		got, warnings := over(t, expired, expr, site.Start, site.End, hour)
		if diff := differ(want, got, 1e-7); diff != "" || warnings != "" || len(want) == 0 {
			t.Errorf("%s warns %q, and differs (-samples +rollups):\n%.1000s", expr, warnings, diff)
		}
	}

	for expr, warning := range map[string]string{
		"ganglia_load offset 3m": "moved to their edges", "max_over_time(ganglia_load[1m])": "moved to their edges", "rate(ganglia_bytes[5m])": "moved to their edges",
		"stddev_over_time(ganglia_load[1h])": "one sample from each", "rate(ganglia_load[1h])": "one sample from each", "avg_over_time(jobs_total[1h])": "one sample from each",
	} {
		got, warnings := over(t, expired, expr, site.Start, site.Start+day, hour)
		if !strings.Contains(warnings, warning) || len(got) == 0 {
			t.Errorf("%s gives %d series, and warns %q", expr, len(got), warnings)
		}
		want, _ := over(t, whole, expr, site.End-12*hour, site.End, hour)
		if got, warnings = over(t, expired, expr, site.End-12*hour, site.End, hour); warnings != "" || differ(want, got, 0) != "" {
			t.Errorf("%s differs where there are samples, or warns %q", expr, warnings)
		}
	}

	// Grafana's $__rate_interval is a step and a poll.
	want, _ := over(t, whole, "rate(ganglia_bytes[2h15s])", site.Start+2*hour, site.Start+day, 2*hour)
	got, _ := over(t, expired, "rate(ganglia_bytes[2h15s])", site.Start+2*hour, site.Start+day, 2*hour)
	if diff := differ(want, got, 0.02); diff != "" {
		t.Error(diff)
	}
}

// steadyFiles are RRD files with rows of ten minutes, in which each series always has the value 3, but for one unknown hour.
type steadyFiles struct {
	model.History
	unknownAfter int64
}

func (f steadyFiles) Fetch(_ context.Context, series []model.Series, w model.Window, visit func(int, model.Rows)) error {
	for i := range series {
		rows := model.Rows{Start: w.Start / 600 * 600, Step: 600}
		for from := rows.Start; from < w.End; from += 600 {
			value := 3.0
			if from*1000 >= f.unknownAfter && from*1000 < f.unknownAfter+hour {
				value = math.NaN()
			}
			rows.Values, rows.Counts = append(rows.Values, value), append(rows.Counts, 2)
		}
		visit(i, rows)
	}
	return nil
}

func (steadyFiles) HoldsRates(series model.Series) (rates, found bool) {
	found = series.Host != "lost"
	return found && series.Metric == "bytes", found
}

// steadyRows are of a host whose gauge is 3 and whose counter rises by as much each second.
func steadyRows(gauge, counter row.Kind, from, to, step int64) []*row.Batch {
	var builder row.Builder
	for at := from + step; at <= to; at += step {
		builder.Begin("c", at, step/1000)
		builder.Row("h", row.ShapeOf([]row.Column{{Name: "load", Kind: gauge}, {Name: "bytes", Kind: counter}}))
		builder.Add(row.Sample{Value: row.Parse("3")})
		if counter == row.AverageRate {
			builder.Add(row.Sample{Value: row.Parse("3")})
		} else {
			builder.Add(row.Sample{Value: row.FromFloat(float64(1e6 + 3*(at-from)/1000)), Change: row.FromFloat(float64(3 * step / 1000)), Seconds: step / 1000})
		}
	}
	return builder.Batches()
}

func TestRRDFilesReachFurtherBack(t *testing.T) {
	began := time.Now().Truncate(time.Hour).UnixMilli() - 4*hour
	load, bytes := &model.Descriptor{Name: "load", Type: "float", Slope: model.SlopeBoth}, &model.Descriptor{Name: "bytes", Type: "double", Slope: model.SlopePositive}
	grid := &model.Grid{Name: "g", Clusters: []*model.Cluster{{
		Name: "c", Hosts: []*model.Host{{Name: "H", Metrics: []model.Metric{{Descriptor: load}, {Descriptor: bytes}}}}, Summary: model.Summary{Metrics: []model.Sum{{Descriptor: load}}},
	}}}
	inPlace, imported := OpenStore(t, 35), OpenStore(t, 35)
	inPlace.Append(steadyRows(row.Gauge, row.Counter, began, began+3*hour, 15_000)...)
	imported.Append(steadyRows(row.Average, row.AverageRate, began-day, began-3*hour, 10*minute)...)
	imported.Append(func() []*row.Batch {
		var builder row.Builder
		builder.Begin("c", began-3*hour+10*minute, 600)
		builder.End("h")
		return builder.Batches()
	}()...)
	imported.Append(steadyRows(row.Average, row.AverageRate, began-2*hour, began, 10*minute)...)
	imported.Append(steadyRows(row.Gauge, row.Counter, began, began+3*hour, 15_000)...)
	files := New(Options{History: inPlace, Older: steadyFiles{unknownAfter: began - 3*hour}, Grid: func() *model.Grid { return grid }, FoldHostCase: true})

	// The steps are at 25 minutes to each hour, from four hours before history began to two after.
	start, end, none := began-4*hour+35*minute, began+2*hour, math.NaN()
	for name, engine := range map[string]*Engine{"in place": files, "imported": New(Options{History: imported})} {
		for expr, want := range map[string][]float64{
			"ganglia_load":                     {3, none, 3, 3, 3, 3},
			"ganglion_rate":                    {3, none, 3, 3, 3, 3},
			"max_over_time(ganglia_load[1m])":  {3, none, 3, 3, 3, 3},
			"avg_over_time(ganglia_load[3h])":  {3, 3, 3, 3, 3, 3},
			"rate(ganglia_bytes[5m])":          {3, none, 3, 3, 3, 3},
			"increase(ganglia_bytes[8h]) / 8":  {10800, 10800 * 7.33 / 8, 10800, 10800, 10800, 10800},
			"ganglia_bytes > bool 0":           {none, none, none, none, 1, 1},
			"last_over_time(ganglia_load[1h])": {3, 3, 3, 3, 3, 3},
		} {
			got, warnings := over(t, engine, "sum("+expr+")", start, end, hour)
			if diff := differ(want, got["{}"], 0.02); diff != "" || !strings.Contains(warnings, "RRD files") {
				t.Errorf("%s, %s warns %q, and differs:\n%s", name, expr, warnings, diff)
			}
		}
	}
	if _, warnings := over(t, files, "ganglia_load", began+hour, end, hour); warnings != "" {
		t.Errorf("a range within history warns %q", warnings)
	}
	sums, _ := over(t, files, "ganglion_summary_sum / ganglion_summary_num", start, start, hour)
	if diff := differ(map[string][]float64{`{cluster="c", grid="g", metric="load"}`: {1.5}}, sums, 0); diff != "" {
		t.Error(diff)
	}
}

func TestAFileSaysWhetherARetiredMetricWasACounter(t *testing.T) {
	began := time.Now().Truncate(time.Hour).UnixMilli() - hour
	names := []*model.Descriptor{model.NameOnly("bytes"), model.NameOnly("load")}
	grid := &model.Grid{Stored: []*model.StoredCluster{{Name: "c", Hosts: []*model.StoredHost{{Name: "lost", Metrics: names}, {Name: "old", Metrics: names}}}}}
	store := OpenStore(t, 35)
	store.Append(steadyRows(row.Gauge, row.Counter, began, began+minute, 15_000)...)
	engine := New(Options{History: store, Older: steadyFiles{}, Grid: func() *model.Grid { return grid }})
	for expr, want := range map[string][]float64{
		`rate(ganglia_bytes{host="old"}[1h])`: {3},
		`rate(ganglia_bytes{host!="h"}[1h])`:  {3},
		`ganglion_rate{host="old"}`:           {3},
		`ganglia_bytes{host="old"}`:           nil,
		`ganglia_load{host="old"}`:            {3},
	} {
		got, _ := over(t, engine, "sum("+expr+")", began-hour, began-hour, hour)
		if diff := differ(want, got["{}"], 1e-3); diff != "" {
			t.Errorf("%s differs:\n%s", expr, diff)
		}
	}
}

func TestTheFileOfACounterThatWasSentAsAGaugeGivesNoRates(t *testing.T) {
	began := time.Now().Truncate(time.Hour).UnixMilli() - hour
	store := OpenStore(t, 35)
	store.Append(steadyRows(row.Counter, row.Counter, began, began+minute, 15_000)...)
	engine := New(Options{History: store, Older: steadyFiles{}, Grid: func() *model.Grid { return &model.Grid{} }})
	for expr, want := range map[string]float64{
		`ganglion_rate{metric="bytes"}`: 3,
		`ganglion_rate{metric="load"}`:  math.NaN(),
		`rate(ganglia_load[5m])`:        math.NaN(),
	} {
		got, _ := over(t, engine, "sum("+expr+") or vector(NaN)", began-hour+minute, began+minute, hour)
		if len(got["{}"]) != 2 || differ([]float64{want}, got["{}"][:1], 1e-3) != "" {
			t.Errorf("%s is %v, want it to begin with %v", expr, got, want)
		}
	}
	_, warnings := over(t, engine, `changes(ganglion_rate{metric="bytes"}[1h])`, began+minute, began+minute, hour)
	if !strings.Contains(warnings, "RRD files") || strings.Contains(warnings, "rollups") {
		t.Errorf("the rows of a file warn %q", warnings)
	}
}
