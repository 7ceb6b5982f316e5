// Package alert decides what is wrong in a grid. Health verdicts, dead hosts and
// rules all raise alerts in one Engine, which keeps their states across restarts,
// mutes those that follow from another, and applies silences. Telling people is
// the job of the notify subpackage, which reads a Feed.
//
// An alert is resolved only by evidence that its trouble is over, or because what
// it is about is gone for good. Times are Unix seconds.
package alert

import (
	prom "github.com/prometheus/common/model"

	"github.com/ganglion/ganglion/internal/health"
)

// Labels and annotations that have a meaning here.
const (
	NameLabel     = "alertname"
	ClusterLabel  = "cluster"
	HostLabel     = "host"
	SeverityLabel = "severity"

	Summary     = "summary"     // what is wrong, in a few words
	Description = "description" // the figures, or the verdict's reason
	Advice      = "advice"      // what to look at
)

// The severities of the built-in alerts. A rule may give any other.
const (
	Critical = "critical"
	Warning  = "warning"
)

// State is how far an alert has come.
type State string

// The states.
const (
	Pending  State = "pending" // its rule's "for" has not passed
	Firing   State = "firing"
	Resolved State = "resolved"
)

// Ending says why an alert was resolved.
type Ending string

// The endings. Only Recovered is good news.
const (
	Recovered   Ending = "recovered"
	Superseded  Ending = "superseded"   // the verdict moved to another bad state, which is another alert
	HostGone    Ending = "host_gone"    // its host, cluster or system was retired or forgotten
	SeriesGone  Ending = "series_gone"  // its host has long been reporting without it, as after an unmount
	RuleRemoved Ending = "rule_removed" // or turned off
)

// Alert is one trouble. It is immutable: a change makes a new one.
type Alert struct {
	// ID is the labels' fingerprint, as Alertmanager writes it. Redundant gmetads agree on it.
	ID          string            `json:"id"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	State       State             `json:"state"`
	// Since is when the trouble began. A trouble that returns after it was resolved has a new one.
	Since int64 `json:"since"`
	Fired int64 `json:"fired,omitempty"`
	// Ended is when the trouble stopped. While the alert still fires, the good news
	// is being held back in case the trouble returns.
	Ended  int64  `json:"ended,omitempty"`
	Ending Ending `json:"ending,omitempty"` // set once it is resolved
	// Revision grows when a firing alert has news, such as another member to blame.
	Revision int   `json:"revision,omitempty"`
	Cause    Cause `json:"cause"`
	// Before is what changed in the minutes before Since, the latest first.
	Before []Change `json:"before,omitempty"`
	// Unseen is since when the trouble has been out of sight, or 0. The alert stays as it was.
	Unseen     int64    `json:"unseen,omitempty"`
	SilencedBy []string `json:"silenced_by,omitempty"` // IDs of silences
	MutedBy    string   `json:"muted_by,omitempty"`    // the ID of the firing alert that this one follows from
}

// Name returns the alertname label.
func (a *Alert) Name() string { return a.Labels[NameLabel] }

// Cluster returns the cluster that the alert is about, or "".
func (a *Alert) Cluster() string { return a.Labels[ClusterLabel] }

// Host returns the host that the alert is about, or "".
func (a *Alert) Host() string { return a.Labels[HostLabel] }

// Severity returns the severity label.
func (a *Alert) Severity() string { return a.Labels[SeverityLabel] }

// Quiet reports whether the alert is silenced or muted. That is not the end of it.
func (a *Alert) Quiet() bool { return len(a.SilencedBy) > 0 || a.MutedBy != "" }

// Fingerprint returns the ID of an alert with these labels.
func Fingerprint(labels map[string]string) string {
	return prom.Fingerprint(prom.LabelsToSignature(labels)).String()
}

// CauseKind says what raised an alert.
type CauseKind string

// The kinds of cause.
const (
	ByRule    CauseKind = "rule"
	ByVerdict CauseKind = "verdict" // on a cluster's nodes, a store, a group or a loss of data
	ByHost    CauseKind = "host"    // it is dead or stale
	ByGmetad  CauseKind = "gmetad"  // one of its own troubles
)

// Cause is why an alert was raised, as data.
type Cause struct {
	Kind CauseKind `json:"kind"`

	// A rule's alert has these.
	Expr   string   `json:"expr,omitempty"`
	Value  *float64 `json:"value,omitempty"`  // nil unless it is finite
	Metric string   `json:"metric,omitempty"` // the Ganglia metric whose graph shows it, if one does

	// An alert from health has these.
	Causes []health.Cause `json:"causes,omitempty"`
	Blamed []string       `json:"blamed,omitempty"` // every member or host since it fired, sorted
}

// Change is something that happened shortly before an alert, and may explain it.
type Change struct {
	Time int64  `json:"time"`
	Kind string `json:"kind"` // reboot, event or alert
	Host string `json:"host,omitempty"`
	Text string `json:"text"`
}

// Feed is the alerts as those who tell people see them. It is state and not a
// queue: a reader compares it with what it has already said.
type Feed interface {
	// Alerts returns those that are pending or firing, and those that fired and were
	// resolved within the last day, sorted by ID. All of it is on disk already, if the
	// disk works, and it is whole from the start: no alert is missing because gmetad
	// has only just begun. A trouble that was over before it could be told is there
	// as resolved; news that came too late to matter is not there at all.
	Alerts() []*Alert
	// Changed is signalled when Alerts has news. It has one reader.
	Changed() <-chan struct{}
	// Evaluated returns when health and the rules were last both looked at, so that
	// a heartbeat can stop when they no longer are.
	Evaluated() int64
}
