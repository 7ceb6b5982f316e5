package web

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

// noise is a history that costs nothing to read, so that only the frontend is measured.
type noise struct {
	formulas
	rows  []float64
	reads atomic.Int64
}

func (h *noise) Fetch(_ context.Context, series []model.Series, w model.Window, visit func(int, model.Rows)) error {
	step := int64(15)
	if w.Step > 330 {
		step = 600
	} else if w.Step > 37 {
		step = 60
	}
	count := int((w.End-w.Start)/step) + 1
	for i, s := range series {
		rows := model.Rows{Start: w.Start / step * step, Step: step, Values: h.rows[(i*977)%5000:][:count]}
		if s.IsSummary() {
			rows.Counts = rows.Values
		}
		visit(i, rows)
	}
	h.reads.Add(int64(len(series)))
	return nil
}

func newLargeSite(t testing.TB, hosts, metrics int) (*testSite, *noise) {
	history, random := &noise{rows: make([]float64, 60000)}, rand.New(rand.NewPCG(1, 2))
	for i := range history.rows {
		history.rows[i] = 8 + 2*math.Sin(float64(i)/40) + random.Float64()
	}
	s := newTestSite(t, func(o *Options) { o.History = history })
	shared := []model.Metric{gaugeOf("load_one", "", "1.25"), gaugeOf("cpu_num", "", "8")}
	for i := len(shared); i < metrics; i++ {
		shared = append(shared, gaugeOf(fmt.Sprint("metric_", i), "", "1"))
	}
	cluster := &model.Cluster{Name: "big", Origin: model.Origin{Step: 15, Polled: now, Reachable: true}}
	for i := range hosts {
		cluster.Hosts = append(cluster.Hosts, &model.Host{Name: fmt.Sprintf("node%05d.example", i), Up: true, Heard: now, Metrics: shared})
	}
	s.grid = &model.Grid{Clusters: []*model.Cluster{cluster}}
	return s, history
}

func TestOversizeQueriesAreRefusedBeforeAnyReading(t *testing.T) {
	s, history := newLargeSite(t, 20000, 50)
	for _, query := range []string{
		"graph?hreg=.&mreg=.", "matrix?c=big&m=load_one&r=year", "graphs?m=a" + strings.Repeat("&c=a", 201),
		"match?hreg=" + url.QueryEscape("(.*){0,1000}x$"), "match?hreg=" + url.QueryEscape(strings.Repeat("(.?){1000}", 9)), "graph?hl=" + strings.Repeat("a|b,", 2600) + "&mreg=a&mreg=b",
	} {
		s.do("GET /api/v1/" + query).status(400)
	}
	if history.reads.Load() > 0 {
		t.Errorf("%d series were read", history.reads.Load())
	}
	if refused := s.Stats()[1]; refused.Value != 6 {
		t.Errorf("counted %+v", refused)
	}
}

func TestChangesReadABoundedNumberOfSeries(t *testing.T) {
	s, history := newLargeSite(t, 2000, 50)
	s.get("/api/v1/changes?r=10m&limit=1").has("total", `100000`).has("examined", `50000`)
	if history.reads.Load() > 50100 {
		t.Errorf("%d series were read", history.reads.Load())
	}
}

func TestStalledClientsHoldUpNobody(t *testing.T) {
	s, _ := newLargeSite(t, 500, 2)
	address := s.listen()
	dial := func(request string) net.Conn {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_, _ = io.WriteString(conn, request)
		return conn
	}
	for range maxConnections + 50 {
		dial("GET / HTTP/1.1\r\n")
	}
	// More than may read history at once ask for a large answer, and take only its first byte.
	for range 10 {
		conn := dial("GET /api/v1/matrix?c=big&m=load_one&r=day&points=2000 HTTP/1.1\r\nHost: localhost\r\n\r\n")
		_ = conn.SetReadDeadline(time.Now().Add(15 * time.Second))
		if _, err := conn.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
	}
	answer, err := testbed.Ask(address, "GET /api/v1/graph?m=load_one HTTP/1.0\r\n\r\n")
	if err != nil || !strings.HasPrefix(string(answer), "HTTP/1.0 200") {
		t.Errorf("got %.100s, %v", answer, err)
	}
	if stats := s.Stats(); stats[len(stats)-1].Value < 50 {
		t.Errorf("counted %+v", stats[len(stats)-1])
	}
}

// FuzzRequest checks that no query makes the frontend fail or write broken JSON.
func FuzzRequest(f *testing.F) {
	paths := []string{
		"/api/v1/graph", "/graph.php", "/stacked.php", "/api/v1/graphs", "/api/v1/matrix", "/api/v1/changes", "/api/v1/search", "/api/v1/events",
		"/nagios/check_host_regex.php", "/nagios/check_multiple_metrics_warn.php", "/api/host.php",
	}
	for i := range paths {
		f.Add(uint8(i), "c=web&h=a&m=load_one&r=2hr&ts=1&x=5&n=1&format=png&q=a+b&host=a&hreg=a&checks=load_one,more,1")
		f.Add(uint8(i), "aggregate=1&hreg[]=.&mreg[]=load&gtype=stack&gs=log&scale=1e308&cs=-1h&start=-1s&warn=-1e308&z=small&image_format=svg")
	}
	s := newTestSite(f)
	f.Fuzz(func(t *testing.T, path uint8, query string) {
		request := httptest.NewRequest(http.MethodGet, "http://localhost"+paths[int(path)%len(paths)], nil)
		request.URL.RawQuery = query
		answer := testAnswer{httptest.NewRecorder(), t, request.URL.String(), nil}
		s.ServeHTTP(answer.ResponseRecorder, request)
		if answer.Code >= 500 {
			t.Fatalf("%d: %s", answer.Code, answer.Body)
		}
		if answer.Header().Get("Content-Type") == "application/json" {
			answer.at("")
		}
	})
}

func BenchmarkEndpoints(b *testing.B) {
	for _, c := range []struct {
		name           string
		hosts, metrics int
		target         string
	}{
		{"matrix_day", 2000, 50, "/api/v1/matrix?c=big&m=load_one&r=day"},
		{"matrix_day_400", 2000, 50, "/api/v1/matrix?c=big&m=load_one&r=day&points=400"},
		{"matrix_20000", 20000, 50, "/api/v1/matrix?c=big&m=load_one"},
		{"cluster_20000", 20000, 50, "/api/v1/cluster?c=big"},
		{"grid_20000", 20000, 50, "/api/v1/grid"},
		{"search_20000", 20000, 50, "/api/v1/search?q=node+load"},
		{"search_wide", 50, 20000, "/api/v1/search?q=metric"},
		{"match_20000", 20000, 50, "/api/v1/match?hreg=node1&mreg=load"},
		{"changes", 2000, 50, "/api/v1/changes?c=big&r=10m"},
		{"host_5000", 1, 5000, "/api/v1/host?c=big&h=node00000.example"},
		{"report_json", 1, 50, "/api/v1/graph?c=big&g=cpu_report"},
		{"report_png", 1, 50, "/graph.php?c=big&g=mem_report"},
		{"report_png_large", 1, 50, "/graph.php?c=big&g=mem_report&z=xlarge"},
		{"metric_png", 1, 50, "/graph.php?c=big&m=load_one&z=small"},
		{"stacked_png_2000", 2000, 50, "/stacked.php?c=big&m=load_one"},
	} {
		b.Run(c.name, func(b *testing.B) {
			s, _ := newLargeSite(b, c.hosts, c.metrics)
			request := httptest.NewRequest(http.MethodGet, "http://localhost"+c.target, nil)
			request.Header.Set("Accept-Encoding", "gzip")
			b.ReportAllocs()
			for b.Loop() {
				recorder := httptest.NewRecorder()
				if s.ServeHTTP(recorder, request); recorder.Code != http.StatusOK {
					b.Fatal(recorder.Code)
				}
				b.ReportMetric(float64(recorder.Body.Len()), "B/answer")
			}
		})
	}
}
