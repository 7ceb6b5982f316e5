package alert

import "slices"

// Window is a time for which hosts were, are or will be in maintenance.
type Window struct {
	Silence string   `json:"silence"`
	Cluster string   `json:"cluster,omitempty"` // "" is any
	Hosts   []string `json:"hosts,omitempty"`   // sorted; nil is the whole cluster
	Start   int64    `json:"start"`
	End     int64    `json:"end"`
	Why     string   `json:"why"`

	of *silence
}

// Covers reports whether the window is of a host, even one that has since been retired.
func (w Window) Covers(cluster, host string) bool { return w.of.covers(cluster, host) }

// Maintenance returns the windows that touch a span of time, oldest first. Their
// Hosts are those that are known now, so a window of hosts may list none.
func (e *Engine) Maintenance(from, to int64) (windows []Window) {
	e.mu.Lock()
	all, sight := e.silences.all, e.sight
	e.mu.Unlock()
	for _, s := range all {
		if len(s.Labels) > 0 || s.End <= from || s.Start > to {
			continue
		}
		w := Window{Silence: s.ID, Cluster: s.Cluster, Start: s.Start, End: s.End, Why: s.Why, of: s}
		if s.Hosts != "" {
			w.Hosts = knownHosts(s, sight)
		}
		windows = append(windows, w)
	}
	return windows
}

func knownHosts(s *silence, sight *sight) []string {
	hosts := []string{}
	for i := 0; sight != nil && i < len(sight.report.Nodes); i++ {
		nodes := &sight.report.Nodes[i]
		for j := 0; (s.Cluster == "" || s.Cluster == nodes.Cluster) && j < len(nodes.Hosts); j++ {
			if s.hosts.Matches(nodes.Hosts[j].Name) {
				hosts = append(hosts, nodes.Hosts[j].Name)
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
