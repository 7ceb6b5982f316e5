package rank

import (
	"context"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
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
	// What it costs to list a metric, to list a host under it, and to examine that series.
	groupBytes, memberBytes, examinedBytes = 256, 16, 1024
)

// Question asks what changed in a window.
type Question struct {
	Cluster, Host string      // either may be empty
	Metrics       []string    // examined first
	Suspects      param.Hosts // hosts, or clusters, that are examined and listed first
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
	Examined int `json:"examined"`
	Total    int `json:"total"`
	// Unreadable counts the series that could not be read, and Fault says why.
	Unreadable int      `json:"unreadable,omitempty"`
	Fault      string   `json:"fault,omitempty"`
	Changes    []Change `json:"changes"`
}

// Change is one series that moved.
type Change struct {
	Cluster string       `json:"cluster"`
	Host    string       `json:"host"`
	Metric  string       `json:"metric"`
	Title   string       `json:"title"`
	Units   string       `json:"units"`
	Kind    string       `json:"kind"`
	Score   graph.Number `json:"score"`
	Before  graph.Number `json:"before"`
	During  graph.Number `json:"during"`
	Similar int          `json:"similar"` // further hosts
	Metrics int          `json:"other_metrics"`
	// LeadUp marks a move that ended with the series stopping.
	LeadUp  bool          `json:"lead_up,omitempty"`
	Suspect bool          `json:"suspect,omitempty"`
	Values  graph.Numbers `json:"values"`

	factor float64
}

// search is one question being answered.
type search struct {
	Question
	history model.History
	grid    *model.Grid
	answer  *Answer
	whole   param.Window // the window and the time before it
	points  int
}

// Changes ranks the series that moved most. Each is held against its own noise
// in the time before, so metrics of any unit compare. When there are too many to
// read, it reads those metrics whose cluster sums moved most.
func Changes(ctx context.Context, history model.History, grid *model.Grid, question Question) (*Answer, error) {
	question.Cluster, question.Host = grid.Spelling(question.Cluster, question.Host)
	s := search{Question: question, history: history, grid: grid, whole: question.Window}
	s.whole.From = max(s.Window.From-max(baselineWindows*s.Window.Seconds(), minBaseline), 0)
	s.points = int(min(windowRows*s.whole.Seconds()/s.Window.Seconds(), 240))
	answer := &Answer{From: s.Window.From, To: s.Window.To, BaselineFrom: s.whole.From}
	s.answer = answer

	groups, err := s.groups(ctx)
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		answer.Total += len(g.hosts)
	}
	budget := int(min(maxExamined, maxRead/max(s.whole.Seconds()/600, 1)))
	if err := memory.Reserve(ctx, min(answer.Total, budget)*examinedBytes); err != nil {
		return nil, err
	}
	if answer.Total > budget {
		if groups, err = s.shortlist(ctx, groups, budget); err != nil {
			return nil, err
		}
	}
	var series []model.Series
	for _, g := range groups {
		for _, host := range g.hosts {
			series = append(series, model.Series{Cluster: g.cluster, Host: host.name, Metric: g.metric.Name})
		}
	}
	answer.Examined = len(series)
	movements, err := s.measure(ctx, series)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, g := range groups {
		changes = append(changes, g.judge(grid, movements[:len(g.hosts)])...)
		movements = movements[len(g.hosts):]
	}
	answer.Changes = fold(changes, s.Limit)
	return answer, s.illustrate(ctx, answer)
}

func (s *search) measure(ctx context.Context, series []model.Series) ([]movement, error) {
	movements := make([]movement, 0, len(series))
	for batch := range slices.Chunk(series, batchSize) {
		table, err := graph.FetchReadable(ctx, s.history, batch, s.whole, s.points)
		if err != nil {
			return nil, err
		}
		if table.Fault != nil {
			s.answer.Unreadable, s.answer.Fault = s.answer.Unreadable+len(table.Unreadable), table.Fault.Error()
		}
		for i, values := range table.Values {
			settled := s.Now - table.Step
			if cluster := s.grid.Cluster(batch[i].Cluster); cluster != nil {
				settled -= 2 * cluster.Step
			}
			m := measure(values, table.Axis, s.Window.From, settled)
			if m.stopped { // or its sender may only be slow
				m = measure(values, table.Axis, s.Window.From, min(settled, graph.PendingAfter(s.grid, batch[i])))
			}
			movements = append(movements, m)
		}
		memory.Return(ctx, table.Bytes)
	}
	return movements, nil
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
