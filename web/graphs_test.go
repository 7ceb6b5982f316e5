package web

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/model"
)

// store lists a host's metrics among those that history has, so that a test can then take them away.
func (s *testSite) store(cluster, host string) {
	stored, list := &model.StoredHost{Name: host}, &model.StoredCluster{Name: cluster}
	metrics := slices.Clone(s.grid.Cluster(cluster).Host(host).Metrics)
	slices.SortFunc(metrics, func(a, b model.Metric) int { return strings.Compare(a.Name, b.Name) })
	for _, metric := range metrics {
		if metric.Numeric() {
			stored.Metrics = append(stored.Metrics, metric.Descriptor)
			list.Metrics = append(list.Metrics, model.StoredMetric{Descriptor: metric.Descriptor, Hosts: 1, FirstHost: host})
		}
	}
	list.Hosts = []*model.StoredHost{stored}
	s.grid.Stored = []*model.StoredCluster{list}
}

// between is a series that has a value only from one time to another.
func between(from, to int64, value float64) func(int64) float64 {
	return func(t int64) float64 {
		if t <= from || t > to {
			return math.NaN()
		}
		return value
	}
}

// send gives a host another metric, with steady history.
func (s *testSite) send(host, name, units string, value float64) {
	h := s.grid.Cluster("web").Host(host)
	h.Metrics = append(h.Metrics, gaugeOf(name, units, fmt.Sprint(value)))
	s.history.values[model.Series{Cluster: "web", Host: host, Metric: name}] = steady(value)
}

func TestASumWaitsForTheLastSourceToBePolled(t *testing.T) {
	s := newTestSite(t)
	late := s.grid.Cluster("lost")
	late.Reachable, late.Polled, late.Sampled = true, now-12, now-12
	s.history.values[model.Series{Cluster: "lost", Host: "far", Metric: "cpu_num"}] = between(0, now-15, 4)
	const query = "/api/v1/graph?hreg=^(a|far)$&mreg=cpu_num&r=45s&show_total=1&gtype="
	s.get(query+"stack").has("series.*.values", `[[4, 4, null], [4, 4, null], [8, 8, null]]`).has("warning", `null`).has("series.2.total", `true`)
	s.get(query+"percent").has("series.*.values", `[[50, 50, null], [50, 50, null]]`)
	s.get(query+"line").has("series.*.values", `[[4, 4, 4], [4, 4, null], [8, 8, null]]`)
}

func TestASumWaitsForASlowSenderButNotForOneThatHasStopped(t *testing.T) {
	s := newTestSite(t)
	s.history.values[model.Series{Cluster: "web", Host: "b", Metric: "requests"}] = between(0, now-30, 7)
	metrics := s.grid.Cluster("web").Host("b").Metrics
	requests := &metrics[slices.IndexFunc(metrics, func(m model.Metric) bool { return m.Name == "requests" })]
	requests.Updated = now - 25
	const query = "/api/v1/graph?hreg=^[ab]$&mreg=requests&r=45s&show_total=1"
	s.get(query).has("series.2.values", `[14, null, null]`).has("series.*.pending", `[null, 2, 2]`)
	s.get("/graph.php?aggregate=1&hreg[]=^[ab]$&mreg[]=requests&r=45s&live=1").has("0.datapoints.*.0", `[14, "NaN", "NaN"]`)
	s.get("/api/v1/matrix?c=web&m=requests&r=45s").has("complete", `1`)
	requests.Stale = true
	s.get(query).has("series.2.values", `[14, 7, 7]`)
}

func TestASumIsUnknownOnlyWhileAClusterIsUnheard(t *testing.T) {
	far, sum := model.Series{Cluster: "lost", Host: "far", Metric: "cpu_num"}, model.Series{Cluster: "lost", Metric: "cpu_num"}
	interrupted := func(t int64) float64 {
		return map[bool]float64{true: math.NaN(), false: 4}[t > now-4000 && t <= now-2400]
	}
	for name, c := range map[string]struct {
		host, cluster func(int64) float64
		total         string
	}{
		"unreachable":            {between(0, now-1200, 4), between(0, now-1200, 8), `[8, 8, null]`},
		"unreachable throughout": {between(0, now-9000, 4), between(0, now-9000, 8), `[null, null, null]`},
		"unreachable at first":   {interrupted, interrupted, `[null, 8, 8]`},
		"its host is down":       {between(0, now-1200, 4), steady(4), `[8, 8, 4]`},
		"it is new":              {between(now-1200, now, 4), between(now-1200, now, 8), `[4, 4, 8]`},
	} {
		s := newTestSite(t)
		s.history.values[far], s.history.values[sum] = c.host, c.cluster
		answer := s.get("/api/v1/graph?hreg=^(a|far)$&mreg=cpu_num&points=3&show_total=1").has("series.2.values", c.total)
		if warned := answer.at("warning") != nil; warned != strings.Contains(c.total, "null") {
			t.Errorf("%s: the warning is %v", name, answer.at("warning"))
		}
	}
}

func TestAHostAddsOnlyForThePartOfARowInWhichItRan(t *testing.T) {
	of := func(cluster, host string) model.Series {
		return model.Series{Cluster: cluster, Host: host, Metric: "cpu_num"}
	}
	const query = "/api/v1/graph?mreg=cpu_num&points=2&show_total=1"

	// b takes over from a, a third of the way through the first row. There are never more than 3 CPUs.
	s := newTestSite(t)
	s.history.values[of("web", "a")], s.history.values[of("web", "b")] = between(0, now-3000, 3), between(now-3000, now, 3)
	s.grid.Cluster("web").Host("a").Up = false
	s.get("/api/v1/matrix?c=web&m=cpu_num&hreg=^[ab]$&points=2&presence=1").has("presence", `{"a": [0.333333, 0], "b": [0.666667, 1]}`)
	s.get("/graph.php?aggregate=1&hreg[]=^[ab]$&mreg[]=cpu_num&gtype=stack&json=1&maxrows=2").has("*.datapoints.0.0", `[3, 3]`) // as stock has it
	s.get(query+"&hreg=^[ab]$&gtype=stack").has("series.*.values", `[[1, null], [2, 3], [3, 3]]`)
	s.get(query+"&hreg=^[ab]$&gtype=line").has("series.*.values", `[[3, null], [3, 3], [3, 3]]`)
	s.get(query+"&hreg=^[ab]$&gtype=percent").has("series.*.values", `[[33.3333, null], [66.6667, 100]]`)
	s.get(query+"&hreg=^a$&gtype=stack").has("series.*.values", `[[3, null], [3, null]]`)
	s.get("/api/v1/graph?mreg=cpu_num&points=1&show_total=1&hreg=^[ab]$&r=30m&ts=1").has("series.5.values", `[3]`)

	// A host in another cluster is missed while that is heard, but not while it is unheard.
	s = newTestSite(t)
	s.history.values[of("lost", "far")], s.history.values[of("lost", "")] = between(0, now-900, 4), steady(4)
	s.get(query+"&hreg=^(a|far)$").has("series.2.values", `[8, 6]`)
	s.history.values[of("lost", "")] = between(0, now-900, 4)
	s.get(query+"&hreg=^(a|far)$").has("series.2.values", `[8, 8]`)

	// Nor is one whose next value has yet to come.
	s = newTestSite(t)
	s.history.values[of("web", "b")] = between(0, now-15, 4)
	s.get(query+"&hreg=^[ab]$").has("series.2.values", `[8, 8]`)
}

func TestLikeIsAddedToLike(t *testing.T) {
	s := newTestSite(t)
	s.send("a", "disk_free", "GB", 2)
	s.get("/api/v1/graph?hreg=^a$&mreg=_free&gtype=stack&show_total=1&points=1&vl=GB").
		has("series.*.values", `[[2e9], [2097152], [2002097152]]`).has("units", `"B"`)
	s.get("/api/v1/graph?hreg=^a$&mreg=mem_free|load_one&gtype=percent&points=1").
		has("series.*.style", `["line", "line"]`).has("series.*.values", `[[1], [2097152]]`).has("series.1.units", `"B"`).says("Not added up")
	s.get("/graph.php?aggregate=1&hreg[]=^a$&mreg[]=_free&json=1").has("*.datapoints.0.0", `[2, 2048]`) // as stock has it

	s.send("a", "wait", "ms", 500)
	s.send("b", "wait", "s", 2)
	s.send("stuck", "wait", "jobs", 9)
	s.get("/api/v1/graph?hreg=^[ab]$&mreg=wait&show_total=1&points=1").has("series.2.values", `[2.5]`).has("units", `"s"`)
	s.get("/api/v1/graph?hreg=.&mreg=wait&points=1").has("series.*.values", `[[0.5], [2], [9]]`).has("series.*.units", `["s", "s", "jobs"]`)
	s.get("/api/v1/matrix?c=web&m=wait&points=1").has("values", `[[500], [2000], [], [null]]`).has("unlike", `["stuck"]`)
	s.get("/api/v1/cluster?c=web&m=wait").has("hosts.value", `[500, 2000, null, null]`)
}

func TestAHostWhoseReadingsStoppedIsNeitherIdleNorFull(t *testing.T) {
	s := newTestSite(t)
	web := s.grid.Cluster("web")
	web.Summary.Metrics = slices.Clone(web.Summary.Metrics)
	for i, sum := range web.Summary.Metrics {
		if sum.Name == "mem_total" {
			web.Summary.Metrics[i].Sum, web.Summary.Metrics[i].Num = 1700, 3
		}
	}
	s.get("/api/v1/cluster?c=web").has("totals.mem_used", `null`)
	s.send("stuck", "mem_total", "KB", 700)
	s.get("/api/v1/cluster?c=web").has("totals.mem_used", `665600`).has("totals.mem_measured", `1024000`).has("totals.mem_total", `1740800`)
}

func TestFewPointsDivideTheWindow(t *testing.T) {
	s := newTestSite(t)
	s.history.values[model.Series{Cluster: "web", Metric: "load_one"}] = func(t int64) float64 { return float64(t-1) / 86400 }
	answer := s.get("/api/v1/graph?c=web&m=load_one&start=2026-12-01&end=2027-01-01&tz=UTC&points=1").
		has("start", `1796083200`).has("step", `2678400`).has("count", `1`)
	if mean, _ := answer.at("series.0.values.0").(float64); math.Abs(mean-20803.5) > 0.06 { // the middle of December
		t.Errorf("the mean is %v", mean)
	}
}

func TestAMisspeltNameIsNotFound(t *testing.T) {
	s := newTestSite(t)
	for query, parameter := range map[string]string{
		"c=wbe&m=load_one": "c", "c=wbe&g=cpu_report": "c", "c=wbe&hreg=.&mreg=load": "c", "c=web&h=aa&m=load_one": "h", "c=web&h=aa&g=cpu_report": "h",
		"hl=aa|web&mreg=load_one": "h", "c=web&h=a&m=laod_one": "m", "c=web&m=laod_one&format=png": "m", "m=laod_one": "m",
	} {
		s.do("GET /api/v1/graph?"+query).status(404).has("parameter", `"`+parameter+`"`)
	}
	s.get("/api/v1/graph?c=web&h=a&m=gmond_drops").says("No history is stored")
	s.get("/api/v1/graph?c=web&h=retired&g=cpu_report").says("No history is stored")
	s.get("/api/v1/graph?c=WEB&h=A&m=load_one&points=1").has("series.0.values", `[1]`)
	s.get("/api/v1/graph?hl=B|web&mreg=^load_one$&points=1").has("series.0.values", `[3]`)
}

func TestRetiredHostsShowWhereTheyHaveValues(t *testing.T) {
	s := newTestSite(t)
	s.store("web", "dead")
	web := s.grid.Cluster("web")
	web.Hosts = slices.Delete(web.Hosts, 2, 3)
	s.get("/api/v1/match?hreg=dead&mreg=mem").has("holders", `[{"cluster": "web", "host": "dead", "metrics": ["mem_free"]}]`)
	s.get("/api/v1/graph?hreg=^(a|dead)$&mreg=mem_free").has("series.*.label", `["a", "dead"]`).has("units", `"B"`)
	s.get("/api/v1/graph?hreg=^(a|dead)$&mreg=mem_free&r=10m").has("series.*.label", `["a"]`)
	s.get("/api/v1/matrix?c=web&m=load_one").has("states.2", `"retired"`)
	s.get("/api/v1/matrix?c=web&m=load_one&r=10m").has("hosts", `["a", "b", "stuck"]`)
}

func TestOnlyHostsThatHaveAMetricHoldIt(t *testing.T) {
	newTestSite(t).get("/api/v1/match?mreg=gmond_").has("host_count", `5`).has("holder_count", `1`).has("holders.*.host", `["a"]`)
}

func TestADownloadLeavesOutWhatIsHidden(t *testing.T) {
	s := newTestSite(t)
	s.get("/api/v1/graph?c=web&g=cpu_report&hide=Idle&hide=Guest&format=csv").says("Timestamp,User (%),System (%)\n")
	s.get("/api/v1/graph?c=web&g=cpu_report&only=Idle").has("series.*.label", `["Idle"]`)
}

func TestAnImageHasOnlyItsOwnHostsEvents(t *testing.T) {
	s := newTestSite(t)
	s.write("events.json", `[{"start_time": 1799999000, "summary": "New disks", "host_regex": "^b$"}]`)
	for hosts, want := range map[string]bool{"^a$": false, "^[ab]$": true} {
		if got := strings.Contains(s.get("/api/v1/graph?mreg=load&format=svg&hreg="+hosts).Body.String(), "New disks"); got != want {
			t.Errorf("on %s the event is drawn: %v", hosts, got)
		}
	}
}

func TestAPastRangeHasItsOwnFigures(t *testing.T) {
	s := newTestSite(t)
	s.history.values[model.Series{Cluster: "web", Metric: "load_one"}] = func(t int64) float64 { return map[bool]float64{true: 10, false: 20}[t <= now-2700] }
	const then = "start=-3000&end=-2400"
	s.get("/api/v1/cluster?c=web&"+then).has("totals.load_one", `15`).has("totals.up", `2`).has("totals.down", `0`)
	s.get("/api/v1/grid?"+then).has("clusters.*.totals.load_one", `[null, 15]`).has("clusters.*.reachable", `[false, true]`).has("totals.up", `2`)
	s.get("/api/v1/matrix?c=web&m=load_one").has("outages",
		`[{"host": "a", "start": 1799997000, "end": 1799997200}, {"host": "dead", "start": 1799998200, "end": null}]`)
}

func TestOneDamagedFileIsNamedAndHidesNoOtherHost(t *testing.T) {
	s := newTestSite(t)
	s.history.err = &model.UnreadableError{Indexes: []int{1}, Cause: errors.New("b/load_one.rrd is cut short")}
	s.get("/api/v1/matrix?c=web&m=load_one&points=1").has("unreadable", `["b"]`).has("values.0", `[1]`).says("cut short")
	s.do("GET /api/v1/graph?hreg=.&mreg=load_one&gtype=stack").status(503).says("cut short")
}

func TestDatesInAPagesAddressArePinned(t *testing.T) {
	s := newTestSite(t)
	answer := s.do("GET /?c=a+b&cs=01/02/2027+15:30&ce=-1h&tz=Asia/Tokyo").status(302)
	if got := answer.Header().Get("Location"); got != "./?c=a+b&cs=1798871400&ce=-1h&tz=Asia/Tokyo" {
		t.Errorf("sent to %s", got)
	}
	s.get("/?cs=1798871400&ce=13/13/2027")
}

func TestRequestsDrawOnTheBudgetAndGiveItBack(t *testing.T) {
	large, history := newLargeSite(t, 4000, 50)
	shared := budget.New(10 << 20)
	s := newTestSite(t, func(o *Options) { o.History, o.Memory = history, shared })
	s.grid = large.grid
	for _, path := range []string{
		"api/v1/graph?hreg=.&mreg=load_one", "api/v1/matrix?c=big&m=load_one", "api/v1/changes", "stacked.php?c=big&m=load_one",
		"graph.php?aggregate=1&hreg[]=.&mreg[]=load_one&csv=1",
	} {
		s.do("GET /" + path).status(503).says("short of memory")
	}
	if history.reads.Load() > 0 {
		t.Errorf("%d series were read", history.reads.Load())
	}
	s.do("GET /api/v1/graph?c=big&m=load_one&format=png&width=4000&height=2000").status(503)
	s.get("/api/v1/graph?c=big&g=cpu_report&format=png")
	poll := shared.Claim()
	if err := poll.Grow(7 << 20); err != nil {
		t.Fatal(err)
	}
	s.do("GET /api/v1/graph?c=big&g=cpu_report&format=png").status(503)
	poll.Release()
	if used := shared.Usage().Used; used != 0 {
		t.Errorf("%d bytes are still claimed", used)
	}
}

func TestDownHostsAreNotTakenToHaveEveryNameInTheCluster(t *testing.T) {
	s, _ := newLargeSite(t, 200, 2)
	cluster := s.grid.Clusters[0]
	for i, host := range cluster.Hosts {
		if host.Metrics, host.Up = nil, i%2 == 0; host.Up {
			host.Metrics = []model.Metric{gaugeOf(fmt.Sprint("veth", i), "", "1")}
			cluster.Summary.Metrics = append(cluster.Summary.Metrics, model.Sum{Descriptor: host.Metrics[0].Descriptor, Num: 1})
		}
	}
	s.get("/api/v1/changes").has("total", `100`)
	s.get("/api/v1/match?mreg=veth").has("series_count", `100`)
}

func TestAMetricOfAnUnreachableClusterIsNotSaidToHaveEnded(t *testing.T) {
	s := newTestSite(t)
	s.store("lost", "far")
	s.grid.Cluster("lost").Host("far").Metrics = nil
	s.get("/api/v1/search?q=far+requests").has("results.*.state", `["unreachable"]`)
}
