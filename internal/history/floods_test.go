package history

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// flood polls a host that sends its load, and so many names that it has never sent before.
func (b *bench) flood(key Key, names int, name func(i int) string) {
	samples := gauges("load", 1)
	for i := range names {
		samples[name(i)] = plainSample{value: "1"}
	}
	b.Append(b.batches(key, b.now, 15, samples)...)
}

func TestPastAMillionNewNamesAHostKeepsOnlyItsUsualOnes(t *testing.T) {
	b, spark := newBench(t, Options{}), Key{Cluster: "c", Host: "spark"}
	for poll := range 4 {
		if b.now += 15_000; poll == 2 {
			b.floods.hosts[spark].novelty = maxNewNames - 3000
		}
		b.flood(spark, 2000*min(poll, 1), func(i int) string { return fmt.Sprint("task", poll, "_", i) })
		b.append(n1, b.now, gauges(fmt.Sprint("m", poll), 1))
	}
	for metric, want := range map[string]int{"load": 4, "task2_0": 2, "task3_0": 0} { // An end counts as one.
		if got, _ := b.kept(seriesOf(spark, metric)); got != want {
			t.Errorf("%s has %d samples", metric, got)
		}
	}
	b.tend()
	if got, _ := b.kept(seriesOf(n1, "m3")); got != 1 || len(b.Troubles()) != 1 || !strings.Contains(b.Troubles()[0].Message, `"spark" in "c"`) {
		t.Errorf("its neighbour has %d samples, and the troubles are %v", got, b.Troubles())
	}
}

func TestRollupsOfAFloodAreNotGatheredIntoOneList(t *testing.T) {
	b, r := newBench(t, Options{}), rand.New(rand.NewPCG(4, 4))
	noise := make([]byte, 1000)
	b.now = dayEnd(periodOf(dayOf(midnight)).day - 1)
	for range 6 {
		b.now += dayLength / 2
		b.flood(n1, 1100, func(int) string {
			for i := range noise {
				noise[i] = byte(r.Uint32())
			}
			return string(noise)
		})
		b.now += dayLength / 2
		b.must(b.Flush())
	}
	b.now += 2 * periodDays * dayLength
	b.must(b.Compact(t.Context()))
	for _, block := range b.shelf.all() {
		if block.LargestShape() > 4<<20 {
			t.Errorf("%s has %d bytes of names", block, block.LargestShape())
		}
	}
	if _, buckets := b.kept(seriesOf(n1, "load")); buckets != 6 || len(b.shelf.contents.rolled) != 6 {
		t.Errorf("there are %d buckets of %v", buckets, b.shelf.contents.rolled)
	}
}

func TestSelectingAFloodDoesNotTakeQuadraticWork(t *testing.T) {
	const polls, names = 1000, 20
	b := newBench(t, Options{})
	for poll := range polls {
		b.now += 1000
		b.flood(n1, names, func(i int) string { return fmt.Sprint("task", poll, "_", i) })
	}
	v, found := b.View(), 0
	defer v.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.must(v.Select(Selector{}, minTime, maxTime, func(Series) bool { found++; return true }))
	if runtime.ReadMemStats(&after); found != polls*names+1 || after.TotalAlloc-before.TotalAlloc > 2000*polls*names {
		t.Errorf("%d series took %d bytes", found, after.TotalAlloc-before.TotalAlloc)
	}
}
