package rrdstore

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWritingFollowsATreeThatIsSwappedForACopy(t *testing.T) {
	root, old := filepath.Join(t.TempDir(), "rrds"), filepath.Join(t.TempDir(), "old")
	f := openFixture(t, root, Options{}, nil)
	f.add("m", gauge, 0, "0 1")
	f.flush()

	must(t, os.Rename(root, old))
	f.add("m", gauge, 2, "2")
	f.add("new", gauge, 1, "7 8")
	if err := f.FlushAll(t.Context()); !errors.Is(err, errTreeAway) {
		t.Errorf("with no tree: %v", err)
	}
	f.expectTrouble("no longer at its path")
	must(t, os.CopyFS(root, os.DirFS(old)))
	f.add("m", gauge, 3, "3") // only in the old tree's journal
	if f.watcher.follow(settleTime) || !f.watcher.follow(0) {
		t.Error("the copy must be taken up, but not at once")
	}
	f.expectTrouble("was replaced")
	if _, err := Open(root, Options{}); !errors.Is(err, ErrInUse) {
		t.Errorf("a second opener of the copy: %v", err)
	}

	f.add("m", gauge, 4, "4")
	f.die()
	f = f.reopen()
	f.flush()
	f.expectOnDisk("m", 1, "1 2 3 4")
	f.expectOnDisk("new", 2, "8")
}

func TestJournalIsBegunAgainIfItIsRemoved(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 0, "0 1")
	must(t, os.RemoveAll(f.options.StateDir))
	f.watcher.follow(0)
	f.add("m", gauge, 2, "2")
	f.die()
	f.reopen().expect("m", 1, "1 2")
}
