//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/testbed"
)

const sectorBytes = 512

// disk is where one daemon stores: a folder on the machine's disk, or a loop device of its own.
type disk struct {
	path, image string
	device      uint64 // 0 for the machine's
}

func (r *run) machineDisk() disk { return disk{path: r.TempDir()} }

// newDisk makes an ext4 file system on a loop device. Its operations are then one
// daemon's alone, and no daemon's sync writes another's pages.
func (r *run) newDisk() disk {
	dir := r.TempDir()
	d := disk{path: filepath.Join(dir, "disk"), image: filepath.Join(dir, "image")}
	testbed.Run(r, testbed.Tool(r, "mkfs.ext4", "-q", "-E", "assume_storage_prezeroed=1", d.image, "32G"))
	r.mount(&d)
	r.Cleanup(func() { r.check(unix.Unmount(d.path, unix.MNT_DETACH)) })
	return d
}

// remount drops all of a loop device from the kernel's caches.
func (r *run) remount(d *disk) {
	r.check(unix.Unmount(d.path, 0))
	r.mount(d)
}

func (r *run) mount(d *disk) {
	testbed.Run(r, testbed.Tool(r, "mount", "--mkdir", "-o", "loop", d.image, d.path))
	var stat unix.Stat_t
	r.check(unix.Stat(d.path, &stat))
	d.device = stat.Dev
	testbed.Run(r, testbed.Tool(r, "losetup", "--direct-io=on", fmt.Sprint("/dev/loop", unix.Minor(d.device))))
}

func (r *run) sync(d disk) { testbed.Run(r, testbed.Tool(r, "sync", "--file-system", d.path)) }

// traffic is reads, writes and flushes, and their bytes.
type traffic struct{ operations, read, written float64 }

// traffic returns what has reached a loop device. On the machine's disk it is the
// bytes that the kernel charges to the processes, and operations are not known.
func (r *run) traffic(d disk, processes ...*testbed.Process) (total traffic) {
	if d.device != 0 {
		const reads, sectorsRead, writes, sectorsWritten, flushes = 0, 2, 4, 6, 15
		stat := r.words(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(d.device), unix.Minor(d.device)))
		column := func(i int) float64 { return r.number(stat[i]) }
		return traffic{column(reads) + column(writes) + column(flushes), sectorBytes * column(sectorsRead), sectorBytes * column(sectorsWritten)}
	}
	for _, p := range processes {
		select {
		case <-p.Exited():
			usage := p.Cmd.ProcessState.SysUsage().(*syscall.Rusage)
			total.read += sectorBytes * float64(usage.Inblock)
			total.written += sectorBytes * float64(usage.Oublock)
		default:
			io := r.words(fmt.Sprintf("/proc/%d/io", p.Cmd.Process.Pid))
			total.read += r.number(io[slices.Index(io, "read_bytes:")+1])
			total.written += r.number(io[slices.Index(io, "write_bytes:")+1])
		}
	}
	return total
}

// fileBytes adds up the lengths of the files under a folder whose paths within it pass the test.
func (r *run) fileBytes(dir string, counts func(path string) bool) (total float64) {
	r.check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && counts(path[len(dir)+1:]) {
			total += float64(info.Size())
		}
		return err
	}))
	return total
}
