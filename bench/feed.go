//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// feed stands in for the gmonds or exporters of one daemon, and remembers what it served.
type feed struct {
	shape
	addresses []string // by cluster
	// turns, if set, gets a channel as the first cluster is polled. Closing it lets the poll go on.
	turns chan chan struct{}

	mu      sync.Mutex
	served  [][]int64 // the times of each cluster's polls
	stopped bool
	done    chan struct{}
}

func (r *run) newFeed(s shape) *feed {
	f := &feed{shape: s, served: make([][]int64, s.clusters), done: make(chan struct{})}
	r.Cleanup(func() { close(f.done) })
	return f
}

func (f *feed) listen(r *run, serve func(listener net.Listener, cluster int)) {
	for cluster := range f.clusters {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		r.check(err)
		r.Cleanup(func() { _ = listener.Close() })
		f.addresses = append(f.addresses, listener.Addr().String())
		go serve(listener, cluster)
	}
}

func answerAll(listener net.Listener, answer func(net.Conn)) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		answer(conn)
		_ = conn.Close()
	}
}

// serveXML returns the data_source lines for polls at the given step.
func (f *feed) serveXML(r *run, step int) string {
	documents := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	f.listen(r, func(listener net.Listener, cluster int) {
		answerAll(listener, func(conn net.Conn) {
			if t, ok := f.admit(cluster); ok {
				document := documents.Get().(*bytes.Buffer)
				defer documents.Put(document)
				document.Reset()
				f.writeXML(document, t, cluster)
				_, _ = conn.Write(document.Bytes())
			}
		})
	})
	var lines strings.Builder
	for cluster, address := range f.addresses {
		fmt.Fprintf(&lines, "data_source %q %d %s\n", clusterName(cluster), step, address)
	}
	return lines.String()
}

// serveExposition returns a scrape configuration, for the series that remote write would send.
// One uncompressed target for a
// whole cluster is the scrapers' cheapest case.
func (f *feed) serveExposition(r *run) string {
	f.listen(r, func(listener net.Listener, cluster int) {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if t, ok := f.admit(cluster); ok {
				document := f.exposition(t, cluster)
				w.Header().Set("Content-Type", "text/plain; version=0.0.4")
				w.Header().Set("Content-Length", strconv.Itoa(len(document)))
				_, _ = w.Write(document)
			}
		}))
	})
	return fmt.Sprintf("global: {scrape_interval: %ds}\nscrape_configs: [{job_name: bench, static_configs: [{targets: ['%s']}]}]\n",
		pollStep, strings.Join(f.addresses, "', '"))
}

// admit returns the time of a poll. After stop it leaves the daemon waiting, as
// a failed poll would be work too.
func (f *feed) admit(cluster int) (t int64, ok bool) {
	if cluster == 0 && f.turns != nil {
		answer := make(chan struct{})
		select {
		case f.turns <- answer:
			<-answer
		case <-f.done:
		}
	}
	f.mu.Lock()
	t, ok = time.Now().Unix(), !f.stopped
	if ok {
		f.served[cluster] = append(f.served[cluster], t)
	}
	f.mu.Unlock()
	if !ok {
		<-f.done
	}
	return t, ok
}

func (f *feed) stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopped = true
}

// polls returns a cluster's times. A second poll within a second brings nothing new.
func (f *feed) polls(cluster int) []int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Compact(slices.Clone(f.served[cluster]))
}

// missedPolls counts the steps that passed without a poll.
func (f *feed) missedPolls() (missed float64) {
	for cluster := range f.clusters {
		times := f.polls(cluster)
		for i := 1; i < len(times); i++ {
			missed += float64(max(times[i]-times[i-1]-pollStep, 0) / pollStep)
		}
	}
	return missed
}

// servedMetric is one metric of every host, and when it was served.
type servedMetric struct {
	metric
	index int
	times []int64
}

func (f *feed) servedMetrics(cluster int) (served []servedMetric) {
	places := map[string]int{}
	for _, t := range f.polls(cluster) {
		for i, m := range f.metricsAt(t) {
			place, known := places[m.Name]
			if !known {
				place, places[m.Name] = len(served), len(served)
				served = append(served, servedMetric{metric: m, index: i})
			}
			served[place].times = append(served[place].times, t)
		}
	}
	return served
}

func (f *feed) samples() (total float64) {
	for cluster := range f.clusters {
		total += float64(len(f.polls(cluster)) * f.hosts * f.metrics)
	}
	return total
}

func (s shape) writeXML(to *bytes.Buffer, t int64, cluster int) {
	metrics, w := s.metricsAt(t), gxml.NewWriter(to, gxml.Gmond)
	w.Begin()
	w.OpenCluster(&model.Cluster{Name: clusterName(cluster), Owner: model.Unspecified, LatLong: model.Unspecified, URL: model.Unspecified, LocalTime: t})
	var text []byte
	for host := range s.hosts {
		heard := t - int64(host%pollStep)
		w.OpenHost(&model.Host{
			Name: hostName(host), IP: hostIP(host), Location: fmt.Sprintf("%d,%d,0", host/40, host%40),
			Reported: heard, Heard: heard, Started: 1_700_000_000, TMax: 20, DMax: 86400,
		}, t)
		for i, m := range metrics {
			text = m.appendText(text[:0], host, i, t)
			w.MetricBytes(m.Descriptor, text, int64((host+i)%pollStep))
		}
		w.CloseHost()
		_ = w.Spill() // A buffer never fails.
	}
	w.CloseCluster()
	_ = w.End()
}

func (s shape) exposition(t int64, cluster int) (b []byte) {
	labels := make([]string, s.hosts)
	for host := range labels {
		labels[host] = fmt.Sprintf("{cluster=%q,host=%q} ", clusterName(cluster), hostName(host))
	}
	for i, m := range s.metricsAt(t) {
		kind := "gauge"
		if m.Slope.IsRate() {
			kind = "counter"
		}
		name := export.NameOf(m.Name).Family
		b = fmt.Appendf(b, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, m.Lookup("DESC"), kind)
		for host, label := range labels {
			b = append(m.appendText(append(append(b, name...), label...), host, i, t), '\n')
		}
	}
	return b
}
