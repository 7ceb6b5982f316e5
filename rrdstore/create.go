package rrdstore

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A file is made under a temporary name, and gets its own only once it is
// durable. One sync serves a whole round of them.

const (
	roundFiles = 4096
	roundBytes = 64 << 20
	smallFile  = 256 << 10
	// recallCost is the bytes of a new file that take as long as one of recalled samples.
	recallCost = 16
)

var errLowSpace = errors.New("the disk is nearly full")

// creator does the slow work that some series need before they can be written: it makes
// missing files, rewinds those left in the future, and recalls what others have missed.
type creator struct {
	*shared
	tree         *tree
	pending      *pending
	writer       *writer
	checkpointer *checkpointer

	mu       sync.Mutex
	drafting workFile
}

// draft is a file that does not have its name yet.
type draft struct {
	id   uint32
	path string
	size int64
	// aside is the name for the file that this one replaces, if any.
	aside  string
	yields bool
	past   []byte // a stream from Options.Past
	err    error
}

// temporary is the same after a crash, so the next attempt reuses what is left.
func (d *draft) temporary() string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(d.path))
	return fmt.Sprintf("%s/.new-%016x", path.Dir(d.path), hash.Sum64())
}

// createQueued does one round, of about budget bytes, and returns how many series it tried.
func (c *creator) createQueued(budget int64) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var drafts []draft
	// A series that Flush took out of turn can be in the queue twice.
	for taken := map[uint32]bool{}; len(drafts) < roundFiles && budget > 0; {
		id, found := c.pending.dequeue()
		if !found {
			break
		}
		if !taken[id] {
			d := c.draft(id)
			taken[id], drafts, budget = true, append(drafts, d), budget-d.size-recallCost*int64(len(d.past))
		}
	}
	return len(drafts), c.finish(drafts)
}

// create does one series out of turn.
func (c *creator) create(id uint32) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.finish([]draft{c.draft(id)})
}

// finish names the files that have been drafted, and writes every series' samples.
func (c *creator) finish(drafts []draft) (failure error) {
	var unsynced error
	if slices.ContainsFunc(drafts, draft.made) {
		// This also ends the redo log, whose records must not meet a new file.
		unsynced = c.checkpointer.runForDrafts()
	}
	var ready []uint32
	recalled := map[uint32][]byte{}
	for i := range drafts {
		d := &drafts[i]
		if d.made() {
			if d.err = unsynced; d.err == nil {
				d.err = c.publish(d)
			}
			if d.err != nil {
				_ = c.tree.disk.remove(d.temporary())
			}
		}
		if c.pending.finishDraft(d); d.err == nil {
			ready, recalled[d.id] = append(ready, d.id), d.past
		} else if failure == nil {
			failure = &fs.PathError{Op: "create", Path: d.path, Err: d.err}
		}
	}
	c.writer.mu.Lock()
	defer c.writer.mu.Unlock()
	return errors.Join(failure, c.writer.write(ready, recalled, steadyLanes))
}

// made reports whether there is a temporary file.
func (d draft) made() bool { return d.size > 0 && d.err == nil }

// draft writes the file that a series needs, if it needs one, and recalls the samples that it lacks.
func (c *creator) draft(id uint32) (d draft) {
	d.id = id
	c.pending.mu.Lock()
	e := c.pending.table.get(id)
	if e == nil || e.pending.size == 0 {
		c.pending.mu.Unlock()
		return d
	}
	samples, layout := c.pending.copyOf(e, nil), c.pending.table.layouts[e.layout]
	d.path, d.yields = e.path(), layout.yields
	c.pending.mu.Unlock()

	f := &c.drafting
	old, size, err := c.tree.load(f, d.path, unix.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		// The past is recalled only once there is room, as a refused file is tried again and again.
		d.err = c.writeDraft(&d, layout.Size(), func(w io.WriterAt) (err error) {
			if d.past, err = c.begin(f, d.path, layout.Definition, samples); err != nil {
				return err
			}
			return f.WriteEmpty(w)
		})
		return d
	}
	if d.err = err; err != nil {
		return d
	}
	defer old.close()
	if !c.isAhead(f, samples) {
		if c.hasGap(d.path, f, samples) {
			d.past, d.err = c.recall(d.path, &f.Definition, f.LastUpdate(), samples.first())
		}
		return d
	}
	// Either clock may be the wrong one, so the file is kept and a copy is rewound.
	dir, name := path.Split(d.path)
	if d.aside = dir + name + fmt.Sprint(".ahead-", f.LastUpdate()); len(d.aside)-len(dir) > maxElement {
		d.aside = dir + Escape(d.aside[len(dir):])
	}
	d.err = c.writeDraft(&d, size, func(w io.WriterAt) error {
		if _, err := io.Copy(io.NewOffsetWriter(w, 0), io.NewSectionReader(old, 0, size)); err != nil {
			return err
		}
		return f.Rewind(min(samples.first()-1, f.LastUpdate()), w)
	})
	return d
}

func (c *creator) writeDraft(d *draft, size int64, fill func(io.WriterAt) error) error {
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
	temporary := d.temporary()
	d.size = size
	fd, err := c.tree.disk.open(temporary, flags, 0o644)
	if errors.Is(err, fs.ErrExist) {
		if err = c.tree.disk.remove(temporary); err == nil {
			fd, err = c.tree.disk.open(temporary, flags, 0o644)
		}
	} else if errors.Is(err, fs.ErrNotExist) {
		if err = c.tree.osDisk.makeParents(temporary); err == nil {
			fd, err = c.tree.disk.open(temporary, flags, 0o644)
		}
	}
	if err != nil {
		return err
	}
	defer fd.close()
	if _, device, err := fd.stat(); err == nil {
		c.tree.osDisk.touch(path.Dir(temporary), device)
	}
	if err = c.tree.checkSpace(fd, size, d.yields); err == nil {
		err = fill(&output{c.tree.disk, fd})
	}
	if err != nil {
		_ = c.tree.disk.remove(temporary)
	}
	return err
}

// publish gives a draft its name.
func (c *creator) publish(d *draft) error {
	if d.aside != "" {
		return c.replaceFile(d)
	}
	if c.tree.osDisk.exists(d.path) {
		return fs.ErrExist
	}
	if err := c.tree.disk.rename(d.temporary(), d.path); err != nil {
		return err
	}
	c.counters.created.Add(1)
	// Unknown rows would crowd out the cache. The few pages in use come back.
	if d.size > smallFile {
		if fd, err := c.tree.disk.open(d.path, unix.O_RDONLY, 0); err == nil {
			fd.evict()
			fd.close()
		}
	}
	return nil
}

func (c *creator) replaceFile(d *draft) error {
	if err := c.tree.disk.link(d.path, d.aside); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := c.tree.disk.rename(d.temporary(), d.path); err != nil {
		return err
	}
	c.counters.rewound.Add(1)
	c.options.Log.Warn("rewound an RRD file whose last update was in the future", "file", d.path, "original", d.aside)
	return nil
}
