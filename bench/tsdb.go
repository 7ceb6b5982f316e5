//go:build linux

package main

import (
	"fmt"
	"net/url"
	"os/exec"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

var (
	prometheus      = keeper{prometheusName, scraper(prometheusCommand)}
	victoriaMetrics = keeper{victoriaName, scraper(victoriaCommand)}
)

type tsdbCommand func(r *run, address, dir, config string) *exec.Cmd

func prometheusCommand(r *run, address, dir, config string) *exec.Cmd {
	return testbed.Peer(r, "prometheus", "--web.listen-address", address, "--storage.tsdb.path", dir, "--config.file", config)
}

func victoriaCommand(r *run, address, dir, config string) *exec.Cmd {
	return testbed.Peer(r, "victoria-metrics", "-httpListenAddr", address, "-storageDataPath", dir, "-promscrape.config", config,
		"-search.latencyOffset", "0s")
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

func scraper(command tsdbCommand) func(*run, load, *feed, disk) keeping {
	return func(r *run, _ load, f *feed, d disk) keeping {
		store := startTSDB(r, command, d, f.serveExposition(r))
		return keeping{processes: []*testbed.Process{store.Process}, verify: func() { store.verify(r, f, "") }}
	}
}

// verify starts a store that has ended, and counts its samples of each metric.
func (s tsdb) verify(r *run, f *feed, prefix string) {
	s = startTSDB(r, s.command, s.disk, "")
	for _, m := range f.metricsAt(0) {
		var answer struct {
			Data struct{ Result []struct{ Value [2]any } }
		}
		query := fmt.Sprintf(`sum(count_over_time(%s%s{host!=""}[1h]))`, prefix, m.Name)
		r.getJSON(s.url+"/api/v1/query?query="+url.QueryEscape(query), &answer)
		if results, want := answer.Data.Result, f.samples()/float64(f.metrics); len(results) != 1 || r.number(fmt.Sprint(results[0].Value[1])) != want {
			r.Fatalf("%s gives %v, but %v samples were served", query, results, want)
		}
	}
}
