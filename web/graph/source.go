package graph

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/internal/units"
	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
)

// Source makes graphs.
type Source struct {
	History model.History
	// Queries returns the engine for the viewer in the context.
	Queries func(context.Context) *query.Engine
	Reports *Reports
	// ViewItem returns a report that is stored in a view.
	ViewItem func(ctx context.Context, view, id string) (jsonfile.Object, error)
}

// valueBytes is what one drawn value may cost: its copy, and its text or outline.
const valueBytes = 48

// Graph reads one graph's history, in about the given number of rows.
func (s *Source) Graph(ctx context.Context, grid *model.Grid, request Request, window param.Window, points int) (*Graph, error) {
	if request.Expression != nil {
		return s.expressionGraph(ctx, grid, request, window, points)
	}
	request = request.spelt(grid)
	def, err := s.define(ctx, grid, request, window)
	if err != nil {
		return nil, err
	}
	at := placeOf(grid, request)
	in := def.inputs(at)
	points = min(points, maxCells/max(len(def.traces), 1), int(window.Seconds()))
	rowBytes := (len(def.traces) + 1) * valueBytes
	if request.Previous {
		rowBytes *= 2
	}
	history := s.History
	if request.Peaks {
		history, rowBytes = withExtremes{history}, 3*rowBytes
	}
	// All is reserved before any reading, so that a refusal is quick. History may turn out to be coarser.
	if err := memory.Reserve(ctx, points*rowBytes); err != nil {
		return nil, err
	}
	table, err := Fetch(ctx, history, in.series, window, points)
	if err != nil {
		return nil, err
	}
	if err := memory.Reserve(ctx, (table.Count-points)*rowBytes); err != nil {
		return nil, err
	}
	look := def.Look
	if def.percent {
		look.Units, look.Min, look.Max = "%", 0, 100
	}
	if def.converted {
		request.look.Units = "" // a label cannot stand for units that are no longer the stored ones
	}
	g := &Graph{Look: request.override(look), Axis: table.Axis, Window: window, Query: request.Query}
	g.Title, g.Subtitle = cmp.Or(g.Title, request.Report, request.Item), cmp.Or(at.host, at.cluster, grid.Name)
	g.Scaled, g.Percent = def.scale != 0, def.percent
	if g.Series, g.Warning, err = def.addUp(ctx, grid, at, in, table); err != nil {
		return nil, err
	}
	if request.Previous {
		before := table.period
		before.shift = window.Seconds()
		if table, err = before.read(ctx, in.series); err != nil {
			return nil, err
		}
		earlier, _, err := def.addUp(ctx, grid, at, in, table)
		if err != nil {
			return nil, err
		}
		g.Series = append(g.Series, asPrevious(earlier, table.Count)...)
	}
	g.Series, g.Warning = request.shown(g.Series), cmp.Or(def.warning, g.Warning)
	g.Note = explainEmpty(def, g)
	// A stack plainly has no peaks, and a page of reports should not say so under each.
	if request.Peaks && g.Note == "" && !slices.ContainsFunc(g.Series, func(s Series) bool { return s.Style == Stack || s.Peaks != nil }) {
		g.Warning = cmp.Or(g.Warning, noPeaks)
	}
	return g, nil
}

func (s *Source) define(ctx context.Context, grid *model.Grid, r Request, window param.Window) (*definition, error) {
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
		members, err := r.Aggregate.members(ctx, grid, r.Cluster, window)
		if err == nil {
			if r.Previous {
				window.From = max(window.From-window.Seconds(), 0)
			}
			members, err = withoutEnded(ctx, s.History, members, window)
		}
		if err != nil {
			return nil, err
		}
		return r.Aggregate.define(members, r.AsStored), nil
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
		Look:   newLook(model.DisplayName(r.Metric), units.OfHistory(metric)),
		traces: []trace{{label: model.DisplayName(r.Metric), metric: r.Metric, style: Area, color: blue}},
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

func explainEmpty(def *definition, g *Graph) string {
	for _, s := range g.Series {
		if !math.IsNaN(Latest(s.Values)) {
			return ""
		}
	}
	switch {
	case len(def.traces) == 0:
		return "No host and metric match the patterns."
	case len(g.Series) == 0:
		return "No history is stored for this yet."
	}
	return cmp.Or(g.Warning, "No values in this period.")
}
