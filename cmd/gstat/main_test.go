package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/netserve"
	"github.com/ganglion/ganglion/internal/testbed"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

// serve answers every connection with the document, and returns gstat's options for it.
func serve(t *testing.T, document string) []string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go netserve.Serve(t.Context(), listener, func(conn net.Conn) { _, _ = io.WriteString(conn, document) })
	return []string{"-i", "127.0.0.1", "-p", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
}

func gstat(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := run(args, &stdout, &stderr); code != 0 || stderr.Len() > 0 {
		t.Fatalf("gstat %v: exit %d\n%s", args, code, &stderr)
	}
	return stdout.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOutputMatchesStocksRecordings(t *testing.T) {
	source := serve(t, read(t, "testdata/gmond-later.xml"))
	recordings, _ := filepath.Glob("testdata/gstat*.txt")
	if len(recordings) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range recordings {
		flags := strings.Fields(strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(path, "testdata/gstat"), ".txt"), "-", " -"))
		// Stock drops the domain of a dead host.
		want := strings.Replace(read(t, path), "        down20", "down20.example", 1)
		if diff := cmp.Diff(want, gstat(t, append(flags, source...)...)); diff != "" {
			t.Errorf("gstat %v (-stock +ours):\n%s", flags, diff)
		}
	}
}

func randomCluster(random *rand.Rand, hosts int) string {
	const now = 1_800_000_000
	var xml strings.Builder
	fmt.Fprintf(&xml, `<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond"><CLUSTER NAME="c" LOCALTIME="%d">`, now)
	// No two hosts tie: stock's sort leaves ties in an order that means nothing.
	silences := random.Perm(hosts)
	for i, rank := range random.Perm(hosts) {
		silence := (silences[i] - hosts/2) * 3
		fmt.Fprintf(&xml, "\n"+`<HOST NAME="n%d" IP="10.0.0.%[1]d" TAGS="" REPORTED="%d" TN="0" TMAX="20" DMAX="0">`, i, now-silence)
		metric := func(name string, value any) {
			if name == "load_one" || random.IntN(10) > 0 {
				fmt.Fprintf(&xml, "\n"+`<METRIC NAME="%s" VAL="%v" TYPE="float" UNITS="" TN="0" TMAX="60" DMAX="0" SLOPE="both"></METRIC>`, name, value)
			}
		}
		metric("gexec", []string{"ON", "OFF"}[random.IntN(2)])
		metric("cpu_num", 1<<random.IntN(3))
		metric("load_one", float64(rank)*0.07)
		metric("proc_run", random.IntN(20))
		metric("proc_total", random.IntN(200_000))
		for name := range strings.FieldsSeq("load_five load_fifteen cpu_user cpu_nice cpu_system cpu_idle cpu_wio") {
			metric(name, float64(random.IntN(100_000))/1000)
		}
		xml.WriteString("</HOST>")
	}
	return xml.String() + "</CLUSTER></GANGLIA_XML>\n"
}

func TestOutputMatchesStockOnRandomClusters(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, hosts := range []int{0, 1, 60} {
		source := serve(t, randomCluster(random, hosts))
		for flags := range strings.FieldsSeq("-1 -a -al -a1n -m -am -amn -md -d -dl -dn -l") {
			args := append([]string{flags}, source...)
			stock := testbed.Peer(t, "gstat", args...)
			stock.Env = append(stock.Env, "TZ=UTC")
			if diff := cmp.Diff(testbed.Run(t, stock), gstat(t, args...)); diff != "" {
				t.Errorf("%d hosts, gstat %s (-stock +ours):\n%s", hosts, flags, diff)
			}
		}
	}
}

func TestReadsWhatStockCannot(t *testing.T) {
	const host = `<HOST NAME="a&#10;b.example" IP="10.0.0.1" REPORTED="1000" TN="0" TAGS=""><METRIC NAME="cpu_num" VAL="4"/></HOST>`
	const cluster = `<CLUSTER NAME="c" LOCALTIME="1001">` + host + `</CLUSTER>`
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(zipper, "<GANGLIA_XML>"+cluster+"</GANGLIA_XML>")
	_ = zipper.Close()
	for name, document := range map[string]string{
		"gzip":   compressed.String(),
		"gmetad": `<GANGLIA_XML><GRID NAME="g">` + cluster + `</GRID></GANGLIA_XML>`,
	} {
		if got, want := gstat(t, append(serve(t, document), "-am")...), "a?b.example:4\n"; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestFailureIsReportedAsStockDoes(t *testing.T) {
	for cause, args := range map[string][]string{
		"check that gmond is running": {"-i", "127.0.0.1", "-p", strconv.Itoa(testbed.FreePort(t))},
		"check its acl":               serve(t, ""),
		"not Ganglia XML":             serve(t, "SSH-2.0\r\n"),
		"the XML stops":               serve(t, read(t, "testdata/gmond-later.xml")[:9000]),
	} {
		var stdout, stderr strings.Builder
		code := run(args, &stdout, &stderr)
		if want := "Unable to get hostlist from 127.0.0.1 " + args[3] + "!\n"; code != 255 || stdout.String() != want {
			t.Errorf("%s: exit %d with %q, want 255 with %q", cause, code, &stdout, want)
		}
		if !strings.Contains(stderr.String(), cause) {
			t.Errorf("stderr is %q, want it to say %q", &stderr, cause)
		}
	}
}
