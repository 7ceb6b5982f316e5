package export_test

import (
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/gmetad"
	"github.com/ganglion/ganglion/internal/testbed"
)

// Names that would match something else, or end the query, if they were not kept as text.
const (
	oddCluster = `we"st} or {x\`
	oddHost    = `n.|.*é`
	oddMetric  = `disk (a|b).io/s`
)

type graph struct {
	Start, Step int64
	Series      []struct {
		Label  string
		Values []*float64
	}
}

// replayed is a gmetad that has been given past polls from the first on, and serves its frontend.
func replayed(t *testing.T, settings string, start, first int64) (frontend string) {
	address := testbed.Loopback(testbed.FreePort(t))
	parsed, _, err := conf.ParseGmetad("test", fmt.Appendf(nil,
		"rrd_rootdir %q\nbind_address 127.0.0.1\nxml_port %d\ninteractive_port %d\nhttp_listen %s\ndata_source east 15 127.0.0.1:%d\ndata_source west 15 127.0.0.1:%[5]d\n%s",
		t.TempDir(), testbed.FreePort(t), testbed.FreePort(t), address, testbed.FreePort(t), settings))
	if err != nil {
		t.Fatal(err)
	}
	server, err := gmetad.Open(parsed, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	for i := first; i < 160; i++ {
		for label, document := range poll(i, start+15*i+4) {
			if err := server.Replay(label, strings.NewReader(document), start+15*i+4); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	return "http://" + address
}

// poll tells forty minutes with a missed poll, a long outage of a host, a counter
// that is reset, one too large for a float, and a metric that ends.
func poll(i, now int64) map[string]string {
	wave := 50 + 20*math.Sin(float64(i)/12)
	total := 3000*i + 10*i*i
	if i >= 100 {
		total = 3000 * (i - 100)
	}
	first := []string{gauge("load_one", fmt.Sprintf("%.2f", wave)), counter("sent", total), counter("huge", uint64(1<<63)+uint64(45*i)),
		metricXML("free", 9000-30*i, "double", "derivative"), gauge(oddMetric, i), gauge("disk__a_b__io_s", -i), gauge("cpu_num", 4)}
	if i < 60 {
		first = append(first, gauge("passing", 7))
	}
	silence := 0
	if i >= 40 && i < 80 {
		silence = 500
	}
	documents := map[string]string{"west": gmondXML(oddCluster, now, hostXML(oddHost, 0, first...), hostXML("nx", 0, gauge("load_one", 1000), gauge(oddMetric, 5)))}
	if i != 20 {
		documents["east"] = gmondXML("east", now, hostXML("e1", 0, gauge("load_one", i+100), counter("sent", 150*i)), hostXML("e2", silence, gauge("load_one", 2), counter("sent", 15*i)))
	}
	return documents
}

// differences allows values to be off by a share of the largest, and some rows to
// be known in only one graph.
func differences(want, got graph, tolerance float64, edges int) error {
	if want.Start != got.Start || want.Step != got.Step || len(want.Series) != len(got.Series) || len(want.Series) == 0 {
		return fmt.Errorf("history has %d series from %d by %d, and the store %d from %d by %d", len(want.Series), want.Start, want.Step, len(got.Series), got.Start, got.Step)
	}
	for i, series := range want.Series {
		largest, edgesLeft := 0.0, edges
		for _, value := range series.Values {
			if value != nil {
				largest = max(largest, math.Abs(*value))
			}
		}
		if largest == 0 {
			return fmt.Errorf("history has nothing of %s", series.Label)
		}
		for row, x := range series.Values {
			y := got.Series[i].Values[row]
			if (x == nil) != (y == nil) {
				if edgesLeft--; edgesLeft < 0 {
					return fmt.Errorf("%s, row %d: known is %t in history and %t in the store", series.Label, row, x != nil, y != nil)
				}
			} else if x != nil && math.Abs(*x-*y) > tolerance*largest {
				return fmt.Errorf("%s, row %d: history has %v and the store %v", series.Label, row, *x, *y)
			}
		}
	}
	return nil
}

func TestGraphsAgreeWithLocalHistory(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *store) {
		s.start(t)
		start := time.Now().Unix()/120*120 - 2520
		local := replayed(t, "write_rrds off\n", start, 0)
		writer := replayed(t, s.writeDirective()+"write_rrds off\n", start, 0)
		remote := replayed(t, s.queryDirective(), start, 159) // Its own history begins after the graphs end.

		compare := func(query url.Values, points string, tolerance float64, edges int) {
			t.Helper()
			path := fmt.Sprintf("/api/v1/graph?start=%d&end=%d&points=%s&%s", start+120, start+2280, points, query.Encode())
			testbed.Eventually(t, patience/4, func() error {
				var want, got graph
				err := getJSON(local+path, &want)
				if err == nil {
					err = getJSON(remote+path, &got)
				}
				if err == nil {
					err = differences(want, got, tolerance, edges)
				}
				if err != nil {
					return fmt.Errorf("%v at %s points: %w", query, points, err)
				}
				return nil
			})
		}
		queries := []url.Values{{"c": {oddCluster}, "g": {"load_report"}}, {"hreg": {"."}, "mreg": {"load_one|sent|disk"}}}
		for _, metric := range []string{"load_one", "sent", "huge", "free", "passing", oddMetric, "disk__a_b__io_s"} {
			queries = append(queries, url.Values{"c": {oddCluster}, "h": {oddHost}, "m": {metric}}, url.Values{"c": {oddCluster}, "m": {metric}})
		}
		for _, metric := range []string{"load_one", "sent"} {
			queries = append(queries, url.Values{"c": {"east"}, "h": {"e2"}, "m": {metric}}, url.Values{"c": {"east"}, "m": {metric}})
		}
		for _, query := range queries {
			compare(query, "144", 1e-5, 0) // Rows of 15 s, made from the samples.
			// Rows of 120 s are plain means, whose edges are within half a poll of the local ones.
			compare(query, "18", 0.03, 3)
		}
		// The local grid total is taken between the two clusters' polls, so it is a poll apart.
		compare(url.Values{"m": {"load_one"}}, "144", 0.005, 0)
		compare(url.Values{"m": {"load_one"}}, "18", 0.005, 0)

		var listed struct {
			Message struct{ Clusters map[string][]string }
		}
		if err := getJSON(remote+"/api/host.php?action=list", &listed); err != nil || !slices.Equal(listed.Message.Clusters[oddCluster], []string{oddHost, "nx"}) {
			t.Errorf("stored hosts: %v, %v", listed, err)
		}
		awaitPage(t, remote+"/api/host.php?action=get&"+url.Values{"c": {oddCluster}, "h": {oddHost}}.Encode(), `"passing"`, oddMetric)
		awaitPage(t, writer+"/metrics", "gmetad_remote_write_refused_total 0\n")
		awaitPage(t, remote+"/metrics", "gmetad_remote_queries_failed_total 0\n")
	})
}
