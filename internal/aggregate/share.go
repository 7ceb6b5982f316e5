package aggregate

import (
	"slices"
	"strings"
	"sync"

	"github.com/ganglion/ganglion/internal/model"
)

// share is a snapshot of a part. A poll renews its own part's alone, and they are
// joined on first use, so that a group of many sources costs no more than they do.
type share struct {
	hosts     []*model.Host
	summary   model.Summary
	url       string
	polled    int64
	reachable bool
}

// form is a group as it is published: one of these is set.
type form struct {
	cluster *model.Cluster
	child   *model.Grid
}

func (f form) summary() model.Summary {
	if f.cluster != nil {
		return f.cluster.Summary
	}
	return f.child.Summary
}

// renewShare is to be followed by the group's refresh.
func (p *part) renewShare() {
	hosts := make([]*model.Host, len(p.hosts))
	for i, h := range p.hosts {
		hosts[i] = h.Host
	}
	p.share = &share{hosts, p.summary, p.URL, p.polled, p.reachable}
}

// refresh makes the group's form that of its present shares.
func (g *group) refresh() {
	lead, shares := g.lead(), make([]*share, len(g.parts))
	for i, p := range g.parts {
		shares[i] = p.share
	}
	heading, origin := lead.heading, model.Origin{
		Source: lead.source.status.Label, Step: lead.source.status.Step,
		Polled: lead.polled, Sampled: lead.clock.sampled, Reachable: lead.reachable,
	}
	g.form = sync.OnceValue(func() form { return join(heading, origin, shares) })
}

func join(lead heading, origin model.Origin, shares []*share) form {
	var summaries []model.Summary
	var hosts []*model.Host
	var authorities []string
	for _, s := range shares {
		if s.reachable == origin.Reachable { // With none reachable, the last figures stay.
			summaries = append(summaries, s.summary)
			origin.Polled = max(origin.Polled, s.polled)
		}
		hosts, authorities = append(hosts, s.hosts...), append(authorities, s.url)
	}
	summary := model.MergeSummaries(summaries)
	if lead.isGrid && len(hosts) == 0 {
		return form{child: &model.Grid{
			Name: lead.Name, Authority: lead.URL, Authorities: authorities, LocalTime: lead.LocalTime, Summary: summary, Origin: origin,
		}}
	}
	if len(shares) > 1 {
		slices.SortFunc(hosts, func(x, y *model.Host) int { return strings.Compare(x.Name, y.Name) })
	}
	up, down := countHosts(hosts)
	summary.Up, summary.Down = summary.Up+up, summary.Down+down
	return form{cluster: &model.Cluster{
		Name: lead.Name, Owner: lead.Owner, LatLong: lead.LatLong, URL: lead.URL, LocalTime: lead.LocalTime,
		Hosts: hosts, Summary: summary, Origin: origin,
	}}
}
