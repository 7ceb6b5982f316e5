package aggregate

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// relayedXML is a cluster of one host as a child gmetad lists it, having polled it at one time and answering at another.
func relayedXML(name string, polled, at int64, metric string, age int64) string {
	waited := at - polled
	return clusterXML(name, polled, hostXML(fmt.Sprint("n1 REPORTED=", t0+polled-10, " TN=", 10+waited), fmt.Sprint(metric, " TN=", age+waited)))
}

func gridXML(at int64, contents ...string) string {
	return fmt.Sprintf(`<GRID NAME="child" LOCALTIME="%d">%s</GRID>`, t0+at, strings.Join(contents, ""))
}

func withAndWithoutScalable(t *testing.T, test func(*scene)) {
	for _, flatten := range []bool{false, true} {
		t.Run(fmt.Sprint("flatten=", flatten), func(t *testing.T) {
			test(newScene(t, func(settings *Settings, _ *Options) {
				settings.Sources, settings.Flatten = settings.Sources[:1], flatten
			}))
		})
	}
}

func TestARelayedValueStopsWhenItDoesInTheChild(t *testing.T) {
	withAndWithoutScalable(t, func(s *scene) {
		for _, step := range []struct {
			polled, at int64
			want       string
		}{{15, 16, "1"}, {15, 90, "1"}, {91, 92, "?"}} {
			if s.document("a", step.at, gridXML(step.at, relayedXML("c", step.polled, step.at, "m=1 TMAX=20", step.polled))); s.total("m") != step.want {
				s.Errorf("at %d the sum is %s, want %s", step.at, s.total("m"), step.want)
			}
		}
	})
}

func TestTheSumAwaitsAClusterThatTheChildHasLost(t *testing.T) {
	for _, saysSo := range []bool{true, false} {
		withAndWithoutScalable(t, func(s *scene) {
			poll := func(polled, at int64, want string) {
				s.Helper()
				lost := relayedXML("lost", polled, at, "m=10", 0)
				if saysSo && polled < at {
					lost = fmt.Sprintf("<!-- ganglion: silent %d -->", at-polled) + lost
				}
				if s.document("a", at, gridXML(at, relayedXML("c", at, at, "m=1", 0), lost)); s.total("m") != want {
					s.Errorf("at %d the sum is %s, want %s", at, s.total("m"), want)
				}
			}
			poll(0, 0, "11")
			if saysSo {
				poll(0, 15, "?")
			}
			poll(0, 90, "?")
			poll(0, 600, "?")
			if down := s.Grid().Summary.Down; down != 0 {
				s.Errorf("%d hosts are down, though nobody knows", down)
			}
			poll(0, model.AwaitSourceFor, "1")
			poll(1000, 1000, "11")
		})
	}
}

// A total moves only when a sender sends, which is out of step with every poll above it.
func TestAGrandchildsSumsAreAsItsOwnGmetadHasThem(t *testing.T) {
	middle, top := newScene(t, oneSource), newScene(t, oneSource)
	pass := func(at int64, want string) {
		t.Helper()
		var xml bytes.Buffer
		w, grid := gxml.NewWriter(&xml, gxml.Gmetad), middle.Grid().Grids[0]
		w.ForParent = true
		w.Begin()
		w.OpenGrid(&model.Grid{Name: "middle", LocalTime: t0 + at})
		w.Origin(grid.Origin, t0+at)
		w.OpenGrid(grid)
		w.Summary(grid.Summary)
		w.CloseGrid()
		w.CloseGrid()
		_ = w.End()
		if err := top.Ingest("a", &xml, t0+at); err != nil || top.total("n") != want {
			t.Errorf("at %d the rate is %s, want %s (%v)", at, top.total("n"), want, err)
		}
	}
	for at := int64(0); at < 200; at += 15 {
		middle.document("a", at, gridXML(at, relayedXML("c", at, at, fmt.Sprint("n=", 100*(at-at%40), " SLOPE=positive"), at%40)))
		pass(at, map[bool]string{true: "100", false: "?"}[at >= 40])
	}
	middle.fail("a", 210)
	pass(210, "?")
}

func TestAMetricThatTheChildOnlyListsIsNotSummed(t *testing.T) {
	withAndWithoutScalable(t, func(s *scene) {
		for i, step := range []struct{ note, want string }{{"unheard of", "11"}, {"partial", "?"}, {"stopped", "1"}} {
			at := int64(15 * i)
			noted := strings.Replace(hostXML("n2", "m=10 SLOPE=zero"), "<METRIC", "<!-- ganglion: "+step.note+" -->\n<METRIC", 1)
			if s.document("a", at, gridXML(at, clusterXML("c", at, noted, hostXML("n1", "m=1 SLOPE=zero")))); s.total("m") != step.want {
				s.Errorf("%s: the sum is %s, want %s", step.note, s.total("m"), step.want)
			}
		}
	})
}

func TestAChildThatPollsRarelyHasNotLostItsCluster(t *testing.T) {
	withAndWithoutScalable(t, func(s *scene) {
		for _, at := range []int64{0, 150, 299} {
			if s.document("a", at, gridXML(at, "<!-- ganglion: every 300 -->", relayedXML("c", 0, at, "m=1", 0))); s.total("m") != "1" {
				s.Errorf("at %d the sum is %s", at, s.total("m"))
			}
		}
	})
}
