package aggregate

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
)

func oneSource(settings *Settings, _ *Options) { settings.Sources = settings.Sources[:1] }

func shown(value float64, known bool) string {
	if !known {
		return "?"
	}
	return fmt.Sprintf("%.6g", value)
}

func (s *scene) reading(host, metric string) string {
	return shown(s.Grid().Cluster("c").Host(host).Reading(metric))
}

func (s *scene) total(metric string) string {
	sum, found := s.Grid().Summary.Metric(metric)
	if !found {
		return "?"
	}
	value, hosts := sum.History()
	return shown(value, hosts > 0)
}

func (s *scene) wantTrouble(parts ...string) {
	s.Helper()
	troubles := s.Troubles()
	for _, part := range parts {
		if len(troubles) != 1 || !strings.Contains(troubles[0].Message, part) {
			s.Errorf("the troubles are %v, want one with %q", troubles, part)
		}
	}
	if len(parts) == 0 && len(troubles) > 0 {
		s.Errorf("the troubles are %v, want none", troubles)
	}
}

// rows returns a series' history for the polls from the first to the last.
func rows(t *testing.T, tree *history.Store, series model.Series, first, last int64) (text string) {
	t.Helper()
	window := model.Window{Start: t0 + 15*(first-1), End: t0 + 15*last - 1}
	if err := tree.Fetch(t.Context(), []model.Series{series}, window, func(_ int, r model.Rows) { text = fmt.Sprintf("%.6g", r.Values) }); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(strings.Trim(text, "[]"), "NaN", "?")
}

func everywhere(metric string) []model.Series {
	return []model.Series{{Cluster: "c", Host: "n1", Metric: metric}, {Cluster: "c", Metric: metric}, {Metric: metric}}
}

func TestAValueThatHasStoppedIsUnknownButStaysListed(t *testing.T) {
	s, tree := newStoringScene(t, func() int64 { return t0 + 1000 })
	for i, age := range []int{0, 0, 15, 30, 45, 0, 0} {
		tn := fmt.Sprint(" TMAX=5 TN=", age)
		s.poll("a", int64(15*i), hostXML("n1", fmt.Sprint("m=", 1+i/5, tn), "cores=8 SLOPE=zero TMAX=5 TN=9000", "os=Linux TYPE=string TMAX=5 TN="+fmt.Sprint(9000+15*i)))
		if i == 4 {
			s.wantHosts("n1 m=1 cores=8 os=Linux")
			s.wantRecorded("60 c/n1/cores=8", "60 c/*/cores=8:1", "60 /*/cores=8:1")
		}
	}
	for _, series := range everywhere("m") {
		if got := rows(t, tree, series, 1, 6); got != "1 1 ? ? 2 2" {
			t.Errorf("%v has %s", series, got)
		}
	}
}

// follow polls a sender of m that sends at the given times, and returns the times at which it turns stale or fresh.
func (s *scene) follow(metric string, from, to int64, sends ...int64) (turns []int64) {
	stale := false
	for at := from; at <= to; at += 15 {
		for len(sends) > 1 && sends[1] <= at {
			sends = sends[1:]
		}
		s.poll("a", at, hostXML("n1", fmt.Sprint(metric, " TN=", at-sends[0])))
		if m, _ := s.Grid().Cluster("c").Host("n1").Metric("m"); m.Stale != stale {
			turns, stale = append(turns, at), m.Stale
		}
	}
	return turns
}

func TestASendersRhythmIsBelievedButNotItsOutages(t *testing.T) {
	for name, c := range map[string]struct {
		metric string
		sends  []int64
		want   string
	}{
		"hourly, and then never": {"m=1", []int64{0, 3600, 7200, 10800}, "[255 3600 18375]"},
		"hourly, missing one":    {"m=1", []int64{0, 3600, 7200, 14400, 18000}, "[255 3600]"},
		"prompt, with an outage": {"m=1", []int64{0, 30, 60, 3600}, "[315 3600 3855]"},
		"once, and then prompt":  {"m=1", []int64{0, 9000, 9030}, "[255 9000 9285]"},
		"text that is repeated":  {"m=OK TYPE=string", []int64{0, 60, 120}, "[375]"},
		"text that is not":       {"m=OK TYPE=string", []int64{0, 60}, "[]"},
	} {
		if got := fmt.Sprint(newScene(t, oneSource).follow(c.metric, 0, 20000, c.sends...)); got != c.want {
			t.Errorf("%s: it turns at %s, want %s", name, got, c.want)
		}
	}
}

func TestARhythmOutlastsARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "senders.json")
	remembering := func(settings *Settings, options *Options) { oneSource(settings, options); options.MemoryFile = file }
	s := newScene(t, remembering)
	s.follow("m=1", 0, 3615, 0, 3600)
	s.memory.save()
	if turns := newScene(t, remembering).follow("m=1", 6000, 12000, 3600); fmt.Sprint(turns) != "[11175]" {
		t.Errorf("it turns at %v", turns)
	}
}

func TestASteadyCounterHasOneRateWhenEverItIsSentAndPolled(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		every, step := rapid.Int64Range(1, 200).Draw(r, "sent every"), rapid.Int64Range(1, 60).Draw(r, "polled every")
		phase, child := rapid.Int64Range(0, every-1).Draw(r, "phase"), rapid.Bool().Draw(r, "in a child grid")
		start := rapid.SampledFrom([]uint64{0, 1<<32 - 20000, math.MaxUint64 - 20000}).Draw(r, "start")
		s := newScene(t, func(settings *Settings, _ *Options) { settings.Sources = []Source{{Label: "a", Step: step}} })
		for at := every; at < 4*(every+step)+every; at += step {
			age := (at - phase) % every
			total := start + 100*uint64(at-age)
			if start < 1<<32 {
				total %= 1 << 32
			}
			metric := fmt.Sprint("n=", total, " SLOPE=positive TN=", age)
			xml := clusterXML("c", at, hostXML("n1", metric), hostXML("n2", fmt.Sprint("n=", 7*at, " SLOPE=positive")))
			if child {
				xml = fmt.Sprintf(`<GRID NAME="child" LOCALTIME="%d">%s</GRID>`, t0+at, xml)
			}
			s.document("a", at, xml)
			if got := s.total("n"); got != "107" && (got != "?" || at >= 2*every+step) {
				r.Fatalf("at %d the sum is %s", at, got)
			}
		}
	})
}

func TestOddCounters(t *testing.T) {
	for name, c := range map[string]struct{ readings, want string }{
		"a reset":              {"1000 1150 15 165", "10 ? 10"},
		"a 32-bit wrap":        {"4294967096 4294967246 100", "10 10"},
		"a fast 32-bit wrap":   {"2794967296 4144967296 1200000000", "9e+07 9e+07"},
		"a reset from high up": {"4000000000 4000000150 7", "10 ?"},
		"a reset near the top": {"4294400000 4294400150 7", "10 ?"},
		"64 bits":              {"18446744073709551000 18446744073709551150 18446744073709551300", "10 10"},
		"standing still":       {"5 5 5", "0 0"},
		"not a number":         {"0 150 x 450 600", "10 ? ? 10"},
		"regular resets":       {"0 150 300 450 0 150 300 450 0 150", "10 10 10 ? 10 10 10 ? 10"},
		"two senders":          {"9000000 9000150 300 9000450 9000600 750 900 9001050", "10 ? ? ? ? ? ?"},
	} {
		s, tree := newStoringScene(t, func() int64 { return t0 + 1000 })
		readings := strings.Fields(c.readings)
		var rates []string
		for i, reading := range readings {
			s.poll("a", int64(15*i), hostXML("n1", "n="+reading+" SLOPE=positive"))
			rates = append(rates, s.reading("n1", "n"))
		}
		if got := strings.Join(rates[1:], " "); got != c.want {
			t.Errorf("%s: the rates are %s, want %s", name, got, c.want)
		}
		for _, series := range everywhere("n") {
			// A sum's file begins with its first rate.
			if got := rows(t, tree, series, 2, int64(len(readings)-1)); got != strings.Join(rates[2:], " ") {
				t.Errorf("%s: %v has %s, and the rates are %s", name, series, got, rates[2:])
			}
		}
		if name == "two senders" {
			s.wantTrouble(`"n"`, `"n1"`, "two senders")
		} else {
			s.wantTrouble()
		}
	}
}

func TestASumOfRatesIsWholeOrUnknown(t *testing.T) {
	s := newScene(t, oneSource)
	for i, step := range []struct{ readings, want string }{
		{"0 0", "?"}, {"150 30", "12"},
		{"300 60 9000", "12"}, {"450 90 9015", "13"}, // a third joins
		{"600 3 9030", "?"}, {"750 33 9045", "13"}, // the second is reset
	} {
		var hosts []string
		for j, reading := range strings.Fields(step.readings) {
			hosts = append(hosts, hostXML(fmt.Sprint("n", j), "n="+reading+" SLOPE=positive"))
		}
		if s.poll("a", int64(15*i), hosts...); s.total("n") != step.want {
			t.Errorf("after %s the sum is %s, want %s", step.readings, s.total("n"), step.want)
		}
	}
}

func TestTwoMachinesUnderOneNameAreNotMixed(t *testing.T) {
	s := newScene(t, oneSource)
	machine := func(address string, started, at, age, base int64) string {
		return hostXML(fmt.Sprint("n1 IP=", address, " TN=", age, " GMOND_STARTED=", started, " REPORTED=", t0+at-age),
			fmt.Sprint("n=", base+10*(at-age), " SLOPE=positive TN=", age), fmt.Sprint("m=", base, " TN=", age))
	}
	for i := range int64(6) {
		at := 100 + 15*i
		s.poll("a", at, machine("192.0.2.1", 1, at, 5*(i%2), 1000), machine("192.0.2.2", 500, at, 5-5*(i%2), 9e9))
		if rate, value := s.reading("n1", "n"), s.reading("n1", "m"); i > 0 && rate != "10" || value != "1000" {
			t.Errorf("poll %d: a rate of %s and a value of %s", i, rate, value)
		}
	}
	s.wantTrouble("192.0.2.1", "192.0.2.2")
	for at, want := range []string{"?", "10"} {
		at := int64(190 + 15*at)
		if s.poll("a", at, machine("192.0.2.1", 1, at, 100, 1000), machine("192.0.2.2", 500, at, 0, 9e9)); s.reading("n1", "n") != want {
			t.Errorf("once the first has gone, the rate is %s, want %s", s.reading("n1", "n"), want)
		}
	}
	s.wantTrouble()
}

func TestACorrectedSlopeIsRightFromThenOn(t *testing.T) {
	s, tree := newStoringScene(t, func() int64 { return t0 + 1000 })
	for i := range int64(5) {
		slopes := []string{"both", "positive", "both"}[min(i/2, 1):]
		s.poll("a", 15*i, hostXML("n1", fmt.Sprint("n=", 1000+150*i, " SLOPE=", slopes[0]), "queue=500 SLOPE="+slopes[1]))
	}
	for metric, want := range map[string]string{"n": "1150 ? 10 10", "queue": "500 500 500"} {
		for _, series := range everywhere(metric) {
			if got := rows(t, tree, series, 1, 4); !strings.HasSuffix(got, want) {
				t.Errorf("%v has %s, want %s", series, got, want)
			}
		}
	}
}

func TestAHostThatMeansSomethingElseIsLeftOutAndNamed(t *testing.T) {
	s := newScene(t, oneSource)
	others := hostXML("n1", "jobs=10", "mem=1 UNITS=MB") + hostXML("n2", "jobs=10", "mem=1 UNITS=MB")
	s.poll("a", 0, hostXML("node-1", "jobs=10 SLOPE=positive", "mem=512 UNITS=KB"), others)
	if jobs, mem := s.total("jobs"), s.total("mem"); jobs != "20" || mem != "2.5" {
		t.Errorf("the sums are %s and %s", jobs, mem)
	}
	s.wantTrouble(`"jobs"`, `"node-1"`, "slope positive")
	s.poll("a", 15, hostXML("node-1", "jobs=10", "mem=512 UNITS=KB"), others)
	s.wantTrouble()
}

func TestSumsDoNotDipWhenAGmondRestarts(t *testing.T) {
	s := newScene(t, oneSource)
	whole := func(name string) string { return hostXML(name, "m=1", "x=1", "y=1") }
	for i, step := range []struct {
		hosts []string
		want  string
	}{
		{[]string{whole("n1"), whole("n2")}, "2"},
		{[]string{whole("n1")}, "?"},
		{[]string{whole("n1"), hostXML("n2", "x=1")}, "?"},
		{[]string{whole("n1"), whole("n2")}, "2"},
		{[]string{whole("n1"), hostXML("n2", "x=1", "y=1")}, "1"}, // One metric alone has simply gone.
	} {
		if s.poll("a", int64(15*i), step.hosts...); s.total("m") != step.want {
			t.Errorf("poll %d: the sum is %s, want %s", i, s.total("m"), step.want)
		}
	}
}

func TestTheGridsSumAwaitsASourceAlsoAcrossARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "senders.json")
	start := func() *scene { return newScene(t, func(_ *Settings, options *Options) { options.MemoryFile = file }) }
	round := func(s *scene, at int64, want string) {
		t.Helper()
		s.fail("b", at)
		if s.poll("a", at, hostXML("n1", "m=1")); s.total("m") != want {
			t.Errorf("at %d the sum is %s, want %s", at, s.total("m"), want)
		}
	}
	s := start()
	round(s, 0, "1") // It has never answered.
	s.document("b", 15, clusterXML("other", 15, hostXML("n9", "m=5")))
	s.memory.save()
	for _, s := range []*scene{s, start()} {
		round(s, 30, "?")
		round(s, 15+model.AwaitSourceFor, "1")
	}
}

func TestTheGridHasHistoryBetweenSlowPolls(t *testing.T) {
	s, tree := newStoringScene(t, func() int64 { return t0 + 1000 })
	for at := int64(0); at <= 300; at += gridStep {
		if s.bridgeGrid(t0 + at); at%150 == 0 {
			s.poll("a", at, hostXML("n1", "m=5"))
		}
	}
	if got := rows(t, tree, model.Series{Metric: "m"}, 1, 18); strings.Trim(got, "5 ") != "" {
		t.Errorf("got %s", got)
	}
}

func TestARunawaySourceIsRefusedEachTimeAndHarmsNoOther(t *testing.T) {
	memory := budget.New(16 << 20)
	s := newScene(t, func(_ *Settings, options *Options) { options.Budget = memory })
	names := func(round, count int) (metrics []string) {
		for i := range count {
			metrics = append(metrics, fmt.Sprintf("job_%d_%d=1", round, i))
		}
		return metrics
	}
	for _, count := range []int{20000, 20000, 5000, 5000} { // too many to read, and then too many to keep
		xml := "<GANGLIA_XML>" + clusterXML("runaway", 0, hostXML("r", names(0, count)...)) + "</GANGLIA_XML>"
		if err := s.Ingest("b", strings.NewReader(xml), t0); err == nil || !strings.Contains(err.Error(), "short of memory") {
			t.Errorf("%d names: %v", count, err)
		}
		s.poll("a", 0, hostXML("n1", "m=1"))
	}
	for round := range 30 { // Names that keep changing, and never expire.
		s.document("b", int64(15*round), clusterXML("runaway", int64(15*round), hostXML("r", names(round, 1000)...)))
	}
	if held := s.counters.series.Load(); held > 8000 {
		t.Errorf("%d series are held", held)
	}
	if s.Configure(Settings{}); memory.Usage().Used != 0 || len(s.users) != 0 {
		t.Errorf("with no sources, %d bytes and %d descriptors are still counted", memory.Usage().Used, len(s.users))
	}
}

func TestASumAwaitsTheHostsThatWereUpBeforeARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "senders.json")
	start := func() *scene {
		return newScene(t, func(settings *Settings, options *Options) { oneSource(settings, options); options.MemoryFile = file })
	}
	round := func(s *scene, at int64, want string, hosts ...string) {
		t.Helper()
		if s.poll("a", at, hosts...); s.total("m") != want {
			t.Errorf("at %d the sum is %s, want %s", at, s.total("m"), want)
		}
	}
	n1, n2 := hostXML("n1", "m=1"), hostXML("n2", "m=1")
	s := start()
	round(s, 0, "2", n1, n2)
	s.memory.save()

	s = start()
	round(s, 300, "?", n1)
	round(s, 315, "2", n1, n2)
	s = start()
	round(s, 300, "?", n1)
	round(s, 300+returnWithin, "1", n1)
	round(start(), 300, "1", n1, hostXML("n2 TN=500", "m=1"))
}

func TestOneFalseReadingLeavesNoHostOutOfTheSum(t *testing.T) {
	s := newScene(t, oneSource)
	var sums []string
	for i := range int64(8) {
		total := 9e6 + 150*i
		if i == 2 {
			total = 0
		}
		s.poll("a", 15*i, hostXML("n1", fmt.Sprint("n=", total, " SLOPE=positive")), hostXML("n2", fmt.Sprint("n=", 15*i, " SLOPE=positive")))
		sums = append(sums, s.total("n"))
	}
	if got := strings.Join(sums, " "); got != "? 11 ? ? ? ? 11 11" {
		t.Errorf("the sums are %s", got)
	}
}

func TestACounterThatJumpsAtARestartHasNoRate(t *testing.T) {
	for total, want := range map[int]string{300: "10", 900000: "?"} {
		s := newScene(t, oneSource)
		s.poll("a", 0, hostXML("n1 GMOND_STARTED=1", "n=0 SLOPE=positive"))
		s.poll("a", 15, hostXML("n1 GMOND_STARTED=1", "n=150 SLOPE=positive"))
		if s.poll("a", 30, hostXML(fmt.Sprint("n1 GMOND_STARTED=", t0+20), fmt.Sprint("n=", total, " SLOPE=positive"))); s.reading("n1", "n") != want {
			t.Errorf("at %d the rate is %s, want %s", total, s.reading("n1", "n"), want)
		}
	}
}

func TestClusterNamesThatNeverRepeatDoNotPileUp(t *testing.T) {
	s := newScene(t, oneSource)
	const listed = 600
	for round := range int64(5) {
		var xml strings.Builder
		for i := range listed {
			xml.WriteString(clusterXML(fmt.Sprint(round, "-", i), 15*round, hostXML("n1")))
		}
		s.document("a", 15*round, xml.String())
	}
	if grid := s.Grid(); len(grid.Clusters) != listed+maxUnlisted || grid.Cluster("3-0") == nil {
		t.Errorf("%d clusters are held", len(grid.Clusters))
	}
}

func TestASumOfRatesAwaitsTheRateOfAHostThatReturns(t *testing.T) {
	s := newScene(t, oneSource)
	var sums []string
	for i, listed := range []int{2, 2, 1, 2, 2} {
		counter := fmt.Sprint("n=", 15*i, " SLOPE=positive")
		s.poll("a", int64(15*i), []string{hostXML("n1", counter), hostXML("n2", counter)}[:listed]...)
		sums = append(sums, s.total("n"))
	}
	if got := strings.Join(sums, " "); got != "? 2 ? ? 2" {
		t.Errorf("the sums are %s", got)
	}
}

func TestASourceWhoseHostsNeverRepeatIsRefusedForATime(t *testing.T) {
	s := newScene(t, func(_ *Settings, options *Options) { options.Budget = budget.New(16 << 20) })
	poll := func(at int64) error {
		var hosts []string
		for i := range 500 {
			hosts = append(hosts, hostXML(fmt.Sprint("n", at, "-", i, " DMAX=1")))
		}
		return s.Ingest("b", strings.NewReader("<GANGLIA_XML>"+clusterXML("runaway", at, hosts...)+"</GANGLIA_XML>"), t0+at)
	}
	at := int64(0)
	for ; poll(at) == nil; at += 15 {
		if at > 600 {
			t.Fatal("20,000 hosts have left their traces in 16 MiB")
		}
	}
	s.poll("a", at, hostXML("n1", "m=1"))
	if err := poll(at + traceLife); at == 0 || err != nil {
		t.Errorf("refused at %d, and a day later: %v", at, err)
	}
}
