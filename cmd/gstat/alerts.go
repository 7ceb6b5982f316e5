package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/alert/severity"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/hostlist"
)

// activeAlert is as much of the API's alert as is shown. The engine's own type would bring PromQL into this program.
type activeAlert struct {
	Labels      struct{ AlertName, Cluster, Host, Severity string }
	Annotations struct{ Summary string }
	Cause       struct{ Kind string }
	State       string
	Since       int64
	Ended       int64
	SilencedBy  []string `json:"silenced_by"`
	MutedBy     string   `json:"muted_by"`
}

// alertLine is the firing alerts of one rule in one cluster.
type alertLine struct {
	standing      string // a severity, silenced or muted
	name, summary string
	since         int64
	hosts         []string
	several       bool // of them
	lasting       bool // some trouble is still there, and not only held in case it returns
}

// alertLines returns the worst first. It leaves out what the verdicts say already.
func alertLines(alerts []activeAlert) (lines []alertLine) {
	index := map[[2]string]int{}
	for _, a := range alerts {
		if a.State != "firing" || a.Cause.Kind == "verdict" || a.Cause.Kind == "host" {
			continue
		}
		key := [2]string{a.standing(), strings.TrimSpace(a.Labels.Cluster + " " + a.Labels.AlertName)}
		if _, known := index[key]; !known {
			index[key] = len(lines)
			lines = append(lines, alertLine{standing: key[0], name: key[1], summary: cmp.Or(a.Annotations.Summary, a.Labels.AlertName), since: a.Since})
		}
		line := &lines[index[key]]
		line.lasting = line.lasting || a.Ended == 0
		if line.since = min(line.since, a.Since); a.Labels.Host == "" {
			continue
		}
		if line.hosts = append(line.hosts, a.Labels.Host); line.hosts[0] != a.Labels.Host {
			line.summary, line.several = a.Labels.AlertName, true
		}
	}
	for i, line := range lines {
		if line.several {
			lines[i].summary += " on " + hostlist.Fold(line.hosts)
		}
		if !line.lasting {
			lines[i].summary += " (clearing)"
		}
	}
	order := []string{"critical", "warning", "info", "muted", "silenced"}
	slices.SortStableFunc(lines, func(a, b alertLine) int { return slices.Index(order, a.standing) - slices.Index(order, b.standing) })
	return lines
}

func (a activeAlert) standing() string {
	switch {
	case len(a.SilencedBy) > 0:
		return "silenced"
	case a.MutedBy != "":
		return "muted"
	}
	return severity.Of(a.Labels.Severity).String()
}

func (a alertLine) status() (code int, word string) {
	switch a.standing {
	case severity.Critical.String():
		return nagiosStatus(health.Unavailable)
	case severity.Warning.String():
		return nagiosStatus(health.Degraded)
	}
	return nagiosStatus(health.OK)
}
