//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/testbed"
)

// loaded is the disks of programs that hold the same past, under the names that
// remote write gives: ganglia_load_one{cluster="cluster000",host="node00007.example.org"}.
type loaded map[string]disk

// load gives the past to the named programs, compacted as each would in time have it. None is left running.
func (r *run) load(p past, programs ...string) loaded {
	loaders := map[string]func(*run, disk, past){ours: loadHistory, prometheusName: loadPrometheus, victoriaName: loadVictoriaMetrics}
	disks := loaded{}
	var loading sync.WaitGroup
	for _, program := range programs {
		d := r.machineDisk()
		disks[program] = d
		loading.Go(func() { r.part("loading "+program, func(r *run) { loaders[program](r, d, p) }) })
	}
	if loading.Wait(); r.Failed() {
		r.Fatal("not everything was loaded")
	}
	return disks
}

// gmetad starts ours on its past, polling a feed, and waits until it shows every host.
func (l loaded) gmetad(r *run, s shape, settings string) *testbed.Gmetad {
	g := testbed.StartGmetad(r, ourMaker, l[ours].path, r.newFeed(s).serveXML(r, pollStep)+"write_rrds off\n"+settings)
	testbed.Eventually(r, time.Minute, func() error {
		if !showsEveryHost(g, s) {
			return errors.New("gmetad does not show every host")
		}
		return nil
	})
	return g
}

// peer starts Prometheus or VictoriaMetrics on its past.
func (l loaded) peer(r *run, program, config string) tsdb {
	return startTSDB(r, map[string]tsdbCommand{prometheusName: prometheusCommand, victoriaName: victoriaCommand}[program], l[program], config)
}

// labelsOf names a series as the peers get it.
func labelsOf(host, metric string) map[string]string {
	name := export.NameOf(metric).On(host)
	labels := map[string]string{"__name__": name.Family, export.ClusterLabel: clusterName(0), export.HostNameLabel: host}
	for _, label := range name.Labels {
		labels[label.Name] = label.Value
	}
	return labels
}

var idleMerges = regexp.MustCompile(`(?m)^vm_active_force_merges 0$`)

func loadVictoriaMetrics(r *run, d disk, p past) {
	store := startTSDB(r, victoriaCommand, d, "")
	from, to := io.Pipe()
	go func() { to.CloseWithError(p.writeJSONLines(to)) }()
	r.post(store.url+"/api/v1/import", from)
	r.get(store.url + "/internal/force_flush")
	r.get(store.url + "/internal/force_merge")
	time.Sleep(time.Second) // The merge begins after the answer.
	testbed.Eventually(r, 10*time.Minute, func() error {
		if !idleMerges.Match(r.get(store.url + "/metrics")) {
			return errors.New("it is still merging")
		}
		return nil
	})
	store.Stop()
}

// writeJSONLines writes VictoriaMetrics's import format, a series and a day to a line.
func (p past) writeJSONLines(to io.Writer) error {
	out := bufio.NewWriterSize(to, 1<<20)
	var values, times []byte
	for _, start := range p.days() {
		for _, s := range p {
			first, end := s.within(start, start+day)
			for host, hostName := range s.hosts {
				for column := range s.columns {
					values, times = values[:0], times[:0]
					for i := first; i < end; i++ {
						if value := s.value(host, column, i); value.Known() {
							values, times = value.AppendText(append(values, ',')), strconv.AppendInt(append(times, ','), 1000*s.time(i), 10)
						}
					}
					if len(values) > 0 {
						labels, _ := json.Marshal(labelsOf(hostName, s.columns[column].Name))
						fmt.Fprintf(out, "{\"metric\":%s,\"values\":[%s],\"timestamps\":[%s]}\n", labels, values[1:], times[1:])
					}
				}
			}
		}
	}
	return out.Flush()
}
