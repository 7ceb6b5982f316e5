// Package gmetad puts the server together from its settings: the store, the
// aggregator, the health log, the exports, the ports and the frontend.
package gmetad

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/aggregate"
	"github.com/ganglion/ganglion/internal/aggregate/ports"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/notify"
	"github.com/ganglion/ganglion/internal/audit"
	"github.com/ganglion/ganglion/internal/backup"
	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/health/timeline"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/inventory"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/internal/rrdtree"
	"github.com/ganglion/ganglion/internal/source/hub"
	"github.com/ganglion/ganglion/internal/upkeep"
	"github.com/ganglion/ganglion/web"
)

// Reporter is a part of the daemon with figures or troubles to show.
type Reporter interface {
	Stats() []model.Stat
	Troubles() []model.Trouble
}

// Server is one gmetad. Open it, Start it, Reload it any number of times, and Close it.
type Server struct {
	log       *slog.Logger
	started   time.Time
	opened    time.Time
	wasReady  atomic.Bool
	memory    *budget.Budget
	reporters []Reporter
	settings  atomic.Pointer[conf.Gmetad]

	history    *history.Store
	rrds       *rrdtree.Follower // nil with write_rrds off
	tree       *rrdtree.Tree     // nil if there is then none to read
	importing  sync.Mutex
	aggregator *aggregate.Aggregator
	tracker    *timeline.Tracker
	alerts     *alert.Engine
	notifier   *notify.Notifier
	inventory  *inventory.Inventory
	queries    *query.Engine
	own        ownSeries
	hub        *hub.Hub // nil without link_listen
	parents    parents
	upkeep     *upkeep.Keeper
	ports      *ports.Server
	trust      trust
	commands   control.Server
	changes    *audit.Log
	exports    exports
	frontend   atomic.Pointer[web.Server]

	ctx       context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
	listening map[string]*listening // by service
	closers   []io.Closer           // in the order opened
}

// Open takes the RRD tree and the state directory, and recovers what an earlier
// run left in them. It opens no port.
func Open(settings *conf.Gmetad, log *slog.Logger, process ...Reporter) (*Server, error) {
	if err := backup.CheckWhole(settings.StateDir); err != nil {
		return nil, err
	}
	s := &Server{log: log, started: time.Now(), memory: newBudget(), reporters: process, listening: map[string]*listening{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.settings.Store(settings)
	s.changes = audit.New(settings.StateDir, log)
	for _, open := range []func(*conf.Gmetad) error{s.checkTree, s.openHistory, s.openTree, s.openHealth} {
		if err := open(settings); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	s.aggregator = aggregate.New(s.aggregation(settings), aggregate.Options{
		Recorder: s.history, DoubtClock: s.doubtClock, FoldHostCase: !settings.CaseSensitiveHostnames, Budget: s.memory, Log: log,
		MemoryFile: filepath.Join(settings.StateDir, "senders.json"),
	})
	s.reporters = slices.Insert(s.reporters, 0, Reporter(s.aggregator))
	s.openHub(settings)
	s.reporters = append(s.reporters, &s.parents)
	s.opened = time.Now()
	s.ports = &ports.Server{
		Grid: s.gridWithoutRetired, Status: s.Status, Machine: machineMetrics(log), Trusts: s.trusts, Memory: s.memory, Log: log,
		AllowedHosts: func() []string { return s.settings.Load().HTTP.AllowedHosts },
	}
	if err := s.openExports(settings); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.openInventory(settings)
	s.openQueries(settings)
	if err := s.openAlerts(settings); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.openNotifier(settings)
	s.openUpkeep(settings)
	return s, nil
}

// Start opens the ports and begins to poll.
func (s *Server) Start() error {
	if err := s.listen(s.settings.Load()); err != nil {
		return err
	}
	s.trust.changed = make(chan struct{}, 1)
	s.running.Go(s.awaitHosts())
	s.running.Go(s.poll)
	s.notifier.Configure(NotifySettings(s.settings.Load()))
	if s.hub != nil {
		s.running.Go(func() { s.hub.Run(s.ctx) })
	}
	s.linkParents(s.settings.Load())
	s.running.Go(s.watchHealth)
	s.running.Go(func() { s.alerts.Run(s.ctx) })
	s.running.Go(func() { s.inventory.Run(s.ctx) })
	s.running.Go(s.upkeep.Run)
	s.running.Go(s.resolveTrustedNames)
	s.serveCommands()
	return nil
}

// Reload applies new settings without losing state, or returns an error and
// changes nothing.
func (s *Server) Reload(settings *conf.Gmetad) error {
	if err := needsRestart(s.settings.Load(), settings); err != nil {
		return err
	}
	rules, err := LoadRules(settings)
	if err != nil {
		return err
	}
	if err := s.configureExports(settings, s.listen); err != nil {
		return err
	}
	s.settings.Store(settings)
	s.configureRRDs(settings)
	s.aggregator.Configure(s.aggregation(settings))
	s.linkParents(settings)
	s.trust.refresh()
	s.alerts.Configure(rules, NotifySettings(settings).Frontend)
	s.notifier.Configure(NotifySettings(settings))
	return nil
}

// Close stops polling and serving, and writes out what is pending.
func (s *Server) Close() (err error) {
	s.stop()
	s.running.Wait()
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// Replay takes a document as a poll of the labelled source at a past time, and
// judges the grid's health and alerts then. It must be called before Start, in time order.
func (s *Server) Replay(label string, xml io.Reader, at int64) error {
	err := s.aggregator.Ingest(label, xml, at)
	s.tracker.Observe(s.aggregator.Grid(), at)
	s.recordOwn(time.Unix(at, 0), nil)
	s.alerts.Evaluate(s.ctx, at)
	return err
}

// Status gathers every part's report on itself.
func (s *Server) Status() model.Status {
	status := model.Status{Started: s.started.Unix(), Ready: s.ready(), Stats: s.ports.Stats(), Disk: s.upkeep.DiskUse()}
	for _, reporter := range s.reporters {
		status.Stats = append(status.Stats, reporter.Stats()...)
		status.Troubles = append(status.Troubles, reporter.Troubles()...)
	}
	if frontend := s.frontend.Load(); frontend != nil {
		status.Stats = append(status.Stats, frontend.Stats()...)
	}
	status.Stats = slices.Concat(status.Stats, runtimeStats(), budgetStats(s.memory))
	return status
}
