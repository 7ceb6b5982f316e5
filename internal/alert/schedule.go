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
	e.followRules()
}

// followRules keeps alerts with their expressions when rules that differ in nothing else change places, and so keys.
func (e *Engine) followRules() {
	type definition struct{ kin, expr string }
	keys := map[definition][]string{}
	for _, g := range e.groups {
		for _, r := range g.Rules {
			d := definition{rule.Kin(r.Key), r.Expr}
			keys[d] = append(keys[d], r.Key)
		}
	}
	for _, r := range e.ledger.active {
		if owners := keys[definition{rule.Kin(r.Owner), r.Cause.Expr}]; owners != nil && !slices.Contains(owners, r.Owner) {
			e.ledger.disown(r)
			r.Owner = owners[0]
			e.ledger.insert(r)
			e.ledger.touch(r)
		}
	}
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
