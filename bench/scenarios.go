//go:build linux

package main

import "cmp"

// company says what else runs during a scenario. Those that mostly wait for the
// next poll share the machine, since CPU time is counted by process.
type company int

const (
	throughout   company = iota // beside everything
	atFirst                     // beside each other, before the next kind
	afterLoading                // as atFirst until they call awaitTurn, and then alone
	alone                       // one at a time, as they measure elapsed time
)

// scenario is one section of the report. Neighbours with one name share it.
type scenario struct {
	name, title string
	company     company
	optional    bool
	run         func(*run)
}

func scenarios() []scenario {
	grid := func(clusters, hosts, metrics int) shape {
		return shape{clusters: sized(clusters, min(clusters, 3)), hosts: sized(hosts, min(hosts, 20)), metrics: sized(metrics, 50)}
	}
	small, modest, medium, large := grid(1, 10, 50), grid(1, 200, 50), grid(1, 2000, 50), grid(1, 20_000, 50)
	million, sevenMillion := grid(10, 2000, 50), grid(70, 2000, 50)
	deep, scattered, churning := grid(1, 50, 20_000), grid(200, 2, 50), modest
	churning.churn = 10

	// Ours is steady once its writer has been round every RRD file, which takes up to 40
	// polls. Stock does the same work at every poll, and a great deal of it.
	polls := func(warm, steady int) func(load) load {
		return func(l load) load {
			l.archives, l.warmPolls, l.steadyPolls = cmp.Or(l.archives, hourArchives), sized(warm, 1), sized(steady, 2)
			return l
		}
	}
	long, brief := polls(40, 12), polls(4, 8)
	newCluster := load{shape: modest, archives: defaultArchives, newTree: true, ownDevice: true}
	manySources, renaming := load{shape: scattered, ownDevice: true}, load{shape: churning, ownDevice: true}

	return []scenario{
		{name: "gmetad", title: "Polling and storing 2,000 hosts × 50 metrics", company: throughout,
			run: ingest(long(load{shape: medium}), ourGmetad, ourGmetadWithoutRRDs, prometheus, victoriaMetrics).
				beside("link", linkedCollector(long(load{shape: medium}))).then(gmetadTargets)},
		{name: "gmetad", company: atFirst, run: ingest(brief(load{shape: medium}), stockGmetad, stockWithRRDCached)},
		{name: "disk", title: "Disk space for real values", company: throughout, run: diskSpace},
		{name: "history", title: "Reading the history of 2,000 hosts × 50 metrics", company: afterLoading, run: readHistory(medium)},
		{name: "history-20000", title: "Reading the history of 20,000 hosts × 50 metrics", company: afterLoading, run: readHistory(large)},
		{name: "rules", title: "The built-in rules at 20,000 hosts", company: throughout, run: evaluateRules(large)},
		{name: "dashboards", title: "Dashboards' queries over an hour of 2,000 hosts", company: afterLoading, run: recentDashboards(medium)},
		{name: "dashboards-20000", title: "Dashboards' queries over an hour of 20,000 hosts", company: afterLoading, run: recentDashboards(large)},
		{name: "dashboards-month", title: "Dashboards' queries over 30 days of 50 hosts", company: afterLoading, run: monthDashboards(grid(1, 50, 50))},
		{name: "archives", title: "A new cluster of 200 hosts × 50 metrics, with the default archives", company: throughout,
			run: ingest(long(newCluster), ourGmetad)},
		{name: "archives", company: atFirst, run: ingest(brief(newCluster), stockGmetad)},
		{name: "sources", title: "Polling 200 sources of 2 hosts", company: throughout, run: ingest(long(manySources), ourGmetad)},
		{name: "sources", company: atFirst, run: ingest(brief(manySources), stockGmetad)},
		{name: "churn", title: "Polling 200 hosts that rename 10 of 50 metrics each minute", company: throughout, run: ingest(long(renaming), ourGmetad)},
		{name: "churn", company: atFirst, run: ingest(brief(renaming), stockGmetad)},
		{name: "link", title: "10,000 linked agents, or scraped targets, of 50 metrics", company: atFirst, run: linkedAgents(grid(1, 10_000, 50))},
		{name: "idle", title: "An idle agent on its default configuration", company: atFirst, run: idleAgents},
		{name: "gmond", title: "A gmond that hears 2,000 hosts × 50 metrics", company: alone,
			run: collect(medium, ourMaker, stockMaker).then(gmondTargets)},
		{name: "poll", title: "Polling a real gmond of 2,000 hosts × 50 metrics, with no RRD files", company: alone, run: pollGmonds(medium)},
		{name: "gmetric", title: "Sending with gmetric", company: alone, run: sendMetrics},
		{name: "2000", title: "Every interface at 2,000 hosts × 50 metrics", company: alone,
			run: interfaces(medium, dayArchives, withPHP).then(frontendTargets)},
		{name: "health", title: "Health over a year of transitions", company: alone, run: healthYear},
		{name: "7000000", title: "Polling and storing 70 clusters × 2,000 hosts × 50 metrics", company: alone,
			run: ingest(brief(load{shape: sevenMillion, unpacked: true}), ourGmetadWithoutRRDs).then(capacityTargets)},

		{name: "floor", title: "The kernel's share of polling 2,000 hosts × 50 metrics into RRD files", company: alone, optional: true, run: kernelFloor(medium)},
		{name: "million", title: "Polling and storing 10 clusters × 2,000 hosts × 50 metrics", company: throughout, optional: true,
			run: ingest(long(load{shape: million}), ourGmetad)},
		{name: "remote", title: "Sending 10 clusters × 2,000 hosts × 50 metrics to a remote store", company: alone, optional: true,
			run: ingest(brief(load{shape: million}), ourGmetadToRemote)},
		{name: "10", title: "Every interface at 10 hosts × 50 metrics", company: alone, optional: true, run: interfaces(small, dayArchives, withPHP)},
		{name: "20000", title: "Every interface at 20,000 hosts × 50 metrics", company: alone, optional: true,
			run: interfaces(large, hourArchives, withoutPHP)},
		{name: "deep", title: "Every interface at 50 hosts × 20,000 metrics", company: alone, optional: true,
			run: interfaces(deep, hourArchives, withoutPHP)},
		{name: "gmond-20000", title: "A gmond that hears 20,000 hosts × 50 metrics", company: alone, optional: true, run: collect(large, ourMaker)},
		{name: "gmond-deep", title: "A gmond that hears 50 hosts × 20,000 metrics", company: alone, optional: true, run: collect(deep, ourMaker)},
	}
}

// step is a scenario's work.
type step func(*run)

func (s step) then(next step) step {
	return func(r *run) { s(r); next(r) }
}

// currentPeers are those of which ours is held to the best.
var currentPeers = []string{prometheusName, victoriaName}

func gmetadTargets(r *run) {
	for _, name := range []string{steadyCPU, wholeCPU} {
		r.row(name).want(25, stock)
		r.variant(name, withoutRRDs).want(3, currentPeers...)
	}
	r.variant(steadyCPU, fromCollector).want(5, currentPeers...)
	r.row(wholeCPU).want(1, currentPeers...)
	r.row(peakMemory).want(1, stock).want(2, currentPeers...)
	r.variant(peakMemory, withoutRRDs).want(2, currentPeers...)
	for _, name := range []string{steadyWritten, wholeWritten} {
		r.variant(name, withoutRRDs).want(2, victoriaName)
	}
	for _, name := range []string{steadyRead, shutdown, missedPolls, cleanStart, crashStart} {
		r.variant(name, withoutRRDs)
	}
}

func capacityTargets(r *run) {
	r.row(peakMemory + withoutRRDs).wantAtMost(2e9)
	r.row(shutdown + withoutRRDs).wantAtMost(2)
	r.row(cleanStart + withoutRRDs).wantAtMost(10)
	r.row(crashStart + withoutRRDs).wantAtMost(10)
}

func gmondTargets(r *run) {
	r.row(dumpCPU).want(20, stock)
	r.row(peakMemory).want(30, stock)
	r.row(cycleCPU).want(3.5, stock)
	r.row(packetsLost).wantAtMost(0)
}

func frontendTargets(r *run) {
	r.row(clusterPage).wantAtMost(1)
	r.row(matrixHour).wantAtMost(0.150)
	r.row(matrixDay).wantAtMost(0.150)
	r.row(reportPNG).want(5, stock)
}
