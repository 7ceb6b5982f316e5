package timeline

import (
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// slowSources tells of clusters whose agents forget their changes before the next poll comes.
func slowSources(grid *model.Grid, since int64) (troubles []model.Trouble) {
	if grid == nil {
		return nil
	}
	window := int64(facts.Window.Seconds())
	for _, cluster := range grid.Clusters {
		if cluster.Step > window && slices.ContainsFunc(cluster.Hosts, sendsChanges) {
			troubles = append(troubles, model.Trouble{Part: "health history", Since: since, Message: fmt.Sprintf(
				"The cluster %q is polled every %d s, but its grid systems' agents recall only the last %d s, so outages can be missed. Give its data_source an interval of 60 or less.",
				cluster.Name, cluster.Step, window)})
		}
	}
	return troubles
}

func sendsChanges(host *model.Host) bool {
	return slices.ContainsFunc(host.Metrics, func(metric model.Metric) bool {
		name, isFact := facts.Parse(metric.Name)
		return isFact && name.Fact == facts.Changes
	})
}
