package rrdstore

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The store works through descriptors of the root and the state directory, which
// go on naming the old ones if an operator moves them away and puts a copy or a
// backup in their place. So it looks every tick, and follows the paths.

// settleTime is how long a new tree is left alone, as it may still be being copied.
const settleTime = 3 * time.Second

// watcher keeps the store on the directories that are at its paths.
type watcher struct {
	*shared
	tree    *tree
	state   *stateDir
	pending *pending
	journal *journal
	writer  *writer

	mu         sync.Mutex
	replacedAt time.Time // when another directory was first seen at the root's path
}

// names reports whether path leads to the open directory.
func (fd descriptor) names(path string) (bool, error) {
	var held, named unix.Stat_t
	if err := errors.Join(unix.Stat(path, &named), unix.Fstat(int(fd), &held)); err != nil {
		return false, err
	}
	return held.Dev == named.Dev && held.Ino == named.Ino, nil
}

// moveTo locks the directory at path, and makes the descriptor stand for it.
// Whoever is using the descriptor gets one directory or the other.
func (fd descriptor) moveTo(path string) error {
	fresh, err := lockDir(path)
	if err != nil {
		return err
	}
	defer fresh.close()
	return duplicate(int(fresh), int(fd))
}

var errTreeAway = errors.New("the tree is missing, or has only just been replaced")

// follow reports whether files may be written. While the tree is away, or has
// been back for less than patience, their samples wait.
func (w *watcher) follow(patience time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	same, err := w.tree.osDisk.root.names(w.tree.root)
	switch {
	case err != nil:
		w.replacedAt = time.Time{}
	case !same && w.replacedAt.IsZero():
		w.replacedAt = time.Now()
	}
	if err == nil && !same {
		if time.Since(w.replacedAt) < patience {
			return false
		}
		if err = w.tree.osDisk.moveRoot(w.tree.root); err == nil {
			w.troubles.note(troubleReplaced, w.tree.root, nil)
			w.pending.doubtFiles()
		}
	}
	if err != nil {
		w.troubles.note(troubleMissing, w.tree.root, err)
		return false
	}
	w.replacedAt = time.Time{}
	w.troubles.clear(troubleMissing)
	if err := w.followStateDir(); err != nil {
		w.troubles.note(troubleJournal, w.options.StateDir, err)
	}
	return true
}

// followStateDir begins new logs if the directory with the present ones has gone from its path.
func (w *watcher) followStateDir() error {
	held, err := w.state.open()
	if err != nil {
		return nil //nolint:nilerr // The journal reports this, and keeps trying.
	}
	same, _ := held.names(w.options.StateDir)
	if same && !w.journal.moved() {
		return nil
	}
	if !same {
		if err := errors.Join(os.MkdirAll(w.options.StateDir, 0o755), held.moveTo(w.options.StateDir)); err != nil {
			return err
		}
	}
	w.writer.mu.Lock()
	defer w.writer.mu.Unlock()
	w.writer.redo.end()
	// Logs that came with a copy are removed in their turn, like our own.
	if err := errors.Join(w.writer.redo.scan(), w.journal.restart()); err != nil {
		return fmt.Errorf("the state directory was replaced: %w", err)
	}
	return nil
}
