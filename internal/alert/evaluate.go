package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
)

const (
	// One rule, and all of them together, may have this many alerts. Those of health are not counted.
	maxAlertsOfRule  = 25_000
	maxAlertsOfRules = 50_000
	// Templates are slow, so a rule with more than fewAlerts has their figures renewed only every rewordEvery.
	fewAlerts   = 100
	rewordEvery = 5 * minute
	// vanishAfter is how long a host must report without a series before that is taken to be gone for good.
	vanishAfter = 30 * minute
	// pendingPatience is how long an alert that has not fired is kept while it is out of sight.
	pendingPatience = hour
)

var errSameLabels = errors.New("two of its results have the same labels")

// ruledState is what a run remembers of a rule's alert.
type ruledState struct {
	worded  int64 // when its annotations were expanded
	missing int64 // since when its series have been missing with nothing to explain it, or 0
	// blinded is set when sight of it is lost, and back is when that returned.
	blinded bool
	back    int64
	partial bool // it is out of sight for lack of some of what it adds up
}

// evaluation is one run of one rule. Its queries and templates run without the engine's lock.
type evaluation struct {
	*Engine
	group     *scheduledGroup
	rule      *rule.Rule
	templates rule.Templates
	now       int64
}

// finding is one result of an alerting rule.
type finding struct {
	sample      promql.Sample
	labels      map[string]string
	reword      bool
	annotations map[string]string
	evidence    *evidence // only if it is new
}

func (v evaluation) evaluate(ctx context.Context, query string) (err error) {
	var vector promql.Vector
	if query != "" {
		vector, err = v.options.Querier.Instant(ctx, query, v.templates.At)
	}
	if limit := v.group.Limit; err == nil && limit > 0 && len(vector) > limit {
		err = fmt.Errorf("it gives %d results, and its group's limit is %d", len(vector), limit)
	}
	if v.rule.Record {
		return v.record(ctx, vector, err)
	}
	if err == nil {
		var refused int
		if refused, err = v.alert(ctx, vector); refused > 0 {
			return fmt.Errorf("%d of its alerts are left out, as a rule may have %d and all rules %d", refused, maxAlertsOfRule, maxAlertsOfRules)
		}
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		v.whileInForce(func() {
			for _, r := range v.ledger.byOwner[v.rule.Key] {
				v.hide(r)
			}
		})
	}
	return err
}

// whileInForce runs a change under the lock, unless the rule was replaced meanwhile.
func (v evaluation) whileInForce(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if slices.Contains(v.groups, v.group) {
		change()
	}
}

// alert moves the rule's alerts on by its results, and returns how many found no room.
func (v evaluation) alert(ctx context.Context, vector promql.Vector) (refused int, err error) {
	found := make(map[string]*finding, len(vector))
	for _, sample := range vector {
		f := &finding{sample: sample, labels: v.templates.Labels(ctx, sample)}
		id := Fingerprint(f.labels)
		if found[id] != nil {
			return 0, fmt.Errorf("%w: %s", errSameLabels, sample.Metric)
		}
		found[id] = f
	}
	missed := map[string]*evidence{}
	v.whileInForce(func() { refused = v.compare(found, missed) })

	wanted := slices.Collect(maps.Values(missed))
	for _, f := range found {
		if f.reword {
			f.annotations = v.templates.Annotations(ctx, f.sample)
		}
		if f.evidence != nil {
			wanted = append(wanted, f.evidence)
		}
	}
	if err := v.gather(ctx, wanted); err != nil {
		return 0, err
	}
	if err := v.gatherLost(ctx, missed); err != nil {
		return 0, err
	}
	v.whileInForce(func() {
		for id, f := range found {
			v.find(id, f)
		}
		for id, evidence := range missed {
			if r := v.ledger.byOwner[v.rule.Key][id]; r != nil {
				v.miss(r, evidence)
			}
		}
	})
	return refused, nil
}

// compare marks what must be looked up for each finding, drops those that have no room, and lists the alerts that were not found.
func (v evaluation) compare(found map[string]*finding, missed map[string]*evidence) (refused int) {
	known := v.ledger.byOwner[v.rule.Key]
	room := maxAlertsOfRules
	for owner, records := range v.ledger.byOwner {
		if !slices.Contains(rule.Native(), owner) {
			room -= len(records)
		}
	}
	room = min(room, maxAlertsOfRule-len(known))
	for id, f := range found {
		switch r := known[id]; {
		case r == nil && room <= 0:
			delete(found, id)
			refused++
		case r == nil || r.Cause.Expr != v.rule.Expr:
			f.reword, f.evidence = true, v.evidenceFor(f.labels)
			room--
		default:
			fires := r.State == Pending && v.now-r.Since >= v.rule.For
			f.reword = fires || len(found) <= fewAlerts || v.now-r.ruled.worded >= rewordEvery
		}
	}
	for id, r := range known {
		if found[id] == nil {
			missed[id] = v.evidenceFor(r.Labels)
			if r.Host() == "" && r.State == Firing && r.Ended == 0 {
				missed[id].lastFound = r.Found
			}
		}
	}
	return refused
}

func (v evaluation) find(id string, f *finding) {
	l, r := v.ledger, v.ledger.byOwner[v.rule.Key][id]
	if r == nil {
		if r = l.open(v.rule.Key, id, f.labels, v.now); r == nil {
			return
		}
	}
	if f.evidence != nil {
		r.Cause, r.Evidence = Cause{Kind: ByRule, Expr: v.rule.Expr, Metric: f.evidence.metric}, f.evidence.selectors
		r.Sender = f.evidence.sender
		cluster, _ := r.place()
		r.Source = v.sight.sourceOf(cluster)
		l.touch(r)
	}
	if f.reword {
		value := &f.sample.F
		if math.IsNaN(*value) || math.IsInf(*value, 0) {
			value = nil
		}
		old := r.Cause.Value
		if !maps.Equal(r.Annotations, f.annotations) || (old == nil) != (value == nil) || old != nil && *old != *value {
			if r.Annotations, r.Cause.Value = f.annotations, nil; value != nil {
				r.Cause.Value = new(*value) // a copy, or the finding would be kept alive
			}
			l.reword(r)
		}
		r.ruled.worded = v.now
	}
	// A sum that one dead host keeps firing must not hide its next rise.
	if r.ruled.partial && r.Unseen != 0 && v.now-r.Unseen >= vanishAfter {
		r.Revision++
	}
	r.Found, r.Hold, r.ruled = v.now, v.rule.KeepFiringFor, ruledState{worded: r.ruled.worded}
	l.persist(r, v.now-r.Since >= v.rule.For, v.now)
}

// miss moves on an alert that the rule no longer gives. That is good news only if its series are still there.
func (v evaluation) miss(r *record, present *evidence) {
	seen := !slices.ContainsFunc(r.Evidence, func(selector string) bool {
		return slices.Contains(v.rule.Selectors, selector) && !slices.Contains(present.selectors, selector)
	})
	r.Hold = v.rule.KeepFiringFor
	switch {
	case r.Ended != 0:
		v.ledger.lapse(r, Recovered, v.now)
	case v.lostCluster(r):
		r.ruled.missing = 0
		v.hide(r)
	case !seen:
		v.missSeries(r)
	case v.missParts(r, present):
	// Series that have only just returned may have done so after the rule's own query.
	case r.ruled.blinded && (v.rule.WarmUp > 0 || r.Unseen != 0):
		r.ruled = ruledState{back: v.now}
	case v.now-r.ruled.back >= v.rule.WarmUp:
		v.ledger.lapse(r, Recovered, v.now)
	}
}

// lostCluster reports whether an alert on the whole grid may have lost a part of what it adds up.
func (v evaluation) lostCluster(r *record) bool {
	return r.Cluster() == "" && !r.Sender.Sole && len(r.Evidence) > 0 && slices.ContainsFunc(v.sight.report.Nodes, func(nodes health.Nodes) bool {
		return blind(&nodes) && nodes.Since >= r.Since && v.now-nodes.Since < day && v.rule.ReadsClusters()
	})
}

// missSeries decides whether series that have stopped may yet return.
func (v evaluation) missSeries(r *record) {
	cluster, name := r.place()
	nodes, host := v.sight.nodes(cluster), v.sight.host(cluster, name)
	if host == nil && r.Host() == "" && !r.Sender.Sole {
		name = "" // it was only one of several
	}
	unknown := cluster != "" && nodes == nil || nodes != nil && name != "" && host == nil
	switch {
	case unknown && !v.sight.mayBeHidden(r):
		v.ledger.end(r, HostGone, v.now)
	case unknown || nodes != nil && blind(nodes) || host != nil && (host.State != health.Up || host.Stale) || v.stillListed(r):
		r.ruled.missing = 0
		v.hide(r)
	default:
		v.awaitSeries(r)
	}
}

// awaitSeries gives series that are missing with nothing to explain it some time to return.
func (v evaluation) awaitSeries(r *record) {
	if r.ruled.missing = cmp.Or(r.ruled.missing, v.now); v.now-r.ruled.missing >= vanishAfter {
		v.ledger.end(r, SeriesGone, v.now)
	} else {
		v.hide(r)
	}
}

// stillListed reports whether the host's gmond still has the metric, whose sender has then stopped without withdrawing it.
func (v evaluation) stillListed(r *record) bool {
	if host := v.sight.polled(r.place()); host != nil {
		for _, metric := range host.Current() {
			if metric.Name == r.Cause.Metric {
				return true
			}
		}
	}
	return false
}

func (v evaluation) hide(r *record) {
	r.ruled.blinded = true
	if v.ledger.loseSight(r, v.now); r.State == Pending && v.now-r.Unseen >= pendingPatience {
		v.ledger.end(r, SeriesGone, v.now)
	}
}
