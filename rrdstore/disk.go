package rrdstore

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// disk is every operation that changes what is stored, so that tests can make
// them fail or get lost. Paths are absolute, or relative to the root.
type disk interface {
	open(path string, flags int, mode uint32) (descriptor, error)
	write(fd descriptor, b []byte, offset int64) error
	// sync makes a file's contents or a directory's entries durable.
	sync(fd descriptor) error
	// syncTree makes every change to the RRD files durable.
	syncTree() error
	rename(from, to string) error
	link(from, to string) error
	remove(path string) error
	// space measures the file system of fd.
	space(fd descriptor) (bytes, inodes room, err error)
}

type room struct{ free, total int64 }

// descriptor is a bare open file. An os.File costs several more system calls.
type descriptor int

func (fd descriptor) close() { _ = unix.Close(int(fd)) }

func (fd descriptor) ReadAt(b []byte, offset int64) (int, error) {
	n, err := retry(func() (int, error) { return unix.Pread(int(fd), b, offset) })
	if err == nil && n < len(b) {
		err = io.ErrUnexpectedEOF
	}
	return max(n, 0), err
}

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

// output is a descriptor that is written through a disk.
type output struct {
	disk disk
	fd   descriptor
}

func (o *output) WriteAt(b []byte, offset int64) (int, error) {
	if err := o.disk.write(o.fd, b, offset); err != nil {
		return 0, err
	}
	return len(b), nil
}

// osDisk is the real disk.
type osDisk struct {
	root       descriptor
	rootDevice atomic.Uint64
	realPath   atomic.Pointer[string]
	// foreign is set once a file belongs to another user, who alone may skip access times.
	foreign atomic.Bool
	// others holds a directory on each further file system that the tree reaches.
	others sync.Map
}

// openDisk locks the tree. The lock is on the directory itself, so it needs no
// writable disk and does not depend on where the state is kept.
func openDisk(root string, readOnly bool) (d *osDisk, err error) {
	d = new(osDisk)
	if readOnly {
		d.root, err = openDir(root)
	} else if err = os.MkdirAll(root, 0o755); err == nil {
		d.root, err = lockDir(root)
	}
	if err != nil {
		return nil, err
	}
	if err := d.locate(root); err != nil {
		d.root.close()
		return nil, err
	}
	return d, nil
}

// locate notes where the root really is.
func (d *osDisk) locate(root string) error {
	_, device, err := d.root.stat()
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err == nil {
		d.rootDevice.Store(device)
		d.realPath.Store(&root)
	}
	return err
}

// moveRoot takes the directory that is now at path as the root.
func (d *osDisk) moveRoot(path string) error {
	if err := d.root.moveTo(path); err != nil {
		return err
	}
	return d.locate(path)
}

// ErrInUse means that another store has the tree or the state directory open.
var ErrInUse = errors.New("in use by another process; stop it, or choose another directory")

func openDir(path string) (descriptor, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return descriptor(fd), nil
}

func lockDir(path string) (descriptor, error) {
	fd, err := openDir(path)
	if err != nil {
		return -1, err
	}
	if err := unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		fd.close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = ErrInUse
		}
		return -1, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return fd, nil
}

// unlockDir does not rely on closing, as a child process may briefly share the descriptor.
func unlockDir(fd descriptor) {
	_ = unix.Flock(int(fd), unix.LOCK_UN)
	fd.close()
}

func (d *osDisk) close() {
	for _, fd := range d.others.Range {
		fd.(descriptor).close()
	}
	unlockDir(d.root)
}

func (fd descriptor) stat() (size int64, device uint64, err error) {
	var stat unix.Stat_t
	err = unix.Fstat(int(fd), &stat)
	return stat.Size, uint64(stat.Dev), err //nolint:unconvert // Dev is narrower on some systems.
}

// touch notes that a file on the given device is about to be written.
func (d *osDisk) touch(path string, device uint64) {
	if device == d.rootDevice.Load() {
		return
	}
	if _, known := d.others.Load(device); known {
		return
	}
	if fd, err := d.open(path, unix.O_RDONLY, 0); err == nil {
		if _, known := d.others.LoadOrStore(device, fd); known {
			fd.close()
		}
	}
}

func (d *osDisk) open(path string, flags int, mode uint32) (descriptor, error) {
	// Without O_NONBLOCK, a FIFO in the tree would hang the caller.
	flags |= unix.O_CLOEXEC | unix.O_NONBLOCK
	fd, err := retry(func() (int, error) {
		if !d.foreign.Load() {
			if fd, err := unix.Openat(int(d.root), path, flags|noAccessTime, mode); !errors.Is(err, unix.EPERM) {
				return fd, err
			}
			d.foreign.Store(true)
		}
		return unix.Openat(int(d.root), path, flags, mode)
	})
	return descriptor(fd), err
}

func (d *osDisk) write(fd descriptor, b []byte, offset int64) error {
	for len(b) > 0 {
		n, err := retry(func() (int, error) { return unix.Pwrite(int(fd), b, offset) })
		if err != nil {
			return err
		}
		b, offset = b[n:], offset+int64(n)
	}
	return nil
}

func (d *osDisk) sync(fd descriptor) error { return syncData(int(fd)) }

func (d *osDisk) syncTree() error {
	err := syncFileSystem(int(d.root))
	for _, fd := range d.others.Range {
		err = errors.Join(err, syncFileSystem(int(fd.(descriptor))))
	}
	return err
}

func (d *osDisk) rename(from, to string) error {
	return unix.Renameat(int(d.root), from, int(d.root), to)
}

func (d *osDisk) link(from, to string) error {
	return unix.Linkat(int(d.root), from, int(d.root), to, 0)
}

func (d *osDisk) remove(path string) error { return unix.Unlinkat(int(d.root), path, 0) }

func (d *osDisk) space(fd descriptor) (bytes, inodes room, err error) {
	var stat unix.Statfs_t
	err = unix.Fstatfs(int(fd), &stat)
	block := int64(stat.Bsize) //nolint:unconvert // Its type differs between systems.
	return room{int64(stat.Bavail) * block, int64(stat.Blocks) * block}, room{int64(stat.Ffree), int64(stat.Files)}, err
}

func (d *osDisk) exists(path string) bool {
	return unix.Fstatat(int(d.root), path, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil
}

// makeParents goes by the open root, so that one which has been moved away is not made anew.
func (d *osDisk) makeParents(path string) error {
	for end, c := range path {
		if c != '/' {
			continue
		}
		if err := unix.Mkdirat(int(d.root), path[:end], 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
