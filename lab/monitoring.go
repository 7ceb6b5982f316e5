//go:build linux

package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	pollInterval = 15 * time.Second // gmetad's default
	clusterName  = "lab"
	healthAPI    = "http://127.0.0.1:8080/api/v1/health"
)

func gmondConf(globals, rest string) string {
	return fmt.Sprintf("globals {\n daemonize = no\n setuid = no\n %s\n}\ncluster { name = %q }\n%s\n", globals, clusterName, rest)
}

// Ours prepares a command that runs one of our programs.
func (l *Lab) Ours(name string, args ...string) *exec.Cmd {
	path, err := filepath.Abs(filepath.Join(cmp.Or(l.options.bin, filepath.Join(testbed.Root(), "bin")), name))
	l.Check(err)
	return exec.Command(path, args...)
}

// startMonitoring starts a stock gmond that collects from the agents, and our gmetad.
func (l *Lab) startMonitoring() {
	c := l.collector
	c.Start("gmond", testbed.Peer(l.T, "gmond", "-c", c.Write("gmond.conf",
		gmondConf("mute = yes", "udp_recv_channel { port = 8649 }\ntcp_accept_channel { port = 8649 }"))))
	l.Eventually(func() error {
		_, err := c.Ask("127.0.0.1:8649", "")
		return err
	})
	rrds := filepath.Dir(c.Write("rrds/.keep", ""))
	c.Start("gmetad", l.Ours("gmetad", "-d", "1", "-c", c.Write("gmetad.conf", fmt.Sprintf(`setuid off
data_source %q 127.0.0.1:8649
rrd_rootdir %q
http_listen 127.0.0.1:8080
http_proxy_user_header X-Remote-User
http_trusted_proxies 127.0.0.1
RRAs "RRA:AVERAGE:0.5:1:600"
`, clusterName, rrds))))
	l.Eventually(func() error { return getJSON(c.httpClient(), healthAPI, new(health.Report)) })
	l.startLinked()
}

func (l *Lab) agentCommand(m *Machine) *exec.Cmd {
	return l.Ours("gmond", "-c", m.Write("gmond.conf", gmondConf("deaf = yes", fmt.Sprintf(`udp_send_channel { host = %s port = 8649 }
modules {
 module { name = "core_metrics" }
 %s
}
collection_group { collect_once = yes time_threshold = 20 metric { name = "heartbeat" } }`, l.collector.IP, l.system.Module(l, m))+"\n"+l.promptSettings())))
}

func (l *Lab) retire(m *Machine) {
	l.Note("retire " + m.Name)
	l.Check(l.PostHealth("retire", fmt.Sprintf(`{"cluster": %q, "host": %q}`, clusterName, m.Name)))
}

// PostHealth does what an operator does on the health page.
func (l *Lab) PostHealth(action, body string) error {
	if l.prompt.tokenFile != "" {
		_ = l.post(linkedAPI, action, body) // The polled gmetad's answer decides.
	}
	return l.post(healthAPI, action, body)
}

func (l *Lab) post(api, action, body string) error {
	request, err := http.NewRequest(http.MethodPost, api+"/"+action, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Remote-User": {"operator"}}
	reply, err := l.collector.httpClient().Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	return refusal(reply)
}

// history is Ganglion's account of an episode.
type history []health.Lane

// history waits until gmetad has judged the whole interval.
func (l *Lab) history(of interval) history {
	var lanes health.Lanes
	api := healthAPI
	if l.options.linked {
		api = linkedAPI
	}
	l.Eventually(func() error {
		lanes = health.Lanes{}
		err := getJSON(l.collector.httpClient(), fmt.Sprintf("%s/lanes?start=%d&end=%d&points=10000", api, of.from, of.to+1), &lanes)
		// With --bin, gmetad may be a release that does not say, since its history is final at once.
		if settled := cmp.Or(lanes.Settled, lanes.Last); err == nil && settled < of.to {
			err = fmt.Errorf("history ends %d s too soon", of.to-settled)
		}
		return err
	})
	return lanes.Lanes
}

// at returns the gravest verdict on a subject in one second.
func (h history) at(subject Subject, second int64) health.Span {
	gravity := map[health.State]int{health.OK: 1, health.Unknown: 2, health.Degraded: 3, health.Unavailable: 4, health.Split: 5}
	var gravest health.Span
	for _, lane := range h {
		if !subject.covers(lane.Subject) {
			continue
		}
		for _, span := range lane.Spans {
			if span.Start <= second && second < span.End && gravity[span.State] > gravity[gravest.State] {
				gravest = span
			}
		}
	}
	gravest.State = cmp.Or(gravest.State, health.Unknown)
	return gravest
}

// lossTold returns when in an interval Ganglion began to say that data may have been lost.
func (h history) lossTold(in interval) (second int64, told bool) {
	for _, lane := range h {
		if first := slices.IndexFunc(lane.Spans, func(s health.Span) bool { return s.State == health.Lost }); first >= 0 {
			second = lane.Spans[first].Start
			return second, in.from <= second && second < in.to
		}
	}
	return 0, false
}
