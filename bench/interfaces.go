//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	matrixHour = "API: one metric of all hosts, an hour"
	matrixDay  = "API: one metric of all hosts, a day"
	reportPNG  = "graph.php: cpu_report as PNG"

	withPHP, withoutPHP = true, false
)

// interfaces times all that a user can ask of a gmetad with history.
func interfaces(s shape, a archives, php bool) step {
	return func(r *run) {
		d := r.newDisk()
		r.plant(d, s, a)
		r.part(ours, func(r *run) {
			g := r.startTimed(ourMaker, s, d, r.newFeed(s).serveXML(r, pollStep))
			r.timeQueries(ours, g, s)
			r.timeAPI(g, s)
			r.timeOldURLs(ours, "http://"+g.HTTP+"/")
			r.timePages(g)
			r.note("Peak resident memory after all these", ours, byteCount, r.peakBytes(g.Process))
		})
		// Stock polls less often and writes nothing, so that its answers have the machine.
		r.part(stock, func(r *run) {
			g := r.startTimed(stockMaker, s, d, r.newFeed(s).serveXML(r, 60)+"write_rrds off")
			r.timeQueries(stock, g, s)
			if php {
				site := testbed.StartStockWeb(r, g, r.TempDir()).URL
				r.timeOldURLs(stock, site)
				r.timeStockPages(site)
			}
		})
		r.timeGstat(s)
	}
}

// startTimed restarts a gmetad, and times it until it shows every host.
func (r *run) startTimed(maker testbed.Maker, s shape, d disk, settings string) *testbed.Gmetad {
	g := testbed.StartGmetad(r, maker, d.path, "data_source \"none\" 127.0.0.1:1\nwrite_rrds off")
	g.Configure(r, settings)
	r.note("Start-up, until every host is shown", maker.Name, seconds, typical(func() float64 {
		g.Stop()
		return r.restart(g, func() bool { return showsEveryHost(g, s) })
	}))
	return g
}

func showsEveryHost(g *testbed.Gmetad, s shape) bool {
	answer, _ := testbed.Ask(g.Query, "/"+clusterName(0)+"?filter=summary\n")
	return bytes.Contains(answer, fmt.Appendf(nil, `<HOSTS UP="%d"`, s.hosts))
}

func (r *run) timeQueries(program string, g *testbed.Gmetad, s shape) {
	cluster := "/" + clusterName(0)
	host := cluster + "/" + hostName(s.hosts/2)
	var answer bytes.Buffer
	for _, query := range []struct {
		name, address, request string
		elements               int
	}{
		{"8651", g.XML, "", s.series()},
		{"8652: /", g.Query, "/\n", s.series()},
		{"8652: /?filter=summary", g.Query, "/?filter=summary\n", s.metrics},
		{"8652: /CLUSTER", g.Query, cluster + "\n", s.series()},
		{"8652: /CLUSTER?filter=summary", g.Query, cluster + "?filter=summary\n", s.metrics},
		{"8652: /CLUSTER/HOST", g.Query, host + "\n", s.metrics},
		{"8652: /CLUSTER/HOST/METRIC", g.Query, host + "/load_one\n", 1},
	} {
		r.time(query.name, program, func() { r.ask(query.address, query.request, &answer) })
		if got := bytes.Count(answer.Bytes(), []byte("<METRIC")); got < query.elements {
			r.Fatalf("%s has %d metrics, not %d", query.name, got, query.elements)
		}
	}
}

func (r *run) timeAPI(g *testbed.Gmetad, s shape) {
	time.Sleep(time.Second) // Health is judged a moment after a poll.
	names := strings.NewReplacer("$C", "c="+clusterName(0), "$H", "h="+hostName(7))
	for _, call := range [][3]string{
		{"API: grid", "grid", clusterName(0)},
		{"API: cluster", "cluster?$C", hostName(7)},
		{"API: host", "host?$C&$H", "load_one"},
		{"API: spans", "spans?$C&$H&r=day", "spans"},
		{"API: search", "search?q=node00007+load", "load_one"},
		{"API: match", "match?hreg=node&mreg=load", "load_one"},
		{"API: status", "status", "polls"},
		{"API: health", "health", clusterName(0)},
		{"API: events", "events?r=day", "["},
		{"API: graph of a report, a day", "graph?$C&g=cpu_report&r=day", "Idle"},
		{"API: graph of 10 hosts, a day", "graph?hreg=node0000&mreg=^load_one$&r=day", hostName(7)},
		{"API: graphs, a host's reports", "graphs?$C&$H&g=cpu_report&g=mem_report&g=load_report&g=network_report", "Idle"},
		{matrixHour, "matrix?$C&m=load_one", hostName(7)},
		{matrixDay, "matrix?$C&m=load_one&r=day", hostName(7)},
		{"API: changes", "changes?$C&start=-10min", "examined"},
	} {
		r.timeGet(call[0], ours, apiURL(g, names.Replace(call[1])), call[2])
	}
	var matrix struct{ Values [][]*float64 }
	r.getJSON(apiURL(g, names.Replace("matrix?$C&m=load_one")), &matrix)
	if len(matrix.Values) != s.hosts || slices.ContainsFunc(matrix.Values, func(row []*float64) bool { return row[len(row)/2] == nil }) {
		r.Fatal("some hosts have no history")
	}
	r.timeGet("/metrics", ours, "http://"+g.HTTP+"/metrics", "ganglia_load_one")
}

func (r *run) timeOldURLs(program, site string) {
	cluster := site + "graph.php?r=hour&c=" + clusterName(0)
	r.timeGet(reportPNG, program, cluster+"&g=cpu_report&z=medium", "IEND")
	r.timeGet("graph.php: the same, xlarge", program, cluster+"&g=cpu_report&z=xlarge", "IEND")
	r.timeGet("graph.php: the same, JSON", program, cluster+"&g=cpu_report&json=1", "datapoints")
	r.timeGet("graph.php: a host's metric as PNG", program, cluster+"&m=load_one&z=medium&h="+hostName(7), "IEND")
}

// timeGstat has both read the same document, which is ready beforehand.
func (r *run) timeGstat(s shape) {
	var document bytes.Buffer
	s.writeXML(&document, time.Now().Unix(), 0)
	f := r.newFeed(s)
	f.listen(r, func(listener net.Listener, _ int) {
		answerAll(listener, func(conn net.Conn) { _, _ = conn.Write(document.Bytes()) })
	})
	host, port, _ := net.SplitHostPort(f.addresses[0])
	for _, maker := range []testbed.Maker{ourMaker, stockMaker} {
		r.time("gstat -a -n", maker.Name, func() {
			if output := testbed.Run(r, maker.Command(r, "gstat", "-a", "-n", "-i", host, "-p", port)); !strings.Contains(output, hostIP(s.hosts-1)) {
				r.Fatalf("gstat lacks the last host: %.300s", output)
			}
		})
	}
}
