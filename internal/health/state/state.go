// Package state decides a host's state, for the health verdicts and for every page.
package state

import (
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// State is a host's condition.
type State string

// The states.
const (
	Up          State = "up"
	Stale       State = "stale" // heartbeats arrive, but metrics do not
	Down        State = "down"
	Unreachable State = "unreachable" // its source does not answer
	Elsewhere   State = "elsewhere"   // another gmetad polls it
	Retired     State = "retired"     // only its history is left
)

// AgentPrefix begins the metrics in which a gmond reports on itself.
const AgentPrefix = "gmond_"

// quietLimit is how long a host may send nothing but heartbeats.
const quietLimit = 300

// Of returns a host's state, and when it last showed that it was well.
func Of(cluster *model.Cluster, host *model.Host) (state State, since int64) {
	switch {
	case !cluster.Reachable:
		return Unreachable, host.Heard
	case !host.Up:
		return Down, host.Heard
	}
	var newest int64
	overdue := false
	for _, metric := range host.Metrics {
		if Constant(metric.Descriptor) || strings.HasPrefix(metric.Name, AgentPrefix) {
			continue
		}
		if cluster.Polled-metric.Updated <= quietLimit {
			return Up, host.Heard
		}
		newest, overdue = max(newest, metric.Updated), overdue || metric.Stale
	}
	if overdue {
		return Stale, newest
	}
	return Up, host.Heard
}

// Abroad returns the state of every host of a cluster that only another gmetad
// polls, and false for any other cluster.
func Abroad(grid *model.Grid, cluster string) (State, bool) {
	child := grid.Child(cluster)
	if child != nil && child.Reachable {
		return Elsewhere, true
	}
	return Unreachable, child != nil
}

// Live reports whether the host is known to be running.
func (s State) Live() bool { return s == Up || s == Stale }

// Constant reports whether a metric is listed as text and not graphed.
func Constant(d *model.Descriptor) bool { return !d.Numeric() || d.Slope == model.SlopeZero }
