package query_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/web"
	"github.com/ganglion/ganglion/web/ui"
)

// TestBesidePrometheus gives the same samples to a real Prometheus, and asks both over HTTP.
func TestBesidePrometheus(t *testing.T) {
	site := query.NewSite(1, 50*3600_000)
	theirs, ours := startPrometheus(t, site), serve(t, site)
	same := func(t *testing.T, path string, form url.Values) answer {
		t.Helper()
		want, got := ask(t, theirs+path, form), ask(t, ours+path, form)
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-7, 1e-9), cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("%s %v (-Prometheus +ours):\n%.2000s", path, form, diff)
		}
		return want
	}

	t.Run("random queries", func(t *testing.T) {
		const count = 600
		random, answered := asker{rand.New(rand.NewPCG(2, 0))}, 0
		for range count {
			if path, form := random.request(site); len(same(t, path, form).Series) > 0 {
				answered++
			}
			if t.Failed() {
				return
			}
		}
		if answered < count/2 {
			t.Errorf("only %d of %d queries gave any series", answered, count)
		}
	})

	t.Run("other calls", func(t *testing.T) {
		for _, call := range []string{
			"labels", "labels?match[]=jobs_total", "label/__name__/values", "label/host/values?match[]={cluster='b'}", "label/instance/values", "label/none/values",
			"label/metric/values?match[]=ganglia_disk_used&match[]=ganglion_rate", "label/host/values?limit=2", "label/U__host/values",
			"series?match[]={host='n1'}&match[]=ganglia_load", "series?match[]=jobs_total{instance=~'n[12]:9100'}", "series?match[]=none", "series", "series?match[]=(",
			"query?query=1%2B1&time=4", "query?query='a'&time=2027-01-04T12:00:00.25%2B01:00", "query?query=vector(1e-9) or label_replace(vector(NaN),'a','<é\">','','')&time=-1.5",
			"query?query=sum(", "query?query=1&time=noon", "query", "query?query=ganglia_load / on () ganglia_load&time=" + seconds(site.End),
			"query_range?query=1&start=2&end=1&step=1", "query_range?query=1&start=0&end=11001&step=1", "query_range?query=1&start=0&end=60&step=0",
			"query_range?query=a[1m]&start=0&end=60&step=1m", "query_range?query=time()&start=0&end=60&step=30s", "format_query?query=sum(a)by(b)",
		} {
			path, text, _ := strings.Cut(call, "?")
			form, _ := url.ParseQuery(text)
			same(t, "/api/v1/"+path, form)
		}
	})

	t.Run("promtool", func(t *testing.T) {
		from, to := "--start="+seconds(site.End-600_000), "--end="+seconds(site.End)
		for _, args := range [][]string{
			{"instant", "--time=" + seconds(site.End), "URL", "sort(count by (cluster) (ganglia_disk_used) + on (cluster) max by (cluster) (ganglia_load))"},
			{"range", from, to, "--step=1m", "URL", "ganglia_load{cluster='a'}"},
			{"series", "--match=jobs_total", "URL"},
			{"labels", "URL", "host"},
		} {
			var outputs []string
			for _, address := range []string{theirs, ours} {
				args := slices.Clone(args)
				args[slices.Index(args, "URL")] = address
				output := testbed.Run(t, testbed.Peer(t, "promtool", append([]string{"query"}, args...)...))
				outputs = append(outputs, strings.Join(slices.Sorted(strings.Lines(output)), ""))
			}
			if outputs[0] != outputs[1] || len(outputs[0]) < 10 {
				t.Errorf("promtool query %s prints\n%s\nand from Prometheus\n%s", args[0], outputs[1], outputs[0])
			}
		}
	})
}

func seconds(millis int64) string { return strconv.FormatFloat(float64(millis)/1000, 'f', -1, 64) }

func serve(t *testing.T, site *query.Site) string {
	frontend, err := web.New(web.Options{
		Grid: func() *model.Grid { return nil }, Queries: query.New(query.Options{History: site.Store(t, 35)}), Pages: ui.Files,
	})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(frontend)
	t.Cleanup(server.Close)
	return server.URL + "/prometheus"
}

func startPrometheus(t *testing.T, site *query.Site) string {
	address := testbed.Loopback(testbed.FreePort(t))
	testbed.Start(t, testbed.Peer(t, "prometheus", "--config.file="+testbed.WriteFile(t, "prometheus.yml", ""), "--storage.tsdb.path="+t.TempDir(),
		"--web.listen-address="+address, "--web.enable-remote-write-receiver", "--log.level=warn", "--storage.tsdb.min-block-duration=30d", "--storage.tsdb.max-block-duration=30d"))
	for samples := range slices.Chunk(site.Samples, 20_000) {
		var request prompb.WriteRequest
		for _, sample := range samples {
			series := prompb.TimeSeries{Samples: []prompb.Sample{{Value: sample.Value, Timestamp: sample.Time}}}
			sample.Labels.Range(func(l labels.Label) {
				series.Labels = append(series.Labels, prompb.Label{Name: l.Name, Value: l.Value})
			})
			request.Timeseries = append(request.Timeseries, series)
		}
		body, _ := request.Marshal()
		testbed.Eventually(t, time.Minute, func() error {
			response, err := http.Post("http://"+address+"/api/v1/write", "application/x-protobuf", bytes.NewReader(snappy.Encode(nil, body)))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if text, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusNoContent {
				return fmt.Errorf("%s: %s", response.Status, text)
			}
			return nil
		})
	}
	return "http://" + address
}

// answer is what two servers must agree on. The words of errors are each one's own.
type answer struct {
	Code              int
	Status, ErrorType string
	Warnings          []string
	Series            map[string][][2]float64
	Other             any
}

func ask(t *testing.T, address string, form url.Values) answer {
	t.Helper()
	response, err := http.Get(address + "?" + form.Encode())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var body struct {
		answer
		Data json.RawMessage
	}
	if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
		t.Fatalf("%s %v: %v", address, form, err)
	}
	body.Code = response.StatusCode
	var data struct {
		ResultType string
		Result     []struct {
			Metric map[string]string
			Value  []any
			Values [][]any
		}
	}
	if json.Unmarshal(body.Data, &data) != nil {
		_ = json.Unmarshal(body.Data, &body.Other)
		return body.answer
	}
	body.Other, body.Series = data.ResultType, map[string][][2]float64{}
	for _, series := range data.Result {
		name := fmt.Sprint(series.Metric)
		if series.Value != nil {
			series.Values = [][]any{series.Value}
		}
		for _, point := range series.Values {
			value, err := strconv.ParseFloat(point[1].(string), 64)
			if err != nil {
				t.Fatal(err)
			}
			// Times are small numbers, so that no difference is within the tolerance.
			body.Series[name] = append(body.Series[name], [2]float64{math.Mod(point[0].(float64), 9973), value})
		}
	}
	return body.answer
}

type asker struct{ *rand.Rand }

func (a asker) pick(words string) string {
	choices := strings.Split(words, "|")
	return choices[a.IntN(len(choices))]
}

func (a asker) request(site *query.Site) (path string, form url.Values) {
	unit := []int64{1, 1000, 30_000, 600_000, 3600_000, 3600_000}[a.IntN(6)]
	end := (site.End + 600_000 - a.Int64N(site.End-site.Start)*a.Int64N(2)) / unit * unit
	if a.IntN(3) == 0 {
		expr := a.expression(site, 2)
		if a.IntN(8) == 0 {
			expr = a.selector() + "[7m]"
		}
		return "/api/v1/query", url.Values{"query": {expr}, "time": {seconds(end)}}
	}
	step := []int64{15_000, 301_000, 600_000, 900_000, 1800_000, 3600_000}[a.IntN(6)]
	return "/api/v1/query_range", url.Values{"query": {a.expression(site, 2)}, "start": {seconds(end - step*a.Int64N(80))}, "end": {seconds(end)}, "step": {seconds(step)}}
}

func (a asker) selector() string {
	return a.pick("ganglia_load|ganglia_load|ganglia_bytes|ganglia_bytes|ganglia_disk_used|jobs_total|ganglion_rate") +
		a.pick(`||{cluster="a"}|{host=~"n[1-3]"}|{host!="n0",device!="sda"}|{instance!~"n2:.*"}`)
}

func (a asker) modifier(site *query.Site) string {
	return a.pick("|||| offset 10m| offset 97s| offset -20m| @ end()| @ " + seconds(site.End-7200_000))
}

func (a asker) expression(site *query.Site, depth int) string {
	window := a.pick("45s|5m|10m|20m|1h|1h|1h15s|7h|1d")
	function := a.pick("rate|rate|rate|increase|max_over_time|min_over_time|avg_over_time|sum_over_time|count_over_time|last_over_time|" +
		"present_over_time|absent_over_time|irate|delta|resets|changes|stddev_over_time")
	switch a.IntN(5 + 3*min(depth, 1)) {
	case 0:
		return a.selector() + a.modifier(site)
	case 1:
		return a.pick("timestamp|abs|absent") + "(" + a.selector() + a.modifier(site) + ")"
	case 2, 3, 4:
		return function + "(" + a.selector() + "[" + window + "]" + a.modifier(site) + ")"
	case 5:
		return a.pick("sum|max|count|avg") + a.pick("| by (cluster)| without (host)") + " (" + a.expression(site, depth-1) + ")"
	case 6:
		return "(" + a.expression(site, depth-1) + ") " + a.pick("+|*|or|unless on (host)") + " (" + a.expression(site, depth-1) + ")"
	}
	return a.pick("max|min|count|last|avg") + "_over_time((" + a.expression(site, depth-1) + ")[" + a.pick("1h:10m|8h:20m|7h:17m|10m:") + "]" + a.modifier(site) + ")"
}
