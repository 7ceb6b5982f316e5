package agent_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ganglion/ganglion/internal/metrictext"
	"github.com/ganglion/ganglion/internal/testbed"
)

// Our gmond scrapes, and sends only to a stock one, whose XML must stay well formed and hold it all.
func TestAnExportersSeriesCrossAStockGmond(t *testing.T) {
	const ours, many = ";instance=i;job=j", 3000
	longest := strings.Repeat("x", metrictext.MaxName-len("info"+ours+";long="))
	want := map[string]string{
		"vllm%3Atokens_total" + ours + ";model=a%3Ab%22%3C%26%C3%A9": "12345678901234568",
		"ratio" + ours: "NaN", "info" + ours + ";long=" + longest: "-0.000000012345678901234567", "up" + ours: "1", "gone" + ours: "1",
	}
	var page strings.Builder
	fmt.Fprintf(&page, "# HELP vllm:tokens_total \"a\" <b> & é\nvllm:tokens_total{model=\"a:b\\\"<&é\"} 1.2345678901234567e16\nratio NaN\n")
	fmt.Fprintf(&page, "# HELP info %s\ninfo{long=%q} -1.2345678901234567e-8\n", strings.Repeat("é", 2000), longest)
	for i := range many {
		fmt.Fprintf(&page, "many{n=\"%d\"} %[1]d\n", i)
		want[fmt.Sprint("many", ours, ";n=", i)] = fmt.Sprint(i)
	}
	var shrunk atomic.Bool
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if _, _ = io.WriteString(w, page.String()); !shrunk.Load() {
			_, _ = io.WriteString(w, "gone 1\n")
		}
	}))
	defer exporter.Close()
	stock := startLocal(t, testbed.Peer, "")
	_, port, _ := strings.Cut(stock.address, ":")
	testbed.Start(t, testbed.Ours(t, "gmond", "-c", testbed.WriteFile(t, "gmond.conf", basics+fmt.Sprintf(`globals { send_metadata_interval = 4 }
		udp_send_channel { host = 127.0.0.1 port = %s }
		modules { module { name = prometheus_module param url { value = %q } param job { value = j } param instance { value = i }
		param interval { value = 4 } param timeout { value = 30 } } }`, port, exporter.URL))))

	stock.await(func(c *cluster) error {
		got := map[string]string{}
		for _, metric := range c.host("127.0.0.1").Children {
			got[metric.get("NAME")] = metric.get("VAL")
		}
		for name, value := range want {
			if got[name] != value {
				return fmt.Errorf("%s is %q, want %q", name, got[name], value)
			}
		}
		return nil
	})
	shrunk.Store(true)
	stock.await(func(c *cluster) error {
		if gone := c.metric("127.0.0.1", "gone"+ours); gone.get("NAME") != "" && gone.get("DMAX") != "1" {
			return fmt.Errorf("a series that has gone is listed as %s", gone.describe())
		}
		return nil
	})
}

func TestGmetricSendsLabels(t *testing.T) {
	stock := startLocal(t, testbed.Peer, "")
	testbed.Run(t, testbed.Ours(t, "gmetric", "-c", stock.path, "-n", "used", "-l", "mount=/my disk", "--label=bus=pci:1", "-v", "7", "-t", "float"))
	stock.await(shows("127.0.0.1", "used;bus=pci%3A1;mount=/my%20disk", "7"))
}
