package alert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/model"
)

// Counts are the active alerts by how they stand. Each is counted once.
type Counts struct {
	Firing   int `json:"firing"`
	Pending  int `json:"pending"`
	Silenced int `json:"silenced"`
	Muted    int `json:"muted"`
}

// Count sorts active alerts.
func Count(alerts []*Alert) (c Counts) {
	for _, a := range alerts {
		switch {
		case a.State == Pending:
			c.Pending++
		case len(a.SilencedBy) > 0:
			c.Silenced++
		case a.MutedBy != "":
			c.Muted++
		default:
			c.Firing++
		}
	}
	return c
}

// Stats counts alerts and evaluations.
func (e *Engine) Stats() []model.Stat {
	counts := Count(e.Active())
	e.mu.Lock()
	defer e.mu.Unlock()
	return []model.Stat{
		{Name: "alerts_firing", Help: "Alerts that fire, and are neither silenced nor muted", Value: float64(counts.Firing)},
		{Name: "alerts_pending", Help: "Alerts whose trouble has not lasted long enough to fire", Value: float64(counts.Pending)},
		{Name: "alerts_quiet", Help: "Alerts that fire, and are silenced or muted", Value: float64(counts.Silenced + counts.Muted)},
		{Name: "alert_rule_failures", Help: "Evaluations of a rule that failed", Counter: true, Value: float64(e.failures)},
	}
}

// Troubles lists the rules that fail and the files that cannot be read or written.
func (e *Engine) Troubles() []model.Trouble {
	troubles := e.journal.troubles()
	e.mu.Lock()
	defer e.mu.Unlock()
	troubles = slices.Concat(troubles, e.silences.file.troubles(), e.thresholds.file.troubles())
	for _, g := range e.groups {
		for i, outcome := range g.outcomes {
			if outcome.err != nil {
				troubles = append(troubles, model.Trouble{Part: "alert rules", Since: outcome.failingSince, Message: fmt.Sprintf(
					"The rule %s in the group %q fails: %s. Its alerts stay as they are until it is mended.",
					g.Rules[i].Name, g.Name, strings.TrimSuffix(outcome.err.Error(), "."))})
			}
		}
	}
	return troubles
}

// RuleStatus is a rule, and how its last evaluation went.
type RuleStatus struct {
	Name          string            `json:"name"`
	Group         string            `json:"group"`
	Origin        rule.Origin       `json:"origin"`
	File          string            `json:"file,omitempty"`
	Record        bool              `json:"record,omitempty"`
	Expr          string            `json:"expr"` // "" for an alert that gmetad raises without a query
	For           int64             `json:"for"`
	KeepFiringFor int64             `json:"keep_firing_for"`
	Interval      int64             `json:"interval"`
	Labels        map[string]string `json:"labels,omitempty"`
	Annotations   map[string]string `json:"annotations,omitempty"`
	Off           bool              `json:"off,omitempty"`
	Error         string            `json:"error,omitempty"`
	Evaluated     int64             `json:"evaluated"`
	Seconds       float64           `json:"seconds"`
	Firing        int               `json:"firing"`
	Pending       int               `json:"pending"`
	Threshold     *rule.Threshold   `json:"threshold,omitempty"`
}

// Rules lists every rule, and counts those of its alerts that keep accepts.
func (e *Engine) Rules(keep func(*Alert) bool) (all []RuleStatus) {
	e.mu.Lock()
	defer e.mu.Unlock()
	add := func(status RuleStatus, owner string) {
		for _, r := range e.ledger.byOwner[owner] {
			switch {
			case status.Off || !keep(r.show()):
			case r.State == Firing:
				status.Firing++
			default:
				status.Pending++
			}
		}
		all = append(all, status)
	}
	for _, name := range rule.Native() {
		if !e.rules.Replaces(name) {
			add(RuleStatus{Name: name, Group: "ganglion-health", Origin: rule.BuiltIn, Off: e.rules.IsOff(name), Evaluated: e.observed.Load()}, name)
		}
	}
	for _, g := range e.groups {
		for i, r := range g.Rules {
			status, last := statusOf(g.Group, r), g.outcomes[i]
			if status.Evaluated, status.Seconds = last.evaluated, last.seconds; last.err != nil {
				status.Error = last.err.Error()
			}
			if g.Origin == rule.Saved {
				status.Threshold = new(e.thresholds.saved.Thresholds[i])
			}
			add(status, r.Key)
		}
	}
	for _, g := range e.rules.Off {
		for _, r := range g.Rules {
			status := statusOf(g, r)
			status.Off = true
			add(status, r.Key)
		}
	}
	return all
}

func statusOf(g *rule.Group, r *rule.Rule) RuleStatus {
	return RuleStatus{
		Name: r.Name, Group: g.Name, Origin: g.Origin, File: g.File, Record: r.Record, Expr: r.Expr,
		For: r.For, KeepFiringFor: r.KeepFiringFor, Interval: g.Interval, Labels: r.Labels, Annotations: r.Annotations,
	}
}
