package aggregate

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
)

func newStoringScene(t *testing.T, now func() int64) (*scene, *history.Store) {
	store, err := history.Open(t.TempDir(), history.Options{Now: func() time.Time { return time.Unix(now(), 0) }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return newScene(t, func(settings *Settings, options *Options) {
		settings.Sources, options.Recorder = settings.Sources[:1], store
	}), store
}

func TestOurOwnClockIsDoubtedForAnHourWhenEverySourceIsFarAhead(t *testing.T) {
	var doubted bool
	s := newScene(t, func(_ *Settings, options *Options) { options.DoubtClock = func(doubt bool) { doubted = doubt } })
	poll := func(ours, theirs int64) bool {
		s.document("a", ours, clusterXML("c", theirs, hostXML("n1", "m=1")))
		return doubted
	}
	const year = 365 * 86400
	if poll(0, 0) || !poll(15-year, 15) || !poll(30-year, 30) || poll(45, 45) {
		t.Error("our clock must be doubted just while it is behind")
	}
	if !poll(60-year, 60) || poll(60+doubtOwnClockFor-year, 60+doubtOwnClockFor) {
		t.Error("our clock must be believed once the source has stayed ahead")
	}
}

// A counter rises by 10 a second throughout, while clocks step at the tenth poll.
func TestClockStepsGiveCountersNoSpike(t *testing.T) {
	for name, step := range map[string]struct{ ours, theirs int64 }{
		"both back":     {-300, -300},
		"both far back": {-3600, -3600},
		"both ahead":    {3600, 3600},
		"ours back":     {-300, 0},
		"ours ahead":    {3600, 0},
		"theirs back":   {0, -300},
	} {
		t.Run(name, func(t *testing.T) {
			const polls = 60
			end := t0 + 15*(polls-1) + step.ours
			s, tree := newStoringScene(t, func() int64 { return end })
			for i := range int64(polls) {
				ours, theirs := 15*i, 15*i
				if i >= 10 {
					ours, theirs = ours+step.ours, theirs+step.theirs
				}
				xml := "<GANGLIA_XML>" + clusterXML("c", theirs, hostXML("n1", fmt.Sprint("n=", 150*i, " SLOPE=positive"))) + "</GANGLIA_XML>"
				document, err := s.sources[0].scanner.Scan(strings.NewReader(xml), t0+ours)
				if err := s.commit(s.sources[0], poll{document: document, err: err, time: t0 + ours, uptime: 15 * i}); err != nil {
					t.Fatal(err)
				}
			}

			series := []model.Series{{Cluster: "c", Host: "n1", Metric: "n"}, {Cluster: "c", Metric: "n"}, {Metric: "n"}}
			latest := make([]float64, len(series))
			err := tree.Fetch(t.Context(), series, model.Window{Start: end - 5000, End: end - 1}, func(i int, rows model.Rows) {
				for _, rate := range rows.Values {
					if latest[i] = rate; math.Abs(rate-10) > 1e-9 {
						t.Errorf("%v has a rate of %v", series[i], rate)
					}
				}
			})
			if fmt.Sprint(latest, err) != "[10 10 10] <nil>" {
				t.Errorf("history ends with %v, %v", latest, err)
			}
		})
	}
}

// With "scalable off", a child gmetad that polls less often than we do repeats itself.
func TestRepeatedPollKeepsItsRatesInTheGridsSummary(t *testing.T) {
	s := newScene(t, nil)
	counter := func(value string) string { return hostXML("n1", "n="+value+" SLOPE=positive") }
	s.poll("a", 0, counter("0"))
	s.poll("a", 30, counter("300"))
	s.document("a", 45, clusterXML("c", 30, counter("300")))
	sum, _ := s.Grid().Summary.Metric("n")
	if rate, hosts := sum.History(); rate != 10 || hosts != 1 {
		t.Errorf("the rate is %v over %d hosts", rate, hosts)
	}
}

// A child gmetad goes on listing a cluster that it cannot reach, as it last saw it.
func TestAChildsStaleClusterIsNeitherSampledNorBlamedOnItsClock(t *testing.T) {
	s := newScene(t, func(settings *Settings, _ *Options) { settings.Flatten = true })
	for _, at := range []int64{0, 70} {
		s.document("a", at, "<GRID>"+clusterXML("c", 0, hostXML(fmt.Sprint("n1 TN=", at), "m=1"))+"</GRID>")
	}
	s.wantRecorded()
	if warnings := s.Grid().Sources[0].Warnings; len(warnings) > 0 {
		t.Errorf("warnings are %q", warnings)
	}
}
