package alert

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// Options are an Engine's surroundings. StateDir and Querier are required.
type Options struct {
	StateDir     string
	Retention    int64 // of history and of past silences; 0 is two years
	FoldHostCase bool  // as history does
	Querier      rule.Querier
	// Record stores all the series of a recording rule, or of the clocks, at a second.
	Record func(group string, at, interval int64, series promql.Vector)
	// Troubles returns gmetad's own.
	Troubles func() []model.Trouble
	// Events returns a way to find what operators noted about a cluster or host between two times.
	Events func(grid *model.Grid, from, to int64) func(cluster, host string) []Change
	Log    *slog.Logger
}

// Engine holds the alerts of one grid. Its methods may be called concurrently.
// It reads no clock outside Run, so time can be simulated.
type Engine struct {
	options Options
	journal *journal
	editing sync.Mutex // held while the silences or thresholds are changed and written

	published           atomic.Pointer[snapshot]
	changed, unsaved    chan struct{}
	observed, evaluated atomic.Int64

	mu          sync.Mutex // never held across a query or a write
	ledger      *ledger
	sight       *sight // nil before the first Observe
	latest      *snapshot
	rules       *rule.Set
	externalURL *url.URL
	groups      []*scheduledGroup
	thresholds  thresholds
	silences    silences
	events      func(cluster, host string) []Change
	tended      int64 // when gmetad's troubles, events and clocks were last looked at
	clocked     int64
	failures    int // evaluations
	// ownersChanged is set until the alerts of rules that have gone are ended.
	ownersChanged bool
}

// snapshot is the alerts at one moment, each list sorted by ID.
type snapshot struct {
	active []*Alert // pending or firing
	feed   []*Alert
}

// Open restores the alerts, silences and thresholds of an earlier run. The caller
// must hold the state directory. A file that cannot be read shows in Troubles.
func Open(options Options, rules *rule.Set, externalURL string) (*Engine, error) {
	options.Log, options.Retention = cmp.Or(options.Log, slog.Default()), cmp.Or(options.Retention, 730*day)
	dir := filepath.Join(options.StateDir, "alerts")
	journal, err := openJournal(filepath.Join(dir, "log"), options.Retention)
	if err != nil {
		return nil, fmt.Errorf("cannot read the alerts' history; check state_dir: %w", err)
	}
	e := &Engine{options: options, journal: journal, ledger: newLedger(journal), changed: make(chan struct{}, 1), unsaved: make(chan struct{}, 1)}
	e.silences.load(filepath.Join(dir, "silences.json"))
	e.thresholds.load(filepath.Join(dir, "rules.json"), options.FoldHostCase)
	e.Configure(rules, externalURL)
	e.latest = e.ledger.snapshot()
	e.published.Store(e.latest)
	signal(e.changed)
	return e, nil
}

// Configure puts other rules in force. The alerts of a rule that keeps its name and labels keep their states.
func (e *Engine) Configure(rules *rule.Set, externalURL string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.rules, e.externalURL = rules, new(url.URL)
	if parsed, err := url.Parse(externalURL); err == nil {
		e.externalURL = parsed
	}
	e.schedule()
}

// Observe takes health's latest report, and the verdicts that held between it and
// the one before. It does no I/O. What it changes is published at once.
func (e *Engine) Observe(grid *model.Grid, report health.Report, replayed []health.Report) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sight = &sight{grid: grid, report: report}
	e.raiseHosts()
	e.raiseVerdicts(replayed)
	e.settle(report.Time)
	e.observed.Store(report.Time)
}

// Evaluate runs the rules that are due, one group after another.
func (e *Engine) Evaluate(ctx context.Context, now int64) {
	for _, g := range e.due(now) {
		e.evaluateGroup(ctx, g, now)
	}
}

// Run evaluates rules and publishes changes until the context ends. A slow group holds up no other.
func (e *Engine) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { e.keepPublishing(ctx) })
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		now := time.Now().Unix()
		for _, g := range e.due(now) {
			running.Go(func() { e.evaluateGroup(ctx, g, now) })
		}
	}
}

func (e *Engine) keepPublishing(ctx context.Context) {
	retry := time.NewTicker(5 * time.Second)
	defer retry.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.unsaved:
		case <-retry.C:
			e.retrySilences()
		}
		e.Publish()
	}
}

// Publish writes what has changed, and then shows it. Run does so by itself.
func (e *Engine) Publish() {
	e.journal.flushing.Lock()
	defer e.journal.flushing.Unlock()
	e.mu.Lock()
	latest := e.latest
	e.mu.Unlock()
	e.journal.flush()
	if e.published.Swap(latest) != latest {
		signal(e.changed)
	}
}

// PublishAfter waits for a report of health from after a second, and then writes and shows what follows from it.
func (e *Engine) PublishAfter(ctx context.Context, second int64) {
	for e.observed.Load() <= second {
		select {
		case <-ctx.Done():
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
	e.Publish()
}

// Close writes what is pending. Run must have returned.
func (e *Engine) Close() error {
	e.retrySilences()
	e.Publish()
	return e.journal.close()
}

// settle works out what follows from the changes that were just made, and logs them.
func (e *Engine) settle(now int64) {
	e.endRemoved(now)
	e.ledger.forget(now)
	if e.silences.advance(now) || e.ledger.stirred() {
		e.explain()
		e.quieten()
	}
	if e.ledger.commit(now) {
		e.latest = e.ledger.snapshot()
		signal(e.unsaved)
	}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Alerts is that of Feed.
func (e *Engine) Alerts() []*Alert { return e.published.Load().feed }

// Changed is that of Feed.
func (e *Engine) Changed() <-chan struct{} { return e.changed }

// Evaluated is that of Feed.
func (e *Engine) Evaluated() int64 { return min(e.observed.Load(), e.evaluated.Load()) }

// Active returns the alerts that are pending or firing, sorted by ID. The list is shared.
func (e *Engine) Active() []*Alert { return e.published.Load().active }
