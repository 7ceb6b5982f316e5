package history

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/segment"
)

// A file is synced before it gets its name, so a power cut differs from a kill in two ways: an
// unfinished file may hold anything, and files that were removed without a sync may be back.
func TestAPowerCutInAnyPhaseLosesNothing(t *testing.T) {
	var b *bench
	var cuts int
	r, everSeen := rand.New(rand.NewPCG(1, 1)), map[string][]byte{}
	cut := func() {
		cuts++
		dir := b.copy()
		paths, _ := filepath.Glob(filepath.Join(dir, "*_*"))
		for _, path := range paths {
			if content, _ := os.ReadFile(path); strings.HasSuffix(path, block.Unfinished) {
				b.must(os.WriteFile(path, make([]byte, r.IntN(len(content)+50)), 0o644))
			} else {
				everSeen[filepath.Base(path)] = content
			}
		}
		for name, content := range everSeen {
			if r.IntN(3) == 0 {
				b.must(os.WriteFile(filepath.Join(dir, name), content, 0o644))
			}
		}
		after := b.reopened(dir)
		after.check(fmt.Sprint("after cut ", cuts), minTime, maxTime)
		b.must(after.Flush())
		b.must(after.Compact(t.Context()))
		after.check(fmt.Sprint("after recovering from cut ", cuts), minTime, maxTime)
		if left, _ := filepath.Glob(filepath.Join(dir, "*_*")); len(left) != len(after.shelf.all()) || after.Troubles() != nil {
			t.Fatalf("cut %d left %v and %v", cuts, left, after.Troubles())
		}
	}
	b = newBench(t, Options{afterStep: cut})
	b.now = dayEnd(periodOf(dayOf(midnight)).lastDay()-2) + 1
	for poll := range fanIn + 4 {
		if b.now += 400_000; poll > fanIn {
			b.now += dayLength * 2 / 3
		}
		for _, key := range modelHosts[1:3] {
			b.append(key, b.now, randomRow(r, key, b.now))
		}
		b.must(b.Flush())
		b.must(b.log.Tend())
		b.must(b.Compact(t.Context()))
	}
	if names := fmt.Sprint(b.shelf.all()); cuts < 70 || len(b.shelf.contents.rolled) != 2 {
		t.Errorf("%d cuts on the way to %s", cuts, names)
	}
}

func TestAFlippedBitAtAnyOffsetCostsOnlyItsOwnRecord(t *testing.T) {
	b, r := newBench(t, Options{}), rand.New(rand.NewPCG(2, 2))
	for poll := range int64(300) {
		b.append(Key{Cluster: "c", Host: "wide"}, midnight+15_000*(1+poll), gauges("a", r.Int64(), "b", r.IntN(9)))
		b.append(Key{Cluster: "c", Host: "narrow"}, midnight+15_000*(1+poll), gauges("a", poll))
	}
	b.must(b.Flush())
	path, all := b.pathOf(b.shelf.all()[0].blockName), b.allSeries()
	sound, _ := os.ReadFile(path)
	b.must(b.Close())
	var want []Points
	for _, series := range all {
		want = append(want, b.expected(series, Value, minTime, maxTime))
	}
	harmless, oneSeries := 0, 0
	for offset := range sound {
		damaged := slices.Clone(sound)
		damaged[offset] ^= 1 << (offset % 8)
		b.must(os.WriteFile(path, damaged, 0o644))
		store, err := Open(b.dir, b.options)
		b.must(err)
		v := store.View()
		var lost []model.Series
		for i, series := range all {
			if got := b.read(v, series, Value, minTime, maxTime); len(got.Times) == 0 {
				lost = append(lost, series)
			} else if !slices.Equal(got.Values, want[i].Values) || !slices.Equal(got.Times, want[i].Times) {
				t.Fatalf("a flip at %d changed %v", offset, series)
			}
		}
		if len(lost) > 0 && (lost[0].Host != lost[len(lost)-1].Host || !v.Lost() || store.Troubles() == nil) {
			t.Fatalf("a flip at %d lost %v, with the troubles %v", offset, lost, store.Troubles())
		}
		harmless, oneSeries = harmless+oneIf(lost == nil), oneSeries+oneIf(len(lost) == 1)
		v.Close()
		b.must(store.Close())
	}
	if harmless < 200 || oneSeries < len(sound)/2 {
		t.Errorf("of %d flips, %d were harmless and %d cost one series", len(sound), harmless, oneSeries)
	}
}

func TestDamageDoesNotStopADayFromBeingClosed(t *testing.T) {
	b, r := newBench(t, Options{}), rand.New(rand.NewPCG(3, 3))
	first, second := Key{Cluster: "c", Host: "a"}, Key{Cluster: "c", Host: "b"}
	for poll := range int64(200) {
		b.append(first, midnight+15_000*(1+poll), gauges("m", r.Int64()))
		if b.append(second, midnight+15_000*(1+poll), gauges("m", poll)); poll%100 == 99 {
			b.must(b.Flush())
		}
	}
	file, err := os.OpenFile(b.pathOf(b.shelf.all()[0].blockName), os.O_WRONLY, 0)
	b.must(err)
	_, err = file.WriteAt([]byte("damage"), 400)
	b.must(errors.Join(err, file.Close()))
	b.now += 2 * dayLength
	b.must(b.Compact(t.Context()))

	for poll := range int64(100) {
		delete(b.plain[first], midnight+15_000*(1+poll))
	}
	b.check("after the merge", minTime, maxTime)
	if troubles := b.Troubles(); len(troubles) != 1 || !strings.Contains(troubles[0].Message, "damaged record") {
		t.Errorf("the troubles are %v", troubles)
	}
}

func TestABlockWithoutADirectoryIsSetAsideAndALaterOneIsRefused(t *testing.T) {
	b := newBench(t, Options{})
	b.append(modelHosts[0], midnight, gauges("m", 1))
	b.must(b.Flush())
	name := b.shelf.all()[0].String()

	dir := b.copy()
	b.must(os.Truncate(filepath.Join(dir, name), 60))
	if troubles := b.reopened(dir).Troubles(); len(troubles) != 1 || !strings.Contains(troubles[0].Message, name+".damaged") {
		t.Errorf("the troubles are %v", troubles)
	}
	dir = b.copy()
	b.must(os.WriteFile(filepath.Join(dir, name), []byte("GNGLBLK\x02"), 0o644))
	if _, err := Open(dir, b.options); !errors.Is(err, segment.ErrVersion) {
		t.Errorf("a later version gave %v", err)
	}
	if _, err := Open(b.dir, b.options); !errors.Is(err, ErrInUse) {
		t.Errorf("a second store gave %v", err)
	}
}
