package rrdtree

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

func TestEachKindOfSeriesGetsItsFile(t *testing.T) {
	s := newSite(t, history.Options{}).follow()
	for i := range 3 {
		s.poll(i, "h", fmt.Sprintf("level=%d.50", i), fmt.Sprint("+total=", 1000+30*i), "?guess=1", "up;job=node=1", "disk;device=sda=1")
		s.poll(i, "", "level=7", "up;job=node=2")
		s.poll(i, row.Own("health"), "state=1")
	}
	s.expectFiles("sum/level h/disk;device=sda h/level h/total")
	s.expectRows("h/level", 1, "1.5 2.5")
	s.expectRows("h/total", 1, "2 2")
	s.expectRows("__SummaryInfo__/level", 1, "7:2 7:2")
	for file, want := range map[string]string{"level": `last_ds = "2.50"`, "total": `type = "COUNTER"`} {
		if info := rrdtool(t, "info", filepath.Join(s.root, "c/h", file+".rrd")); !strings.Contains(info, want) {
			t.Errorf("%s lacks %s:\n%s", file, want, info)
		}
	}
	if journals, _ := filepath.Glob(filepath.Join(s.root, ".ganglion", "journal-*")); journals != nil {
		t.Errorf("there is a second log: %v", journals)
	}

	s.settings.Exporters = true
	s.Configure(s.settings)
	s.poll(3, "h", "up;job=node=4", "?total=1120")
	s.expectRows("h/up;job=node", 1, "1 1 4")
	s.expectRows("h/total", 3, "4") // Its file knows that it is a counter.
}

func TestAPauseIsAGapAndNotTheNextValue(t *testing.T) {
	s := newSite(t, history.Options{}).follow()
	for i, value := range strings.Fields("1 1 U U 5 6") {
		s.poll(i, "h", "m="+value)
		if value == "U" {
			s.poll(i, "", "other=1")
		} else {
			s.poll(i, "", "m="+value, "other=1")
		}
	}
	s.expectRows("h/m", 1, "1 NaN NaN 5 6")
	s.expectRows("__SummaryInfo__/m", 1, "1:2 NaN:NaN NaN:NaN 5:2 6:2")
}

func TestSeriesThatAreGoneAreLetGo(t *testing.T) {
	s := newSite(t, history.Options{}).follow()
	s.poll(0, "gone", "a=1")
	s.poll(0, "h", "a=1", "b=1")
	s.CatchUp()
	s.recorder.forgetIdle()
	s.poll(1, "h", "b=2")
	s.CatchUp()
	s.recorder.forgetIdle()
	s.expectFiles("gone/a h/a h/b")
	if got := s.stat("rrd_series"); got != 1 || len(s.recorder.allowance.names) != 1 {
		t.Errorf("%v series are held, of the names %v", got, s.recorder.allowance.names)
	}
}

func (s *site) stat(name string) float64 {
	stats := s.Stats()
	return stats[slices.IndexFunc(stats, func(stat model.Stat) bool { return stat.Name == name })].Value
}

func TestWhatIsOnlyInTheLogReachesTheFilesAtTheNextStart(t *testing.T) {
	s := newSite(t, history.Options{Days: history.KeepNone}).follow()
	s.poll(0, "h", "m=0")
	s.stopFollowing()
	s.poll(1, "h", "m=1.00")
	s.follow().expectRows("h/m", 1, "1")
	if waiting := s.stat("rrd_log_bytes"); waiting != 0 {
		t.Errorf("%v bytes of the log are still kept", waiting)
	}
}

func TestANamePastTheAllowanceGetsItsFileOnceItHasLasted(t *testing.T) {
	s := newSite(t, history.Options{})
	s.settings.Allowance = 2
	s.follow().awaitCheck()
	const polls = lasting / step
	for i := range polls {
		job := fmt.Sprintf("job_%d=1", i/100)
		s.poll(i, "flood", "a=1", "b=1", fmt.Sprint("late=", i), job)
		s.poll(i, "", "a=1", "b=1", "late=1", job)
	}
	s.poll(polls-1, "quiet", "new=1")
	s.poll(polls, "", "a=1", "b=1", "new=1")
	s.expectFiles("sum/a sum/b sum/new flood/a flood/b quiet/new")
	if waiting := s.stat("rrd_series_waiting"); waiting != 2 {
		t.Errorf("%v names wait", waiting)
	}

	s.stopFollowing() // The wait does not begin again, and the files on disk count.
	s.follow().poll(polls+1, "flood", "late=7", "job_99=1")
	s.poll(polls+1, "", "late=7", "job_99=1")
	s.expectFiles("sum/a sum/b sum/late sum/new flood/a flood/b flood/late quiet/new")
	s.expectRows("flood/late", 1, "1 2 3")

	s.poll(2*polls, "flood", "job_99=1")
	s.poll(2*polls+1, "flood", "job_99=1")
	s.expectFiles("sum/a sum/b sum/late sum/new flood/a flood/b flood/job_99 flood/late quiet/new")
}

func TestTurningFilesOnAgainFillsThemFromHistory(t *testing.T) {
	long := strings.Repeat("é", 200)
	feed := func(s *site, first, end int) {
		for i := first; i < end; i++ {
			level := fmt.Sprintf("level=%.2f", math.Sin(float64(i)))
			if i%50 > 46 {
				level = "level=U"
			}
			s.poll(i, "h", level, fmt.Sprint("+total=", 30*i), long+"=3")
			s.poll(i, "", level)
			if i > 60 && i < 150 {
				s.poll(i, "brief", level, fmt.Sprint("+total=", 30*i))
			}
		}
	}
	always, again := newSite(t, history.Options{}).follow(), newSite(t, history.Options{}).follow()
	feed(always, 0, 205)
	feed(again, 0, 20)
	again.turnOff()
	feed(again, 20, 200)
	must(t, again.history.Flush())
	again.follow()
	feed(again, 200, 205)
	again.awaitCheck()

	again.expectFiles(always.files())
	paths, _ := fs.Glob(os.DirFS(always.root), "c/*/*.rrd")
	for _, path := range paths {
		for _, resolution := range []int64{step, 40 * step} {
			_, want := fetched(t, filepath.Join(always.root, path), resolution, always.at(0), always.at(200))
			if _, got := fetched(t, filepath.Join(again.root, path), resolution, again.at(0), again.at(200)); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%.30s at %d s:\n got %v\nwant %v", path, resolution, got, want)
			}
		}
	}
	// Stock can carry a counter on.
	if last := rrdtool(t, "lastupdate", filepath.Join(again.root, "c/brief/total.rrd")); !strings.Contains(last, fmt.Sprint(again.at(149), ": ", 30*149)) {
		t.Errorf("the last update is %s", last)
	}
}

func TestFilesAreFilledWithMeansWhereSamplesHaveExpired(t *testing.T) {
	s := newSite(t, history.Options{RawDays: 1})
	s.start -= 3 * 86400
	for day := range 5 {
		for i := 0; i <= 80; i++ {
			s.poll(day*86400/step+i, "h", fmt.Sprint("m=", i))
			if day == 0 {
				s.poll(i, "", fmt.Sprint("m=", i))
			}
		}
	}
	must(t, errors.Join(s.history.Flush(), s.history.Compact(t.Context())))
	view := s.history.View()
	if view.Close(); view.RawFrom() < s.at(80)*1000 {
		t.Fatal("no samples have expired")
	}
	s.follow().awaitCheck()
	for path, want := range map[string]string{"h": "[[20.5] [60.5] [NaN]]", rrdstore.SummaryDir: "[[20.5 2] [60.5 2] [NaN NaN]]"} {
		if _, rows := fetched(t, filepath.Join(s.root, "c", path, "m.rrd"), 600, s.at(0), s.at(120)); fmt.Sprint(rows) != want {
			t.Errorf("%s holds %v, want %s", path, rows, want)
		}
	}
}

func TestAFileThatCouldNotBeWrittenIsFilledAfterARestart(t *testing.T) {
	s := newSite(t, history.Options{}).follow()
	s.awaitCheck()
	obstacle := filepath.Join(s.root, "c/h/m.rrd")
	must(t, os.MkdirAll(obstacle, 0o755))
	for i := range 4 {
		s.poll(i, "h", fmt.Sprint("m=", i))
	}
	if s.Settle(t.Context()) == nil || s.stat("rrd_log_bytes") != 0 || len(s.Troubles()) != 1 {
		t.Errorf("a bad file must be a trouble, and keep no log: %v", s.Troubles())
	}
	s.stopFollowing()
	must(t, os.Remove(obstacle))
	s.follow().awaitCheck()
	s.expectRows("h/m", 1, "1 2 3")
}

// BenchmarkFollow counts the CPU from a batch in the log to samples that are pending.
func BenchmarkFollow(b *testing.B) {
	const hosts, metrics = 200, 50
	s := newSite(b, history.Options{})
	s.settings.Archives = func(int64) []rrd.Archive { return []rrd.Archive{{Steps: 1, Rows: 10}} }
	s.follow()
	columns := make([]row.Column, metrics)
	for i := range columns {
		columns[i].Name = fmt.Sprint("m", i)
	}
	var builder row.Builder
	builder.Begin("c", s.at(0)*1000, step)
	for host := range hosts {
		builder.Row(fmt.Sprint("h", host), row.ShapeOf(columns))
		for i := range metrics {
			builder.SetValue(i, row.Plain(int64(host*i), 2))
		}
	}
	batches := builder.Batches()
	s.stop()
	for b.Loop() {
		for _, batch := range batches {
			batch.Time += step * 1000
			must(b, s.recorder.record(batch))
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*hosts*metrics), "ns/sample")
}

func TestAHostWithManyNamesIsTheFirstToYieldTheDisk(t *testing.T) {
	s := newSite(t, history.Options{}).follow()
	flood, exported := []string{"shared=1"}, []string{"shared=1", "own=1"}
	for i := range ordinaryFiles {
		flood, exported = append(flood, fmt.Sprintf("job_%d=1", i)), append(exported, fmt.Sprintf("m%d;job=node=1", i))
	}
	s.poll(0, "flood", flood...)
	s.poll(0, "exporter", exported...)
	s.poll(0, "", append(flood, "own=1")...)
	s.CatchUp()
	for series, want := range map[[2]string]state{
		{"flood", "job_0"}: filedIfRoom, {"", "job_0"}: sumIfRoom, {"exporter", "own"}: filed, {"", "own"}: sumFiled, {"", "shared"}: sumFiled,
	} {
		h := s.recorder.hosts[hostKey{"c", series[0]}]
		if got := h.series[h.shape.Index(series[1])].state; got != want {
			t.Errorf("%q is in state %d, want %d", series, got, want)
		}
	}
}

func TestAMetricThatIsLeftOutOfAFewPollsCarriesOnAsInStock(t *testing.T) {
	s := newSite(t, history.Options{}).follow()
	s.poll(0, "h", "m=1")
	s.poll(1, "h", "m=1")
	s.poll(2, "h", "other=1")
	s.poll(3, "h", "other=1")
	s.expectFiles("h/m h/other")
	s.poll(4, "h", "m=5")
	s.expectRows("h/m", 1, "1 5 5 5")
}
