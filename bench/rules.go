//go:build linux

package main

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	rulesCPU = "CPU a minute for the rules"
	// rulesPeriod is the longest interval of a built-in group, so each runs a whole number of times in it.
	rulesPeriod = 2 * time.Minute
	vitalsStep  = 60
)

// vital is a metric that a built-in rule reads. Every so many hosts have the odd value.
type vital struct {
	name       string
	usual, odd int64
	every      int
}

// vitals are those of a site in which one disk in a hundred is nearly full, one in ten
// is full enough for its trend to be looked at, and one host in twenty has had an OOM kill.
var vitals = []vital{
	{"fs_used_pct;mount=/", 40, 96, 100}, {"fs_used_pct;mount=/scratch", 60, 88, 10}, {"part_max_used", 60, 88, 10},
	{"fs_inodes_used_pct;mount=/", 5, 5, 1}, {"fs_inodes_used_pct;mount=/scratch", 9, 9, 1},
	{"fs_gone_read_only;mount=/", 0, 0, 1}, {"fs_gone_read_only;mount=/scratch", 0, 0, 1},
	{"swap_total", 8 << 20, 8 << 20, 1}, {"swap_free", 8 << 20, 8 << 20, 1},
	{"mem_oom_kills", 0, 3, 20}, {"mem_major_faults", 2, 2, 1}, {"mem_stalled_pct", 0, 0, 1},
	{"ib_link_up;port=mlx5_0_port1", 1, 1, 1}, {"ib_link_errors;port=mlx5_0_port1", 0, 0, 1}, {"temperature_margin;chip=coretemp.0", 30, 30, 1},
}

func (v vital) on(host int) int64 {
	if host%v.every == 0 {
		return v.odd
	}
	return v.usual
}

// evaluateRules gives each program an hour of the vitals, and enough of the future that
// nothing need be taken in while it is measured. Prometheus then does nothing but evaluate,
// and is even spared storing ALERTS, which it takes to be out of order.
// Ours also judges health and more, so a second gmetad with the rules off is taken from it.
func evaluateRules(s shape) step {
	return func(r *run) {
		const ahead = 20 * 60
		hour := stretch{first: recently() - 3600, step: vitalsStep, count: (3600 + ahead) / vitalsStep}
		for host := range s.hosts {
			hour.hosts = append(hour.hosts, hostName(host))
		}
		for _, v := range vitals {
			hour.columns = append(hour.columns, columnOf(v.name, false))
		}
		hour.value = func(host, column, _ int) row.Value { return row.Plain(vitals[column].on(host), 0) }
		disks, idleDisk := r.load(past{hour}, ours, prometheusName), r.machineDisk()
		testbed.Run(r, testbed.Tool(r, "cp", "-a", stateDir(disks[ours]), idleDisk.path))

		// One poll fills the snapshot, and the next comes long after the end.
		settings := fmt.Sprintf("data_source %q 3600 %s\nwrite_rrds off\n", clusterName(0), testbed.ServeXML(r, s.withVitals))
		ruling := testbed.StartGmetad(r, ourMaker, disks[ours].path, settings)
		idle := testbed.StartGmetad(r, ourMaker, idleDisk.path, settings+"alert_rules_off "+r.builtInNames())
		peer := disks.peer(r, prometheusName, fmt.Sprintf("rule_files: [%q]", testbed.WriteFile(r, "rules.yml", rule.BuiltInText)))
		time.Sleep(time.Minute) // for the alerts to be raised

		read := func() (ourCost, peerCost float64) {
			return r.cpuSeconds(ruling.Process) - r.cpuSeconds(idle.Process), r.cpuSeconds(peer.Process)
		}
		ourStart, peerStart := read()
		span := time.Duration(sized(2, 1)) * rulesPeriod
		time.Sleep(span)
		ourEnd, peerEnd := read()

		nearlyFull := float64((s.hosts + 99) / 100)
		var answer struct{ Data struct{ Alerts []struct{} } }
		if r.getJSON(peer.url+"/api/v1/alerts", &answer); float64(len(answer.Data.Alerts)) != nearlyFull {
			r.Fatalf("Prometheus raised %d alerts and not %v", len(answer.Data.Alerts), nearlyFull)
		}
		if raised, failed := r.stat(ruling, "alerts_pending")+r.stat(ruling, "alerts_firing"), r.stat(ruling, "alert_rule_failures"); raised != nearlyFull || failed > 0 {
			r.Fatalf("gmetad raised %v alerts and not %v, and %v evaluations failed", raised, nearlyFull, failed)
		}
		r.note(rulesCPU, ours, seconds, max(ourEnd-ourStart, 0)/span.Minutes())
		r.note(rulesCPU, prometheusName, seconds, (peerEnd-peerStart)/span.Minutes())
		r.row(rulesCPU).want(2, prometheusName)
	}
}

func (r *run) builtInNames() string {
	set, err := rule.Load(nil, nil)
	r.check(err)
	var names []string
	for _, group := range set.Groups {
		for _, builtIn := range group.Rules {
			names = append(names, builtIn.Name)
		}
	}
	return strings.Join(names, " ")
}

// withVitals is a poll of hosts that send the vitals besides their other metrics.
func (s shape) withVitals() string {
	var document bytes.Buffer
	t, catalog, w := time.Now().Unix(), gxml.NewCatalog(gxml.Gmond), gxml.NewWriter(&document, gxml.Gmond)
	others := slices.DeleteFunc(s.metricsAt(t), func(m metric) bool {
		return slices.ContainsFunc(vitals, func(v vital) bool { return v.name == m.Name })
	})
	var described []*model.Descriptor
	for _, v := range vitals {
		described = append(described, catalog.Describe(model.Descriptor{Name: v.name, Type: "double", Slope: model.SlopeBoth, TMax: 2 * vitalsStep}))
	}
	w.Begin()
	w.OpenCluster(&model.Cluster{Name: clusterName(0), LocalTime: t})
	for host := range s.hosts {
		w.OpenHost(&model.Host{Name: hostName(host), IP: hostIP(host), Reported: t, Heard: t, Started: 1_700_000_000, TMax: 20}, t)
		for i, m := range others {
			w.MetricBytes(m.Descriptor, m.appendText(nil, host, i, t), 0)
		}
		for i, v := range vitals {
			w.Metric(described[i], strconv.FormatInt(v.on(host), 10), 0)
		}
		w.CloseHost()
		_ = w.Spill() // A buffer never fails.
	}
	w.CloseCluster()
	_ = w.End()
	return document.String()
}
