package conf

import (
	"io/fs"
	"net/netip"
	"time"
)

// Gmetad is the content of gmetad.conf. Paths are as the file gives them, so a
// relative one starts at the working directory.
type Gmetad struct {
	Sources   []DataSource // with distinct names; at least one, unless Links.Listen is set
	GridName  string
	Authority string
	// AuthoritySet means that the file chose Authority, which is otherwise stock's guess.
	AuthoritySet bool
	Scalable     bool

	BindAddress     string // for both XML ports; "" is every address
	XMLPort         int
	InteractivePort int
	AllTrusted      bool
	TrustedNetworks Networks // the addresses and networks in trusted_hosts
	TrustedNames    []string // its host names, for the caller to resolve

	Setuid     bool
	User       string
	Umask      fs.FileMode // never lets others write
	DebugLevel int

	StateDir               string
	HistoryRawDays         int
	HistoryDays            int // 0 keeps none
	RRDRootDir             string
	WriteRRDs              bool
	RRAs                   RRAs
	CaseSensitiveHostnames bool
	RRDMaxDelay            time.Duration
	RRDMinFreeBytes        int64 // 0 leaves it to the store
	RRDHostAllowance       int
	RRDExporterSeries      bool
	// RRDCachedAddress is another rrdcached to write through: "host:port", the
	// absolute path of a Unix socket, or "".
	RRDCachedAddress string
	// RRDCachedSocket is where gmetad answers that protocol itself; "" is off.
	RRDCachedSocket string

	UnsummarizedMetrics []string // name prefixes
	SummarizedMetrics   []string // exact names
	UnsummarizedSFlowVM bool

	MaxHosts       int
	MaxSeries      int
	MaxPollBytes   int64
	MaxConnections int

	HTTP   HTTP
	Links  Links
	Health Health
	Alerts Alerts
	Carbon Carbon
	Remote Remote

	Receivers []Receiver

	needs []need
}

// DataSource is one cluster or child grid to poll.
type DataSource struct {
	Name      string
	Interval  time.Duration // whole seconds, at least one
	Addresses []string      // "host:port", in failover order; at least one
}

// HTTP holds the settings of the frontend.
type HTTP struct {
	Listen          string // "host:port"; "" is off
	ListenSet       bool   // the file chose Listen, so failing to open it is fatal
	Prefix          string // "" or like "/ganglia", with no final slash
	AllowedHosts    []string
	TLSCert, TLSKey string
	Htpasswd        string
	TokenFiles      map[string]string // by user
	ProxyUserHeader string
	TrustedProxies  Networks
	ProxySecretFile string
	Editors         []string
	RequireLogin    bool
	Banner          string
	ConfDir         string
	ReportDir       string
	// PrivateClusters gives the users who may see each, by its name in lower case. "*" is every
	// user who is logged in, or every other cluster. Those that AccessFiles name are included.
	PrivateClusters map[string][]string
	AccessFiles     []string
}

// Health holds the settings of the health log.
type Health struct {
	Retention time.Duration
}

// Carbon holds the settings of Graphite output, which is on if Server is set.
type Carbon struct {
	Server   string
	Port     int
	Protocol string // "tcp" or "udp"
	Timeout  time.Duration
	Prefix   string
	Path     string
}

// Remote holds the settings of a Prometheus-compatible store.
type Remote struct {
	WriteURL, QueryURL        string
	Username, PasswordFile    string
	BearerTokenFile, Tenant   string
	CAFile, CertFile, KeyFile string
	WriteMaxBytes             int64
}

// Trusts reports whether a peer may use the XML ports by its address alone.
// A peer that one of TrustedNames resolves to may as well.
func (g *Gmetad) Trusts(peer netip.Addr) bool {
	peer = plain(peer)
	local := peer == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || peer == netip.IPv6Loopback()
	return local || g.AllTrusted || g.TrustedNetworks.Contains(peer)
}

// LoadGmetad reads a gmetad.conf and what it includes.
func LoadGmetad(path string) (*Gmetad, []Warning, error) {
	return readGmetad(path, func(l *loader, parse parseFunc) error { return l.readFile(Pos{File: path}, path, parse) })
}

// ParseGmetad is LoadGmetad for text at hand. Messages call it name.
func ParseGmetad(name string, data []byte) (*Gmetad, []Warning, error) {
	return readGmetad(name, func(l *loader, parse parseFunc) error { return l.readBytes(name, data, parse) })
}

func readGmetad(name string, read func(*loader, parseFunc) error) (*Gmetad, []Warning, error) {
	r := newGmetadReader(Pos{name, 1})
	if err := read(&r.loader, r.parseFile); err != nil {
		return nil, r.warnings, err
	}
	if err := r.finish(); err != nil {
		return nil, r.warnings, err
	}
	r.settings.needs = r.needs
	return r.settings, r.warnings, nil
}
