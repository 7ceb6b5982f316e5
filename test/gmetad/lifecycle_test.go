package gmetad_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func TestReload(t *testing.T) {
	t.Parallel()
	// It answers once, so what it said can only survive in gmetad's state.
	first := gmondXML("once", time.Now().Unix(), hostXML("n1", 0, gauge("m", 1)))
	once := `data_source "once" 1 ` + testbed.ServeXML(t, func() (document string) { document, first = first, ""; return document }) + "\n"
	server := testbed.StartGmetad(t, ours, "", shortArchives+once)
	awaitAnswer(t, server.XML, "", `<CLUSTER NAME="once"`)
	reload := func(settings string) {
		server.Configure(t, shortArchives+once+settings)
		if err := server.Cmd.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
	}

	moved := testbed.FreePort(t)
	reload(fmt.Sprintf("gridname new\nxml_port %d\nhttp_banner hello\n", moved) + steadySource(t, "added", hostXML("n2", 0)))
	awaitAnswer(t, testbed.Loopback(moved), "", `<GRID NAME="new"`, `<CLUSTER NAME="added"`, `<CLUSTER NAME="once"`)
	awaitAnswer(t, server.HTTP, "GET /api/v1/session HTTP/1.0\r\nHost: localhost\r\n\r\n", `hello`)

	_, busy, _ := net.SplitHostPort(testbed.ServeXML(t, func() string { return "" }))
	for settings, complaint := range map[string]string{
		"gridnam x": "gridnam", "write_rrds off": "restart gmetad to change write_rrds", "interactive_port " + busy: "address already in use",
	} {
		reload("gridname refused\n" + settings)
		awaitOutput(t, server.Process, complaint)
		awaitAnswer(t, testbed.Loopback(moved), "", `<GRID NAME="new"`, `<CLUSTER NAME="added"`)
		awaitAnswer(t, server.Query, "/\n", `<GRID NAME="new"`)
	}
}

func TestRefusalsToStart(t *testing.T) {
	t.Parallel()
	source := steadySource(t, "c", hostXML("n1", 0))
	running, empty := testbed.StartGmetad(t, ours, "", source), t.TempDir()
	// So that one which is wrongly let through ends all the same.
	busyPort := "bind_address 127.0.0.1\nxml_port " + strings.TrimPrefix(running.XML, "127.0.0.1:")
	for complaint, settings := range map[string]string{
		"gmetad.conf:3: ":           "rrd_rootdir " + empty + "\nxml_prot 1\n",
		"in use by another process": "rrd_rootdir " + running.RRDs + "\n",
		"its own state_dir":         "write_rrds off\nrrd_rootdir " + running.RRDs + "\n",
		"create it":                 "rrd_rootdir " + empty + "/absent\n",
	} {
		output, err := testbed.Ours(t, "gmetad", "-c", testbed.WriteFile(t, "gmetad.conf", "setuid off\n"+settings+source+busyPort)).CombinedOutput()
		if exit, _ := errors.AsType[*exec.ExitError](err); exit == nil || exit.ExitCode() != 1 || !strings.Contains(string(output), complaint) {
			t.Errorf("want exit 1 and %q, got %v and %q", complaint, err, output)
		}
	}
	if left, _ := os.ReadDir(empty); len(left) > 0 {
		t.Errorf("a refused start left %v", left)
	}
}

func TestBusyDefaultFrontendPortIsNotFatal(t *testing.T) {
	if holder, err := net.Listen("tcp", "127.0.0.1:8640"); err == nil {
		defer holder.Close()
	}
	port := testbed.FreePort(t)
	settings := fmt.Sprintf("setuid off\nrrd_rootdir %s\nbind_address 127.0.0.1\nxml_port %d\ninteractive_port %d\n", t.TempDir(), port, testbed.FreePort(t))
	process := testbed.Start(t, testbed.Ours(t, "gmetad", "-f", "-c", testbed.WriteFile(t, "gmetad.conf", settings+steadySource(t, "c"))))
	awaitAnswer(t, testbed.Loopback(port), "", `<CLUSTER NAME="c"`)
	if !strings.Contains(process.Output(), "http_listen") {
		t.Errorf("the log does not mention the port: %s", process.Output())
	}
}

func TestTrustedHosts(t *testing.T) {
	t.Parallel()
	for settings, admitted := range map[string]bool{
		"": false, "all_trusted off": false, "trusted_hosts 127.0.0.3": false,
		"all_trusted on": true, "trusted_hosts 127.0.0.2": true, "trusted_hosts 127.0.0.0/30": true,
	} {
		server := testbed.StartGmetad(t, ours, "", steadySource(t, "c")+settings)
		for _, address := range []string{server.XML, server.Query} {
			conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}).Dial("tcp", address)
			if err != nil {
				t.Skip("127.0.0.2 is not an address of this machine:", err)
			}
			fmt.Fprintln(conn, "/")
			if answer, _ := io.ReadAll(conn); (len(answer) > 0) != admitted {
				t.Errorf("with %q, 127.0.0.2 got %d bytes", settings, len(answer))
			}
			_ = conn.Close()
		}
		server.Stop()
	}
}

// tickingCluster has every metric equal to the poll's time, less start.
func tickingCluster(start int64, hosts, metrics int) string {
	now := time.Now().Unix()
	var list strings.Builder
	for m := range metrics {
		list.WriteString(gauge(fmt.Sprint("m", m), now-start))
	}
	all := make([]string, hosts)
	for h := range all {
		all[h] = hostXML(fmt.Sprint("n", h), 0, list.String())
	}
	return gmondXML("c", now, all...)
}

func TestStalledClientsHoldUpNothing(t *testing.T) {
	t.Parallel()
	start := time.Now().Unix()
	// A dump of 8 MB, which is more than the sockets will buffer.
	source := testbed.ServeXML(t, func() string { return tickingCluster(start, 1000, 50) })
	server := testbed.StartGmetad(t, ours, "", "write_rrds off\nmax_connections 100\n"+`data_source "s" 1 `+source)
	awaitAnswer(t, server.Query, "/c/n1/m1\n", `NAME="m1"`)
	for i := range 600 {
		conn, err := net.Dial("tcp", []string{server.XML, server.Query, server.HTTP}[i%3])
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if i%2 == 0 {
			_ = conn.(*net.TCPConn).CloseWrite()
		}
	}
	// Any later poll will do, as a busy machine skips some.
	var later []string
	for second := range int64(120) {
		later = append(later, fmt.Sprint(time.Now().Unix()-start+2+second))
	}
	awaitAnswer(t, server.Query, "/c/n1/m1\n", `VAL="(`+strings.Join(later, "|")+`)"`)
	awaitAnswer(t, server.XML, "", `</GANGLIA_XML>\n$`)
	awaitAnswer(t, server.HTTP, "GET /-/ready HTTP/1.0\r\nHost: localhost\r\n\r\n", `^HTTP/1.0 200`)
	if code := server.Stop(); code != 0 {
		t.Errorf("exit status %d", code)
	}
}

// TestKilledGmetadLosesNothingItShowed kills gmetad GANGLION_KILLS times, or 6.
func TestKilledGmetadLosesNothingItShowed(t *testing.T) {
	t.Parallel()
	kills, err := strconv.Atoi(os.Getenv("GANGLION_KILLS"))
	if err != nil {
		kills = 6
	}
	const hosts, metrics = 20, 25
	start, random := time.Now().Unix(), rand.New(rand.NewPCG(7, 7))
	source := testbed.ServeXML(t, func() string { return tickingCluster(start, hosts, metrics) })
	rrds := t.TempDir()
	// A heartbeat of an hour keeps the first sample after a slow restart known.
	for h := range hosts / 2 {
		_ = os.MkdirAll(fmt.Sprintf("%s/c/n%d", rrds, h), 0o755)
		testbed.Run(t, testbed.Peer(t, "rrdtool", "create", fmt.Sprintf("%s/c/n%d/m0.rrd", rrds, h), "-s", "1", "-b", fmt.Sprint(start-1),
			"DS:sum:GAUGE:3600:U:U", "RRA:AVERAGE:0.5:1:3600"))
	}
	server := testbed.StartGmetad(t, ours, rrds, `RRAs "RRA:AVERAGE:0.5:1:3600" "RRA:AVERAGE:0.5:7:100"`+"\n"+`data_source "s" 1 `+source)

	shown, value := map[int64]bool{}, regexp.MustCompile(`NAME="m0" VAL="(\d+)"`)
	for range kills {
		awaitAnswer(t, server.Query, "/c/n0/m0\n", value.String())
		var watching sync.WaitGroup
		watching.Go(func() {
			for {
				answer, err := testbed.Ask(server.Query, "/c/n0/m0\n")
				if match := value.FindSubmatch(answer); match != nil {
					tick, _ := strconv.ParseInt(string(match[1]), 10, 64)
					shown[tick] = true
				} else if err != nil {
					return
				}
				time.Sleep(5 * time.Millisecond)
			}
		})
		time.Sleep(time.Duration(random.IntN(2500)) * time.Millisecond)
		server.Kill()
		watching.Wait()
		server.Restart(t)
	}
	if code := server.Stop(); code != 0 || len(shown) < kills/2 {
		t.Fatalf("exit status %d, after showing %d polls", code, len(shown))
	}

	files := rrdFiles(t, filepath.Join(rrds, "c"))
	if len(files) != (hosts+1)*metrics {
		t.Fatalf("there are %d files", len(files))
	}
	var script strings.Builder
	for _, file := range files {
		fmt.Fprintf(&script, "fetch %s/c/%s AVERAGE -r 1 -s %d\n", rrds, file, start-2)
	}
	fetch := testbed.Peer(t, "rrdtool", "-")
	fetch.Stdin = strings.NewReader(script.String())
	for i, rows := range strings.Split(testbed.Run(t, fetch), "\nOK ")[:len(files)] {
		for tick := range shown {
			want := fmt.Sprintf("%d: %.10e\n", start+tick, float64(tick))
			// Elsewhere a sample after a gap of eight seconds is rightly unknown.
			mustBeKnown := shown[tick-1] || files[i] == "n0/m0.rrd"
			if mustBeKnown && !strings.HasPrefix(files[i], "__Summary") && !strings.Contains(rows, want) {
				t.Fatalf("%s lacks the row %s", files[i], want)
			}
		}
		if strings.Contains(rows, "ERROR") {
			t.Fatalf("%s is damaged: %s", files[i], rows)
		}
	}
}
