package grid

import (
	"cmp"
	"context"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hadooprpc"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// callsPerSecond bounds a roll call, apart for those that answer and those that
	// do not. Longer lists take turns.
	callsPerSecond = 64
	// rollCallWait is how long a probe waits for answers. Later ones count next time.
	rollCallWait = 200 * time.Millisecond
)

// rollCall asks a master's workers whether they are there. The master itself takes
// from a minute and a half (HBase) to ten minutes (HDFS, YARN) to give one up, while
// clients that are sent there fail at once.
type rollCall[K comparable] struct {
	// open returns the question for one worker, and what releases its connection.
	open    func(K) (ask func(context.Context) error, release func())
	workers map[K]*rollEntry
}

type rollEntry struct {
	lane
	release      func()
	everAnswered bool
	refusedAt    time.Time // when its process was last found not to run
}

func (e *rollEntry) close() {
	e.finish(context.Background())
	e.release()
}

// greetingRollCall calls on Hadoop's RPC ports, by address.
func greetingRollCall() rollCall[string] {
	return rollCall[string]{open: func(address string) (func(context.Context) error, func()) {
		var reached string
		return func(ctx context.Context) (err error) {
			reached, err = hadooprpc.Greet(ctx, cmp.Or(reached, address))
			return err
		}, func() {}
	}}
}

// call asks those that are due, and forgets all that are not listed.
func (r *rollCall[K]) call(ctx context.Context, listed []K) {
	workers, failing := make(map[K]*rollEntry, len(listed)), map[bool][]*rollEntry{}
	for _, name := range listed {
		entry := cmp.Or(workers[name], r.workers[name])
		if entry == nil {
			ask, release := r.open(name)
			call := func(ctx context.Context, _ *sheet) error { return ask(ctx) }
			entry = &rollEntry{lane: lane{call: call, limit: greetingLimit}, release: release}
		}
		entry.collect(ended())
		workers[name], failing[entry.last.err != nil] = entry, append(failing[entry.last.err != nil], entry)
	}
	for name, entry := range r.workers {
		if workers[name] == nil {
			go entry.close()
		}
	}
	r.workers = workers
	for _, entries := range failing {
		turn, started := time.Duration((len(entries)-1)/callsPerSecond+1)*time.Second, 0
		if turn == time.Second {
			turn = 0
		}
		for _, entry := range entries {
			// The call outlives this probe, so that a dead machine does not hold it up.
			if started < callsPerSecond && entry.start(context.WithoutCancel(ctx), turn) {
				started++
			}
		}
	}
	wait, cancel := context.WithTimeout(ctx, rollCallWait)
	defer cancel()
	for _, entry := range workers {
		entry.collect(wait)
	}
}

func (e *rollEntry) collect(wait context.Context) {
	switch {
	case !e.finish(wait):
	case e.last.err == nil:
		e.everAnswered = true
	case reach(e.last.err) == facts.Refuses:
		e.refusedAt = e.last.asked
	}
}

// answers reports whether a worker answered when it was last asked.
func (r *rollCall[K]) answers(name K) bool {
	entry := r.workers[name]
	return entry != nil && !entry.pending() && entry.last.err == nil
}

// awaits reports whether a worker's first answer is still to come.
func (r *rollCall[K]) awaits(name K) bool { return r.workers[name] != nil && r.workers[name].pending() }

// fails reports whether a worker was asked and did not answer.
func (r *rollCall[K]) fails(name K) bool {
	entry := r.workers[name]
	return entry != nil && entry.last.err != nil && !agentsFault(entry.last.err)
}

// lost reports whether it fails, and used to answer.
func (r *rollCall[K]) lost(name K) bool { return r.fails(name) && r.workers[name].everAnswered }

// restartedSince reports whether a worker that answers now has been stopped since the given time.
func (r *rollCall[K]) restartedSince(name K, since time.Time) bool {
	return r.answers(name) && r.workers[name].refusedAt.After(since)
}

// outOfReach reports whether not even its machine answers, which may be this machine's fault.
func (r *rollCall[K]) outOfReach(name K) bool {
	return r.fails(name) && reach(r.workers[name].last.err) == facts.Silent
}

func (r *rollCall[K]) close() {
	for _, entry := range r.workers {
		entry.close()
	}
	r.workers = nil
}
