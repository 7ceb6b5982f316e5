package web

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
	"github.com/ganglion/ganglion/web/privacy"
)

const bobLogin = "Authorization: Basic Ym9iOnNlY3JldA=="

// newPrivateSite adds the cluster prod, which only ann may see. The health log knows it too.
// All that is private has "ledger" in its name, or a figure with 777 in it.
func newPrivateSite(t *testing.T) *testSite {
	s := newTestSite(t, withPasswords(t), withHealthLog(t), withAlerts(t), func(o *Options) {
		users := "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\nbob:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n"
		if err := os.WriteFile(o.Access.Htpasswd, []byte(users), 0o600); err != nil {
			t.Fatal(err)
		}
		o.Access.PrivateClusters = map[string][]string{"PROD": {"ann"}}
		o.Notifications = sentLog{}
		o.Status = func() model.Status {
			return model.Status{Ready: true, Troubles: []model.Trouble{{Part: "storage", Message: "prod/ledger1/load_one.rrd is damaged."}}}
		}
	})
	load := gaugeOf("load_one", "", "77700")
	prod := &model.Cluster{
		Name: "prod", Origin: model.Origin{Source: "ledgers", Step: 15, Polled: now, Sampled: now, Reachable: true},
		Summary: model.Summary{Up: 1, Down: 1, Metrics: []model.Sum{{Descriptor: load.Descriptor, Sum: 77700, Num: 1}}},
		Hosts: []*model.Host{
			{Name: "ledger1", Up: true, Heard: now, Metrics: []model.Metric{load, gaugeOf("ledger_rows", "", "1"), gaugeOf("gmond_drops", "", "777"), gaugeOf("os_name", "", "777")}},
			{Name: "ledger2", Heard: now - 500},
		},
	}
	s.grid.Clusters = slices.Insert(s.grid.Clusters, 1, prod)
	s.grid.Summary = summary.Merge(s.grid.Summary, prod.Summary)
	s.grid.Sources = append(s.grid.Sources, model.Source{Label: "ledgers", Reachable: true, Since: 1, Warnings: []string{"ledger1 is sent twice"}})
	s.grid.Stored = []*model.StoredCluster{{Name: "prod", Hosts: []*model.StoredHost{{Name: "ledger0", Metrics: []*model.Descriptor{load.Descriptor}}}}}
	for series, value := range map[model.Series]float64{
		{Cluster: "prod", Host: "ledger1"}: 77700, {Cluster: "prod", Host: "ledger0"}: 77700, {Cluster: "prod"}: 77700, {}: 77704,
	} {
		series.Metric = "load_one"
		s.history.values[series] = steady(value)
	}
	s.write("events.json", `[{"event_id": "e", "start_time": 1799999000, "summary": "ledger audit", "cluster": "Prod"},
		{"start_time": 1799999000, "summary": "ledger move", "host_regex": "^l.*r[0-9]"}, {"start_time": 1799999000, "summary": "Both", "host_regex": "ledger0|^b$"},
		{"start_time": 1799999000, "summary": "Power cut", "host_regex": "."}]`)
	s.write("view_mixed.json", `{"items": [{"hostname": "a", "metric": "load_one"}, {"hostname": "ledger1", "metric": "load_one"}, {"hostname": "b", "metric": "load_one"},
		{"item_id": "7", "series": [{"hostname": "ledger1", "clustername": "prod", "metric": "load_one", "label": "ledger1"}]},
		{"aggregate_graph": "true", "host_regex": [{"regex": "^ledger"}], "metric_regex": [{"regex": "load"}]},
		{"aggregate_graph": "true", "host_list": "a|web,ledger1|prod", "metric_regex": [{"regex": "load_one"}]}]}`)
	s.write("view_asked.json", `{"items": [{"expression": "up{cluster='prod'}"}, {"expression": "1 + up{instance=~'ledger1:.*'}"}, {"expression": "up"}]}`)
	s.recordPrivateSeries()
	s.write("view_ledgers.json", `{"items": [{"cluster": "prod", "graph": "load_report"}]}`)
	s.write("host_ledger1.json", `torn`)
	return s
}

// TestNoRouteShowsAPrivateCluster asks every route, those added later too, in every way that could name one.
func TestNoRouteShowsAPrivateCluster(t *testing.T) {
	s := newPrivateSite(t)
	const common = "&m=load_one&metric_name=load_one&operator=more&critical_value=1&checks=load_one,more,1&hosts=all&id=e&term=l"
	queries := []string{
		"", "c=prod", "c=PROD", "c=prod&h=ledger1", "c=prod&h=ledger0", "G=prod", "host=ledger1&hostname=ledger1", "host=edger", "q=edger", "q=l", "at=1799999900",
		"hreg=.&mreg=.&aggregate=1", "hl=ledger1|prod&mreg=load_one&aggregate=1", "vn=mixed", "vn=asked", "vn=mixed&item_id=7", "action=list",
		"action=get&view_name=mixed", "action=get&c=prod&h=ledger1",
		`query={__name__!=""}&match[]={__name__!=""}&start=1799996400&end=1800000000&step=60&before={host="`, `expr={__name__!=""}`,
	}
	site, err := s.site()
	if err != nil {
		t.Fatal(err)
	}
	shown := map[string]bool{}
	err = chi.Walk(site, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		for _, query := range queries {
			for _, format := range []string{"", "&json=1&format=csv", "&format=svg&image_format=svg"} {
				if method != http.MethodGet || strings.Contains(route, "openapi") {
					continue
				}
				for _, login := range []string{"Accept: */*", bobLogin, annLogin} {
					body := s.doUnchecked("GET "+route+"?"+query+format+common, login).Body.String()
					// An answer may repeat a name that it was asked about.
					leaks := slices.ContainsFunc([]string{"ledger", "prod", "777"}, func(secret string) bool {
						return strings.Contains(body, secret) && !strings.Contains(strings.ToLower(query), secret) && (secret != "777" || !strings.HasPrefix(body, "\x89PNG"))
					})
					if login == annLogin {
						shown[route] = shown[route] || leaks
					} else if leaks {
						t.Errorf("%s?%s%s as %q: %.400s", route, query, format, login, body)
					}
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for route := range strings.FieldsSeq(`/api/v1/grid /api/v1/cluster /api/v1/host /api/v1/search /api/v1/status /api/v1/notifications /api/v1/graph /api/v1/graphs /api/v1/matrix
		/api/v1/alerts /api/v1/alerts/history /api/v1/alerts/rules /api/v1/silences /api/v1/maintenance
		/api/v1/match /api/v1/health /api/v1/health/lanes /api/v1/health/incidents /api/v1/views /api/v1/view /api/v1/events /api/v1/event /graph.php
		/get_overlay_events.php /api/host.php /api/metrics.php /api/search.php /api/views.php /api/events.php /api/rundeck.php /nagios/check_metric.php
		/api/v1/expression /prometheus/api/v1/query /prometheus/api/v1/query_range /prometheus/api/v1/series /prometheus/api/v1/metadata`) {
		if !shown[route] {
			t.Errorf("%s shows ann nothing private, so it was not put to the test", route)
		}
	}
}

func TestTheGridsSumsLeaveOutPrivateClusters(t *testing.T) {
	s := newPrivateSite(t)
	s.grid.LocalTime = now + model.AwaitSourceFor // The lost source is no longer awaited.
	s.history.values[model.Series{Cluster: "child", Metric: "load_one"}] = steady(10)
	s.do("GET /api/v1/graph?m=load_one", annLogin).has("series.0.values.0", `77704`)
	s.get("/api/v1/graph?m=load_one").has("series.0.values.0", `14`)
	s.get("/api/v1/grid").has("totals.load_one", `4`).has("totals.up", `12`).has("clusters.*.name", `["lost", "web"]`)

	s.grid.Grids[0].Summary.Metrics = []model.Sum{{Descriptor: gaugeOf("mem_free", "MB", "").Descriptor, Sum: 1, Num: 1}}
	s.history.values[model.Series{Cluster: "child", Metric: "mem_free"}] = steady(1)
	s.get("/graph.php?m=mem_free&json=1").has("0.datapoints.0.0", `1124`)

	// The newest row is not whole until web's poll has reached it.
	s.grid.Cluster("web").Sampled = now - 15
	s.history.values[model.Series{Cluster: "web", Metric: "load_one"}] = func(t int64) float64 {
		return map[bool]float64{true: 4, false: math.NaN()}[t < now]
	}
	s.get("/api/v1/graph?m=load_one&r=45s").has("series.0.values", `[14, 14, null]`)
}

func TestTheVisibleSumIsUnknownWhileItAwaitsACluster(t *testing.T) {
	s := newPrivateSite(t)
	s.history.values[model.Series{Cluster: "lost", Metric: "load_one"}] = between(0, now-2700, 10)
	s.get("/api/v1/graph?m=load_one&points=4").has("series.0.values", `[14, null, 4, 4]`)
	s.get("/api/v1/graph?m=load_one&points=2&start=-40m&end=-20m").has("series.0.values", `[null, 4]`)
}

func TestASourceStaysHiddenWhileItHasNotAnsweredSinceARestart(t *testing.T) {
	s := newPrivateSite(t)
	polled := &model.Grid{Sources: []model.Source{{Label: "ledgers"}, {Label: "web"}}}
	sources := privacy.Rules{"prod": nil}.Viewer("", s.grid).Filter(polled).Sources
	if len(sources) != 1 || sources[0].Label != "web" {
		t.Errorf("left: %+v", sources)
	}
}

func TestEditsLeaveWhatIsHiddenAlone(t *testing.T) {
	s := newPrivateSite(t)
	s.do("GET /api/v1/events", bobLogin).says("Power cut")
	s.do(`PATCH /api/v1/view?vn=mixed {"items": [1, 0]}`, bobLogin).has("graphs.*.title", `["load_one on b", "load_one on a"]`)
	s.do("GET /api/v1/view?vn=mixed", annLogin).has("graphs.*.item", `[0, 1, 2, 3, 4, 5]`).has("graphs.1.title", `"load_one on ledger1"`)
	s.do("DELETE /api/v1/view?vn=mixed", bobLogin).status(403)
	s.do("DELETE /api/v1/view?vn=ledgers", bobLogin).status(404)
	s.do(`POST /api/v1/view/items?vn=ledgers {"query": "m=a"}`, bobLogin).status(409)
	s.do("DELETE /api/v1/event?id=e", bobLogin).status(404)
	s.do(`POST /api/v1/health/retire {"cluster": "prod", "host": "c"}`, bobLogin).status(404)
	s.do(`POST /api/v1/health/retire {"cluster": "prod", "host": "c"}`, annLogin).status(204)
}

func TestWhoSeesAPrivateCluster(t *testing.T) {
	s := newPrivateSite(t)
	s.get("/api/v1/session").has("limited", `true`)
	s.do("GET /api/v1/session", annLogin).has("limited", `false`)
	s.do("GET /api/v1/grid", "Authorization: Basic YW5uOndyb25n").status(401)

	cookie, _, _ := strings.Cut(s.do(`POST /api/v1/session {"user": "ann", "password": "secret"}`).has("limited", `false`).Header().Get("Set-Cookie"), ";")
	s.do("DELETE /api/v1/session", "Cookie: "+cookie).has("user", `""`).has("limited", `true`)

	rules := privacy.Rules{"*": {"ann"}, "web": {"*"}, "café": nil}
	for asked, want := range map[[2]string]bool{
		{"", "web"}: true, {"bob", "Web"}: false, {"bob", "db"}: true, {"ann", "db"}: false, {"ann", "CAFÉ"}: true, {"ann", "cafÃ©"}: true,
	} {
		if got := rules.Viewer(asked[0], s.grid).Hides(asked[1]); got != want {
			t.Errorf("hidden from %q: %v", asked, got)
		}
	}
	if !privacy.From(t.Context()).Hides("web") {
		t.Error("a context without a viewer sees a cluster")
	}
}

func TestASystemWithAPrivateMemberIsHidden(t *testing.T) {
	viewer := privacy.Rules{"prod": nil}.Viewer("", &model.Grid{})
	lane := func(instance, reason string) health.Lane {
		return health.Lane{Subject: health.Subject{Cluster: "edge", Instance: instance}, Spans: []health.Span{{Reason: reason}}}
	}
	lanes := privacy.Prune(viewer, health.Lanes{Lanes: []health.Lane{lane("a", "prod/n1 is down"), lane("b", "preprod/n1 is down")}})
	if got := fmt.Sprint(len(lanes.Lanes), lanes.Lanes[0].Instance); got != "1b" {
		t.Errorf("left: %+v", lanes)
	}
}

// sharedSystem answers for any cluster with a system that is listed under web.
type sharedSystem struct{ HealthLog }

func (sharedSystem) Lanes(context.Context, health.Range) (health.Lanes, error) {
	return health.Lanes{Lanes: []health.Lane{{Subject: health.Subject{Kind: health.KindRaft, Cluster: "web"}, Spans: []health.Span{}}}, Hosts: []health.HostLane{}}, nil
}

func (sharedSystem) Incidents(context.Context, health.Range) (health.Incidents, error) {
	return health.Incidents{Incidents: []health.Incident{{Kind: health.KindRaft, Cluster: "web", State: health.Degraded}}}, nil
}

func TestASharedSystemDoesNotGiveAPrivateClusterAway(t *testing.T) {
	s := newTestSite(t, withPasswords(t), func(o *Options) {
		o.Health, o.Access.PrivateClusters = sharedSystem{}, map[string][]string{"prod": {"ann"}}
	})
	for _, list := range []string{"lanes", "incidents"} {
		s.get("/api/v1/health/"+list+"?c=prod").has(list, `[]`)
		s.do("GET /api/v1/health/"+list+"?c=prod", annLogin).has(list+".*.cluster", `["web"]`)
	}
}
