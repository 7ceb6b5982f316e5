package upkeep

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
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
		k.awaitJudgement()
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

// awaitJudgement lets a retirement take effect. Otherwise a crash would bring the old names' alerts
// back, and gmetad would record its own series under them once more after history was rewritten.
func (k *Keeper) awaitJudgement() {
	ctx, cancel := context.WithTimeout(k.lifetime, time.Minute) // The clock may be put back.
	defer cancel()
	k.SettleAlerts(ctx, time.Now().Unix())
}

// followHost returns where one of gmetad's own series goes, if its labels name a host that has a new name or cluster.
func (k *Keeper) followHost(changes map[history.Key]change, cluster, name string) (toCluster, toName string) {
	base, labels := model.SplitLabels(name)
	for i, label := range labels {
		if label.Name != export.HostNameLabel {
			continue
		}
		if c, changed := changes[history.Key{Cluster: cluster, Host: k.key(label.Value)}]; changed && !c.forgets() {
			labels[i].Value = k.key(c.To.Host)
			return c.To.Cluster, model.JoinLabels(base, labels)
		}
	}
	return cluster, name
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
	own := func(cluster, name string) (string, string) { return k.followHost(byKey, cluster, name) }
	err := k.rewrite(ctx, history.Edit{Own: own, Host: func(key history.Key) (history.Key, bool) {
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
