package health

// Fault says why a member is not up, or what is wrong with one that is.
type Fault string

// Faults of members that are down or out of sight.
const (
	ProcessDown   Fault = "process_down"   // its agent finds it down, or its port refuses its peers
	MachineSilent Fault = "machine_silent" // its machine is dead, or cut off from its peers and from gmetad
	LostByPeers   Fault = "lost_by_peers"  // its peers' count has no room for it
	StillStarting Fault = "starting"
	LeftGroup     Fault = "left_group"
	AgentSilent   Fault = "agent_silent"
	NoSource      Fault = "no_source"
	Unreadable    Fault = "unreadable" // its agent cannot tell
	NoRole        Fault = "no_role"
)

// Faults of members that are up.
const (
	CutOff      Fault = "cut_off"
	Failing     Fault = "not_serving"
	Leaderless  Fault = "no_leader"
	StaleLeader Fault = "stale_leader"
	FarBehind   Fault = "far_behind"
)

var faultNotes = map[Fault]string{
	ProcessDown:   "its port refuses its peers",
	MachineSilent: "its machine answers nobody",
	LostByPeers:   "its peers have lost it",
	StillStarting: "still starting",
	LeftGroup:     "running, but not in this group",
	AgentSilent:   "agent silent",
	NoSource:      "no data from the cluster",
	NoRole:        "running, but its role is not reported",
	CutOff:        "is cut off by the network",
	Failing:       "does not serve",
	Leaderless:    "has no leader",
	StaleLeader:   "still claims to lead",
	FarBehind:     "is far behind the leader",
}

// sharedFaultNotes word the faults that several members can have at once.
var sharedFaultNotes = map[Fault]string{
	CutOff:     "are cut off by the network",
	Failing:    "do not serve",
	Leaderless: "have no leader",
	FarBehind:  "are far behind",
}

// mark gives the member a state and a fault, with the fault's usual note.
func (m *Member) mark(state Presence, fault Fault) {
	m.State, m.Fault, m.Note = state, fault, faultNotes[fault]
}
