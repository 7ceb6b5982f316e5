package rrdstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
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

var errNoJournal = errors.New("the journal cannot be written")

// appendJournal writes records after any definitions that they need. It needs commitMu.
func (s *Store) appendJournal(records []byte) error {
	s.mu.Lock()
	definitions := s.definitions.take()
	s.mu.Unlock()
	if s.journal.current == nil || s.journalErr != nil {
		return errors.Join(errNoJournal, s.journalErr)
	}
	for _, b := range [][]byte{definitions, records} {
		if err := s.journal.current.append(s.disk, b); err != nil {
			return s.journalFailed(err)
		}
		s.counters.journalBytes.Add(int64(len(b)))
	}
	s.unsynced = true
	return nil
}

// journalFailed stops writing to the current file, which may end in half a
// record. syncJournal begins another. It needs commitMu.
func (s *Store) journalFailed(err error) error {
	s.journalErr = err
	s.troubles.note(troubleJournal, s.options.StateDir, err)
	return fmt.Errorf("%w: %w", errNoJournal, err)
}

// syncJournal makes the commits so far durable, or tries to mend a failed journal.
func (s *Store) syncJournal() error {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	s.commitMu.Lock()
	current, unsynced, failed := s.journal.current, s.unsynced, s.journalErr != nil
	s.unsynced = false
	s.commitMu.Unlock()
	if failed {
		return s.rotateLocked()
	}
	if !unsynced {
		return nil
	}
	s.counters.syncs.Add(1)
	if err := s.disk.sync(current.fd); err != nil {
		s.commitMu.Lock()
		defer s.commitMu.Unlock()
		return s.journalFailed(err)
	}
	return nil
}

// rotateJournal begins a file that can be replayed without the earlier ones.
func (s *Store) rotateJournal() error {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	return s.rotateLocked()
}

func (s *Store) rotateLocked() error {
	var fresh *logFile
	dir, err := s.stateDir()
	if err == nil {
		fresh, err = s.journal.create(dir, s.journal.next)
	}
	s.commitMu.Lock()
	if err == nil {
		if err = s.defineAll(fresh); err != nil {
			s.journal.discard(fresh)
		}
	}
	if err != nil {
		defer s.commitMu.Unlock()
		return s.journalFailed(err)
	}
	old := s.journal.current
	s.journal.adopt(fresh)
	s.journalErr, s.unsynced, s.journalBegan = nil, true, time.Now()
	s.commitMu.Unlock()
	s.troubles.clear(troubleJournal)
	if old == nil {
		return nil
	}
	defer old.fd.close()
	return s.disk.sync(old.fd)
}

// defineAll writes the whole table, a page at a time so that fetches go on. It needs commitMu.
func (s *Store) defineAll(to *logFile) error {
	var all definitions
	s.mu.Lock()
	s.definitions.take()
	for number, layout := range s.table.layouts {
		all.layout(uint16(number), layout.encoded)
	}
	slots := s.table.slots
	s.mu.Unlock()
	// A series defined from here on is noted again before its first sample.
	for slot := uint32(1); slot == 1 || slot <= slots; {
		s.mu.Lock()
		for end := slot + 4*pageLength; slot < end; slot++ {
			if slot <= slots && s.table.entries.at(slot).folder != nil {
				all.series(s.table.entries.at(slot))
			}
		}
		s.mu.Unlock()
		record := all.take()
		if err := to.append(s.disk, record); err != nil {
			return err
		}
		s.counters.journalBytes.Add(int64(len(record)))
		all.record = record[:0]
	}
	return nil
}

// carryOver journals again the samples of series that a sweep had to leave, so
// that they do not keep old files alive. It needs writeMu.
func (s *Store) carryOver(ids []uint32) error {
	var records, stream []byte
	for len(ids) > 0 {
		s.commitMu.Lock()
		s.mu.Lock()
		for records = records[:0]; len(ids) > 0 && len(records) < 1<<20; ids = ids[1:] {
			if e := s.table.get(ids[0]); e != nil && e.pending.size > 0 {
				start := len(records)
				stream = s.table.arena.appendTo(stream[:0], &e.pending)
				records = append(binary.AppendUvarint(beginRecord(records, recordBacklog), uint64(e.id)), stream...)
				segment.Seal(records[start:])
			}
		}
		s.mu.Unlock()
		err := s.appendJournal(records)
		s.commitMu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// stateDir returns the state directory, which it makes and locks on first success.
func (s *Store) stateDir() (descriptor, error) {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	if s.state >= 0 {
		return s.state, nil
	}
	if s.options.StateDir == s.root {
		return s.osDisk.root, nil
	}
	err := os.MkdirAll(s.options.StateDir, 0o755)
	if err == nil {
		s.state, err = lockDir(s.options.StateDir)
	}
	return s.state, err
}
