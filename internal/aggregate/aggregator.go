// Package aggregate is gmetad's core: it polls the data sources, keeps the
// grid's current state and summaries, and hands each poll on to history.
//
// A poll commits whole. It is scanned apart from the state, merged, written to
// history's log, and only then published as a new immutable snapshot.
package aggregate

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// Settings is the part of gmetad.conf that can change while running.
type Settings struct {
	GridName  string
	Authority string
	Sources   []Source
	// Flatten takes a child gmetad's clusters as our own ("scalable off").
	Flatten bool
	// Summarized, if not empty, names the only metrics in the grid's summary.
	Summarized []string
	// Unsummarized are prefixes of metrics whose summaries get no history.
	Unsummarized []string
	// UnsummarizedVMs does the same for sFlow's per-guest metrics.
	UnsummarizedVMs bool
	// Limits bound the bytes of each poll, and the hosts and metrics held from all of them.
	Limits gxml.Limits
}

// pollLimits lets a poll list more than can be held, so that a source which
// outgrows the limits loses only what is new.
func (s *Settings) pollLimits() gxml.Limits {
	limits := s.Limits
	limits.Hosts, limits.Metrics = 2*limits.Hosts, 2*limits.Metrics
	return limits
}

// Source is one data_source.
type Source struct {
	Label     string
	Step      int64    // seconds between polls
	Addresses []string // host:port, each a copy of the same data
}

// Options are fixed for an Aggregator's life.
type Options struct {
	Recorder Recorder // nil keeps no history
	// DoubtClock, if set, is told after each poll whether our own clock seems to be far behind.
	DoubtClock func(bool)
	// FoldHostCase makes host names that differ only in case one host.
	FoldHostCase bool
	// MemoryFile keeps what intake has learned of its senders across a restart. It may be "".
	MemoryFile string
	Budget     *budget.Budget
	Log        *slog.Logger
}

// Aggregator holds the grid. It is safe for concurrent use.
type Aggregator struct {
	options  Options
	catalog  *gxml.Catalog
	counters counters
	memory   *memory
	limits   atomic.Pointer[gxml.Limits] // of each poll
	changed  chan struct{}
	// reconfigured tells Run that the list of sources is new.
	reconfigured chan struct{}

	// mu orders the polls' commits. Readers never take it.
	mu           sync.Mutex
	settings     Settings
	byLabel      map[string]*source // the data sources
	linked       map[string]*source // by label
	heldGrid     []*row.Batch       // its sums, while any linked source is holding
	backfilling  bool               // it is a Backfill's
	shortestStep int64
	unasked      int // sources whose first poll has not ended
	users        map[*model.Descriptor]int
	touched      []*part // since the last publish
	recorder     recorder
	grid         summaryHistory
	// outvotedAt is since when every source's clock has been far ahead of ours, or 0.
	outvotedAt int64

	// viewMu is held only to copy pointers. Changing these takes both locks.
	viewMu   sync.Mutex
	view     view
	sources  []*source
	groups   []*group // sorted by name
	troubles map[string][]model.Trouble
}

// New returns an aggregator that holds nothing yet. Run makes it poll.
func New(settings Settings, options Options) *Aggregator {
	a := &Aggregator{
		options: options, catalog: gxml.NewCatalog(gxml.Gmetad), memory: openMemory(options.MemoryFile, options.Log),
		linked: map[string]*source{}, users: map[*model.Descriptor]int{}, troubles: map[string][]model.Trouble{},
		changed: make(chan struct{}, 1), reconfigured: make(chan struct{}, 1),
	}
	a.recorder.to, a.recorder.settings = options.Recorder, &a.settings
	a.Configure(settings)
	return a
}

// Configure applies new settings. Sources are matched by label and keep their
// state; what came from one that is gone leaves the grid, but not the history.
func (a *Aggregator) Configure(settings Settings) {
	a.mu.Lock()
	defer a.mu.Unlock()
	former := a.byLabel
	a.settings, a.byLabel = settings, map[string]*source{}
	a.limits.Store(new(settings.pollLimits()))
	a.shortestStep, a.unasked = gridStep, 0
	var sources []*source
	for _, wanted := range settings.Sources {
		s := former[wanted.Label]
		if delete(former, wanted.Label); s == nil {
			s = a.newSource(wanted.Label)
		}
		s.amend(func(status *model.Source) { status.Step, status.Addresses = wanted.Step, wanted.Addresses })
		sources, a.byLabel[wanted.Label] = append(sources, s), s
		a.shortestStep, a.unasked = min(a.shortestStep, wanted.Step), a.unasked+oneIf(s.status.Since == 0)
	}
	for _, s := range a.sources {
		if s.status.Linked != "" {
			sources, a.unasked = append(sources, s), a.unasked+oneIf(s.status.Since == 0)
		}
	}
	for _, s := range former {
		s.removed = true
		a.dropParts(s, func(*part) bool { return true })
		a.releaseFootprint(s)
	}
	a.recorder.commit()
	a.viewMu.Lock()
	a.sources = sources
	a.viewMu.Unlock()
	a.publish(sources...)
	signal(a.reconfigured)
}

func (a *Aggregator) newSource(label string) *source {
	return &source{
		scanner: gxml.NewScanner(a.catalog, gxml.Limits{}), status: &model.Source{Label: label, PolledBeforeStart: a.memory.lastAnswer(label)},
		footprint: footprint{claim: a.options.Budget.LastingClaim()},
	}
}

// Ingest reads one document as a poll of the labelled source at the given time.
// It serves replays, and must not be used together with Run.
func (a *Aggregator) Ingest(label string, xml io.Reader, now int64) error {
	s := a.byLabel[label]
	if s == nil {
		return fmt.Errorf("no data source is labelled %q", label)
	}
	claim := a.options.Budget.Claim()
	defer claim.Release()
	s.scanner.Limits = *a.limits.Load()
	s.scanner.Limits.Reserve = claim.Resize
	document, err := s.scanner.Scan(xml, now)
	return a.commit(s, poll{document: document, err: err, time: now, uptime: now})
}

// Asked reports whether every source's first poll has ended.
func (a *Aggregator) Asked() bool {
	return !slices.ContainsFunc(a.Grid().Sources, func(s model.Source) bool { return s.Since == 0 })
}

// Changed receives a value when there is a new snapshot. It serves one reader.
func (a *Aggregator) Changed() <-chan struct{} { return a.changed }

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
