package notify

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/alert"
)

// An incident's key depends on nothing but the alerts, so that redundant gmetads agree on it.
// They find an outage in different parts, so its key comes not from its own alerts, but from
// its group and those of the group that were firing before it. Under the group's key alone
// it would wake nobody, and one host that stays dead would hide every later death.

// sameOutage is the most seconds between the beginnings of alerts that share an incident.
const sameOutage = 120

func incidentOf(group string, a *alert.Alert) string {
	if a.Cause.Kind == alert.ByGmetad && group != stormGroup {
		machine, _ := os.Hostname() // Each gmetad has its own troubles.
		group += machine
	}
	return "ganglion-" + digest(group)
}

// openIncidents returns when each began.
func (l *ledger) openIncidents() map[string]int64 {
	began := map[string]int64{}
	for _, e := range l.entries {
		if since, known := began[e.Incident]; e.Incident != "" && (!known || e.alert.Since < since) {
			began[e.Incident] = e.alert.Since
		}
	}
	return began
}

// joinIncidents adds new alerts to the open incident of their group that began with them.
func (l *ledger) joinIncidents() {
	open := l.openIncidents()
	ofGroup := map[string]map[string]bool{}
	for _, e := range l.entries {
		if e.Incident != "" {
			if ofGroup[e.group] == nil {
				ofGroup[e.group] = map[string]bool{}
			}
			ofGroup[e.group][e.Incident] = true
		}
	}
	for _, e := range l.entries {
		if e.Incident != "" || !l.isNews(e) {
			continue
		}
		for key := range ofGroup[e.group] {
			if gap := e.alert.Since - open[key]; max(gap, -gap) <= sameOutage && (e.Incident == "" || key < e.Incident) {
				e.Incident, l.changed = key, true
			}
		}
	}
}

func (l *ledger) openIncident(group string, entries []*entry) {
	base := incidentOf(group, entries[0].alert)
	var earlier []string
	for id, e := range l.entries {
		if e.Incident != "" && e.alert.State == alert.Firing && (e.group == group || strings.HasPrefix(e.Incident, base)) {
			earlier = append(earlier, id)
		}
	}
	key := base
	if slices.Sort(earlier); earlier != nil {
		key += "-" + digest(strings.Join(earlier, ""))
	}
	for open := l.openIncidents(); open[key] != 0; {
		key = base + "-" + digest(key)
	}
	for _, e := range entries {
		e.Incident, l.changed = key, true
	}
}

// closeQuietly settles good news about a part of an incident, for which PagerDuty has no event.
func (l *ledger) closeQuietly(g *group, now time.Time) bool {
	if !l.incidents || g.bad || g.still == nil {
		return false
	}
	var m message
	for _, e := range g.owed {
		m.news = append(m.news, e.alert)
	}
	l.settle(outcome{message: m}, now)
	return true
}
