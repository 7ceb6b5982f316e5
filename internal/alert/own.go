package alert

import (
	"math"
	"strings"

	prom "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	tendEvery = 15
	// A trouble of gmetad's must last for troubleFor, and stay away for troubleHold, which also spans a restart.
	troubleFor  = 5 * minute
	troubleHold = 2 * minute
	// maxMessages is how many of one part's troubles an alert spells out.
	maxMessages = 3

	clocksEvery = 2 * minute
	clockSeries = "ganglion_clock_offset_seconds"
	leastOffset = 5
	partLabel   = "part"
)

// tend looks at what is neither a verdict nor a rule: gmetad's own troubles, operators' notes and the clocks.
func (e *Engine) tend(grid *model.Grid, now int64) {
	var troubles []model.Trouble
	var events func(cluster, host string) []Change
	if e.options.Troubles != nil {
		troubles = e.options.Troubles()
	}
	if e.options.Events != nil {
		events = e.options.Events(grid, now-eventsFor, now)
	}
	e.mu.Lock()
	e.events = events
	e.raiseTroubles(troubles, now)
	e.settle(now)
	var watched map[health.HostName]bool
	if isDue(&e.clocked, clocksEvery, now) {
		watched = e.ledger.clocksAlertedOn()
	}
	e.mu.Unlock()
	if watched != nil && e.options.Record != nil {
		e.options.Record("clocks", now, clocksEvery, clockOffsets(grid, watched, e.options.FoldHostCase))
	}
}

func (l *ledger) clocksAlertedOn() map[health.HostName]bool {
	hosts := map[health.HostName]bool{}
	for _, r := range l.active {
		if strings.Contains(r.Cause.Expr, clockSeries) {
			hosts[health.HostName{Cluster: r.Cluster(), Host: r.Host()}] = true
		}
	}
	return hosts
}

// raiseTroubles keeps an alert for each part of gmetad that is in trouble.
func (e *Engine) raiseTroubles(troubles []model.Trouble, now int64) {
	if !e.native(rule.Trouble) {
		return
	}
	messages := map[string][]string{}
	for _, t := range troubles {
		// What is wrong with a sender's metric is no fault of the monitoring.
		if t.Part != "senders" && len(messages[t.Part]) < maxMessages {
			messages[t.Part] = append(messages[t.Part], t.Message)
		}
	}
	l := e.ledger
	for part, messages := range messages {
		r := l.byOwner[rule.Trouble][part]
		if r == nil {
			if r = l.open(rule.Trouble, part, map[string]string{NameLabel: rule.Trouble, partLabel: part, SeverityLabel: Warning}, now); r == nil {
				continue
			}
			r.Cause.Kind, r.Hold = ByGmetad, troubleHold
		}
		if text := strings.Join(messages, " "); text != r.Annotations[Description] {
			r.Annotations = map[string]string{Summary: "gmetad has trouble with its " + part, Description: text, Advice: "Open gmetad's status page, and read its log."}
			l.reword(r)
		}
		l.persist(r, now-r.Since >= troubleFor, now)
	}
	for part, r := range l.byOwner[rule.Trouble] {
		if messages[part] == nil {
			l.lapse(r, Recovered, now)
		}
	}
}

// clockOffsets says how far ahead of ours are the clocks of the hosts that send
// sys_clock, and that of each gmond that is polled. One that is about right is left out, to
// spare a series for each host, unless an alert is waiting to hear that.
func clockOffsets(grid *model.Grid, watched map[health.HostName]bool, foldHostCase bool) (offsets promql.Vector) {
	add := func(seconds float64, cluster, host string) {
		if math.Abs(seconds) >= leastOffset || watched[health.HostName{Cluster: cluster, Host: host}] {
			series := labels.FromStrings(prom.MetricNameLabel, clockSeries, ClusterLabel, cluster, HostLabel, host)
			offsets = append(offsets, promql.Sample{Metric: series.WithoutEmpty(), F: seconds})
		}
	}
	for _, cluster := range grid.Clusters {
		if !cluster.Reachable {
			continue
		}
		var newest model.HostPoll
		for _, host := range cluster.Hosts {
			if host.Poll.Time > newest.Time {
				newest = host.Poll
			}
			clock, sent := host.Metric("sys_clock")
			if !sent || !host.Up || clock.Stale {
				continue
			}
			if theirs, ok := clock.Number(); ok {
				add(theirs-float64(clock.Updated), cluster.Name, export.HostLabel(host.Name, foldHostCase))
			}
		}
		if !cluster.Relayed && newest.LocalTime != 0 {
			add(float64(newest.LocalTime-newest.Time), cluster.Name, "")
		}
	}
	return offsets
}
