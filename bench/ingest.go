//go:build linux

package main

import (
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	steadyCPU = "CPU a sample, steady state"
	wholeCPU  = "CPU a sample, from start to exit"

	planted, bare = true, false
)

// load is what a daemon is given to poll and keep.
type load struct {
	shape
	archives               archives
	existing               bool // the RRD tree
	warmPolls, steadyPolls int
}

// keeper is a daemon that polls and stores.
type keeper struct {
	name  string
	start func(r *run, l load, f *feed, d disk) keeping
}

// keeping is a running keeper.
type keeping struct {
	processes []*testbed.Process // in the order in which to stop them
	// beforeStop, if set, is called once the last poll has been served.
	beforeStop func()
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
	d, f := r.newDisk(), r.newFeed(l.shape)
	f.turns = make(chan chan struct{})
	daemon := k.start(r, l, f, d)
	read := func() meters { return meters{f.samples(), r.cpuSeconds(daemon.processes...), r.traffic(d)} }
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
	peak := r.peakBytes(daemon.processes...)
	stopping := elapsed(func() {
		for _, p := range daemon.processes {
			p.Stop()
		}
	})
	whole := read()
	daemon.verify()

	steady := to.samples - from.samples
	r.note(steadyCPU, k.name, seconds, (to.cpu-from.cpu)/steady)
	r.note(wholeCPU, k.name, seconds, whole.cpu/whole.samples)
	r.note(peakMemory, k.name, byteCount, peak)
	r.note("Disk operations for 1,000 samples", k.name, count, 1000*(to.operations-from.operations)/steady)
	r.note("Bytes written a sample", k.name, byteCount, (to.written-from.written)/steady)
	r.note("Bytes read a sample", k.name, byteCount, (to.read-from.read)/steady)
	r.note("Shutdown", k.name, seconds, stopping)
	if daemon.afterwards != nil {
		daemon.afterwards()
	}
}
