// Package inventory knows the hosts and metrics that have history but are no
// longer reported, so that the frontend can find them without reading the store.
//
// The store says what exists. It holds no units or titles, so those are taken
// from the snapshots and remembered in a file. One goroutine does all of this,
// apart from polling and at a pace that keeps its share of a processor small.
package inventory

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"weak"

	"github.com/ganglion/ganglion/internal/model"
)

// Options are fixed for an inventory's life.
type Options struct {
	Path         string // of the file
	Grid         func() *model.Grid
	History      model.History
	FoldHostCase bool  // the store spells hosts in lower case
	MaxBytes     int64 // of the lists of metrics; 0 is DefaultMaxBytes
	Log          *slog.Logger
}

// Inventory is Run by one goroutine, and then closed. Any may call Extend, Troubles and Relist.
type Inventory struct {
	options  Options
	clusters map[string]*cluster
	lists    lists
	unsaved  bool
	jobs     chan func() // for Run to do
	surveyAt time.Time
	// idleUntil spares going through every host each second. No host is due sooner than listSoon from a poll.
	idleUntil time.Time
	children  int // of the grid, when it was last observed

	stored      atomic.Pointer[[]*model.StoredCluster]
	full, stuck atomic.Pointer[model.Trouble]
}

type cluster struct {
	hosts    map[string]*host // by hostKey
	observed weak.Pointer[model.Cluster]
	live     bool
	stored   *model.StoredCluster // nil if it must be made again
}

type host struct {
	name  string
	live  bool
	heard int64 // 0 while it is up
	// reported identifies the descriptors that it last listed, so that a poll which changes none costs little.
	reported uint64
	known    *list // everything
	departed *list // what it does not report now
	listAt   time.Time
}

// Open reads what an earlier run remembered.
func Open(options Options) *Inventory {
	inv := &Inventory{options: options, clusters: map[string]*cluster{}, lists: newLists(), jobs: make(chan func())}
	inv.load()
	inv.publish()
	return inv
}

// Extend returns a snapshot with its Stored set.
func (inv *Inventory) Extend(grid *model.Grid) *model.Grid {
	extended := *grid
	extended.Stored = *inv.stored.Load()
	return &extended
}

// Run keeps the inventory current until ctx ends.
func (inv *Inventory) Run(ctx context.Context) {
	listing, observing, saving := pace{rest: 10}, pace{rest: 400}, pace{rest: 100}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		listing.run(func() { inv.list(ctx, time.Now()) })
		observing.run(func() { inv.observe(inv.options.Grid(), time.Now()); inv.publish() })
		saving.run(inv.save)
		select {
		case <-ctx.Done():
			return
		case job := <-inv.jobs:
			job()
			inv.idleUntil = time.Time{}
		case <-tick.C:
		}
	}
}

// pace makes a job rest for a multiple of the time that it took, up to a minute.
type pace struct {
	rest time.Duration
	next time.Time
}

func (p *pace) run(job func()) {
	if began := time.Now(); began.After(p.next) {
		job()
		p.next = time.Now().Add(min(p.rest*time.Since(began), time.Minute))
	}
}

// Close remembers the last poll. A failure costs only units, so it is logged and not returned.
func (inv *Inventory) Close() error {
	inv.observe(inv.options.Grid(), time.Now())
	inv.save()
	return nil
}

// Stats says how much is held.
func (inv *Inventory) Stats() []model.Stat {
	return []model.Stat{{Name: "inventory_bytes", Help: "Memory that lists the metrics which have history.", Units: "bytes", Value: float64(inv.lists.bytes.Load())}}
}

// Troubles says if some history cannot be found, or would lose its units.
func (inv *Inventory) Troubles() (troubles []model.Trouble) {
	for _, trouble := range []*model.Trouble{inv.full.Load(), inv.stuck.Load()} {
		if trouble != nil {
			troubles = append(troubles, *trouble)
		}
	}
	return troubles
}

func (inv *Inventory) raise(trouble *atomic.Pointer[model.Trouble], message string) {
	if trouble.CompareAndSwap(nil, &model.Trouble{Part: "inventory", Message: message, Since: time.Now().Unix()}) {
		inv.options.Log.Warn(message)
	}
}

func (inv *Inventory) hostKey(name string) string {
	if inv.options.FoldHostCase {
		return strings.ToLower(name)
	}
	return name
}

func (inv *Inventory) cluster(name string) *cluster {
	if inv.clusters[name] == nil {
		inv.clusters[name] = &cluster{hosts: map[string]*host{}}
	}
	return inv.clusters[name]
}

func (inv *Inventory) changed(c *cluster) { c.stored, inv.unsaved = nil, true }

// observe takes in the clusters that have been polled since the last time.
func (inv *Inventory) observe(grid *model.Grid, now time.Time) {
	for name, c := range inv.clusters {
		if c.live && grid.Cluster(name) == nil {
			inv.observeCluster(c, &model.Cluster{}, now)
			c.live = false
		}
	}
	if len(grid.Grids) > inv.children { // One may be a cluster that another gmetad has begun to write to the store.
		inv.surveyAt = now
	}
	inv.children = len(grid.Grids)
	for _, polled := range grid.Clusters {
		if c := inv.cluster(polled.Name); c.observed.Value() != polled {
			inv.observeCluster(c, polled, now)
		}
	}
}

func (inv *Inventory) observeCluster(c *cluster, polled *model.Cluster, now time.Time) {
	c.observed, c.live = weak.Make(polled), true
	for _, reported := range polled.Hosts {
		key := inv.hostKey(reported.Name)
		if c.hosts[key] == nil {
			c.hosts[key] = &host{listAt: now.Add(listWholeEvery)}
		}
		inv.observeHost(c, c.hosts[key], reported, now)
	}
	for _, h := range c.hosts {
		if h.live && polled.Host(h.name) == nil {
			h.live, h.reported = false, 0
			inv.assign(c, h, h.known.all(), h.known.all())
			h.listBy(now.Add(listSoon))
		}
	}
}

func (inv *Inventory) observeHost(c *cluster, h *host, reported *model.Host, now time.Time) {
	var heard int64
	if !reported.Up {
		heard = reported.Heard
	}
	// A poll reckons Heard afresh, so it may be a second off each time.
	if !h.live || h.name != reported.Name || (heard == 0) != (h.heard == 0) {
		inv.changed(c)
	}
	var identity uint64
	for _, metric := range reported.Metrics {
		identity += inv.lists.hash(metric.Descriptor)
	}
	same := h.live && h.reported == identity
	if h.name, h.live, h.heard, h.reported = reported.Name, true, heard, identity; same {
		return
	}

	gone := make(map[string]*model.Descriptor, len(h.known.all()))
	for _, descriptor := range h.known.all() {
		gone[descriptor.Name] = descriptor
	}
	var current []*model.Descriptor
	for _, metric := range reported.Metrics {
		earlier := gone[metric.Name]
		if delete(gone, metric.Name); earlier != nil && (metric.Provisional || !metric.Numeric()) {
			current = append(current, earlier) // It describes the history better.
		} else if metric.Numeric() {
			current = append(current, metric.Descriptor)
		}
	}
	departed := slices.Collect(maps.Values(gone))
	if len(departed) > len(h.departed.all()) {
		h.listBy(now.Add(listSoon)) // Some may never have had history.
	}
	inv.assign(c, h, append(current, departed...), departed)
}

// assign gives a host new lists. Past the limit it is left with none.
func (inv *Inventory) assign(c *cluster, h *host, known, departed []*model.Descriptor) {
	before := *h
	h.known, h.departed = inv.lists.take(known), inv.lists.take(departed)
	inv.lists.release(before.known, before.departed)
	if inv.lists.bytes.Load() > cmp.Or(inv.options.MaxBytes, DefaultMaxBytes) {
		inv.lists.release(h.known, h.departed)
		h.known, h.departed = nil, nil
		inv.raise(&inv.full, "There are too many different metrics to list, so search and Explore miss some that are no longer sent; remove those that nobody needs with gmetad --prune, and restart gmetad.")
	}
	if h.known != before.known || h.departed != before.departed || !h.live {
		inv.changed(c)
	}
}

func (inv *Inventory) publish() {
	var stored []*model.StoredCluster
	for _, name := range slices.Sorted(maps.Keys(inv.clusters)) {
		c := inv.clusters[name]
		if c.stored == nil {
			c.stored = c.describe(name)
		}
		if len(c.stored.Hosts) > 0 {
			stored = append(stored, c.stored)
		}
	}
	inv.stored.Store(&stored)
}
