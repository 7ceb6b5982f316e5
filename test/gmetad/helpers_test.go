// Package gmetad_test runs the gmetad program, alone and beside stock Ganglia.
package gmetad_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	patience      = 2 * time.Minute
	shortArchives = `RRAs "RRA:AVERAGE:0.5:1:300" "RRA:AVERAGE:0.5:4:50" "RRA:MAX:0.5:3:50"` + "\n"
)

var (
	stock, ours = testbed.Stock(), testbed.Ganglion()
	both        = []testbed.Maker{stock, ours}
)

func gmondXML(cluster string, localTime int64, hosts ...string) string {
	return fmt.Sprintf(`<?xml version="1.0" encoding="ISO-8859-1"?>
<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond">
<CLUSTER NAME="%s" LOCALTIME="%d" OWNER="o" LATLONG="l" URL="u">
%s</CLUSTER>
</GANGLIA_XML>
`, cluster, localTime, strings.Join(hosts, ""))
}

func hostXML(name string, silence int, metrics ...string) string {
	return fmt.Sprintf(`<HOST NAME="%s" IP="192.0.2.1" TAGS="" REPORTED="%d" TN="%d" TMAX="20" DMAX="0" LOCATION="unspecified" GMOND_STARTED="1">
%s</HOST>
`, name, time.Now().Unix()-int64(silence), silence, strings.Join(metrics, ""))
}

func metricXML(name string, value any, kind, slope string) string {
	return fmt.Sprintf(`<METRIC NAME="%s" VAL="%v" TYPE="%s" UNITS="" TN="0" TMAX="60" DMAX="0" SLOPE="%s" SOURCE="gmond">
<EXTRA_DATA>
</EXTRA_DATA>
</METRIC>
`, name, value, kind, slope)
}

func gauge(name string, value any) string { return metricXML(name, value, "double", "both") }

// steadySource serves one cluster whose hosts never change.
func steadySource(t *testing.T, cluster string, hosts ...string) string {
	address := testbed.ServeXML(t, func() string { return gmondXML(cluster, time.Now().Unix(), hosts...) })
	return fmt.Sprintf("data_source %q 1 %s\n", cluster, address)
}

// awaitAnswer asks until the answer matches every pattern, and returns it.
func awaitAnswer(t *testing.T, address, request string, patterns ...string) (answer string) {
	t.Helper()
	testbed.Eventually(t, patience, func() error {
		reply, err := testbed.Ask(address, request)
		if err != nil {
			return err
		}
		_, answer, _ = strings.Cut(string(reply), "]>")
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).Match(reply) {
				return fmt.Errorf("no %s in the answer to %q:%.3000s", pattern, request, answer)
			}
		}
		return nil
	})
	return answer
}

// awaitRow waits until rrdtool reads the values in a recent row of the file.
func awaitRow(t *testing.T, path string, values ...float64) {
	t.Helper()
	want := ":"
	for _, value := range values {
		want += fmt.Sprintf(" %.10e", value)
	}
	testbed.Eventually(t, patience, func() error {
		rows, _ := testbed.Peer(t, "rrdtool", "fetch", path, "AVERAGE", "-s", "-200").CombinedOutput()
		if !strings.Contains(string(rows), want+"\n") {
			return fmt.Errorf("%s has no row %s; it ends:\n%s", path, want, rows[max(0, len(rows)-300):])
		}
		return nil
	})
}

// rrdFiles lists the RRD files under a directory, relative to it.
func rrdFiles(t *testing.T, root string) (paths []string) {
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".rrd") {
			paths = append(paths, strings.TrimPrefix(path, root+"/"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// startGmond runs a gmond that only listens, and returns its address and a
// gmetric configuration that sends to it.
func startGmond(t *testing.T, maker testbed.Maker) (address, settings string) {
	port := testbed.FreePort(t)
	settings = testbed.WriteFile(t, "gmond.conf", fmt.Sprintf(`
		globals { daemonize = no  setuid = no }
		cluster { name = "My Cluster" }
		udp_send_channel { host = 127.0.0.1  port = %d }
		udp_recv_channel { bind = 127.0.0.1  port = %[1]d }
		tcp_accept_channel { bind = 127.0.0.1  port = %[1]d }`, port))
	testbed.Start(t, maker.Command(t, "gmond", "-c", settings)).AwaitPort(t, testbed.Loopback(port))
	return testbed.Loopback(port), settings
}

func send(t *testing.T, maker testbed.Maker, settings, host, name, value string, more ...string) {
	args := append([]string{"-c", settings, "-S", host + ":" + host, "-n", name, "-v", value}, more...)
	testbed.Run(t, maker.Command(t, "gmetric", args...))
}
