// Package cluster holds what a gmond has heard: its cluster's hosts and their
// latest values. It reads no clock and opens no socket. Callers pass the time,
// in Unix seconds that never step, and do whatever an Outcome asks for.
//
// A Table is safe for concurrent use. A value or a repeated description of a
// known metric allocates nothing, and no lock is held while XML is written out.
package cluster

import (
	"bytes"
	"net/netip"
	"sync"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/xdrproto"
)

// Refusal is why a packet was not stored.
type Refusal uint8

// The refusals.
const (
	NotRefused Refusal = iota
	Nameless           // no metric name, or a spoof that is not "ip:name"
	TooManyHosts
	TooManyHostMetrics
	TooManySeries
	TooMuchMemory
)

// Outcome is what a packet leaves for the caller to do.
type Outcome struct {
	Refused Refusal
	// Host is the name of the packet's host, unless it was refused.
	Host string
	// Undescribed means that the metric's metadata should be requested.
	Undescribed bool
	// Unnamed means that NextUnnamed has an address to look up.
	Unnamed bool
	// Collision means that another machine reports under the same address.
	Collision bool
	// Namesake is the address of another machine that reports under the same name.
	Namesake string
	// Address is the host's own, if there is a Namesake.
	Address string
}

// Size is how much a table holds.
type Size struct{ Hosts, Series, Bytes int }

// Table is the state of one cluster.
type Table struct {
	stock map[string]*xdrproto.Metric

	mu        sync.Mutex
	settings  *conf.Gmond
	catalog   *gxml.Catalog
	hosts     map[string]*host // by key, and by address for a gmond that overrides its name
	hostCount int
	byAddress map[string]*host // the first at each address
	byName    map[string]*host // the latest to be heard under each name, in lower case
	// order is only appended to or replaced, so a dump can keep it without the lock.
	order         []*host
	unnamed       []*host
	shapes        map[string]*shape // by wire
	lastDescribed map[string]*shape // by name: the latest that a sender really sent
	series        int
	bytes         int

	heartbeatAsked uint32
	key, scratch   []byte
	pairs          []xdrproto.Pair
}

// New returns an empty table. It falls back on the stock descriptions for values
// that come without one.
func New(settings *conf.Gmond, stock []*xdrproto.Metric) *Table {
	t := &Table{
		stock: map[string]*xdrproto.Metric{}, hosts: map[string]*host{}, byName: map[string]*host{}, byAddress: map[string]*host{},
		shapes: map[string]*shape{}, lastDescribed: map[string]*shape{},
	}
	for _, metric := range stock {
		t.stock[metric.Name] = metric
	}
	t.Configure(settings)
	return t
}

// Configure changes the settings and keeps the state, even if that is past a new limit.
func (t *Table) Configure(settings *conf.Gmond) {
	t.mu.Lock()
	defer t.mu.Unlock()
	previous := t.settings
	t.settings = settings
	if previous != nil && previous.AllowExtraData == settings.AllowExtraData {
		return
	}
	dialect := gxml.GmondBare
	if settings.AllowExtraData {
		dialect = gxml.Gmond
	}
	t.catalog = gxml.NewCatalog(dialect)
	for _, s := range t.shapes {
		s.Descriptor = t.catalog.Describe(*s.Descriptor)
	}
}

// Size returns how much is held. Bytes is the estimate that max_state_mb bounds.
func (t *Table) Size() Size {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Size{t.hostCount, t.series, t.bytes}
}

// Accept stores a metadata or value packet. It keeps no reference to the packet.
func (t *Table) Accept(p *xdrproto.Packet, source netip.Addr, now int64) Outcome {
	if len(p.Name) == 0 {
		return Outcome{Refused: Nameless}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	clock := uint32(now)
	h, refusal := t.hostOf(p, source, clock)
	if h == nil {
		return Outcome{Refused: refusal}
	}
	outcome := Outcome{Host: h.name, Unnamed: t.queueLookup(h, clock)}
	if h.heard != clock {
		if other := t.sharesName(h); other != nil && due(&h.clashLogged, clock, clashPeriod) {
			outcome.Namesake, outcome.Address = other.ip, h.ip
		}
	}
	h.heard = clock
	switch {
	case isNamed(p, "heartbeat"):
		if started := startTime(p); started != 0 {
			outcome.Collision = h.beat(p, started) && due(&h.clashLogged, clock, clashPeriod)
			t.introduce(h, p, source)
		}
		outcome.Undescribed = t.wantsGreeting(h, p, clock)
	case isNamed(p, "location"):
		outcome.Refused = t.locate(h, p)
	case p.Kind == xdrproto.KindMetadata:
		outcome.Refused = t.describe(h, p, clock)
	default:
		outcome.Undescribed, outcome.Refused = t.update(h, p, clock)
	}
	return outcome
}

func isNamed(p *xdrproto.Packet, name string) bool {
	return len(p.Name) == len(name) && bytes.EqualFold(p.Name, []byte(name))
}

// due reports whether period has passed since *last, and if so starts it again.
func due(last *uint32, now, period uint32) bool {
	if now < *last+period {
		return false
	}
	*last = now
	return true
}

// reserve counts bytes against max_state_mb, unless they do not fit.
func (t *Table) reserve(bytes int) bool {
	if bytes > 0 && !t.fits(bytes) {
		return false
	}
	t.bytes += bytes
	return true
}

func (t *Table) fits(bytes int) bool { return int64(t.bytes+bytes) <= t.settings.MaxStateBytes }
