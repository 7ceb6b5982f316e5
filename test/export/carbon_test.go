package export_test

import (
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// carbon collects what is sent to a port, over TCP and UDP.
type carbon struct {
	mu   sync.Mutex
	text strings.Builder
}

func listenAsCarbon(t *testing.T, port int) *carbon {
	stream, err := net.Listen("tcp", testbed.Loopback(port))
	if err != nil {
		t.Fatal(err)
	}
	datagrams, err := net.ListenPacket("udp", testbed.Loopback(port))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = stream.Close(), datagrams.Close() })
	c := &carbon{}
	go func() { _, _ = io.Copy(c, datagrams.(*net.UDPConn)) }()
	go func() {
		for conn, err := stream.Accept(); err == nil; conn, err = stream.Accept() {
			_, _ = io.Copy(c, conn)
			_ = conn.Close()
		}
	}()
	return c
}

func (c *carbon) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(data)
}

// await waits for the given number of distinct lines.
func (c *carbon) await(t *testing.T, count int) (lines []string) {
	t.Helper()
	testbed.Eventually(t, patience, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		distinct := map[string]bool{}
		for line := range strings.Lines(strings.ReplaceAll(c.text.String(), "\n\x00", "\n")) {
			distinct[line] = true
		}
		if lines = slices.Sorted(maps.Keys(distinct)); len(lines) < count {
			return fmt.Errorf("only %q", lines)
		}
		return nil
	})
	return lines
}

func TestCarbonLinesAreStocks(t *testing.T) {
	for name, settings := range map[string]string{
		"plain":         "",
		"prefix, UDP":   "graphite_prefix \"site.ganglia\"\ncarbon_protocol \"udp\"",
		"path":          "graphite_path \"%m.on.%h.in.%s.%m\"",
		"both, folded":  "graphite_prefix \"Top\"\ngraphite_path \"A.%s.%h.%m\"\ncase_sensitive_hostnames 0",
		"one character": "graphite_prefix \"g\"\nwrite_rrds off",
	} {
		t.Run(name, func(t *testing.T) {
			var lines [2][]string
			document := gmondXML("My Cluster.eu", time.Now().Unix(),
				hostXML("Node1.Example.org", 0, gauge("Load_one", "0.50"), counter("jvm.gc", "18446744073709551615"), metricXML("os", "Linux", "string", "zero")),
				hostXML("n2", 0, gauge("tiny", "1.5E-7"), metricXML("cpu_num", 4, "uint16", "zero"), gauge("minus", -3)),
				hostXML("down", 500, gauge("Load_one", 9)))
			address := testbed.ServeXML(t, func() string { return document })
			for i, maker := range []testbed.Maker{testbed.Stock(), testbed.Ganglion()} {
				port := testbed.FreePort(t)
				c := listenAsCarbon(t, port)
				g := testbed.StartGmetad(t, maker, "", fmt.Sprintf("data_source \"label\" 1 %s\nRRAs \"RRA:AVERAGE:0.5:1:10\"\ncarbon_server \"127.0.0.1\"\ncarbon_port %d\n%s", address, port, settings))
				if lines[i] = c.await(t, 5); i == 1 {
					awaitPage(t, "http://"+g.HTTP+"/metrics", "gmetad_carbon_samples_total 5\n")
				}
				g.Kill()
				c.mu.Lock()
				if i == 1 && strings.Contains(c.text.String(), "\x00") {
					t.Error("a line is followed by NUL")
				}
				c.mu.Unlock()
			}
			if !slices.Equal(lines[0], lines[1]) {
				t.Errorf("stock sent\n%q, and we\n%q", lines[0], lines[1])
			}
		})
	}
}

func TestCarbonKeepsPollsThroughAnOutageAKillAndAReload(t *testing.T) {
	t.Parallel()
	base := source(t, "c", func(now int64) []string { return []string{hostXML("h", 0, gauge("clock", now))} }) + "write_rrds off\ncarbon_server 127.0.0.1\n"
	g := testbed.StartGmetad(t, testbed.Ganglion(), "", base+fmt.Sprint("carbon_port ", testbed.FreePort(t)))
	awaitPage(t, "http://"+g.HTTP+"/api/v1/status", "check carbon_server")
	before, port := time.Now().Unix(), testbed.FreePort(t)
	awaitPage(t, "http://"+g.HTTP+"/metrics", "gmetad_carbon_samples_total 0\n")
	testbed.Eventually(t, patience, func() error {
		if time.Now().Unix() < before+2 {
			return io.ErrNoProgress
		}
		return nil
	})
	g.Kill()
	g.Restart(t)
	awaitPage(t, "http://"+g.HTTP+"/api/v1/status", "check carbon_server")
	c := listenAsCarbon(t, port)
	reload(t, g, base+fmt.Sprint("graphite_prefix new\ncarbon_port ", port))
	first := strings.Fields(c.await(t, 2)[0])
	if taken, _ := strconv.ParseInt(first[2], 10, 64); first[0] != "new.c.h.clock" || first[1] != first[2] || taken > before {
		t.Errorf("the first line is %q; want the poll from before %d", first, before)
	}
}
