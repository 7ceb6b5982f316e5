package graph

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
)

// Expression is PromQL, and how to draw its series.
type Expression struct {
	Text  string
	kind  string
	total bool
}

func parseExpression(q *param.Reader) *Expression {
	e := &Expression{Text: strings.TrimSpace(q.Text("expr")), kind: q.Choice("gtype", "line", "stack", "percent"), total: q.Flag("show_total")}
	if fault := query.FaultIn(e.Text); fault != nil {
		q.Fail("expr", "%s", fault.Message)
	}
	return e
}

// expressionAxis has rows that end on whole polls, or on the edges of rollups, which makes long ranges quick and exact.
// No row ends after the window, as each is the expression's value at its end.
func expressionAxis(window param.Window, points int) Axis {
	const poll, rollup, mostRows = 15, 600, 11_000
	step, unit := max(window.Seconds()/int64(min(points, mostRows)), 1), min(poll, max(window.Seconds(), 1))
	if step > rollup/2 {
		unit = rollup
	}
	step = (step + unit - 1) / unit * unit
	start := window.From / step * step
	return Axis{start, step, max(int((window.To-start)/step), 1)}
}

func (s *Source) expressionGraph(ctx context.Context, grid *model.Grid, request Request, window param.Window, points int) (*Graph, error) {
	e := request.Expression
	look := newLook(strings.Join(strings.Fields(e.Text), " "), "")
	if e.kind == "percent" {
		look.Units, look.Min, look.Max = "%", 0, 100
	}
	g := &Graph{Look: request.override(look), Axis: expressionAxis(window, points), Window: window, Query: request.Query, Subtitle: grid.Name, Percent: e.kind == "percent"}
	var err error
	if g.Series, g.Warning, err = s.evaluate(ctx, e, g.Axis); err != nil {
		return nil, err
	}
	if len(g.Series) == 0 {
		g.Note = cmp.Or(g.Warning, "The expression gives no series in this period.")
	}
	if request.Previous {
		earlier, warning, err := s.evaluate(ctx, e, Axis{g.Start - window.Seconds(), g.Step, g.Count})
		if err != nil {
			return nil, err
		}
		g.Series, g.Warning = append(g.Series, asPrevious(earlier, g.Count)...), cmp.Or(g.Warning, warning)
	}
	g.Series = request.shown(g.Series)
	return g, nil
}

func (s *Source) evaluate(ctx context.Context, e *Expression, axis Axis) (series []Series, warning string, err error) {
	request := query.Request{Expr: e.Text, Start: time.Unix(axis.End(0), 0), End: time.Unix(axis.End(axis.Count-1), 0), Step: time.Duration(axis.Step) * time.Second}
	err = s.Queries(ctx).Run(ctx, request, func(answer query.Answer) error {
		matrix, _ := answer.Value.(promql.Matrix)
		if len(matrix) > MaxSeries {
			return param.Bad("expr", "it gives %d series, and a graph can have %d; narrow it, or use sum by or topk", len(matrix), MaxSeries)
		}
		if err := memory.Reserve(ctx, len(matrix)*axis.Count*valueBytes); err != nil {
			return err
		}
		series, warning = e.draw(matrix, axis), strings.Join(answer.Warnings, " ")
		return nil
	})
	if refusal, ok := errors.AsType[*param.Error](err); ok {
		return nil, "", refusal
	} else if err != nil {
		return nil, "", &param.Error{Status: http.StatusUnprocessableEntity, Message: err.Error(), Parameter: "expr"}
	}
	return series, warning, nil
}

func (e *Expression) draw(matrix promql.Matrix, axis Axis) []Series {
	style := Stack
	if e.kind == "line" {
		style = Line
	}
	all := make([]Series, len(matrix))
	for i, label := range legendOf(matrix) {
		values := slices.Repeat([]float64{math.NaN()}, axis.Count)
		for _, point := range matrix[i].Floats {
			if Known(point.F) {
				values[(point.T/1000-axis.Start)/axis.Step-1] = point.F
			}
		}
		all[i] = Series{Number: i, Label: cmp.Or(label, "Value"), Style: style, Color: palette[i%len(palette)], Values: values}
		if cluster := matrix[i].Metric.Get(export.ClusterLabel); cluster != "" {
			all[i].Source = model.Series{Cluster: cluster, Host: matrix[i].Metric.Get(export.HostNameLabel)}
		}
	}
	total := Total(all, axis.Count)
	switch {
	case e.kind == "percent":
		for _, series := range all {
			divide(series.Values, total, 100)
		}
	case e.total && len(all) > 0:
		all = append(all, Series{Number: len(all), Label: "Total", Style: Line, Color: ink, Total: true, Values: total})
	}
	return all
}

// legendOf names each series by the values of as few labels as tell it from the others. A lone series gets all of them.
func legendOf(matrix promql.Matrix) []string {
	names := []string{export.HostNameLabel, export.NameLabel}
	for _, series := range matrix {
		series.Metric.Range(func(label labels.Label) {
			if !slices.Contains(names, label.Name) {
				names = append(names, label.Name)
			}
		})
	}
	legend, distinct := make([]string, len(matrix)), 1
	for _, name := range names {
		longer, seen := make([]string, len(matrix)), map[string]bool{}
		for i, series := range matrix {
			longer[i] = strings.TrimSpace(legend[i] + " " + series.Metric.Get(name))
			seen[longer[i]] = true
		}
		if len(seen) > distinct || len(matrix) == 1 {
			legend, distinct = longer, len(seen)
		}
	}
	return legend
}
