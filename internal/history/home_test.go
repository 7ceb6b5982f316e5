package history

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// work does once all that the store does by itself.
func (b *bench) work() {
	b.tend()
	b.packDue(b.Context())
	_ = b.Compact(b.Context())
	b.tend()
}

func (b *bench) pollOnce() {
	b.now += 15_000
	b.append(n1, b.now, gauges("m", b.now))
}

func TestWritingFollowsADirectoryThatIsChangedByHand(t *testing.T) {
	for name, change := range map[string]func(b *bench, copied string) error{
		"swapped for a copy": func(b *bench, copied string) error {
			return errors.Join(os.Rename(b.dir, filepath.Join(b.TempDir(), "old")), os.Rename(copied, b.dir))
		},
		"removed":         func(b *bench, _ string) error { return os.RemoveAll(b.dir) },
		"without its log": func(b *bench, _ string) error { return os.RemoveAll(filepath.Join(b.dir, "log")) },
		"without a block": func(b *bench, _ string) error { return os.Remove(b.pathOf(b.shelf.all()[0].blockName)) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, Options{})
			b.pollOnce()
			copied := b.copy()
			b.must(b.Flush())
			b.pollOnce()
			b.work()
			b.must(change(b, copied))
			b.pollOnce()
			b.work()
			b.pollOnce()
			b.reopened(b.copy()).check("after a kill", minTime, maxTime)
			if troubles := b.Troubles(); len(troubles) != 1 || !strings.Contains(troubles[0].Message, "removed or replaced") {
				t.Errorf("the troubles are %v", troubles)
			}
			if _, err := Open(b.dir, b.options); !errors.Is(err, ErrInUse) {
				t.Errorf("a second store gave %v", err)
			}
		})
	}
}

func TestAParentThatIsMovedAwayIsNotMadeAgain(t *testing.T) {
	b, state := newBench(t, Options{}), filepath.Join(t.TempDir(), "state")
	b.open(filepath.Join(state, "history"))
	b.pollOnce()
	b.must(os.Rename(state, state+".old"))
	for range 2 {
		b.work()
		b.pollOnce()
	}
	if _, err := os.Stat(state); err == nil || b.Troubles() == nil {
		t.Fatalf("it was made again, or the troubles are %v", b.Troubles())
	}
	b.must(os.CopyFS(state, os.DirFS(state+".old")))
	b.must(b.Close())
	b.reopened(b.dir).check("in the copy", minTime, maxTime)
}

func TestWhatTheLogMissedIsPackedOnceItCanBeWritten(t *testing.T) {
	b := newBench(t, Options{})
	log := filepath.Join(b.dir, "log")
	b.must(errors.Join(b.log.Tend(), os.RemoveAll(log), os.WriteFile(log, nil, 0o644)))
	b.pollOnce()
	if b.work(); b.Troubles() == nil {
		t.Fatal("there is no trouble")
	}
	b.must(os.Remove(log))
	b.log.RetryDisk()
	b.pollOnce()
	if b.work(); b.Troubles() != nil {
		t.Errorf("the troubles are %v", b.Troubles())
	}
	b.reopened(b.copy()).check("after a kill", minTime, maxTime)
}

func TestABlockThatIsRemovedFromAShortDiskGivesItsRoom(t *testing.T) {
	b := newBench(t, Options{diskSpace: func() (space, error) { return space{1 << 40, 0, 1 << 20}, nil }})
	b.pollOnce()
	b.must(b.Flush())
	b.must(os.Remove(b.pathOf(b.shelf.all()[0].blockName)))
	if b.work(); len(b.shelf.all()) != 0 || len(b.Troubles()) != 2 {
		t.Errorf("%v are held, with the troubles %v", b.shelf.all(), b.Troubles())
	}
}

func TestAQuickRestartOutwaitsTheSecondOfTheLastPoll(t *testing.T) {
	b := newBench(t, Options{})
	b.now = time.Now().Unix() * 1000
	b.append(n1, b.now, gauges("m", 1))
	b.must(b.Close())
	store, err := Open(b.dir, Options{})
	b.must(err)
	if time.Now().Unix() == b.now/1000 {
		t.Error("the next poll would replace it")
	}
	b.must(store.Close())
}

func TestAnAmendmentOutlivesAKillAndReachesNoFollower(t *testing.T) {
	b := newBench(t, Options{})
	follower := b.Follow("test", 1<<20)
	defer follower.Close()
	b.pollOnce()
	b.Amend(b.batches(n1, b.now, 15, gauges("m", 7, "other", 8))...)
	b.pollOnce()
	b.reopened(b.copy()).check("after a kill", minTime, maxTime)
	count := 0
	for _, more := follower.Next(); more; _, more = follower.Next() {
		count++
	}
	if count != 2 || follower.Stats().Damaged != 0 {
		t.Errorf("a follower got %d batches of two polls, with %+v", count, follower.Stats())
	}
}
