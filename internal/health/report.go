// Package health turns what nodes report into verdicts on clusters, partitioned
// stores and consensus groups. It does no I/O and reads no clock.
//
// A Report and everything that it points to is immutable, and later reports
// share the parts that did not change. Reasons hold no ages or lags, so a reason
// changes only when the situation does. A number that is not known is nil.
package health

import "slices"

// State is a verdict.
type State string

// The states.
const (
	OK          State = "ok"          // serving, with all its redundancy
	Degraded    State = "degraded"    // serving, with less
	Unavailable State = "unavailable" // not serving
	Split       State = "split"       // members disagree about who is in the system
	Unknown     State = "unknown"     // the monitoring cannot see it
	// Lost is the state of a DataLoss, and of nothing else.
	Lost State = "data_loss"
)

// Gravity ranks states: the graver, the higher. One that this release does not know ranks as Unknown.
func (s State) Gravity() int {
	if rank := slices.Index(States(), s); rank >= 0 {
		return rank
	}
	return Unknown.Gravity()
}

// States lists the states from the best to the worst. The history stores a state as its place here.
func States() []State { return []State{OK, Unknown, Degraded, Split, Unavailable, Lost} }

// Critical reports whether the state should wake somebody.
func (s State) Critical() bool { return s.Gravity() >= Split.Gravity() }

// Presence is the condition of one host or member.
type Presence string

// The presences.
const (
	Up     Presence = "up"
	Down   Presence = "down"
	Unseen Presence = "unknown"
)

// Report is the health of a grid at one moment. Its lists are never nil, and
// are sorted by cluster, instance and group.
type Report struct {
	Time       int64        `json:"time"`
	Nodes      []Nodes      `json:"nodes"`
	Partitions []Partitions `json:"partitions"`
	Raft       []Raft       `json:"raft"`
	DataLoss   []DataLoss   `json:"data_loss"`
	Networks   []Network    `json:"networks"`
}

// NewReport returns a report without verdicts.
func NewReport(time int64) Report {
	return Report{Time: time, Nodes: []Nodes{}, Partitions: []Partitions{}, Raft: []Raft{}, DataLoss: []DataLoss{}, Networks: []Network{}}
}

// Only returns the report without the entries that keep refuses. A network is offered as OK.
func (r Report) Only(keep func(cluster, instance string, state State) bool) Report {
	r.Nodes = kept(r.Nodes, func(v Nodes) bool { return keep(v.Cluster, "", v.State) })
	r.Partitions = kept(r.Partitions, func(v Partitions) bool { return keep(v.Cluster, v.Instance, v.State) })
	r.Raft = kept(r.Raft, func(v Raft) bool { return keep(v.Cluster, v.Instance, v.State) })
	r.DataLoss = kept(r.DataLoss, func(v DataLoss) bool { return keep(v.Cluster, v.Instance, v.State) })
	r.Networks = kept(r.Networks, func(v Network) bool { return keep(v.Cluster, v.Instance, OK) })
	return r
}

// Scope is what concerns one cluster: its own verdicts, and those on systems that
// have a member in it but are listed under another.
type Scope struct {
	cluster string
	shared  map[[2]string]bool // by cluster and instance
}

// ScopeOf finds a cluster's scope from some reports. That of "" has everything.
func ScopeOf(cluster string, reports ...Report) Scope {
	s := Scope{cluster, map[[2]string]bool{}}
	for _, r := range reports {
		for _, v := range r.Partitions {
			if slices.ContainsFunc(v.Members, func(m Owner) bool { return m.Cluster == cluster }) {
				s.shared[[2]string{v.Cluster, v.Instance}] = true
			}
		}
		for _, v := range r.Raft {
			if slices.ContainsFunc(v.Members, func(m Replica) bool { return m.Cluster == cluster }) {
				s.shared[[2]string{v.Cluster, v.Instance}] = true
			}
		}
	}
	return s
}

// Has reports whether a system is in the scope, or without an instance a cluster's nodes.
func (s Scope) Has(cluster, instance string) bool {
	return s.cluster == "" || s.cluster == cluster || s.shared[[2]string{cluster, instance}]
}

func kept[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return !keep(item) })
}

// Verdict is what every entry of a report has.
type Verdict struct {
	State  State   `json:"state"`
	Reason string  `json:"reason"` // the Causes in words; may be empty when OK
	Causes []Cause `json:"causes,omitempty"`
	Since  int64   `json:"since"` // when State last changed
}

// Nodes is the verdict on the hosts of a cluster. A child grid, and a source
// that has never answered, get one without Hosts.
type Nodes struct {
	Cluster string `json:"cluster"`
	Verdict
	Up       *int64 `json:"up"`
	Down     *int64 `json:"down"`
	Flapping *int64 `json:"flapping"`
	Hosts    []Host `json:"hosts,omitempty"` // sorted by name
}

// Host is the condition of one host.
type Host struct {
	Name     string   `json:"name"`
	State    Presence `json:"state"`
	Since    int64    `json:"since"`           // if it is down, when it was last heard; if stale, its last metric
	Stale    bool     `json:"stale,omitempty"` // heartbeats arrive, but metrics do not
	Flapping bool     `json:"flapping,omitempty"`
	Stopped  bool     `json:"stopped,omitempty"` // it is down, and its gmond said goodbye
}

// Member is one process of a grid system.
type Member struct {
	// Name is unique in its system: the host, or host@member, with cluster/ in
	// front if the host is in another cluster than the verdict.
	Name    string   `json:"name"`
	Cluster string   `json:"cluster"`
	Host    string   `json:"host"`
	State   Presence `json:"state"`
	Fault   Fault    `json:"fault,omitempty"`
	Note    string   `json:"note,omitempty"` // the Fault in words, or its agent's
}

// Partitions is the verdict on a partitioned store, or on any system that has
// members but no consensus group.
type Partitions struct {
	Cluster  string `json:"cluster"` // the first by name, if the members are in several
	Instance string `json:"instance"`
	Verdict
	Total           *int64 `json:"total"`
	UnderReplicated *int64 `json:"under_replicated"`
	Unavailable     *int64 `json:"unavailable"`
	Migrating       *int64 `json:"migrating"`
	MembersUp       *int64 `json:"members_up"`
	MembersExpected *int64 `json:"members_expected"`
	// Safe says whether every backup is in place, also for a store that gives no count.
	Safe *bool `json:"safe"`
	// Skew is the largest share of the partitions over the mean share: 1 is even.
	Skew    *float64 `json:"skew"`
	Members []Owner  `json:"members,omitempty"` // sorted by cluster and host
}

// Owner is a member of a partitioned store.
type Owner struct {
	Member
	Duty  string `json:"duty,omitempty"` // active, standby or worker, where the system has these
	Owned *int64 `json:"owned"`
}

// Raft is the verdict on a consensus group.
type Raft struct {
	Cluster  string `json:"cluster"` // the first by name, if the members are in several
	Instance string `json:"instance"`
	Group    string `json:"group"`
	Verdict
	Leader   *string `json:"leader"` // a member's Name, where the leader has an agent
	Term     *uint64 `json:"term"`
	Voters   *int64  `json:"voters"` // expected, including any that the system has dropped
	VotersUp *int64  `json:"voters_up"`
	CanLose  *int64  `json:"can_lose"` // 0 while it does not serve
	// Elections counts the terms begun since the group was first seen, so it
	// includes elections between two polls. It never falls.
	Elections int64 `json:"elections"`
	// LeaderHidden is set for a system that exposes neither leader nor term.
	LeaderHidden bool      `json:"leader_hidden,omitempty"`
	Members      []Replica `json:"members,omitempty"` // sorted by cluster and host
}

// Replica is a member of a consensus group.
type Replica struct {
	Member
	// Role is leader, follower, candidate, learner or voter, as the member claims.
	// It is empty for one that is not heard from, unless that was a learner.
	Role string  `json:"role"`
	Term *uint64 `json:"term"`
	Lag  *int64  `json:"lag"` // log entries behind the leader
}

// DataLoss says that a system may have lost data. It stays until it is acknowledged.
type DataLoss struct {
	Cluster  string `json:"cluster"`
	Instance string `json:"instance"`
	Verdict
}

// Network is who can reach whom in a system whose agents try their members' peers.
type Network struct {
	Cluster  string `json:"cluster"`
	Instance string `json:"instance"`
	Members  []Peer `json:"members"`
	// Sides are the sets of members that the network joins, the strongest first. A
	// member that is neither heard nor reached is on none.
	Sides []Side `json:"sides"`
}

// Peer is a member, and what its agent found on trying the others.
type Peer struct {
	Name    string   `json:"name"` // its address, if it has no agent
	State   Presence `json:"state"`
	Heard   bool     `json:"heard"` // gmetad hears its agent
	Answers []string `json:"answers,omitempty"`
	Refuses []string `json:"refuses,omitempty"`
	Silent  []string `json:"silent,omitempty"`
}

// Side is a set of members that can reach each other.
type Side struct {
	Members []string `json:"members"`
	Quorum  bool     `json:"quorum"` // it holds a majority of the largest group's voters, or else of the members
	Serving bool     `json:"serving"`
}
