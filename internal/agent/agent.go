// Package agent is gmond: it sends this machine's metrics, hears the cluster's,
// and serves them as XML. It wires together its subpackages: channel (sockets),
// cluster (state), schedule (collecting and sending) and sflow.
package agent

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent/cluster"
	"github.com/ganglion/ganglion/internal/agent/schedule"
	"github.com/ganglion/ganglion/internal/agent/sflow"
	"github.com/ganglion/ganglion/internal/model"
)

// Agent is a running gmond. Its methods must not be called concurrently.
type Agent struct {
	log       *slog.Logger
	moreStats func() []model.Stat
	started   time.Time
	table     *cluster.Table
	sflow     sflow.Decoder
	counters  counters

	// transmitter is what receivers need of the sending side, which a reload replaces.
	transmitter atomic.Pointer[transmitter]
	links       atomic.Pointer[links] // nil without any
	unnamed     chan struct{}
	modules     []module
	listeners   []*listener
	lookups     *task
	routine     *task // all that starts again at a reload
}

// Start opens the channels and starts work. It waits for neither DNS nor a route,
// except to open a listener. The gstatus module reports moreStats with the agent's own.
func Start(settings *conf.Gmond, log *slog.Logger, moreStats func() []model.Stat) (*Agent, error) {
	a := &Agent{log: log, moreStats: moreStats, started: time.Now(), unnamed: make(chan struct{}, 1)}
	modules, err := a.load(settings)
	if err != nil {
		return nil, err
	}
	a.table = cluster.New(settings, stockMetrics())
	a.sflow.NameOf = a.table.NameOf
	a.lookups = newTask()
	a.lookups.run(a.lookUpNames)
	if err := a.listen(settings, true); err != nil {
		a.Stop()
		return nil, err
	}
	a.begin(settings, modules)
	return a, nil
}

// Reload applies new settings and keeps the cluster's state, and the listeners
// whose settings are the same. If it fails, nothing has changed.
func (a *Agent) Reload(settings *conf.Gmond) error {
	modules, err := a.load(settings)
	if err != nil {
		return err
	}
	a.routine.stop()
	a.table.Configure(settings)
	_ = a.listen(settings, false) // It retries what it cannot open.
	a.begin(settings, modules)
	return nil
}

func (a *Agent) begin(settings *conf.Gmond, modules []module) {
	a.link(settings)
	if sends := len(settings.SendChannels)+len(settings.Links) > 0; len(a.listeners) == 0 && !sends {
		a.log.Warn("the configuration has no channel, so gmond has nothing to do; gmond -t prints one that has")
	} else if !sends && len(settings.Groups) > 0 && !settings.Mute {
		a.log.Warn("the configuration has no udp_send_channel, so nobody hears this machine's metrics, not even this gmond; add one, or set mute = yes")
	}
	a.replaceModules(modules)
	a.routine = newTask()
	a.startSending(settings)
	a.routine.run(func(ctx context.Context) { a.sweep(ctx, settings.CleanupThreshold) })
}

// Stop closes the channels and the modules.
func (a *Agent) Stop() {
	a.unlink()
	if a.routine != nil {
		a.routine.stop()
	}
	for _, l := range a.listeners {
		l.stop()
	}
	a.lookups.stop()
	a.replaceModules(nil)
}

// now is Unix time as it would be had nobody set the clock since the start.
func (a *Agent) now() int64 { return a.started.Add(time.Since(a.started)).Unix() }

func (a *Agent) sweep(ctx context.Context, period time.Duration) {
	ticker := time.NewTicker(max(period, time.Second))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			a.table.Sweep(a.now())
			a.sweepOwn()
		}
	}
}

// task is goroutines that end together.
type task struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newTask() *task {
	t := &task{}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

func (t *task) run(f func(context.Context)) { t.running.Go(func() { f(t.ctx) }) }

func (t *task) stop() {
	t.cancel()
	t.running.Wait()
}

func (a *Agent) scheduled() (modules []*schedule.Module) {
	for _, m := range a.modules {
		modules = append(modules, m.Module)
	}
	return modules
}
