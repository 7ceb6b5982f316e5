package rrdstore

import (
	"cmp"
	"hash/maphash"
	"sync"

	"golang.org/x/sys/unix"
)

// tree is the directory of RRD files.
type tree struct {
	*shared
	root   string
	disk   disk
	osDisk *osDisk

	// fileLocks keep a fetch from seeing half of an update.
	fileLocks [256]sync.RWMutex
	seed      maphash.Seed
}

// checkSpace says whether a new file would leave enough bytes and inodes on the file system of fd.
func (t *tree) checkSpace(fd descriptor, size int64, yields bool) error {
	bytes, inodes, err := t.disk.space(fd)
	if err != nil {
		return err
	}
	keepBytes, keepInodes := cmp.Or(t.options.MinFreeBytes, min(bytes.total/20, 128<<20)), min(inodes.total/20, 1000)
	if yields {
		keepBytes, keepInodes = keepBytes+min(bytes.total/4, 2<<30), keepInodes+min(inodes.total/4, 20_000)
	}
	// Some file systems give no totals.
	if bytes.total > 0 && bytes.free-size < keepBytes || inodes.total > 0 && inodes.free < keepInodes || t.options.NoRoom != nil && t.options.NoRoom() {
		return errLowSpace
	}
	return nil
}

func (t *tree) fileLock(path string) *sync.RWMutex {
	return &t.fileLocks[maphash.String(t.seed, path)%uint64(len(t.fileLocks))]
}

// openFile opens an RRD file. The caller closes the descriptor.
func (t *tree) openFile(path string, mode int) (fd descriptor, size int64, err error) {
	if fd, err = t.disk.open(path, mode, 0); err != nil {
		return -1, 0, err
	}
	size, device, err := fd.stat()
	if err != nil {
		fd.close()
		return -1, 0, err
	}
	if mode == unix.O_RDWR {
		t.osDisk.touch(path, device)
	}
	return fd, size, nil
}

// load opens a file and reads its header. The caller closes the descriptor.
func (t *tree) load(f *workFile, path string, mode int) (fd descriptor, size int64, err error) {
	if fd, size, err = t.openFile(path, mode); err != nil {
		return -1, 0, err
	}
	if size > tinyFile {
		fd.skipReadAhead()
	}
	if err = f.Load(fd, size); err != nil {
		fd.close()
		return -1, 0, err
	}
	return fd, size, nil
}

func (t *tree) realRoot() string { return *t.osDisk.realPath.Load() }
