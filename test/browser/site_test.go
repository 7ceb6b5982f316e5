// Package browser tests the frontend in Chromium, against the real gmetad.
package browser

import (
	"fmt"
	"html"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// The user is ann, and her password is "secret".
const htpasswd = "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n"

// startDemo serves the simulated site, which has history and incidents, under a path prefix. It returns its URL.
func startDemo(t *testing.T) string {
	t.Helper()
	address := testbed.Loopback(testbed.FreePort(t))
	awaitDemo(t, testbed.Start(t, demoCommand(t, address, "11h")))
	return "http://" + address + "/ganglia/"
}

func demoCommand(t *testing.T, address, history string) *exec.Cmd {
	t.Helper()
	program := filepath.Join(t.TempDir(), "demo")
	build := exec.Command("go", "build", "-o", program, "./tools/demo")
	build.Dir = testbed.Root()
	testbed.Run(t, build)

	settings := fmt.Sprintf("http_prefix /ganglia\nhttp_htpasswd %q\n", testbed.WriteFile(t, "htpasswd", htpasswd))
	cmd := exec.Command(program, "-listen", address, "-history", history, "-conf", settings)
	cmd.Env = append(cmd.Environ(), "TMPDIR="+t.TempDir(), "TZ=UTC")
	return cmd
}

func awaitDemo(t *testing.T, demo *testbed.Process) {
	t.Helper()
	testbed.Eventually(t, 5*time.Minute, func() error {
		if !strings.Contains(demo.Output(), "Ready after") {
			return fmt.Errorf("the demo is not ready, and wrote: %s", demo.Output())
		}
		return nil
	})
}

// startGmetad polls each document every two seconds, into tiny archives.
func startGmetad(t *testing.T, settings string, documents ...func() string) (*testbed.Gmetad, string) {
	t.Helper()
	settings += "\nRRAs \"RRA:AVERAGE:0.5:1:300\"\n"
	for i, document := range documents {
		settings += fmt.Sprintf("data_source \"source%d\" 2 %s\n", i, testbed.ServeXML(t, document))
	}
	gmetad := testbed.StartGmetad(t, testbed.Ganglion(), "", settings)
	gmetad.AwaitPort(t, gmetad.HTTP)
	return gmetad, "http://" + gmetad.HTTP + "/"
}

func clusterXML(name string, hosts ...string) string {
	return fmt.Sprintf(`<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond"><CLUSTER NAME="%s" LOCALTIME="%d" OWNER="" LATLONG="" URL="javascript:alert(1)">%s</CLUSTER></GANGLIA_XML>`,
		html.EscapeString(name), time.Now().Unix(), strings.Join(hosts, "\n"))
}

func hostXML(name, location string, silent int64, metrics ...string) string {
	return fmt.Sprintf(`<HOST NAME="%s" IP="192.0.2.1" REPORTED="%d" TN="%d" TMAX="20" DMAX="0" LOCATION="%s" GMOND_STARTED="1">%s</HOST>`,
		html.EscapeString(name), time.Now().Unix()-silent, silent, html.EscapeString(location), strings.Join(metrics, "\n"))
}

// metric is a number unless its type says otherwise.
type metric struct {
	name, value, kind, units, group, title string
	age                                    int
}

func (m metric) xml() string {
	if m.kind == "" {
		m.kind = "float"
	}
	e := html.EscapeString
	return fmt.Sprintf(`<METRIC NAME="%s" VAL="%s" TYPE="%s" UNITS="%s" TN="%d" TMAX="60" DMAX="0" SLOPE="both"><EXTRA_DATA>`+
		`<EXTRA_ELEMENT NAME="GROUP" VAL="%s"/><EXTRA_ELEMENT NAME="TITLE" VAL="%s"/></EXTRA_DATA></METRIC>`,
		e(m.name), e(m.value), m.kind, e(m.units), m.age, e(m.group), e(m.title))
}

func load(value any) string {
	return metric{name: "load_one", value: fmt.Sprint(value), group: "load"}.xml()
}
