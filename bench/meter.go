//go:build linux

package main

import (
	"fmt"
	"os"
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
