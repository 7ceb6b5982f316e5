package export_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

func TestPrometheusScrapesTheGrid(t *testing.T) {
	t.Parallel()
	var later atomic.Bool
	sources := source(t, "c 1", func(int64) []string {
		always := []string{gauge("x.y", 1), gauge("x_y", 2), gauge("x y", 3), gauge(`q"\é`, "0x1p4"), counter("sent", 7), gauge("junk", "NaN"), metricXML("os", "Linux", "string", "zero")}
		if later.Load() {
			return []string{hostXML(`h"1`, 0, always...), hostXML("h2", 500, gauge("x_y", 4))}
		}
		return []string{hostXML(`h"1`, 0, append(always, gauge("passing", 5))...), hostXML("h2", 0, gauge("x_y", 4))}
	}) + fmt.Sprintf("data_source \"caf\xe9\" 1 %s\n", testbed.Loopback(testbed.FreePort(t)))
	g := testbed.StartGmetad(t, testbed.Ganglion(), "", sources+"RRAs \"RRA:AVERAGE:0.5:1:10\"")
	address := "http://" + g.HTTP + "/metrics"
	page := awaitPage(t, address, "# TYPE ganglia_sent counter\n", `ganglia_x_y{cluster="c 1",host="h2"} 4`,
		`ganglion_nodes_state{cluster="c 1",state="ok"} 1`, `ganglion_source_up{source="café"} 0`, "# TYPE gmetad_polls_total counter\n")

	// promtool exits 3 for advice on style, which cannot be taken for users' own names.
	check := testbed.Peer(t, "promtool", "check", "metrics")
	check.Stdin = strings.NewReader(page)
	if advice, _ := check.CombinedOutput(); string(advice) != "ganglia_sent counter metrics should have \"_total\" suffix\n" {
		t.Errorf("promtool says:\n%s", advice)
	}

	prometheus := newPrometheus(t, fmt.Sprintf("scrape_configs: [{job_name: gmetad, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", g.HTTP))
	prometheus.start(t)
	for query, value := range map[string]string{
		`count(ganglia_x_y)`: "4", `ganglia_x_y{metric="x.y"}`: "1", `ganglia_x_y{host="h\"1",metric=""}`: "2", `ganglia_q___{metric="q\"\\é"}`: "16",
	} {
		awaitPage(t, prometheus.queryURL(query), `,"`+value+`"]`)
	}

	later.Store(true)
	page = awaitPage(t, address, `ganglion_host_up{cluster="c 1",host="h2"} 0`, `ganglion_nodes_state{cluster="c 1",state="degraded"} 1`)
	for _, stale := range []string{"ganglia_passing", `ganglia_x_y{cluster="c 1",host="h2"}`, "ganglia_junk", "ganglia_os"} {
		if strings.Contains(page, stale) {
			t.Errorf("the page has %s", stale)
		}
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Peer(t, "promtool", "test", "rules", filepath.Join(testbed.Root(), "packaging/prometheus/alerts_test.yml")))
}
