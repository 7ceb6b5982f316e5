package rrdstore

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

func TestFetchIncludesPendingAtEveryResolution(t *testing.T) {
	f, r := newFixture(t), rand.New(rand.NewPCG(1, 1))
	fetchAll := func() (text string) {
		for _, resolution := range []int64{15, 60, 600} {
			var result rrd.Result
			must(t, f.Dir("c", "h").Fetch("m", rrd.Query{Start: start, End: at(95), Resolution: resolution}, &result))
			if result.Step != resolution {
				t.Fatalf("the step is %d, want %d", result.Step, resolution)
			}
			text += fmt.Sprintln(result)
		}
		return text
	}
	for round := range 2 { // without a file, and then with one
		for i := range 45 {
			must(t, f.commit("m", gauge, at(45*round+i)+r.Int64N(3), fmt.Sprintf("%.2f", r.Float64())))
		}
		pending := fetchAll()
		must(t, f.Flush("c/h/m.rrd"))
		f.expectStat("pending_samples", 0)
		if written := fetchAll(); pending != written {
			t.Errorf("pending:\n%swritten:\n%s", pending, written)
		}
	}
	if err := f.Fetch("c/h/other.rrd", polls(1, 2), new(rrd.Result)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestOutOfOrderSampleIsRefusedAlone(t *testing.T) {
	f := newFixture(t)
	f.add("a", gauge, 0, "0 1 2")
	f.add("b", gauge, 0, "0")
	batch := f.NewBatch()
	batch.Reset(at(1))
	batch.Add(f.Dir("c", "h").Series("a", gauge), "9")
	batch.Add(Series{}, "9")
	batch.Add(f.Dir("c", "h").Series("b", gauge), "9")
	must(t, f.Commit(batch))
	f.expect("a", 1, "1 2")
	f.expect("b", 1, "9")
	f.expectStat("samples_out_of_order", 1)
	f.expectStat("samples_without_series", 1)
}

func TestReleaseAndSeriesLimit(t *testing.T) {
	f := openFixture(t, t.TempDir(), Options{MaxSeries: 1}, nil)
	dir := f.Dir("c", "h")
	old := dir.Series("old", gauge)
	if dir.Series("old", gauge) != old || dir.Series("new", gauge) != (Series{}) {
		t.Error("a name must keep its handle, and one past the limit get none")
	}
	f.expectTrouble("limit on series")
	f.add("old", gauge, 0, "0 1")
	for range 3 {
		f.Release(old)
	}
	f.flush()
	f.expectStat("rrd_series", 1) // It was named four times, so it still has a holder.
	batch := f.NewBatch()
	batch.Reset(at(2))
	batch.Add(old, "2")
	must(t, f.Commit(batch))
	f.Release(old)
	f.expectStat("rrd_series", 1)
	f.flush()
	f.expectStat("rrd_series", 0)
	f.expect("old", 1, "1 2")

	f.add("new", gauge, 0, "0 5") // takes the same slot
	batch.Reset(at(2))
	batch.Add(old, "9")
	must(t, f.Commit(batch))
	f.die()
	f.options.MaxSeries = 2
	f.reopen().expect("new", 1, "5 NaN")
}

func TestALayoutThatCanMakeNoFileIsAnError(t *testing.T) {
	f, layout := newFixture(t), *gauge
	layout.Heartbeat = 0
	if err := f.commit("m", &layout, at(0), "1"); err == nil || !strings.Contains(strings.ToLower(err.Error()), "heartbeat") {
		t.Errorf("got %v", err)
	}
}

func TestAReadOnlyStoreReadsBesideTheOwnerAndChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 0, "0 1")
	f.flush()
	logs := f.logs()
	reader := openFixture(t, f.tree.root, Options{ReadOnly: true}, nil)
	reader.expect("m", 1, "1")
	if err := reader.commit("m", gauge, at(2), "2"); !errors.Is(err, ErrClosed) {
		t.Errorf("a commit gave %v", err)
	}
	if must(t, reader.Close()); fmt.Sprint(f.logs()) != fmt.Sprint(logs) {
		t.Errorf("the logs were %v, and are %v", logs, f.logs())
	}
}

func TestSecondOpenerIsRefused(t *testing.T) {
	f := newFixture(t)
	for root, state := range map[string]string{f.tree.root: t.TempDir(), t.TempDir(): f.options.StateDir} {
		if _, err := Open(root, Options{StateDir: state}); !errors.Is(err, ErrInUse) {
			t.Errorf("got %v", err)
		}
	}
	f.add("m", gauge, 0, "0 1")
	must(t, f.Close())
	if len(f.logs()) > 0 || !errors.Is(f.commit("m", gauge, at(2), "2"), ErrClosed) {
		t.Errorf("after Close: logs %v, or a commit accepted", f.logs())
	}
	f.reopen().expectOnDisk("m", 1, "1")
}

func TestAnyNameIsStoredInsideTheTree(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	parent := t.TempDir()
	f := openFixture(t, filepath.Join(parent, "a", "b", "rrds"), Options{}, nil)
	names := []string{"", ".", "..", "../../x", "/etc", "wrqm/s", "wrqm%2Fs", "a\x00b", "a&b\n", "température", SummaryDir, ".ganglion",
		strings.Repeat("x", 251), strings.Repeat("x", 252), strings.Repeat("x", 5000)}
	batch := f.NewBatch()
	for poll := range 2 {
		batch.Reset(at(poll))
		for i, name := range names {
			batch.Add(f.Dir(Escape(name), Escape(name)).Series(name, gauge), strconv.Itoa(i))
		}
		must(t, f.Commit(batch))
	}
	listed := func() string {
		clusters, _, err := f.Dir().List()
		_, metrics, err2 := f.Dir("wrqm/s", "wrqm/s").List()
		return fmt.Sprint(len(clusters), metrics, err, err2)
	}
	pending := listed()
	f.flush()
	if want := "15 [wrqm/s] <nil> <nil>"; pending != want || listed() != want {
		t.Errorf("List gives %s, then %s", pending, listed())
	}
	for i, name := range names {
		f.expectFrom(f.Fetch, f.Dir(Escape(name), Escape(name)).Path(name), 1, strconv.Itoa(i))
	}
	for _, name := range names {
		dir := f.Dir(Escape(name), Escape(name))
		_, stored, _ := dir.List()
		must(t, dir.Fetch(stored[0], polls(0, 1), new(rrd.Result)))
	}
	must(t, filepath.Walk(filepath.Join(parent, "a"), func(path string, info fs.FileInfo, err error) error {
		if info.Mode()&0o022 != 0 || !info.IsDir() && !strings.HasPrefix(path, f.tree.root+"/") {
			t.Errorf("%s has mode %v, or is outside the tree", path, info.Mode())
		}
		return err
	}))
	for _, path := range []string{"../x.rrd", "/x.rrd", "a/../../x.rrd"} {
		if err := f.Fetch(path, polls(0, 0), new(rrd.Result)); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestOrdinaryNamesKeepTheirPaths(t *testing.T) {
	for _, name := range []string{"Test Cluster", "a=b", "100%", "%", "a%20b", "%util", "...", ".hidden", `a\b`, "\xe9"} {
		if got := Escape(name); (got != name) != (name == "%") { // which stands for the empty name
			t.Errorf("%q becomes %q", name, got)
		}
	}
}

func FuzzEscape(f *testing.F) {
	for _, name := range []string{"", "%", "%25", "a/b", "a%2Fb", "a%252Fb", "a%2fb", "%2E.", SummaryDir, strings.Repeat("/", 90), Escape(strings.Repeat("x", 300))} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		element := Escape(name)
		if !isElement(element) || reserved(element) || len(element) > maxElement || Unescape(element) != name && !hasDigest(element) {
			t.Fatalf("%q becomes %q, and then %q", name, element, Unescape(element))
		}
		if element != name && Escape(element) == element {
			t.Fatalf("%q and %q share an element", name, element)
		}
	})
}

func startLoops(t *testing.T, options Options) fixture {
	f := openFixture(t, t.TempDir(), options, nil)
	f.start()
	return f
}

func (f fixture) poll(series []Series, t int64, text string) {
	batch := f.NewBatch()
	batch.Reset(t)
	for _, s := range series {
		batch.Add(s, text)
	}
	if err := f.Commit(batch); err != nil {
		f.t.Error(err)
	}
}

func (f fixture) many(count int, layout *Layout) (series []Series) {
	for i := range count {
		series = append(series, f.Dir("c", "h").Series(strconv.Itoa(i), layout))
	}
	return series
}

func TestSmallGridIsCurrentWithinAPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startLoops(t, Options{})
		series := f.many(2000, gauge)
		for i := range 12 {
			f.poll(series, at(i), strconv.Itoa(i))
			time.Sleep(15 * time.Second)
			f.expectStat("pending_samples", 0)
		}
		f.expectOnDisk("999", 9, "9 10 11")
		if logs := f.logs(); len(logs) > 3 {
			t.Errorf("the logs are not trimmed: %v", logs)
		}
	})
}

func TestLargeGridIsBatchedButNeverLaterThanMaxDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startLoops(t, Options{WriteRate: 1, MaxDelay: 150 * time.Second})
		series := f.many(1500, gauge)
		for i := range 40 {
			f.poll(series, at(i), strconv.Itoa(i))
			time.Sleep(15 * time.Second)
			for _, name := range []string{"0", "300", "600", "900", "1200", "1499"} {
				if i > 10 {
					f.expectOnDisk(name, i-9, strconv.Itoa(i-9))
				}
			}
		}
		if writes := f.stat("rrd_writes"); writes > 6*1500 {
			t.Errorf("%v writes in four periods", writes)
		}
	})
}

func TestCreationIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		definition := gauge.definition()
		f := startLoops(t, Options{CreateRate: 10 * definition.Size()})
		f.poll(f.many(200, gauge), at(0), "0")
		f.poll(f.many(200, gauge), at(1), "1")
		time.Sleep(5500 * time.Millisecond)
		if created := f.stat("rrd_files_created"); created < 10 || created > 60 {
			t.Errorf("%v files in five seconds at ten a second", created)
		}
		f.expect("199", 1, "1")
	})
}

func TestBackfillIsBoundedAndLosesNothing(t *testing.T) {
	const limit, count = 64 << 10, 2000
	f := startLoops(t, Options{MaxPendingBytes: limit})
	series := f.many(200, layoutOf(rrd.Gauge, count))
	var sources sync.WaitGroup
	for source := range 4 {
		sources.Go(func() {
			var result rrd.Result
			for i := range count {
				f.poll(series[50*source:][:50], at(i), strconv.Itoa(i))
				if bytes := f.stat("pending_bytes"); bytes > limit+200*chunkSize {
					t.Errorf("%v bytes are pending", bytes)
				}
				err := f.Dir("c", "h").Fetch(strconv.Itoa(50*source), polls(i/2, i), &result)
				if err != nil || i > 1 && (result.Values[0] != float64(i/2) || result.Values[result.Rows()-1] != float64(i)) {
					t.Errorf("after poll %d: %v, %v", i, result.Values, err)
					return
				}
			}
		})
	}
	sources.Wait()
	f.flush()
	f.expectStat("samples_written", 200*count)
	f.expectTrouble("")
}

func TestCommitAllocatesNothingPerSample(t *testing.T) {
	f := newFixture(t)
	series, batch, poll := f.many(1000, gauge), f.NewBatch(), 0
	allocations := testing.AllocsPerRun(40, func() {
		batch.Reset(at(poll))
		for _, s := range series {
			batch.Add(s, "12.5")
		}
		poll++
		must(t, f.Commit(batch))
	})
	if allocations > 1 {
		t.Errorf("%v allocations for 1,000 samples", allocations)
	}
	f.die()
}

func TestDeletedFileIsMadeAgain(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 0, "0 1")
	f.flush()
	must(t, os.RemoveAll(filepath.Join(f.tree.root, "c")))
	f.add("m", gauge, 2, "2 3")
	f.flush()
	f.expectOnDisk("m", 1, "NaN NaN 3")
}

func TestFlushOutOfTurnDoesNotWriteTwice(t *testing.T) {
	f := newFixture(t)
	for i := range 2 {
		must(t, os.RemoveAll(filepath.Join(f.tree.root, "c")))
		f.add("m", gauge, i, "1")
		must(t, f.Flush("c/h/m.rrd"))
	}
	must(t, os.Remove(f.file("m")))
	f.add("m", gauge, 2, "2 3")
	f.flush()
	f.expectOnDisk("m", 3, "3")
	f.expectStat("rrd_write_errors", 0)
	f.expectStat("pending_samples", 0)
}

func TestSweepLengthBySize(t *testing.T) {
	options, err := Options{}.withDefaults(t.TempDir())
	must(t, err)
	for series, want := range map[int][2]float64{2000: {0, 15}, 5000: {55, 70}, 10_000: {250, 280}, 16_000: {550, 600}, 1_000_000: {550, 600}} {
		if seconds := float64(series) / options.pace(series); seconds < want[0] || seconds > want[1] {
			t.Errorf("a sweep of %d series takes %.0f s, outside %v", series, seconds, want)
		}
	}
}

func TestAHeldSeriesDoesNotListItsRemovedDirectory(t *testing.T) {
	root := t.TempDir()
	f := openFixture(t, root, Options{}, nil)
	batch := f.NewBatch()
	batch.Reset(at(0))
	batch.Add(f.Dir("c", "gone").Series("m", gauge), "1")
	must(t, f.Commit(batch))
	f.flush()
	must(t, os.RemoveAll(filepath.Join(root, "c", "gone")))
	if hosts, _, err := f.Dir("c").List(); len(hosts) > 0 || err != nil {
		t.Errorf("List gives %q, %v", hosts, err)
	}
}
