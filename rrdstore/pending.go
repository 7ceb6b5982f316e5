package rrdstore

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// pending is the series, and their samples that are not yet in the files.
type pending struct {
	*shared

	mu          sync.Mutex // never held across I/O
	table       table
	definitions definitions // that the journal has yet to get
	toCreate    []uint32
	forwarded   map[uint32]uint64 // the last total that the forwarder took, by id

	stuckBytes atomic.Int64 // of the series that the last sweep could not write
	stalledAt  atomic.Int64 // one more than the progress at which a commit gave up
}

// copyOf returns a series' samples, in the room of buffer. It needs mu.
func (p *pending) copyOf(e *entry, buffer []byte) backlog {
	return backlog{p.table.arena.appendTo(buffer[:0], &e.pending), e.writer.last}
}

// withFlag returns those of some series that have a flag.
func (p *pending) withFlag(ids []uint32, flag flags) (found []uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range ids {
		if e := p.table.get(id); e != nil && e.flags&flag != 0 {
			found = append(found, id)
		}
	}
	return found
}

// doubtFiles has every file checked for a gap at its next write.
func (p *pending) doubtFiles() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for slot := uint32(1); slot <= p.table.slots; slot++ {
		p.table.entries.at(slot).flags &^= unbroken
	}
}

// admit adds a batch to the pending samples. Replay passes the ids that the journal's stand for.
func (p *pending) admit(r batchReader, ids *replayIDs) (err error) {
	now := p.options.Now().Unix()
	var accepted, late, unknown int64
	p.mu.Lock()
	for n := 1; r.next(); n++ {
		id := r.id
		if ids != nil {
			id = ids.current(id)
		}
		switch e := p.table.get(id); {
		case e == nil:
			unknown++
		case p.table.layouts[e.layout].err != nil:
			if unknown++; err == nil {
				err = fmt.Errorf("the layout of %s: %w", e.path(), p.table.layouts[e.layout].err)
			}
		case r.time <= e.writer.last && !p.ranAhead(e.writer.last, r.time, now):
			late++
		default:
			p.table.push(e, &r.sample)
			accepted++
		}
		if n%(16*pageLength) == 0 { // let fetches in
			p.mu.Unlock()
			p.mu.Lock()
		}
	}
	p.mu.Unlock()
	if ids != nil {
		p.counters.replayed.Add(accepted)
		return err
	}
	p.counters.accepted.Add(accepted)
	p.counters.outOfOrder.Add(late)
	p.counters.noSeries.Add(unknown)
	return err
}

// waitForRoom waits while memory is full and files are being written. After
// one wait in vain, nobody waits again until a file has been written.
func (p *pending) waitForRoom() bool {
	const patience, pause = 30 * time.Second, 10 * time.Millisecond
	for idle := time.Duration(0); p.bytes() >= p.options.MaxPendingBytes; idle += pause {
		progress := p.counters.progress()
		if idle >= patience || p.stalledAt.Load() == progress+1 {
			p.stalledAt.Store(progress + 1)
			p.troubles.note(troubleMemory, "", nil)
			return false
		}
		notify(p.wakeWriter)
		time.Sleep(pause)
		if p.counters.progress() != progress {
			idle = 0
		}
	}
	return true
}

// enqueue needs mu.
func (p *pending) enqueue(e *entry) {
	if e.flags&queued == 0 {
		e.flags |= queued
		p.toCreate = append(p.toCreate, e.id)
	}
}

func (p *pending) queueLength() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.toCreate)
}

// dequeue takes the next series that waits for the creator.
func (p *pending) dequeue() (id uint32, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !found && len(p.toCreate) > 0 {
		id, p.toCreate = p.toCreate[0], p.toCreate[1:]
		e := p.table.get(id)
		found = e != nil && e.flags&queued != 0
	}
	return id, found
}

func (p *pending) finishDraft(d *draft) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.table.get(d.id); e != nil {
		if e.flags &^= queued; d.err != nil {
			p.fail(e, d.err)
		}
	}
}

// define finds or makes a series, and notes what is new for the journal. It needs mu.
func (p *pending) define(prefix, element string, layout *Layout) uint32 {
	number, fresh, ok := p.table.intern(layout)
	if fresh && !p.options.NoJournal {
		p.definitions.layout(number, p.table.layouts[number].encoded)
	}
	e := p.table.find(prefix, element)
	known := e != nil
	if !ok || !known && p.table.series >= p.options.MaxSeries {
		p.troubles.note(troubleSeries, prefix+element+extension, nil)
		return 0
	}
	if !known {
		e = p.table.insert(prefix, element)
	}
	if !known || e.layout != number {
		if e.layout = number; !p.options.NoJournal {
			p.definitions.series(e)
		}
	}
	if e.holders < math.MaxUint8 {
		e.holders++
	}
	return e.id
}

// forgetIfDone needs mu.
func (p *pending) forgetIfDone(e *entry) {
	if e.holders == 0 && e.pending.size == 0 {
		delete(p.forwarded, e.id)
		p.troubles.clearFile(e.id)
		p.table.remove(e)
	}
}

func (p *pending) dirtyIDs() (ids []uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for slot := uint32(1); slot <= p.table.slots; slot++ {
		if e := p.table.entries.at(slot); e.pending.size > 0 {
			ids = append(ids, e.id)
		}
	}
	return ids
}

// at returns the id of the series at path, if it has samples and the given flags.
func (p *pending) at(path string, want flags) []uint32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.table.findPath(path); e != nil && e.pending.size > 0 && e.flags&want == want {
		return []uint32{e.id}
	}
	return nil
}

func (p *pending) bytes() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.table.arena.bytes()
}

// underPressure reports whether samples arrive so fast that pacing must give way.
func (p *pending) underPressure() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	usual := max(32<<20, 160*int64(p.table.series))
	return p.table.arena.bytes() > min(p.stuckBytes.Load()+usual, p.options.MaxPendingBytes*7/8)
}

// settle records how each job went, and returns the first failure.
func (p *pending) settle(jobs []job) (failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range jobs {
		j := &jobs[i]
		e := p.table.get(j.id) // still there, as it has samples pending
		switch {
		case j.err == nil:
			p.table.drop(e, j.taken, j.total-j.recalled)
			p.counters.writes.Add(1)
			p.counters.written.Add(int64(j.applied))
			p.counters.skipped.Add(int64(j.total - j.applied))
			if e.flags&failing != 0 {
				p.troubles.clearFile(e.id)
			}
			e.flags = e.flags&^(failing|overdue) | unbroken
		case errors.Is(j.err, fs.ErrNotExist) || errors.Is(j.err, errAhead) || errors.Is(j.err, errGap):
			p.enqueue(e)
			p.shed(e)
		default:
			p.shed(e)
			p.fail(e, j.err)
			if failure == nil {
				failure = &fs.PathError{Op: "write", Path: j.path, Err: j.err}
			}
		}
		p.forgetIfDone(e)
	}
	return failure
}

// fail needs mu.
func (p *pending) fail(e *entry, err error) {
	e.flags |= failing
	p.counters.errors.Add(1)
	p.troubles.noteFile(e.id, e.path(), err)
}

// shed drops the older half of a failing series' samples if they take too much
// memory, so that the other series keep theirs. It needs the writer's lock and mu.
func (p *pending) shed(e *entry) {
	if e.flags&failing == 0 {
		return
	}
	abandoned := e.holders == 0 && e.writer.last < p.options.Now().Unix()-maxFailingAge
	if !abandoned && e.pending.size <= maxFailingBytes && p.table.arena.bytes() < p.options.MaxPendingBytes*3/4 {
		return
	}
	stream := p.table.arena.appendTo(nil, &e.pending)
	count, _ := countSamples(stream)
	if !abandoned {
		count -= count / 2
	}
	p.table.replace(e, stream, count)
	e.flags &^= unbroken
	p.counters.dropped.Add(int64(count))
	p.troubles.note(troubleMemory, "", nil)
}
