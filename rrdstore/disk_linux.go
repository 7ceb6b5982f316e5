package rrdstore

import "golang.org/x/sys/unix"

const noAccessTime = unix.O_NOATIME

func syncData(fd int) error       { return unix.Fdatasync(fd) }
func syncFileSystem(fd int) error { return unix.Syncfs(fd) }

func duplicate(from, onto int) error { return unix.Dup3(from, onto, unix.O_CLOEXEC) }

// skipReadAhead keeps a cold file from being read beyond the pages asked for.
func (fd descriptor) skipReadAhead() { _ = unix.Fadvise(int(fd), 0, 0, unix.FADV_RANDOM) }

// prefetch begins to read the pages that hold part of a file into the cache.
func (fd descriptor) prefetch(offset, bytes int64) {
	_ = unix.Fadvise(int(fd), offset, bytes, unix.FADV_WILLNEED)
}

// evict drops a synced file from the page cache.
func (fd descriptor) evict() { _ = unix.Fadvise(int(fd), 0, 0, unix.FADV_DONTNEED) }
