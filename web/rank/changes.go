package rank

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

const (
	// maxExamined bounds the series read for one question, and maxRead the stored
	// rows of ten minutes, which is the tighter bound on windows of days.
	maxExamined = 50_000
	maxRead     = 50_000_000
	batchSize   = 5000
	// The time before is three windows long, so that it shows what is normal.
	baselineWindows = 3
	minBaseline     = 15 * 60
	windowRows      = 24
	// maxAlike is how many hosts are listed for one kind of move in one metric.
	maxAlike = 3
)

// Question asks what changed in a window.
type Question struct {
	Cluster, Host string   // either may be empty
	Metrics       []string // examined first
	Window        param.Window
	Now           int64
	Limit         int
}

// Answer ranks the changes, as the API describes it.
type Answer struct {
	From         int64 `json:"from"`
	To           int64 `json:"to"`
	BaselineFrom int64 `json:"baseline_from"`
	graph.Axis
	Examined int      `json:"examined"`
	Total    int      `json:"total"`
	Changes  []Change `json:"changes"`
}

// Change is one series that moved.
type Change struct {
	Cluster string        `json:"cluster"`
	Host    string        `json:"host"`
	Metric  string        `json:"metric"`
	Title   string        `json:"title"`
	Units   string        `json:"units"`
	Kind    string        `json:"kind"`
	Score   graph.Number  `json:"score"`
	Before  graph.Number  `json:"before"`
	During  graph.Number  `json:"during"`
	Similar int           `json:"similar"` // further hosts
	Metrics int           `json:"other_metrics"`
	Values  graph.Numbers `json:"values"`

	factor float64
}

// search is one question being answered.
type search struct {
	Question
	history model.History
	whole   param.Window // the window and the time before it
	points  int
}

// Changes ranks the series that moved most. Each is held against its own noise
// in the time before, so metrics of any unit compare. When there are too many to
// read, it reads those metrics whose cluster sums moved most.
func Changes(ctx context.Context, history model.History, grid *model.Grid, question Question) (*Answer, error) {
	s := search{Question: question, history: history, whole: question.Window}
	s.whole.From = max(s.Window.From-max(baselineWindows*s.Window.Seconds(), minBaseline), 0)
	s.points = int(min(windowRows*s.whole.Seconds()/s.Window.Seconds(), 240))
	answer := &Answer{From: s.Window.From, To: s.Window.To, BaselineFrom: s.whole.From}

	groups := s.groups(grid)
	for _, g := range groups {
		answer.Total += len(g.hosts)
	}
	budget := int(min(maxExamined, maxRead/max(s.whole.Seconds()/600, 1)))
	if answer.Total > budget {
		var err error
		if groups, err = s.shortlist(ctx, groups, budget); err != nil {
			return nil, err
		}
	}
	var series []model.Series
	for _, g := range groups {
		for _, host := range g.hosts {
			series = append(series, model.Series{Cluster: g.cluster.Name, Host: host, Metric: g.metric.Name})
		}
	}
	answer.Examined = len(series)
	movements, err := s.measure(ctx, grid, series)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, g := range groups {
		changes = append(changes, g.judge(movements[:len(g.hosts)])...)
		movements = movements[len(g.hosts):]
	}
	answer.Changes = fold(changes, s.Limit)
	return answer, s.illustrate(ctx, answer)
}

// group is one metric on the hosts of one cluster.
type group struct {
	cluster *model.Cluster
	metric  *model.Descriptor
	hosts   []string
	score   float64
}

func (s *search) groups(grid *model.Grid) (groups []*group) {
	for _, cluster := range grid.Clusters {
		if s.Cluster != "" && cluster.Name != s.Cluster {
			continue
		}
		byName := map[string]*group{}
		for _, host := range cluster.Hosts {
			if s.Host != "" && host.Name != s.Host {
				continue
			}
			for _, metric := range graph.LikelyMetrics(cluster, host) {
				if !metric.Numeric() || metric.Slope == model.SlopeZero {
					continue
				}
				g := byName[metric.Name]
				if g == nil {
					g = &group{cluster: cluster, metric: metric.Descriptor}
					byName[metric.Name], groups = g, append(groups, g)
				}
				g.hosts = append(g.hosts, host.Name)
			}
		}
	}
	return groups
}

// shortlist keeps as many series as the budget allows, judging by the cluster sums.
func (s *search) shortlist(ctx context.Context, groups []*group, budget int) ([]*group, error) {
	for _, g := range groups {
		if slices.Contains(s.Metrics, g.metric.Name) {
			g.score = math.Inf(1)
		}
	}
	bestFirst := func(a, b *group) int { return cmp.Or(cmp.Compare(b.score, a.score), len(b.hosts)-len(a.hosts)) }
	slices.SortStableFunc(groups, bestFirst)
	sums := make([]model.Series, min(len(groups), budget/4))
	for i := range sums {
		sums[i] = model.Series{Cluster: groups[i].cluster.Name, Metric: groups[i].metric.Name}
	}
	movements, err := s.measure(ctx, &model.Grid{}, sums)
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

func (s *search) measure(ctx context.Context, grid *model.Grid, series []model.Series) (movements []movement, err error) {
	for batch := range slices.Chunk(series, batchSize) {
		table, err := graph.Fetch(ctx, s.history, batch, s.whole, s.points)
		if err != nil {
			return nil, err
		}
		for i, values := range table.Values {
			settled := s.Now - table.Step
			if cluster := grid.Cluster(batch[i].Cluster); cluster != nil {
				settled -= 2 * cluster.Step
			}
			movements = append(movements, measure(values, table.Axis, s.Window.From, settled))
		}
	}
	return movements, nil
}

func (g *group) judge(movements []movement) (changes []Change) {
	units, factor := graph.Natural(graph.Units(g.metric))
	sizes := make([]float64, len(movements))
	for i, m := range movements {
		sizes[i] = m.size()
	}
	usual := quantile(sizes, 0.9)
	switch {
	case units == "%":
		usual = 50 // so a trifle is one point
	case strings.Contains(g.metric.Type, "int"), strings.HasPrefix(g.metric.Name, "load_"):
		usual = max(usual, 10) // and here a fifth of one thing counted, even in an idle cluster
	}
	for i, m := range movements {
		if kind, score, during := m.judge(usual); score >= notable {
			changes = append(changes, Change{
				Cluster: g.cluster.Name, Host: g.hosts[i], Metric: g.metric.Name, Title: g.metric.Lookup("TITLE"), Units: units, factor: factor,
				Kind: kind, Score: graph.Number(score), Before: graph.Number(m.before.mean * factor), During: graph.Number(during * factor),
			})
		}
	}
	return changes
}

// fold ranks changes, and keeps one cause from filling the list: a host that
// went silent is one entry, and a move on many hosts is a few.
func fold(changes []Change, limit int) []Change {
	// Of a silent host's metrics, its load makes the best picture.
	obscurity := func(c Change) int { return -slices.Index([]string{"load_one"}, c.Metric) }
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Or(cmp.Compare(b.Score, a.Score), obscurity(a)-obscurity(b)) })
	changes = foldBy(changes, 1, func(c Change) [3]string {
		if c.Kind == "stopped" || c.Kind == "started" {
			return [3]string{c.Cluster, c.Host, c.Kind}
		}
		return [3]string{c.Cluster, c.Host, " " + c.Metric}
	}, func(c *Change) { c.Metrics++ })
	changes = foldBy(changes, maxAlike, func(c Change) [3]string { return [3]string{c.Cluster, c.Metric, c.Kind} },
		func(c *Change) { c.Similar++ })
	return changes[:min(len(changes), limit)]
}

// foldBy keeps the first few changes of each key, and counts the rest in the last kept.
func foldBy(changes []Change, few int, key func(Change) [3]string, count func(*Change)) []Change {
	kept := []Change{}
	places := map[[3]string][]int{}
	for _, change := range changes {
		if at := places[key(change)]; len(at) == few {
			count(&kept[at[few-1]])
		} else {
			places[key(change)], kept = append(at, len(kept)), append(kept, change)
		}
	}
	return kept
}

// illustrate adds the winners' values, on one axis.
func (s *search) illustrate(ctx context.Context, answer *Answer) error {
	series := make([]model.Series, len(answer.Changes))
	for i, change := range answer.Changes {
		series[i] = model.Series{Cluster: change.Cluster, Host: change.Host, Metric: change.Metric}
	}
	table, err := graph.Fetch(ctx, s.history, series, s.whole, s.points)
	if err != nil {
		return err
	}
	answer.Axis = table.Axis
	for i := range answer.Changes {
		answer.Changes[i].Values = table.Values[i]
		graph.Scale(table.Values[i], answer.Changes[i].factor)
	}
	return nil
}
