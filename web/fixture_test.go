package web

import (
	"context"
	"encoding/json"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
)

// now is a whole number of hours, so that every step divides it.
const now = 1_800_000_000

const hostile = `=<script>"&'</script>`

// formulas is a history whose values are functions of time.
type formulas struct {
	values map[model.Series]func(t int64) float64
	counts map[string]float64 // hosts in a cluster's sums
	err    error
}

func (h *formulas) Fetch(_ context.Context, series []model.Series, w model.Window, visit func(int, model.Rows)) error {
	step := int64(15)
	if w.Step > 330 {
		step = 600
	} else if w.Step > 37 {
		step = 60
	}
	for i, s := range series {
		if value := h.values[s]; value != nil {
			rows := model.Rows{Start: w.Start / step * step, Step: step}
			for t := rows.Start + step; t < w.End+step; t += step {
				if rows.Values = append(rows.Values, value(t)); t > now {
					rows.Values[len(rows.Values)-1] = math.NaN()
				}
				if s.IsSummary() {
					rows.Counts = append(rows.Counts, h.counts[s.Cluster])
				}
			}
			for _, value := range rows.Values {
				if w.Extremes && s.Host != "b" {
					rows.Min, rows.Max = append(rows.Min, value-1), append(rows.Max, value+2)
				}
			}
			visit(i, rows)
		}
	}
	return h.err
}

func (h *formulas) Stored(_ context.Context, cluster, host string) (names []string, _ error) {
	for s := range h.values {
		switch {
		case s.IsSummary():
		case cluster == "":
			names = append(names, s.Cluster)
		case host == "" && s.Cluster == cluster:
			names = append(names, s.Host)
		case s.Cluster == cluster && s.Host == host:
			names = append(names, s.Metric)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func steady(value float64) func(int64) float64 { return func(int64) float64 { return value } }

type hostRecord struct{}

func (hostRecord) HostEvents(_ context.Context, _, host string, _, _ int64) ([]health.HostEvent, error) {
	return slices.DeleteFunc([]health.HostEvent{
		{Time: now - 3000, Cluster: "web", Host: "a", Kind: health.HostWentDown},
		{Time: now - 2900, Cluster: "web", Host: "a", Kind: health.HostRebooted},
		{Time: now - 2800, Cluster: "web", Host: "a", Kind: health.HostCameUp},
		{Time: now - 1800, Cluster: "web", Host: "dead", Kind: health.HostWentDown},
	}, func(e health.HostEvent) bool { return host != "" && e.Host != host }), nil
}

func (hostRecord) HostSpans(_ context.Context, _, _ string, from, to int64) ([]health.HostSpan, error) {
	return []health.HostSpan{{Start: from, End: to, State: "up"}}, nil
}

func gaugeOf(name, units, value string) model.Metric {
	return model.Metric{Value: value, Updated: now - 5, Descriptor: &model.Descriptor{Name: name, Type: "float", Units: units, Slope: model.SlopeBoth, TMax: 70}}
}

// testGrid has a cluster with two live hosts, a stuck one and one that died half
// an hour ago; a cluster that cannot be reached; and a child grid.
func testGrid() (*model.Grid, *formulas) {
	history := &formulas{values: map[model.Series]func(int64) float64{}, counts: map[string]float64{"web": 2}}
	units := map[string]string{"mem_free": "KB", "requests": "req"}
	host := func(cluster, name string, load float64, heard int64) *model.Host {
		h := &model.Host{Name: name, IP: "192.0.2.1", Location: model.Unspecified, Heard: heard, Reported: heard, Up: heard > now-80}
		for metric, value := range map[string]float64{"load_one": load, "cpu_num": 4, "mem_free": 2048, "requests": 7} {
			m := gaugeOf(metric, units[metric], strconv.FormatFloat(value, 'f', 2, 64))
			if metric == "requests" {
				m.Slope, m.Value, m.Rate, m.Rated = model.SlopePositive, "123456789", value, true
			}
			h.Metrics = append(h.Metrics, m)
			history.values[model.Series{Cluster: cluster, Host: name, Metric: metric}] = func(t int64) float64 {
				if t > heard+5 {
					return math.NaN()
				}
				return value
			}
		}
		h.Metrics = append(h.Metrics, model.Metric{Value: "Linux", Descriptor: &model.Descriptor{Name: "os_name", Type: "string"}})
		return h
	}
	a, stuck := host("web", "a", 1, now-5), host("web", "stuck", 1, now-5)
	a.Metrics = append(a.Metrics, gaugeOf(hostile, hostile, "1"), gaugeOf("gmond_drops", "packets", "3"))
	for i := range stuck.Metrics {
		stuck.Metrics[i].Updated, stuck.Metrics[i].Stale = now-900, stuck.Metrics[i].Numeric()
	}
	history.values[model.Series{Cluster: "web", Host: "a", Metric: hostile}] = steady(1)
	history.values[model.Series{Cluster: "web", Host: "retired", Metric: "mem_free"}] = steady(1)
	var sums model.Summary
	for name, value := range map[string]float64{
		"load_one": 4, "cpu_num": 8, "cpu_user": 60, "cpu_guest": 20, "cpu_system": 10, "cpu_idle": 130,
		"mem_total": 1000, "mem_free": 100, "mem_cached": 200, "mem_buffers": 50,
	} {
		history.values[model.Series{Cluster: "web", Metric: name}] = steady(value)
		sums.Metrics = append(sums.Metrics, model.Sum{Descriptor: gaugeOf(name, units[name], "").Descriptor, Sum: value, Num: 2})
	}
	sums.Up, sums.Down = 3, 1
	fresh := model.Origin{Source: "web", Step: 15, Polled: now, Sampled: now, Reachable: true}
	return &model.Grid{
		Name: "site", Summary: sums,
		Clusters: []*model.Cluster{
			{Name: "lost", Hosts: []*model.Host{host("lost", "far", 1, now-5)}, Summary: sums, Origin: model.Origin{Source: "lost", Step: 15, Polled: now - 600}},
			{Name: "web", URL: "javascript:alert(1)", Summary: sums, Origin: fresh, Hosts: []*model.Host{a, host("web", "b", 3, now-5), host("web", "dead", 2, now-1800), stuck}},
		},
		Grids: []*model.Grid{{Name: "child", Authority: "https://child.example/", Summary: model.Summary{Up: 9}, Origin: fresh}},
		Sources: []model.Source{
			{Label: "web", Reachable: true, Since: now - 9000, Polled: now},
			{Label: "lost", Since: now - 585, Error: "connection refused"},
			{Label: "never", Since: now - 9000, Error: "no route"},
			{Label: "starting"},
		},
	}, history
}

var apiSpec = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData([]byte(openAPI)) })

// testSite is a frontend whose every native answer is held against openapi.yaml.
type testSite struct {
	*Server
	t        testing.TB
	grid     *model.Grid
	history  *formulas
	recorded *history.Store // for queries
	dir      string
}

func newTestSite(t testing.TB, changes ...func(*Options)) *testSite {
	t.Helper()
	s := &testSite{t: t, dir: t.TempDir()}
	s.grid, s.history = testGrid()
	s.recorded = openStore(t)
	options := Options{
		Queries: query.New(query.Options{History: s.recorded}),
		Grid:    func() *model.Grid { return s.grid }, History: s.history, Hosts: hostRecord{},
		Status: func() model.Status {
			return model.Status{Ready: true, Stats: []model.Stat{{Name: "lag", Value: math.NaN()}}, Troubles: []model.Trouble{{Part: "storage", Message: "The disk is full.", Since: now - 7}}}
		},
		Pages:    fstest.MapFS{"index.html": {Data: []byte(`<!doctype html><script src="static/app.js"></script>`)}, "static/app.js": {Data: []byte("export {}")}},
		Now:      func() time.Time { return time.Unix(now, 0) },
		Settings: Settings{ConfDir: s.dir, ReportDir: s.dir},
	}
	for _, change := range changes {
		change(&options)
	}
	var err error
	if s.Server, err = New(options); err != nil {
		t.Fatal(err)
	}
	return s
}

// annLogin is the header for ann, whose password is "secret".
const annLogin = "Authorization: Basic YW5uOnNlY3JldA=="

func withPasswords(t testing.TB) func(*Options) {
	return func(o *Options) {
		o.Access.Htpasswd = filepath.Join(t.TempDir(), "htpasswd")
		if err := os.WriteFile(o.Access.Htpasswd, []byte("ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func (s *testSite) write(name, content string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *testSite) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(content)
}

type testAnswer struct {
	*httptest.ResponseRecorder
	t       testing.TB
	request string
	sent    *http.Request
}

// do sends "METHOD target body", with headers as "Name: value".
func (s *testSite) do(line string, headers ...string) testAnswer {
	s.t.Helper()
	answer := s.doUnchecked(line, headers...)
	if path, native := strings.CutPrefix(answer.sent.URL.Path, "/api/v1"); native {
		answer.checkAgainstSpec(answer.sent, path)
	}
	return answer
}

func (s *testSite) doUnchecked(line string, headers ...string) testAnswer {
	method, rest, _ := strings.Cut(line, " ")
	target, body, _ := strings.Cut(rest, " ")
	request := httptest.NewRequest(method, "http://localhost"+target, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Add(name, value); name == "Host" {
			request.Host = value
		}
	}
	answer := testAnswer{httptest.NewRecorder(), s.t, line, request}
	s.ServeHTTP(answer.ResponseRecorder, request)
	return answer
}

func (s *testSite) get(target string) testAnswer {
	s.t.Helper()
	return s.do("GET " + target).status(http.StatusOK)
}

func (a testAnswer) checkAgainstSpec(request *http.Request, path string) {
	a.t.Helper()
	spec, err := apiSpec()
	if err != nil {
		a.t.Fatal(err)
	}
	item := spec.Paths.Find(path)
	if item == nil {
		item = spec.Paths.Find(path[:strings.LastIndex(path, "/")] + "/{name}")
	}
	if item == nil || item.GetOperation(request.Method) == nil {
		a.t.Fatalf("%s is not described", a.request)
	}
	operation := item.GetOperation(request.Method)
	for name := range request.URL.Query() {
		if slices.Concat(item.Parameters, operation.Parameters).GetByInAndName("query", strings.TrimSuffix(name, "[]")) == nil {
			a.t.Errorf("%s: the parameter %s is not described", a.request, name)
		}
	}
	response := operation.Responses.Default()
	if a.Code < 400 {
		response = operation.Responses.Status(a.Code)
	}
	if a.Code == http.StatusNoContent && response != nil {
		return
	}
	if response == nil || response.Value.Content.Get(a.Header().Get("Content-Type")) == nil {
		a.t.Fatalf("%s: %d as %s is not described", a.request, a.Code, a.Header().Get("Content-Type"))
	}
	if schema := response.Value.Content.Get(a.Header().Get("Content-Type")).Schema; schema != nil {
		if err := schema.Value.VisitJSON(a.at("")); err != nil {
			a.t.Errorf("%s: %v", a.request, err)
		}
		a.checkDescribed(schema.Value, a.at(""))
	}
}

// checkDescribed finds fields that the description lacks, which validation allows.
func (a testAnswer) checkDescribed(schema *openapi3.Schema, value any) {
	a.t.Helper()
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			a.checkDescribed(schema.Items.Value, item)
		}
	case map[string]any:
		for key, member := range value {
			property := schema.Properties[key]
			for _, part := range schema.AllOf {
				if property == nil {
					property = part.Value.Properties[key]
				}
			}
			if property == nil {
				property = schema.AdditionalProperties.Schema
			}
			if property == nil {
				a.t.Errorf("%s: the field %s is not described", a.request, key)
				return
			}
			a.checkDescribed(property.Value, member)
		}
	}
}

func (a testAnswer) status(want int) testAnswer {
	a.t.Helper()
	if a.Code != want {
		a.t.Fatalf("%s: status %d, want %d: %.300s", a.request, a.Code, want, a.Body)
	}
	return a
}

// at returns the JSON value at a path such as "series.0.label"; * maps over a list.
func (a testAnswer) at(path string) any {
	a.t.Helper()
	var value any
	if err := json.Unmarshal(a.Body.Bytes(), &value); err != nil {
		a.t.Fatalf("%s: %v: %.300s", a.request, err, a.Body)
	}
	return dig(value, strings.FieldsFunc(path, func(r rune) bool { return r == '.' }))
}

func dig(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	list, isList := value.([]any)
	if !isList {
		object, _ := value.(map[string]any)
		return dig(object[path[0]], path[1:])
	}
	found := []any{}
	for i, item := range list {
		if path[0] == strconv.Itoa(i) {
			return dig(item, path[1:])
		} else if path[0] == "*" {
			found = append(found, dig(item, path[1:]))
		}
	}
	return found
}

func (a testAnswer) has(path, wantJSON string) testAnswer {
	a.t.Helper()
	var want any
	if err := json.Unmarshal([]byte(wantJSON), &want); err != nil {
		a.t.Fatal(err)
	}
	if diff := cmp.Diff(want, a.at(path)); diff != "" {
		a.t.Errorf("%s: %s (-want +got):\n%s", a.request, path, diff)
	}
	return a
}

func (a testAnswer) says(parts ...string) testAnswer {
	a.t.Helper()
	for _, part := range parts {
		if !strings.Contains(a.Body.String(), part) {
			a.t.Errorf("%s: %q is not in %.600q", a.request, part, a.Body)
		}
	}
	return a
}

// listen serves the site on loopback until the test ends, and returns its address.
func (s *testSite) listen() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- s.Serve(s.t.Context(), listener) }()
	s.t.Cleanup(func() {
		if err := <-done; err != nil {
			s.t.Error(err)
		}
	})
	return listener.Addr().String()
}
