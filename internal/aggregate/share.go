package aggregate

import (
	"slices"
	"strings"
	"sync"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

// share is a snapshot of a part. A poll renews its own part's alone, and they are
// joined on first use, so that a group of many sources costs no more than they do.
type share struct {
	heading
	origin  model.Origin
	hosts   []*model.Host
	summary model.Summary
	// expected is how many hosts the group must list for its sums to be whole.
	expected int
}

// form is a group as it is published: at most one of these is set.
type form struct {
	cluster *model.Cluster
	child   *model.Grid
}

// renewShare takes a snapshot of the part, for the next publish.
func (a *Aggregator) renewShare(p *part) {
	status := p.source.status
	p.share = &share{heading: p.heading, summary: p.summary, expected: p.group.expected, origin: model.Origin{
		Source: status.Label, Step: status.Step, Polled: p.polled, Sampled: p.clock.sampled, Reachable: p.reachable, Relayed: p.passedOn,
	}}
	if !p.isGrid {
		p.share.hosts = make([]*model.Host, len(p.hosts))
		for i, h := range p.hosts {
			p.share.hosts[i] = h.Host
		}
	}
	a.touched = append(a.touched, p)
}

// shownForm needs viewMu.
func (g *group) shownForm() func() form {
	if g.form == nil {
		shares := make([]*share, 0, len(g.parts))
		for _, p := range g.parts {
			if p.shown != nil {
				shares = append(shares, p.shown)
			}
		}
		g.form = sync.OnceValue(func() form { return join(shares) })
	}
	return g.form
}

// summary returns the group's sums as they are about to be shown.
func (g *group) summary() model.Summary {
	shares := make([]*share, len(g.parts))
	for i, p := range g.parts {
		shares[i] = p.share
	}
	return mergeShares(shares, true)
}

// mergeShares adds the shares that are reachable. With none reachable, the last figures stay.
func mergeShares(shares []*share, anyReachable bool) model.Summary {
	summaries := make([]model.Summary, len(shares))
	listed, expected := 0, shares[0].expected
	for i, s := range shares {
		listed, expected = listed+len(s.hosts)+s.summary.Up+s.summary.Down, min(expected, s.expected)
		if summaries[i] = s.summary; s.origin.Reachable != anyReachable {
			summaries[i] = model.Summary{Awaited: s.summary.Awaited}
		}
	}
	summaries[0].Lacking = listed < expected
	return summary.Merge(summaries...)
}

// leadOf returns the first share that is reachable, or else the one polled last.
func leadOf(shares []*share) *share {
	latest := shares[0]
	for _, s := range shares {
		if s.origin.Reachable {
			return s
		}
		if s.origin.Polled > latest.origin.Polled {
			latest = s
		}
	}
	return latest
}

func join(shares []*share) form {
	if len(shares) == 0 {
		return form{}
	}
	lead := leadOf(shares)
	origin, sums := lead.origin, mergeShares(shares, lead.origin.Reachable)
	var hosts []*model.Host
	var authorities []string
	for _, s := range shares {
		if s.origin.Reachable == origin.Reachable {
			origin.Polled = max(origin.Polled, s.origin.Polled)
		}
		hosts, authorities = append(hosts, s.hosts...), append(authorities, s.URL)
	}
	if lead.isGrid && len(hosts) == 0 {
		return form{child: &model.Grid{
			Name: lead.Name, Authority: lead.URL, Authorities: authorities, LocalTime: lead.LocalTime, Summary: sums, Origin: origin,
		}}
	}
	if len(shares) > 1 {
		slices.SortFunc(hosts, func(x, y *model.Host) int { return strings.Compare(x.Name, y.Name) })
	}
	up, down := countHosts(hosts)
	sums.Up, sums.Down = sums.Up+up, sums.Down+down
	return form{cluster: &model.Cluster{
		Name: lead.Name, Owner: lead.Owner, LatLong: lead.LatLong, URL: lead.URL, LocalTime: lead.LocalTime,
		Hosts: hosts, Summary: sums, Origin: origin,
	}}
}
