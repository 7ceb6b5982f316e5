package rrdstore

import (
	"errors"
	"hash/crc32"
	"io/fs"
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

// group holds the buffers for writing, which writeMu guards.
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
	fd     descriptor // or -1
	size   int64
	header uint32 // a checksum of the header that the redo log has
	// The outcome:
	total, applied int
	reading        uint64 // the last total of a counter that was forwarded
	err            error
}

var (
	errAhead   = errors.New("its last update is in the future")
	errChanged = errors.New("another program is updating it")
)

// write writes the pending samples of some series, and returns the first
// failure. Those that need a new file are queued. It needs writeMu.
func (s *Store) write(ids []uint32, laneCount int) (failure error) {
	g := &s.group
	lanes := g.lanes[:laneCount]
	for len(ids) > 0 {
		ids = s.takeJobs(ids)
		jobs := g.jobs
		if s.options.Forwarder != nil {
			jobs = s.forward(jobs)
		}
		inLanes(lanes, jobs, s.prepareAll)
		g.redo = g.redo[:0]
		for i := range lanes {
			g.redo, lanes[i].redo = append(g.redo, lanes[i].redo...), lanes[i].redo[:0]
		}
		s.logRedo(g.redo)
		inLanes(lanes, jobs, s.updateAll)
		if err := s.settle(g.jobs); failure == nil {
			failure = err
		}
	}
	return failure
}

// takeJobs copies a group's worth of samples, and returns the ids left over.
// The samples stay pending, and so visible, until they are written.
func (s *Store) takeJobs(ids []uint32) []uint32 {
	g := &s.group
	g.jobs, g.streams = g.jobs[:0], g.streams[:0]
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(ids) > 0 && len(g.jobs) < s.groupFiles && len(g.streams) < groupBytes; ids = ids[1:] {
		if e := s.table.get(ids[0]); e != nil && e.pending.size > 0 {
			start := len(g.streams)
			g.streams = s.table.arena.appendTo(g.streams, &e.pending)
			e.writer.running = false
			g.jobs = append(g.jobs, job{id: e.id, path: e.path(), backlog: backlog{g.streams[start:], e.writer.last}, fd: -1})
		}
	}
	return ids
}

// openFile opens an RRD file. The caller closes the descriptor.
func (s *Store) openFile(path string, mode int) (fd descriptor, size int64, err error) {
	if fd, err = s.disk.open(path, mode, 0); err != nil {
		return -1, 0, err
	}
	size, device, err := fd.stat()
	if err != nil {
		fd.close()
		return -1, 0, err
	}
	if mode == unix.O_RDWR {
		s.osDisk.touch(path, device)
	}
	return fd, size, nil
}

// load opens a file and reads its header. The caller closes the descriptor.
func (s *Store) load(f *workFile, path string, mode int) (fd descriptor, size int64, err error) {
	if fd, size, err = s.openFile(path, mode); err != nil {
		return -1, 0, err
	}
	if size > tinyFile {
		fd.skipReadAhead()
	}
	if err = f.Load(fd, size); err != nil {
		fd.close()
		return -1, 0, err
	}
	return fd, size, nil
}

// prepareAll takes each step for all files before the next. Those that have left
// the cache are then fetched together, and no inode waits behind a header.
func (s *Store) prepareAll(l *lane, jobs []job) {
	for i := range jobs {
		j := &jobs[i]
		j.fd, j.size, j.err = s.openFile(j.path, unix.O_RDWR)
	}
	for i := range jobs {
		if j := &jobs[i]; j.err == nil {
			j.fd.prefetchHeader(j.size)
		}
	}
	for i := range jobs {
		if j := &jobs[i]; j.err == nil {
			j.err = s.prepare(l, j)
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
func (s *Store) prepare(l *lane, j *job) error {
	f := &l.file
	if err := f.Load(j.fd, j.size); err != nil {
		return err
	}
	if s.isAhead(f, j.backlog) {
		return errAhead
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

func (s *Store) isAhead(f *workFile, samples backlog) bool {
	return f.LastUpdate() > samples.last && s.ranAhead(f.LastUpdate(), samples.last, s.options.Now().Unix())
}

// updateAll writes the prepared files. Readers lock briefly, so it tries those files again.
func (s *Store) updateAll(l *lane, jobs []job) {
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
				j.err = s.update(l, j)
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

func (s *Store) update(l *lane, j *job) error {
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
	lock := s.fileLock(j.path)
	lock.Lock()
	defer lock.Unlock()
	l.out = output{s.disk, j.fd}
	return f.Save(&l.out)
}

// settle records how each job went, and returns the first failure.
func (s *Store) settle(jobs []job) (failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range jobs {
		j := &jobs[i]
		e := s.table.get(j.id) // still there, as it has samples pending
		switch {
		case j.err == nil:
			s.table.drop(e, uint32(len(j.stream)), j.total)
			s.counters.writes.Add(1)
			s.counters.written.Add(int64(j.applied))
			s.counters.skipped.Add(int64(j.total - j.applied))
			if e.flags&failing != 0 {
				s.troubles.clearFile(e.id)
			}
			e.flags &^= failing
		case errors.Is(j.err, fs.ErrNotExist) || errors.Is(j.err, errAhead):
			s.enqueue(e)
			s.shed(e)
		default:
			s.shed(e)
			s.fail(e, j.err)
			if failure == nil {
				failure = &fs.PathError{Op: "write", Path: j.path, Err: j.err}
			}
		}
		s.forgetIfDone(e)
	}
	return failure
}

// fail needs mu.
func (s *Store) fail(e *entry, err error) {
	e.flags |= failing
	s.counters.errors.Add(1)
	s.troubles.noteFile(e.id, e.path(), err)
}

// shed drops the older half of a failing series' samples if they take too much
// memory, so that the other series keep theirs. It needs writeMu and mu.
func (s *Store) shed(e *entry) {
	if e.flags&failing == 0 {
		return
	}
	abandoned := e.holders == 0 && e.writer.last < s.options.Now().Unix()-maxFailingAge
	if !abandoned && e.pending.size <= maxFailingBytes && s.table.arena.bytes() < s.options.MaxPendingBytes*3/4 {
		return
	}
	stream := s.table.arena.appendTo(nil, &e.pending)
	count, _ := countSamples(stream)
	if !abandoned {
		count -= count / 2
	}
	s.table.replace(e, stream, count)
	s.counters.dropped.Add(int64(count))
	s.troubles.note(troubleMemory, "", nil)
}
