package model

// Stat is one figure that a daemon reports about itself.
type Stat struct {
	Name    string // in snake case, without the daemon's name: "pending_samples"
	Help    string
	Units   string // "seconds", "bytes", or "" for a count
	Counter bool   // it only ever grows
	Value   float64
}

// Trouble is something wrong with the daemon that its operator should mend.
type Trouble struct {
	Part    string // "storage", "remote write", ...
	Message string // what is wrong and what to do, as a sentence
	Since   int64
}

// Status is a daemon's report on itself.
type Status struct {
	Started  int64
	Ready    bool
	Stats    []Stat
	Troubles []Trouble
	Disk     *DiskUse // nil until it has been measured
}
