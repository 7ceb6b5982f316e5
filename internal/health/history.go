package health

import "iter"

// Kind says what a lane or an incident is about.
type Kind string

// The kinds. The first five are the lists of a report.
const (
	KindNodes      Kind = "nodes"
	KindPartitions Kind = "partitions"
	KindRaft       Kind = "raft"
	KindDataLoss   Kind = "data_loss"
	KindNetwork    Kind = "network"
	KindBackups    Kind = "backups"
	KindHost       Kind = "host"
	KindReboot     Kind = "reboot"
	KindElection   Kind = "election"
	KindGap        Kind = "gap" // gmetad was not watching
)

// Subject names what a verdict is about.
type Subject struct {
	Kind     Kind   `json:"kind"`
	Cluster  string `json:"cluster"`
	Instance string `json:"instance,omitempty"`
	Group    string `json:"group,omitempty"`
}

// String names the subject for people: "prod etcd group main".
func (s Subject) String() string {
	switch s.Kind {
	case KindRaft:
		return s.Cluster + " " + s.Instance + " group " + s.Group
	case KindPartitions, KindDataLoss:
		return s.Cluster + " " + s.Instance
	default:
		return s.Cluster + " " + string(s.Kind)
	}
}

// Verdicts lists the verdicts of every kind.
func (r Report) Verdicts() iter.Seq2[Subject, Verdict] {
	return func(yield func(Subject, Verdict) bool) {
		for _, v := range r.Nodes {
			if !yield(Subject{Kind: KindNodes, Cluster: v.Cluster}, v.Verdict) {
				return
			}
		}
		for _, v := range r.Partitions {
			if !yield(Subject{Kind: KindPartitions, Cluster: v.Cluster, Instance: v.Instance}, v.Verdict) {
				return
			}
		}
		for _, v := range r.Raft {
			if !yield(Subject{Kind: KindRaft, Cluster: v.Cluster, Instance: v.Instance, Group: v.Group}, v.Verdict) {
				return
			}
		}
		for _, v := range r.DataLoss {
			if !yield(Subject{Kind: KindDataLoss, Cluster: v.Cluster, Instance: v.Instance}, v.Verdict) {
				return
			}
		}
	}
}

// Range selects a part of history.
type Range struct {
	From, To int64  // To is not included
	Cluster  string // "" for all
	Points   int    // about how many moments the reader can tell apart
}

// Lanes is history to be drawn on one time axis.
type Lanes struct {
	// First and Last are the ends of all recorded history.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Settled is the first second whose verdicts may yet change, as evidence for it is still on its way.
	Settled int64      `json:"settled"`
	Lanes   []Lane     `json:"lanes"`
	Hosts   []HostLane `json:"hosts"` // those that were down or rebooted
	// MoreHosts counts such hosts beyond the ones listed.
	MoreHosts int `json:"more_hosts"`
}

// Lane is the history of one verdict.
type Lane struct {
	Subject
	Spans []Span `json:"spans"`
}

// Span is a time in which a verdict did not change. Figures that do not apply,
// or were not known, are left out.
type Span struct {
	Start  int64   `json:"start"`
	End    int64   `json:"end"`
	State  State   `json:"state"`
	Reason string  `json:"reason,omitempty"`
	Causes []Cause `json:"causes,omitempty"`
	// Merged counts the spans that this one stands for, if they were too short
	// to tell apart. It then shows the worst of them.
	Merged int      `json:"merged,omitempty"`
	Mixed  bool     `json:"mixed,omitempty"` // some of them were less grave
	Down   []string `json:"down,omitempty"`  // members

	HostsUp   *int64 `json:"hosts_up,omitempty"`
	HostsDown *int64 `json:"hosts_down,omitempty"`

	Backups         string           `json:"backups,omitempty"` // in words, if any are missing
	Total           *int64           `json:"total,omitempty"`
	UnderReplicated *int64           `json:"under_replicated,omitempty"`
	Unavailable     *int64           `json:"unavailable,omitempty"`
	Migrating       *int64           `json:"migrating,omitempty"`
	Owned           map[string]int64 `json:"owned,omitempty"` // by member

	Leader    *string `json:"leader,omitempty"`
	Term      *uint64 `json:"term,omitempty"`
	CanLose   *int64  `json:"can_lose,omitempty"`
	Lag       *int64  `json:"lag,omitempty"`       // of the member furthest behind
	Elections int64   `json:"elections,omitempty"` // terms begun since the span before
}

// HostName names a host.
type HostName struct {
	Cluster string `json:"cluster"`
	Host    string `json:"host"`
}

// HostLane is the history of one host, or of several that went down and came back together.
type HostLane struct {
	HostName            // the first
	Hosts    []string   `json:"hosts"`
	HostList string     `json:"host_list"`
	Spans    []HostSpan `json:"spans"`
	Reboots  []int64    `json:"reboots,omitempty"`
}

// HostSpan is a time in which a host was up, down or unseen. A host is down from
// when it was last heard.
type HostSpan struct {
	Start int64    `json:"start"`
	End   int64    `json:"end"`
	State Presence `json:"state"`
}

// The kinds of host event.
const (
	HostWentDown = "down"
	HostCameUp   = "up"
	HostRebooted = "reboot"
)

// HostEvent is a host going down, coming back or rebooting.
type HostEvent struct {
	Time          int64
	Cluster, Host string
	Kind          string
}

// Incidents is history in sentences, oldest first.
type Incidents struct {
	Incidents []Incident `json:"incidents"`
	Omitted   int        `json:"omitted"` // older ones that did not fit
}

// Incident is one thing that went wrong, or one election or reboot. What
// happened to several hosts or groups at once is one incident.
type Incident struct {
	Kind     Kind   `json:"kind"`
	Cluster  string `json:"cluster"`
	Instance string `json:"instance,omitempty"`
	Start    int64  `json:"start"`
	// End is nil if it still lasts, and Start for a moment.
	End      *int64     `json:"end"`
	State    State      `json:"state"`
	Text     string     `json:"text"`
	Count    int        `json:"count"`               // the groups or hosts that it befell
	Groups   []string   `json:"groups,omitempty"`    // the first few
	Hosts    []HostName `json:"hosts,omitempty"`     // the first few whose graphs may tell why
	HostList string     `json:"host_list,omitempty"` // all the hosts that it befell
	Causes   []Cause    `json:"causes,omitempty"`
}

// Retirement names a member that is gone for good. Without an Instance it is the
// host in every system, and without a Host the whole instance.
type Retirement struct {
	Cluster  string `json:"cluster"`
	Instance string `json:"instance"`
	Host     string `json:"host"`
}

// Acknowledgement names a system whose possible loss of data someone has seen to.
type Acknowledgement struct {
	Cluster  string `json:"cluster"`
	Instance string `json:"instance"`
}
