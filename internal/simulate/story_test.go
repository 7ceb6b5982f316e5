package simulate

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline"
	"github.com/ganglion/ganglion/internal/model"
)

// watch polls one source through its XML every 15 s, and returns the tracker that judged it.
func watch(t *testing.T, source *Source, from, to int64) *timeline.Tracker {
	tracker, err := timeline.Open(t.TempDir(), timeline.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tracker.Close() })
	scanner := gxml.NewScanner(gxml.NewCatalog(gxml.Gmetad), gxml.Limits{})
	for now := from; now < to; now += 15 {
		var xml bytes.Buffer
		_ = source.WriteXML(&xml, now)
		document, err := scanner.Scan(&xml, now)
		if err != nil {
			t.Fatal(err)
		}
		cluster := document.Root.Clusters[0]
		cluster.Origin = model.Origin{Reachable: true, Polled: now, Step: 15}
		slices.SortFunc(cluster.Hosts, func(a, b *model.Host) int { return cmp.Compare(a.Name, b.Name) })
		tracker.Observe(&model.Grid{Clusters: []*model.Cluster{cluster}}, now)
	}
	return tracker
}

func TestTheDataGridsStoryIsJudgedAsItWasWritten(t *testing.T) {
	now := time.Date(2027, 1, 15, 12, 0, 0, 0, time.UTC)
	site := New(now, 1)
	source := site.Sources[slices.IndexFunc(site.Sources, func(s *Source) bool { return s.Name == "datagrid" })]

	split := now.Unix() - splitAgo
	tracker := watch(t, source, split-307, split+600)
	lanes, _ := tracker.Lanes(t.Context(), health.Range{From: split - 100, To: split + 500, Points: 1000})
	var states []string
	for _, lane := range lanes.Lanes {
		for i, span := range lane.Spans {
			if lane.Kind == health.KindPartitions && (i == 0 || span.State != lane.Spans[i-1].State) {
				states = append(states, fmt.Sprint(span.Start-split, " ", span.State))
			}
		}
	}
	if got, want := strings.Join(states, ", "), "-100 ok, 0 unavailable, 22 split, 360 degraded, 390 ok"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	then, _ := tracker.At(t.Context(), split+100)
	if got := fmt.Sprint(then.Networks[0].Sides); got != "[{[dg1 dg2 dg3] true true} {[dg4 dg5] false true}]" {
		t.Errorf("the sides were %s", got)
	}

	if problems := then.Problems(); len(problems) != 1 || problems[0].State != health.Split {
		t.Errorf("a split gives %+v", problems)
	}
	incidents, _ := tracker.Incidents(t.Context(), health.Range{From: split + 100, To: split + 101})
	var blamed []string
	for _, incident := range incidents.Incidents {
		if incident.Kind == health.KindRaft {
			blamed = append(blamed, fmt.Sprint(incident.Groups, health.Verdict{Causes: incident.Causes}.Culprits()))
		}
	}
	if got := strings.Join(blamed, ", "); got != "[default] [dg4], [orders] [dg1], [sessions] [dg2], [METADATA] []" {
		t.Errorf("the groups blame %s", got)
	}

	night := lastNight(now)
	problems := watch(t, source, night-307, night+600).Current().Problems()
	if len(problems) != 1 || problems[0].HostList != "dg3" || len(problems[0].Consequences) != 2 {
		t.Errorf("a dead machine gives %+v", problems)
	}
}
