package rrdtree

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

const (
	// followerName is the name of the cursor in the log.
	followerName = "rrd"
	// maxLogBytes bounds the log that is kept for the files. Past it, they are filled from history.
	maxLogBytes = 4 << 30
	// forgetAfter is how often the hosts that have had no row since the last time are let go.
	forgetAfter = 10 * time.Minute
)

// Settings are what a reload may change.
type Settings struct {
	// Archives returns those of a new file with the given step.
	Archives func(step int64) []rrd.Archive
	// Allowance is how many of a host's names get a file at once.
	Allowance int
	// Exporters gives files to the series that come from exporters.
	Exporters bool
}

// Options are fixed for a Follower's life.
type Options struct {
	Root           string
	LowercaseHosts bool
	// Store must name StateDir and Log. The follower sets NoJournal, Past and NoRoom.
	Store   rrdstore.Options
	History *history.Store
	// LogOnly means that History keeps nothing, so only the log can bring a file up to date.
	LogOnly bool
}

// Follower keeps the RRD files from history's log. Nothing waits for it: if it
// falls behind, so do only the files. It is safe for concurrent use.
type Follower struct {
	*Tree
	options Options
	past    *past
	arrears *arrears

	mu       sync.Mutex // held to read the log
	log      *history.Follower
	recorder *recorder
	lost     int64 // bytes of the log that were dropped or damaged

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Follow opens the tree, and begins to keep it.
func Follow(options Options, settings Settings) (*Follower, error) {
	f := &Follower{options: options, past: &past{history: options.History}}
	options.Store.NoJournal, options.Store.Past, options.Store.NoRoom = true, f.past, options.History.ShortOfDisk
	store, err := rrdstore.Open(options.Root, options.Store)
	if err != nil {
		return nil, err
	}
	f.Tree = &Tree{Store: store, LowercaseHosts: options.LowercaseHosts}
	f.recorder = newRecorder(f.Tree, f.past, settings)
	f.log = options.History.Follow(followerName, maxLogBytes)
	f.arrears = openArrears(options.Store.StateDir, options.Store.Log)
	if !f.log.Resumed() {
		f.arrears.owe(0)
	}
	var ctx context.Context
	ctx, f.stop = context.WithCancel(context.Background())
	f.running.Go(func() { f.follow(ctx) })
	f.running.Go(func() { f.repay(ctx) })
	return f, nil
}

// Unfollow lets the log go on without RRD files. The next Follow brings them up to date from history.
func Unfollow(store *history.Store) { store.Unfollow(followerName) }

// Configure applies to the series that are yet to get a file.
func (f *Follower) Configure(settings Settings) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recorder.configure(settings)
}

func (f *Follower) follow(ctx context.Context) {
	forget := time.NewTicker(forgetAfter)
	defer forget.Stop()
	for f.CatchUp(); ; {
		select {
		case <-ctx.Done():
			return
		case <-f.log.Wake():
			f.CatchUp()
		case <-forget.C:
			f.mu.Lock()
			f.recorder.forgetIdle()
			f.mu.Unlock()
		}
	}
}

// CatchUp hands the store all that is in the log, so that its readers see what pages have shown.
func (f *Follower) CatchUp() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp()
}

func (f *Follower) catchUp() {
	earliest := int64(math.MaxInt64)
	for batch, more := f.log.Next(); more; batch, more = f.log.Next() {
		if stats := f.log.Stats(); stats.Dropped+stats.Damaged > f.lost {
			f.lost = stats.Dropped + stats.Damaged
			f.skipped(0)
		}
		if errors.Is(f.recorder.record(batch), rrdstore.ErrFull) {
			f.skipped(batch.Time / 1000)
		}
		earliest = min(earliest, batch.Time/1000)
	}
	if earliest == math.MaxInt64 {
		return
	}
	position := f.log.Position()
	f.Store.WhenDurable(func(whole bool) {
		if f.arrears.settle(earliest, whole); whole || !f.options.LogOnly {
			f.log.Commit(position)
		}
	})
}

// skipped has history stand in for samples that the store never got, from a time on.
func (f *Follower) skipped(since int64) {
	f.arrears.owe(since)
	// The store looks for a gap only between a file and what is pending, so nothing may be.
	_ = f.Store.FlushAll(context.Background())
	f.Store.DoubtFiles()
}

// Settle returns once all that is in the log is in the files, and synced.
func (f *Follower) Settle(ctx context.Context) error {
	f.CatchUp()
	return f.Store.Sync(ctx)
}

// Close writes out what is in the log. History must still be open.
func (f *Follower) Close() error {
	f.stop()
	f.running.Wait()
	f.CatchUp()
	defer f.log.Close()
	return f.Store.Close()
}

// Stats adds the follower's figures to the store's.
func (f *Follower) Stats() []model.Stat {
	behind := 0.0
	if f.arrears.any() {
		behind = 1
	}
	stats := []model.Stat{
		{Name: "rrd_series_waiting", Help: "Series past their host's allowance, which get an RRD file once they have lasted.", Value: float64(f.recorder.allowance.waiting.Load())},
		{Name: "rrd_files_behind", Help: "1 while some RRD files may have yet to be filled from history.", Value: behind},
		{Name: "rrd_log_bytes", Help: "Log that is kept until the RRD files have it.", Units: "bytes", Value: float64(f.log.Stats().Waiting)},
	}
	for _, stat := range f.Store.Stats() {
		stats = append(stats, model.Stat(stat))
	}
	return stats
}

// Troubles returns the store's.
func (f *Follower) Troubles() (troubles []model.Trouble) {
	for _, trouble := range f.Store.Troubles() {
		troubles = append(troubles, model.Trouble(trouble))
	}
	return troubles
}
