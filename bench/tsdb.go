//go:build linux

package main

import (
	"fmt"
	"net/url"
	"os/exec"
	"time"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/testbed"
)

var (
	prometheus      = keeper{prometheusName, "", startPrometheus}
	victoriaMetrics = keeper{victoriaName, "", startVictoriaMetrics}
)

type tsdbCommand func(r *run, address, dir, config string) *exec.Cmd

// prometheusCommand merges no blocks, which would disturb the timing of loaded history.
func prometheusCommand(r *run, address, dir, config string) *exec.Cmd {
	return testbed.Peer(r, "prometheus", "--web.listen-address", address, "--storage.tsdb.path", dir, "--config.file", config,
		"--web.enable-admin-api", "--storage.tsdb.retention.time", "40d", "--storage.tsdb.max-block-duration", "2h")
}

func victoriaCommand(r *run, address, dir, config string) *exec.Cmd {
	return testbed.Peer(r, "victoria-metrics", "-httpListenAddr", address, "-storageDataPath", dir, "-promscrape.config", config,
		"-retentionPeriod", "40d", "-search.latencyOffset", "0s", "-search.maxQueryDuration", "2m")
}

// tsdb is a running Prometheus or VictoriaMetrics.
type tsdb struct {
	*testbed.Process
	url     string
	command tsdbCommand
	disk    disk
}

func startTSDB(r *run, command tsdbCommand, d disk, config string) tsdb {
	address := testbed.Loopback(testbed.FreePort(r))
	process := testbed.Start(r, command(r, address, d.path, testbed.WriteFile(r, "scrape.yml", config)))
	store := tsdb{process, "http://" + address, command, d}
	testbed.Eventually(r, time.Minute, func() error {
		_, err := fetch(store.url + "/-/ready")
		return err
	})
	return store
}

// startPrometheus gives it the rules that gmetad evaluates. It packs by a snapshot, which writes the head as a block, as compaction does.
func startPrometheus(r *run, _ load, f *feed, d disk) keeping {
	store, k := startScraper(r, prometheusCommand, f, d, fmt.Sprintf("rule_files: [%q]\n", testbed.WriteFile(r, "rules.yml", rule.BuiltInText)))
	k.pack = func() { r.post(store.url+"/api/v1/admin/tsdb/snapshot", nil) }
	return k
}

// startVictoriaMetrics asks for no packing, as it packs and merges all the time.
func startVictoriaMetrics(r *run, _ load, f *feed, d disk) keeping {
	_, k := startScraper(r, victoriaCommand, f, d, "")
	return k
}

func startScraper(r *run, command tsdbCommand, f *feed, d disk, settings string) (tsdb, keeping) {
	store := startTSDB(r, command, d, f.serveExposition(r)+settings)
	return store, keeping{processes: []*testbed.Process{store.Process}, verify: func() { store.verify(r, f) }}
}

// verify starts a store that has ended, and counts its samples of each metric.
func (s tsdb) verify(r *run, f *feed) {
	s = startTSDB(r, s.command, s.disk, "")
	for _, m := range f.metricsAt(0) {
		r.expect(s.url, fmt.Sprintf(`sum(count_over_time(%s[1h]))`, export.NameOf(m.Name).Family), time.Now().Unix(), f.samples()/float64(f.metrics))
	}
}

// expect fails unless an instant query of a Prometheus API gives the number.
func (r *run) expect(api, query string, at int64, want float64) {
	var answer struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	r.getJSON(fmt.Sprintf("%s/api/v1/query?nocache=1&time=%d&query=%s", api, at, url.QueryEscape(query)), &answer)
	if results := answer.Data.Result; len(results) != 1 || r.number(fmt.Sprint(results[0].Value[1])) != want {
		r.Fatalf("%s gives %v, not %v", query, results, want)
	}
}
