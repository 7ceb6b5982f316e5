// Package web_test holds our frontend beside Ganglia's PHP one, both reading
// our gmetad and the same RRD files, which rrdtool wrote.
package web_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const annsPassword = "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n"

var (
	hosts  = []string{"n1", "n2", "n10"}
	levels = map[string]float64{
		"load_one": 2, "load_five": 1.5, "load_fifteen": 1, "cpu_num": 8, "proc_run": 3, "bytes_in": 4e6, "bytes_out": 9e5, "pkts_in": 900, "pkts_out": 700,
		"cpu_user": 40, "cpu_guest": 8, "cpu_nice": 6, "cpu_gnice": 1, "cpu_system": 9, "cpu_wio": 4, "cpu_steal": 1, "cpu_sintr": 1, "cpu_idle": 30,
		"mem_total": 64e6, "mem_free": 9e6, "mem_cached": 12e6, "mem_shared": 1e6, "mem_sreclaimable": 2e6, "mem_buffers": 3e6,
		"swap_total": 8e6, "swap_free": 4e6, "disk_total": 900, "disk_free": 300,
	}
)

// site is both frontends over one cluster with 26 hours of history, which has a gap.
type site struct {
	ours  string
	conf  string // views and events
	stock *testbed.StockWeb
	end   int64 // a whole hour, well inside the history
}

func startSite(t *testing.T) *site {
	s := &site{end: time.Now().Unix()/3600*3600 - 3600}
	rrds := t.TempDir()
	s.writeHistory(t, rrds)
	s.conf = t.TempDir()
	gmetad := testbed.StartGmetad(t, testbed.Ganglion(), rrds, fmt.Sprintf(`data_source "web" %s
gridname "site"
http_prefix /ganglia
http_htpasswd %q
web_conf_dir %q`, testbed.ServeXML(t, clusterXML), testbed.WriteFile(t, "htpasswd", annsPassword), s.conf))
	s.stock, s.ours = testbed.StartStockWeb(t, gmetad, s.conf, `$conf["show_stacked_graphs"] = 1;`), "http://"+gmetad.HTTP+"/ganglia/"
	testbed.Eventually(t, time.Minute, func() error {
		_, err := fetch(s.ours + "api/v1/cluster?c=web")
		return err
	})
	return s
}

func (s *site) writeHistory(t *testing.T, root string) {
	var script strings.Builder
	for place, dir := range []string{"web/n1", "web/n2", "web/n10", "web/__SummaryInfo__", "__SummaryInfo__"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
		sources, count := "DS:sum:GAUGE:120:U:U", ""
		if place >= len(hosts) {
			sources, count = sources+" DS:num:GAUGE:120:U:U", ":3"
		}
		for metric, level := range levels {
			file, start := filepath.Join(root, dir, metric+".rrd"), s.end-25*3600
			fmt.Fprintf(&script, "create %s -b %d -s 15 %s RRA:AVERAGE:0.5:1:1440 RRA:AVERAGE:0.5:4:1800 RRA:AVERAGE:0.5:40:1200\nupdate %[1]s", file, start, sources)
			for at := start + 50; at < s.end+3000; at += 50 {
				if at < s.end-2000 || at > s.end-1500 {
					fmt.Fprintf(&script, " %d:%.3f%s", at, level*(1+float64(place)/4)*(1+0.1*math.Sin(float64(at-start)/300+level)), count)
				}
			}
			script.WriteString("\n")
		}
	}
	rrdtool := testbed.Peer(t, "rrdtool", "-")
	rrdtool.Stdin = strings.NewReader(script.String())
	if output := testbed.Run(t, rrdtool); strings.Contains(output, "ERROR") {
		t.Fatal(output)
	}
}

// clusterXML is the cluster's current state.
func clusterXML() string {
	xml := &strings.Builder{}
	now := time.Now().Unix()
	fmt.Fprintf(xml, `<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond"><CLUSTER NAME="web" LOCALTIME="%d" OWNER="o" LATLONG="l" URL="u">`, now)
	for i, host := range hosts {
		fmt.Fprintf(xml, `<HOST NAME="%s" IP="192.0.2.%d" REPORTED="%d" TN="4" TMAX="20" DMAX="0" LOCATION="unspecified" GMOND_STARTED="1">`, host, i+1, now-4)
		metric := func(name, value, kind, units string) {
			fmt.Fprintf(xml, `<METRIC NAME="%s" VAL="%s" TYPE="%s" UNITS="%s" TN="4" TMAX="60" DMAX="0" SLOPE="both">`+
				`<EXTRA_DATA><EXTRA_ELEMENT NAME="GROUP" VAL="all"/></EXTRA_DATA></METRIC>`, name, value, kind, units)
		}
		for name, level := range levels {
			metric(name, fmt.Sprintf("%.2f", level*float64(1+i)), "double", map[string]string{"disk_free": "GB", "cpu_idle": "%", "load_one": " "}[name])
		}
		metric("os_name", "Linux", "string", "")
		metric("boottime", "1700000000", "uint32", "s")
		fmt.Fprint(xml, "</HOST>")
	}
	fmt.Fprint(xml, "</CLUSTER></GANGLIA_XML>\n")
	return xml.String()
}

func fetch(url string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.SetBasicAuth("ann", "secret")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.Join(err, fmt.Errorf("%s: %s: %.200s", url, response.Status, body))
	}
	return string(body), err
}

func get(t *testing.T, url string) string {
	t.Helper()
	body, err := fetch(url)
	if err != nil {
		t.Fatal(err)
	}
	return body
}
