package rrdstore

import (
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"math"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Store is an open tree of RRD files.
//
// Each of its parts has its own lock, and uses only the parts listed below it. So
// locks are taken in the order of this list.
type Store struct {
	*shared

	inUse sync.RWMutex // read-locked by calls that need the root open
	shut  bool

	watcher      *watcher      // notices that a directory has been moved or replaced
	sweeper      *sweeper      // goes round the series at a steady rate
	creator      *creator      // makes files, and fills them in
	checkpointer *checkpointer // syncs the tree, and trims the logs
	writer       *writer       // updates files, by way of the redo log
	journal      *journal      // logs commits
	pending      *pending      // holds the series and their unwritten samples
	state        *stateDir
	tree         *tree

	readers sync.Pool
	stop    context.CancelFunc
	loops   sync.WaitGroup
}

// Open locks the tree at root, which it makes if need be, and recovers what an
// earlier run left unwritten. A disk that cannot be written is not an error but
// a trouble, which passes when the disk does.
func Open(root string, options Options) (*Store, error) {
	s, err := open(root, options, func(d disk) disk { return d })
	if err != nil {
		return nil, err
	}
	if !options.ReadOnly {
		s.start()
	}
	return s, nil
}

// open returns a store whose loops are not running.
func open(root string, options Options, wrap func(disk) disk) (*Store, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if options, err = options.withDefaults(root); err != nil {
		return nil, err
	}
	osDisk, err := openDisk(root, options.ReadOnly)
	if err != nil {
		return nil, err
	}
	s := assemble(root, options, osDisk, wrap(osDisk))
	if options.ReadOnly {
		return s, nil
	}
	if err := s.recover(); err != nil {
		s.release()
		return nil, err
	}
	_ = s.journal.rotate() // a failure is a trouble, and is tried again
	return s, nil
}

func assemble(root string, options Options, osDisk *osDisk, disk disk) *Store {
	all := &shared{options: options, wakeWriter: make(chan struct{}, 1), wakeKeeper: make(chan struct{}, 1)}
	all.troubles.log, all.troubles.now = options.Log, options.Now
	logNamed := func(name string) logFiles { return logFiles{disk: disk, dir: options.StateDir, name: name, next: 1} }
	s := &Store{shared: all, stop: func() {}}
	s.tree = &tree{shared: all, root: root, disk: disk, osDisk: osDisk, seed: maphash.MakeSeed()}
	s.state = &stateDir{shared: all, tree: s.tree, fd: -1}
	s.pending = &pending{shared: all, table: newTable(), forwarded: map[uint32]uint64{}}
	s.journal = &journal{shared: all, state: s.state, pending: s.pending, files: logNamed("journal")}
	s.writer = &writer{shared: all, tree: s.tree, state: s.state, pending: s.pending, groupFiles: filesAtOnce(), redo: logNamed("redo")}
	s.checkpointer = &checkpointer{shared: all, tree: s.tree, state: s.state, pending: s.pending, journal: s.journal, writer: s.writer}
	s.creator = &creator{shared: all, tree: s.tree, pending: s.pending, writer: s.writer, checkpointer: s.checkpointer}
	s.sweeper = &sweeper{shared: all, pending: s.pending, journal: s.journal, writer: s.writer, creator: s.creator, checkpointer: s.checkpointer}
	s.watcher = &watcher{shared: all, tree: s.tree, state: s.state, pending: s.pending, journal: s.journal, writer: s.writer}
	s.sweeper.currentAt.Store(options.Now().Unix())
	return s
}

// filesAtOnce leaves most of the process's descriptors to others.
func filesAtOnce() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && limit.Cur < 8*groupFiles {
		return max(1, int(limit.Cur/8))
	}
	return groupFiles
}

func (s *Store) recover() error {
	if _, err := s.state.open(); errors.Is(err, ErrInUse) {
		return err
	}
	if err := errors.Join(s.journal.files.scan(), s.writer.redo.scan()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.writer.recoverFiles(); err != nil {
		return err
	}
	s.sweeper.replaying = true
	defer func() { s.sweeper.replaying = false }()
	return s.replay()
}

func (s *Store) release() {
	s.journal.files.end()
	s.writer.redo.end()
	s.state.close()
	s.tree.osDisk.close()
}

// Root returns the absolute path of the tree.
func (s *Store) Root() string { return s.tree.root }

// RealRoot returns that path without symbolic links, which is how rrdtool names files to rrdcached.
func (s *Store) RealRoot() string { return s.tree.realRoot() }

// use keeps the store open until the caller unlocks inUse, if it returns true.
func (s *Store) use() bool {
	if s.inUse.RLock(); s.shut {
		s.inUse.RUnlock()
		return false
	}
	return true
}

// Flush writes the pending samples of the file at a path relative to the root.
// It is not an error if there are none.
func (s *Store) Flush(path string) error {
	if !s.use() {
		return ErrClosed
	}
	defer s.inUse.RUnlock()
	if ids := s.pending.at(path, 0); ids != nil {
		if !s.watcher.follow(settleTime) {
			return errTreeAway
		}
		s.writer.mu.Lock()
		err := s.writer.write(ids, nil, steadyLanes)
		s.writer.mu.Unlock()
		if ids = s.pending.at(path, queued); ids != nil {
			err = s.creator.create(ids[0])
		}
		if err != nil {
			return err
		}
	}
	if s.options.Forwarder != nil && insideTree(path) {
		return s.options.Forwarder.Flush(filepath.Join(s.RealRoot(), path))
	}
	return nil
}

// FlushAll writes everything committed so far, or hands it to the forwarder. If
// files cannot be written, it writes the others and returns one's error.
func (s *Store) FlushAll(ctx context.Context) error {
	if !s.use() {
		return ErrClosed
	}
	defer s.inUse.RUnlock()
	if s.options.ReadOnly {
		return nil
	}
	if !s.watcher.follow(settleTime) {
		return errTreeAway
	}
	return errors.Join(s.sweeper.writeEverything(ctx, math.MaxInt64))
}

// Sync is FlushAll, and then makes the files durable.
func (s *Store) Sync(ctx context.Context) error {
	err := s.FlushAll(ctx)
	if !s.use() {
		return ErrClosed
	}
	defer s.inUse.RUnlock()
	if s.options.ReadOnly {
		return nil
	}
	return errors.Join(err, s.checkpointer.run())
}

// WhenDurable calls done once everything committed so far has been written and synced,
// which takes up to Options.MaxDelay and a minute, or until Close. Calls are made in
// order, and must be brief and not use the store.
//
// So that one bad file does not hold a caller's log back for ever, done is also called
// when some files could not be written, with whole false. Their samples still wait.
func (s *Store) WhenDurable(done func(whole bool)) { s.sweeper.whenDurable(done) }

// Close writes out everything and unlocks the tree. Samples that cannot be
// written stay in the journal for the next Open. It is an error only if the
// journal cannot take them either, or the disk cannot be synced. Files that
// have much to recall from Options.Past may be left for the next Open too.
func (s *Store) Close() error {
	if s.journal.refuseCommits() {
		return ErrClosed
	}
	s.stop()
	s.loops.Wait()
	var failure error
	if !s.options.ReadOnly {
		s.watcher.follow(0)  // With no tree at the path, the one that was moved away is still the best place.
		_ = s.journal.sync() // a last chance to mend it
		failure, _ = s.sweeper.writeEverything(context.Background(), briefRecall)
	}
	s.inUse.Lock()
	defer s.inUse.Unlock()
	s.shut = true
	defer s.release()
	if s.options.ReadOnly {
		return nil
	}
	return s.leave(failure)
}

// leave syncs the tree, and keeps only the logs that the next Open needs.
func (s *Store) leave(failure error) error {
	written := s.pending.bytes() == 0
	err := s.checkpointer.run()
	switch {
	case err == nil && written:
		return s.state.removeLogs(s.journal.takeBefore(math.MaxUint64))
	case s.options.NoJournal:
		return err
	}
	// The last sweep covers the current file only if it could carry everything over.
	if err = errors.Join(err, s.journal.sync()); err == nil && !s.checkpointer.covers(s.journal.files.current.number) {
		err = errNoJournal
	}
	if err != nil {
		return errors.Join(failure, err)
	}
	s.options.Log.Warn("samples that cannot be written stay in the journal for the next start", "error", failure)
	return nil
}
