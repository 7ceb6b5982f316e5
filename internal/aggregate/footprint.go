package aggregate

import (
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// What keeping a poll takes besides the poll itself, with the collector's slack and
// the samples that wait to be packed, as measured on amd64.
const (
	hostCost   = 600
	seriesCost = 200
	nameCost   = 1200 // for each source: its template, its totals and their history
	// partCost is for a cluster, with its maps, its snapshots and its health.
	partCost = 4000
	// leftoverCost is for a metric that is no longer listed.
	leftoverCost = 100
	// The health log, the inventory and the outputs remember a host or cluster long
	// after it has left the grid. Its source pays for that, less as the days pass.
	traceCost = 3000
	traceLife = 86400
)

// footprint is the memory that one source's state takes.
type footprint struct {
	claim       *budget.Claim
	listed      int64 // bytes for what its last poll listed, and the traces until then
	descriptors []*model.Descriptor
	traces      float64 // bytes for what has left the grid
	tracedAt    int64
}

// remembered returns the bytes that the source's departed hosts and clusters still take.
func (f *footprint) remembered(uptime int64) int64 {
	f.traces *= math.Exp(-float64(max(uptime-f.tracedAt, 0)) / traceLife)
	f.tracedAt = uptime
	return int64(f.traces)
}

// makeRoom claims the memory to keep a document, at the cost of the source's leftovers if need be.
func (a *Aggregator) makeRoom(s *source, document *gxml.Document, uptime int64) error {
	held := &s.footprint
	same := slices.Equal(held.descriptors, document.Descriptors)
	if !same {
		a.countUsers(document.Descriptors, 1)
		a.countUsers(held.descriptors, -1)
	}
	listed := document.Memory + hostCost*int64(document.Hosts) + seriesCost*int64(document.Metrics)
	listed += partCost*int64(document.Clusters) + held.remembered(uptime)
	for _, d := range document.Descriptors {
		listed += nameCost + gxml.DescriptorCost(d)/int64(a.users[d])
	}
	if err := held.claim.Grow(max(listed-held.listed, 0)); err != nil {
		if err = held.claim.Resize(listed); err != nil {
			if !same {
				a.countUsers(held.descriptors, 1)
				a.countUsers(document.Descriptors, -1)
			}
			return err
		}
		a.dropLeftovers(s)
	}
	held.listed, held.descriptors = listed, document.Descriptors
	return nil
}

// countUsers keeps track of how many sources share the cost of each descriptor.
func (a *Aggregator) countUsers(descriptors []*model.Descriptor, change int) {
	for _, d := range descriptors {
		if a.users[d] += change; a.users[d] == 0 {
			delete(a.users, d)
		}
	}
}

// chargeLeftovers claims the memory of the hosts and metrics that the source no
// longer lists, or forgets them before their time.
func (a *Aggregator) chargeLeftovers(s *source) {
	bytes := s.footprint.listed
	for _, p := range s.parts {
		bytes += partCost * int64(oneIf(!p.listed))
		bytes += nameCost * int64(len(p.summary.Metrics)) * int64(oneIf(!p.listed))
		for _, h := range p.hosts {
			if p.listed && !h.faded && h.Lingering == 0 {
				continue
			}
			bytes += hostCost
			for _, metric := range h.Metrics[len(h.Metrics)-max(h.Lingering, len(h.Metrics)*oneIf(!p.listed)):] {
				bytes += leftoverCost + int64(len(metric.Value))
				if a.users[metric.Descriptor] == 0 {
					bytes += gxml.DescriptorCost(metric.Descriptor)
				}
			}
		}
	}
	if s.footprint.claim.Resize(bytes) != nil {
		a.dropLeftovers(s)
		_ = s.footprint.claim.Resize(s.footprint.listed) // It has that much already.
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (a *Aggregator) dropLeftovers(s *source) {
	a.options.Log.Warn("short of memory, so forgetting the hosts and metrics that a data source no longer lists", "source", s.status.Label)
	a.dropParts(s, func(p *part) bool { return !p.listed && !p.reachable })
	for _, p := range s.parts {
		a.dropHosts(p, func(h *host) bool { return h.faded })
		for _, h := range p.hosts {
			if h.Lingering > 0 {
				next := *h.Host
				next.Metrics, next.Lingering = slices.Clone(next.Metrics[:len(next.Metrics)-next.Lingering]), 0
				a.replace(h, &next)
			}
		}
		a.renewShare(p)
	}
}

func (a *Aggregator) releaseFootprint(s *source) {
	a.countUsers(s.footprint.descriptors, -1)
	s.footprint.claim.Release()
}
