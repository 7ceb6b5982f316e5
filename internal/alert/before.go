package alert

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// justBefore is how long before a trouble a change may explain it.
	justBefore = 30 * minute
	// eventsFor reaches back past the "for" of most rules.
	eventsFor  = 2 * hour
	maxChanges = 5
	// maxSuspects is how many of the hosts that a verdict blames are looked at.
	maxSuspects = 8
)

// explain tells each alert that has just fired what changed just before its trouble began.
func (e *Engine) explain() {
	var byHost map[string][]*record
	for r := range e.ledger.unlogged {
		if r.explained || r.Fired == 0 || e.sight == nil {
			continue
		}
		if byHost == nil {
			byHost = e.ledger.firedByHost()
		}
		var changes []Change
		hosts := e.suspects(r)
		for _, host := range hosts {
			changes = append(changes, e.changesOn(r, host, byHost)...)
		}
		if hosts == nil && e.events != nil && r.Cluster() != "" {
			changes = e.events(r.Cluster(), "")
		}
		// An alert on the trouble itself, this one included, explains nothing.
		changes = slices.DeleteFunc(changes, func(c Change) bool {
			return c.Time > r.Since || c.Time < r.Since-justBefore || c.Kind == "alert" && c.Time == r.Since
		})
		slices.SortFunc(changes, func(a, b Change) int {
			return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Text, b.Text))
		})
		changes = slices.Compact(changes)
		r.Before, r.explained = slices.Clone(changes[:min(len(changes), maxChanges)]), true
	}
}

// suspects returns the hosts of its own cluster that an alert is about.
func (e *Engine) suspects(r *record) []string {
	if r.Host() != "" {
		return []string{r.Host()}
	}
	var hosts []string
	for _, member := range r.Cause.Blamed[:min(len(r.Cause.Blamed), maxSuspects)] {
		if host, _, _ := strings.Cut(member, "@"); e.sight.host(r.Cluster(), host) != nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func (e *Engine) changesOn(r *record, name string, byHost map[string][]*record) (changes []Change) {
	cluster := r.Cluster()
	if host := e.sight.polled(cluster, name); host != nil {
		if boot, known := host.Number("boottime"); known {
			changes = append(changes, Change{Time: int64(boot), Kind: "reboot", Host: name, Text: name + " booted"})
		}
	}
	for _, other := range byHost[hostKey(cluster, strings.ToLower(name))] {
		if graver := e.graver(other); graver != nil && graver != r && other.State == Firing {
			continue // That one says it.
		}
		changes = append(changes, Change{Time: other.Since, Kind: "alert", Host: name, Text: cmp.Or(other.Annotations[Summary], other.Name())})
	}
	if e.events != nil {
		changes = append(changes, e.events(cluster, name)...)
	}
	return changes
}

// firedByHost lists a few of each host's alerts, so that a storm on one host costs no more than one on many.
func (l *ledger) firedByHost() map[string][]*record {
	const most = 4 * maxChanges
	byHost := map[string][]*record{}
	for _, records := range []map[string]*record{l.active, l.resolved} {
		for _, r := range records {
			if key := hostKey(r.Cluster(), strings.ToLower(r.Host())); r.Fired != 0 && r.Host() != "" && len(byHost[key]) < most {
				byHost[key] = append(byHost[key], r)
			}
		}
	}
	return byHost
}
