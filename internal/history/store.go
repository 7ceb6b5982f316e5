// Package history keeps every sample exactly for some weeks, and ten-minute rollups for years.
//
// A batch of rows is appended to the log, and then held in the head until that is packed
// into a block. A day's blocks are merged and rolled up as they gather.
// Readers see the heads and blocks as one, through a View.
// docs/history.md is for operators, and docs/contributing/history-format.md has the bytes.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/history/wal"
)

// Follower reads the log at its own pace.
type Follower = wal.Follower

// FollowerStats says how far behind one is.
type FollowerStats = wal.FollowerStats

// Position is a place in the log.
type Position = wal.Position

// Options are fixed for a Store's life. Every zero field has a default.
type Options struct {
	RawDays int // for which samples are kept; 35
	Days    int // for which rollups are; 730, and KeepNone keeps only what is in memory
	// FoldHostCase finds a host by any spelling. Its rows must be appended in lower case.
	FoldHostCase bool
	// HeadSpan is the longest that samples wait to be packed; 2 hours.
	HeadSpan time.Duration
	// MaxHeadBytes is the size at which a head is packed however few polls it has; 256 MiB.
	MaxHeadBytes int64
	Now          func() time.Time
	Log          *slog.Logger

	// These are for tests.
	manual    bool // nothing runs by itself
	diskSpace func() (space, error)
	afterStep func() // called after each change to the directory
}

// KeepNone is a value for Options.Days.
const KeepNone = -1

func (o Options) withDefaults(dir string) Options {
	o.Days, o.HeadSpan, o.MaxHeadBytes = cmp.Or(o.Days, 730), cmp.Or(o.HeadSpan, 2*time.Hour), cmp.Or(o.MaxHeadBytes, 256<<20)
	o.RawDays, o.Log = min(cmp.Or(o.RawDays, 35), o.Days), cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.diskSpace == nil {
		o.diskSpace = func() (space, error) { return spaceAt(dir) }
	}
	if o.afterStep == nil {
		o.afterStep = func() {}
	}
	return o
}

// Store is safe for concurrent use.
type Store struct {
	options Options
	dir     string
	log     *wal.Log
	cursor  *wal.Follower // how far the log is in blocks

	home     home
	heads    heads
	shelf    shelf
	floods   floods
	troubles troubles

	// appendMu keeps the head in the log's order.
	appendMu sync.Mutex
	returned map[block.Key]bool // the hosts that have had a row, during AwaitHosts
	// packMu is held while heads are packed, and compactMu while blocks are replaced.
	packMu, compactMu sync.Mutex

	appended    atomic.Int64
	wantPacking chan struct{}
	wantMerging chan struct{}
	stop        context.CancelFunc
	running     sync.WaitGroup
}

// Open locks the directory and recovers what an earlier run left there. A disk that
// cannot be written is not an error but a trouble, which passes when the disk does.
func Open(dir string, options Options) (_ *Store, err error) {
	s := &Store{options: options.withDefaults(dir), dir: dir, wantPacking: make(chan struct{}, 1), wantMerging: make(chan struct{}, 1)}
	s.troubles.options = &s.options
	s.heads.init()
	if err = s.home.claim(dir); errors.Is(err, ErrInUse) { // Any other failure is reported by tend, which tries again.
		return nil, err
	}
	if err = s.loadBlocks(); err == nil {
		s.log, err = wal.Open(filepath.Join(dir, "log"))
	}
	if err != nil {
		s.release()
		return nil, err
	}
	s.replay()
	ctx, stop := context.WithCancel(context.Background())
	if s.stop = stop; !options.manual {
		s.outwaitLastPoll()
		s.running.Go(func() { every(ctx, time.Second, nil, s.tend) })
		s.running.Go(func() { every(ctx, 10*time.Second, s.wantPacking, func() { s.packDue(ctx) }) })
		s.running.Go(func() { every(ctx, time.Minute, s.wantMerging, func() { _ = s.compact(ctx, false) }) })
	}
	return s, nil
}

func every(ctx context.Context, interval time.Duration, wanted <-chan struct{}, work func()) {
	for ticks := time.Tick(interval); ; work() {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		case <-wanted:
		}
	}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// replay brings back the rows that were in the log but not yet in a block.
func (s *Store) replay() {
	s.cursor = s.log.Follow("history", maxLogBytes)
	s.cursor.WithAmendments = true
	defer s.cursor.Close()
	for batch, ok := s.cursor.Next(); ok; batch, ok = s.cursor.Next() {
		if s.heads.add(s.options.Now(), batch); s.heads.current().full(&s.options) {
			s.heads.freeze(s.cursor.Position())
			_ = s.packFrozen(context.Background()) // It is a trouble.
		}
	}
	if bytes := s.cursor.Stats().Damaged; bytes > 0 {
		s.troubles.raise(troubleLogDamaged, fmt.Sprintf("%d bytes of the log were damaged, and their samples are lost; check the disk that holds state_dir.", bytes))
	}
}

// outwaitLastPoll keeps the first poll after a quick restart from replacing the last one before it.
// Polls are timed in whole seconds.
func (s *Store) outwaitLastPoll() {
	_, last := s.heads.current().span()
	if now := s.options.Now().UnixMilli(); last/1000 == now/1000 {
		time.Sleep(time.Duration(1000-now%1000) * time.Millisecond)
	}
}

// maxLogBytes bounds the log while it can be written and blocks cannot.
const maxLogBytes = 4 << 30

// Append logs batches and then shows them. They outlive the process at once, and a
// power cut after about a second. They may be of any time, and a row replaces an
// earlier one of the same host and time.
func (s *Store) Append(batches ...*row.Batch) { s.add(s.log.Append, batches) }

// Amend is Append for rows that replace some which the followers have had. No follower sees them.
func (s *Store) Amend(batches ...*row.Batch) { s.add(s.log.Amend, batches) }

func (s *Store) add(log func([]*row.Batch) wal.Position, batches []*row.Batch) {
	if len(batches) == 0 {
		return
	}
	s.heads.awaitRoom()
	s.appendMu.Lock()
	defer s.appendMu.Unlock()
	s.appendLocked(log, batches)
}

func (s *Store) appendLocked(log func([]*row.Batch) wal.Position, batches []*row.Batch) {
	if s.returned != nil {
		s.noteReturned(batches)
	}
	batches = s.floods.admit(batches)
	log(batches)
	s.appended.Add(s.heads.add(s.options.Now(), batches...))
	if s.heads.current().full(&s.options) {
		s.heads.freeze(s.log.Cut())
		signal(s.wantPacking)
	}
}

// Load is Append for old rows in bulk. No follower sees them, and they are durable only after Flush.
func (s *Store) Load(batches ...*row.Batch) error {
	s.appendMu.Lock()
	s.heads.add(s.options.Now(), batches...)
	full := s.heads.current().size() >= min(loadBytes, s.options.MaxHeadBytes)
	s.appendMu.Unlock()
	if full {
		return s.Flush()
	}
	return nil
}

const loadBytes = 64 << 20

// Flush packs all that is in memory into blocks.
func (s *Store) Flush() error {
	s.freeze()
	return s.packFrozen(context.Background())
}

func (s *Store) freeze() {
	s.appendMu.Lock()
	defer s.appendMu.Unlock()
	s.heads.freeze(s.log.Cut())
}

func (s *Store) tend() {
	err := s.home.claim(s.dir)
	lost := s.log.Lost()
	if err = cmp.Or(err, s.log.Tend()); lost || err != nil {
		for _, h := range s.heads.all() {
			h.unlogged.Store(true)
		}
	}
	s.troubles.check(troubleLog, err, "The log cannot be written (%v), so a crash would lose recent samples; check the disk that holds state_dir.")
	if lost {
		s.noteReplaced()
		signal(s.wantMerging)
	}
	// What the log lacks is safe only once it is in a block.
	if (lost || err == nil) && s.heads.current().unlogged.Load() {
		s.freeze()
		signal(s.wantPacking)
	}
	s.watchDisk()
	s.watchFloods()
}

// Follow resumes the named reader of the log, or begins a new one at its end. The log
// is kept for it, even while it is not running, until it is so many bytes behind.
func (s *Store) Follow(name string, maxBytes int64) *Follower { return s.log.Follow(name, maxBytes) }

// Unfollow forgets a follower that has been turned off.
func (s *Store) Unfollow(name string) { s.log.Unfollow(name) }

// Close leaves the head in the log, which is far quicker than packing it. It fails
// only if samples are lost. Close the followers first.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	s.heads.setStuck(true)
	defer s.release()
	_ = s.restoreBlocks(context.Background()) // Failing that, they stay where they were moved to.
	unlogged := s.log.Lost() || slices.ContainsFunc(s.heads.all(), func(h *head) bool { return h.unlogged.Load() })
	if s.log.Close() == nil && !unlogged || s.options.Days == KeepNone {
		return nil
	}
	err := s.Flush()
	_ = s.log.Close()
	return err
}

func (s *Store) release() {
	s.shelf.replace(s.shelf.all(), nil)
	s.home.release()
}

func (s *Store) newReader() *block.Reader { return &block.Reader{Shapes: &s.shelf.shapes} }
