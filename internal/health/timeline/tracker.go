// Package timeline follows a grid's health over time. A Tracker runs the judge,
// logs each transition, passes it on, and answers for any past moment.
//
// Observe does no I/O: a goroutine of the tracker's writes behind it, and while
// the disk refuses, history is held in memory up to a limit. All methods may be
// called concurrently. Time is whatever Observe is told, so it can be simulated.
package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// maxSilence is the most seconds between two observations that is not a gap.
	maxSilence = 5 * 60
	// maxLateness is what the judge needs, with room for a change of state to be confirmed.
	maxLateness = health.MaxLateness + 30

	defaultRetentionDays = 730
	maxLogBytes          = 1 << 30
	maxUnwrittenBytes    = 16 << 20
)

// Options configure a Tracker. The zero value is usable.
type Options struct {
	RetentionDays int
	Logger        *slog.Logger
	// Observed is given each report as it is logged, with the verdicts that held since the last. It must not wait.
	Observed func(grid *model.Grid, report health.Report, replayed []health.Report)
}

// Tracker is the health of one grid, now and in the past.
type Tracker struct {
	dir        string
	logger     *slog.Logger
	current    atomic.Pointer[health.Report]
	amendments atomic.Pointer[health.Amendments]
	settled    atomic.Int64
	renames    atomic.Pointer[[]health.Rename]
	grid       atomic.Pointer[model.Grid] // as last observed
	writer     writer
	news       news

	mu       sync.Mutex // guards what follows, except that logs may be read freely
	judge    *health.Judge
	verdicts *verdictLog
	hosts    *hostLog
	options  Options
	opening  opening
	evidence evidence
}

func directory(stateDir string) string { return filepath.Join(stateDir, "health") }

// Open starts a tracker on the history in gmetad's state directory. A disk that
// is full or a file that is damaged is no error, but shows in Troubles.
func Open(stateDir string, options Options) (*Tracker, error) {
	unlock, err := lock(directory(stateDir))
	if err != nil {
		return nil, err
	}
	t, err := open(stateDir, options)
	if err != nil {
		unlock()
		return nil, err
	}
	t.startWriter(unlock)
	return t, nil
}

// lock keeps a second gmetad from mixing its history into ours. The RRD store has
// a lock too, but it may be switched off.
func lock(dir string) (unlock func(), err error) {
	_ = os.MkdirAll(dir, 0o755) // the first write reports a failure
	file, openErr := os.Open(dir)
	if openErr == nil && errors.Is(disk.Lock(file), disk.ErrLocked) {
		_ = file.Close()
		return nil, fmt.Errorf("another gmetad keeps its health history in %s; give each its own state_dir", dir)
	}
	return func() {
		if openErr == nil {
			_ = disk.Release(file)
		}
	}, nil
}

func open(stateDir string, options Options) (*Tracker, error) {
	t := &Tracker{dir: directory(stateDir), options: options, logger: cmp.Or(options.Logger, slog.Default())}
	limits := statelog.Limits{
		Retention:    int64(cmp.Or(options.RetentionDays, defaultRetentionDays)) * 24 * 60 * 60,
		MaxBytes:     maxLogBytes,
		MaxUnwritten: maxUnwrittenBytes,
		MaxSilence:   maxSilence,
		MaxLateness:  maxLateness,
	}
	var logs [2]*statelog.Log
	for i, name := range []string{"verdicts", "hosts"} {
		var err error
		if logs[i], err = statelog.Open(filepath.Join(t.dir, name), limits); err != nil {
			return nil, fmt.Errorf("cannot read the health history; check state_dir: %w", err)
		}
	}
	t.verdicts, t.hosts = newVerdictLog(logs[0]), newHostLog(logs[1])
	t.judge = health.NewJudge(t.loadMemory())

	var earlier []entry
	for _, before := range t.verdicts.interrupted {
		earlier = append(earlier, before.entry)
	}
	_, end := t.verdicts.Extent()
	t.current.Store(new(unwatched(earlier, end, end)))
	t.amendments.Store(new(health.Amendments))
	return t, nil
}

// Observe judges the grid as it is at the given second. Call it after polls, and
// every few seconds in any case.
func (t *Tracker) Observe(grid *model.Grid, now int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := t.judge.Observe(grid, now)
	for _, o := range t.opening.release(observation{grid, report, t.judge.Replayed()}) {
		report = t.record(o)
	}
	t.current.Store(&report)
	t.grid.Store(grid)
	t.amendments.Store(new(t.judge.Amendments()))
	t.settled.Store(t.judge.Settled())
	t.evidence.observe(grid, report)
	t.news.publish(report)
}

// record logs an observation and passes it on. It returns the report as logged.
func (t *Tracker) record(o observation) health.Report {
	report := t.verdicts.record(o.replayed, o.report)
	t.hosts.record(o.grid, report)
	t.verdicts.Commit(report.Time)
	t.hosts.Commit(report.Time)
	t.writer.nudge()
	if t.options.Observed != nil {
		t.options.Observed(o.grid, report, o.replayed)
	}
	return report
}

// Amend returns a grid with the hosts that the verdicts count: without those retired, and with those missed.
func (t *Tracker) Amend(grid *model.Grid) *model.Grid { return t.amendments.Load().Apply(grid) }

// WithoutRetired is Amend, but adds nothing.
func (t *Tracker) WithoutRetired(grid *model.Grid) *model.Grid {
	return t.amendments.Load().Removals().Apply(grid)
}

// Current returns the latest report.
func (t *Tracker) Current() health.Report { return *t.current.Load() }

// Retire stops expecting a member, and reports whether there was one. It shows
// from the next observation on.
func (t *Tracker) Retire(r health.Retirement) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.judge.Retire(r, t.Current().Time)
	if known {
		t.logger.Info("retired from health", "cluster", r.Cluster, "instance", r.Instance, "host", r.Host)
		t.writer.memoryChanged.Store(true)
		t.writer.nudge()
	}
	return known
}

// Acknowledge clears the news that a system may have lost data, and reports whether
// there was any. It shows from the next observation on.
func (t *Tracker) Acknowledge(a health.Acknowledgement) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.judge.Acknowledge(a)
	if known {
		t.logger.Info("acknowledged a possible loss of data", "cluster", a.Cluster, "instance", a.Instance)
		t.writer.memoryChanged.Store(true)
		t.writer.nudge()
	}
	return known
}

// Close writes what is pending and stops the tracker's goroutines.
func (t *Tracker) Close() error { return t.stopWriter() }
