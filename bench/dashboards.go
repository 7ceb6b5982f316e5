//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
)

// panel is one query of a dashboard. GAUGE, COUNTER and HOST in it stand for names.
type panel struct {
	name, expr string
	instant    bool
}

// recentDashboards asks what Grafana would of the last hour, at a step of a minute.
func recentDashboards(s shape) step {
	return askDashboards(s, 3600, 60, 1, []panel{
		{name: "One host's gauge", expr: `GAUGE{host="HOST"}`},
		{name: "One host's rate", expr: `rate(COUNTER{host="HOST"}[5m])`},
		{name: "The sum of a gauge", expr: `sum by (cluster) (GAUGE)`},
		{name: "The sum of rates", expr: `sum by (cluster) (rate(COUNTER[5m]))`},
		{name: "The ten highest peaks", expr: `topk(10, max_over_time(GAUGE[1m]))`},
		{name: "Hosts over a threshold, now", expr: `count(GAUGE > 8)`, instant: true},
		{name: "A table of all hosts, now", expr: `GAUGE`, instant: true},
	})
}

// monthDashboards asks at a step of an hour. Grafana's $__rate_interval is then an hour and a poll.
func monthDashboards(s shape) step {
	return askDashboards(s, int64(sized(30, 3))*day, 3600, 5, []panel{
		{name: "The sum of a gauge", expr: `sum by (cluster) (GAUGE)`},
		{name: "The mean of a gauge", expr: `avg by (cluster) (avg_over_time(GAUGE[1h]))`},
		{name: "The ten highest peaks", expr: `topk(10, max_over_time(GAUGE[1h]))`},
		{name: "The sum of rates", expr: `sum by (cluster) (rate(COUNTER[1h]))`},
		{name: "The sum of rates, by $__rate_interval", expr: `sum by (cluster) (rate(COUNTER[1h15s]))`},
		{name: "One host's mean", expr: `avg_over_time(GAUGE{host="HOST"}[1h])`},
	})
}

// askDashboards gives both programs the same samples, and wants the same answers so many times faster.
func askDashboards(s shape, span, step int64, factor float64, panels []panel) step {
	return func(r *run) {
		end, metrics := recently(), s.metricsAt(0)
		counter := metrics[slices.IndexFunc(metrics, func(m metric) bool { return m.Slope.IsRate() })].Name
		disks := r.load(past{
			s.stretch(0, s.hosts, end-span-600, end-60, pollStep, askedMetric, counter),
			s.stretch(0, s.hosts, end-60, end, pollStep), // Every other series is there to be passed over.
		}, ours, prometheusName)
		r.awaitTurn()

		names := strings.NewReplacer("GAUGE", "ganglia_"+askedMetric, "COUNTER", "ganglia_"+counter, "HOST", hostName(1))
		totals := map[string]float64{}
		ask := func(r *run, program, api string) {
			for _, p := range panels {
				call := fmt.Sprintf("query_range?start=%d&end=%d&step=%d", (end-span)/step*step+step, end/step*step, step)
				if p.instant {
					call = fmt.Sprint("query?time=", end)
				}
				total := r.totalOf(r.timeAll(p.name, program, api+"/api/v1/"+call+"&query="+url.QueryEscape(names.Replace(p.expr)))[0])
				if earlier, asked := totals[p.name]; total == 0 || asked && math.Abs(total-earlier) > total*1e-7 {
					r.Fatalf("the values of %s add up to %v from %s, and to %v from ours", p.expr, total, program, earlier)
				}
				totals[p.name] = total
			}
		}
		r.part(ours, func(r *run) {
			g := disks.gmetad(r, s, "")
			ask(r, ours, "http://"+g.HTTP+"/prometheus")
			r.note(peakMemory, ours, byteCount, r.peakBytes(g.Process))
		})
		r.part(prometheusName, func(r *run) {
			peer := disks.peer(r, prometheusName, "")
			ask(r, prometheusName, peer.url)
			r.note(peakMemory, prometheusName, byteCount, r.peakBytes(peer.Process))
		})
		for _, p := range panels {
			r.row(p.name).want(factor, prometheusName)
		}
	}
}

// totalOf adds up every value in an answer.
func (r *run) totalOf(body []byte) (total float64) {
	var answer struct {
		Data struct {
			Result []struct {
				Value  *[2]any
				Values []*[2]any
			}
		}
	}
	r.check(json.Unmarshal(body, &answer))
	for _, series := range answer.Data.Result {
		for _, point := range append(series.Values, series.Value) {
			if point != nil {
				total += r.number(fmt.Sprint(point[1]))
			}
		}
	}
	return total
}
