// Package upkeep does a site's routine jobs within the running gmetad: forgetting, renaming
// and moving hosts, pruning idle series, sending a backup, and watching the disk.
//
// One job runs at a time. A change to hosts is written down before it begins, and every
// step can be repeated, so one that a crash cut short is finished at the next start.
package upkeep

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/aggregate"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/inventory"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/rrdtree"
)

// Options are the parts of gmetad that the jobs work on.
type Options struct {
	StateDir     string
	FoldHostCase bool
	// OtherDirs returns the RRD tree, or "", and the directory of views and events.
	OtherDirs func() (rrds, web string)

	History *history.Store
	Tree    *rrdtree.Tree // nil if gmetad writes no RRD files
	// SettleRRDs puts all that has been recorded into the files, for good.
	SettleRRDs func(context.Context) error
	Aggregator *aggregate.Aggregator
	Tracker    *timeline.Tracker
	Inventory  *inventory.Inventory
	// Unlink stops the link from listing hosts that are down.
	Unlink func(matches func(cluster, host string) bool)
	// CarrySilences extends an old name's silences to the new.
	CarrySilences func(health.Rename) error
	// SettleAlerts waits until the alerts have followed a judgement from after a second, for good.
	SettleAlerts func(ctx context.Context, after int64)
	Log          *slog.Logger
}

// Keeper runs the jobs.
type Keeper struct {
	Options
	turn     chan struct{} // full while a job runs; it guards the ledger
	lifetime context.Context
	ledger   ledger
	stuck    atomic.Pointer[model.Trouble]
	disk     diskWatch
}

// Open reads the record of earlier jobs, and registers the commands. Jobs end with ctx.
func Open(ctx context.Context, options Options, commands *control.Server) *Keeper {
	k := &Keeper{Options: options, turn: make(chan struct{}, 1), lifetime: ctx}
	k.disk.stale = make(chan struct{}, 1)
	k.ledger.load(options.StateDir)
	k.publishRenames()
	k.noteOutcome(k.ledger.unreadable)
	control.Handle(commands, "forget", inTurn(k, k.forget))
	control.Handle(commands, "rename", inTurn(k, k.rename))
	control.Handle(commands, "move", inTurn(k, k.move))
	control.Handle(commands, "prune", inTurn(k, k.prune))
	control.Handle(commands, "backup", inTurn(k, k.backUp))
	return k
}

// Run finishes what an earlier run began, and watches the disk until the keeper's context ends.
func (k *Keeper) Run() {
	k.turn <- struct{}{}
	k.removeSnapshot()
	_ = k.finish(func(string, ...any) {}) // A failure is a trouble.
	<-k.turn
	k.watchDisk(k.lifetime)
}

func inTurn[Args any](k *Keeper, job func(context.Context, *control.Call, Args) error) func(context.Context, *control.Call, Args) error {
	return func(ctx context.Context, call *control.Call, args Args) error {
		for waiting := time.After(time.Second); ; {
			select {
			case k.turn <- struct{}{}:
				defer func() { <-k.turn }()
				return job(ctx, call, args)
			case <-waiting:
				call.Progress("Waiting for another job to finish.")
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// Stats has nothing, as the disk's figures have labels.
func (k *Keeper) Stats() []model.Stat { return nil }

// Troubles says if a change to hosts could not be finished.
func (k *Keeper) Troubles() []model.Trouble {
	if trouble := k.stuck.Load(); trouble != nil {
		return []model.Trouble{*trouble}
	}
	return nil
}

func (k *Keeper) noteOutcome(err error) {
	if err == nil || k.lifetime.Err() != nil {
		k.stuck.Store(nil)
		return
	}
	k.Log.Error("cannot finish changing hosts", "error", err)
	k.stuck.Store(&model.Trouble{Part: "routine jobs", Since: time.Now().Unix(),
		Message: "Hosts cannot be forgotten, renamed or moved (" + err.Error() + "). Mend that, and run the command again."})
}

// key is a host's name in history.
func (k *Keeper) key(host string) string {
	if k.FoldHostCase {
		return strings.ToLower(host)
	}
	return host
}

// stores lists the histories that are gmetad's to change.
func (k *Keeper) stores() []model.History {
	if k.Tree == nil {
		return []model.History{k.History}
	}
	return []model.History{k.History, k.Tree}
}

func (k *Keeper) rrdFiles(cluster, host string) ([]rrdtree.File, error) {
	if k.Tree == nil {
		return nil, nil
	}
	return k.Tree.Files(cluster, host)
}

// settle lets no job fail for a file that cannot be written: a full disk is a reason to prune,
// and the history store has the samples.
func (k *Keeper) settle(ctx context.Context, progress func(string, ...any)) {
	if err := k.SettleRRDs(ctx); err != nil && ctx.Err() == nil {
		progress("Some RRD files are behind: %v.", err)
	}
}

// rewrite edits the history store, with a line of progress every few seconds.
func (k *Keeper) rewrite(ctx context.Context, edit history.Edit, progress func(string, ...any)) error {
	said := time.Now()
	return k.History.Rewrite(ctx, edit, func(done, total int64) {
		if time.Since(said) > 5*time.Second {
			progress("Rewriting history: %s of %s.", Size(done), Size(total))
			said = time.Now()
		}
	})
}
