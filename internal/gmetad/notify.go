package gmetad

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert/notify"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/netserve"
)

// openNotifier tells nobody until Start, so that a replayed past is not sent.
func (s *Server) openNotifier(settings *conf.Gmetad) {
	s.notifier = notify.New(notify.Options{
		Feed: s.alerts, Dir: filepath.Join(settings.StateDir, "alerts", "sent"), Log: s.log,
		Polling: func() bool { return heardLately(s.aggregator.Grid(), time.Now().Unix()) },
		Overdue: func(cluster string) []string { return overdueHosts(s.aggregator.Grid().Cluster(cluster)) },
	})
	s.reporters, s.closers = append(s.reporters, s.notifier), append(s.closers, s.notifier)
}

// NotifySettings says whom a configuration tells of alerts.
func NotifySettings(settings *conf.Gmetad) notify.Settings {
	receivers := slices.Clone(settings.Receivers)
	for i, r := range receivers {
		receivers[i].Clusters = nil
		for _, cluster := range r.Clusters {
			receivers[i].Clusters = append(receivers[i].Clusters, asUTF8(cluster))
		}
	}
	machine, _ := os.Hostname()
	return notify.Settings{Receivers: receivers, Frontend: frontendURL(settings, machine)}
}

func heardLately(grid *model.Grid, now int64) bool {
	for part := range grid.Parts() {
		if part.Polled != 0 && now-part.Polled <= 3*part.Step+30 {
			return true
		}
	}
	return false
}

// overdueHosts have missed two heartbeats, but have not been dead for long.
func overdueHosts(cluster *model.Cluster) (names []string) {
	if cluster == nil || !cluster.Reachable {
		return nil
	}
	for _, host := range cluster.Hosts {
		if silent := model.Age(host.Heard, host.Poll.Time); !model.Alive(2*silent, host.TMax) && model.Alive(silent/2, host.TMax) {
			names = append(names, host.Name)
		}
	}
	return names
}

// frontendURL is where the reader of an alert is most likely to reach the frontend, or "".
func frontendURL(settings *conf.Gmetad, machine string) string {
	h := settings.HTTP
	if settings.AuthoritySet {
		return asUTF8(settings.Authority)
	} else if h.Listen == "" {
		return ""
	}
	host, port, _ := net.SplitHostPort(h.Listen)
	link := url.URL{Scheme: "http", Path: h.Prefix + "/"}
	if h.TLSCert != "" {
		link.Scheme = "https"
	}
	public := slices.DeleteFunc(slices.Clone(h.AllowedHosts), func(name string) bool { return isLoopback(netserve.BareHost(name)) })
	switch {
	case isLoopback(host) && len(public) > 0:
		link.Host = public[0] // Only a proxy can be reached by such a name.
		return link.String()
	case isLoopback(host):
		host = cmp.Or(certifiedName(h, []string{host, "localhost"}, false), host)
	default:
		var names []string
		if host != "" && !net.ParseIP(host).IsUnspecified() {
			names = append(names, host)
		}
		for _, name := range public {
			names = append(names, netserve.BareHost(name))
		}
		names = append(names, cmp.Or(machine, "localhost"))
		host = cmp.Or(certifiedName(h, names, true), names[0])
	}
	link.Host = net.JoinHostPort(host, port)
	return link.String()
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// certifiedName returns the first of the names that the frontend's certificate is for, or else perhaps one of its own.
func certifiedName(h conf.HTTP, names []string, orOwn bool) string {
	pair, err := tls.LoadX509KeyPair(h.TLSCert, h.TLSKey)
	if err != nil {
		return ""
	}
	if orOwn {
		names = slices.Concat(names, pair.Leaf.DNSNames)
	}
	for _, name := range names {
		if !strings.Contains(name, "*") && pair.Leaf.VerifyHostname(name) == nil {
			return name
		}
	}
	return ""
}
