package alert

import (
	"context"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/alert/rule"
)

// evaluationTimeout bounds one rule's queries.
const evaluationTimeout = 2 * time.Minute

// scheduledGroup is a group in force. The engine's lock guards its fields.
type scheduledGroup struct {
	*rule.Group
	begun    int64 // its last evaluation
	running  bool
	outcomes []outcome // of each rule
}

type outcome struct {
	evaluated    int64
	seconds      float64
	err          error
	failingSince int64
}

// schedule puts the configured and the saved rules in force.
func (e *Engine) schedule() {
	before := e.groups
	e.groups = nil
	for _, g := range append(slices.Clip(e.rules.Groups), e.thresholds.group) {
		if at := slices.IndexFunc(before, func(s *scheduledGroup) bool { return s.Group == g }); at >= 0 {
			e.groups = append(e.groups, before[at])
		} else if g != nil {
			e.groups = append(e.groups, &scheduledGroup{Group: g, outcomes: make([]outcome, len(g.Rules))})
		}
	}
	e.ownersChanged = true
}

// endRemoved ends the alerts whose rules are no longer in force.
func (e *Engine) endRemoved(now int64) {
	if !e.ownersChanged {
		return
	}
	e.ownersChanged = false
	inForce := map[string]bool{}
	for _, name := range rule.Native() {
		inForce[name] = e.native(name)
	}
	for _, g := range e.groups {
		for _, r := range g.Rules {
			inForce[r.Key] = true
		}
	}
	for owner, records := range e.ledger.byOwner {
		for _, r := range records {
			switch {
			case inForce[owner]:
			case e.thresholds.file.unreadable != nil && owner == rule.SavedKey(r.Name()):
				e.ledger.loseSight(r, now)
			default:
				e.ledger.end(r, RuleRemoved, now)
			}
		}
	}
}

// isDue reports whether an interval has passed since last, or the clock has been put back, and if so moves last on.
func isDue(last *int64, interval, now int64) bool {
	if now >= *last && now-*last < interval {
		return false
	}
	*last = now
	return true
}

// due returns the groups that are to be evaluated now. There are none before health has been heard.
func (e *Engine) due(now int64) (groups []*scheduledGroup) {
	e.mu.Lock()
	sight := e.sight
	tend := sight != nil && isDue(&e.tended, tendEvery, now)
	for _, g := range e.groups {
		if sight != nil && !g.running && isDue(&g.begun, g.Interval, now) {
			g.running, groups = true, append(groups, g)
		}
	}
	e.mu.Unlock()
	if tend {
		e.tend(sight.grid, now)
	}
	e.evaluated.Store(now)
	return groups
}

func (e *Engine) evaluateGroup(ctx context.Context, g *scheduledGroup, now int64) {
	e.mu.Lock()
	grid, externalURL := e.sight.grid, e.externalURL
	alerted := map[*rule.Rule][]string{}
	for _, r := range g.Rules {
		for _, known := range e.ledger.byOwner[r.Key] {
			alerted[r] = append(alerted[r], known.Host())
		}
	}
	e.mu.Unlock()
	for i, query := range g.Queries(grid, e.options.FoldHostCase, alerted) {
		run := evaluation{
			Engine: e, group: g, rule: g.Rules[i], now: now,
			templates: rule.Templates{Rule: g.Rules[i], Querier: e.options.Querier, At: time.Unix(now-g.Offset, 0), ExternalURL: externalURL},
		}
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, evaluationTimeout)
		err := run.evaluate(limited, query)
		cancel()
		if ctx.Err() != nil {
			return // gmetad is stopping, which is no news of any alert
		}
		e.conclude(g, i, outcome{evaluated: now, seconds: time.Since(began).Seconds(), err: err})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	g.running = false
	e.settle(now)
}

func (e *Engine) conclude(g *scheduledGroup, i int, result outcome) {
	e.mu.Lock()
	last := g.outcomes[i]
	if result.err != nil {
		e.failures++
		if result.failingSince = last.failingSince; last.err == nil {
			result.failingSince = result.evaluated
		}
	}
	g.outcomes[i] = result
	e.mu.Unlock()
	if result.err != nil && last.err == nil {
		e.options.Log.Warn("a rule fails", "group", g.Name, "rule", g.Rules[i].Name, "error", result.err)
	}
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
