package history

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

var n1 = Key{Cluster: "c", Host: "n1"}

func seriesOf(key Key, metric string) model.Series {
	return model.Series{Cluster: key.Cluster, Host: key.Host, Metric: metric}
}

// passDays polls a few times a day, and lets the store do its work each day.
func (b *bench) passDays(days int, poll func(day int64)) {
	for range days {
		for range 3 {
			b.now += dayLength / 3
			poll(dayOf(b.now))
		}
		b.must(b.Flush())
		b.must(b.Compact(b.Context()))
	}
}

func (b *bench) kept(series model.Series) (samples, buckets int) {
	v := b.View()
	defer v.Close()
	all, err := v.Buckets(series, Value, minTime, maxTime, nil)
	b.must(err)
	return len(b.read(v, series, Value, minTime, maxTime).Times), len(all)
}

func TestTwoYearsOfChurnStayWithinBounds(t *testing.T) {
	b := newBench(t, Options{})
	heap := func() (stats runtime.MemStats) { runtime.GC(); runtime.ReadMemStats(&stats); return stats }
	before := heap().HeapAlloc
	b.passDays(780, func(day int64) {
		samples := gauges("load", day)
		for task := range 40 {
			samples[fmt.Sprintf("spark.application_%d.executor_%d.jvm.heap.used", day, task)] = plainSample{value: "1"}
		}
		b.append(n1, b.now, samples)
		b.append(Key{Cluster: "cloud", Host: fmt.Sprint("vm-", day)}, b.now, gauges("load", 1))
		clear(b.plain)
	})
	b.must(b.log.Tend())
	samples, buckets := b.kept(seriesOf(n1, "load"))
	if samples < 3*35 || samples > 3*37 || buckets < 3*730 || buckets > 3*(731+periodDays) {
		t.Errorf("%d samples and %d buckets are kept", samples, buckets)
	}
	hosts, _ := b.Stored(t.Context(), "cloud", "")
	metrics, _ := b.Stored(t.Context(), "c", "n1")
	if len(hosts) != buckets/3 || len(metrics) != 1+40*len(hosts) {
		t.Errorf("%d hosts and %d metrics are listed", len(hosts), len(metrics))
	}
	blocks := b.shelf.all()
	if perSeries := sizeOf(blocks) / int64(len(metrics)); len(blocks) > 105 || perSeries > 150 || b.log.Bytes() > 0 {
		t.Errorf("%d blocks take %d bytes a short-lived series, and the log %d", len(blocks), perSeries, b.log.Bytes())
	}
	if grown := int64(heap().HeapAlloc - before); grown > 30<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	v := b.View()
	defer v.Close()
	if days := (b.now - v.RawFrom()) / dayLength; days < 35 || days > 36 || v.Oldest() > b.now-730*dayLength {
		t.Errorf("samples go back %d days, and rollups to %d", days, v.Oldest())
	}
}

func TestSlowPollsAreRolledUpOnlyAsTheirSamplesGo(t *testing.T) {
	b := newBench(t, Options{RawDays: 3})
	poll := func(int64) { b.Append(b.batches(n1, b.now, 60, gauges("m", 1))...) }
	if b.passDays(4, poll); len(b.shelf.contents.rolled) != 0 {
		t.Errorf("%v are rolled up already", b.shelf.contents.rolled)
	}
	b.passDays(4, poll)
	if samples, buckets := b.kept(seriesOf(n1, "m")); samples != 12 || buckets != 24 {
		t.Errorf("%d samples and %d buckets are kept", samples, buckets)
	}
}

func TestAFewSlowHostsDoNotPutOffADaysRollup(t *testing.T) {
	b := newBench(t, Options{})
	for poll := range int64(100) {
		b.append(n1, midnight+15_000*(1+poll), gauges("m", 1))
	}
	for host := range 5 {
		b.Append(b.batches(Key{Cluster: "slow", Host: fmt.Sprint(host)}, midnight+1000, 3600, gauges("m", 1))...)
	}
	if b.passDays(2, func(int64) {}); len(b.shelf.contents.rolled) != 1 {
		t.Errorf("%v are rolled up", b.shelf.contents.rolled)
	}
}

func TestAClockThatLeapsAheadExpiresNothingAtOnce(t *testing.T) {
	b := newBench(t, Options{RawDays: 5, Days: 20})
	poll := func(int64) { b.append(n1, b.now, gauges("m", 1)) }
	b.passDays(4, poll)
	b.now += 3000 * dayLength
	b.passDays(1, poll)
	b.now -= 3000 * dayLength
	b.passDays(1, poll)
	b.check("back again", minTime, maxTime)
}

func TestAShortDiskRefusesTheFloodAndThenDropsSamplesThatAreRolledUp(t *testing.T) {
	disk := space{total: 1 << 40, free: 1 << 39, freeInodes: 1 << 20}
	b := newBench(t, Options{diskSpace: func() (space, error) { return disk, nil }})
	spark, named := Key{Cluster: "c", Host: "spark"}, 0
	poll := func(int64) {
		samples := gauges("load", 1)
		for range 300 {
			named++
			samples[fmt.Sprint("task", named)] = plainSample{value: "1"}
		}
		b.append(spark, b.now, samples)
		b.append(n1, b.now, gauges("load", 1, fmt.Sprint("new", named), 1))
	}
	wantKept := func(key Key, metric string, samples, buckets int) {
		t.Helper()
		if gotSamples, gotBuckets := b.kept(seriesOf(key, metric)); gotSamples != samples || gotBuckets < buckets {
			t.Errorf("%s of %s has %d samples and %d buckets", metric, key.Host, gotSamples, gotBuckets)
		}
	}
	b.passDays(3, poll)
	if b.tend(); b.Troubles() != nil || b.ShortOfDisk() {
		t.Errorf("with room, the troubles are %v", b.Troubles())
	}
	wantKept(spark, "task2700", 1, 1)

	for _, short := range []space{{1 << 40, 100 << 20, 1 << 20}, {1 << 40, 1 << 39, 100}} {
		disk = short
		b.tend()
		b.now += 15_000
		poll(0)
		wantKept(spark, fmt.Sprint("task", named), 0, 0)
		wantKept(n1, fmt.Sprint("new", named), 1, 1)
		if troubles := b.Troubles(); len(troubles) != 1 || !strings.Contains(troubles[0].Message, `"spark" in "c"`) {
			t.Errorf("the troubles are %v", troubles)
		}
	}
	wantKept(spark, "load", 11, 10)

	disk.free = 10 << 20
	for range 5 {
		b.tend()
	}
	wantKept(n1, "load", 2, 10)
	disk = space{1 << 40, 1 << 39, 1 << 20}
	if b.tend(); len(b.Troubles()) != 1 || !strings.Contains(b.Troubles()[0].Message, "2027-01-17 were removed early") {
		t.Errorf("afterwards, the troubles are %v", b.Troubles())
	}
}

func TestSamplesWaitInMemoryForADiskThatCannotBeWritten(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "file")
	b := newBench(t, Options{})
	b.must(os.WriteFile(blocked, nil, 0o644))
	b.open(filepath.Join(blocked, "history"))
	b.append(n1, midnight, gauges("m", 1))
	if b.tend(); b.Flush() == nil || len(b.Troubles()) != 2 {
		t.Errorf("the troubles are %v", b.Troubles())
	}
	b.append(n1, midnight+15_000, gauges("m", 2))
	b.check("without a disk", minTime, maxTime)
	b.must(os.Remove(blocked))
	b.must(b.Close())
	b.reopened(b.dir).check("with the disk back", minTime, maxTime)
}

func TestKeepingNoneLeavesOnlyTheRecentPast(t *testing.T) {
	b := newBench(t, Options{Days: KeepNone})
	b.passDays(4, func(int64) { b.append(n1, b.now, gauges("m", 1)) })
	b.must(b.log.Tend())
	if samples, _ := b.reopened(b.copy()).kept(seriesOf(n1, "m")); samples != 3 || len(b.shelf.all()) != 0 {
		t.Errorf("%d samples and %v are kept", samples, b.shelf.all())
	}
}

func TestRewriteRenamesMergesAndDeletesEverywhere(t *testing.T) {
	b := newBench(t, Options{})
	old, gone := Key{Cluster: "b", Host: "old"}, Key{Cluster: "c", Host: "gone"}
	poll := func(key Key) func(int64) {
		return func(day int64) {
			b.append(key, b.now, gauges("m", day, "idle", 0))
			b.append(gone, b.now, gauges("m", 1))
		}
	}
	b.passDays(2, poll(old))
	b.passDays(2, poll(n1))
	b.now += 15_000
	poll(old)(5)
	snapshot := filepath.Join(t.TempDir(), "snapshot")
	b.must(b.Snapshot(snapshot))
	b.reopened(snapshot).check("in the snapshot", minTime, maxTime)
	if usage := b.Usage(); len(usage) != 3 || usage[old] == 0 {
		t.Errorf("the usage is %v", usage)
	}

	edit := Edit{
		Host: func(key Key) (Key, bool) {
			return map[bool]Key{false: key, true: n1}[key == old], key != gone
		},
		Column: func(_ Key, column row.Column) bool { return column.Name != "idle" },
	}
	for range 2 {
		b.must(b.Rewrite(t.Context(), edit, nil))
	}
	maps.Copy(b.plain[n1], b.plain[old])
	for _, samples := range b.plain[n1] {
		samples["idle"] = plainSample{}
	}
	for _, key := range []Key{old, gone} {
		b.plain[key] = map[int64]plainRow{midnight: {"m": {}}}
	}
	after := b.reopened(b.copy())
	after.check("after the edit", minTime, maxTime)
	clusters, _ := after.Stored(t.Context(), "", "")
	hosts, _ := after.Stored(t.Context(), "c", "")
	if metrics, _ := after.Stored(t.Context(), "c", "n1"); fmt.Sprint(clusters, hosts, metrics) != "[c] [n1] [m]" {
		t.Errorf("%v %v %v are listed", clusters, hosts, metrics)
	}
}

func TestReadersSeeEverySampleWhileItIsPackedAndMerged(t *testing.T) {
	store, err := Open(t.TempDir(), Options{MaxHeadBytes: 4000})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	appended := make(chan int64)
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			var points Points
			for count := range appended {
				v := store.View()
				err := v.Samples(seriesOf(n1, "m"), Value, minTime, midnight+count, &points)
				if v.Close(); err != nil || int64(len(points.Times)) != count || !slices.IsSorted(points.Values) {
					t.Errorf("of %d samples, %d were read: %v", count, len(points.Times), err)
				}
			}
		})
	}
	var builder row.Builder
	for count := int64(1); count <= 1000; count++ {
		builder.Begin("c", midnight+count, 15)
		builder.Row("n1", row.ShapeOf([]row.Column{{Name: "m"}}))
		builder.Add(row.Sample{Value: row.Plain(count, 0)})
		store.Append(builder.Batches()...)
		appended <- count
	}
	close(appended)
	readers.Wait()
}

func TestBucketsOfOddNumbersAreTheSameOnceStored(t *testing.T) {
	b := newBench(t, Options{})
	for i, value := range []string{"3", "NaN", "1", "+Inf", "1e-300", "0.1", "", ""} {
		b.append(n1, midnight+int64(1+i)*BucketLength/2, gauges("odd", value))
	}
	b.append(n1, midnight+5*BucketLength, gauges("odd", "-0"))
	b.append(n1, midnight+5*BucketLength+500, nil)
	for _, when := range []string{"from samples", "from the rollup"} {
		v := b.View()
		buckets, err := v.Buckets(seriesOf(n1, "odd"), Value, midnight+1, maxTime, nil)
		v.Close()
		var got []string
		for _, each := range buckets {
			got = append(got, fmt.Sprint((each.End-midnight)/BucketLength, each.Count, each.Min, each.Max, each.Sum, each.Ended))
		}
		want := []string{"1 2 3 3 NaN false", "2 2 1 +Inf +Inf false", "3 2 1e-300 0.1 0.1 false", "4 0 NaN NaN 0 true", "5 1 -0 -0 0 false", "6 0 NaN NaN 0 true"}
		if !slices.Equal(got, want) || err != nil || !math.Signbit(buckets[4].Last) {
			t.Errorf("%s: %q, %v", when, got, err)
		}
		b.passDays(2, func(int64) {})
	}
}

func TestRewriteMovesOwnSeriesAmongOthersOfTheSameTimes(t *testing.T) {
	b := newBench(t, Options{})
	here, there := Key{Cluster: "b", Host: row.Own("hosts")}, Key{Cluster: "c", Host: row.Own("hosts")}
	b.passDays(2, func(day int64) {
		b.append(here, b.now, gauges("old", day, "leaves", 7, "stays", 3))
		b.append(there, b.now, gauges("resident", 4))
	})
	b.passDays(2, func(day int64) {
		b.append(here, b.now, gauges("old", 0, "new", 10+day, "leaves", 8, "stays", 3))
		b.append(there, b.now, gauges("resident", 5))
	})
	edit := Edit{Own: func(cluster, name string) (string, string) {
		return cmp.Or(map[string]string{"leaves": "c"}[name], cluster), cmp.Or(map[string]string{"old": "new"}[name], name)
	}}
	for range 2 {
		b.must(b.Rewrite(t.Context(), edit, nil))
	}
	for time, samples := range b.plain[here] {
		if _, both := samples["new"]; !both {
			samples["new"] = samples["old"]
		}
		b.plain[there][time]["leaves"] = samples["leaves"]
		samples["old"], samples["leaves"] = plainSample{}, plainSample{}
	}
	b.check("after the edit", minTime, maxTime)
}
