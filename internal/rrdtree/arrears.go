package rrdtree

import (
	"encoding/json"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/ganglion/ganglion/internal/disk"
)

const (
	arrearsFile    = "rrd-arrears.json"
	arrearsVersion = 1
	never          = math.MaxInt64
)

// arrears remembers, across restarts, from when some files may lack what history has.
// A series that is still sent needs none of this, as its next write finds the gap. It is
// for those that have stopped: see Follower.repay.
type arrears struct {
	path string
	log  *slog.Logger
	wake chan struct{}

	mu       sync.Mutex
	saved    int64 // what the file says, or never without one
	owed     int64 // the start of the next check
	checking int64 // that of the checks whose samples are not yet durable
	checks   int   // begun so far
	stuck    int64 // since when the store has had samples that it cannot write
}

type savedArrears struct {
	Version int   `json:"version"`
	Since   int64 `json:"since"`
}

// openArrears takes a file that it cannot understand to mean that everything is owed.
func openArrears(stateDir string, log *slog.Logger) *arrears {
	a := &arrears{path: filepath.Join(stateDir, arrearsFile), log: log, wake: make(chan struct{}, 1), saved: never, owed: never, checking: never, stuck: never}
	if text, err := os.ReadFile(a.path); err == nil {
		var saved savedArrears
		if json.Unmarshal(text, &saved) != nil || saved.Version != arrearsVersion {
			saved.Since = 0
		}
		a.saved = saved.Since
		a.owe(saved.Since)
	}
	return a
}

// owe asks for a check of the series that have samples from a time on.
func (a *arrears) owe(since int64) {
	a.change(func() { a.owed = min(a.owed, since) })
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// begin returns the start of the check that is due, and what to call once the store has dealt with its samples.
func (a *arrears) begin() (since int64, repaid func(whole bool)) {
	var number int
	a.change(func() {
		if since = a.owed; since != never {
			a.checks++
			number, a.checking, a.owed = a.checks, min(a.checking, since), never
		}
	})
	return since, func(whole bool) {
		a.settle(since, whole)
		a.change(func() {
			if number == a.checks {
				a.checking = never
			}
		})
	}
}

// settle notes whether the store could write everything, the last of it from a time on.
func (a *arrears) settle(since int64, whole bool) {
	a.change(func() {
		if a.stuck = min(a.stuck, since); whole {
			a.stuck = never
		}
	})
}

// any reports whether some file may lack what history has.
func (a *arrears) any() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return min(a.owed, a.checking, a.stuck) != never
}

// change saves the result. If it cannot, it tries again at the next change.
func (a *arrears) change(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
	since := min(a.owed, a.checking, a.stuck)
	if since == a.saved {
		return
	}
	var err error
	if since == never {
		err = os.RemoveAll(a.path)
	} else {
		text, _ := json.Marshal(savedArrears{arrearsVersion, since})
		err = disk.Replace(a.path, text)
	}
	if err != nil {
		a.log.Debug("cannot note which RRD files are behind", "error", err)
		return
	}
	a.saved = since
}
