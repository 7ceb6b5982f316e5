//go:build linux

package main

import (
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	steadyCPU     = "CPU a sample, steady state"
	wholeCPU      = "CPU a sample, from start to exit"
	steadyWritten = "Bytes written a sample, steady state"
	wholeWritten  = "Bytes written a sample, from start to exit"
	steadyRead    = "Bytes read a sample, steady state"
	shutdown      = "Shutdown"
)

// load is what a daemon is given to poll and keep.
type load struct {
	shape
	archives               archives
	warmPolls, steadyPolls int

	newTree bool // there are no RRD files at first
	// ownDevice gives each daemon a loop device, whose operations can be counted, in place of the machine's disk.
	ownDevice bool
	// unpacked leaves out the compaction that otherwise ends a run, as no store's own would fall within it.
	unpacked bool
}

// keeper is a daemon that polls and stores.
type keeper struct {
	name string
	// variant follows the names of its figures, where ours runs in two ways.
	variant string
	start   func(r *run, l load, f *feed, d disk) keeping
}

// keeping is a running keeper.
type keeping struct {
	processes []*testbed.Process // in the order in which to stop them
	// beforeStop, if set, is called once the last poll has been served.
	beforeStop func()
	// pack, if set, then has every sample compacted into the form in which it is kept.
	pack func()
	// verify fails unless the disk holds every sample that was served.
	verify func()
	// afterwards, if set, is called last.
	afterwards func()
}

// meters is what a keeper has been given and has used so far.
type meters struct {
	samples, cpu float64
	traffic
}

// ingest runs the keepers side by side, in real time.
func ingest(l load, keepers ...keeper) step {
	return func(r *run) {
		var running sync.WaitGroup
		for _, k := range keepers {
			running.Go(func() { r.part(k.name, func(r *run) { k.measure(r, l) }) })
		}
		running.Wait()
	}
}

func (k keeper) measure(r *run, l load) {
	d, f := r.machineDisk(), r.newFeed(l.shape)
	if l.ownDevice {
		d = r.newDisk()
	}
	f.turns = make(chan chan struct{})
	daemon := k.start(r, l, f, d)
	read := func() meters {
		return meters{f.samples(), r.cpuSeconds(daemon.processes...), r.traffic(d, daemon.processes...)}
	}
	// The meters are read as a poll begins, so they cover whole intervals.
	var from, to meters
	for poll := range l.warmPolls + l.steadyPolls + 1 {
		select {
		case turn := <-f.turns:
			switch poll {
			case l.warmPolls:
				from = read()
			case l.warmPolls + l.steadyPolls:
				f.stop()
				to = read()
			}
			close(turn)
		case <-time.After(5 * time.Minute):
			r.Fatal("it stopped polling")
		}
	}
	time.Sleep(2 * time.Second) // for other clusters' polls that had begun
	if daemon.beforeStop != nil {
		daemon.beforeStop()
	}
	if daemon.pack != nil && !l.unpacked {
		daemon.pack()
	}
	peak := r.peakBytes(daemon.processes...)
	stopping := elapsed(func() {
		for _, p := range daemon.processes {
			p.Stop()
		}
	})
	whole := read()
	daemon.verify()

	steady := to.samples - from.samples
	note := func(name string, unit unit, value float64) { r.note(name+k.variant, k.name, unit, value) }
	note(steadyCPU, seconds, (to.cpu-from.cpu)/steady)
	note(wholeCPU, seconds, whole.cpu/whole.samples)
	note(peakMemory, byteCount, peak)
	if l.ownDevice {
		note("Disk operations for 1,000 samples", count, 1000*(to.operations-from.operations)/steady)
	}
	note(steadyWritten, byteCount, (to.written-from.written)/steady)
	note(wholeWritten, byteCount, whole.written/whole.samples)
	note(steadyRead, byteCount, (to.read-from.read)/steady)
	note(shutdown, seconds, stopping)
	if daemon.afterwards != nil {
		daemon.afterwards()
	}
}
