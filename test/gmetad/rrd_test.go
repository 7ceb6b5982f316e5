package gmetad_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func apiRequest(path string) string { return "GET /api/v1/" + path + " HTTP/1.0\r\n\r\n" }

func TestFilesAreMadeFromHistoryWhenTheyAreTurnedOn(t *testing.T) {
	t.Parallel()
	var hosts atomic.Value
	hosts.Store(hostXML("stays", 0, gauge("m", 1)) + hostXML("goes", 0, gauge("m", 5)))
	source := shortArchives + "data_source c 1 " + testbed.ServeXML(t, func() string { return gmondXML("c", time.Now().Unix(), hosts.Load().(string)) })
	server := testbed.StartGmetad(t, ours, "", "write_rrds off\n"+source)
	server.AwaitPort(t, server.HTTP)
	awaitAnswer(t, server.HTTP, apiRequest("graph?c=c&h=goes&m=m&r=60s"), `[\[,]5,5,`)
	if server.Stop(); rrdFiles(t, server.RRDs) != nil {
		t.Fatal("files were written")
	}

	hosts.Store(hostXML("stays", 0, gauge("m", 2)))
	server.Configure(t, source)
	server.Restart(t)
	awaitRow(t, filepath.Join(server.RRDs, "c/stays/m.rrd"), 2)
	awaitRow(t, filepath.Join(server.RRDs, "c/stays/m.rrd"), 1)
	awaitRow(t, filepath.Join(server.RRDs, "c/goes/m.rrd"), 5)
	awaitRow(t, filepath.Join(server.RRDs, "c/__SummaryInfo__/m.rrd"), 6, 2)
}

func TestAnOldTreeIsShownAndImported(t *testing.T) {
	t.Parallel()
	rrds, end := t.TempDir(), time.Now().Unix()/600*600-86400
	addFile := func(host string, values ...int) string {
		path := filepath.Join(rrds, "c", host, "m.rrd")
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		start := end - 15*int64(len(values))
		testbed.Run(t, testbed.Peer(t, "rrdtool", "create", path, "-s", "15", "-b", fmt.Sprint(start), "DS:sum:GAUGE:120:U:U", "RRA:AVERAGE:0.5:1:100"))
		for i, value := range values {
			testbed.Run(t, testbed.Peer(t, "rrdtool", "update", path, fmt.Sprint(start+15*int64(i+1), ":", value)))
		}
		return path
	}
	first := addFile("first", 1, 2, 3)
	server := testbed.StartGmetad(t, ours, rrds, "write_rrds off\n"+steadySource(t, "c", hostXML("n1", 0, gauge("m", 1))))
	expectGraph := func(host, values string) {
		t.Helper()
		server.AwaitPort(t, server.HTTP)
		awaitAnswer(t, server.HTTP, apiRequest(fmt.Sprintf("graph?c=c&h=%s&m=m&start=%d&end=%d", host, end-45, end)), `"values":\[`+values+`\]`)
	}
	importAndRemove := func(path, want string) {
		t.Helper()
		settings := server.Cmd.Args[len(server.Cmd.Args)-1]
		if said := testbed.Run(t, ours.Command(t, "gmetad", "--import-rrds", "-c", settings)); !strings.Contains(said, want) {
			t.Errorf("it says %q, want %q", said, want)
		}
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	expectGraph("first", "1,2,3")
	importAndRemove(first, "Imported 3 rows that history lacked, from 1 files")
	expectGraph("first", "1,2,3")

	server.Kill()
	importAndRemove(addFile("second", 7, 8, 9), "Imported 3 rows")
	server.Restart(t)
	expectGraph("first", "1,2,3")
	expectGraph("second", "7,8,9")
}
