package web

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/query"
)

func openStore(t testing.TB) *history.Store {
	store, err := history.Open(t.TempDir(), history.Options{Now: func() time.Time { return time.Unix(now, 0) }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// recordLoad gives a host a steady load_one for the last two hours.
func (s *testSite) recordLoad(cluster, host, load string) {
	var builder row.Builder
	for at := int64(now - 7200); at <= now; at += 60 {
		builder.Begin(cluster, at*1000, 60)
		builder.Row(host, row.ShapeOf([]row.Column{{Name: "load_one"}}))
		builder.Add(row.Sample{Value: row.Parse(load)})
	}
	s.recorded.Append(builder.Batches()...)
}

func (s *testSite) recordOwn(series ...string) {
	var samples promql.Vector
	for _, text := range series {
		set, err := query.Parser().ParseMetric(text)
		if err != nil {
			s.t.Fatal(err)
		}
		samples = append(samples, promql.Sample{Metric: set, F: 1})
	}
	s.recorded.Append((&query.Recorder{Group: "test"}).Batches(time.Unix(now, 0), 15, samples)...)
}

func (s *testSite) recordPrivateSeries() {
	s.recordLoad("web", "a", "1")
	s.recordLoad("prod", "ledger1", "77700")
	s.recordOwn(`ganglion_host_up{cluster="prod",host="ledger1"}`, `ganglion_source_up{source="ledgers"}`, `ganglion_source_up{source="web"}`, `ledger:recorded`,
		`ganglion_raft_leader{cluster="web",system="etcd",member="prod/ledger1"}`, `gmetad_hosts`)
}

func TestQueriesLeaveOutPrivateClusters(t *testing.T) {
	s := newPrivateSite(t)
	s.get("/prometheus/api/v1/query?query=sum(ganglia_load_one)").has("data.result.0.value", `[1800000000, "1"]`)
	s.do("POST /prometheus/api/v1/query query=sum(ganglia_load_one)", annLogin).has("data.result.0.value", `[1800000000, "77701"]`)
	s.get("/prometheus/api/v1/label/__name__/values").has("data", `["ganglia_load_one", "ganglion_source_up", "gmetad_hosts"]`)
	s.get("/prometheus/api/v1/label/host/values").has("data", `["a"]`)
	s.get("/api/v1/view?vn=asked").has("graphs.*.title", `["up"]`)
}

type spreadSystem struct{ HealthLog }

func (spreadSystem) Current() health.Report {
	return health.Report{Raft: []health.Raft{{Cluster: "web", Instance: "shared", Leader: new("prod/ledger1")}, {Cluster: "web", Instance: "own"}}}
}

func TestQueriesLeaveOutASystemWithAPrivateMember(t *testing.T) {
	s := newTestSite(t, func(o *Options) {
		o.Health, o.Access.PrivateClusters = spreadSystem{}, map[string][]string{"prod": nil}
	})
	s.recordOwn(`ganglion_raft_term{cluster="web",system="shared"}`, `ganglion_raft_term{cluster="web",system="own"}`)
	s.get("/prometheus/api/v1/label/system/values").has("data", `["own"]`)
}

func TestATokenReadsAsItsUser(t *testing.T) {
	const token, path = "0123456789abcdef", "GET /prometheus/api/v1/label/cluster/values"
	file := filepath.Join(t.TempDir(), "token")
	write := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("\ufeff" + token + "\r\n")
	s := newTestSite(t, withPasswords(t), func(o *Options) {
		o.Access.RequireLogin, o.Access.TokenFiles, o.Access.PrivateClusters = true, map[string]string{"grafana": file}, map[string][]string{"prod": {"grafana"}}
	})
	s.recordPrivateSeries()
	s.do(path).status(401)
	s.do(path, "Authorization: Bearer "+token+"0").status(401)
	s.do(path, annLogin).has("data", `["web"]`)
	s.do(path, "Authorization: bearer "+token).has("data", `["prod", "web"]`)
	s.do("POST /api/v1/view?vn=new", "Authorization: Bearer "+token).status(403).says("a token may only read")

	write("")
	s.do(path, "Authorization: Bearer "+token).status(401)
	s.do(path, "Authorization: Bearer ").status(401)
	if _, err := New(s.options.Options); err == nil || !strings.Contains(err.Error(), "fewer than 16 characters") {
		t.Errorf("an empty file gives %v", err)
	}
}

// These are the calls of Grafana's data source that no real Prometheus is asked for comparison.
func TestGrafanasOtherCalls(t *testing.T) {
	s := newTestSite(t)
	s.do("POST /prometheus/api/v1/query query=1%2B1&time=4&timeout=60s").has("data", `{"resultType": "scalar", "result": [4, "2"]}`)
	s.get("/prometheus/api/v1/status/buildinfo").has("data.version", `"`+query.PrometheusVersion+`"`).has("data.features", `null`)
	s.get("/prometheus/api/v1/metadata").has("data.ganglia_requests", `[{"type": "counter", "help": "Ganglia metric requests (req)", "unit": ""}]`).
		has("data.ganglion_source_up.0.type", `"gauge"`).has("data.ganglion_rate.0.type", `"gauge"`).has("data.ganglia_os_name", `null`)
	s.get("/prometheus/api/v1/metadata?metric=none").has("data", `{}`)
	s.do("POST /prometheus/api/v1/query_exemplars query=a&start=1&end=2").has("data", `[]`)
	s.do("GET /prometheus/api/v1/rules").status(404).has("errorType", `"not_found"`)
	s.do("POST /prometheus/api/v1/series match[]=a{host=~'"+strings.Repeat("node00001.example.org|", 20_000)+"'}").has("data", `[]`)
	s.do("POST /prometheus/api/v1/query query=" + strings.Repeat("1", 2<<20)).status(400).says("1024 KiB")
}

func TestAQueryPastTheBudgetIsRefused(t *testing.T) {
	memory := budget.New(16 << 20)
	s := newTestSite(t, func(o *Options) { o.Memory = memory })
	s.recordLoad("web", "a", "1")
	s.do("GET /prometheus/api/v1/query?query=ganglia_load_one[1d:10ms]").status(422).has("errorType", `"execution"`).says("short of memory")
	s.do("GET /api/v1/graph?expr=max_over_time(ganglia_load_one[1d:10ms])").status(503).says("short of memory")
	if s.get("/prometheus/api/v1/query?query=ganglia_load_one[1d:1m]"); memory.Usage().Used != 0 {
		t.Errorf("%+v", memory.Usage())
	}
}

func TestExpressionsAreGraphsLikeAnyOther(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.recordLoad("web", "a", "1")
	s.recordLoad("web", "b", "3")
	s.recordLoad("db", "c", "4")
	const graph = "/api/v1/graph?points=4&expr="
	s.get(graph+"ganglia_load_one&show_total=1").has("series.*.label", `["c", "a", "b", "Total"]`).has("series.*.values.0", `[4, 1, 3, 8]`).has("series.0.cluster", `"db"`)
	s.get(graph+"time()").has("start", `1799996400`).has("step", `1200`).has("series.0.values", `[1799997600, 1799998800, 1800000000]`)
	s.get(graph+"time()&ts=1").has("series.1.values.2", `1799996400`)
	s.get(graph+"sum+by+(cluster)(ganglia_load_one)&gtype=percent").has("series.*.label", `["db", "web"]`).has("series.*.values.0", `[50, 50]`)
	s.get(graph+"1/0").has("series.0.values", `[null, null, null]`)
	s.get(graph + "none").says("gives no series")
	s.get(graph + "ganglia_load_one&format=csv&only=b").says("Timestamp,b\n")
	s.get(graph + "ganglia_load_one&format=svg").says("<svg")
	s.do("GET "+graph+"sum(").status(400).has("parameter", `"expr"`)
	s.do("GET " + graph + "ganglia_load_one/on()ganglia_load_one").status(422).says("many-to-many")

	saved := url.Values{"expr": {`sum(ganglia_load_one{host!="a"})`}, "gtype": {"stack"}}.Encode()
	s.do(`POST /api/v1/view/items?vn=v {"query": "`+saved+`"}`, annLogin).has("graphs.0.query", `"`+saved+`"`).has("graphs.0.title", `"sum(ganglia_load_one{host!=\"a\"})"`)

	s.get("/api/v1/expression?before=sum(load&after=)").has("fault", `null`).has("choices", `[{"text": "ganglia_load_one", "kind": "metric"}]`)
	s.get("/api/v1/expression?after=1%2Bsumm(a)").has("fault.text", `"summ"`)
}
