package upkeep

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/history"
)

// carryOut makes changes to hosts. Once they are written down, it goes on even if the operator leaves.
func (k *Keeper) carryOut(call *control.Call, changes []change, record string) error {
	if err := k.finish(call.Progress); err != nil {
		return fmt.Errorf("an earlier change to hosts is not finished: %w", err)
	}
	for i := range changes {
		changes[i].Time = time.Now().Unix()
	}
	if err := k.ledger.save(k.ledger.Done, changes); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	call.Changed("%s", record)
	if err := k.finish(call.Progress); err != nil {
		return fmt.Errorf("%w; then run the command again, and it goes on where it stopped", err)
	}
	return nil
}

// finish makes the changes that the ledger has as begun.
func (k *Keeper) finish(progress func(string, ...any)) error {
	changes := k.ledger.Begun
	if len(changes) == 0 {
		return nil
	}
	err := k.retire(changes)
	if err == nil {
		err = k.changeHistory(k.lifetime, changes, progress)
	}
	if err == nil {
		err = k.ledger.complete()
	}
	k.publishRenames()
	k.noteOutcome(err)
	return err
}

// retire ends the old names in health, and with that their alerts.
func (k *Keeper) retire(changes []change) error {
	cluster := changes[0].From.Cluster
	spellings := map[string][]string{}
	for _, name := range k.expected(cluster) {
		spellings[k.key(name)] = append(spellings[k.key(name)], name)
	}
	gone := map[string]bool{}
	for _, c := range changes {
		gone[k.key(c.From.Host)] = true
		for _, name := range spellings[k.key(c.From.Host)] {
			k.Tracker.Retire(health.Retirement{Cluster: cluster, Host: name})
		}
		if spellings[k.key(c.From.Host)] == nil { // Health may not have judged since the start.
			k.Tracker.Retire(health.Retirement{Cluster: cluster, Host: c.From.Host})
		}
		k.Aggregator.MoveHost(cluster, c.From.Host, c.To.Cluster, c.To.Host)
		if !c.forgets() {
			if err := k.CarrySilences(c.Rename); err != nil {
				k.Log.Warn("cannot extend a silence to a host's new name", "host", c.To.Host, "error", err)
			}
		}
	}
	k.Unlink(func(of, host string) bool { return of == cluster && gone[k.key(host)] })
	return k.Tracker.Sync()
}

func (k *Keeper) changeHistory(ctx context.Context, changes []change, progress func(string, ...any)) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.forgets() && !c.Delete })
	if len(changes) == 0 {
		return nil
	}
	defer k.disk.remeasure()
	k.settle(ctx, progress)
	byKey := map[history.Key]change{}
	for _, c := range changes {
		byKey[history.Key{Cluster: c.From.Cluster, Host: k.key(c.From.Host)}] = c
		if err := k.changeFiles(ctx, c); err != nil {
			return err
		}
	}
	err := k.rewrite(ctx, history.Edit{Host: func(key history.Key) (history.Key, bool) {
		c, changed := byKey[key]
		if !changed {
			return key, true
		}
		return history.Key{Cluster: c.To.Cluster, Host: k.key(c.To.Host)}, !c.Delete
	}}, progress)
	if err != nil {
		return err
	}
	var renames []health.Rename
	for _, c := range changes {
		if !c.forgets() {
			renames = append(renames, c.Rename)
		}
	}
	return k.Inventory.Relist(ctx, renames...)
}

func (k *Keeper) changeFiles(ctx context.Context, c change) error {
	files, err := k.rrdFiles(c.From.Cluster, c.From.Host)
	switch {
	case err != nil || len(files) == 0:
		return err
	case c.Delete:
		return k.Tree.Remove(files)
	}
	return k.Tree.Move(ctx, c.From.Cluster, c.From.Host, c.To.Cluster, c.To.Host)
}
