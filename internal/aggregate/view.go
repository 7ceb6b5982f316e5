package aggregate

import (
	"slices"
	"sync"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

// view is what readers see, besides each source's and part's own shown state. A
// poll changes only what it touched, and the grid is put together on first use,
// since with many sources most states are replaced before anyone reads them.
type view struct {
	name, authority string
	summarized      []string
	grid            func() *model.Grid // nil after a change
}

// publish shows the parts that have changed, and the sources' status.
func (a *Aggregator) publish(sources ...*source) {
	a.viewMu.Lock()
	defer a.viewMu.Unlock()
	for _, p := range a.touched {
		p.shown, p.group.form = p.share, nil
	}
	clear(a.touched)
	a.touched = a.touched[:0]
	for _, s := range sources {
		s.shown = s.status
	}
	a.view = view{name: a.settings.GridName, authority: a.settings.Authority, summarized: a.settings.Summarized}
	signal(a.changed)
}

// Grid returns the latest snapshot.
func (a *Aggregator) Grid() *model.Grid {
	a.viewMu.Lock()
	if a.view.grid == nil {
		a.view.grid = a.gather()
	}
	grid := a.view.grid
	a.viewMu.Unlock()
	return grid()
}

// gather needs viewMu, and leaves the work to the function that it returns.
func (a *Aggregator) gather() func() *model.Grid {
	v := a.view
	forms := make([]func() form, len(a.groups))
	for i, g := range a.groups {
		forms[i] = g.shownForm()
	}
	sources := make([]*model.Source, 0, len(a.sources))
	for _, s := range a.sources {
		if s.shown != nil {
			sources = append(sources, s.shown)
		}
	}
	return sync.OnceValue(func() *model.Grid {
		grid := &model.Grid{Name: v.name, Authority: v.authority, Sources: make([]model.Source, len(sources))}
		for _, joined := range forms {
			if f := joined(); f.cluster != nil {
				grid.Clusters = append(grid.Clusters, f.cluster)
			} else if f.child != nil {
				grid.Grids = append(grid.Grids, f.child)
			}
		}
		for i, status := range sources {
			grid.Sources[i], grid.LocalTime = *status, max(grid.LocalTime, status.Polled)
		}
		if grid.Summary = summary.OfGrid(grid); len(v.summarized) > 0 {
			grid.Summary.Metrics = slices.DeleteFunc(grid.Summary.Metrics, func(sum model.Sum) bool { return !slices.Contains(v.summarized, sum.Name) })
		}
		return grid
	})
}
