package shares

import (
	"cmp"

	"github.com/ganglion/ganglion/internal/model"
)

// DefaultStep is the seconds between the polls of a cluster that does not say.
const DefaultStep = 15

// Overdue returns the seconds after which a cluster's next sample should be in the store.
func Overdue(step int64) int64 { return 3*step + 10 }

// View is the whole grid at one moment.
type View struct {
	*model.Grid
	Namesake Namesake
	Shared   bool // it has clusters that only other gmetads poll
}

// IsNamesake reports whether a cluster name stands for the namesake.
func (v View) IsNamesake(cluster string) bool { return v.Namesake != NoNamesake && cluster == v.Name }

// Holds reports whether the grid has a cluster or child grid of that name.
func (v View) Holds(name string) bool { return v.Cluster(name) != nil || v.Child(name) != nil }

// Step returns the seconds between the samples of a cluster or child grid.
func (v View) Step(name string) int64 {
	if cluster := v.Cluster(name); cluster != nil {
		return cmp.Or(cluster.Step, DefaultStep)
	}
	if child := v.Child(name); child != nil {
		return cmp.Or(child.Step, DefaultStep)
	}
	return DefaultStep
}

// Steps returns the Step of every cluster and child grid.
func (v View) Steps() (all []int64) {
	for _, cluster := range v.Clusters {
		all = append(all, cmp.Or(cluster.Step, DefaultStep))
	}
	for _, child := range v.Grids {
		all = append(all, cmp.Or(child.Step, DefaultStep))
	}
	return all
}
