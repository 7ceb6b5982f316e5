package rrdstore

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// reader holds the buffers of one View.
type reader struct {
	file   workFile
	stream []byte
}

// Fetch reads rows from the file at a path relative to the root, as they will be
// once its pending samples are written. The file need not have a handle, nor
// exist yet. If it has neither samples nor a file, the error is fs.ErrNotExist.
func (s *Store) Fetch(path string, q rrd.Query, result *rrd.Result) error {
	return s.View(path, func(f *rrd.File) error { return f.Fetch(q, result) })
}

// View is Fetch for callers that want more of the file. The File is valid only
// during the call, which must be brief and must not use the store.
func (s *Store) View(path string, use func(*rrd.File) error) error { return s.read(path, true, use) }

func (s *Store) read(path string, recall bool, use func(*rrd.File) error) error {
	if !insideTree(path) {
		return &fs.PathError{Op: "read", Path: path, Err: fs.ErrInvalid}
	}
	if !s.use() {
		return ErrClosed
	}
	defer s.inUse.RUnlock()
	r, ok := s.readers.Get().(*reader)
	if !ok {
		r = new(reader)
	}
	defer s.readers.Put(r)
	if err := s.view(r, path, recall, use); err != nil {
		return &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return nil
}

// view copies the samples before it reads the file. If they are written in
// between, the file has them and they are skipped.
func (s *Store) view(r *reader, path string, recall bool, use func(*rrd.File) error) error {
	var samples backlog
	var definition rrd.Definition
	s.pending.mu.Lock()
	if e := s.pending.table.findPath(path); e != nil {
		samples, definition = s.pending.copyOf(e, r.stream), s.pending.table.layouts[e.layout].Definition
		r.stream, recall = samples.stream, recall && e.flags&unbroken == 0
	}
	s.pending.mu.Unlock()
	if s.options.Forwarder != nil {
		// Without the forwarder, the file and the pending samples are still worth showing.
		_ = s.options.Forwarder.Flush(filepath.Join(s.RealRoot(), path))
	}
	// The file's own lock is not taken: rrdtool fails on meeting one.
	lock := s.tree.fileLock(path)
	lock.RLock()
	defer lock.RUnlock()
	fd, _, err := s.tree.load(&r.file, path, unix.O_RDONLY)
	var past []byte
	switch {
	case err == nil:
		defer fd.close()
		if recall && s.hasGap(path, &r.file, samples) {
			past, err = s.recall(path, &r.file.Definition, r.file.LastUpdate(), samples.first())
		}
	case !errors.Is(err, fs.ErrNotExist) || len(samples.stream) == 0:
	case recall:
		past, err = s.begin(&r.file, path, definition, samples)
	default:
		err = r.file.Init(definition, samples.first()-1)
	}
	if err != nil {
		return err
	}
	r.file.apply(backlog{past, samples.last})
	r.file.apply(samples)
	return use(&r.file.File)
}
