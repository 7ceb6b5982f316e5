package inventory

import (
	"context"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/model"
)

// Move gives a host's remembered units and titles to the name and cluster that its history has gone to.
func (inv *Inventory) Move(ctx context.Context, fromCluster, fromHost, toCluster, toHost string) error {
	return inv.inTurn(ctx, func() {
		old, to := inv.cluster(fromCluster).hosts[inv.hostKey(fromHost)], inv.cluster(toCluster)
		if old == nil {
			return
		}
		key := inv.hostKey(toHost)
		if to.hosts[key] == nil {
			to.hosts[key] = &host{name: toHost, heard: old.heard}
		}
		h := to.hosts[key]
		gained := slices.DeleteFunc(slices.Clone(old.known.all()), func(d *model.Descriptor) bool {
			return slices.ContainsFunc(h.known.all(), func(own *model.Descriptor) bool { return own.Name == d.Name })
		})
		inv.assign(to, h, slices.Concat(h.known.all(), gained), slices.Concat(h.departed.all(), gained))
	})
}

// Relist asks the store afresh, after history has been moved or deleted.
func (inv *Inventory) Relist(ctx context.Context) error {
	return inv.inTurn(ctx, func() {
		now := time.Now()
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
