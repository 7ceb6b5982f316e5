package rrd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLocked means that someone else holds the file's lock.
var ErrLocked = errors.New("locked by another program")

// Lock takes rrdtool's lock on an open file without waiting: exclusive to
// update, shared to read. Closing the file releases it.
func Lock(fd uintptr, exclusive bool) error {
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if exclusive {
		lock.Type = unix.F_WRLCK
	}
	err := unix.FcntlFlock(fd, setLock, &lock)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return ErrLocked
	}
	return err
}

// Create makes a file that accepts updates later than start. The file appears
// whole or not at all, and never replaces another.
func Create(path string, d Definition, start int64) error {
	var f File
	if err := f.Init(d, start); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	if err := errors.Join(f.WriteEmpty(temporary), temporary.Chmod(0o644), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Link(temporary.Name(), path)
}

// Update records one reading for each of a file's sources. See [File.Update].
func Update(path string, t int64, readings ...string) error {
	return withFile(path, os.O_RDWR, func(f *File, file *os.File) error {
		if err := f.Update(t, readings...); err != nil {
			return err
		}
		return f.Save(file)
	})
}

// Fetch reads rows from a file. See [File.Fetch].
func Fetch(path string, q Query, result *Result) error {
	return withFile(path, os.O_RDONLY, func(f *File, _ *os.File) error { return f.Fetch(q, result) })
}

func withFile(path string, mode int, use func(*File, *os.File) error) error {
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var f File
	if err = f.lockAndLoad(file, mode == os.O_RDWR); err == nil {
		err = use(&f, file)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// lockAndLoad waits about a second for the lock, since others hold it briefly.
func (f *File) lockAndLoad(file *os.File, exclusive bool) error {
	err := Lock(file.Fd(), exclusive)
	for pause := time.Millisecond; errors.Is(err, ErrLocked) && pause < time.Second; pause *= 2 {
		time.Sleep(pause)
		err = Lock(file.Fd(), exclusive)
	}
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return f.Load(file, info.Size())
}
