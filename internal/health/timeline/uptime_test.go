package timeline

import (
	"slices"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
)

func secondsIn(spans []health.HostSpan, state health.Presence) (seconds int64) {
	for _, span := range spans {
		if span.State == state {
			seconds += span.End - span.Start
		}
	}
	return seconds
}

func TestUptimeTellsDownFromNotWatched(t *testing.T) {
	w := newWorld(t, "main")
	w.run(1000, 10)
	w.hosts[0].died = w.now
	w.run(1000, 10)
	w.hosts[0].died = 0
	w.run(500, 10)
	w.restart(2000)
	w.run(500, 10)
	w.unreachable = true
	w.run(1000, 10)

	uptime := must(w.Uptime(t.Context(), w.all()))
	near := func(what string, got, want int64) {
		if !within(got, want, 20) { // two polls
			t.Errorf("%s for %d s, want %d", what, got, want)
		}
	}
	n1 := uptime.Hosts[health.HostName{Cluster: "prod", Host: "n1"}]
	near("n1 up", secondsIn(n1, health.Up), 2000)
	near("n1 down", secondsIn(n1, health.Down), 1000)
	near("n1 unseen", secondsIn(n1, health.Unseen), 3000)
	near("prod seen", secondsIn(uptime.Hosts[health.HostName{Cluster: "prod"}], health.Up), 3000)

	seconds := map[health.State]int64{}
	for _, span := range uptime.Systems[0].Spans {
		seconds[span.State] += span.End - span.Start
	}
	// A member's silence takes a minute or so to be sure of.
	if len(uptime.Systems) != 1 || !within(seconds[health.Degraded], 1000, 100) || !within(seconds[health.OK], 2000, 100) {
		t.Errorf("the system was %v", seconds)
	}
	if other := must(w.Uptime(t.Context(), health.Range{From: epoch, To: w.now, Cluster: "other"})); len(other.Hosts)+len(other.Systems) > 0 {
		t.Errorf("another cluster has %v", other)
	}
}

func TestARenamedHostKeepsItsPastAndLeavesNoGhost(t *testing.T) {
	w := newWorld(t)
	w.run(1000, 10)
	w.hosts[0].died = w.now
	w.run(200, 10)
	w.hosts = append(w.hosts, &machine{name: "n9", boot: epoch})
	w.run(800, 10)
	old, renamed := health.HostName{Cluster: "prod", Host: "n1"}, health.HostName{Cluster: "prod", Host: "n9"}
	w.Retire(health.Retirement{Cluster: "prod", Host: "n1"})
	w.SetRenames([]health.Rename{{From: old, To: renamed, Time: w.now}})
	w.run(100, 10)

	want := []health.HostSpan{{Start: epoch, End: epoch + 1000, State: health.Up}, {Start: epoch + 1000, End: epoch + 1200, State: health.Down}, {Start: epoch + 1200, End: epoch + 2050, State: health.Up}}
	uptime := must(w.Uptime(t.Context(), health.Range{From: epoch, To: epoch + 2050}))
	if spans := must(w.HostSpans(t.Context(), "prod", "n9", epoch, epoch+2050)); !slices.Equal(spans, want) || !slices.Equal(uptime.Hosts[renamed], want) || uptime.Hosts[old] != nil {
		t.Errorf("%v\n%v", spans, uptime.Hosts)
	}
	if events := must(w.HostEvents(t.Context(), "prod", "n9", epoch, w.now)); !slices.Equal(events, []health.HostEvent{{Time: epoch + 1000, Cluster: "prod", Host: "n9", Kind: health.HostWentDown}}) {
		t.Errorf("events: %v", events)
	}
}
