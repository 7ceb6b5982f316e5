package gmetad

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

// parents is the links that this gmetad makes to others.
type parents struct {
	mu      sync.Mutex
	running []parent
}

type parent struct {
	*link.Sender
	stop func()
}

// linkParents makes the running links those of the settings. One that stays keeps its backlog.
func (s *Server) linkParents(settings *conf.Gmetad) {
	p, clock := &s.parents, link.Clock{Started: s.started}
	p.mu.Lock()
	defer p.mu.Unlock()
	hostname, _ := os.Hostname()
	unwanted := p.running
	p.running = nil
	for _, l := range settings.Links.Parents {
		wanted := link.Settings{
			Server: l.Server, Token: outbound.Secret{File: l.TokenFile, Setting: "link_parent"}, CAFile: l.CAFile,
			Role: link.Child, Name: cmp.Or(hostname, "gmetad"), BacklogBytes: l.BacklogBytes,
		}
		if i := slices.IndexFunc(unwanted, func(p parent) bool { return p.Settings() == wanted }); i >= 0 {
			p.running, unwanted = append(p.running, unwanted[i]), slices.Delete(unwanted, i, i+1)
			continue
		}
		sender := link.NewSender(wanted, clock, func(int64) link.State { return gridState(s.aggregator.Grid(), time.Now().Unix(), clock.Skew()) }, s.log)
		ctx, cancel := context.WithCancel(s.ctx)
		p.running = append(p.running, parent{sender, cancel})
		s.running.Go(func() {
			// A grid that is still finding its sources would pass for a smaller one.
			for !s.aggregator.Asked() {
				if !outbound.Pause(ctx, 100*time.Millisecond) {
					return
				}
			}
			sender.Run(ctx)
		})
	}
	for _, old := range unwanted {
		old.stop()
	}
}

// tell passes on the facts of grid systems, which a parent with "scalable off" judges for itself.
func (p *parents) tell() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, running := range p.running {
		running.Tell()
	}
}

func (p *parents) Stats() []model.Stat {
	p.mu.Lock()
	defer p.mu.Unlock()
	var bytes, dropped float64
	for _, running := range p.running {
		status := running.Status()
		bytes, dropped = bytes+float64(status.BacklogBytes), dropped+float64(status.Dropped)
	}
	return []model.Stat{
		{Name: "parent_backlog_bytes", Help: "Memory that link_backlog_mb bounds.", Units: "bytes", Value: bytes},
		{Name: "parent_backlog_dropped", Help: "Samplings that left the backlog before a parent had them.", Counter: true, Value: dropped},
	}
}

func (p *parents) Troubles() (troubles []model.Trouble) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, running := range p.running {
		if trouble := running.Status().Trouble; trouble != nil {
			troubles = append(troubles, *trouble)
		}
	}
	return troubles
}

// gridState is what the XML port would tell a parent. skew is how far the machine's clock is ahead of the link's.
func gridState(grid *model.Grid, now, skew int64) link.State {
	silent := func(origin model.Origin) int64 {
		if origin.Reachable || origin.Polled == 0 {
			return 0
		}
		return max(now-origin.Polled, 1)
	}
	parts := []link.Part{{Name: grid.Name, URL: grid.Authority, IsGrid: true}}
	for _, c := range grid.Clusters {
		part := link.Part{Name: c.Name, Owner: c.Owner, LatLong: c.LatLong, URL: c.URL, LocalTime: c.LocalTime, Step: c.Step, Silent: silent(c.Origin)}
		if part.Summary.Awaited = c.Summary.Awaited; len(c.Hosts) == 0 {
			part.Summary = c.Summary
		}
		parts = append(parts, part)
	}
	for _, g := range grid.Grids {
		parts = append(parts, link.Part{Name: g.Name, URL: g.Authority, IsGrid: true, LocalTime: g.LocalTime, Step: g.Step, Silent: silent(g.Origin), Summary: g.Summary})
	}
	return link.State{Parts: parts, Hosts: func(yield func(string, *model.Host) bool) {
		var moved model.Host
		for _, cluster := range grid.Clusters {
			for _, host := range cluster.Hosts {
				sent := host
				if skew != 0 {
					metrics := slices.Clone(host.Metrics)
					moved, sent = *host, &moved
					moved.Heard, moved.Metrics = host.Heard-skew, metrics
					for i := range metrics {
						metrics[i].Updated -= skew
					}
				}
				if !yield(cluster.Name, sent) {
					return
				}
			}
		}
	}}
}
