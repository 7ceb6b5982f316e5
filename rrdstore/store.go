package rrdstore

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Options configures a Store. Every zero field has a default.
type Options struct {
	// StateDir holds the journal. The default is .ganglion in the root.
	StateDir string
	Log      *slog.Logger
	// Now is the clock against which a time is judged to be in the future.
	Now func() time.Time
	// MaxDelay is how late a file may be for other programs. The default is 10 minutes.
	MaxDelay time.Duration
	// WriteRate is the files written a second, if that reaches them all in 15 seconds.
	// A larger store writes fewer, unless MaxDelay needs more. The default is 160.
	WriteRate int
	// CreateRate is the bytes of new files written a second. The default is 64 MiB.
	CreateRate int64
	// MinFreeBytes is the disk space that new files leave free. The default is
	// 5% of the file system, up to 128 MiB.
	MinFreeBytes int64
	// MaxPendingBytes bounds the memory for unwritten samples. The default is 512 MiB.
	MaxPendingBytes int64
	// MaxSeries bounds the series held at once. The default is 16 million.
	MaxSeries int
	// ReadOnly opens a tree only to fetch what its files hold. It takes no lock and changes nothing.
	ReadOnly bool
	// Forwarder, if set, takes the updates in place of the store's own writes. It
	// gets them within 5 seconds, as its readers expect it to have them.
	Forwarder Forwarder
}

func (o Options) withDefaults(root string) (Options, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	o.MaxDelay = cmp.Or(o.MaxDelay, 10*time.Minute)
	if o.Forwarder != nil {
		o.MaxDelay = min(o.MaxDelay, 5*time.Second)
	}
	o.WriteRate = cmp.Or(o.WriteRate, 160)
	o.CreateRate = cmp.Or(o.CreateRate, 64<<20)
	o.MaxPendingBytes = cmp.Or(o.MaxPendingBytes, 512<<20)
	o.MaxSeries = min(cmp.Or(o.MaxSeries, 16_000_000), slotMask)
	var err error
	o.StateDir, err = filepath.Abs(cmp.Or(o.StateDir, filepath.Join(root, defaultStateDir)))
	return o, err
}

// Store is an open tree of RRD files.
//
// Its locks are declared in the order in which they are taken.
type Store struct {
	root       string
	options    Options
	disk       disk
	osDisk     *osDisk
	groupFiles int

	inUse sync.RWMutex // read-locked by calls that need the root open
	shut  bool

	followMu   sync.Mutex
	replacedAt time.Time // when another directory was first seen at the root's path

	sweepMu sync.Mutex
	sweep   sweep

	createMu sync.Mutex
	drafting workFile

	checkpointMu sync.Mutex
	checkpointed time.Time
	trimmed      uint64 // journal files below this number are gone

	writeMu sync.Mutex
	group   group
	redo    logFiles
	covered uint64 // journal files below this number are needless once the tree is synced
	// replaying keeps sweeps from counting the journal files being read as written.
	replaying bool

	syncMu sync.Mutex // held to sync or replace the journal's current file

	commitMu     sync.Mutex // keeps the journal and the table in the same order
	journal      logFiles
	journalErr   error
	journalBegan time.Time
	unsynced     bool
	closed       bool

	mu          sync.Mutex // never held across I/O
	table       table
	definitions definitions
	toCreate    []uint32
	forwarded   map[uint32]uint64 // the last total that the forwarder took, by id

	stateMu sync.Mutex
	state   descriptor

	// fileLocks keep a fetch from seeing half of an update.
	fileLocks [256]sync.RWMutex
	seed      maphash.Seed
	readers   sync.Pool

	troubles   troubles
	counters   counters
	stuckBytes atomic.Int64 // pending for series that the last sweep could not write
	stalledAt  atomic.Int64 // one more than the progress at which a commit gave up
	currentAt  atomic.Int64 // when the last finished sweep began

	clockInDoubt atomic.Bool

	wakeWriter, wakeKeeper chan struct{}
	stop                   context.CancelFunc
	loops                  sync.WaitGroup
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
	s := &Store{
		root: root, options: options, disk: wrap(osDisk), osDisk: osDisk, groupFiles: filesAtOnce(),
		table: newTable(), forwarded: map[uint32]uint64{}, state: -1, seed: maphash.MakeSeed(),
		wakeWriter: make(chan struct{}, 1), wakeKeeper: make(chan struct{}, 1), stop: func() {},
	}
	s.troubles.log, s.troubles.now = options.Log, options.Now
	s.journal = logFiles{disk: s.disk, dir: options.StateDir, name: "journal", next: 1}
	s.redo = logFiles{disk: s.disk, dir: options.StateDir, name: "redo", next: 1}
	s.currentAt.Store(options.Now().Unix())
	if options.ReadOnly {
		return s, nil
	}
	if err := s.recover(); err != nil {
		s.release()
		return nil, err
	}
	_ = s.rotateJournal() // a failure is a trouble, and is tried again
	return s, nil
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
	if _, err := s.stateDir(); errors.Is(err, ErrInUse) {
		return err
	}
	if err := errors.Join(s.journal.scan(), s.redo.scan()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.recoverFiles(); err != nil {
		return err
	}
	s.replaying = true
	defer func() { s.replaying = false }()
	return s.replay()
}

func (s *Store) release() {
	s.journal.end()
	s.redo.end()
	if s.state >= 0 {
		unlockDir(s.state)
	}
	s.osDisk.close()
}

// Root returns the absolute path of the tree.
func (s *Store) Root() string { return s.root }

// RealRoot returns that path without symbolic links, which is how rrdtool names files to rrdcached.
func (s *Store) RealRoot() string { return *s.osDisk.realPath.Load() }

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
	if ids := s.pendingAt(path, 0); ids != nil {
		if !s.follow(settleTime) {
			return errTreeAway
		}
		s.writeMu.Lock()
		err := s.write(ids, steadyLanes)
		s.writeMu.Unlock()
		if ids = s.pendingAt(path, queued); ids != nil {
			s.createMu.Lock()
			err = s.create(ids)
			s.createMu.Unlock()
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

// pendingAt returns the id of the series at path, if it has samples and the given flags.
func (s *Store) pendingAt(path string, want flags) []uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.table.findPath(path); e != nil && e.pending.size > 0 && e.flags&want == want {
		return []uint32{e.id}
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
	if !s.follow(settleTime) {
		return errTreeAway
	}
	return errors.Join(s.writeEverything(ctx))
}

// Close writes out everything and unlocks the tree. Samples that cannot be
// written stay in the journal for the next Open. It is an error only if the
// journal cannot take them either, or the disk cannot be synced.
func (s *Store) Close() error {
	s.commitMu.Lock()
	again := s.closed
	s.closed = true
	s.commitMu.Unlock()
	if again {
		return ErrClosed
	}
	s.stop()
	s.loops.Wait()
	if s.options.ReadOnly {
		s.inUse.Lock()
		defer s.inUse.Unlock()
		s.shut = true
		s.release()
		return nil
	}
	s.follow(0)         // With no tree at the path, the one that was moved away is still the best place.
	_ = s.syncJournal() // a last chance to mend it
	failure, _ := s.writeEverything(context.Background())
	s.inUse.Lock()
	defer s.inUse.Unlock()
	s.shut = true
	defer s.release()
	err := s.checkpoint()
	if err == nil && s.pendingBytes() == 0 {
		return s.removeLogs(s.journal.takeBefore(s.journal.next))
	}
	// The last sweep covers the current file only if it could carry everything over.
	if err = errors.Join(err, s.syncJournal()); err == nil && s.covered != s.journal.current.number {
		err = errNoJournal
	}
	if err != nil {
		return errors.Join(failure, err)
	}
	s.options.Log.Warn("samples that cannot be written stay in the journal for the next start", "error", failure)
	return nil
}
