package rrdstore

import (
	"context"
	"sync"
	"sync/atomic"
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
	// briefRecall is the bytes of recalled samples that take some seconds to write.
	briefRecall = 64 << 20
	// cleanCost is the share of a write that passing an idle series counts for.
	cleanCost = 1.0 / 256
)

// sweeper decides which series are written when.
type sweeper struct {
	*shared
	pending      *pending
	journal      *journal
	writer       *writer
	creator      *creator
	checkpointer *checkpointer

	currentAt atomic.Int64 // when the last finished sweep began
	// replaying keeps sweeps from counting the journal files being read as written.
	replaying bool

	mu    sync.Mutex
	sweep sweep

	askedMu sync.Mutex
	asked   []func(whole bool) // given to WhenDurable since the sweep began
}

// sweep is the progress of one pass.
type sweep struct {
	began   time.Time
	cursor  uint32   // the slots done; 0 before it begins
	covers  uint64   // the journal files numbered below this
	behind  []uint32 // series that it could not write
	stuck   int64    // their bytes
	failure error
	asked   []func(whole bool) // given to WhenDurable before it began
	ids     []uint32
	credit  float64 // files that may be written now
}

// advance writes up to limit files, and reports the work done and whether the sweep ended.
func (s *sweeper) advance(limit, lanes int) (cost float64, ended bool) {
	w := &s.sweep
	if w.cursor == 0 {
		s.begin()
	}
	w.ids = w.ids[:0]
	s.pending.mu.Lock()
	for end := min(s.pending.table.slots, w.cursor+64*pageLength); w.cursor < end && len(w.ids) < limit; {
		w.cursor++
		if e := s.pending.table.entries.at(w.cursor); e.pending.size > 0 {
			w.ids = append(w.ids, e.id)
		} else {
			cost += cleanCost
		}
	}
	ended = w.cursor == s.pending.table.slots
	s.pending.mu.Unlock()

	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	if err := s.writer.write(w.ids, nil, lanes); w.failure == nil {
		w.failure = err
	}
	s.pending.mu.Lock()
	for _, id := range w.ids {
		if e := s.pending.table.get(id); e != nil && e.flags&(failing|queued) != 0 {
			e.flags |= overdue
			w.behind, w.stuck = append(w.behind, id), w.stuck+int64(e.pending.size)+chunkSize
		}
	}
	s.pending.mu.Unlock()
	if ended {
		s.end()
	}
	return cost + float64(len(w.ids)), ended
}

func (s *sweeper) begin() {
	w := &s.sweep
	s.askedMu.Lock()
	w.asked, s.asked = append(w.asked, s.asked...), nil
	s.askedMu.Unlock()
	w.began, w.covers, w.behind, w.stuck, w.failure = s.options.Now(), s.journal.cut(), w.behind[:0], 0, nil
}

func (s *sweeper) whenDurable(done func(whole bool)) {
	s.askedMu.Lock()
	defer s.askedMu.Unlock()
	s.asked = append(s.asked, done)
}

func (s *sweeper) isAsked() bool {
	s.askedMu.Lock()
	defer s.askedMu.Unlock()
	return len(s.asked) > 0
}

// end needs the writer's lock.
func (s *sweeper) end() {
	w := &s.sweep
	w.cursor = 0
	s.pending.stuckBytes.Store(w.stuck)
	s.currentAt.Store(w.began.Unix())
	left := s.pending.withFlag(w.behind, overdue)
	if len(w.asked) > 0 {
		s.checkpointer.afterNext(promise{w.asked, left})
		w.asked = nil
	}
	if s.replaying || s.checkpointer.covers(w.covers) {
		return
	}
	if len(left) == 0 || !s.options.NoJournal && s.journal.carryOver(left) == nil {
		s.checkpointer.cover(w.covers, len(left) > 0)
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
func (s *sweeper) writePaced(ctx context.Context, elapsed time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending.mu.Lock()
	series, dirty := s.pending.table.series, s.pending.table.dirty
	s.pending.mu.Unlock()
	w := &s.sweep
	rate := s.options.pace(series)
	w.credit = min(w.credit+rate*elapsed.Seconds(), groupFiles+rate*max(elapsed, tick).Seconds())
	if dirty == 0 && w.cursor == 0 && !s.isAsked() {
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
// found missing. It leaves the rest of those once it has recalled maxRecalled bytes.
// It returns the first file's failure apart from the context's.
func (s *sweeper) writeEverything(ctx context.Context, maxRecalled int64) (failure, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep.cursor = 0
	for ended := false; !ended; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		_, ended = s.advance(groupFiles, hurriedLanes)
	}
	failure = s.sweep.failure
	for left, before := s.pending.queueLength(), s.counters.recalledBytes.Load(); ; {
		tried, err := s.creator.createQueued(roundBytes)
		if failure == nil {
			failure = err
		}
		if left -= tried; left <= 0 || tried == 0 || s.counters.recalledBytes.Load()-before > maxRecalled || ctx.Err() != nil {
			return failure, ctx.Err()
		}
	}
}
