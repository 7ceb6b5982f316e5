package alert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
)

const (
	// unknownAfter lets one failed poll pass without a word.
	unknownAfter = 45
	// tooLate is how long a trouble may have been over when it is learned of, and still be told.
	tooLate = 5 * minute

	stateLabel    = "state"
	instanceLabel = "instance"
	groupLabel    = "group"
)

var verdictNames = map[health.Kind]string{
	health.KindNodes: rule.Nodes, health.KindPartitions: rule.Partitions, health.KindRaft: rule.Raft, health.KindDataLoss: rule.DataLoss,
}

// verdictState is what a run remembers of a verdict's alert.
type verdictState struct {
	// A trouble that is over is told by the reason that lasted longest, as its last is only a step of the recovery.
	reason, chiefReason  string
	reasonSince, longest int64
	lostSince            int64 // when the whole cluster went out of sight, or 0
}

// longestReason ends the present reason.
func (v *verdictState) longestReason(now int64) string {
	if lasted := now - v.reasonSince; v.reason != "" && lasted > v.longest {
		v.chiefReason, v.longest = v.reason, lasted
	}
	v.reason = ""
	return v.chiefReason
}

func (v *verdictState) give(reason string, now int64) {
	if v.longestReason(now) == "" {
		v.chiefReason = reason
	}
	v.reason, v.reasonSince = reason, now
}

// verdictKey includes the state, as each state is an alert of its own.
func verdictKey(subject health.Subject, state health.State) string {
	return strings.Join([]string{subject.Cluster, subject.Instance, subject.Group, string(state)}, separator)
}

func (l *ledger) verdictAlert(subject health.Subject, state health.State) *record {
	return l.byOwner[verdictNames[subject.Kind]][verdictKey(subject, state)]
}

// raiseVerdicts keeps an alert for each verdict that is not ok.
func (e *Engine) raiseVerdicts(replayed []health.Report) {
	now := e.sight.report.Time
	e.replay(replayed, now)
	pass := e.ledger.beginPass()
	alerted := map[[2]string]bool{} // clusters and instances
	for _, name := range verdictNames {
		for _, r := range e.ledger.byOwner[name] {
			alerted[[2]string{r.Cluster(), r.Labels[instanceLabel]}] = true
		}
	}
	for subject, verdict := range e.sight.report.Verdicts() {
		if verdict.State != health.OK || alerted[[2]string{subject.Cluster, subject.Instance}] {
			e.applyVerdict(subject, verdict, now, pass)
		}
	}
	for _, name := range verdictNames {
		for _, r := range e.ledger.byOwner[name] {
			if r.pass != pass && e.native(name) {
				e.missVerdict(r, now)
			}
		}
	}
}

// replay applies verdicts that held between two polls, so that a brief trouble is told, with its true end.
func (e *Engine) replay(replayed []health.Report, now int64) {
	// What was overtaken long ago is history, and health has it.
	current := map[health.Subject]int{}
	for i, past := range replayed {
		for subject := range past.Verdicts() {
			if now-past.Time > tooLate {
				current[subject] = i
			}
		}
	}
	for i, past := range replayed {
		for subject, verdict := range past.Verdicts() {
			if i >= current[subject] && verdict.State != health.Unknown {
				e.applyVerdict(subject, verdict, past.Time, 0)
			}
		}
	}
}

// applyVerdict moves on the alerts of all of a subject's states.
func (e *Engine) applyVerdict(subject health.Subject, verdict health.Verdict, now int64, pass int) {
	if !e.native(verdictNames[subject.Kind]) {
		return
	}
	starting := verdict.State != health.OK && verdict.Has(health.Starting)
	if verdict.State != health.OK && !starting {
		e.raiseVerdict(subject, verdict, now)
	}
	for _, state := range health.States() {
		r := e.ledger.verdictAlert(subject, state)
		if r == nil {
			continue
		}
		switch r.pass = pass; {
		case starting || verdict.State == health.Unknown && state != health.Unknown:
			e.ledger.loseSight(r, now)
		// A source that answers again has recovered, though its cluster may have a dead host.
		case verdict.State == health.OK, subject.Kind == health.KindNodes && state == health.Unknown && verdict.State == health.Degraded:
			e.ledger.lapse(r, Recovered, now)
		case verdict.State != state:
			e.ledger.lapse(r, Superseded, now)
		}
	}
}

func (e *Engine) raiseVerdict(subject health.Subject, verdict health.Verdict, now int64) {
	l, r := e.ledger, e.ledger.verdictAlert(subject, verdict.State)
	if r == nil {
		if r = l.open(verdictNames[subject.Kind], verdictKey(subject, verdict.State), verdictLabels(subject, verdict.State), verdict.Since); r == nil {
			return
		}
		r.Cause.Kind, r.Source = ByVerdict, e.sight.sourceOf(subject.Cluster)
	}
	if r.Ended != 0 {
		r.verdict = verdictState{}
	}
	if r.verdict.reason != verdict.Reason || r.Annotations == nil {
		r.verdict.give(verdict.Reason, now)
		r.Annotations = map[string]string{Summary: subject.String() + ": " + string(verdict.State), Description: verdict.Reason, Advice: adviceOn(subject, verdict)}
		r.Cause.Causes = verdict.Causes
		l.touch(r)
	}
	// Another member's failure is news, even while the alert for the last one is held.
	if blamed := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Cause.Blamed, verdict.Faulty())))); len(blamed) > len(r.Cause.Blamed) {
		if r.Cause.Blamed = blamed; r.State == Firing {
			r.Revision++
		}
		l.touch(r)
	}
	if subject.Kind == health.KindNodes {
		l.measure(r, verdict, now)
	}
	l.damp(r, now)
	l.persist(r, verdict.State != health.Unknown || now-verdict.Since >= unknownAfter, now)
}

// measure finds news that changes neither a cluster's state nor who is blamed: more of a
// child grid's hosts have died, or a cluster that was partly out of sight is now wholly so.
func (l *ledger) measure(r *record, verdict health.Verdict, now int64) {
	var extent int64
	switch {
	case verdict.Has(health.SourceDown) || verdict.Has(health.NoHostHeard) || verdict.Has(health.NeverPolled):
		if r.verdict.lostSince = cmp.Or(r.verdict.lostSince, now); r.State == Firing && now-r.verdict.lostSince < unknownAfter {
			return
		}
		extent = 1
	case verdict.Has(health.NotPolledYet) || verdict.Has(health.NotWatching):
		return
	default:
		r.verdict.lostSince = 0
		for _, cause := range verdict.Causes {
			if cause.Kind == health.HostsSilent && len(cause.Members) == 0 {
				extent = cause.Count
			}
		}
	}
	if extent > r.Extent && r.State == Firing {
		r.Revision++
	}
	set(l, r, &r.Extent, extent)
}

// missVerdict moves on an alert whose subject has no verdict any more.
func (e *Engine) missVerdict(r *record, now int64) {
	source := e.sight.source(r.Source)
	firstAnswer := source != nil && source.Reachable && health.Verdict{Causes: r.Cause.Causes}.Has(health.NeverPolled)
	switch {
	case r.Owner == rule.DataLoss || firstAnswer: // a loss is remembered until it is acknowledged
		e.ledger.lapse(r, Recovered, now)
	case e.sight.mayBeHidden(r):
		e.ledger.loseSight(r, now)
	default:
		e.ledger.lapse(r, HostGone, now)
	}
}

func verdictLabels(subject health.Subject, state health.State) map[string]string {
	labels := map[string]string{
		NameLabel: verdictNames[subject.Kind], SeverityLabel: Warning, stateLabel: string(state),
		ClusterLabel: subject.Cluster, instanceLabel: subject.Instance, groupLabel: subject.Group,
	}
	if state.Critical() {
		labels[SeverityLabel] = Critical
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	return labels
}

func adviceOn(subject health.Subject, verdict health.Verdict) string {
	switch {
	case subject.Kind == health.KindDataLoss:
		return "Check the system's data, and then acknowledge the loss on the health page or with gmetad --acknowledge."
	case verdict.Has(health.SourceDown) || verdict.Has(health.NeverPolled) || verdict.Has(health.NotPolledYet):
		return "The status page says why polls fail. Check the gmond that the data_source names, and the network to it."
	case subject.Kind == health.KindNodes:
		return "Open the cluster's page to see which hosts, and since when."
	case verdict.State == health.Unknown:
		return "The system may be serving. Check the gmonds on its members, and what their logs say of it."
	case verdict.State == health.Split || verdict.Has(health.LinksDown):
		return "The health page shows who can reach whom. Mend the network before you restart any member."
	}
	return "The health page shows each member's state. Start with the logs of those that are named."
}
