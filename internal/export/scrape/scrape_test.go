package scrape

import (
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/export/exporttest"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

func serve(report health.Report, clusters ...*model.Cluster) string {
	h := &Handler{
		Grid:   func() *model.Grid { return &model.Grid{Clusters: clusters} },
		Health: func() health.Report { return report },
		Status: func() model.Status { return model.Status{} },
	}
	page := httptest.NewRecorder()
	h.ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	return page.Body.String()
}

func cluster(name string, reachable bool, age int64, hosts ...*model.Host) *model.Cluster {
	return &model.Cluster{Name: name, Hosts: hosts, Origin: model.Origin{Reachable: reachable, Step: 15, Polled: time.Now().Unix() - age}}
}

func TestOnlyCurrentNumbersAreServed(t *testing.T) {
	host := exporttest.Host("h", "a.b", "1", "a_b", "2.50", "expired", "3", "lingering", "4")
	host.Metrics[0].Slope, host.Metrics[0].Units, host.Metrics[0].Extra = model.SlopePositive, "B", []model.Pair{{Name: "DESC", Value: "x\\\ny"}}
	host.Metrics[2].DMax, host.Lingering = 60, 1
	page := serve(health.Report{}, cluster("c", true, 0, host),
		cluster("hung", true, 100, exporttest.Host("h", "m", "1")), cluster("unreachable", false, 0, exporttest.Host("h", "m", "1")))
	want := `# HELP ganglia_a_b x\\\ny (B)
# TYPE ganglia_a_b untyped
ganglia_a_b{cluster="c",host="h",metric="a.b"} 1
ganglia_a_b{cluster="c",host="h"} 2.50
`
	if _, got, _ := strings.Cut(page, "gmetad_troubles 0\n"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestExportersSeriesKeepTheirNames(t *testing.T) {
	const metric = "node_load1;instance=%3A9100;job=node"
	page := serve(health.Report{}, cluster("c", true, 0, exporttest.Host("n1", metric, "1"), exporttest.Host("n2", metric, "2")))
	want := `node_load1{cluster="c",host="n1",instance="n1:9100",job="node"} 1
node_load1{cluster="c",host="n2",instance="n2:9100",job="node"} 2
`
	if !strings.HasSuffix(page, want) {
		t.Errorf("got\n%swant at the end\n%s", page, want)
	}
}

func TestVerdictsAreThoseThatTheRulesUse(t *testing.T) {
	page := serve(health.Report{
		Partitions: []health.Partitions{{Cluster: "c", Instance: "hz", Verdict: health.Verdict{State: health.Split}, Total: new(int64(271))}},
		Raft: []health.Raft{{
			Cluster: "c", Instance: "etcd", Group: "main", Verdict: health.Verdict{State: health.Degraded}, Leader: new("n1"),
			Term: new(uint64(1 << 40)), Voters: new(int64(3)), VotersUp: new(int64(2)), CanLose: new(int64(0)), Elections: 4,
		}},
	})
	for _, line := range []string{
		`ganglion_partitions_state{cluster="c",system="hz",state="split"} 1`, `ganglion_partitions_state{cluster="c",system="hz",state="ok"} 0`,
		`ganglion_partitions{cluster="c",system="hz"} 271`, `ganglion_raft_term{cluster="c",system="etcd",group="main"} 1099511627776`,
		`ganglion_raft_leader{cluster="c",system="etcd",group="main",member="n1"} 1`,
	} {
		if !strings.Contains(page, line+"\n") {
			t.Errorf("no %s in\n%s", line, page)
		}
	}
	if strings.Contains(page, "under_replicated") {
		t.Error("an unknown number is served")
	}
	rules, err := os.ReadFile(filepath.Join(testbed.Root(), "packaging/prometheus/alerts.yml"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`ganglion_(raft|partitions)\w*`).FindAllString(string(rules), -1) {
		if !strings.Contains(page, "\n"+name+"{") {
			t.Errorf("the rules use %s, which is not served", name)
		}
	}
	check := testbed.Peer(t, "promtool", "check", "metrics")
	check.Stdin = strings.NewReader(page)
	testbed.Run(t, check)
}

func BenchmarkMillionSeries(b *testing.B) {
	grid := &model.Grid{Clusters: []*model.Cluster{cluster("compute", true, 0, exporttest.Hosts(20_000, 50)...)}}
	b.ReportAllocs()
	for b.Loop() {
		newIndex(grid, false).write(newPage(io.Discard), grid.Clusters[0].Polled)
	}
}
