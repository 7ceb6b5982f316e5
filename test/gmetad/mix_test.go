package gmetad_test

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

func TestEveryMixOfPrograms(t *testing.T) {
	for _, gmond := range both {
		for _, gmetad := range both {
			t.Run(fmt.Sprintf("gmond=%s,gmetad=%s", gmond.Name, gmetad.Name), func(t *testing.T) {
				t.Parallel()
				address, settings := startGmond(t, gmond)
				for i, gmetric := range both {
					host := "via-" + gmetric.Name
					send(t, gmetric, settings, host, "load_one", fmt.Sprint(i+1, ".25"), "-t", "float")
					send(t, gmetric, settings, host, "cpu_num", "8", "-t", "uint16")
				}
				awaitAnswer(t, address, "", `(?s)(<METRIC .*){4}`)
				server := testbed.StartGmetad(t, gmetad, "", shortArchives+`data_source "s" 1 `+address)

				awaitRow(t, filepath.Join(server.RRDs, "My Cluster/via-stock/load_one.rrd"), 1.25)
				awaitRow(t, filepath.Join(server.RRDs, "My Cluster/via-ours/load_one.rrd"), 2.25)
				awaitRow(t, filepath.Join(server.RRDs, "My Cluster/__SummaryInfo__/load_one.rrd"), 3.5, 2)
				awaitRow(t, filepath.Join(server.RRDs, "__SummaryInfo__/cpu_num.rrd"), 16, 2)

				_, port, _ := net.SplitHostPort(address)
				for _, gstat := range both {
					got := testbed.Run(t, gstat.Command(t, "gstat", "-a", "-m", "-i", "127.0.0.1", "-p", port))
					if want := "via-stock:8 via-ours:8"; strings.Join(strings.Fields(got), " ") != want {
						t.Errorf("%s gstat printed %q, want %q", gstat.Name, got, want)
					}
				}
			})
		}
	}
}

func TestMetricThatBreaksStockGmondsXML(t *testing.T) {
	t.Parallel()
	address, settings := startGmond(t, stock)
	send(t, stock, settings, "n1", "a&b", "1", "-t", "float", "-D", `R&D's "best" <metric>`)
	send(t, stock, settings, "n1", "cut", strings.Repeat("x", 1200), "-t", "string")
	send(t, stock, settings, "n1", "word", "café", "-t", "string")
	send(t, stock, settings, "n1", "température", "21.5", "-t", "float")
	send(t, stock, settings, "n2", "fine", "2", "-t", "float")
	server := testbed.StartGmetad(t, ours, "", shortArchives+`data_source "s" 1 `+address)

	awaitAnswer(t, server.XML, "", `NAME="a&amp;b" VAL="1"`, `VAL="R&amp;D&apos;s &quot;best&quot; &lt;metric&gt;"`,
		`NAME="word" VAL="caf&#233;"`, `NAME="temp&#233;rature" VAL="21.5"`, `NAME="fine" VAL="2"`)
	awaitRow(t, filepath.Join(server.RRDs, "My Cluster/n1/température.rrd"), 21.5)
	if log := server.Output(); !strings.Contains(log, `skipped metric \"cut\" of host \"n1\"`) {
		t.Errorf("the log does not name the broken metric:\n%s", log)
	}
}

func TestThreeLevelsOfGmetads(t *testing.T) {
	// Stock loses the metrics of a grandchild grid, so it is never on top of three.
	for _, c := range []struct {
		top, middle, leaf testbed.Maker
		middleScalable    string
	}{
		{ours, ours, ours, "on"}, {ours, stock, ours, "on"}, {ours, ours, stock, "on"}, {ours, stock, stock, "on"},
		{stock, ours, ours, "off"}, {stock, ours, stock, "off"}, {ours, stock, ours, "off"}, {stock, stock, ours, "off"},
	} {
		t.Run(fmt.Sprint(c.top.Name, ",", c.middle.Name, ",", c.leaf.Name, ",", c.middleScalable), func(t *testing.T) {
			t.Parallel()
			leaf := testbed.StartGmetad(t, c.leaf, "", shortArchives+"gridname leaf\n"+
				steadySource(t, "deep", hostXML("d1", 0, gauge("m", "1.50")), hostXML("d2", 0, gauge("m", "2.25")), hostXML("d3", 500)))
			middle := testbed.StartGmetad(t, c.middle, "", shortArchives+"gridname middle\nscalable "+c.middleScalable+"\n"+
				steadySource(t, "near", hostXML("n1", 0, gauge("m", "10.00")))+`data_source "leaf" 1 `+leaf.XML)
			top := testbed.StartGmetad(t, c.top, "", shortArchives+"gridname top\n"+`data_source "middle" 1 `+middle.XML)

			awaitAnswer(t, top.Query, "/middle\n", `<GRID NAME="middle"`, `<HOSTS UP="3" DOWN="1"`, `NAME="m" SUM="13.75" NUM="3"`)
			awaitRow(t, filepath.Join(top.RRDs, "middle/__SummaryInfo__/m.rrd"), 13.75, 3)
			if c.middleScalable == "off" {
				awaitRow(t, filepath.Join(middle.RRDs, "deep/d2/m.rrd"), 2.25)
			} else {
				awaitRow(t, filepath.Join(middle.RRDs, "leaf/__SummaryInfo__/m.rrd"), 3.75, 2)
			}
		})
	}
}

func TestOtherSitesDumps(t *testing.T) {
	t.Parallel()
	// The counts are of the HOST and HOSTS elements in each file.
	for name, hosts := range map[string]int{
		"gmetad-3.1.7-nested-grid.xml": 8, "gmetad-3.1.7-summary.xml": 8, "gmond-3.1.7-telnet-capture.xml": 1,
		"gmond-3.3.8.xml": 3, "gmond-3.7.2-spoofed.xml": 5, "gmond-single-host.xml": 1,
	} {
		dump := readFile(t, testbed.Corpus(t, "realworld/xml/"+name))
		server := testbed.StartGmetad(t, ours, "", shortArchives+`data_source "s" 1 `+testbed.ServeXML(t, func() string { return dump }))
		answer := awaitAnswer(t, server.Query, "/?filter=summary\n", `<METRICS `)
		var up, down int
		_, counts, _ := strings.Cut(answer, "<HOSTS ")
		if _, err := fmt.Sscanf(counts, `UP="%d" DOWN="%d"`, &up, &down); err != nil || up+down != hosts {
			t.Errorf("%s: %d up and %d down, want %d hosts (%v)", name, up, down, hosts, err)
		}
		server.Stop()
	}
}
