package rrdtree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
)

// oldFile has rrdtool make a file of twenty days, with an outage, whose finest rows reach back two hours.
func (s *site) oldFile(path string, end int64, sources []string, value func(t int64) string) string {
	path = filepath.Join(s.root, path)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	start, create := end-20*86400, []any{"create", path, "--step", step}
	for _, source := range sources {
		create = append(create, "DS:"+source+":1200:U:U")
	}
	rrdtool(s.t, append(create, "--start", start, "RRA:AVERAGE:0.5:1:487", "RRA:MAX:0.5:4:50", "RRA:AVERAGE:0.5:4:1003", "RRA:AVERAGE:0.5:40:3000")...)
	update := []any{"update", path}
	for t := start + 1; t <= end; t += map[bool]int64{true: 17, false: 411}[t > end-10_000] {
		if t < end-5*86400 || t > end-4*86400 {
			update = append(update, fmt.Sprint(t, ":", value(t)))
		}
	}
	rrdtool(s.t, update...)
	return path
}

func (s *site) importAll(ctx context.Context, progress func(float64)) (Imported, error) {
	store, err := rrdstore.Open(s.root, rrdstore.Options{ReadOnly: true})
	must(s.t, err)
	defer store.Close()
	return Import{Tree: &Tree{Store: store, LowercaseHosts: true}, History: s.history, Until: time.Now().Unix(), Progress: progress}.Run(ctx)
}

// expectAsRRDTool compares history with a file, at one resolution.
func (s *site) expectAsRRDTool(series model.Series, path string, resolution, from, to int64) {
	s.t.Helper()
	from, to = from/resolution*resolution, to/resolution*resolution
	times, want := fetched(s.t, path, resolution, from, to)
	known := 0
	must(s.t, s.history.Fetch(s.t.Context(), []model.Series{series}, model.Window{Start: from, End: to, Step: resolution}, func(_ int, rows model.Rows) {
		if rows.Step != resolution || len(rows.Values) != len(want) {
			s.t.Fatalf("%v has %d rows of %d s, want %d of %d", series, len(rows.Values), rows.Step, len(want), resolution)
		}
		for i, got := range rows.Values {
			if math.IsNaN(got) != math.IsNaN(want[i][0]) || math.Abs(got-want[i][0]) > 1e-8*math.Abs(got) {
				s.t.Fatalf("%v at %d, row %d of %d: got %v, want %v", series, times[i], i, len(want), got, want[i][0])
			}
			if !math.IsNaN(got) {
				if known++; rows.Counts != nil && rows.Counts[i] != want[i][1] {
					s.t.Fatalf("%v has %v hosts, want %v", series, rows.Counts[i], want[i][1])
				}
			}
		}
	}))
	if 2*known < len(want) {
		s.t.Errorf("%v has %d known rows of %d", series, known, len(want))
	}
}

func wave(t int64) string { return fmt.Sprintf("%.2f", 50+40*math.Sin(float64(t)/5000)) }

func TestImportGivesWhatRRDToolReadsAndCanBeResumed(t *testing.T) {
	s := newSite(t, history.Options{FoldHostCase: true})
	end, retired := s.start, s.start-3*86400-1234
	type file struct {
		path string
		end  int64
	}
	files := map[model.Series]file{
		{Cluster: "c", Host: "h", Metric: "level"}: {s.oldFile("c/H/level.rrd", end, []string{"sum:GAUGE"}, wave), end},
		{Cluster: "c", Host: "h", Metric: "tempé"}: {s.oldFile("c/H/tempÃ©.rrd", retired, []string{"sum:GAUGE"}, wave), retired},
		{Cluster: "c", Host: "h", Metric: "total"}: {s.oldFile("c/H/total.rrd", end, []string{"sum:COUNTER"}, func(t int64) string { return fmt.Sprint(7*t + t%5) }), end},
		{Metric: "level"}:                          {s.oldFile("__SummaryInfo__/level.rrd", end, []string{"sum:GAUGE", "num:GAUGE"}, func(t int64) string { return wave(t) + ":3" }), end},
	}
	must(t, os.WriteFile(filepath.Join(s.root, "c/H/damaged.rrd"), []byte("RRD"), 0o644))
	before := map[string][]byte{}
	for _, f := range files {
		before[f.path], _ = os.ReadFile(f.path)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	first, err := s.importAll(ctx, func(float64) { interrupt() })
	if !errors.Is(err, context.Canceled) || first.Rows == 0 {
		t.Fatalf("interrupted after %d rows: %v", first.Rows, err)
	}
	var done float64
	second, err := s.importAll(t.Context(), func(share float64) { done = share })
	if err != nil || second.Files != 4 || second.Rows == 0 || len(second.Unreadable) != 1 || second.Unreadable["c/H/damaged.rrd"] == nil || done != 1 {
		t.Fatalf("resumed to %v: %+v, %v", done, second, err)
	}
	if third, err := s.importAll(t.Context(), func(float64) {}); err != nil || third.Rows != 0 {
		t.Errorf("repeated, it took %d more rows: %v", third.Rows, err)
	}

	for series, f := range files {
		s.expectAsRRDTool(series, f.path, step, f.end-6000, f.end-30)
		s.expectAsRRDTool(series, f.path, 600, f.end-20*86400, f.end-600)
		if after, _ := os.ReadFile(f.path); !bytes.Equal(after, before[f.path]) {
			t.Errorf("%s has changed", f.path)
		}
	}
}

func TestImportLeavesExactSamplesAloneAndJoinsThem(t *testing.T) {
	s := newSite(t, history.Options{})
	s.oldFile("c/h/m.rrd", s.at(30), []string{"sum:GAUGE"}, func(int64) string { return "1" })
	for i := 3; i < 7; i++ {
		s.poll(i, "h", "m=2", "other=2")
	}
	_, err := s.importAll(t.Context(), func(float64) {})
	must(t, err)
	got := map[int]string{}
	series := []model.Series{{Cluster: "c", Host: "h", Metric: "m"}, {Cluster: "c", Host: "h", Metric: "other"}}
	must(t, s.history.Fetch(t.Context(), series, model.Window{Start: s.at(0), End: s.at(8), Step: step}, func(i int, rows model.Rows) { got[i] = fmt.Sprint(rows.Values) }))
	if want := "map[0:[1 1 2 2 2 2 1 1] 1:[NaN NaN 2 2 2 2 NaN NaN]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestAFileIsMadeAgainFromWhatWasImported(t *testing.T) {
	s := newSite(t, history.Options{})
	path := s.oldFile("c/h/m.rrd", s.start, []string{"sum:GAUGE"}, wave)
	_, want := fetched(t, path, 600, s.start-6*86400, s.start-600)
	_, err := s.importAll(t.Context(), func(float64) {})
	must(t, errors.Join(err, os.Remove(path)))
	s.follow().awaitCheck()
	_, got := fetched(t, path, 600, s.start-6*86400, s.start-600)
	for i := range want {
		if math.IsNaN(got[i][0]) != math.IsNaN(want[i][0]) || math.Abs(got[i][0]-want[i][0]) > 1e-7 {
			t.Errorf("row %d of %d is %v, want %v", i, len(want), got[i], want[i])
		}
	}
}
