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
	for i, count := uint64(0), d.Uint(); i < count && !d.Failed; i++ {
		if i%8 == 0 {
			mask = d.Byte()
		}
		var word [8]byte
		if mask>>(i%8)&1 != 0 {
			copy(word[:], d.Take(8))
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
// same, as that needs no free space. It needs mu.
func (w *writer) logRedo(records []byte) {
	if len(records) == 0 {
		return
	}
	if err := w.appendRedoLog(records); err != nil {
		w.redo.end()
		w.troubles.note(troubleRedo, w.options.StateDir, err)
		return
	}
	w.troubles.clear(troubleRedo)
	w.counters.syncs.Add(1)
	w.counters.journalBytes.Add(int64(len(records)))
	if w.redo.current.size > maxLogBytes {
		notify(w.wakeKeeper)
	}
}

func (w *writer) appendRedoLog(records []byte) error {
	if w.redo.current == nil {
		dir, err := w.state.open()
		if err != nil {
			return err
		}
		fresh, err := w.redo.create(dir, w.redo.next)
		if err != nil {
			return err
		}
		w.redo.adopt(fresh)
	}
	if err := w.redo.current.append(w.tree.disk, records); err != nil {
		return err
	}
	return w.tree.disk.sync(w.redo.current.fd)
}

type redoRecord struct {
	shape   uint32
	state   []byte
	samples backlog
}

// recoverFiles makes again every update since the tree was last synced.
func (w *writer) recoverFiles() error {
	updates := map[string][]redoRecord{}
	for _, number := range w.redo.numbers {
		_, err := readLog(w.redo.path(number), func(kind byte, fields *decoder) {
			path := string(fields.Bytes())
			record := redoRecord{shape: uint32(fields.Uint()), state: fields.sparse()}
			record.samples.stream = bytes.Clone(fields.Rest)
			_, record.samples.last = countSamples(fields.Rest)
			if kind == recordRedo && !fields.Failed && insideTree(path) {
				updates[path] = append(updates[path], record)
			}
		})
		if err != nil {
			return err
		}
	}
	// After a loss of power nothing is cached, so neighbours are fetched together.
	for paths := range slices.Chunk(slices.Sorted(maps.Keys(updates)), groupFiles) {
		inLanes(w.group.lanes[:], paths, func(l *lane, paths []string) {
			for _, path := range paths {
				if fd, size, err := w.tree.openFile(path, unix.O_RDONLY); err == nil {
					fd.prefetchHeader(size)
					fd.close()
				}
			}
			for _, path := range paths {
				if err := w.recoverFile(&l.file, path, updates[path]); err != nil && !errors.Is(err, fs.ErrNotExist) {
					w.options.Log.Warn("cannot redo the last update of an RRD file", "file", path, "error", err)
				}
			}
		})
	}
	return nil
}

func (w *writer) recoverFile(f *workFile, path string, records []redoRecord) error {
	fd, size, err := w.tree.load(f, path, unix.O_RDWR)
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
		if err := f.Save(&output{w.tree.disk, fd}); err != nil {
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

// endRedo ends the redo log's file, and returns the number of the next.
func (w *writer) endRedo() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.redo.end()
	return w.redo.next
}

// takeRedoBefore forgets the files numbered below limit, and returns their paths.
func (w *writer) takeRedoBefore(limit uint64) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.redo.takeBefore(limit)
}

// redoState reports whether the redo log has any file, and whether its last is full.
func (w *writer) redoState() (used, full bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.redo.numbers) > 0, w.redo.current != nil && w.redo.current.size > maxLogBytes
}
