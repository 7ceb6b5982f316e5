//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/link/keyring"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	wireBytes     = "Bytes on the wire, for a host and a step"
	asXML         = "XML"
	asScrape      = "gzipped scrape"
	fromCollector = "; from a linked collector, write_rrds off"
	whenLinked    = "; linked"
)

// linkedGmetad is one that takes links, and a token for it.
type linkedGmetad struct {
	*testbed.Gmetad
	address, token string
	// wire counts the bytes of TLS, both ways.
	wire atomic.Int64
}

func (r *run) startLinked() *linkedGmetad {
	d, g := r.machineDisk(), &linkedGmetad{address: testbed.Loopback(testbed.FreePort(r))}
	token, err := keyring.In(stateDir(d)).Issue(keyring.Grant{Name: clusterName(0), Pinned: true})
	r.check(err)
	g.token, g.Gmetad = token.Reveal(), testbed.StartGmetad(r, ourMaker, d.path, "write_rrds off\nlink_listen "+g.address+"\n")
	return g
}

type countedConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.Conn.Write(p)
}

// send runs gmond's own sender for some hosts, with the values and ages that the XML would have.
func (g *linkedGmetad) send(r *run, role link.Role, metrics []metric, first, count int) {
	read := func(now int64) link.State {
		return link.State{Hosts: func(yield func(string, *model.Host) bool) {
			host := model.Host{Heard: now, Reported: now, Started: 1_700_000_000, TMax: 20, DMax: 86400, Metrics: make([]model.Metric, len(metrics))}
			var text []byte
			for number := first; number < first+count; number++ {
				if host.Name, host.Location = hostName(number), fmt.Sprintf("%d,%d,0", number/40, number%40); role == link.Collector {
					host.IP = hostIP(number)
				}
				for i, m := range metrics {
					text = m.appendText(text[:0], number, i, now)
					host.Metrics[i] = model.Metric{Descriptor: m.Descriptor, Value: string(text), Updated: now - int64((number+i)%pollStep)}
				}
				if !yield("", &host) {
					return
				}
			}
		}}
	}
	settings := link.Settings{Server: g.address, Token: outbound.Secret{Value: g.token}, Role: role, Name: hostName(first), BacklogBytes: 128 << 20}
	sender := link.NewSender(settings, link.Clock{Started: time.Now()}, read, slog.New(slog.DiscardHandler))
	dial := sender.Dial
	sender.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return countedConn{conn, &g.wire}, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { sender.Run(ctx) })
	r.Cleanup(func() { cancel(); running.Wait() })
}

// steady lets a daemon settle, and returns what the meter counts in each of the steps after that.
func steady(warm, steps int, meter func() []float64) []float64 {
	// Halfway between gmetad's steps, so that none is split.
	time.Sleep(time.Until(time.Now().Truncate(pollStep * time.Second).Add(time.Duration(warm)*pollStep*time.Second + 5*time.Second)))
	before := meter()
	time.Sleep(time.Duration(steps) * pollStep * time.Second)
	after := meter()
	for i := range after {
		after[i] = (after[i] - before[i]) / float64(steps)
	}
	return after
}

// measure returns the CPU seconds for a sample and the bytes for a host, and fails unless history has every sample of the last steps.
func (g *linkedGmetad) measure(r *run, s shape, warm, steps int) (cpu, wire, peak float64) {
	testbed.Eventually(r, 2*time.Minute, func() error {
		if hosts := r.stat(g.Gmetad, "hosts"); hosts != float64(s.hosts) {
			return fmt.Errorf("%v hosts have joined", hosts)
		}
		return nil
	})
	each := steady(warm, steps, func() []float64 { return []float64{r.cpuSeconds(g.Process), float64(g.wire.Load())} })
	peak = r.peakBytes(g.Process)
	last := s.metricsAt(0)[s.metrics-1].Name
	r.expect("http://"+g.HTTP+"/prometheus", fmt.Sprintf(`sum(count_over_time(ganglia_%s[%ds]))`, last, steps*pollStep), time.Now().Unix(), float64(steps*s.hosts))
	return each[0] / float64(s.series()), each[1] / float64(s.hosts), peak
}

// linkedAgents runs one program at a time, as each needs a descriptor for every agent at both ends.
func linkedAgents(s shape) step {
	return func(r *run) {
		warm, steps, metrics := sized(2, 1), sized(4, 2), s.metricsAt(0)
		r.part(ours, func(r *run) {
			g := r.startLinked()
			for host := range s.hosts {
				g.send(r, link.Node, metrics, host, 1)
			}
			cpu, wire, peak := g.measure(r, s, warm, steps)
			r.note(steadyCPU, ours, seconds, cpu)
			r.note(peakMemory, ours, byteCount, peak)
			r.note(wireBytes, ours, byteCount, wire)
		})
		r.part(prometheusName, func(r *run) { r.scrapeTargets(prometheusName, prometheusCommand, s, warm, steps) })
		r.part(victoriaName, func(r *run) { r.scrapeTargets(victoriaName, victoriaCommand, s, warm, steps) })

		var xml bytes.Buffer
		s.writeXML(&xml, time.Now().Unix(), 0)
		r.note(wireBytes, asXML, byteCount, float64(xml.Len())/float64(s.hosts))
		r.note(wireBytes, asScrape, byteCount, float64(len(gzipped(targetText(metrics, 0, time.Now().Unix())))))
		r.row(steadyCPU).want(2, currentPeers...)
		r.row(peakMemory).want(2, currentPeers...)
		r.row(wireBytes).want(30, asXML).want(2, asScrape)
	}
}

// targetText is what one host's exporter would serve.
func targetText(metrics []metric, host int, t int64) (text []byte) {
	for i, m := range metrics {
		kind := "gauge"
		if m.Slope.IsRate() {
			kind = "counter"
		}
		text = append(m.appendText(fmt.Appendf(text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n%[1]s ", m.Name, m.Lookup("DESC"), kind), host, i, t), '\n')
	}
	return text
}

func gzipped(text []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(text) // A buffer never fails.
	_ = packer.Close()
	return packed.Bytes()
}

// scrapeTargets gives each target an address of its own, and so a connection. It serves plain text without TLS, which is the scrapers' cheapest case.
func (r *run) scrapeTargets(program string, command tsdbCommand, s shape, warm, steps int) {
	listener, err := net.Listen("tcp4", ":0") // The benchmarks' namespace has only loopback.
	r.check(err)
	metrics, hosts, targets := s.metricsAt(0), map[string]int{}, make([]string, s.hosts)
	for host := range targets {
		targets[host] = fmt.Sprintf("127.1.%d.%d:%d", host/250, 1+host%250, listener.Addr().(*net.TCPAddr).Port)
		hosts[targets[host]] = host
	}
	var scrapes atomic.Int64
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		text := targetText(metrics, hosts[request.Host], time.Now().Unix())
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		_, _ = w.Write(text)
		scrapes.Add(1)
	})}
	r.Cleanup(func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()

	store := startTSDB(r, command, r.machineDisk(), fmt.Sprintf("global: {scrape_interval: %ds}\nscrape_configs: [{job_name: bench, static_configs: [{targets: ['%s']}]}]\n",
		pollStep, strings.Join(targets, "', '")))
	testbed.Eventually(r, 2*time.Minute, func() error {
		if done := scrapes.Load(); done < int64(s.hosts) {
			return fmt.Errorf("%d targets have been scraped", done)
		}
		return nil
	})
	each := steady(warm-1, steps, func() []float64 { return []float64{r.cpuSeconds(store.Process), float64(scrapes.Load())} })
	r.note(steadyCPU, program, seconds, each[0]/(each[1]*float64(s.metrics)))
	r.note(peakMemory, program, byteCount, r.peakBytes(store.Process))
	r.expect(store.url, fmt.Sprintf("count(%s)", metrics[0].Name), time.Now().Unix(), float64(s.hosts))
}

// linkedCollector is measured beside the scrapers of the same hosts, for as many steps.
func linkedCollector(l load) step {
	return func(r *run) {
		g := r.startLinked()
		g.send(r, link.Collector, l.metricsAt(0), 0, l.hosts)
		cpu, _, _ := g.measure(r, l.shape, max(l.warmPolls-1, 1), l.steadyPolls)
		r.note(steadyCPU+fromCollector, ours, seconds, cpu)
	}
}

// idleLinkedAgent has the default modules and groups, and a link in place of every channel.
func idleLinkedAgent(r *run) {
	g := r.startLinked()
	settings := regexp.MustCompile(`(?ms)^(udp_send|udp_recv|tcp_accept)_channel \{.*?^\}`).ReplaceAllString(defaultAgent(r, ourMaker), "")
	settings += fmt.Sprintf("link { server = %q token_file = %q }\n", g.address, testbed.WriteFile(r, "token", g.token))
	r.measureIdle(ours, whenLinked, ourMaker.Command(r, "gmond", "-f", "-c", testbed.WriteFile(r, "gmond.conf", settings)), func() {})
	if series := r.stat(g.Gmetad, "series"); series < 25 {
		r.Fatalf("it reports only %v metrics", series)
	}
}

// beside runs two steps at once.
func (s step) beside(name string, other step) step {
	return func(r *run) {
		var running sync.WaitGroup
		running.Go(func() { r.part(name, other) })
		s(r)
		running.Wait()
	}
}
