// Package soak_test runs both daemons under churn, to see that nothing leaks.
package soak_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	hosts   = 100
	metrics = 30
	// Each second, one host is replaced, and so is one metric name on every host.
	lifetime = 10
)

// round is the gmetric batch for one second.
func round(second int) string {
	var lines strings.Builder
	for h := second; h < second+hosts; h++ {
		for m := range metrics {
			name := fmt.Sprint("steady_", m)
			if m == 0 {
				name = fmt.Sprint("job_", second)
			}
			fmt.Fprintf(&lines, "%s %d type=float dmax=%d spoof=h%d:h%[4]d\n", name, second*m, lifetime, h)
		}
	}
	return lines.String()
}

func fetch(t *testing.T, url string) string {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusInternalServerError {
		t.Fatalf("%s: %s, %v", url, response.Status, err)
	}
	return string(body)
}

func figure(t *testing.T, text, pattern string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in %.2000s", pattern, text)
	}
	value, _ := strconv.ParseFloat(match[1], 64)
	return value
}

func processFigures(t *testing.T, name string, cmd *exec.Cmd, into map[string][]float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", cmd.Process.Pid))
	into[name+" kB"] = append(into[name+" kB"], figure(t, string(status), `RssAnon:\s*(\d+)`))
	into[name+" descriptors"] = append(into[name+" descriptors"], float64(len(descriptors)))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// TestSoak runs for GANGLION_SOAK, such as 20m.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(os.Getenv("GANGLION_SOAK"))
	if err != nil {
		t.Skip("set GANGLION_SOAK=20m to run it")
	}
	port := testbed.FreePort(t)
	settings := testbed.WriteFile(t, "gmond.conf", fmt.Sprintf(`
		globals { daemonize = no  setuid = no  host_dmax = %d  cleanup_threshold = 5 }
		cluster { name = "c" }
		udp_send_channel { host = 127.0.0.1  port = %d }
		udp_recv_channel { bind = 127.0.0.1  port = %[2]d }
		tcp_accept_channel { bind = 127.0.0.1  port = %[2]d }
		modules { module { name = "core_metrics" } module { name = "cpu_module" } module { name = "extras_module" } }
		collection_group { collect_every = 1  time_threshold = 1  metric { name = "cpu_" } }`, lifetime, port))
	gmond := testbed.Start(t, testbed.Ours(t, "gmond", "-c", settings))
	gmond.AwaitPort(t, testbed.Loopback(port))
	base := "rrd_max_delay 30\nRRAs \"RRA:AVERAGE:0.5:1:60\"\ndata_source \"s\" 1 " + testbed.Loopback(port) + "\n"
	gmetad := testbed.StartGmetad(t, testbed.Ganglion(), "", base)

	figures, ticker := map[string][]float64{}, time.NewTicker(time.Second)
	defer ticker.Stop()
	for second, end := 0, time.Now().Add(length); time.Now().Before(end); second++ {
		batch := testbed.Ours(t, "gmetric", "-c", settings, "--batch")
		batch.Stdin = strings.NewReader(round(second))
		testbed.Run(t, batch)
		host := fmt.Sprint("h", second+hosts/2)
		for _, path := range []string{"grid", "cluster?c=c", "host?c=c&h=" + host, "search?q=job", "graph?c=c&m=steady_1", "health"} {
			fetch(t, "http://"+gmetad.HTTP+"/api/v1/"+path)
		}
		fetch(t, "http://"+gmetad.HTTP+"/metrics")
		if _, err := testbed.Ask(gmetad.Query, "/c/"+host+"\n"); err != nil {
			t.Fatal(err)
		}
		status := fetch(t, "http://"+gmetad.HTTP+"/api/v1/status")
		for _, stat := range []string{"goroutines", "heap_bytes", "series"} {
			figures["gmetad "+stat] = append(figures["gmetad "+stat], figure(t, status, `"name":"`+stat+`"[^}]*"value":([0-9.e+]+)`))
		}
		processFigures(t, "gmond", gmond.Cmd, figures)
		processFigures(t, "gmetad", gmetad.Cmd, figures)
		if second%20 == 19 {
			gmetad.Configure(t, fmt.Sprintf("%sgridname g%d\nhttp_banner b%[2]d", base, second))
			_ = gmond.Cmd.Process.Signal(syscall.SIGHUP)
			_ = gmetad.Cmd.Process.Signal(syscall.SIGHUP)
			testbed.Eventually(t, time.Minute, func() error { return awaitGridName(gmetad, second) })
		}
		<-ticker.C
	}

	for name, values := range figures {
		quarter := len(values) / 4
		early, late := median(values[quarter:2*quarter]), median(values[3*quarter:])
		t.Logf("%s: %.0f in the second quarter, %.0f in the last", name, early, late)
		if late > 1.1*early+2 {
			t.Errorf("%s has not levelled off", name)
		}
	}
}

func awaitGridName(gmetad *testbed.Gmetad, number int) error {
	answer, err := testbed.Ask(gmetad.Query, "GET /none HTTP/1.0\n")
	if err == nil && !strings.Contains(string(answer), fmt.Sprintf(`NAME="g%d"`, number)) {
		err = fmt.Errorf("reload %d has not happened", number)
	}
	return err
}
