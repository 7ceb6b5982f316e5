//go:build linux

package main

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const idleCPU = "CPU a minute"

// idleAgents gives each agent a network of its own, as the defaults multicast.
func idleAgents(r *run) {
	var running sync.WaitGroup
	for _, maker := range []testbed.Maker{ourMaker, stockMaker} {
		running.Go(func() { r.part(maker.Name, func(r *run) { idleGmond(r, maker) }) })
	}
	running.Go(func() { r.part("node_exporter", idleExporter) })
	running.Go(func() { r.part("link", idleLinkedAgent) })
	running.Wait()
	r.variant(idleCPU, whenLinked).want(3, "node_exporter")
	r.variant(peakMemory, whenLinked).wantAtMost(13e6)
	r.row(idleCPU).want(1, stock)
	r.row(peakMemory).wantAtMost(12e6)
}

// defaultAgent returns a gmond's built-in configuration, less what needs an installation. It multicasts.
func defaultAgent(r *run, maker testbed.Maker) string {
	settings := testbed.Run(r, maker.Command(r, "gmond", "-t"))
	settings = regexp.MustCompile(`setuid = yes|(?m)^include.*`).ReplaceAllString(settings, "")
	return strings.Replace(settings, "globals {", "globals { setuid = no", 1)
}

func idleGmond(r *run, maker testbed.Maker) {
	settings := defaultAgent(r, maker)
	if maker.Name == stock {
		settings = strings.Replace(settings, "globals {", `globals { module_dir = "`+stockModules()+`"`, 1)
	}
	node := testbed.NewNetwork(r).AddNode()
	r.measureIdle(maker.Name, "", node.Command(maker.Command(r, "gmond", "-f", "-c", testbed.WriteFile(r, "gmond.conf", settings))), func() {})
	document, err := node.Ask("127.0.0.1:8649", "")
	if r.check(err); bytes.Count(document, []byte("<METRIC ")) < 25 {
		r.Fatalf("it reports too few metrics: %s", document)
	}
}

// idleExporter does nothing unless it is scraped.
func idleExporter(r *run) {
	address := testbed.Loopback(testbed.FreePort(r))
	r.measureIdle("node_exporter", "", testbed.Peer(r, "prometheus-node-exporter", "--web.listen-address", address),
		func() { r.get("http://" + address + "/metrics") })
}

func (r *run) measureIdle(program, variant string, agent *exec.Cmd, eachStep func()) {
	process := testbed.Start(r, agent)
	time.Sleep(2 * pollStep * time.Second)
	before := r.cpuSeconds(process)
	minutes := sized(3, 1)
	for range minutes * 60 / pollStep {
		eachStep()
		time.Sleep(pollStep * time.Second)
	}
	r.note(idleCPU+variant, program, seconds, (r.cpuSeconds(process)-before)/float64(minutes))
	r.note(peakMemory+variant, program, byteCount, r.peakBytes(process))
}

func stockModules() string {
	dirs, _ := filepath.Glob(testbed.PeerPath("usr/lib/*/ganglia"))
	return strings.Join(dirs, "")
}
