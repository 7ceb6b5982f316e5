package web_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func oneCluster(name string, hosts ...string) string {
	return fmt.Sprintf(`<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond"><CLUSTER NAME=%q LOCALTIME="%d">%s</CLUSTER></GANGLIA_XML>`, name, time.Now().Unix(), strings.Join(hosts, ""))
}

func oneHost(name, metric, units string) string {
	return fmt.Sprintf(`<HOST NAME=%q IP="192.0.2.1" REPORTED="%d" TN="0" TMAX="20" DMAX="0">`+
		`<METRIC NAME=%q VAL="42" TYPE="float" UNITS=%q TN="0" TMAX="60" DMAX="0" SLOPE="both"/></HOST>`, name, time.Now().Unix(), metric, units)
}

func awaitText(t *testing.T, url string, texts ...string) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		body, err := fetch(url)
		for _, text := range texts {
			if err == nil && !strings.Contains(body, text) {
				err = fmt.Errorf("%s lacks %s: %.400s", url, text, body)
			}
		}
		return err
	})
}

func TestHistoryIsFoundWithItsUnitsAfterARestart(t *testing.T) {
	var restarted atomic.Bool
	source := testbed.ServeXML(t, func() string {
		if restarted.Load() {
			return oneCluster("web", oneHost("n1", "load_one", ""))
		}
		return oneCluster("web", oneHost("n1", "queue_depth", "jobs"), oneHost("gone", "fan", "rpm"))
	})
	gmetad := testbed.StartGmetad(t, testbed.Ganglion(), "", `data_source "web" 1 `+source)
	api := "http://" + gmetad.HTTP + "/api/v1/"
	awaitText(t, api+"graph?c=web&h=gone&m=fan&r=1m", "42")
	gmetad.Stop()
	restarted.Store(true)
	gmetad.Restart(t)

	awaitText(t, api+"host?c=web&h=n1", `"load_one"`, `"name":"queue_depth","type":"float","units":"jobs"`, `"stored":true`)
	awaitText(t, api+"host?c=web&h=GONE", `"retired"`, `"units":"rpm"`, `"last_value":1`)
	awaitText(t, api+"search?q=queue", `"name":"queue_depth","cluster":"web","host":"n1"`)
	awaitText(t, api+"search?q=gon", `"state":"retired"`)
	awaitText(t, api+"cluster?c=web", `"name":"fan"`)
}

func TestAMigratedPrivateClusterIsNotScraped(t *testing.T) {
	settings := fmt.Sprintf("web_access_files %q\nhttp_htpasswd %q\n",
		testbed.WriteFile(t, "conf.php", `<?php GangliaAcl::getInstance()->addPrivateCluster('payroll');`), testbed.WriteFile(t, "htpasswd", annsPassword))
	for cluster, host := range map[string]string{"payroll": "ledger1", "web": "n1"} {
		settings += fmt.Sprintf("data_source %q 1 %s\n", "label of "+cluster, testbed.ServeXML(t, func() string { return oneCluster(cluster, oneHost(host, "load_one", "")) }))
	}
	gmetad := testbed.StartGmetad(t, testbed.Ganglion(), "", settings+"http_private_cluster payroll ann")
	metrics := "http://" + gmetad.HTTP + "/metrics"
	awaitText(t, metrics, `host="ledger1"`, `host="n1"`)

	gmetad.Configure(t, settings)
	if err := gmetad.Cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, time.Minute, func() error {
		body, err := fetch(metrics)
		if strings.Contains(body, "payroll") || strings.Contains(body, "ledger1") || !strings.Contains(body, `host="n1"`) {
			return errors.Join(err, fmt.Errorf("the page is %.2000s", body))
		}
		return err
	})
}
