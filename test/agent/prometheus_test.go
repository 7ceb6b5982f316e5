package agent_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const oddSeries = `# TYPE rpc:seconds histogram
rpc:seconds_bucket{le="0.5",path="/a b;c"} 3
rpc:seconds_bucket{le="+Inf",path="/a b;c"} 4
rpc:seconds_sum{path="/a b;c"} 0.30000000000000004
rpc:seconds_count{path="/a b;c"} 4
odd{is="nan"} NaN
odd{is="low",job="17",instance="é\"\n"} -Inf
odd{is="tiny"} 4.9e-324
odd_total 1.8446744073709552e+19
`

func fetch(address string) ([]byte, error) {
	response, err := http.Get(address) //nolint:noctx // The test's own deadline ends it.
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// jobSeries returns the values of the job's series, without the labels that only we add.
func jobSeries(api string) (map[string]string, error) {
	body, err := fetch(api + "/api/v1/query?query=" + url.QueryEscape(`{job="node", __name__!~"scrape_(duration|series|samples_post).*"}`))
	if err != nil {
		return nil, err
	}
	var answer struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]any
			}
		}
	}
	err = json.Unmarshal(body, &answer)
	values := map[string]string{}
	for _, series := range answer.Data.Result {
		delete(series.Metric, "cluster")
		delete(series.Metric, "host")
		if quantile, has := series.Metric["quantile"]; has { // Prometheus 3 rewrites "1" as "1.0".
			series.Metric["quantile"] = strings.TrimSuffix(quantile, ".0")
		}
		values[fmt.Sprintf("%q", series.Metric)] = fmt.Sprint(series.Value[1])
	}
	return values, err
}

// Both scrape one page of the real node_exporter's, held still so that every value can be compared. Ours goes through a stock gmond.
func TestAnExporterReadsAsInPrometheus(t *testing.T) {
	t.Parallel()
	address := testbed.Loopback(testbed.FreePort(t))
	testbed.Start(t, testbed.Peer(t, "prometheus-node-exporter", "--web.listen-address", address)).AwaitPort(t, address)
	captured, err := fetch("http://" + address + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	var page atomic.Value
	page.Store(string(captured) + oddSeries)
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = fmt.Fprint(w, page.Load())
	}))
	defer exporter.Close()

	prometheus := testbed.Loopback(testbed.FreePort(t))
	config := fmt.Sprintf("{scrape_configs: [{job_name: node, scrape_interval: 2s, static_configs: [{targets: [%q]}]}]}", exporter.Listener.Addr())
	testbed.Start(t, testbed.Peer(t, "prometheus", "--config.file", testbed.WriteFile(t, "prometheus.yml", config),
		"--storage.tsdb.path", t.TempDir(), "--web.listen-address", prometheus))
	stock := startLocal(t, testbed.Peer, "")
	_, port, _ := strings.Cut(stock.address, ":")
	testbed.Start(t, testbed.Ours(t, "gmond", "-c", testbed.WriteFile(t, "gmond.conf", basics+fmt.Sprintf(`
		globals { override_hostname = "127.0.0.1" send_metadata_interval = 4 }
		udp_send_channel { host = 127.0.0.1 port = %s }
		modules { module { name = prometheus_module param url { value = %q } param job { value = node } param interval { value = 2 } } }`, port, exporter.URL))))
	gmetad := testbed.StartGmetad(t, testbed.Ganglion(), "", `data_source "c" 2 `+stock.address)

	agree := func(enough func(series int) bool) {
		t.Helper()
		began := time.Now()
		testbed.Eventually(t, 2*patience, func() error {
			want, err := jobSeries("http://" + prometheus)
			if err != nil || !enough(len(want)) {
				return fmt.Errorf("there are %d series in Prometheus: %w", len(want), err)
			}
			got, err := jobSeries("http://" + gmetad.HTTP + "/prometheus")
			for series, value := range want {
				if got[series] != value {
					return fmt.Errorf("%s is %q, want %q: %w", series, got[series], value, err)
				}
			}
			if !maps.Equal(got, want) {
				return fmt.Errorf("there are %d series, want %d", len(got), len(want))
			}
			t.Logf("%d series agree after %v", len(want), time.Since(began))
			return nil
		})
	}
	agree(func(series int) bool { return series > 100 })
	page.Store(oddSeries)
	agree(func(series int) bool { return series == 10 })
	page.Store("<html>")
	agree(func(series int) bool { return series == 2 })
}
