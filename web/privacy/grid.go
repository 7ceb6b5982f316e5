package privacy

import (
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

// withheld stands in for a message, which may name any host or file.
const withheld = "only users who may see every cluster are told more"

// Grid returns what the viewer may see of the request's snapshot.
func (v *Viewer) Grid() *model.Grid { return v.visible() }

// Filter returns a grid without the hidden clusters. Its sums leave them out too,
// or taking the other clusters away would give their figures.
func (v *Viewer) Filter(whole *model.Grid) *model.Grid {
	if !v.restricted {
		return whole
	}
	grid := *whole
	grid.Clusters = without(whole.Clusters, func(cluster *model.Cluster) bool { return v.Hides(cluster.Name) })
	grid.Grids = without(whole.Grids, func(child *model.Grid) bool { return v.Hides(child.Name) })
	grid.Stored = without(whole.Stored, func(cluster *model.StoredCluster) bool { return v.Hides(cluster.Name) })

	// The viewer's own snapshot also knows the clusters of sources that have not answered since a restart.
	feedsHidden, feedsVisible := map[string]bool{}, map[string]bool{}
	for _, snapshot := range []*model.Grid{whole, v.whole} {
		for part := range snapshot.Parts() {
			if v.Hides(part.Name) {
				feedsHidden[part.Source] = true
			} else {
				feedsVisible[part.Source] = true
			}
		}
	}
	grid.Sources = nil
	for _, source := range whole.Sources {
		if !feedsVisible[source.Label] && (feedsHidden[source.Label] || v.Hides(source.Label) || source.Linked != "" && v.Hides(source.Linked)) {
			continue
		}
		// A source that has not answered yet may turn out to hold a hidden cluster.
		if feedsHidden[source.Label] || !feedsVisible[source.Label] {
			source = withoutDetail(source)
		}
		grid.Sources = append(grid.Sources, source)
	}
	grid.Summary = limitTo(summary.OfGrid(&grid), whole.Summary)
	return &grid
}

// limitTo keeps the metrics that the whole grid sums, which summarized_metrics may limit.
func limitTo(visible, whole model.Summary) model.Summary {
	summed := make(map[string]bool, len(whole.Metrics))
	for _, sum := range whole.Metrics {
		summed[sum.Name] = true
	}
	visible.Metrics = without(visible.Metrics, func(sum model.Sum) bool { return !summed[sum.Name] })
	return visible
}

func withoutDetail(source model.Source) model.Source {
	source.Addresses, source.Address, source.Warnings, source.Unwatched = nil, "", nil, nil
	if source.Error != "" {
		source.Error = withheld
	}
	return source
}

// Status returns gmetad's report on itself. It still says which parts are in trouble.
func (v *Viewer) Status(status model.Status) model.Status {
	if !v.restricted {
		return status
	}
	var troubles []model.Trouble
	for _, trouble := range status.Troubles {
		if !slices.ContainsFunc(troubles, func(listed model.Trouble) bool { return listed.Part == trouble.Part }) {
			troubles = append(troubles, model.Trouble{Part: trouble.Part, Since: trouble.Since, Message: "gmetad has trouble (" + trouble.Part + "); " + withheld + "."})
		}
	}
	if status.Troubles = troubles; status.Disk != nil {
		status.Disk = new(Prune(v, *status.Disk))
	}
	return status
}

// without filters a slice that others share.
func without[T any](items []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), unwanted)
}
