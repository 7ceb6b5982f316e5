package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/history/block"
)

// ErrInUse means that another process has the directory open.
var ErrInUse = errors.New("in use by another process; stop it, or give each gmetad its own state_dir")

// home is the lock on the store's directory. It follows the path, as the directory may be
// removed or swapped for a copy while the store is open. It is safe for concurrent use.
type home struct {
	mu   sync.Mutex
	lock *os.File
}

// claim makes and locks the directory, unless it is the one that is locked already.
func (h *home) claim(dir string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	found, err := os.Stat(dir)
	switch {
	case h.lock == nil:
		err = os.MkdirAll(dir, 0o755)
	case err != nil:
		err = os.Mkdir(dir, 0o755) // Not its parents, as someone may be about to put a copy in their place.
	default:
		if held, err := h.lock.Stat(); err != nil || os.SameFile(held, found) {
			return err
		}
	}
	if err != nil {
		return err
	}
	opened, err := os.Open(dir)
	if err != nil {
		return err
	}
	if errors.Is(disk.Lock(opened), disk.ErrLocked) {
		_ = opened.Close()
		return fmt.Errorf("%s is %w", dir, ErrInUse)
	}
	if h.lock != nil {
		_ = disk.Release(h.lock)
	}
	h.lock = opened
	return nil
}

func (h *home) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lock != nil {
		_ = disk.Release(h.lock)
	}
	h.lock = nil
}

func (s *Store) noteReplaced() {
	s.troubles.raise(troubleReplaced, fmt.Sprintf("Files in %s were removed or replaced while gmetad ran, so it writes again what it still holds. "+
		"Restart it to let go of the old files, and stop it first if you mean to remove any.", s.dir))
}

// restoreBlocks writes again those that the directory lacks, which are still open. If the
// disk is short, they were most likely removed to make room, and closing them gives that room.
func (s *Store) restoreBlocks(ctx context.Context) error {
	s.compactMu.Lock()
	defer s.compactMu.Unlock()
	if s.home.claim(s.dir) != nil {
		return nil //nolint:nilerr // It is reported by tend.
	}
	for _, b := range s.shelf.all() {
		if _, err := os.Stat(s.pathOf(b.blockName)); !errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
			continue
		}
		if s.ShortOfDisk() {
			s.shelf.replace([]*shelved{b}, nil)
			s.troubles.raise(troubleBlockLost, fmt.Sprintf("%s was removed while the disk was short, and its history is gone.", s.pathOf(b.blockName)))
			continue
		}
		s.noteReplaced()
		if err := s.restoreBlock(b); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) restoreBlock(b *shelved) error {
	file, err := os.Create(s.pathOf(b.blockName) + block.Unfinished)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It is gone, unless something failed.
	_, err = io.Copy(file, b.Content())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return errors.Join(os.Rename(file.Name(), s.pathOf(b.blockName)), disk.SyncDir(s.dir))
}
