package notify

import (
	"maps"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	firstRetry   = time.Second
	slowestRetry = time.Minute
	// forgetAfter is how long an alert that was told may be missing from the feed before the
	// receiver hears so. That takes the loss of the engine's files, after which it may fire again.
	forgetAfter = time.Hour
	// forgotten is the ending of such an alert.
	forgotten alert.Ending = "forgotten"
)

// told is the last that a receiver heard of an alert.
type told string

const (
	toldNothing  told = ""
	toldFiring   told = "firing"
	toldResolved told = "resolved"
	// passedOver is an alert of which it is not to hear, not even that it ended.
	passedOver told = "passed"
)

// entry is one alert in a ledger. The exported fields are saved.
type entry struct {
	Told     told   `json:"told,omitempty"`
	Since    int64  `json:"since,omitempty"` // of the occurrence that was told
	Revision int    `json:"revision,omitempty"`
	At       int64  `json:"at,omitempty"`       // when
	Silenced bool   `json:"silenced,omitempty"` // since then, so it is told again if it outlasts the silence
	Incident string `json:"incident,omitempty"` // the key that it has at PagerDuty

	alert    *alert.Alert // as last seen
	group    string
	listed   bool      // by the feed, at the last look
	seen     time.Time // there
	owedFrom time.Time
	failures int
	retry    time.Time
	sending  bool
}

// ledger is what one receiver has been told. It has no clock and does no I/O.
type ledger struct {
	policy
	admits  func(*alert.Alert) bool
	began   int64 // what ended before the receiver was first configured is no news
	entries map[string]*entry
	changed bool // since it was saved
}

// groupLabels are those that the alerts of one message share.
func groupLabels(a *alert.Alert) prom.LabelSet {
	labels := labelSet(a.Labels)
	maps.DeleteFunc(labels, func(name prom.LabelName, _ prom.LabelValue) bool {
		if a.Cause.Kind == alert.ByVerdict || a.Cause.Kind == alert.ByGmetad {
			return name == "group" // One dead node under a hundred Raft groups is one message.
		}
		return name != alert.NameLabel && name != alert.ClusterLabel && name != alert.SeverityLabel
	})
	return labels
}

func labelSet(labels map[string]string) prom.LabelSet {
	set := make(prom.LabelSet, len(labels))
	for name, value := range labels {
		set[prom.LabelName(name)] = prom.LabelValue(value)
	}
	return set
}

// hears reports whether an alert is neither silenced nor muted, as far as this receiver goes.
func (l *ledger) hears(a *alert.Alert) bool {
	return !a.Quiet() || l.program && a.Cause.Kind == alert.ByVerdict && len(a.SilencedBy) == 0
}

// observe takes the feed's alerts.
func (l *ledger) observe(alerts []*alert.Alert, now time.Time) {
	for _, e := range l.entries {
		e.listed = false
	}
	for _, a := range alerts {
		e := l.entries[a.ID]
		switch {
		case a.State == alert.Pending, e == nil && !l.admits(a):
			continue
		case e == nil:
			e = &entry{group: groupLabels(a).String()}
			l.entries[a.ID] = e
		case a.State == alert.Resolved && a.Since < e.alert.Since && e.listed:
			continue // The feed has a later occurrence too.
		}
		l.changed = l.changed || e.alert == nil || e.alert.State != a.State
		e.alert, e.listed, e.seen = a, true, now
	}
	firing := l.firingSubjects()
	for id, e := range l.entries {
		before := *e
		if !e.listed && !l.outlivesFeed(e, now) {
			delete(l.entries, id)
			l.changed = true
			continue
		}
		l.review(e, firing)
		l.changed = l.changed || e.Told != before.Told || e.Silenced != before.Silenced
	}
}

// outlivesFeed reports whether an alert that the feed no longer has is still open at the receiver.
func (l *ledger) outlivesFeed(e *entry, now time.Time) bool {
	if e.alert.State == alert.Firing && now.Sub(e.seen) >= forgetAfter {
		ended := *e.alert
		ended.State, ended.Ended, ended.Ending = alert.Resolved, e.seen.Unix(), forgotten
		e.alert = &ended
	}
	return e.open() || e.sending
}

// open reports whether the receiver takes the alert to be firing, or may do so.
func (e *entry) open() bool { return e.Told == toldFiring || e.Incident != "" }

// review decides what the receiver is not to hear of.
func (l *ledger) review(e *entry, firing map[string]bool) {
	a := e.alert
	pass := func() { e.Told, e.Since = passedOver, a.Since }
	switch {
	case e.sending:
	case a.Ending == alert.Superseded && !l.program && !l.incidents && firing[subjectOf(a)]:
		pass() // People have heard of the new state, which says it all.
	case e.open():
		e.Silenced = e.Silenced || len(a.SilencedBy) > 0
	case e.Told == toldResolved && e.Since == a.Since && a.State == alert.Resolved:
	case !l.hears(a), !l.admits(a), a.State == alert.Resolved && (l.incidents || a.Ended < l.began):
		pass()
	case e.Told == passedOver && (e.Since != a.Since || a.State == alert.Firing && a.Ended == 0):
		e.Told = toldNothing
	}
}

// subjectOf is what a verdict or a host's alert is about, whatever its state.
func subjectOf(a *alert.Alert) string {
	if a.Cause.Kind == alert.ByHost {
		return a.Cluster() + "\x00" + a.Host()
	}
	return a.Name() + "\x00" + a.Cluster() + "\x00" + a.Labels["instance"] + "\x00" + a.Labels["group"]
}

func (l *ledger) firingSubjects() map[string]bool {
	subjects := map[string]bool{}
	for _, e := range l.entries {
		if e.alert.Cause.Kind != alert.ByRule && e.alert.State == alert.Firing && l.hears(e.alert) {
			subjects[subjectOf(e.alert)] = true
		}
	}
	return subjects
}

// isNews reports whether the receiver has yet to hear of the alert as it is now.
func (l *ledger) isNews(e *entry) bool {
	a := e.alert
	switch {
	case e.Told == passedOver:
		return false
	case a.State == alert.Resolved:
		return e.Told != toldResolved || e.Since != a.Since
	case !l.hears(a):
		return false
	}
	return e.Told != toldFiring || e.Since != a.Since || a.Revision > e.Revision || e.Silenced && a.Ended == 0
}

// repeatAt returns when to say again that the alert fires, if ever.
func (l *ledger) repeatAt(e *entry) (at time.Time, ever bool) {
	// An Alertmanager that restarts has lost its alerts, silenced or not.
	ever = l.repeat > 0 && e.Told == toldFiring && e.alert.State == alert.Firing && (l.relay || l.hears(e.alert))
	return time.Unix(e.At, 0).Add(l.repeat), ever
}

// settle notes what became of a message, or of a part of one.
func (l *ledger) settle(o outcome, now time.Time) {
	for _, a := range o.news {
		e := l.entries[a.ID]
		e.sending = false
		if o.err != nil {
			e.retry = now.Add(outbound.Backoff{First: firstRetry, Longest: slowestRetry}.After(e.failures))
			e.failures++
			continue
		}
		before := *e
		e.Told, e.Since, e.Revision, e.At, e.Silenced = toldFiring, a.Since, a.Revision, now.Unix(), len(a.SilencedBy) > 0
		e.failures, e.retry, e.owedFrom = 0, time.Time{}, time.Time{}
		if a.State == alert.Resolved {
			e.Told, e.Incident, e.Silenced = toldResolved, "", false
		}
		// A program is told everything again at a start, so its repeats need no saving.
		l.changed = l.changed || !l.program || !o.repeat || e.Told != before.Told
	}
	if o.err == nil && !l.relay {
		for _, a := range o.still {
			if e := l.entries[a.ID]; e != nil {
				e.At = now.Unix()
			}
		}
	}
}
