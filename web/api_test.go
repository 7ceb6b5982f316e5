package web

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/model"
)

func TestRoutesAreThoseDescribed(t *testing.T) {
	spec, err := apiSpec()
	if err != nil {
		t.Fatal(err)
	}
	if err := spec.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	var described, routed []string
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	s := newTestSite(t)
	_ = chi.Walk(s.apiRoutes(), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routed = append(routed, method+" "+route)
		return nil
	})
	slices.Sort(described)
	slices.Sort(routed)
	if diff := cmp.Diff(described, routed); diff != "" {
		t.Errorf("(-described +routed):\n%s", diff)
	}
	s.get("/api/v1/openapi.yaml").says("openapi: 3")
}

func TestGridPutsProblemsFirstWithTheirTimes(t *testing.T) {
	newTestSite(t).get("/api/v1/grid").
		has("problems.*.message", `["The disk is full.", "lost is unreachable: connection refused", "never is unreachable: no route",
			"dead is down in web", "stuck is sending heartbeats but no metrics in web"]`).
		has("problems.*.since", `[1799999993, 1799999415, 1799991000, 1799998200, 1799999100]`).
		has("clusters.*.totals.cpus", `[null, 8]`).
		has("totals.cpu_percent", `35`).has("totals.mem_used", `665600`).has("totals.bytes_in", `null`).
		has("clusters.1.url", `""`).has("grids.0.url", `"https://child.example/"`)
}

func TestClusterKeepsDownHostsButNotTheirValues(t *testing.T) {
	s := newTestSite(t)
	s.get("/api/v1/cluster?c=web").
		has("hosts.name", `["a", "b", "dead", "stuck"]`).has("hosts.state", `["up", "up", "down", "stale"]`).
		has("hosts.load", `[0.25, 0.75, null, null]`).has("metrics.*.hosts", `[1, 4, 1, 4, 4, 4]`).
		has("totals.cpus", `8`) // as on the grid page
	s.get("/api/v1/cluster?c=web&m=mem_free").has("metric.units", `"B"`).has("hosts.value.0", `2097152`)
	s.get("/api/v1/cluster?c=web&m=requests").has("metric.units", `"req/s"`).has("hosts.value", `[7, 7, null, null]`)
	s.get("/api/v1/cluster?c=lost").has("hosts.state", `["unreachable"]`).has("hosts.value", `[null]`)
	s.do("GET /api/v1/cluster?c=nope").status(404).has("parameter", `"c"`)
}

func TestHost(t *testing.T) {
	s := newTestSite(t)
	s.get("/api/v1/host?c=web&h=STUCK").has("name", `"stuck"`).
		has("metrics.*.name", `["cpu_num", "load_one", "mem_free", "os_name", "requests"]`).
		has("metrics.*.stale", `[true, true, true, null, true]`).has("metrics.4.value", `"123456789"`)
	s.get("/api/v1/host?c=web&h=retired").has("state", `"retired"`).has("metrics.*.units", `["KB"]`)
	s.do("GET /api/v1/host?c=web&h=nobody").status(404)
	s.get("/api/v1/spans?c=web&h=a").has("spans", `[{"start": 1799996400, "end": 1800000000, "state": "up"}]`)
}

func TestReportsHaveStocksFormulas(t *testing.T) {
	s := newTestSite(t)
	s.get("/api/v1/graph?c=web&g=cpu_report").has("series.*.label", `["User", "Guest", "System", "Idle"]`).
		has("series.*.values.0", `[20, 10, 5, 65]`).has("max", `100`).has("step", `15`).has("count", `240`)
	s.get("/api/v1/graph?c=web&m=mem_report").has("series.*.label", `["Use", "Cache", "Buffer", "Free", "Total"]`).
		has("series.*.values.0", `[665600, 204800, 51200, 102400, 1024000]`).has("units", `"B"`)
	s.get("/api/v1/graph?c=web&g=load_report").has("series.*.values.0", `[4, 2, 8]`)
	s.get("/api/v1/graph?c=web&h=a&g=load_report").has("series.*.label", `["1-min", "CPUs"]`)
	s.get("/api/v1/graph?c=web&g=cpu_report&ts=1").has("series.4.values.0", `35`).has("series.4.previous", `true`)
	s.get("/api/v1/graph?c=web&g=network_report").has("series", `[]`).says("No history")
}

func TestAggregates(t *testing.T) {
	s := newTestSite(t)
	s.get("/api/v1/graph?c=web&hreg[]=^A$&hreg[]=^d&mreg[]=load&points=6&show_total=1").
		has("series.*.label", `["a", "dead", "Total"]`).has("series.1.values", `[2, 2, 2, null, null, null]`).
		has("series.2.values", `[3, 3, 3, 1, 1, 1]`) // a dead host is not in the total
	s.get("/api/v1/graph?hreg=^[ab]$&mreg=load&gtype=percent&points=1").has("series.*.values", `[[25], [75]]`).has("units", `"%"`)
	s.get("/api/v1/graph?hl=b|web,far|lost&mreg=load_one&mreg=cpu_num&scale=10").
		has("series.*.label", `["b load_one", "b cpu_num", "far load_one", "far cpu_num"]`).has("series.*.values.0", `[30, 40, 10, 40]`)
	s.get("/api/v1/graph?hreg=nothing&mreg=load").says("No host and metric match")
	s.get("/api/v1/match?hreg=^[ab]$&mreg=^(load|os)_").has("metrics", `["load_one"]`).has("series_count", `2`)
}

func TestAHostThatDiedBeforeARestartKeepsItsHistory(t *testing.T) {
	s := newTestSite(t)
	s.store("web", "dead")
	s.grid.Cluster("web").Host("dead").Metrics = nil
	s.get("/api/v1/host?c=web&h=dead").has("state", `"down"`).says("load_one")
	s.get("/api/v1/graph?hreg=dead&mreg=load&points=2").has("series.*.values", `[[2, null]]`)
	s.get("/api/v1/changes?start=-40min&end=-20min").has("changes.*.host", `["dead"]`)
}

func TestADeadHostKeepsTheGraphsOfMetricsThatExpired(t *testing.T) {
	s := newTestSite(t)
	s.store("web", "dead")
	dead := s.grid.Cluster("web").Host("dead")
	dead.Metrics = slices.DeleteFunc(dead.Metrics, func(m model.Metric) bool { return m.Name == "load_one" })
	s.get("/api/v1/host?c=web&h=dead").has("metrics.*.name", `["cpu_num", "load_one", "mem_free", "os_name", "requests"]`)
	s.get("/api/v1/graph?hreg=dead&mreg=load|mem_free&points=2").has("series.*.metric", `["load_one", "mem_free"]`)
}

func TestAClusterThatWasUnreachableAtStartKeepsItsHistory(t *testing.T) {
	s := newTestSite(t)
	s.store("lost", "far")
	s.grid.Clusters = s.grid.Clusters[1:]
	s.do("GET /api/v1/cluster?c=lost").status(404) // a source has yet to answer, and may bring it
	s.grid.Sources = s.grid.Sources[:3]
	s.get("/api/v1/cluster?c=lost").has("hosts.name", `["far"]`).has("hosts.state", `["unreachable"]`).
		has("metrics.*.name", `["cpu_num", "load_one", "mem_free", "requests"]`).says("lost is unreachable: connection refused")
	s.get("/api/v1/matrix?c=lost&m=load_one&points=1").has("values", `[[1]]`)
	s.do("GET /api/v1/cluster?c=nope").status(404)
	s.grid.Sources = nil
	s.get("/api/v1/cluster?c=lost").says("No source has reported lost since gmetad started")
}

func TestAMetricMayBeNamedLikeAReport(t *testing.T) {
	s := newTestSite(t)
	s.history.values[model.Series{Cluster: "web", Host: "a", Metric: "daily_report"}] = steady(5)
	a := s.grid.Cluster("web").Host("a")
	a.Metrics = append(a.Metrics, gaugeOf("daily_report", "", "5"), gaugeOf("load_report", "", "5"))
	s.get("/api/v1/graph?c=web&h=a&m=daily_report&points=1").has("series.*.values", `[[5]]`)
	s.get("/api/v1/graph?c=web&h=a&m=load_report").has("title", `"Load"`)
	s.do("GET /api/v1/graph?c=web&h=a&m=absent_report").status(404)
}

func TestLevelsAreConvertedWithTheValues(t *testing.T) {
	newTestSite(t).get("/api/v1/graph?c=web&h=a&m=mem_free&warn=1024&points=1").has("warn", `1048576`).has("series.0.values", `[2097152]`)
}

func TestCSV(t *testing.T) {
	answer := newTestSite(t).get("/api/v1/graph?c=web&h=dead&m=mem_free&points=2&format=csv&tz=Asia/Tokyo")
	if want := "Timestamp,mem_free (B)\n2027-01-15T16:30:00+09:00,2097152\n2027-01-15T17:00:00+09:00,\n"; answer.Body.String() != want {
		t.Errorf("got %q", answer.Body)
	}
}

func TestABatchSurvivesABrokenReport(t *testing.T) {
	s := newTestSite(t)
	s.write("bad_report.json", `{"series": [`)
	s.get("/api/v1/graphs?c=web&h=a&h=b&g=bad_report&m=load_one&points=1").
		has("graphs.*.series.*.values", `[[], [[1]], [], [[3]]]`).says("bad_report.json cannot be used")
	s.get("/api/v1/reports").has("broken.*.file", `["bad_report.json"]`)
}

func TestMatrix(t *testing.T) {
	s := newTestSite(t)
	s.get("/api/v1/matrix?c=web&m=load_one&points=2").has("values", `[[1, 1], [3, 3], [2, null], [1, 1]]`).
		has("min", `1`).has("max", `3`).has("states.2", `"down"`)
	s.get("/api/v1/matrix?c=web&m=gmond_drops&hreg=^a$").has("values", `[[]]`).has("outlier", `[null]`)
	s.get("/api/v1/matrix?c=web&m=load_one&hreg=none").has("hosts", `[]`)
}

func TestSearch(t *testing.T) {
	s := newTestSite(t)
	s.write("view_load.json", `{"view_name": "Load watch", "items": []}`)
	s.get("/api/v1/search?q=LOAD").has("results.*.kind", `["metric", "metric", "view"]`)
	s.get("/api/v1/search?q=web").has("results.*.name", `["web"]`)
	s.get("/api/v1/search?q=web+stu+load").has("results.*.host", `["stuck"]`).has("results.0.name", `"load_one"`).
		has("results.0.metric.stale", `true`).has("results.0.metric.updated", `1799999100`)
	s.get("/api/v1/search?q=stu+os_name").has("results.0.metric.value", `"Linux"`).has("results.0.metric.stale", `null`)
	s.get("/api/v1/search?q=a&limit=1").has("results.0", `{"kind": "host", "name": "a", "cluster": "web", "detail": "192.0.2.1", "state": "up"}`).has("more", `true`)
}

func TestChangesNameTheHostThatDied(t *testing.T) {
	newTestSite(t).get("/api/v1/changes?c=web&start=-40min&end=-20min").
		has("changes.*.host", `["dead"]`).has("changes.0.kind", `"stopped"`).has("changes.0.metric", `"load_one"`).has("changes.0.other_metrics", `3`)
}

func TestStatus(t *testing.T) {
	s := newTestSite(t)
	s.write("host_a.json", `[`)
	s.get("/api/v1/status").has("stats.0.value", `null`).has("sources.3.since", `null`).
		has("agents.*.metrics.*.max_host", `[["a"]]`).has("broken.*.file", `["host_a.json"]`)
}

func TestBadParametersAreNamed(t *testing.T) {
	s := newTestSite(t)
	for query, parameter := range map[string]string{
		"graph?c=web": "m", "graph?h=a&m=x": "c", "graph?m=x&r=fortnight": "r", "graph?m=x&start=soon": "start",
		"graph?m=x&start=5&end=4": "start", "graph?m=x&start=1": "start", "graph?m=x&tz=../etc": "tz", "graph?m=x&points=0": "points",
		"graph?m=x&format=gif": "format", "graph?m=x&x=NaN": "x", "graph?m=x&format=png&width=99999": "width", "graph?m=%zz": "m",
		"graph?hreg=(&mreg=a": "hreg", "graph?hreg=a": "mreg", "graph?hl=a&mreg=b": "hl", "graphs?c=web": "m",
		"match?mreg=" + url.QueryEscape("(?!a)"): "mreg", "matrix?c=web": "m", "search": "q", "host?c=web": "h", "changes?limit=x": "limit",
	} {
		s.do("GET /api/v1/"+query).status(400).has("parameter", `"`+parameter+`"`)
	}
}

func TestUnreadableHistoryCostsOnlyGraphs(t *testing.T) {
	s := newTestSite(t)
	s.history.err = errors.New("the store is away")
	s.do("GET /api/v1/graph?c=web&m=load_one").status(503).says("the store is away")
	s.get("/api/v1/cluster?c=web&m=requests").has("hosts.value.0", `7`)
	s.get("/api/v1/cluster?c=web&end=-1h").has("totals.cpus", `null`).says("the store is away")
	for _, path := range []string{"api/v1/graph?format=csv&", "api/v1/graph?format=png&", "api/v1/matrix?", "api/v1/changes?", "graph.php?json=1&", "graph.php?image_format=svg&"} {
		s.do("GET /" + path + "c=web&m=load_one").status(503).says("cannot be read")
	}
}

func TestAnEmptyGridAnswers(t *testing.T) {
	s := newTestSite(t)
	s.grid = nil
	for _, path := range []string{"grid", "status", "changes", "match", "views", "events", "search?q=a", "graph?g=cpu_report", "graph?g=cpu_report&format=png"} {
		s.get("/api/v1/" + path)
	}
}
