package aggregate

import (
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// MoveHost gives what is remembered of a host's slow senders to its new name and cluster.
// With no new name, it is forgotten.
func (a *Aggregator) MoveHost(fromCluster, fromHost, toCluster, toHost string) {
	m := a.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	moved := map[model.Series]shownRhythm{}
	for series, shown := range m.rhythms {
		if series.Cluster == fromCluster && (series.Host == fromHost || a.options.FoldHostCase && strings.EqualFold(series.Host, fromHost)) {
			delete(m.rhythms, series)
			moved[model.Series{Cluster: toCluster, Host: toHost, Metric: series.Metric}] = shown
			m.change(m.latest)
		}
	}
	for series, shown := range moved {
		if _, known := m.rhythms[series]; !known && toHost != "" {
			m.rhythms[series] = shown
		}
	}
}
