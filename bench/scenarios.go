//go:build linux

package main

// company says what else runs during a scenario. Those that mostly wait for the
// next poll share the machine, since CPU time is counted by process.
type company int

const (
	throughout company = iota // beside everything
	atFirst                   // beside each other, before the next kind
	alone                     // one at a time, as they measure elapsed time
)

// scenario is one section of the report. Neighbours with one name share it.
type scenario struct {
	name, title string
	company     company
	optional    bool
	run         func(*run)
}

func scenarios() []scenario {
	small := shape{clusters: 1, hosts: 10, metrics: 50}
	medium := shape{clusters: 1, hosts: 2000, metrics: 50}
	large := shape{clusters: 1, hosts: 20_000, metrics: 50}
	million := shape{clusters: 10, hosts: 2000, metrics: 50}
	deep := shape{clusters: 1, hosts: 50, metrics: 20_000}
	scattered := shape{clusters: 200, hosts: 2, metrics: 50}
	modest := shape{clusters: 1, hosts: 200, metrics: 50}
	churning := shape{clusters: 1, hosts: 200, metrics: 50, churn: 10}

	// Ours is steady once its writer has been round every file, which takes up to 40
	// polls. Stock does the same work at every poll, and a great deal of it.
	long := func(s shape, a archives, existing bool) load { return load{s, a, existing, 40, 12} }
	brief := func(s shape, a archives, existing bool) load { return load{s, a, existing, 4, 8} }

	return []scenario{
		{name: "gmetad", title: "Polling and storing 2,000 hosts × 50 metrics", company: throughout,
			run: ingest(long(medium, hourArchives, planted), ourGmetad, prometheus, victoriaMetrics).then(gmetadTargets)},
		{name: "gmetad", company: atFirst, run: ingest(brief(medium, hourArchives, planted), stockGmetad, stockWithRRDCached)},
		{name: "archives", title: "A new cluster of 200 hosts × 50 metrics, with the default archives", company: throughout,
			run: ingest(long(modest, defaultArchives, bare), ourGmetad)},
		{name: "archives", company: atFirst, run: ingest(brief(modest, defaultArchives, bare), stockGmetad)},
		{name: "sources", title: "Polling 200 sources of 2 hosts", company: throughout, run: ingest(long(scattered, hourArchives, planted), ourGmetad)},
		{name: "sources", company: atFirst, run: ingest(brief(scattered, hourArchives, planted), stockGmetad)},
		{name: "churn", title: "Polling 200 hosts that rename 10 of 50 metrics each minute", company: throughout,
			run: ingest(long(churning, hourArchives, planted), ourGmetad)},
		{name: "churn", company: atFirst, run: ingest(brief(churning, hourArchives, planted), stockGmetad)},
		{name: "idle", title: "An idle agent on its default configuration", company: atFirst, run: idleAgents},
		{name: "floor", title: "The kernel's share of polling and storing 2,000 hosts × 50 metrics", company: alone, run: kernelFloor(medium)},
		{name: "gmond", title: "A gmond that hears 2,000 hosts × 50 metrics", company: alone,
			run: collect(medium, ourMaker, stockMaker).then(gmondTargets)},
		{name: "poll", title: "Polling a real gmond of 2,000 hosts × 50 metrics, with no RRD files", company: alone, run: pollGmonds(medium)},
		{name: "gmetric", title: "Sending with gmetric", company: alone, run: sendMetrics},
		{name: "10", title: "Every interface at 10 hosts × 50 metrics", company: alone, run: interfaces(small, dayArchives, withPHP)},
		{name: "2000", title: "Every interface at 2,000 hosts × 50 metrics", company: alone,
			run: interfaces(medium, dayArchives, withPHP).then(frontendTargets)},
		{name: "health", title: "Health over a year of transitions", company: alone, run: healthYear},

		{name: "cached", title: "As gmetad, with the RRD files kept in the page cache", company: throughout, optional: true,
			run: ingest(long(medium, hourArchives, planted), ourCachedGmetad, prometheus, victoriaMetrics).then(gmetadTargets)},
		{name: "cached", company: atFirst, optional: true, run: ingest(brief(medium, hourArchives, planted), stockGmetad)},
		{name: "million", title: "Polling and storing 10 clusters × 2,000 hosts × 50 metrics", company: throughout, optional: true,
			run: ingest(long(million, hourArchives, planted), ourGmetad)},
		{name: "remote", title: "Sending 10 clusters × 2,000 hosts × 50 metrics to a remote store", company: alone, optional: true,
			run: ingest(brief(million, hourArchives, bare), ourGmetadToRemote)},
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

func gmetadTargets(r *run) {
	for _, name := range []string{steadyCPU, wholeCPU} {
		r.row(name).want(25, stock).want(1, prometheusName)
	}
	r.row(peakMemory).want(1, stock).want(1, prometheusName).want(1, victoriaName)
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
