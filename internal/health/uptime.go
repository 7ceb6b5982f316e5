package health

// Uptime is the exact record of a range, from which availability is worked out.
type Uptime struct {
	// Hosts leaves out the time before a host was first seen, and after it was retired.
	// A name without a Host is a cluster, which is Up while its hosts could be seen.
	Hosts   map[HostName][]HostSpan
	Systems []SystemUptime // sorted
}

// SystemUptime is the worst of a grid system's verdicts at each second.
type SystemUptime struct {
	Cluster, Instance string
	Spans             []StateSpan
}

// StateSpan is a time in which a system kept one state. The reason is the first that was given.
type StateSpan struct {
	Start, End int64
	State      State
	Reason     string
}

// Rename says that what a host did before a time now belongs to another name or cluster.
type Rename struct {
	From HostName `json:"from"`
	To   HostName `json:"to"`
	Time int64    `json:"time"`
}
