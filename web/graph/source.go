package graph

import (
	"cmp"
	"context"
	"math"
	"net/http"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/param"
)

// Source makes graphs.
type Source struct {
	History model.History
	Reports *Reports
	// ViewItem returns a report that is stored in a view.
	ViewItem func(ctx context.Context, view, id string) (jsonfile.Object, error)
}

// Graph reads one graph's history, in about the given number of rows.
func (s *Source) Graph(ctx context.Context, grid *model.Grid, request Request, window param.Window, points int) (*Graph, error) {
	def, err := s.define(ctx, grid, request)
	if err != nil {
		return nil, err
	}
	at := placeOf(grid, request)
	in := def.inputs(at)
	table, err := Fetch(ctx, s.History, in.series, window, min(points, maxCells/max(len(def.traces), 1)))
	if err != nil {
		return nil, err
	}
	look := def.Look
	if def.percent {
		look.Units, look.Min, look.Max = "%", 0, 100
	}
	g := &Graph{Look: request.override(look), Axis: table.Axis, Window: window, Query: request.Query}
	g.Title, g.Subtitle = cmp.Or(g.Title, request.Report, request.Item), cmp.Or(at.host, at.cluster, grid.Name)
	g.Scaled, g.Percent = def.scale != 0, def.percent
	g.Series, _ = def.series(at, in, table)
	if request.Previous {
		earlier, err := fetchEarlier(ctx, s.History, in.series, window, table.Axis)
		if err != nil {
			return nil, err
		}
		series, spare := def.series(at, in, earlier)
		g.Series = append(g.Series, asPrevious(series, spare, table.Count)...)
	}
	g.Note = explainEmpty(def, g.Series)
	return g, nil
}

func (s *Source) define(ctx context.Context, grid *model.Grid, r Request) (*definition, error) {
	switch {
	case r.Item != "":
		item, err := s.ViewItem(ctx, r.View, r.Item)
		if err != nil {
			return nil, err
		}
		def, err := parseReport(item)
		if err != nil {
			return nil, param.Refuse(http.StatusConflict, "item %q of view %q cannot be used: %v", r.Item, r.View, err)
		}
		return def, nil
	case r.Aggregate != nil:
		return r.Aggregate.define(ctx, grid, r.Cluster)
	}
	series := model.Series{Cluster: r.Cluster, Host: r.Host, Metric: r.Metric}
	if r.Report != "" {
		// A metric's own name may end in _report.
		if report, err := s.Reports.get(r.Report); err == nil || r.Report != r.Metric || !Describe(grid, series).Numeric() {
			return report, err
		}
	}
	metric := Describe(grid, series)
	return &definition{
		Look:   newLook(r.Metric, Units(metric)),
		traces: []trace{{label: r.Metric, metric: r.Metric, style: Area, color: blue}},
	}, nil
}

func placeOf(grid *model.Grid, r Request) place {
	switch {
	case r.Cluster == "":
		return place{scope: "meta"}
	case r.Host != "":
		return place{r.Cluster, r.Host, "host"}
	case grid.Cluster(r.Cluster) == nil && grid.Child(r.Cluster) != nil:
		return place{cluster: r.Cluster, scope: "grid"}
	}
	return place{cluster: r.Cluster, scope: "cluster"}
}

func explainEmpty(def *definition, series []Series) string {
	for _, s := range series {
		if !math.IsNaN(Latest(s.Values)) {
			return ""
		}
	}
	switch {
	case len(def.traces) == 0:
		return "No host and metric match the patterns."
	case len(series) == 0:
		return "No history is stored for this yet."
	}
	return "No values in this period."
}
