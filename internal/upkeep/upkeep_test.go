package upkeep

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

func TestANameMeansOneHost(t *testing.T) {
	known := roster{}
	for _, host := range []string{"n1", "n1.example", "N2.example", "n3.a", "n3.b", "10.0.0.1"} {
		known[host] = host
	}
	hosts, unknown, err := known.resolve([]string{"n1", "n2", "n2.example", "n3.a", "10", "n"})
	if err != nil || !slices.Equal(hosts, []string{"N2.example", "n1", "n3.a"}) || !slices.Equal(unknown, []string{"10", "n"}) {
		t.Errorf("%q, %q, %v", hosts, unknown, err)
	}
	if _, _, err := known.resolve([]string{"n3"}); err == nil || !strings.Contains(err.Error(), "n3.a or n3.b") {
		t.Errorf("two domains: %v", err)
	}
}

func TestTimeUpTogether(t *testing.T) {
	a := []health.HostSpan{{Start: 0, End: 100, State: health.Up}, {Start: 100, End: 200, State: health.Down}, {Start: 200, End: 300, State: health.Up}}
	b := []health.HostSpan{{Start: 90, End: 250, State: health.Up}, {Start: 250, End: 400, State: health.Unseen}}
	if got := upTogether(a, b); got != 10+50 || upTogether(b, a) != got {
		t.Errorf("%d s", got)
	}
}

func TestTheLedgerKeepsARepeatOnceAndLeavesALaterVersionAlone(t *testing.T) {
	dir := t.TempDir()
	var l ledger
	l.load(dir)
	for _, names := range []string{"a b", "a b", "b a", "a b"} {
		from, to, _ := strings.Cut(names, " ")
		l.Begun = []change{{Rename: health.Rename{From: health.HostName{Host: from}, To: health.HostName{Host: to}}}}
		if err := l.complete(); err != nil {
			t.Fatal(err)
		}
	}
	var again, later ledger
	if again.load(dir); len(again.Done) != 3 || again.Begun != nil {
		t.Errorf("%+v", again)
	}
	if err := os.WriteFile(filepath.Join(dir, ledgerName), []byte(`{"version": 2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if later.load(dir); later.save(nil, nil) == nil {
		t.Error("a later release's file was replaced")
	}
}

func TestTheDiskIsSharedOut(t *testing.T) {
	got := shareOut(map[history.Key]model.DiskShare{
		{}: {History: 1, RRDs: 2}, {Cluster: "a"}: {RRDs: 4}, {Cluster: "a", Host: row.Own("health")}: {History: 800},
		{Cluster: "a", Host: "n1"}: {History: 10, RRDs: 20}, {Cluster: "b", Host: "n1"}: {History: 40},
	})
	want := model.DiskUse{
		Other:    3,
		Clusters: []model.DiskShare{{Cluster: "a", History: 810, RRDs: 24}, {Cluster: "b", History: 40}},
		Hosts:    []model.DiskShare{{Cluster: "b", Host: "n1", History: 40}, {Cluster: "a", Host: "n1", History: 10, RRDs: 20}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestForecast(t *testing.T) {
	const day, megabyte = 24 * 3600, 1 << 20
	// The disk takes 100 MiB a day, and for an hour of each day a merge takes 500 more.
	var filling, steady trend
	var watched, fullAt int64
	for now := int64(0); now <= 10*day; now += 3600 {
		free := 3000*megabyte - 100*megabyte*now/day
		if now%day/3600 == 3 {
			free -= 500 * megabyte
		}
		if watched, fullAt = filling.forecast(now, free); now == 0 && watched+fullAt != 0 {
			t.Error("one reading made a forecast")
		}
		if _, never := steady.forecast(now, megabyte); never != 0 {
			t.Fatal("a disk that does not change is to be full")
		}
	}
	if watched < 6*day || watched > 7*day || fullAt < 30*day-3600 || fullAt > 30*day+3600 {
		t.Errorf("after watching %d s, it is full on day %.2f, not 30", watched, float64(fullAt)/day)
	}
	var frequent trend
	for now := range int64(20_000) {
		frequent.add(reading{time: now * 15})
	}
	if len(frequent.readings) > 2*trendReadings || frequent.readings[0].time != 0 {
		t.Errorf("%d readings, from %d", len(frequent.readings), frequent.readings[0].time)
	}
}
