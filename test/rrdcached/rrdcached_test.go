// Package rrdcached tests gmetad as a server and as a client of rrdcached's protocol.
package rrdcached

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

const metricFile = "my cluster/n1/depth.rrd"

// source returns the settings to poll, each second, a host whose one metric is 42.5.
func source(t *testing.T) string {
	address := testbed.ServeXML(t, func() string {
		return fmt.Sprintf(`<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond"><CLUSTER NAME="my cluster" LOCALTIME="%d" OWNER="" LATLONG="" URL="">
<HOST NAME="n1" IP="192.0.2.1" REPORTED="%[1]d" TN="0" TMAX="20" DMAX="0" LOCATION="" GMOND_STARTED="1">
<METRIC NAME="depth" VAL="42.5" TYPE="float" UNITS="" TN="0" TMAX="60" DMAX="0" SLOPE="both"/>
</HOST></CLUSTER></GANGLIA_XML>`, time.Now().Unix())
	})
	return fmt.Sprintf("data_source \"my cluster\" 1 %s\nRRAs \"RRA:AVERAGE:0.5:1:600\"\n", address)
}

// shortDir has room for a socket's name, which t.TempDir may not.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "s")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// awaitRows waits until rrdtool finds the metric's value at a time after now.
func awaitRows(t *testing.T, g *testbed.Gmetad, args ...string) {
	t.Helper()
	args = append([]string{"fetch", filepath.Join(g.RRDs, metricFile), "AVERAGE", "-s", fmt.Sprint(time.Now().Unix()), "-e", "start+100"}, args...)
	testbed.Eventually(t, time.Minute, func() error {
		if output, _ := testbed.Peer(t, "rrdtool", args...).CombinedOutput(); !strings.Contains(string(output), "4.2500000000e+01") {
			return fmt.Errorf("rrdtool says %.300s", output)
		}
		return nil
	})
}

func TestDefaultSocketServesRRDToolAlsoAfterAKill(t *testing.T) {
	g := testbed.StartGmetad(t, testbed.Ganglion(), shortDir(t), source(t))
	socket := filepath.Join(g.RRDs, ".ganglion", "rrdcached.sock")
	awaitRows(t, g, "--daemon", socket)
	if info, err := os.Stat(socket); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	g.Kill()
	g.Restart(t)
	awaitRows(t, g, "--daemon", socket)
}

func TestDefaultSocketPathMayBeTooLong(t *testing.T) {
	root := filepath.Join(t.TempDir(), strings.Repeat("x", 120))
	if err := os.Mkdir(root, 0o755); err != nil {
		t.Fatal(err)
	}
	g := testbed.StartGmetad(t, testbed.Ganglion(), root, source(t))
	awaitRows(t, g)
	if !strings.Contains(g.Output(), "rrdcached_socket") {
		t.Error("nothing says that the socket is missing")
	}
}

func TestWritesThroughADaemonThatStartsLate(t *testing.T) {
	address := testbed.Loopback(testbed.FreePort(t))
	g := testbed.StartGmetad(t, testbed.Ganglion(), shortDir(t), source(t)+"rrdcached_address "+address)
	testbed.Eventually(t, time.Minute, func() error {
		if !strings.Contains(g.Output(), "rrdcached at "+address) {
			return fmt.Errorf("the log does not name %s", address)
		}
		return nil
	})
	daemon := testbed.Start(t, testbed.Peer(t, "rrdcached", "-g", "-l", address, "-w", "3600", "-p", filepath.Join(t.TempDir(), "pid")))
	daemon.AwaitPort(t, address)
	testbed.Eventually(t, time.Minute, func() error {
		request := "PENDING " + strings.ReplaceAll(filepath.Join(g.RRDs, metricFile), " ", `\ `) + "\nQUIT\n"
		if reply, err := testbed.Ask(address, request); !strings.Contains(string(reply), ":42.5\n") {
			return fmt.Errorf("rrdcached holds %q (%w)", reply, err)
		}
		return nil
	})
	awaitRows(t, g, "--daemon", filepath.Join(g.RRDs, ".ganglion", "rrdcached.sock"))
	if code := g.Stop(); code != 0 {
		t.Errorf("gmetad exits with %d", code)
	}
}

func TestWritesALinkedTreeThroughADaemonThatKeepsToItsBase(t *testing.T) {
	tree, link := shortDir(t), filepath.Join(shortDir(t), "link")
	if err := os.Symlink(tree, link); err != nil {
		t.Fatal(err)
	}
	address := testbed.Loopback(testbed.FreePort(t))
	daemon := testbed.Start(t, testbed.Peer(t, "rrdcached", "-g", "-l", address, "-b", tree, "-B", "-p", filepath.Join(t.TempDir(), "pid")))
	daemon.AwaitPort(t, address)
	awaitRows(t, testbed.StartGmetad(t, testbed.Ganglion(), link, source(t)+"rrdcached_address "+address), "--daemon", filepath.Join(link, ".ganglion", "rrdcached.sock"))
	testbed.Eventually(t, time.Minute, func() error {
		if reply, err := testbed.Ask(address, "STATS\nQUIT\n"); err != nil || strings.Contains(string(reply), "DataSetsWritten: 0\n") {
			return fmt.Errorf("rrdcached has written nothing: %q (%w)", reply, err)
		}
		return nil
	})
}

func TestStockFrontendSeesSamplesThatAreNotInTheFiles(t *testing.T) {
	g := testbed.StartGmetad(t, testbed.Ganglion(), shortDir(t), source(t))
	awaitRows(t, g)
	file, err := os.Open(filepath.Join(g.RRDs, metricFile))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	// A reader's lock keeps gmetad from writing.
	testbed.Eventually(t, time.Minute, func() error { return rrd.Lock(file.Fd(), false) })
	held := time.Now().Unix() + 2

	socket := "unix:" + filepath.Join(g.RRDs, ".ganglion", "rrdcached.sock")
	web := testbed.StartStockWeb(t, g, t.TempDir(), fmt.Sprintf("$conf['rrdcached_socket'] = '%s';", socket))
	address, _, _ := strings.Cut(strings.TrimPrefix(web.URL, "http://"), "/")
	for query, want := range map[string]string{"&json=1": "[42.5,", "": "\x89PNG"} {
		testbed.Eventually(t, time.Minute, func() error {
			request := fmt.Sprintf("GET /ganglia/graph.php?c=my+cluster&h=n1&m=depth&cs=%d&ce=%d%s HTTP/1.0\r\n\r\n", held, held+100, query)
			if answer, err := testbed.Ask(address, request); !strings.Contains(string(answer), want) {
				return fmt.Errorf("the frontend says %.500q (%w)", answer, err)
			}
			return nil
		})
	}
}
