package rrdstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/segment"
)

// An update is several writes, and a loss of power may keep any of them. A new
// header over old rows would pass for a finished update. So before a file is
// touched, its state and the samples go to the redo log, from which the same
// update can be made again.

func appendRedo(b []byte, path string, f *workFile, samples backlog) []byte {
	start := len(b)
	b = appendBytes(beginRecord(b, recordRedo), path)
	b = binary.AppendUvarint(b, uint64(f.shape()))
	b = append(appendSparse(b, f.State()), samples.stream...)
	segment.Seal(b[start:])
	return b
}

// appendSparse leaves out the 8-byte words that are zero, as most of a state's
// are. Before each eight words, a byte has a bit for each one that is present.
func appendSparse(b, words []byte) []byte {
	b = binary.AppendUvarint(b, uint64(len(words)/8))
	for i, mask := 0, 0; i < len(words)/8; i++ {
		if i%8 == 0 {
			mask, b = len(b), append(b, 0)
		}
		if word := binary.LittleEndian.Uint64(words[8*i:]); word != 0 {
			b[mask] |= 1 << (i % 8)
			b = binary.LittleEndian.AppendUint64(b, word)
		}
	}
	return b
}

func (d *decoder) sparse() (words []byte) {
	var mask byte
	for i, count := uint64(0), d.uint(); i < count && !d.failed; i++ {
		if i%8 == 0 {
			mask = d.byte()
		}
		var word [8]byte
		if mask>>(i%8)&1 != 0 {
			copy(word[:], d.take(8))
		}
		words = append(words, word[:]...)
	}
	return words
}

// shape tells a file from one that has been resized or tuned since.
func (f *workFile) shape() uint32 {
	return crc32.ChecksumIEEE(f.Header()[:len(f.Header())-len(f.State())])
}

// logRedo makes records durable. If it cannot, the files are written all the
// same, as that needs no free space. It needs writeMu.
func (s *Store) logRedo(records []byte) {
	if len(records) == 0 {
		return
	}
	if err := s.appendRedoLog(records); err != nil {
		s.redo.end()
		s.troubles.note(troubleRedo, s.options.StateDir, err)
		return
	}
	s.troubles.clear(troubleRedo)
	s.counters.syncs.Add(1)
	s.counters.journalBytes.Add(int64(len(records)))
	if s.redo.current.size > maxLogBytes {
		notify(s.wakeKeeper)
	}
}

func (s *Store) appendRedoLog(records []byte) error {
	if s.redo.current == nil {
		dir, err := s.stateDir()
		if err != nil {
			return err
		}
		fresh, err := s.redo.create(dir, s.redo.next)
		if err != nil {
			return err
		}
		s.redo.adopt(fresh)
	}
	if err := s.redo.current.append(s.disk, records); err != nil {
		return err
	}
	return s.disk.sync(s.redo.current.fd)
}

type redoRecord struct {
	shape   uint32
	state   []byte
	samples backlog
}

// recoverFiles makes again every update since the tree was last synced.
func (s *Store) recoverFiles() error {
	updates := map[string][]redoRecord{}
	for _, number := range s.redo.numbers {
		_, err := readLog(s.redo.path(number), func(kind byte, fields *decoder) {
			path := string(fields.bytes())
			record := redoRecord{shape: uint32(fields.uint()), state: fields.sparse()}
			record.samples.stream = bytes.Clone(fields.rest)
			_, record.samples.last = countSamples(fields.rest)
			if kind == recordRedo && !fields.failed && insideTree(path) {
				updates[path] = append(updates[path], record)
			}
		})
		if err != nil {
			return err
		}
	}
	// After a loss of power nothing is cached, so neighbours are fetched together.
	for paths := range slices.Chunk(slices.Sorted(maps.Keys(updates)), groupFiles) {
		inLanes(s.group.lanes[:], paths, func(l *lane, paths []string) {
			for _, path := range paths {
				if fd, size, err := s.openFile(path, unix.O_RDONLY); err == nil {
					fd.prefetchHeader(size)
					fd.close()
				}
			}
			for _, path := range paths {
				if err := s.recoverFile(&l.file, path, updates[path]); err != nil && !errors.Is(err, fs.ErrNotExist) {
					s.options.Log.Warn("cannot redo the last update of an RRD file", "file", path, "error", err)
				}
			}
		})
	}
	return nil
}

func (s *Store) recoverFile(f *workFile, path string, records []redoRecord) error {
	fd, size, err := s.load(f, path, unix.O_RDWR)
	if err != nil {
		return err
	}
	defer fd.close()
	records = slices.DeleteFunc(records, func(record redoRecord) bool { return record.shape != f.shape() })
	if ours, err := f.isLeftBy(records); !ours {
		return err
	}
	if err := f.Load(fd, size); err != nil { // The rehearsal has changed the copy of the first page.
		return err
	}
	// A reader's lock is not waited for: a moment's odd graph beats a wrong row for good.
	for _, record := range records {
		if err := f.Restore(record.state); err != nil {
			return err
		}
		f.apply(record.samples)
		if err := f.Save(&output{s.disk, fd}); err != nil {
			return err
		}
	}
	return nil
}

// isLeftBy reports whether the file is as these updates, made in full or in part,
// would leave it. If another program has carried on with it, or has put a backup
// or a restored dump in its place, their states are not its own, and restoring
// one would move its rows in time.
func (f *workFile) isLeftBy(records []redoRecord) (bool, error) {
	// A loss of power may keep some sectors of a header, so each word is judged alone.
	found := bytes.Clone(f.State())
	explained := make([]bool, len(found)/8)
	explain := func() {
		for i := range explained {
			explained[i] = explained[i] || bytes.Equal(found[8*i:][:8], f.State()[8*i:][:8])
		}
	}
	for _, record := range records {
		if err := f.Restore(record.state); err != nil {
			return false, err
		}
		explain()
		f.apply(record.samples)
		if err := f.Save(discard{}); err != nil {
			return false, err
		}
		explain()
	}
	return !slices.Contains(explained, false), nil
}

type discard struct{}

func (discard) WriteAt(b []byte, _ int64) (int, error) { return len(b), nil }
