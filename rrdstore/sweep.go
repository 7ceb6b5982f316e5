package rrdstore

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// The writer goes round the table in sweeps. When one ends, every sample from
// before it began is written or carried over, so the journal files that were
// closed by then can go.

const (
	tick = time.Second
	// A log file is ended, and the tree synced, after this long or this many bytes.
	maxLogAge   = time.Minute
	maxLogBytes = 64 << 20
	// promptSweep is Ganglia's usual time between polls.
	promptSweep = 15 * time.Second
	// cleanCost is the share of a write that passing an idle series counts for.
	cleanCost = 1.0 / 256
)

// sweep is the progress of one pass. sweepMu guards it.
type sweep struct {
	began   time.Time
	cursor  uint32   // the slots done; 0 before it begins
	covers  uint64   // the journal files numbered below this
	behind  []uint32 // series that it could not write
	stuck   int64    // their bytes
	failure error
	ids     []uint32
	credit  float64 // files that may be written now
}

// advance writes up to limit files, and reports the work done and whether the sweep ended.
func (s *Store) advance(limit, lanes int) (cost float64, ended bool) {
	w := &s.sweep
	if w.cursor == 0 {
		s.beginSweep()
	}
	w.ids = w.ids[:0]
	s.mu.Lock()
	for end := min(s.table.slots, w.cursor+64*pageLength); w.cursor < end && len(w.ids) < limit; {
		w.cursor++
		if e := s.table.entries.at(w.cursor); e.pending.size > 0 {
			w.ids = append(w.ids, e.id)
		} else {
			cost += cleanCost
		}
	}
	ended = w.cursor == s.table.slots
	s.mu.Unlock()

	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if err := s.write(w.ids, lanes); w.failure == nil {
		w.failure = err
	}
	s.mu.Lock()
	for _, id := range w.ids {
		if e := s.table.get(id); e != nil && e.flags&(failing|queued) != 0 {
			w.behind, w.stuck = append(w.behind, id), w.stuck+int64(e.pending.size)+chunkSize
		}
	}
	s.mu.Unlock()
	if ended {
		s.endSweep()
	}
	return cost + float64(len(w.ids)), ended
}

func (s *Store) beginSweep() {
	s.commitMu.Lock()
	current := s.journal.current
	due := current != nil && s.journalErr == nil && (current.size > maxLogBytes || time.Since(s.journalBegan) > maxLogAge)
	s.commitMu.Unlock()
	if due {
		_ = s.rotateJournal() // a failure is a trouble, and is tried again
	}
	w := &s.sweep
	w.began, w.behind, w.stuck, w.failure = s.options.Now(), w.behind[:0], 0, nil
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if w.covers = s.journal.next; s.journal.current != nil && s.journalErr == nil {
		w.covers = s.journal.current.number
	}
}

// endSweep needs writeMu.
func (s *Store) endSweep() {
	w := &s.sweep
	w.cursor = 0
	s.stuckBytes.Store(w.stuck)
	s.currentAt.Store(w.began.Unix())
	if !s.replaying && w.covers > s.covered && s.carryOver(w.behind) == nil {
		s.covered = w.covers
		notify(s.wakeKeeper)
	}
}

// pace returns the files to write a second. The files of a store too large to be
// prompt are late anyway, so there it falls, and spares the disk until MaxDelay needs more.
func (o *Options) pace(series int) float64 {
	full := float64(o.WriteRate)
	sparing := full * min(1, full*promptSweep.Seconds()/float64(series))
	// The margins are for waiting until a group is full, and for the writing itself.
	return max(sparing, float64(series+groupFiles)/(0.98*o.MaxDelay.Seconds()))
}

// writePaced does one tick's share.
func (s *Store) writePaced(ctx context.Context, elapsed time.Duration) {
	s.sweepMu.Lock()
	defer s.sweepMu.Unlock()
	s.mu.Lock()
	series, dirty := s.table.series, s.table.dirty
	s.mu.Unlock()
	w := &s.sweep
	rate := s.options.pace(series)
	w.credit = min(w.credit+rate*elapsed.Seconds(), groupFiles+rate*max(elapsed, tick).Seconds())
	if dirty == 0 && w.cursor == 0 {
		s.currentAt.Store(s.options.Now().Unix())
		return
	}
	// Passing the end once lets a small grid's poll be written in one tick.
	for ends := 0; ends < 2 && w.credit >= float64(min(dirty, groupFiles)) && ctx.Err() == nil; {
		whole := w.cursor == 0
		cost, ended := s.advance(groupFiles, steadyLanes)
		if w.credit -= cost; ended && whole {
			return
		} else if ended {
			ends++
		}
	}
}

// writeEverything makes a whole sweep at full speed, and then the files that it
// found missing. It returns the first file's failure apart from the context's.
func (s *Store) writeEverything(ctx context.Context) (failure, err error) {
	s.sweepMu.Lock()
	defer s.sweepMu.Unlock()
	s.sweep.cursor = 0
	for ended := false; !ended; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		_, ended = s.advance(groupFiles, hurriedLanes)
	}
	failure = s.sweep.failure
	for left := s.queueLength(); ; {
		tried, err := s.createQueued(roundBytes)
		if failure == nil {
			failure = err
		}
		if left -= tried; left <= 0 || tried == 0 || ctx.Err() != nil {
			return failure, ctx.Err()
		}
	}
}

func (s *Store) pendingBytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table.arena.bytes()
}

// underPressure reports whether samples arrive so fast that pacing must give way.
func (s *Store) underPressure() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	usual := max(32<<20, 160*int64(s.table.series))
	return s.table.arena.bytes() > min(s.stuckBytes.Load()+usual, s.options.MaxPendingBytes*7/8)
}

// checkpoint makes the files durable, and removes the logs that this makes needless.
func (s *Store) checkpoint() error {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	s.writeMu.Lock()
	s.redo.end()
	redone, covered := s.redo.next, s.covered
	s.writeMu.Unlock()
	s.counters.syncs.Add(1)
	if err := s.disk.syncTree(); err != nil {
		s.troubles.note(troubleSync, s.root, err)
		return err
	}
	s.troubles.clear(troubleSync)
	s.checkpointed = time.Now()
	s.writeMu.Lock()
	paths := s.redo.takeBefore(redone)
	s.writeMu.Unlock()
	// What was carried over must be durable before its first copy goes.
	if covered > s.trimmed && (s.syncJournal() == nil || s.stuckBytes.Load() == 0) {
		s.commitMu.Lock()
		paths = append(paths, s.journal.takeBefore(covered)...)
		s.commitMu.Unlock()
		s.trimmed = covered
	}
	return s.removeLogs(paths)
}

// removeLogs removes files oldest first, each durably: replaying an old file
// without its successors would take RRD files back in time.
func (s *Store) removeLogs(paths []string) error {
	for _, path := range paths {
		dir, err := s.stateDir()
		if err == nil {
			err = s.disk.remove(path)
		}
		if err == nil {
			err = s.disk.sync(dir)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.troubles.note(troubleSync, path, err)
			return err
		}
	}
	return nil
}

func (s *Store) checkpointDue() bool {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return s.covered > s.trimmed || s.redo.current != nil && s.redo.current.size > maxLogBytes ||
		len(s.redo.numbers) > 0 && time.Since(s.checkpointed) > maxLogAge+maxLogAge/2
}

// every runs a task at each tick and each wake-up, until ctx ends.
func every(ctx context.Context, wake <-chan struct{}, task func(elapsed time.Duration)) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-wake:
		}
		now := time.Now()
		task(now.Sub(last))
		last = now
	}
}

// start runs three loops, so that the journal's sync waits for no file and
// updates wait for no creation.
func (s *Store) start() {
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.loops.Go(func() {
		every(ctx, nil, func(time.Duration) { _ = s.syncJournal() })
	})
	s.loops.Go(func() {
		every(ctx, s.wakeWriter, func(elapsed time.Duration) {
			switch {
			case !s.follow(settleTime):
			case s.underPressure():
				_, _ = s.writeEverything(ctx)
			default:
				s.writePaced(ctx, elapsed)
			}
		})
	})
	s.loops.Go(func() {
		every(ctx, s.wakeKeeper, func(elapsed time.Duration) {
			if !s.follow(settleTime) {
				return
			}
			_, _ = s.createQueued(int64(float64(s.options.CreateRate) * min(elapsed, tick).Seconds()))
			if s.checkpointDue() {
				_ = s.checkpoint()
			}
		})
	})
}
