//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/testbed"
)

const peakMemory = "Peak resident memory"

// cpuSeconds returns the user and kernel time of all the processes' threads, also after they end.
func (r *run) cpuSeconds(processes ...*testbed.Process) (total float64) {
	for _, p := range processes {
		select {
		case <-p.Exited():
			total += (p.Cmd.ProcessState.UserTime() + p.Cmd.ProcessState.SystemTime()).Seconds()
		default:
			// This is clock_getcpuclockid(3). The times in /proc are in hundredths.
			var used unix.Timespec
			r.check(unix.ClockGettime(int32(^p.Cmd.Process.Pid<<3|2), &used))
			total += time.Duration(used.Nano()).Seconds()
		}
	}
	return total
}

// peakBytes returns the most memory that running processes have had resident.
func (r *run) peakBytes(processes ...*testbed.Process) (total float64) {
	for _, p := range processes {
		status := r.words(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
		total += 1024 * r.number(status[slices.Index(status, "VmHWM:")+1])
	}
	return total
}

func (r *run) words(path string) []string {
	text, err := os.ReadFile(path)
	r.check(err)
	return strings.Fields(string(text))
}

func (r *run) number(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	r.check(err)
	return number
}

// disk is a new ext4 file system on a loop device. Its operations are then one
// daemon's alone, and no daemon's sync writes another's pages.
type disk struct {
	path, image string
	device      uint64
}

func (r *run) newDisk() disk {
	dir := r.TempDir()
	d := disk{path: filepath.Join(dir, "disk"), image: filepath.Join(dir, "image")}
	testbed.Run(r, testbed.Tool(r, "mkfs.ext4", "-q", "-E", "assume_storage_prezeroed=1", d.image, "32G"))
	r.mount(&d)
	r.Cleanup(func() { r.check(unix.Unmount(d.path, unix.MNT_DETACH)) })
	return d
}

// remount drops all of the disk from the kernel's caches.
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

// traffic is what has reached a device: reads, writes and flushes, and their bytes.
type traffic struct{ operations, read, written float64 }

func (r *run) traffic(d disk) traffic {
	const reads, sectorsRead, writes, sectorsWritten, flushes = 0, 2, 4, 6, 15
	stat := r.words(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(d.device), unix.Minor(d.device)))
	column := func(i int) float64 { return r.number(stat[i]) }
	return traffic{column(reads) + column(writes) + column(flushes), 512 * column(sectorsRead), 512 * column(sectorsWritten)}
}

func (r *run) sync(d disk) { testbed.Run(r, testbed.Tool(r, "sync", "--file-system", d.path)) }

func elapsed(f func()) float64 {
	began := time.Now()
	f()
	return time.Since(began).Seconds()
}

// typical returns the median of up to 21 measurements: as many as fit in a second,
// but three unless they take over five.
func typical(measure func() float64) float64 {
	var results []float64
	for began := time.Now(); len(results) < 21; {
		results = append(results, measure())
		if spent := time.Since(began); spent > 5*time.Second || spent > time.Second && len(results) >= 3 {
			break
		}
	}
	slices.Sort(results)
	return results[(len(results)-1)/2]
}

// time notes how long f typically takes.
func (r *run) time(name, program string, f func()) {
	r.note(name, program, seconds, typical(func() float64 { return elapsed(f) }))
}
