package aggregate

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

const t0 = 1_800_000_000

// scene is an aggregator with sources a and b, and a record of what it passed on.
type scene struct {
	*testing.T
	*Aggregator
	recorded, own []string
	store         Recorder // may be nil
}

func newScene(t *testing.T, adjust func(*Settings, *Options)) *scene {
	s := &scene{T: t}
	settings := Settings{GridName: "g", Sources: []Source{{Label: "a", Step: 15}, {Label: "b", Step: 15}}}
	options := Options{Recorder: s, Log: slog.New(slog.DiscardHandler)}
	if adjust != nil {
		adjust(&settings, &options)
	}
	if options.Recorder != nil && options.Recorder != Recorder(s) {
		s.store, options.Recorder = options.Recorder, s
	}
	s.Aggregator = New(settings, options)
	return s
}

// Append notes the known samples of hosts and sums.
func (s *scene) Append(batches ...*row.Batch) {
	if s.store != nil {
		s.store.Append(batches...)
	}
	for _, batch := range batches {
		for r := range batch.Rows() {
			for i, sample := range r.Samples() {
				name, at := r.Shape.Columns[i].Name, batch.Time/1000-t0
				switch {
				case row.IsOwn(r.Host):
					s.own = append(s.own, fmt.Sprintf("%d %s/%s/%s=%v", at, batch.Cluster, r.Host[1:], name, sample.Value.Float()))
				case !sample.Value.Known():
				case r.Host == "":
					s.recorded = append(s.recorded, fmt.Sprintf("%d %s/*/%s=%v:%d", at, batch.Cluster, name, sample.Value.Float(), sample.Hosts))
				default:
					s.recorded = append(s.recorded, fmt.Sprintf("%d %s/%s/%s=%s", at, batch.Cluster, r.Host, name, sample.Value.AppendText(nil)))
				}
			}
		}
	}
}

func TestAClustersHostsAreCounted(t *testing.T) {
	s := newScene(t, func(settings *Settings, _ *Options) { settings.Authority, settings.Sources = "u", settings.Sources[:1] })
	if err := s.Ingest("a", strings.NewReader(`<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond">`+clusterXML("c", 0, hostXML("n1"), hostXML("n2"), hostXML("n3 TN=99"))+"</GANGLIA_XML>"), t0); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"0 c/summary/ganglion_summary_down;authority=u;grid=g=1",
		"0 c/summary/ganglion_summary_step_seconds;authority=u;grid=g=15",
		"0 c/summary/ganglion_summary_up;authority=u;grid=g=2",
	}
	if !slices.Equal(s.own, want) {
		t.Errorf("got %q", s.own)
	}
}

// hostXML takes "NAME [ATTRIBUTE=VALUE...]" and metrics as "NAME=VALUE [ATTRIBUTE=VALUE...]".
func hostXML(host string, metrics ...string) string {
	attributes := func(given []string, defaults string) (xml string) {
		for _, pair := range append(given, strings.Fields(defaults)...) {
			if name, value, _ := strings.Cut(pair, "="); !strings.Contains(xml, " "+name+"=") {
				xml += fmt.Sprintf(" %s=%q", name, value)
			}
		}
		return xml
	}
	lines := []string{"<HOST" + attributes(strings.Fields("NAME="+host), "IP=192.0.2.1 TN=0 TMAX=20 DMAX=0") + ">\n"}
	for _, metric := range metrics {
		metric, provisional := strings.CutSuffix(metric, " provisional")
		xml := "<METRIC" + attributes(strings.Fields("NAME="+strings.Replace(metric, "=", " VAL=", 1)), "TYPE=float TN=0 TMAX=60 DMAX=0 SLOPE=both") + ">"
		if provisional {
			xml += `<EXTRA_DATA><EXTRA_ELEMENT NAME="PROVISIONAL" VAL="yes"/></EXTRA_DATA>`
		}
		lines = append(lines, xml+"</METRIC>\n")
	}
	return strings.Join(lines, "") + "</HOST>\n"
}

func clusterXML(name string, at int64, hosts ...string) string {
	return fmt.Sprintf(`<CLUSTER NAME=%q LOCALTIME="%d">%s</CLUSTER>`, name, t0+at, strings.Join(hosts, ""))
}

func (s *scene) document(source string, at int64, contents string) {
	s.Helper()
	s.recorded = nil
	if err := s.Ingest(source, strings.NewReader("<GANGLIA_XML>"+contents+"</GANGLIA_XML>"), t0+at); err != nil {
		s.Fatal(err)
	}
}

func (s *scene) poll(source string, at int64, hosts ...string) {
	s.Helper()
	s.document(source, at, clusterXML("c", at, hosts...))
}

func (s *scene) fail(source string, at int64) {
	_ = s.Ingest(source, iotest.ErrReader(errors.New("connection refused")), t0+at)
}

func (s *scene) wantRecorded(want ...string) {
	s.Helper()
	if !slices.Equal(s.recorded, want) {
		s.Errorf("recorded %q\n    want %q", s.recorded, want)
	}
}

func describe(summary model.Summary) string {
	text := fmt.Sprintf("%d up %d down", summary.Up, summary.Down)
	for _, sum := range summary.Metrics {
		text += fmt.Sprintf(" %s=%s/%d", sum.Name, sum.Text(), sum.Num)
	}
	return text
}

func (s *scene) wantSummary(want string) {
	s.Helper()
	if got := describe(s.Grid().Summary); got != want {
		s.Errorf("summary is %q, want %q", got, want)
	}
}

func (s *scene) wantHosts(want string) {
	s.Helper()
	var hosts []string
	for _, host := range s.Grid().Cluster("c").Hosts {
		text := host.Name
		if !host.Up {
			text += "(down)"
		}
		for _, metric := range host.Metrics {
			text += " " + metric.Name + "=" + metric.Value
		}
		hosts = append(hosts, text)
	}
	if got := strings.Join(hosts, "; "); got != want {
		s.Errorf("hosts are %q, want %q", got, want)
	}
}

func TestSummaryTakesUsableNumbersOfHostsThatAreUp(t *testing.T) {
	s := newScene(t, nil)
	s.poll("a", 0,
		hostXML("n1", "m=1", "os=Linux TYPE=string", "big=1 TYPE=uint64", "old=1 TN=61 DMAX=60"),
		hostXML("n2", "m=0.25"), hostXML("n3", "m=NaN"), hostXML("n4 TN=80", "m=100"))
	s.wantSummary("3 up 1 down m=1.25/2")
	s.wantHosts("n1 m=1 os=Linux; n2 m=0.25; n3 m=NaN; n4(down) m=100")
	s.wantRecorded("0 c/n1/m=1", "0 c/n2/m=0.25", "0 c/*/m=1.25:2")
}

func TestVanishedMetricIsUnknownAndLingersUntilItsDMax(t *testing.T) {
	s := newScene(t, nil)
	s.poll("a", 0, hostXML("n1", "kept=1", "brief=2 DMAX=40", "steady=3"))
	s.poll("a", 15, hostXML("n1", "steady=4"))
	s.wantHosts("n1 steady=4 kept=1 brief=2")
	s.wantRecorded("15 c/n1/steady=4", "15 c/*/steady=4:1")
	s.poll("a", 45, hostXML("n1", "steady=5"))
	s.wantHosts("n1 steady=5 kept=1")
	s.poll("a", 60, hostXML("n1", "kept=6", "steady=7"))
	s.wantSummary("1 up 0 down steady=7/1 kept=6/1")
}

func TestVanishedHostGoesDownAndThenAway(t *testing.T) {
	s := newScene(t, nil)
	other := hostXML("n2", "m=2")
	s.poll("a", 0, hostXML("n1 DMAX=100", "m=1"), other)
	s.poll("a", 15, other)
	s.wantSummary("2 up 0 down m=2/1")
	s.poll("a", 90, other)
	s.wantHosts("n1(down) m=1; n2 m=2")
	s.poll("a", 105, other)
	s.wantHosts("n2 m=2")
	if hosts, series := s.counters.hosts.Load(), s.counters.series.Load(); hosts != 1 || series != 1 {
		t.Errorf("counts %d hosts and %d series", hosts, series)
	}
}

func TestBrokenPollLeavesTheLastGoodState(t *testing.T) {
	s := newScene(t, nil)
	s.poll("a", 0, hostXML("n1", "m=1"))
	s.document("b", 0, clusterXML("other", 0, hostXML("n9", "m=5")))
	s.recorded = nil
	half := "<GANGLIA_XML>" + strings.TrimSuffix(clusterXML("c", 15, hostXML("n1", "m=2")), "</CLUSTER>")
	if err := s.Ingest("a", strings.NewReader(half), t0+15); err == nil {
		t.Fatal("half a document was accepted")
	}
	s.wantRecorded()
	s.wantHosts("n1 m=1")
	s.wantSummary("1 up 0 down m=5/1")
	cluster, source := s.Grid().Cluster("c"), s.Grid().Sources[0]
	if cluster.Reachable || describe(cluster.Summary) != "1 up 0 down m=1/1" || source.Reachable || source.Since != t0+15 {
		t.Errorf("cluster %+v, source %+v", cluster, source)
	}
}

func TestTwoSourcesWithOneClusterName(t *testing.T) {
	s := newScene(t, nil)
	shared := hostXML("both", "m=100")
	s.poll("a", 0, hostXML("n1", "m=1"), shared)
	s.poll("b", 5, hostXML("n2", "m=2"), shared)
	s.wantSummary("3 up 0 down m=103/3")
	s.wantRecorded("5 c/n2/m=2", "5 /*/m=103:3")

	s.fail("a", 15)
	s.poll("b", 20, hostXML("n2", "m=2"), shared)
	s.wantRecorded("20 c/n2/m=2", "20 c/both/m=100") // n1 may well be running
	s.poll("b", 95, hostXML("n2", "m=2"), shared)
	s.wantRecorded("95 c/n2/m=2", "95 c/both/m=100", "95 c/*/m=102:2", "95 /*/m=102:2")
	s.wantHosts("both m=100; n1(down) m=1; n2 m=2")

	s.poll("a", 100, hostXML("n1", "m=1"), shared)
	s.wantSummary("3 up 0 down m=103/3")
}

func TestOneHostListedTwice(t *testing.T) {
	s := newScene(t, func(_ *Settings, o *Options) { o.FoldHostCase = true })
	s.poll("a", 0, hostXML("N1 TN=9", "m=1 TN=9", "x=7"), hostXML("n1", "m=2", "m=3 TN=30"), hostXML("n1 TN=900", "dead=1"))
	s.wantHosts("n1 m=2 x=7")
	s.wantSummary("1 up 0 down m=2/1 x=7/1")
}

func TestSourceClockJumpsNeverBlockHistory(t *testing.T) {
	s := newScene(t, nil)
	const year = 365 * 86400
	var times []string
	for i, localTime := range []int64{2, year, year + 15, 47, -year, 125, 80, 107, 122, 137, 137} {
		s.document("a", int64(15*i), clusterXML("c", localTime, hostXML("n1", "m=1")))
		if len(s.recorded) > 0 {
			times = append(times, strings.Fields(s.recorded[0])[0])
		}
	}
	if got, want := strings.Join(times, " "), "2 15 30 47 60 125 126 127 128 137"; got != want {
		t.Errorf("sampled at %s, want %s", got, want)
	}
}

func childXML(at int64, total string) string {
	return fmt.Sprintf(`<GRID NAME="child" AUTHORITY="u" LOCALTIME="%d">`, t0+at) + clusterXML("c", at, hostXML("n1", "m=1"), hostXML("n2 TN=99", "m=9")) +
		fmt.Sprintf(`<GRID NAME="grandchild" LOCALTIME="%d">`, t0+at) + `<HOSTS UP="4" DOWN="2"/><METRICS NAME="m" SUM="0.5" NUM="4"/>` +
		`<METRICS NAME="n" SLOPE="positive" ` + total + `/></GRID></GRID>`
}

func TestChildGridIsSummedToAnyDepth(t *testing.T) {
	s := newScene(t, nil)
	s.document("a", 0, childXML(0, `SUM="100" NUM="4"`))
	s.wantSummary("5 up 3 down m=1.5/5 n=100/4")
	s.document("a", 15, childXML(15, `SUM="130" NUM="4"`))
	s.wantRecorded("15 child/*/m=1.5:5", "15 child/*/n=2:4")
	s.document("a", 30, childXML(30, `SUM="9000" NUM="5"`))
	s.wantRecorded("30 child/*/m=1.5:5")
	if grid := s.Grid(); len(grid.Clusters) != 0 || grid.Child("child").Authority != "u" {
		t.Errorf("got %+v", grid)
	}
}

func TestScalableOffTakesTheChildsClusters(t *testing.T) {
	s := newScene(t, func(settings *Settings, _ *Options) { settings.Flatten = true })
	s.document("a", 0, childXML(0, `SUM="1" NUM="1"`))
	s.wantHosts("n1 m=1; n2(down) m=9")
	s.wantSummary("1 up 1 down m=1/1")
}

func TestSummaryOptions(t *testing.T) {
	s := newScene(t, func(settings *Settings, _ *Options) {
		settings.Sources = settings.Sources[:1]
		settings.Summarized, settings.Unsummarized, settings.UnsummarizedVMs = []string{"load", "cpu_a"}, []string{"cpu"}, true
	})
	s.poll("a", 0, hostXML("n1", "load=1", "cpu_a=2", "vm.vcpu=3", "mem=4"))
	s.wantSummary("1 up 0 down load=1/1 cpu_a=2/1")
	s.recorded = s.recorded[4:]
	s.wantRecorded("0 c/*/load=1:1", "0 c/*/mem=4:1", "0 /*/load=1:1")
}

func TestLimitsRefuseOnlyWhatIsNew(t *testing.T) {
	s := newScene(t, func(settings *Settings, _ *Options) { settings.Limits = gxml.Limits{Hosts: 3, Metrics: 3} })
	s.poll("a", 0, hostXML("n1", "m=1"), hostXML("n2", "m=2"))
	s.poll("b", 0, hostXML("n3", "m=3", "x=1"), hostXML("n4", "m=4"))
	s.wantHosts("n1 m=1; n2 m=2; n3 m=3")
	if warnings := s.Grid().Sources[1].Warnings; len(warnings) != 1 || !strings.HasPrefix(warnings[0], "2 new hosts or metrics were refused") {
		t.Errorf("warnings are %q", warnings)
	}
}

func TestValueWithoutMetadataKeepsItsKnownDescription(t *testing.T) {
	s := newScene(t, nil)
	s.poll("a", 0, hostXML("n1", "n=0 SLOPE=positive"))
	s.poll("a", 15, hostXML("n1", "n=30 SLOPE=unspecified provisional", "new=1 SLOPE=unspecified provisional"))
	s.wantRecorded("15 c/n1/n=30", "15 c/n1/new=1", "15 c/*/n=2:1")
}

func TestConfigureKeepsTheStateOfSourcesThatStay(t *testing.T) {
	s := newScene(t, nil)
	s.poll("a", 0, hostXML("n1", "m=1"))
	s.document("b", 0, clusterXML("other", 0, hostXML("n9", "m=5")))
	s.Configure(s.settings)
	s.Configure(Settings{GridName: "renamed", Sources: []Source{{Label: "new", Step: 5}, {Label: "a", Step: 30}}})
	s.wantSummary("1 up 0 down m=1/1")
	if grid := s.Grid(); grid.Name != "renamed" || !grid.Sources[1].Reachable || s.counters.series.Load() != 1 {
		t.Errorf("got %+v", grid)
	}
}

func TestOneSourceThatOutgrowsTheLimitsKeepsWhatItHad(t *testing.T) {
	s := newScene(t, func(settings *Settings, _ *Options) { settings.Limits = gxml.Limits{Hosts: 2, Metrics: 2} })
	s.poll("a", 0, hostXML("n1", "m=1"), hostXML("n2", "m=2"))
	s.poll("a", 15, hostXML("n0", "m=0"), hostXML("n1", "x=9", "m=3"), hostXML("n2", "m=4"))
	s.wantHosts("n1 m=3; n2 m=4")
}
