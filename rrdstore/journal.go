package rrdstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/segment"
)

// The kinds of record.
const (
	recordDefinitions = 'D' // layouts, directories and series, for the records that follow
	recordBatch       = 'C' // one commit
	recordBatchV1     = 'B' // the same in version 1, which had only readings and sums
	recordBacklog     = 'P' // all that is pending for one series
	recordRedo        = 'R' // in the redo log: a file's state, and the samples applied to it
)

// The items in a record of definitions.
const (
	itemLayout = iota
	itemFolder
	itemSeries
)

// definitions is a record in the making.
type definitions struct {
	record []byte
	folder *folder // of the last series in it
}

func (d *definitions) item(kind byte) []byte {
	if len(d.record) == 0 {
		d.record, d.folder = beginRecord(d.record, recordDefinitions), nil
	}
	return append(d.record, kind)
}

func (d *definitions) layout(number uint16, encoded string) {
	d.record = appendBytes(binary.AppendUvarint(d.item(itemLayout), uint64(number)), encoded)
}

func (d *definitions) series(e *entry) {
	if len(d.record) == 0 || d.folder != e.folder {
		d.record = appendBytes(d.item(itemFolder), e.folder.prefix)
		d.folder = e.folder
	}
	b := binary.AppendUvarint(d.item(itemSeries), uint64(e.id))
	d.record = appendBytes(binary.AppendUvarint(b, uint64(e.layout)), e.element)
}

// take returns the finished record, if any, and begins another. It is there twice,
// since damage to the only copy would cost every later sample of its series.
func (d *definitions) take() []byte {
	record := d.record
	if d.record = nil; len(record) > 0 {
		segment.Seal(record)
	}
	return append(record, record...)
}

// journal keeps what is pending safe from a crash. With Options.NoJournal it writes
// nothing, and only holds the files of an earlier run until their samples are written.
type journal struct {
	*shared
	state   *stateDir
	pending *pending

	syncMu sync.Mutex // held to sync or replace the current file, so that commits need not wait

	mu       sync.Mutex // keeps the journal and the pending samples in the same order
	files    logFiles
	err      error
	began    time.Time // when the current file was
	unsynced bool
	closed   bool
}

// commit journals a batch, and makes its samples pending.
func (j *journal) commit(record []byte) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed || j.options.ReadOnly {
		return ErrClosed
	}
	if !j.options.NoJournal {
		segment.Seal(record)
		err = j.append(record)
	}
	return errors.Join(err, j.pending.admit(readBatch(record[segment.FrameSize+1:], kindBits), nil))
}

// refuseCommits reports whether they were already refused.
func (j *journal) refuseCommits() (already bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	already, j.closed = j.closed, true
	return already
}

// cut ends the current file if it is old or large, and returns the number of the
// first file that may get more records.
func (j *journal) cut() uint64 {
	j.mu.Lock()
	due := j.writable() && (j.files.current.size > maxLogBytes || time.Since(j.began) > maxLogAge)
	j.mu.Unlock()
	if due {
		_ = j.rotate() // a failure is a trouble, and is tried again
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.writable() {
		return j.files.current.number
	}
	return j.files.next
}

// writable needs mu.
func (j *journal) writable() bool { return j.files.current != nil && j.err == nil }

// takeBefore forgets the files numbered below limit, and returns their paths.
func (j *journal) takeBefore(limit uint64) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.files.takeBefore(limit)
}

// restart begins again in a state directory that has been replaced. It needs the writer's lock.
func (j *journal) restart() error {
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	j.mu.Lock()
	err := j.files.scan()
	j.mu.Unlock()
	if err = errors.Join(err, j.rotateLocked()); err != nil || j.options.NoJournal {
		return err
	}
	return j.carryOver(j.pending.dirtyIDs())
}

var errNoJournal = errors.New("the journal cannot be written")

// append writes records after any definitions that they need. It needs mu.
func (j *journal) append(records []byte) error {
	j.pending.mu.Lock()
	definitions := j.pending.definitions.take()
	j.pending.mu.Unlock()
	if !j.writable() {
		return errors.Join(errNoJournal, j.err)
	}
	for _, b := range [][]byte{definitions, records} {
		if err := j.files.current.append(j.files.disk, b); err != nil {
			return j.failed(err)
		}
		j.counters.journalBytes.Add(int64(len(b)))
	}
	j.unsynced = true
	return nil
}

// failed stops writing to the current file, which may end in half a
// record. sync begins another. It needs mu.
func (j *journal) failed(err error) error {
	j.err = err
	j.troubles.note(troubleJournal, j.options.StateDir, err)
	return fmt.Errorf("%w: %w", errNoJournal, err)
}

// sync makes the commits so far durable, or tries to mend a failed journal.
func (j *journal) sync() error {
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	j.mu.Lock()
	current, unsynced, failed := j.files.current, j.unsynced, j.err != nil
	j.unsynced = false
	j.mu.Unlock()
	if failed {
		return j.rotateLocked()
	}
	if !unsynced {
		return nil
	}
	j.counters.syncs.Add(1)
	if err := j.files.disk.sync(current.fd); err != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		return j.failed(err)
	}
	return nil
}

// rotate begins a file that can be replayed without the earlier ones.
func (j *journal) rotate() error {
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	return j.rotateLocked()
}

func (j *journal) rotateLocked() error {
	if j.options.NoJournal {
		return nil
	}
	var fresh *logFile
	dir, err := j.state.open()
	if err == nil {
		fresh, err = j.files.create(dir, j.files.next)
	}
	j.mu.Lock()
	if err == nil {
		if err = j.defineAll(fresh); err != nil {
			j.files.discard(fresh)
		}
	}
	if err != nil {
		defer j.mu.Unlock()
		return j.failed(err)
	}
	old := j.files.current
	j.files.adopt(fresh)
	j.err, j.unsynced, j.began = nil, true, time.Now()
	j.mu.Unlock()
	j.troubles.clear(troubleJournal)
	if old == nil {
		return nil
	}
	defer old.fd.close()
	return j.files.disk.sync(old.fd)
}

// defineAll writes the whole table, a page at a time so that fetches go on. It needs mu.
func (j *journal) defineAll(to *logFile) error {
	var all definitions
	j.pending.mu.Lock()
	j.pending.definitions.take()
	for number, layout := range j.pending.table.layouts {
		all.layout(uint16(number), layout.encoded)
	}
	slots := j.pending.table.slots
	j.pending.mu.Unlock()
	// A series defined from here on is noted again before its first sample.
	for slot := uint32(1); slot == 1 || slot <= slots; {
		j.pending.mu.Lock()
		for end := slot + 4*pageLength; slot < end; slot++ {
			if slot <= slots && j.pending.table.entries.at(slot).folder != nil {
				all.series(j.pending.table.entries.at(slot))
			}
		}
		j.pending.mu.Unlock()
		record := all.take()
		if err := to.append(j.files.disk, record); err != nil {
			return err
		}
		j.counters.journalBytes.Add(int64(len(record)))
		all.record = record[:0]
	}
	return nil
}

// carryOver journals again the samples of series that a sweep had to leave, so
// that they do not keep old files alive. It needs the writer's lock.
func (j *journal) carryOver(ids []uint32) error {
	var records, stream []byte
	for len(ids) > 0 {
		j.mu.Lock()
		j.pending.mu.Lock()
		for records = records[:0]; len(ids) > 0 && len(records) < 1<<20; ids = ids[1:] {
			if e := j.pending.table.get(ids[0]); e != nil && e.pending.size > 0 {
				start := len(records)
				stream = j.pending.table.arena.appendTo(stream[:0], &e.pending)
				records = append(binary.AppendUvarint(beginRecord(records, recordBacklog), uint64(e.id)), stream...)
				segment.Seal(records[start:])
			}
		}
		j.pending.mu.Unlock()
		err := j.append(records)
		j.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// moved reports whether the current file is no longer at its path.
func (j *journal) moved() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.writable() {
		return false
	}
	same, _ := j.files.current.fd.names(j.files.path(j.files.current.number))
	return !same
}
