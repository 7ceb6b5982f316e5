package conf

import "time"

// Gmond is the content of gmond.conf, which gmetric reads too.
type Gmond struct {
	Globals
	Cluster  Cluster
	Location string

	SendChannels   []SendChannel
	RecvChannels   []RecvChannel
	AcceptChannels []AcceptChannel
	Links          []Link
	// SFlowPort makes the receive channel with this port one for sFlow.
	SFlowPort int

	Modules []Module
	Groups  []Group

	needs []need
}

// Globals is the globals section.
type Globals struct {
	Daemonize  bool
	Setuid     bool
	User       string
	DebugLevel int

	MaxUDPMsgLen   int
	Mute, Deaf     bool
	AllowExtraData bool
	Gexec          bool

	HostDMax, HostTMax   uint32 // seconds
	CleanupThreshold     time.Duration
	SendMetadataInterval time.Duration

	OverrideHostname string
	OverrideIP       string
	Tags             string
	HostRoot         string

	MaxHosts          int
	MaxSeries         int
	MaxMetricsPerHost int
	MaxStateBytes     int64
	MaxConnections    int
}

// Cluster holds the attributes of the CLUSTER element.
type Cluster struct{ Name, Owner, LatLong, URL string }

// SendChannel is a udp_send_channel.
type SendChannel struct {
	// Host is mcast_join if that is set, or else host, and never empty. It may
	// be a name. Interface and TTL apply if it is a multicast group.
	Host         string
	Port         int
	Interface    string
	TTL          int
	Bind         string
	BindHostname bool
}

// Listener is what both kinds of listening channel have.
type Listener struct {
	Port int
	Bind string // an address, a name, or "" for all addresses of the family
	// IPv6 selects IPv6 alone instead of IPv4 alone. If Bind or the multicast
	// group is an address, it already agrees with that.
	IPv6 bool
	ACL  ACL
}

// RecvChannel is a udp_recv_channel.
type RecvChannel struct {
	Listener
	Group     string // the multicast group to join, if any
	Interface string
	RetryBind bool
	Buffer    int // bytes; 0 leaves the choice to gmond
}

// AcceptChannel is a tcp_accept_channel.
type AcceptChannel struct {
	Listener
	Timeout time.Duration // for one write; 0 leaves the choice to gmond
	Gzip    bool
}

// Module is a module block. Several may have the same name.
type Module struct {
	Pos      Pos
	Name     string
	Path     string
	Language string // in lower case: "c/c++", "python" ...
	Enabled  bool
	Params   string
	Named    map[string]string // the param blocks
}

// Group is a collection_group.
type Group struct {
	CollectOnce   bool
	CollectEvery  time.Duration // at least a second
	TimeThreshold time.Duration // at least a second
	Metrics       []Metric
}

// Metric chooses metrics for a group: by NameMatch if that is not nil, and
// otherwise by Name, which is an exact name or else a prefix.
type Metric struct {
	Pos       Pos
	Name      string
	NameMatch *Pattern
	// Title may be empty. With NameMatch, \1 to \9 stand for its groups.
	Title          string
	ValueThreshold float64 // negative for none
}

// LoadGmond reads a gmond.conf and what it includes. The error is
// fs.ErrNotExist only if that first file is absent.
func LoadGmond(path string) (*Gmond, []Warning, error) {
	return new(loader).loadGmond(path)
}

// LoadGmetric reads the part of a gmond.conf that says how to send. It accepts
// settings that only a gmond cannot run with, such as mute and deaf together.
func LoadGmetric(path string) (*Gmond, error) {
	g, _, err := (&loader{sending: true}).loadGmond(path)
	if err != nil {
		return nil, err
	}
	return &Gmond{Globals: g.Globals, SendChannels: g.SendChannels}, nil
}

func (l *loader) loadGmond(path string) (*Gmond, []Warning, error) {
	return l.readGmond(path, func(l *loader, parse parseFunc) error { return l.readFile(Pos{File: path}, path, parse) })
}

// ParseGmond is LoadGmond for text at hand. Messages call it name.
func ParseGmond(name string, data []byte) (*Gmond, []Warning, error) {
	return new(loader).readGmond(name, func(l *loader, parse parseFunc) error { return l.readBytes(name, data, parse) })
}

func (l *loader) readGmond(name string, read func(*loader, parseFunc) error) (*Gmond, []Warning, error) {
	g := &Gmond{}
	top := l.gmondBlock(g, Pos{name, 1})
	if err := read(l, gmondGrammar{l, top}.parseFile); err != nil {
		return nil, l.warnings, err
	}
	if err := top.finish(); err != nil {
		return nil, l.warnings, err
	}
	g.needs = l.needs
	return g, l.warnings, nil
}
