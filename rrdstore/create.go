package rrdstore

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// A file is made under a temporary name, and gets its own only once it is
// durable. One sync serves a whole round of them.

const (
	roundFiles = 4096
	roundBytes = 64 << 20
	smallFile  = 256 << 10
)

var errLowSpace = errors.New("the disk is nearly full")

// draft is a file that does not have its name yet.
type draft struct {
	id   uint32
	path string
	size int64
	// aside is the name for the file that this one replaces, if any.
	aside string
	err   error
}

// temporary is the same after a crash, so the next attempt reuses what is left.
func (d *draft) temporary() string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(d.path))
	return fmt.Sprintf("%s/.new-%016x", path.Dir(d.path), hash.Sum64())
}

// enqueue needs mu.
func (s *Store) enqueue(e *entry) {
	if e.flags&queued == 0 {
		e.flags |= queued
		s.toCreate = append(s.toCreate, e.id)
	}
}

func (s *Store) queueLength() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.toCreate)
}

// dequeue takes the next ids that wait for a file, up to about budget bytes of them.
func (s *Store) dequeue(budget int64) (ids []uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.toCreate) > 0 && len(ids) < roundFiles && budget > 0; s.toCreate = s.toCreate[1:] {
		if e := s.table.get(s.toCreate[0]); e != nil && e.flags&queued != 0 {
			ids = append(ids, e.id)
			budget -= s.table.layouts[e.layout].Size()
		}
	}
	// A series that Flush took out of turn can be in the queue twice.
	slices.Sort(ids)
	return slices.Compact(ids)
}

// createQueued makes one round of files, and returns how many it tried.
func (s *Store) createQueued(budget int64) (int, error) {
	s.createMu.Lock()
	defer s.createMu.Unlock()
	ids := s.dequeue(budget)
	return len(ids), s.create(ids)
}

// create makes files and writes their samples. It needs createMu.
func (s *Store) create(ids []uint32) error {
	var drafts []draft
	var ready []uint32
	var failure error
	finish := func(d *draft) {
		if s.finishDraft(d); d.err == nil {
			ready = append(ready, d.id)
		} else if failure == nil {
			failure = &fs.PathError{Op: "create", Path: d.path, Err: d.err}
		}
	}
	for _, id := range ids {
		if d, made := s.draft(id); made {
			drafts = append(drafts, d)
		} else {
			finish(&d)
		}
	}
	if len(drafts) > 0 {
		// This also ends the redo log, whose records must not meet a new file.
		err := s.checkpoint()
		for i := range drafts {
			d := &drafts[i]
			if d.err = err; err == nil {
				d.err = s.publish(d)
			}
			if d.err != nil {
				_ = s.disk.remove(d.temporary())
			}
			finish(d)
		}
	}
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return errors.Join(failure, s.write(ready, steadyLanes))
}

func (s *Store) finishDraft(d *draft) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.table.get(d.id); e != nil {
		if e.flags &^= queued; d.err != nil {
			s.fail(e, d.err)
		}
	}
}

// draft writes the file that a series needs, if it still needs one.
func (s *Store) draft(id uint32) (d draft, made bool) {
	d.id = id
	s.mu.Lock()
	e := s.table.get(id)
	if e == nil || e.pending.size == 0 {
		s.mu.Unlock()
		return d, false
	}
	d.path = e.path()
	samples, definition := backlog{s.table.arena.appendTo(nil, &e.pending), e.writer.last}, s.table.layouts[e.layout].Definition
	s.mu.Unlock()

	f := &s.drafting
	old, size, err := s.load(f, d.path, unix.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		if d.err = f.Init(definition, samples.first()-1); d.err == nil {
			d.err = s.writeDraft(&d, f.Size(), f.WriteEmpty)
		}
		return d, d.err == nil
	}
	if d.err = err; err != nil {
		return d, false
	}
	defer old.close()
	if !s.isAhead(f, samples) {
		return d, false
	}
	// Either clock may be the wrong one, so the file is kept and a copy is rewound.
	dir, name := path.Split(d.path)
	if d.aside = dir + name + fmt.Sprint(".ahead-", f.LastUpdate()); len(d.aside)-len(dir) > maxElement {
		d.aside = dir + Escape(d.aside[len(dir):])
	}
	d.err = s.writeDraft(&d, size, func(w io.WriterAt) error {
		if _, err := io.Copy(io.NewOffsetWriter(w, 0), io.NewSectionReader(old, 0, size)); err != nil {
			return err
		}
		return f.Rewind(min(samples.first()-1, f.LastUpdate()), w)
	})
	return d, d.err == nil
}

func (s *Store) writeDraft(d *draft, size int64, fill func(io.WriterAt) error) error {
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
	temporary := d.temporary()
	d.size = size
	fd, err := s.disk.open(temporary, flags, 0o644)
	if errors.Is(err, fs.ErrExist) {
		if err = s.disk.remove(temporary); err == nil {
			fd, err = s.disk.open(temporary, flags, 0o644)
		}
	} else if errors.Is(err, fs.ErrNotExist) {
		if err = s.osDisk.makeParents(temporary); err == nil {
			fd, err = s.disk.open(temporary, flags, 0o644)
		}
	}
	if err != nil {
		return err
	}
	defer fd.close()
	if _, device, err := fd.stat(); err == nil {
		s.osDisk.touch(path.Dir(temporary), device)
	}
	if err = s.checkSpace(fd, size); err == nil {
		err = fill(&output{s.disk, fd})
	}
	if err != nil {
		_ = s.disk.remove(temporary)
	}
	return err
}

func (s *Store) checkSpace(fd descriptor, size int64) error {
	free, total, err := s.disk.space(fd)
	if err != nil {
		return err
	}
	reserve := s.options.MinFreeBytes
	if reserve == 0 {
		reserve = min(total/20, 128<<20)
	}
	if total > 0 && free-size < reserve {
		return errLowSpace
	}
	return nil
}

// publish gives a draft its name.
func (s *Store) publish(d *draft) error {
	if d.aside != "" {
		return s.replaceFile(d)
	}
	if s.osDisk.exists(d.path) {
		return fs.ErrExist
	}
	if err := s.disk.rename(d.temporary(), d.path); err != nil {
		return err
	}
	s.counters.created.Add(1)
	// Unknown rows would crowd out the cache. The few pages in use come back.
	if d.size > smallFile {
		if fd, err := s.disk.open(d.path, unix.O_RDONLY, 0); err == nil {
			fd.evict()
			fd.close()
		}
	}
	return nil
}

func (s *Store) replaceFile(d *draft) error {
	if err := s.disk.link(d.path, d.aside); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := s.disk.rename(d.temporary(), d.path); err != nil {
		return err
	}
	s.counters.rewound.Add(1)
	s.options.Log.Warn("rewound an RRD file whose last update was in the future", "file", d.path, "original", d.aside)
	return nil
}
