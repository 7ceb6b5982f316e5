package agent_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

// hadoopMetric is what a capture says of one metric.
type hadoopMetric struct {
	counter     bool
	first, last float64
}

// splitCapture returns a capture's metrics, and the datagrams of each one's first value and of its last.
func splitCapture(t *testing.T, sink string) (metrics map[string]*hadoopMetric, first, later [][]byte) {
	metrics = map[string]*hadoopMetric{}
	latest := map[string][][]byte{}
	for pair := range slices.Chunk(hadoopPackets(t, sink), 2) {
		var metadata, value xdrproto.Packet
		if metadata.Decode(pair[0]) != nil || value.Decode(pair[1]) != nil {
			t.Fatalf("%s has a bad packet", sink)
		}
		name, reading := string(value.Name), number(string(value.Text))
		if metrics[name] == nil {
			metrics[name], first = &hadoopMetric{counter: metadata.Slope == xdrproto.SlopePositive, first: reading}, append(first, pair...)
		}
		metrics[name].last, latest[name] = reading, pair
	}
	return metrics, first, slices.Concat(slices.Collect(maps.Values(latest))...)
}

// graphed returns the known values of a metric's graph, oldest first.
func graphed(gmetad *testbed.Gmetad, host, metric string) (values []float64, _ error) {
	query := url.Values{"c": {"hadoop"}, "h": {host}, "m": {metric}, "start": {"-240"}, "points": {"1000"}, "format": {"csv"}}
	response, err := http.Get("http://" + gmetad.HTTP + "/api/v1/graph?" + query.Encode())
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	rows, err := csv.NewReader(response.Body).ReadAll()
	if err != nil || response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %v", metric, response.Status, rows)
	}
	for _, row := range rows[1:] {
		if len(row) > 1 && row[1] != "" {
			values = append(values, number(row[1]))
		}
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("the graph of %s is empty", metric)
	}
	return values, nil
}

// awaitLevel waits until a metric's graph ends between two values.
func awaitLevel(t *testing.T, gmetad *testbed.Gmetad, host, name string, x, y float64) {
	t.Helper()
	testbed.Eventually(t, patience, func() error {
		values, err := graphed(gmetad, host, name)
		if err != nil {
			return err
		}
		if got, slack := values[len(values)-1], 1e-12*math.Abs(x); got < min(x, y)-slack || got > max(x, y)+slack {
			return fmt.Errorf("%s gives %v, want %v to %v", name, values, x, y)
		}
		return nil
	})
}

func TestHadoopMetricsEndUpGraphed(t *testing.T) {
	t.Parallel()
	for sink, stored := range map[string]map[string]string{
		"gangliasink31-dense": {
			"sample.Sample.GaugeFloat": "1.5000000000e-07", "sample.Sample.GaugeLong": "9.0071992547e+15",
			"jvm.JvmMetrics.GcCountG1 Young Generation": "0.0000000000e+00",
		},
		"gangliasink31-sparse-tags": {"jvm.JvmMetrics.ProcessName=NodeManager.MemNonHeapMaxM": "-1.0000000000e+00"},
	} {
		t.Run(sink, func(t *testing.T) {
			t.Parallel()
			metrics, first, later := splitCapture(t, sink)
			g := startLocal(t, testbed.Ours, "cluster { name = hadoop }")
			conn := g.dial(g.address)
			began := time.Now()
			send(t, conn, first...)
			host := g.await(func(c *cluster) error {
				if got := len(c.host(self).Children); got != len(metrics) {
					return fmt.Errorf("%d of %d metrics", got, len(metrics))
				}
				return nil
			}).host(self).get("NAME")
			heard := time.Now()

			gmetad := testbed.StartGmetad(t, testbed.Ganglion(), "", "RRAs \"RRA:AVERAGE:0.5:1:600\"\ndata_source hadoop 1 "+g.address)
			for name, metric := range metrics {
				if !metric.counter {
					awaitLevel(t, gmetad, host, name, metric.first, metric.first)
				}
			}
			time.Sleep(time.Until(heard.Add(5 * time.Second))) // The interval of the counters' rates.
			shortest := time.Since(heard).Seconds() - 2        // Ages are in whole seconds.
			send(t, conn, later...)
			for name, metric := range metrics {
				if increase := metric.last - metric.first; metric.counter {
					awaitLevel(t, gmetad, host, name, increase/shortest, increase/(time.Since(began).Seconds()+2))
				} else {
					awaitLevel(t, gmetad, host, name, metric.last, metric.last)
				}
			}

			gmetad.Stop()
			for name, want := range stored {
				path := filepath.Join(gmetad.RRDs, "hadoop", host, name+".rrd")
				if rows := testbed.Run(t, testbed.Peer(t, "rrdtool", "fetch", path, "AVERAGE", "-s", "-240")); !strings.Contains(rows, ": "+want+"\n") {
					t.Errorf("%s has no row of %s", path, want)
				}
			}
		})
	}
}
