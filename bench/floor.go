//go:build linux

package main

import (
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

const (
	bareCalls = "bare system calls"
	// samplesAWrite is what the default rrd_max_delay gathers.
	samplesAWrite = 600 / pollStep
)

// kernelFloor measures what no gmetad with a file for each series can avoid. It
// works flat out, which is cheaper than working a little at a time.
func kernelFloor(s shape) step {
	return func(r *run) {
		d := r.newDisk()
		r.plant(d, s, hourArchives)
		paths, err := filepath.Glob(filepath.Join(d.path, "*", "*", "*.rrd"))
		r.check(err)
		r.remount(&d)
		for _, state := range []string{"not cached", "cached"} {
			cost := r.threadSeconds(func() { r.rewrite(paths) }) / float64(len(paths))
			r.note("CPU to open, lock, read, write and close a file that is "+state, bareCalls, seconds, cost)
			r.note("The same for each of its 40 samples, "+state, bareCalls, seconds, cost/samplesAWrite)
			r.sync(d)
		}

		f, buffer := r.newFeed(s), make([]byte, 256<<10)
		f.serveXML(r, pollStep)
		r.note("CPU to receive a sample's XML", bareCalls, seconds, typical(func() float64 {
			conn, err := net.Dial("tcp", f.addresses[0])
			r.check(err)
			defer conn.Close()
			return r.threadSeconds(func() {
				for err == nil {
					_, err = conn.Read(buffer)
				}
			})
		})/float64(s.series()))
	}
}

// rewrite takes the files in groups, so that those not cached are fetched together.
func (r *run) rewrite(paths []string) {
	page := make([]byte, 4096)
	for group := range slices.Chunk(paths, 512) {
		var fds []int
		for _, path := range group {
			fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOATIME|unix.O_CLOEXEC, 0)
			r.check(err)
			fds = append(fds, fd)
		}
		for _, fd := range fds {
			r.check(unix.Fadvise(fd, 0, int64(len(page)), unix.FADV_WILLNEED))
		}
		for _, fd := range fds {
			r.check(rrd.Lock(uintptr(fd), true))
			size, err := unix.Pread(fd, page, 0)
			r.check(err)
			_, err = unix.Pwrite(fd, page[:size], 0)
			r.check(err)
			r.check(unix.Close(fd))
		}
	}
}

// threadSeconds returns the user and kernel time of f alone.
func (r *run) threadSeconds(f func()) float64 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	r.check(unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before))
	f()
	r.check(unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after))
	return time.Duration(after.Nano() - before.Nano()).Seconds()
}
