package history

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

const midnightSeconds = midnight / 1000

func (b *bench) fetch(series model.Series, from, to, step int64) (got model.Rows) {
	b.Helper()
	window := model.Window{Start: midnightSeconds + from, End: midnightSeconds + to, Step: step, Extremes: true}
	b.must(b.Fetch(b.Context(), []model.Series{series}, window, func(_ int, rows model.Rows) { got = cloneRows(rows) }))
	return got
}

func wantRows(t *testing.T, got []float64, want string) {
	t.Helper()
	if text := strings.ReplaceAll(strings.Trim(fmt.Sprint(got), "[]"), "NaN", "?"); text != want {
		t.Errorf("the rows are %s, want %s", text, want)
	}
}

func TestRowsAreThoseOfRRDTool(t *testing.T) {
	rrdtool := func(args ...string) string {
		output, err := testbed.Peer(t, "rrdtool", args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	b, r, file := newBench(t, Options{}), rand.New(rand.NewPCG(4, 4)), filepath.Join(t.TempDir(), "m.rrd")
	rrdtool("create", file, "-s15", fmt.Sprint("-b", midnightSeconds-1000), "DS:sum:GAUGE:120:U:U", "RRA:AVERAGE:0.5:1:9000", "RRA:AVERAGE:0.5:4:9000")
	updates, time := []string{"update", file}, int64(0)
	for poll := range 1000 {
		value := fmt.Sprintf("%.2f", 100*r.Float64())
		b.append(n1, midnight+1000*time, gauges("m", value))
		updates, time = append(updates, fmt.Sprint(midnightSeconds+time, ":", value)), time+[]int64{15, 15, 15, 14, 17, 30, 120}[r.IntN(7)]
		if poll%300 == 0 {
			b.must(b.Flush())
		}
	}
	rrdtool(updates...)
	for _, step := range []int64{15, 60} {
		got := b.fetch(seriesOf(n1, "m"), 600, time+100, step)
		output := rrdtool("fetch", file, "AVERAGE", fmt.Sprint("-r", step), fmt.Sprint("-s", got.Start), fmt.Sprint("-e", midnightSeconds+time+99))
		lines := strings.Split(strings.TrimSpace(output), "\n")[2:]
		if got.Step != step || len(lines) != len(got.Values) {
			t.Fatalf("%d rows of %d s, against %d", len(got.Values), got.Step, len(lines))
		}
		for i, line := range lines {
			want := float(strings.TrimPrefix(strings.Fields(line)[1], "-"))
			if math.IsNaN(want) != math.IsNaN(got.Values[i]) || math.Abs(want-got.Values[i]) > 1e-8 {
				t.Fatalf("row %d is %v, against %s", i, got.Values[i], line)
			}
		}
	}
}

func TestAPauseIsAGapButAFewMissedPollsAreNot(t *testing.T) {
	b := newBench(t, Options{FoldHostCase: true})
	for time, value := range map[int64]string{0: "1", 15: "2", 30: "", 45: "4", 90: "5", 300: "6", 315: "7"} {
		b.append(n1, midnight+1000*time, gauges("m", value))
	}
	b.append(n1, midnight+45_500, nil)
	wantRows(t, b.fetch(model.Series{Cluster: "c", Host: "N1", Metric: "m"}, 0, 330, 0).Values, "2 ? 4 5 5 5 "+strings.Repeat("? ", 14)+"7 ?")
	if rows := b.fetch(seriesOf(n1, "other"), 0, 330, 0); rows.Step != 0 {
		t.Errorf("a series without history has %v", rows)
	}
}

func TestLongRangesKeepTheirPeaksAfterTheSamplesHaveGone(t *testing.T) {
	b, sums := newBench(t, Options{RawDays: 1}), Key{Cluster: "c"}
	for poll := range int64(130) {
		b.now += 15_000
		b.append(n1, b.now, gauges("m", 10+400*oneIf(poll == 50)+900*oneIf(poll == 129)))
		b.append(sums, b.now, plainRow{"m": {kind: row.Sum, value: []string{"12", ""}[oneIf(poll < 30)], count: 3}})
	}
	for _, step := range []int64{600, 15} {
		rows := b.fetch(seriesOf(n1, "m"), 0, 2400, step)
		wantRows(t, rows.Values, "10 20 10 ?")
		wantRows(t, rows.Min, "10 10 10 10")
		wantRows(t, rows.Max, "10 410 10 910")
		rows = b.fetch(seriesOf(sums, "m"), 0, 2400, step)
		wantRows(t, rows.Values, "? 12 12 ?")
		wantRows(t, rows.Counts, "? 3 3 ?")
		b.passDays(5, func(int64) { b.append(n1, b.now, gauges("m", 1)) })
	}
}

func TestASlowSourceHasNoGapsBetweenItsPolls(t *testing.T) {
	b := newBench(t, Options{})
	for poll := range int64(6) {
		b.Append(b.batches(n1, midnight+1800_000*poll, 1800, gauges("m", poll))...)
	}
	b.now += dayLength
	wantRows(t, b.fetch(seriesOf(n1, "m"), 1800, 6000, 600).Values, "2 2 2 3 3 3 4")
	wantRows(t, b.fetch(seriesOf(n1, "m"), 2500, 2600, 15).Values, "2")
}
