package report

import (
	"context"
	"encoding/csv"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// The range is the hundred hours from t0.
const t0 = 1_800_000_000

var hundredHours = health.Range{From: t0, To: at(100)}

func at(hours float64) int64 { return t0 + int64(hours*hour) }

// formulas is a history of cluster "c". It gives each "host metric" as a function of hours since t0.
type formulas struct {
	step   int64
	values map[string]func(hours float64) float64
}

func (f formulas) Fetch(_ context.Context, series []model.Series, w model.Window, visit func(int, model.Rows)) error {
	for i, s := range series {
		if value := f.values[s.Host+" "+s.Metric]; value != nil {
			rows := model.Rows{Start: w.Start / f.step * f.step, Step: f.step}
			for start := rows.Start; start < w.End; start += f.step {
				rows.Values = append(rows.Values, value(float64(start-t0)/hour))
			}
			visit(i, rows)
		}
	}
	return nil
}

func (f formulas) Stored(_ context.Context, cluster, host string) (names []string, _ error) {
	if cluster == "" {
		return []string{"c"}, nil
	}
	for key := range f.values {
		if owner, metric, _ := strings.Cut(key, " "); host == "" {
			names = append(names, owner)
		} else if owner == host {
			names = append(names, metric)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func steady(value float64) func(float64) float64 { return func(float64) float64 { return value } }

func until(end, before, after float64) func(float64) float64 {
	return func(hours float64) float64 {
		if hours < end {
			return before
		}
		return after
	}
}

// spans takes states and the hours at which they end, from hour 0.
func spans(parts ...any) (all []health.HostSpan) {
	for start := int64(t0); len(parts) > 0; parts = parts[2:] {
		end := at(parts[1].(float64))
		all, start = append(all, health.HostSpan{Start: start, End: end, State: parts[0].(health.Presence)}), end
	}
	return all
}

func makeReport(t *testing.T, sources Sources, r health.Range) Report {
	t.Helper()
	if sources.History == nil {
		sources.History = formulas{}
	}
	report, err := Make(t.Context(), sources, r)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-9)); diff != "" {
		t.Error(diff)
	}
}

func TestUseIsWeighedByEachHostsSize(t *testing.T) {
	for _, step := range []int64{60, 600, hour} {
		history := formulas{step, map[string]func(float64) float64{
			// 60 cores are flat out for 10 hours and then half busy. Their number is missing at first.
			"big cpu_num": until(3, math.NaN(), 60), "big cpu_idle": until(10, 0, 50),
			"big mem_total": steady(900), "big mem_free": steady(100), "big mem_cached": steady(200),
			"big gpu0_util": steady(100), "big gpu1_util": until(4, 100, 0), "big gpu0_mem_util": steady(7),
			// 4 cores are idle, and gone after 50 hours.
			"small cpu_num": steady(4), "small cpu_idle": until(50, 100, math.NaN()),
			"small mem_total": steady(100), "small mem_free": until(50, 100, math.NaN()),
			"brief cpu_idle": until(1, 100, math.NaN()),
			"never cpu_idle": steady(math.NaN()),
		}}
		got := makeReport(t, Sources{History: history, Reclaimable: []string{"mem_cached", "mem_buffers"}}, hundredHours)
		expect(t, got.Clusters, []Cluster{{
			Cluster: "c", Hosts: 3, Step: max(step, 600), Unwatched: 100 * hour,
			CoreHours: new(6000.0 + 200), CoreHoursUsed: new(600.0 + 2700), CPU: Use{new(100 * 3300.0 / 6200), new(100 * 60.0 / 64)},
			Memory:   Use{new(100 * 60000.0 / 95000), new(100 * 600.0 / 900)},
			GPUHours: new(200.0), GPUHoursUsed: new(104.0), GPU: Use{new(52.0), new(50.0)}, // four hours are under 5%
			Idlest: []IdleHost{{"small", 0, 50}, {"big", 55, 100}},
		}})
	}
}

func TestCoreHoursStopAtTheRangeAndWhenAHostDies(t *testing.T) {
	history := formulas{600, map[string]func(float64) float64{"n1 cpu_num": steady(10), "n1 cpu_idle": steady(0)}}
	uptime := health.Uptime{Hosts: map[health.HostName][]health.HostSpan{{Cluster: "c", Host: "N1"}: spans(health.Up, 7.25, health.Down, 100.0)}}
	got := makeReport(t, Sources{History: history, Uptime: uptime}, health.Range{From: at(0.25), To: at(50)}).Clusters[0]
	expect(t, []any{got.Hosts, *got.CoreHoursUsed, got.Memory}, []any{1, 70.0, Use{}})
}

func TestCoreHoursBeginWithTheHostUnlessGangliaHadIt(t *testing.T) {
	uptime := health.Uptime{Hosts: map[health.HostName][]health.HostSpan{{Cluster: "c", Host: "n1"}: {{Start: at(10.5), End: at(20), State: health.Up}}}}
	for firstRow, want := range map[float64]float64{10: 95, 2: 180} { // the rows are an hour wide
		history := formulas{hour, map[string]func(float64) float64{"n1 cpu_num": steady(10), "n1 cpu_idle": until(firstRow, math.NaN(), 0)}}
		got := makeReport(t, Sources{History: history, Uptime: uptime}, health.Range{From: t0, To: at(20)}).Clusters[0]
		expect(t, *got.CoreHours, want)
	}
}

func TestAvailabilityLeavesOutMaintenanceAndWhatWasNotWatched(t *testing.T) {
	uptime := health.Uptime{Hosts: map[health.HostName][]health.HostSpan{
		{Cluster: "c"}:             spans(health.Up, 80.0, health.Unseen, 90.0), // the log ends there
		{Cluster: "c", Host: "n1"}: spans(health.Up, 10.0, health.Down, 20.0, health.Up, 80.0, health.Unseen, 90.0),
		{Cluster: "c", Host: "n2"}: spans(health.Up, 10.0, health.Down, 20.0, health.Up, 80.0, health.Unseen, 90.0),
	}}
	onlyN1 := func(_, host string) bool { return host == "n1" }
	maintenance := []Maintenance{{at(12), at(18), onlyN1}, {at(8), at(14), onlyN1}, {at(13), at(15), onlyN1}}
	got := makeReport(t, Sources{Uptime: uptime, Maintenance: maintenance}, hundredHours).Clusters[0]
	expect(t, got.HostTime, HostHours{Up: 68 + 70, Down: 2 + 10, Maintenance: 10, Unwatched: 20})
	expect(t, []any{*got.Availability, got.Unwatched, got.CoreHours}, []any{92.0, int64(20 * hour), (*float64)(nil)})
}

func troubledSystem() health.Uptime {
	span := func(start, end float64, state health.State) health.StateSpan {
		return health.StateSpan{Start: at(start), End: at(end), State: state, Reason: "=" + string(state)}
	}
	return health.Uptime{Systems: []health.SystemUptime{{Cluster: "c", Instance: "etcd", Spans: []health.StateSpan{
		span(10, 20, health.OK), span(20, 21, health.Degraded), span(21, 23, health.Unavailable), span(23, 30, health.Unknown),
		span(33, 34, health.Degraded), span(34, 90, health.OK), span(90, 92, health.Split), span(92, 100, health.OK),
	}}}}
}

func TestASystemsIncidents(t *testing.T) {
	expect(t, makeReport(t, Sources{Uptime: troubledSystem()}, hundredHours).Systems, []System{{
		Cluster: "c", Instance: "etcd", OK: 74 * hour, Degraded: 2 * hour, Outage: 4 * hour, Unwatched: 20 * hour, Availability: new(95.0), IncidentCount: 2,
		Incidents: []Incident{{at(20), at(34), health.Unavailable, "=unavailable", 2 * hour}, {at(90), at(92), health.Split, "=split", 2 * hour}},
	}})
}

func TestOfManyIncidentsTheGravestAreListed(t *testing.T) {
	var system health.SystemUptime
	for i := range int64(200) {
		system.Spans = append(system.Spans, health.StateSpan{Start: t0 + i*10, End: t0 + i*10 + 10, State: []health.State{health.OK, health.Degraded}[i%2]})
	}
	system.Spans[199].State = health.Unavailable
	got := systemOf(system, hundredHours)
	expect(t, []any{got.IncidentCount, len(got.Incidents), got.Incidents[mostIncidents-1].State}, []any{100, mostIncidents, health.Unavailable})
}

func TestCSVLeavesUnknownEmptyAndRunsNoFormula(t *testing.T) {
	text := makeReport(t, Sources{Uptime: troubledSystem()}, hundredHours).CSV(time.UTC)
	table, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil || len(table) != 4 {
		t.Fatalf("%s: %v", text, err)
	}
	cell := func(row int, column string) string { return table[row][slices.Index(table[0], column)] }
	expect(t, []string{cell(1, "availability_percent"), cell(1, "unwatched_hours"), cell(1, "cpu_mean_percent"), cell(3, "reason"), cell(1, "start")},
		[]string{"95", "20", "", "'=split", "2027-01-15T08:00:00Z"})
}
