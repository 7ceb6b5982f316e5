package alert

// Silence keeps alerts from being told for a time. One that names hosts and no
// labels is also a maintenance window of those hosts, and stays readable as one.
type Silence struct {
	ID      string            `json:"id"`
	Cluster string            `json:"cluster,omitempty"` // "" is any
	Hosts   string            `json:"hosts,omitempty"`   // a host list; "" is any
	Labels  map[string]string `json:"labels,omitempty"`  // an alert must have them all
	Start   int64             `json:"start"`
	End     int64             `json:"end"` // the first second that it does not cover
	Why     string            `json:"why"`
	By      string            `json:"by,omitempty"`
	Created int64             `json:"created"`
}

// Window is a time for which hosts were, are or will be in maintenance.
type Window struct {
	Silence string   `json:"silence"`
	Cluster string   `json:"cluster,omitempty"` // "" is any
	Hosts   []string `json:"hosts,omitempty"`   // sorted; none is the whole cluster
	Start   int64    `json:"start"`
	End     int64    `json:"end"`
	Why     string   `json:"why"`
}
