//go:build !linux

package rrdstore

import "golang.org/x/sys/unix"

const noAccessTime = 0

func syncData(fd int) error    { return unix.Fsync(fd) }
func syncFileSystem(int) error { return unix.Sync() }

func duplicate(from, onto int) error {
	defer unix.CloseOnExec(onto)
	return unix.Dup2(from, onto)
}

func (fd descriptor) skipReadAhead()      {}
func (fd descriptor) prefetch(_, _ int64) {}
func (fd descriptor) evict()              {}
