package export_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func TestNothingShownIsLost(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *store) {
		base := source(t, "c", func(now int64) []string { return []string{hostXML("h", 0, gauge("clock", now))} }) + "write_rrds off\n"
		g := testbed.StartGmetad(t, testbed.Ganglion(), "", base+"remote_write_url "+s.url+"/mistyped")
		shown, value := map[int64]bool{}, regexp.MustCompile(`ganglia_clock\S+ (\d+)`)
		watchPolls := func() {
			target := len(shown) + 2
			testbed.Eventually(t, patience, func() error {
				page, _ := get("http://" + g.HTTP + "/metrics")
				if match := value.FindStringSubmatch(page); match != nil {
					second, _ := strconv.ParseInt(match[1], 10, 64)
					shown[second] = true
				}
				if len(shown) < target {
					return fmt.Errorf("polls have stopped")
				}
				return nil
			})
		}
		awaitAll := func() {
			testbed.Eventually(t, patience, func() error {
				stored, err := s.samples("ganglia_clock")
				for second := range shown {
					if stored[second] != fmt.Sprint(second) {
						return fmt.Errorf("the store lacks %d: %v, %w", second, stored, err)
					}
				}
				return nil
			})
		}

		watchPolls() // The store is down.
		g.Kill()
		g.Restart(t)
		watchPolls()
		s.start(t) // It is up, but the address is wrong.
		awaitPage(t, "http://"+g.HTTP+"/api/v1/status", "(status 40")
		if code := g.Stop(); code != 0 {
			t.Errorf("exit code %d", code)
		}
		g.Restart(t)
		watchPolls()
		reload(t, g, base+s.writeDirective())
		awaitAll()

		s.Stop()
		watchPolls()
		s.start(t)
		awaitAll()
		awaitPage(t, "http://"+g.HTTP+"/metrics", "gmetad_remote_write_refused_total 0\n", "gmetad_troubles 0\n")
	})
}

func TestSeriesThatStopAreMarkedStale(t *testing.T) {
	t.Parallel()
	s := newPrometheus(t, "")
	s.start(t)
	var stage atomic.Int32
	address := testbed.ServeXML(t, func() string {
		return [...]string{
			gmondXML("c", time.Now().Unix(), hostXML("a", 0, gauge("m", 1), counter("passing", 1)), hostXML("b", 0, gauge("m", 1))),
			gmondXML("c", time.Now().Unix(), hostXML("a", 0, gauge("m", 1)), hostXML("b", 500, gauge("m", 1))),
			"",
		}[stage.Load()]
	})
	testbed.StartGmetad(t, testbed.Ganglion(), "", "write_rrds off\ndata_source c 1 "+address+"\n"+s.writeDirective())
	// The hosts' values and rate; a sum and a count for each metric; three that describe the cluster.
	for _, series := range []int{4 + 4 + 3, 1 + 2 + 3, 0} {
		awaitPage(t, s.queryURL(`count({cluster="c"}) or vector(0)`), fmt.Sprintf(`,"%d"]`, series))
		stage.Store(min(stage.Load()+1, 2))
	}
}

func TestSeriesThatStopAcrossARestartEndHereAndInTheStore(t *testing.T) {
	t.Parallel()
	s := newPrometheus(t, "")
	s.start(t)
	var restarted atomic.Bool
	sources := source(t, "c", func(int64) []string {
		if restarted.Load() {
			return []string{hostXML("a", 0, gauge("m", 1))}
		}
		return []string{hostXML("a", 0, gauge("m", 1), counter("passing", 1)), hostXML("b", 0, gauge("m", 1))}
	})
	g := testbed.StartGmetad(t, testbed.Ganglion(), "", "write_rrds off\n"+sources+s.writeDirective())
	const query = `count({__name__=~"ganglia_.*|ganglion_rate"})`
	await := func(series string) {
		awaitPage(t, s.queryURL(query), series)
		awaitPage(t, "http://"+g.HTTP+"/prometheus/api/v1/query?query="+url.QueryEscape(query), series)
	}
	await(`,"4"]`)
	g.Kill()
	restarted.Store(true)
	g.Restart(t)
	await(`,"1"]`)
}

func TestSharesMakeOneGrid(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *store) {
		s.start(t)
		cluster := func(name string, load, perSecond int64) string {
			return source(t, name, func(now int64) []string {
				return []string{hostXML(name+"1", 0, gauge("load_one", load), counter("sent", now*perSecond)),
					hostXML(name+"2", 0, gauge("load_one", load), gauge("disk.read;device=sda", 7), gauge("disk.read;device=sdb", 9))}
			})
		}
		start := func(name, settings string) *testbed.Gmetad {
			return testbed.StartGmetad(t, testbed.Ganglion(), "", fmt.Sprintf("authority http://%s.example/\n", name)+s.queryDirective()+settings)
		}
		east, west, share := cluster("east", 1, 100), cluster("west", 10, 5), "gridname G\n"+s.writeDirective()
		a, twin, b := start("a", share+east), start("twin", share+east), start("b", share+west)
		stranger := start("x", "gridname Other\n"+s.writeDirective()+cluster("elsewhere", 1000, 1000))
		children := fmt.Sprintf("data_source a 1 %s %s\ndata_source b 1 %s\n", a.XML, twin.XML, b.XML)
		front := start("front", "gridname Front\nscalable off\n"+children)
		above := start("above", "gridname G\n"+children)

		for _, g := range []*testbed.Gmetad{a, twin, b, front} {
			awaitLevel(t, g, "m=load_one", 22)
			awaitLevel(t, g, "m=sent", 105)
			awaitLevel(t, g, "c=east&m=load_one", 2)
			awaitLevel(t, g, "c=east&h=east1&m=sent", 100)
		}
		awaitLevel(t, b, "c=east&h=east2&m="+url.QueryEscape("disk.read;device=sda"), 7)
		awaitPage(t, s.queryURL(`ganglia_disk_read{host="west2",device="sdb",metric="disk.read"}[1m]`), `"9"`)
		awaitLevel(t, above, "m=load_one", 22)
		awaitLevel(t, above, "c=G&m=load_one", 22)
		if page := awaitPage(t, "http://"+above.HTTP+"/api/v1/grid", `"up":4`); strings.Contains(page, "?c=") {
			t.Errorf("a share's cluster is listed beside the shares' total: %s", page)
		}
		awaitLevel(t, stranger, "m=load_one", 2000)

		page := awaitPage(t, "http://"+a.HTTP+"/api/v1/grid", `"http://b.example/?c=west"`, `"up":4`)
		if strings.Contains(page, "elsewhere") {
			t.Errorf("another grid's cluster is listed: %s", page)
		}
		awaitPage(t, "http://"+a.HTTP+"/api/v1/cluster?c=west", "Another gmetad polls west", "west2", `"state":["elsewhere","elsewhere"]`, `"reachable":true`)
		awaitPage(t, "http://"+a.HTTP+"/api/v1/host?c=west&h=west2", `"state":"elsewhere"`, "load_one")
		if page := awaitPage(t, "http://"+front.HTTP+"/api/v1/grid", `"up":4`); strings.Contains(page, "?c=") {
			t.Errorf("a cluster is listed twice: %s", page)
		}
		if dump, err := testbed.Ask(a.XML, ""); err != nil || strings.Contains(string(dump), "west") {
			t.Errorf("a share passes on its peer's cluster: %v", err)
		}
		b.Kill()
		awaitPage(t, "http://"+a.HTTP+"/api/v1/grid", "unreachable")
		awaitPage(t, "http://"+a.HTTP+"/api/v1/cluster?c=west", `"state":["unreachable","unreachable"]`)
		awaitPage(t, "http://"+a.HTTP+"/api/v1/host?c=west&h=west2", `"state":"unreachable"`)
		a.Kill()
		killed := time.Now().Unix()
		testbed.Eventually(t, patience, func() error {
			sums, err := s.samples(`ganglion_summary_sum{cluster="east",metric="load_one"}`)
			for second, sum := range sums {
				if second > killed && sum == "2" {
					return nil
				}
			}
			return fmt.Errorf("the twin has not carried on: %v, %w", sums, err)
		})
	})
}

// awaitLevel waits for a graph to settle at a value, which it must never pass.
func awaitLevel(t *testing.T, g *testbed.Gmetad, query string, want float64) {
	t.Helper()
	testbed.Eventually(t, patience, func() error {
		var got graph
		now := time.Now().Unix()
		if err := getJSON(fmt.Sprintf("http://%s/api/v1/graph?start=%d&end=%d&points=60&%s", g.HTTP, now-60, now, query), &got); err != nil || len(got.Series) == 0 {
			return fmt.Errorf("%s has no series: %w", query, err)
		}
		var known []float64
		for _, value := range got.Series[0].Values {
			if value != nil {
				if known = append(known, *value); *value > want {
					t.Fatalf("%s reaches %v; want %v", query, *value, want)
				}
			}
		}
		if n := len(known); n < 3 || known[n-1] != want || known[n-2] != want || known[n-3] != want {
			return fmt.Errorf("%s is %v; want %v", query, known, want)
		}
		return nil
	})
}

// No gridname is set here, so every parent has its child's name.
func TestAChildWithItsParentsName(t *testing.T) {
	t.Parallel()
	for kind, childWrites := range map[string]bool{"apart": false, "on the same store": true} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			eachStore(t, func(t *testing.T, s *store) {
				s.start(t)
				start := func(name, cluster string, load int, settings string) *testbed.Gmetad {
					polled := source(t, cluster, func(int64) []string { return []string{hostXML(name, 0, gauge("load_one", load))} })
					return testbed.StartGmetad(t, testbed.Ganglion(), "", fmt.Sprintf("authority http://%s.example/\n", name)+polled+settings)
				}
				remote, childSettings := s.writeDirective()+s.queryDirective(), "write_rrds off\n"
				if childWrites {
					childSettings = remote
				}
				child := start("child", "below", 1, childSettings)
				parent := start("parent", "above", 10, remote+fmt.Sprintf("data_source child 1 %s\n", child.XML))
				awaitPage(t, "http://"+parent.HTTP+"/api/v1/grid", `"http://child.example/"`)
				if childWrites {
					awaitPage(t, "http://"+child.HTTP+"/api/v1/grid", "http://parent.example/")
				}
				awaitLevel(t, parent, "c=unspecified&m=load_one", 1)
				awaitLevel(t, parent, "m=load_one", 11)

				share := start("share", "beside", 100, remote)
				awaitLevel(t, share, "m=load_one", 111)
				awaitPage(t, "http://"+share.HTTP+"/api/v1/grid", `"up":3`)
				awaitLevel(t, parent, "m=load_one", 111)
				awaitPage(t, "http://"+parent.HTTP+"/api/v1/grid", `"up":3`)
				awaitLevel(t, parent, "c=unspecified&m=load_one", 1)
				if childWrites {
					awaitLevel(t, child, "m=load_one", 111)
				}
			})
		})
	}
}
