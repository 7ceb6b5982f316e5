package inventory

import (
	"context"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// How often the store is asked, as operators delete files and copy them in.
const (
	surveyEvery       = 10 * time.Minute // for its clusters and hosts
	listDepartedEvery = time.Hour        // for the metrics of a host that has departed ones
	listWholeEvery    = 24 * time.Hour   // and of any other
	listSoon          = time.Minute      // after a change or a failure
	listAtATime       = 200 * time.Millisecond
	listTimeout       = time.Minute
)

func (h *host) listBy(latest time.Time) {
	if h.listAt.After(latest) {
		h.listAt = latest
	}
}

// list asks the store about some of what is due. A failure is the store's to report.
func (inv *Inventory) list(ctx context.Context, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	if !now.Before(inv.surveyAt) {
		if inv.surveyAt, inv.idleUntil = now.Add(surveyEvery), now; inv.survey(ctx) != nil {
			inv.surveyAt = now.Add(listSoon)
		}
	}
	if now.Before(inv.idleUntil) {
		return
	}
	began, soonest := time.Now(), now.Add(listSoon)
	for name, c := range inv.clusters {
		for _, h := range c.hosts {
			if now.Before(h.listAt) {
				if h.listAt.Before(soonest) {
					soonest = h.listAt
				}
				continue
			}
			if inv.listHost(ctx, name, h, now) != nil {
				h.listAt = now.Add(listSoon)
			}
			if time.Since(began) > listAtATime {
				return
			}
		}
	}
	inv.idleUntil = soonest
}

// survey adds the hosts that the store has, and drops the retired ones that it lacks.
func (inv *Inventory) survey(ctx context.Context) error {
	names, err := inv.options.History.Stored(ctx, "", "")
	if err != nil {
		return err
	}
	found := map[*host]bool{}
	for _, name := range names {
		hosts, err := inv.options.History.Stored(ctx, name, "")
		if err != nil {
			return err
		}
		for _, hostName := range hosts {
			c, hostName := inv.cluster(gxml.Ungarbled(name)), gxml.Ungarbled(hostName)
			key := inv.hostKey(hostName)
			if c.hosts[key] == nil {
				c.hosts[key] = &host{name: hostName}
				inv.changed(c)
			}
			found[c.hosts[key]] = true
		}
	}
	for name, c := range inv.clusters {
		for key, h := range c.hosts {
			if !h.live && !found[h] {
				inv.assign(c, h, nil, nil)
				delete(c.hosts, key)
			}
		}
		if len(c.hosts) == 0 {
			delete(inv.clusters, name)
		}
	}
	return nil
}

// listHost makes a host's departed metrics those that the store has and it does not report.
func (inv *Inventory) listHost(ctx context.Context, clusterName string, h *host, now time.Time) error {
	names, err := inv.options.History.Stored(ctx, clusterName, h.name)
	if err != nil {
		return err
	}
	remembered, taken := map[string]*model.Descriptor{}, map[string]bool{}
	for _, descriptor := range h.departed.all() {
		remembered[descriptor.Name] = descriptor
	}
	reported := slices.DeleteFunc(slices.Clone(h.known.all()), func(d *model.Descriptor) bool { return remembered[d.Name] != nil })
	for _, descriptor := range reported {
		taken[descriptor.Name] = true
	}
	var departed []*model.Descriptor
	for _, name := range names {
		if name = gxml.Ungarbled(name); taken[name] {
			continue
		}
		if taken[name] = true; remembered[name] != nil {
			departed = append(departed, remembered[name])
		} else {
			departed = append(departed, inv.lists.named(name))
		}
	}
	if h.listAt = now.Add(listWholeEvery); len(departed) > 0 {
		h.listAt = now.Add(listDepartedEvery)
	}
	inv.assign(inv.clusters[clusterName], h, append(reported, departed...), departed)
	return nil
}
