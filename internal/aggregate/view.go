package aggregate

import (
	"slices"
	"sync"

	"github.com/ganglion/ganglion/internal/model"
)

// view is one published state. Its grid is put together on first use, since
// with many sources most views are replaced before anyone reads them.
type view struct{ grid func() *model.Grid }

func (a *Aggregator) publish() {
	grid := &model.Grid{Name: a.settings.GridName, Authority: a.settings.Authority}
	forms := make([]func() form, len(a.groups))
	for i, g := range a.groups {
		forms[i] = g.form
	}
	sources := make([]*model.Source, len(a.sources))
	for i, s := range a.sources {
		sources[i] = s.status
	}
	summarized := a.settings.Summarized

	a.view.Store(&view{sync.OnceValue(func() *model.Grid {
		for _, joined := range forms {
			if f := joined(); f.cluster != nil {
				grid.Clusters = append(grid.Clusters, f.cluster)
			} else {
				grid.Grids = append(grid.Grids, f.child)
			}
		}
		for _, status := range sources {
			grid.Sources = append(grid.Sources, *status)
			grid.LocalTime = max(grid.LocalTime, status.Polled)
		}
		grid.Summary = gridSummary(grid, summarized)
		return grid
	})})
	signal(a.changed)
}

func gridSummary(grid *model.Grid, only []string) model.Summary {
	var parts []model.Summary
	for _, cluster := range grid.Clusters {
		if cluster.Reachable {
			parts = append(parts, cluster.Summary)
		}
	}
	for _, child := range grid.Grids {
		if child.Reachable {
			parts = append(parts, child.Summary)
		}
	}
	total := model.MergeSummaries(parts)
	if len(only) > 0 {
		total.Metrics = slices.DeleteFunc(slices.Clone(total.Metrics), func(sum model.Sum) bool {
			return !slices.Contains(only, sum.Name)
		})
	}
	return total
}
