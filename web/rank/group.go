package rank

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
)

// group is one metric on the hosts of one cluster.
type group struct {
	cluster string
	metric  *model.Descriptor
	hosts   []*member // suspects first
	score   float64
}

type member struct {
	name    string
	suspect bool
}

// groups lists the series in the question's scope, those that have ended included.
func (s *search) groups(ctx context.Context) (groups []*group, err error) {
	for _, cluster := range s.grid.KnownClusters() {
		if s.Cluster != "" && cluster != s.Cluster {
			continue
		}
		byName := map[string]*group{}
		for host := range s.grid.KnownHosts(cluster) {
			if s.Host != "" && host.Name != s.Host || graph.RetiredBefore(host, s.whole.From) {
				continue
			}
			one := &member{host.Name, !s.Suspects.All() && (s.Suspects.Match(host.Name) || s.Suspects.Match(cluster))}
			bytes := 0
			for metric := range host.Metrics() {
				if !metric.Numeric() || metric.Slope == model.SlopeZero {
					continue
				}
				g := byName[metric.Name]
				if g == nil {
					g = &group{cluster: cluster, metric: metric.Descriptor}
					byName[metric.Name], groups, bytes = g, append(groups, g), bytes+groupBytes
				}
				g.hosts, bytes = append(g.hosts, one), bytes+memberBytes
			}
			if err := cmp.Or(memory.Reserve(ctx, bytes), ctx.Err()); err != nil {
				return nil, err
			}
		}
	}
	for _, g := range groups {
		slices.SortStableFunc(g.hosts, func(a, b *member) int { return firstIf(a.suspect, b.suspect) })
	}
	return groups, nil
}

// shortlist keeps as many series as the budget allows, judging by the cluster sums.
func (s *search) shortlist(ctx context.Context, groups []*group, budget int) ([]*group, error) {
	for _, g := range groups {
		if slices.Contains(s.Metrics, g.metric.Name) {
			g.score = math.Inf(1)
		}
	}
	bestFirst := func(a, b *group) int {
		return cmp.Or(firstIf(a.hosts[0].suspect, b.hosts[0].suspect), cmp.Compare(b.score, a.score), len(b.hosts)-len(a.hosts))
	}
	slices.SortStableFunc(groups, bestFirst)
	sums := make([]model.Series, min(len(groups), budget/4))
	for i := range sums {
		sums[i] = model.Series{Cluster: groups[i].cluster, Metric: groups[i].metric.Name}
	}
	movements, err := s.measure(ctx, sums)
	if err != nil {
		return nil, err
	}
	for i, m := range movements {
		// One host among thousands barely moves a sum, so even a small score counts.
		_, score, _ := m.judge(0)
		groups[i].score += score
	}
	slices.SortStableFunc(groups, bestFirst)
	for i, g := range groups {
		g.hosts = g.hosts[:min(len(g.hosts), budget)]
		if budget -= len(g.hosts); budget == 0 {
			return groups[:i+1], nil
		}
	}
	return groups, nil
}

// counted reports whether a metric only takes whole values.
func counted(d *model.Descriptor) bool {
	return !d.Slope.IsRate() && (strings.Contains(d.Type, "int") || strings.HasPrefix(d.Name, facts.Prefix))
}

func (g *group) judge(grid *model.Grid, movements []movement) (changes []Change) {
	sizes := make([]float64, len(movements))
	for i, m := range movements {
		sizes[i] = m.size()
	}
	usual := quantile(sizes, 0.9)
	switch units, _ := graph.NaturalUnits(g.metric); {
	case units == "%":
		usual = 50 // so a trifle is one point
	case strings.Contains(g.metric.Type, "int"), strings.HasPrefix(g.metric.Name, "load_"):
		usual = max(usual, 10) // and here a fifth of one thing counted, even in an idle cluster
	}
	add := func(host *member, m movement, leadUp bool) {
		kind, score, during := m.judge(usual)
		if !(score >= notable) {
			return
		}
		metric := graph.Describe(grid, model.Series{Cluster: g.cluster, Host: host.name, Metric: g.metric.Name})
		units, factor := graph.NaturalUnits(metric)
		before := m.origin
		if counted(metric) {
			before, during = wholeMove(before, during)
		}
		changes = append(changes, Change{
			Cluster: g.cluster, Host: host.name, Metric: g.metric.Name, Title: metric.Lookup("TITLE"), Units: units, factor: factor,
			Kind: kind, Score: graph.Number(score), Before: graph.Number(before * factor), During: graph.Number(during * factor),
			LeadUp: leadUp, Suspect: host.suspect,
		})
	}
	for i, m := range movements {
		if add(g.hosts[i], m, false); m.leadUp != nil {
			add(g.hosts[i], *m.leadUp, true)
		}
	}
	return changes
}

// wholeMove rounds the ends of a move, which are averages, and keeps them apart.
func wholeMove(from, to float64) (float64, float64) {
	start, end := math.Round(from), math.Round(to)
	if start == end && from != to {
		end += math.Copysign(1, to-from)
	}
	return start, end
}
