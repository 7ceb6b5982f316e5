package rrdstore

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// The store works through descriptors of the root and the state directory, which
// go on naming the old ones if an operator moves them away and puts a copy or a
// backup in their place. So it looks every tick, and follows the paths.

// settleTime is how long a new tree is left alone, as it may still be being copied.
const settleTime = 3 * time.Second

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
func (s *Store) follow(patience time.Duration) bool {
	s.followMu.Lock()
	defer s.followMu.Unlock()
	same, err := s.osDisk.root.names(s.root)
	switch {
	case err != nil:
		s.replacedAt = time.Time{}
	case !same && s.replacedAt.IsZero():
		s.replacedAt = time.Now()
	}
	if err == nil && !same {
		if time.Since(s.replacedAt) < patience {
			return false
		}
		if err = s.osDisk.moveRoot(s.root); err == nil {
			s.troubles.note(troubleReplaced, s.root, nil)
		}
	}
	if err != nil {
		s.troubles.note(troubleMissing, s.root, err)
		return false
	}
	s.replacedAt = time.Time{}
	s.troubles.clear(troubleMissing)
	if err := s.followStateDir(); err != nil {
		s.troubles.note(troubleJournal, s.options.StateDir, err)
	}
	return true
}

// followStateDir begins new logs if the directory with the present ones has gone from its path.
func (s *Store) followStateDir() error {
	held, err := s.stateDir()
	if err != nil {
		return nil //nolint:nilerr // The journal reports this, and keeps trying.
	}
	same, _ := held.names(s.options.StateDir)
	if same && !s.journalMoved() {
		return nil
	}
	if !same {
		if err := errors.Join(os.MkdirAll(s.options.StateDir, 0o755), held.moveTo(s.options.StateDir)); err != nil {
			return err
		}
	}
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	s.redo.end()
	s.commitMu.Lock()
	// Logs that came with a copy are removed in their turn, like our own.
	err = errors.Join(s.journal.scan(), s.redo.scan())
	s.commitMu.Unlock()
	if err = errors.Join(err, s.rotateLocked()); err != nil {
		return fmt.Errorf("the state directory was replaced: %w", err)
	}
	return s.carryOver(s.dirtyIDs())
}

// journalMoved reports whether the journal's current file is no longer at its path.
func (s *Store) journalMoved() bool {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	current := s.journal.current
	if current == nil || s.journalErr != nil {
		return false
	}
	same, _ := current.fd.names(s.journal.path(current.number))
	return !same
}

func (s *Store) dirtyIDs() (ids []uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for slot := uint32(1); slot <= s.table.slots; slot++ {
		if e := s.table.entries.at(slot); e.pending.size > 0 {
			ids = append(ids, e.id)
		}
	}
	return ids
}
