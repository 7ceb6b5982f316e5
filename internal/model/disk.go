package model

// DiskUse is the room that gmetad's data take, in bytes.
type DiskUse struct {
	Measured int64       `json:"measured"`
	Clusters []DiskShare `json:"clusters"` // largest first
	Hosts    []DiskShare `json:"hosts"`    // the largest few
	// Other is the newest samples, which are not yet packed by host, the grid's sums, and the rest of state_dir.
	Other int64  `json:"other"`
	Disks []Disk `json:"disks"`
}

// DiskShare is the room that a cluster takes, or one of its hosts.
type DiskShare struct {
	Cluster string `json:"cluster"`
	Host    string `json:"host,omitempty"`
	History int64  `json:"history"`
	RRDs    int64  `json:"rrds"`
}

// Bytes is the whole share.
func (s DiskShare) Bytes() int64 { return s.History + s.RRDs }

// Disk is a file system that gmetad writes to.
type Disk struct {
	Holds string `json:"holds"` // the first directive that names a place on it
	Total int64  `json:"total"`
	Free  int64  `json:"free"`
	// Watched is the seconds that the forecast rests on, or 0 if there is none yet.
	Watched int64 `json:"watched"`
	FullAt  int64 `json:"full_at"` // 0 if it is not filling
}
