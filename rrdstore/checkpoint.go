package rrdstore

import (
	"slices"
	"sync"
	"time"
)

// checkpointer syncs the tree, and then lets go of the logs that this makes needless.
type checkpointer struct {
	*shared
	tree    *tree
	state   *stateDir
	pending *pending
	journal *journal
	writer  *writer

	runMu   sync.Mutex // held for a whole checkpoint
	trimmed uint64     // journal files below this number are gone

	mu      sync.Mutex
	last    time.Time
	covered uint64 // journal files below this number are needless once the tree is synced
	carried bool   // some of their samples have been copied to a later one
	due     bool   // covered has risen since the last checkpoint
	waiting []promise
}

// promise is the calls of WhenDurable that one sweep has served, and the series that it had to leave.
type promise struct {
	calls []func(whole bool)
	left  []uint32
}

// cover notes that a sweep has made the journal files below a number needless.
func (c *checkpointer) cover(number uint64, carried bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.covered, c.carried, c.due = number, carried, true
	notify(c.wakeKeeper)
}

func (c *checkpointer) covers(number uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.covered >= number
}

func (c *checkpointer) afterNext(p promise) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, p)
}

func (c *checkpointer) isDue() bool {
	used, full := c.writer.redoState()
	c.mu.Lock()
	defer c.mu.Unlock()
	age := time.Since(c.last)
	return c.due || full || len(c.waiting) > 0 && age > maxLogAge || used && age > maxLogAge+maxLogAge/2
}

// run makes one checkpoint.
func (c *checkpointer) run() error { return c.checkpoint(true) }

// runForDrafts leaves promises to the next checkpoint, by which the drafts will have their samples.
func (c *checkpointer) runForDrafts() error { return c.checkpoint(false) }

func (c *checkpointer) checkpoint(keepPromises bool) error {
	c.runMu.Lock()
	defer c.runMu.Unlock()
	redone := c.writer.endRedo()
	c.mu.Lock()
	covered, carried, waiting := c.covered, c.carried, c.waiting
	c.mu.Unlock()
	if !keepPromises {
		waiting = nil
	}
	whole := !slices.ContainsFunc(waiting, func(p promise) bool { return c.pending.withFlag(p.left, overdue) != nil })
	c.counters.syncs.Add(1)
	if err := c.tree.disk.syncTree(); err != nil {
		c.troubles.note(troubleSync, c.tree.root, err)
		return err
	}
	c.troubles.clear(troubleSync)
	paths := c.writer.takeRedoBefore(redone)
	// What was carried over must be durable before its first copy goes.
	if covered > c.trimmed && (c.journal.sync() == nil || !carried) {
		paths, c.trimmed = append(paths, c.journal.takeBefore(covered)...), covered
	}
	c.mu.Lock()
	if c.due, c.waiting = c.covered > c.trimmed, c.waiting[len(waiting):]; keepPromises {
		c.last = time.Now()
	}
	c.mu.Unlock()
	for _, p := range waiting {
		for _, call := range p.calls {
			call(whole)
		}
	}
	return c.state.removeLogs(paths)
}
