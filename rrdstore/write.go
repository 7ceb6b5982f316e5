package rrdstore

import (
	"errors"
	"hash/crc32"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// Files are written in groups, which share one sync of the redo log.
const (
	groupFiles = 512
	groupBytes = 4 << 20
	// An update touches most pages of a file this small, so reading ahead helps.
	tinyFile = 16 << 10
	// In a hurry, a group is split into lanes, for more processors and more of the disk.
	steadyLanes, hurriedLanes = 1, 4
	minLaneFiles              = 64
	// A file that keeps failing holds on to a day or two of samples.
	maxFailingBytes = 32 << 10
	maxFailingAge   = 24 * 60 * 60
)

// writer puts pending samples into files that exist.
type writer struct {
	*shared
	tree       *tree
	state      *stateDir
	pending    *pending
	groupFiles int

	mu    sync.Mutex
	group group
	redo  logFiles
}

// group holds the buffers for writing.
type group struct {
	jobs    []job
	streams []byte
	redo    []byte
	lanes   [hurriedLanes]lane
}

// lane holds the buffers of one goroutine that writes.
type lane struct {
	file workFile
	redo []byte
	out  output
}

// inLanes shares out some work, always in the same way, and waits for it.
func inLanes[T any](lanes []lane, items []T, work func(*lane, []T)) {
	var running sync.WaitGroup
	share := max(minLaneFiles, (len(items)+len(lanes)-1)/len(lanes))
	for ; len(items) > share; lanes, items = lanes[1:], items[share:] {
		lane, part := &lanes[0], items[:share]
		running.Go(func() { work(lane, part) })
	}
	work(&lanes[0], items)
	running.Wait()
}

// job is one file's part in a group.
type job struct {
	id   uint32
	path string
	backlog
	taken    uint32     // the bytes of the backlog that are pending
	recalled int        // the samples before those, from Options.Past
	unbroken bool       // nothing is missing between the file and the backlog
	fd       descriptor // or -1
	size     int64
	header   uint32 // a checksum of the header that the redo log has
	// The outcome:
	total, applied int
	reading        uint64 // the last total of a counter that was forwarded
	err            error
}

var (
	errAhead   = errors.New("its last update is in the future")
	errGap     = errors.New("it may lack earlier samples")
	errChanged = errors.New("another program is updating it")
)

// write writes the pending samples of some series, and returns the first
// failure. Those that need the creator are queued, and come back with what it has
// recalled for them. It needs mu.
func (w *writer) write(ids []uint32, recalled map[uint32][]byte, laneCount int) (failure error) {
	g := &w.group
	lanes := g.lanes[:laneCount]
	for len(ids) > 0 {
		ids = w.takeJobs(ids, recalled)
		jobs := g.jobs
		if w.options.Forwarder != nil {
			jobs = w.forward(jobs)
		}
		inLanes(lanes, jobs, w.prepareAll)
		g.redo = g.redo[:0]
		for i := range lanes {
			g.redo, lanes[i].redo = append(g.redo, lanes[i].redo...), lanes[i].redo[:0]
		}
		w.logRedo(g.redo)
		inLanes(lanes, jobs, w.updateAll)
		if err := w.pending.settle(g.jobs); failure == nil {
			failure = err
		}
	}
	return failure
}

// takeJobs copies a group's worth of samples, and returns the ids left over.
// The samples stay pending, and so visible, until they are written.
func (w *writer) takeJobs(ids []uint32, recalled map[uint32][]byte) []uint32 {
	g := &w.group
	g.jobs, g.streams = g.jobs[:0], g.streams[:0]
	w.pending.mu.Lock()
	defer w.pending.mu.Unlock()
	for ; len(ids) > 0 && len(g.jobs) < w.groupFiles && len(g.streams) < groupBytes; ids = ids[1:] {
		if e := w.pending.table.get(ids[0]); e != nil && e.pending.size > 0 {
			start := len(g.streams)
			past, asked := recalled[e.id]
			count, _ := countSamples(past)
			g.streams = w.pending.table.arena.appendTo(append(g.streams, past...), &e.pending)
			e.writer.running = false
			g.jobs = append(g.jobs, job{
				id: e.id, path: e.path(), backlog: backlog{g.streams[start:], e.writer.last}, fd: -1,
				taken: e.pending.size, recalled: count, unbroken: asked || e.flags&unbroken != 0,
			})
		}
	}
	return ids
}

// prepareAll takes each step for all files before the next. Those that have left
// the cache are then fetched together, and no inode waits behind a header.
func (w *writer) prepareAll(l *lane, jobs []job) {
	for i := range jobs {
		j := &jobs[i]
		j.fd, j.size, j.err = w.tree.openFile(j.path, unix.O_RDWR)
	}
	for i := range jobs {
		if j := &jobs[i]; j.err == nil {
			j.fd.prefetchHeader(j.size)
		}
	}
	for i := range jobs {
		if j := &jobs[i]; j.err == nil {
			j.err = w.prepare(l, j)
		}
	}
}

func (fd descriptor) prefetchHeader(size int64) {
	if size > tinyFile {
		size = 1
	}
	fd.prefetch(0, size)
}

// prepare adds the record of a job's open file for the redo log.
func (w *writer) prepare(l *lane, j *job) error {
	f := &l.file
	if err := f.Load(j.fd, j.size); err != nil {
		return err
	}
	if w.isAhead(f, j.backlog) {
		return errAhead
	}
	if !j.unbroken && w.hasGap(j.path, f, j.backlog) {
		return errGap
	}
	// To change part of a page, the kernel must first read it.
	for archive := 0; j.size > tinyFile && archive < len(f.Archives); archive++ {
		j.fd.prefetch(f.NextRowOffset(archive), 1)
	}
	j.header = crc32.ChecksumIEEE(f.Header())
	if j.last > f.LastUpdate() {
		l.redo = appendRedo(l.redo, j.path, f, j.backlog)
	}
	return nil
}

// updateAll writes the prepared files. Readers lock briefly, so it tries those files again.
func (w *writer) updateAll(l *lane, jobs []job) {
	const attempts = 6
	for attempt, locked := 0, true; locked; attempt++ {
		if locked = false; attempt > 0 {
			time.Sleep(time.Millisecond << attempt)
		}
		for i := range jobs {
			j := &jobs[i]
			if j.fd < 0 {
				continue
			}
			if j.err == nil || errors.Is(j.err, rrd.ErrLocked) {
				j.err = w.update(l, j)
			}
			if errors.Is(j.err, rrd.ErrLocked) && attempt+1 < attempts {
				locked = true
				continue
			}
			j.fd.close()
			j.fd = -1
		}
	}
}

func (w *writer) update(l *lane, j *job) error {
	f := &l.file
	if err := rrd.Lock(uintptr(j.fd), true); err != nil {
		return err
	}
	// The lock was not held while the redo log synced, as it would fail readers.
	if err := f.Load(j.fd, j.size); err != nil {
		return err
	}
	if crc32.ChecksumIEEE(f.Header()) != j.header {
		return errChanged
	}
	if j.total, j.applied = f.apply(j.backlog); j.applied == 0 {
		return nil
	}
	lock := w.tree.fileLock(j.path)
	lock.Lock()
	defer lock.Unlock()
	l.out = output{w.tree.disk, j.fd}
	return f.Save(&l.out)
}
