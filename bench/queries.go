//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/internal/units"
)

const (
	allHostsDay  = "One metric of all hosts for a day"
	oneHostMonth = "One host's 50 metrics for a month"
	byPromQL     = "; ours asked in PromQL too"

	askedMetric = "load_one"
	// browserConnections is how many graphs a page asks for at once.
	browserConnections = 6
)

// readHistory times two questions. No machine could load a month of every series in
// minutes, so each store has all that is asked for, every host in every day, and every series in the last minute.
func readHistory(s shape) step {
	return func(r *run) {
		end := recently()
		monthAgo, dayAgo, minuteAgo := end-int64(sized(30, 2))*day, end-day, end-60
		disks := r.load(past{
			s.stretch(0, 1, monthAgo, end, pollStep),
			s.stretch(1, s.hosts-1, monthAgo, dayAgo, day, askedMetric),
			s.stretch(1, s.hosts-1, dayAgo, minuteAgo, pollStep, askedMetric),
			s.stretch(1, s.hosts-1, minuteAgo, end, pollStep),
		}, ours, prometheusName, victoriaName)
		r.awaitTurn()

		q := questions{shape: s, monthAgo: monthAgo, end: end}
		r.part(ours, func(r *run) {
			g := disks.gmetad(r, s, "")
			q.askFrontend(r, g)
			r.part("PromQL", func(r *run) { q.askPromQL(r, ours, byPromQL, "http://"+g.HTTP+"/prometheus") })
		})
		for _, peer := range currentPeers {
			r.part(peer, func(r *run) { q.askPromQL(r, peer, "", disks.peer(r, peer, "").url) })
		}
		for _, name := range []string{allHostsDay, oneHostMonth} {
			r.row(name).want(2, currentPeers...)
			r.variant(name, byPromQL)
		}
	}
}

// questions are put to our frontend as its pages do, and then to each Prometheus API for the same rows.
type questions struct {
	shape
	monthAgo, end      int64
	dayStep, monthStep int64
}

func (q *questions) askFrontend(r *run, g *testbed.Gmetad) {
	metrics := q.metricsAt(0)
	var matrix struct {
		Start, Step int64
		Values      [][]*float64
	}
	body := r.timeAll(allHostsDay, ours, apiURL(g, fmt.Sprintf("matrix?c=%s&m=%s&start=%d&end=%d", clusterName(0), askedMetric, q.end-day, q.end)))[0]
	r.check(json.Unmarshal(body, &matrix))
	if q.dayStep = matrix.Step; len(matrix.Values) != q.hosts {
		r.Fatalf("the matrix has %d hosts", len(matrix.Values))
	}
	index := slices.IndexFunc(metrics, func(m metric) bool { return m.Name == askedMetric })
	for host, values := range matrix.Values {
		r.checkRows(values, matrix.Start, matrix.Step, host, index, metrics[index])
	}

	var urls []string
	for _, m := range metrics {
		urls = append(urls, apiURL(g, fmt.Sprintf("graph?c=%s&h=%s&m=%s&start=%d&end=%d", clusterName(0), hostName(0), m.Name, q.monthAgo, q.end)))
	}
	for i, body := range r.timeAll(oneHostMonth, ours, urls...) {
		var graph struct {
			Start, Step int64
			Series      []struct{ Values []*float64 }
		}
		if r.check(json.Unmarshal(body, &graph)); len(graph.Series) != 1 {
			r.Fatalf("%s has %d series", urls[i], len(graph.Series))
		}
		q.monthStep = graph.Step
		_, factor := units.Parse(units.OfHistory(metrics[i].Descriptor)).Natural()
		for _, value := range graph.Series[0].Values {
			if value != nil {
				*value /= factor // A graph has bytes where the sender has KB.
			}
		}
		r.checkRows(graph.Series[0].Values, graph.Start, graph.Step, 0, i, metrics[i])
	}
}

// checkRows fails if a row is missing, but at the ends, or if the middle one is not the mean of what was loaded.
func (r *run) checkRows(rows []*float64, start, step int64, host, index int, m metric) {
	if len(rows) < 10 || slices.Contains(rows[1:len(rows)-1], nil) {
		r.Fatalf("%s of %s has gaps in its %d rows", m.Name, hostName(host), len(rows))
	}
	from, mean := start+int64(len(rows)/2)*step, 0.0
	for t := from + pollStep; t <= from+step; t += pollStep {
		mean += m.value(host, index, t) * pollStep / float64(step)
	}
	if m.Slope.IsRate() {
		mean = (m.value(host, index, from+step) - m.value(host, index, from)) / float64(step)
	}
	if got := *rows[len(rows)/2]; math.Abs(got-mean) > mean/1000 {
		r.Fatalf("%s of %s is %v after %d, but its samples give %v", m.Name, hostName(host), got, from, mean)
	}
}

// askPromQL also has the store count the samples that it was asked about. VictoriaMetrics may not answer from its cache of results.
func (q *questions) askPromQL(r *run, program, variant, api string) {
	if q.dayStep == 0 || q.monthStep == 0 {
		r.Fatal("our frontend gave no step to ask for")
	}
	rows := func(function, selector string, start, step int64) string {
		query := fmt.Sprintf("%s(%s[%ds])", function, selector, step)
		return fmt.Sprintf("%s/api/v1/query_range?nocache=1&start=%d&end=%d&step=%d&query=%s", api, (start/step+1)*step, q.end, step, url.QueryEscape(query))
	}
	counted := func(selector string, after int64, series int) {
		r.expect(api, fmt.Sprintf("sum(count_over_time(%s[%ds]))", selector, q.end-after-1), q.end, float64(int64(series)*(q.end-after)/pollStep))
	}
	counted("ganglia_"+askedMetric, q.end-day, q.hosts)
	r.checkSeries(r.timeAll(allHostsDay+variant, program, rows("avg_over_time", "ganglia_"+askedMetric, q.end-day, q.dayStep)), q.hosts)

	var urls []string
	for _, m := range q.metricsAt(0) {
		function, selector := "avg_over_time", fmt.Sprintf("ganglia_%s{host=%q}", m.Name, hostName(0))
		if m.Slope.IsRate() {
			function = "rate"
		}
		counted(selector, q.monthAgo, 1)
		urls = append(urls, rows(function, selector, q.monthAgo, q.monthStep))
	}
	r.checkSeries(r.timeAll(oneHostMonth+variant, program, urls...), 1)
}

func (r *run) checkSeries(answers [][]byte, series int) {
	for _, body := range answers {
		var answer struct{ Data struct{ Result []struct{} } }
		if r.check(json.Unmarshal(body, &answer)); len(answer.Data.Result) != series {
			r.Fatalf("an answer has %d series, not %d: %.200s", len(answer.Data.Result), series, body)
		}
	}
}

// timeAll notes how long it takes to get all the answers, and returns them.
func (r *run) timeAll(name, program string, urls ...string) [][]byte {
	answers := make([][]byte, len(urls))
	r.time(name, program, func() {
		var asking errgroup.Group
		asking.SetLimit(browserConnections)
		for i, url := range urls {
			asking.Go(func() (err error) {
				answers[i], err = fetch(url)
				return err
			})
		}
		r.check(asking.Wait())
	})
	return answers
}
