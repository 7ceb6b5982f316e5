package rrdstore

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// Trouble is something wrong that an operator should mend.
type Trouble struct {
	Part    string // always "storage"
	Message string // what is wrong and what to do
	Since   int64  // Unix time
}

type troubleKind uint8

const (
	troubleJournal troubleKind = iota
	troubleRedo
	troubleSync
	troubleMemory
	troubleSeries
	troubleMissing
	troubleReplaced
	troubleDamage
	// The rest are about single files.
	troubleSpace
	troubleFormat
	troubleLocked
	troubleWrite
	troubleKinds
)

// troubleTexts holds what is wrong, which is also the log message, and what to do.
var troubleTexts = [troubleKinds]struct{ what, advice string }{
	troubleJournal:  {"The journal cannot be written", "A crash would lose recent samples. Free space or make the directory writable."},
	troubleRedo:     {"The redo log cannot be written", "A loss of power could spoil recent rows. Free space or make the directory writable."},
	troubleSync:     {"The RRD files cannot be synced", "The journal grows meanwhile. Check the disk."},
	troubleMemory:   {"Samples are being dropped because they cannot be written", "Mend the other storage troubles, or check the disk's speed."},
	troubleSeries:   {"New series get no history because the limit on series is reached", "Raise the limit, or look for names that keep changing."},
	troubleMissing:  {"The RRD tree is no longer at its path", "Samples wait until it, or a copy, is put there."},
	troubleReplaced: {"The RRD tree was replaced, and writing goes on in the new one", "What was written between the copy and the swap may be only in the old tree."},
	troubleDamage:   {"Part of the journal was damaged", "The samples in that part are lost, and the rest were recovered. Unless the machine lost power, check the disk."},
	troubleSpace:    {"RRD files cannot be written for lack of disk space or inodes", "Free some space; writing resumes by itself."},
	troubleFormat:   {"RRD files are damaged or foreign, and are left alone", "Repair them, or move them away to have new ones made."},
	troubleLocked:   {"RRD files are held by another program", "Their samples wait until it lets go."},
	troubleWrite:    {"RRD files cannot be written", "Their samples wait, and writing resumes by itself once the cause is mended."},
}

// A trouble with no definite end passes after this many quiet seconds.
const troubleLingers = 600

type condition struct {
	since, latest int64
	subject       string // the latest example
	err           error
	files         int
}

// troubles has its own lock, which is taken last.
type troubles struct {
	log *slog.Logger
	now func() time.Time

	mu         sync.Mutex
	conditions [troubleKinds]condition
	files      map[uint32]troubleKind
}

func (t *troubles) note(kind troubleKind, subject string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.noteLocked(kind, subject, err)
}

func (t *troubles) noteLocked(kind troubleKind, subject string, err error) {
	c, now := &t.conditions[kind], t.now().Unix()
	if !t.active(kind, now) {
		c.since = now
		t.log.Warn(troubleTexts[kind].what, "path", subject, "error", err)
	}
	c.latest, c.subject, c.err = now, subject, err
}

func (t *troubles) active(kind troubleKind, now int64) bool {
	c := &t.conditions[kind]
	endless := kind == troubleMemory || kind == troubleSeries || kind == troubleReplaced || kind == troubleDamage
	return c.since != 0 && (!endless || now-c.latest < troubleLingers)
}

func (t *troubles) clear(kind troubleKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.conditions[kind] = condition{}
}

func (t *troubles) noteFile(id uint32, path string, err error) {
	kind := troubleWrite
	switch {
	case errors.Is(err, errLowSpace), errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT):
		kind = troubleSpace
	case errors.Is(err, rrd.ErrFormat):
		kind = troubleFormat
	case errors.Is(err, rrd.ErrLocked), errors.Is(err, errChanged):
		kind = troubleLocked
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if was, known := t.files[id]; !known || was != kind {
		t.clearFileLocked(id)
		if t.files == nil {
			t.files = map[uint32]troubleKind{}
		}
		t.files[id] = kind
		t.conditions[kind].files++
	}
	t.noteLocked(kind, path, err)
}

func (t *troubles) clearFile(id uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clearFileLocked(id)
}

func (t *troubles) clearFileLocked(id uint32) {
	if kind, known := t.files[id]; known {
		delete(t.files, id)
		if t.conditions[kind].files--; t.conditions[kind].files == 0 {
			t.conditions[kind] = condition{}
		}
	}
}

func (t *troubles) failingFiles() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.files)
}

// Troubles returns what is wrong now, with one entry for each kind of cause.
func (s *Store) Troubles() (list []Trouble) {
	t := &s.troubles
	t.mu.Lock()
	defer t.mu.Unlock()
	for kind, c := range t.conditions {
		if t.active(troubleKind(kind), t.now().Unix()) {
			text := troubleTexts[kind]
			list = append(list, Trouble{"storage", text.what + c.detail() + ". " + text.advice, c.since})
		}
	}
	return list
}

func (c condition) detail() string {
	detail := c.subject
	if c.files > 1 {
		detail = fmt.Sprintf("%d files, such as %s", c.files, detail)
	}
	if c.err != nil {
		detail += ": " + c.err.Error()
	}
	if detail == "" {
		return ""
	}
	return " (" + detail + ")"
}
