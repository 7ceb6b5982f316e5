package inventory

import (
	"context"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// Relist asks the store afresh, after history has been deleted or moved. The units and
// titles that are remembered of renamed hosts go to their new names.
func (inv *Inventory) Relist(ctx context.Context, renames ...health.Rename) error {
	return inv.inTurn(ctx, func() {
		now := time.Now()
		for _, rename := range renames {
			inv.move(rename.From, rename.To)
		}
		inv.observe(inv.options.Grid(), now)
		for _, c := range inv.clusters {
			for _, h := range c.hosts {
				if h.departed != nil {
					h.listBy(now)
				}
			}
			inv.changed(c)
		}
		inv.surveyAt = now
		inv.list(ctx, now)
		inv.publish()
		inv.save()
	})
}

func (inv *Inventory) move(from, to health.HostName) {
	old, c, key := inv.cluster(from.Cluster).hosts[inv.hostKey(from.Host)], inv.cluster(to.Cluster), inv.hostKey(to.Host)
	if old == nil {
		return
	}
	if c.hosts[key] == nil {
		c.hosts[key] = &host{name: to.Host, heard: old.heard}
	}
	h := c.hosts[key]
	gained := slices.DeleteFunc(slices.Clone(old.known.all()), func(d *model.Descriptor) bool {
		return slices.ContainsFunc(h.known.all(), func(own *model.Descriptor) bool { return own.Name == d.Name })
	})
	inv.assign(c, h, slices.Concat(h.known.all(), gained), slices.Concat(h.departed.all(), gained))
}

// inTurn has Run do a job, and waits for it.
func (inv *Inventory) inTurn(ctx context.Context, job func()) error {
	done := make(chan struct{})
	select {
	case inv.jobs <- func() { job(); close(done) }:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
