// Package facts names the metrics in which a node describes a grid system that
// runs on it. Modules and gmetric scripts send them, and package health judges
// them. docs/contributing/facts.md is the reference.
//
// A name is grid.<instance>.<fact> or grid.<instance>.raft.<group>.<fact>. A
// host with several members of one system writes <instance>@<member>. Whole
// numbers are sent as text under the type double, which stock daemons pass on
// digit for digit.
package facts

import (
	"strconv"
	"strings"
)

// Prefix starts the name of every fact.
const Prefix = "grid."

const groupInfix = ".raft."

// Fact is one thing that a member can say.
type Fact uint8

// Facts about the member and the system as it sees it.
const (
	State           Fact = iota // Up, Down or Unknown
	Error                       // why the state is not Up
	System                      // an identity that joins members across Ganglia clusters
	ExpectedMembers             // from configuration; overrides history
	Delay                       // seconds by which the system's own Raft figures may be old
	Alarm                       // None, or why the system refuses writes
	Warning                     // None, or a lesser trouble
	Duty                        // Active, Standby, Worker or Arbiter
	Masters                     // Optional if clients are served without an active master
	Members                     // live members that this one sees, itself included
	DeadMembers                 // members that the system itself lists as dead
	MissingVoters               // members that hold a vote in some group, but are not among the live
	ExcusedMembers              // members that the system lists as in maintenance or being removed on purpose
	Serving                     // the answer to a question that only a serving system can answer
	Phase                       // Starting, Running, Leaving or Maintenance
	Address                     // its own addresses as its peers name it, separated by spaces
	Peers                       // what came of trying each peer; see FormatPeers
	DataLoss                    // None, or why data may have been lost
	Backups                     // copies kept of each partition besides the primary
	Changes                     // its recent changes; see Recorder

	Partitions // in the whole store
	Owned      // primaries on this member
	UnderReplicated
	UnderMinimum // too short of replicas to take writes
	Unavailable
	Migrating
	Safe // 1 if every backup is in place, else 0

	// Facts about the member's part in one consensus group.

	Term
	CommitIndex
	AppliedIndex
	Voters       // configured, dead or alive
	VotersUp     // voters that this member is in touch with, itself included
	LeaderName   // whom this member follows, in the system's words, Unnamed or None
	GroupServing // as Serving, for this group alone
	Role         // Leader, Follower, Candidate, Learner, Voter, None or Unknown

	// Count is the number of facts.
	Count
)

// The values of the facts that are words.
const (
	Up      = "up"
	Down    = "down"    // the member refuses connections or does not answer
	Unknown = "unknown" // the agent cannot tell, for instance for lack of a password
	None    = "none"
	Unnamed = "unnamed" // a leader exists, but the system does not say which

	Served  = "served"  // the system answered through this member
	Partial = "partial" // it answered, and showed that a part of it does not serve
	Refused = "refused" // the member said that the system cannot answer
	Hangs   = "hangs"   // a question that used to be answered got no answer in time

	Starting    = "starting" // loading, or not yet joined
	Running     = "running"
	Leaving     = "leaving"     // shutting down or being removed in good order
	Maintenance = "maintenance" // taken out of service on purpose

	Active   = "active"
	Standby  = "standby"
	Worker   = "worker"
	Arbiter  = "arbiter" // only votes in a group, and is not among the store's members
	Optional = "optional"

	Leader    = "leader"
	Follower  = "follower"
	Candidate = "candidate" // a voter that knows of no leader
	Learner   = "learner"   // replicates but does not vote
	Voter     = "voter"     // of a system that does not say who leads
)

// Info describes a fact.
type Info struct {
	Suffix string
	Title  string
	Text   bool // a string; the others are whole numbers
}

var infos = [Count]Info{
	State:           {"state", "Member state", true},
	Error:           {"error", "Why the member cannot be read", true},
	System:          {"system", "System identity", true},
	ExpectedMembers: {"expected_members", "Members expected", false},
	Delay:           {"delay", "Seconds by which Raft figures may be old", false},
	Alarm:           {"alarm", "Why writes are refused", true},
	Warning:         {"warning", "Warning", true},
	Duty:            {"duty", "Active, standby or worker", true},
	Masters:         {"masters", "Whether clients need a master", true},
	Members:         {"members", "Live members", false},
	DeadMembers:     {"dead_members", "Dead members", false},
	MissingVoters:   {"missing_voters", "Voters missing", false},
	ExcusedMembers:  {"excused_members", "Members in maintenance", false},
	Serving:         {"serving", "Whether the system serves", true},
	Phase:           {"phase", "Starting, running or leaving", true},
	Address:         {"address", "Address among its peers", true},
	Peers:           {"peers", "Peers that answer", true},
	DataLoss:        {"data_loss", "Why data may have been lost", true},
	Backups:         {"backups", "Backups of each partition", false},
	Changes:         {"changes", "Recent changes", true},
	Partitions:      {"partitions_total", "Partitions", false},
	Owned:           {"partitions_owned", "Partitions owned", false},
	UnderReplicated: {"partitions_under_replicated", "Partitions short of backups", false},
	UnderMinimum:    {"partitions_under_minimum", "Partitions under their minimum of replicas", false},
	Unavailable:     {"partitions_unavailable", "Partitions without an owner", false},
	Migrating:       {"partitions_migrating", "Partitions migrating", false},
	Safe:            {"partitions_safe", "All backups in place", false},
	Term:            {"term", "Term", false},
	CommitIndex:     {"commit_index", "Commit index", false},
	AppliedIndex:    {"applied_index", "Applied index", false},
	Voters:          {"voters", "Voters configured", false},
	VotersUp:        {"voters_up", "Voters in touch", false},
	LeaderName:      {"leader", "Leader", true},
	GroupServing:    {"serving", "Whether the group serves", true},
	Role:            {"role", "Role", true},
}

// Info describes the fact.
func (f Fact) Info() Info { return infos[f] }

// OfGroup reports whether the fact is about a consensus group.
func (f Fact) OfGroup() bool { return f >= Term }

// Name is a fact's metric name, taken apart.
type Name struct {
	Instance string
	Member   string // tells apart members on one host; usually empty
	Group    string // set if Fact.OfGroup
	Fact     Fact
	Part     int // of Changes, from 0
}

// String returns the metric's name.
func (n Name) String() string {
	name := Prefix + n.Instance
	if n.Member != "" {
		name += "@" + n.Member
	}
	if n.Fact.OfGroup() {
		name += groupInfix + n.Group
	}
	name += "." + infos[n.Fact].Suffix
	if n.Part > 0 {
		name += "_" + strconv.Itoa(n.Part+1)
	}
	return name
}

// ValidLabel reports whether names with this instance or member parse back.
// Dots are fine. A group may be called anything.
func ValidLabel(label string) bool {
	return label != "" && !strings.Contains(label, "@") && !strings.Contains(label+".", groupInfix)
}

// Parse takes a metric's name apart, and reports whether it is a fact.
func Parse(metric string) (Name, bool) {
	rest, ok := strings.CutPrefix(metric, Prefix)
	dot := strings.LastIndexByte(rest, '.')
	if !ok || dot < 0 {
		return Name{}, false
	}
	var name Name
	suffix := rest[dot+1:]
	rest, name.Group, _ = strings.Cut(rest[:dot], groupInfix)
	name.Instance, name.Member, _ = strings.Cut(rest, "@")
	if part, ok := strings.CutPrefix(suffix, "changes_"); ok && len(part) == 1 && part[0] >= '2' && part[0] <= '0'+MaxParts {
		suffix, name.Part = infos[Changes].Suffix, int(part[0]-'1')
	}
	name.Fact, ok = lookup(suffix, name.Group != "")
	return name, ok && name.Instance != ""
}

func lookup(suffix string, ofGroup bool) (Fact, bool) {
	for fact := range Count {
		if infos[fact].Suffix == suffix && fact.OfGroup() == ofGroup {
			return fact, true
		}
	}
	return 0, false
}
