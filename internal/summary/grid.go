package summary

import "github.com/ganglion/ganglion/internal/model"

// OfGrid adds up the clusters and child grids that are reachable. Sums that lack a
// source which has only just stopped answering are Partial.
func OfGrid(grid *model.Grid) model.Summary {
	recent := func(answered int64) bool { return answered != 0 && grid.LocalTime-answered < model.AwaitSourceFor }
	failing, lacking := map[string]bool{}, false
	for _, source := range grid.Sources {
		if !source.Reachable {
			failing[source.Label] = true
		}
		lacking = lacking || source.Polled == 0 && recent(source.PolledBeforeStart)
	}
	parts := []model.Summary{{Lacking: lacking}}
	for part := range grid.Parts() {
		if part.Reachable {
			parts = append(parts, part.Summary)
		} else if (failing[part.Source] || part.Relayed) && recent(part.Polled) {
			parts = append(parts, model.Summary{Awaited: part.Summary.Names()})
		}
	}
	return Merge(parts...)
}
