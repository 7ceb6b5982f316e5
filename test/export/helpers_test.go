// Package export_test runs gmetad's outputs against stock gmetad, Prometheus and
// VictoriaMetrics.
package export_test

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const patience = 2 * time.Minute

func gmondXML(cluster string, localTime int64, hosts ...string) string {
	return fmt.Sprintf(`<?xml version="1.0" encoding="ISO-8859-1"?>
<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond">
<CLUSTER NAME="%s" LOCALTIME="%d" OWNER="o" LATLONG="l" URL="u">
%s</CLUSTER>
</GANGLIA_XML>
`, html.EscapeString(cluster), localTime, strings.Join(hosts, ""))
}

func hostXML(name string, silence int, metrics ...string) string {
	return fmt.Sprintf(`<HOST NAME="%s" IP="192.0.2.1" TAGS="" REPORTED="%d" TN="%d" TMAX="20" DMAX="0" LOCATION="unspecified" GMOND_STARTED="1">
%s</HOST>
`, html.EscapeString(name), time.Now().Unix()-int64(silence), silence, strings.Join(metrics, ""))
}

func metricXML(name string, value any, kind, slope string) string {
	return fmt.Sprintf(`<METRIC NAME="%s" VAL="%v" TYPE="%s" UNITS="" TN="0" TMAX="60" DMAX="0" SLOPE="%s" SOURCE="gmond">
<EXTRA_DATA>
</EXTRA_DATA>
</METRIC>
`, html.EscapeString(name), value, kind, slope)
}

func gauge(name string, value any) string   { return metricXML(name, value, "double", "both") }
func counter(name string, value any) string { return metricXML(name, value, "double", "positive") }

// source serves a cluster whose hosts depend on the time, and returns its directive.
func source(t *testing.T, cluster string, hosts func(now int64) []string) string {
	address := testbed.ServeXML(t, func() string {
		now := time.Now().Unix()
		return gmondXML(cluster, now, hosts(now)...)
	})
	return fmt.Sprintf("data_source %q 1 %s\n", cluster, address)
}

func reload(t *testing.T, g *testbed.Gmetad, settings string) {
	g.Configure(t, settings)
	if err := g.Cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
}

func get(address string) (string, error) {
	response, err := http.Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %.500s", address, response.Status, body)
	}
	return string(body), err
}

func getJSON(address string, to any) error {
	body, err := get(address)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), to)
}

// awaitPage waits until the page has every text, and returns it.
func awaitPage(t *testing.T, address string, texts ...string) (page string) {
	t.Helper()
	testbed.Eventually(t, patience, func() (err error) {
		page, err = get(address)
		for _, text := range texts {
			if err == nil && !strings.Contains(page, text) {
				err = fmt.Errorf("no %q in %s:\n%s", text, address, page[max(0, len(page)-3000):])
			}
		}
		return err
	})
	return page
}

// store is a running Prometheus or VictoriaMetrics.
type store struct {
	*testbed.Process
	url, program string
	args         []string
}

func newPrometheus(t *testing.T, settings string) *store {
	address := testbed.Loopback(testbed.FreePort(t))
	return &store{url: "http://" + address, program: "prometheus", args: []string{
		"--config.file=" + testbed.WriteFile(t, "prometheus.yml", settings), "--storage.tsdb.path=" + t.TempDir(),
		"--web.listen-address=" + address, "--web.enable-remote-write-receiver", "--log.level=warn",
	}}
}

func newVictoriaMetrics(t *testing.T) *store {
	address := testbed.Loopback(testbed.FreePort(t))
	return &store{url: "http://" + address, program: "victoria-metrics", args: []string{
		"-storageDataPath=" + t.TempDir(), "-httpListenAddr=" + address, "-memory.allowedBytes=200MB", "-loggerLevel=WARN",
	}}
}

// eachStore runs a test with each kind of store, not yet started.
func eachStore(t *testing.T, test func(*testing.T, *store)) {
	t.Run("Prometheus", func(t *testing.T) { t.Parallel(); test(t, newPrometheus(t, "")) })
	t.Run("VictoriaMetrics", func(t *testing.T) { t.Parallel(); test(t, newVictoriaMetrics(t)) })
}

func (s *store) start(t *testing.T) {
	s.Process = testbed.Start(t, testbed.Peer(t, s.program, s.args...))
	awaitPage(t, s.url+"/api/v1/query?query=1", "success")
}

func (s *store) writeDirective() string { return "remote_write_url " + s.url + "/api/v1/write\n" }
func (s *store) queryDirective() string { return "write_rrds off\nremote_query_url " + s.url + "\n" }

func (s *store) queryURL(query string) string {
	return s.url + "/api/v1/query?" + url.Values{"query": {query}}.Encode()
}

// samples returns the values of the last ten minutes, by time.
func (s *store) samples(selector string) (map[int64]string, error) {
	var answer struct {
		Data struct{ Result []struct{ Values [][2]any } }
	}
	err := getJSON(s.queryURL(selector+"[10m]"), &answer)
	values := map[int64]string{}
	for _, series := range answer.Data.Result {
		for _, point := range series.Values {
			if point[1] != "NaN" {
				values[int64(point[0].(float64))] = point[1].(string)
			}
		}
	}
	return values, err
}
