// Package disk is what the keepers of gmetad's state share: a lock against a second
// process, and changes to files that outlast a power cut.
package disk

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// ErrLocked is what Lock returns if another holds the lock.
const ErrLocked = unix.EWOULDBLOCK

// Lock takes an open file or directory for its caller alone, without waiting.
func Lock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// Release unlocks and closes. Closing alone would not do, as a child process that is
// being started may hold a copy of the descriptor.
func Release(file *os.File) error {
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
	return file.Close()
}

// operators has the directories that MakeDir leaves to the operator.
var operators sync.Map

// NeverMake keeps MakeDir from making a directory, from now on. Once it has been moved or
// unmounted, a new one would get a second history, and be in the way of what is to take its place.
func NeverMake(dir string) { operators.Store(filepath.Clean(dir), true) }

// MakeDir makes a directory and its parents, but for those given to NeverMake.
func MakeDir(dir string) error {
	for at, child := filepath.Clean(dir), ""; at != child; at, child = filepath.Dir(at), at {
		if _, theirs := operators.Load(at); theirs {
			if _, err := os.Stat(at); err != nil {
				return err
			}
		}
	}
	return os.MkdirAll(dir, 0o755)
}

// Replace leaves a file's old content or the new, whatever happens. It makes the
// directory if need be.
func Replace(path string, content []byte, options ...renameio.Option) error {
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, content, 0o644, append(options, renameio.WithTempDir(dir))...); err != nil {
		return err
	}
	return SyncDir(dir)
}

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
