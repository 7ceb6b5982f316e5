package rrdstore

import (
	"errors"
	"io/fs"
	"os"
	"sync"
)

// stateDir is the directory of the journal and the redo log.
type stateDir struct {
	*shared
	tree *tree

	mu sync.Mutex
	fd descriptor // -1 until it has been made and locked
}

func (d *stateDir) close() {
	if d.fd >= 0 {
		unlockDir(d.fd)
	}
}

// open returns the state directory, which it makes and locks on first success.
func (d *stateDir) open() (descriptor, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fd >= 0 {
		return d.fd, nil
	}
	if d.options.StateDir == d.tree.root {
		return d.tree.osDisk.root, nil
	}
	err := os.MkdirAll(d.options.StateDir, 0o755)
	if err == nil {
		d.fd, err = lockDir(d.options.StateDir)
	}
	return d.fd, err
}

// removeLogs removes files oldest first, each durably: replaying an old file
// without its successors would take RRD files back in time.
func (d *stateDir) removeLogs(paths []string) error {
	for _, path := range paths {
		dir, err := d.open()
		if err == nil {
			err = d.tree.disk.remove(path)
		}
		if err == nil {
			err = d.tree.disk.sync(dir)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			d.troubles.note(troubleSync, path, err)
			return err
		}
	}
	return nil
}
