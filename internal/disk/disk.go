// Package disk is what the keepers of gmetad's state share: a lock against a second
// process, and changes to files that outlast a power cut.
package disk

import (
	"errors"
	"os"
	"path/filepath"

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

// Replace leaves a file's old content or the new, whatever happens. It makes the
// directory if need be.
func Replace(path string, content []byte, options ...renameio.Option) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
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
