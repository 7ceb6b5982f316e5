package gmetad

import (
	"fmt"
	"strings"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/aggregate"
	"github.com/ganglion/ganglion/internal/gxml"
)

func (s *Server) aggregation(settings *conf.Gmetad) aggregate.Settings {
	wanted := aggregate.Settings{
		GridName: asUTF8(settings.GridName), Authority: asUTF8(settings.Authority), Flatten: !settings.Scalable,
		Summarized: settings.SummarizedMetrics, Unsummarized: settings.UnsummarizedMetrics, UnsummarizedVMs: settings.UnsummarizedSFlowVM,
		Limits: gxml.Limits{Bytes: settings.MaxPollBytes, Hosts: settings.MaxHosts, Metrics: settings.MaxSeries},
	}
	for _, source := range settings.Sources {
		wanted.Sources = append(wanted.Sources, aggregate.Source{Label: asUTF8(source.Name), Step: int64(source.Interval / time.Second), Addresses: source.Addresses})
	}
	return wanted
}

// asUTF8 reads a name from a file saved as ISO-8859-1, which Prometheus would refuse.
func asUTF8(name string) string { return gxml.Text([]byte(name)) }

// needsRestart refuses a reload that changes what is fixed at start, so that the
// running settings are always those of one whole file.
func needsRestart(running, wanted *conf.Gmetad) error {
	var changed []string
	for _, directive := range []struct {
		name string
		same bool
	}{
		{"setuid", running.Setuid == wanted.Setuid},
		{"setuid_username", running.User == wanted.User},
		{"umask", running.Umask == wanted.Umask},
		{"rrd_rootdir", running.RRDRootDir == wanted.RRDRootDir},
		{"state_dir", running.StateDir == wanted.StateDir},
		{"history_raw_days", running.HistoryRawDays == wanted.HistoryRawDays},
		{"history_days", running.HistoryDays == wanted.HistoryDays},
		{"write_rrds", running.WriteRRDs == wanted.WriteRRDs},
		{"case_sensitive_hostnames", running.CaseSensitiveHostnames == wanted.CaseSensitiveHostnames},
		{"rrd_max_delay", running.RRDMaxDelay == wanted.RRDMaxDelay},
		{"rrd_min_free_mb", running.RRDMinFreeBytes == wanted.RRDMinFreeBytes},
		{"rrdcached_address", running.RRDCachedAddress == wanted.RRDCachedAddress},
		{"whether link_listen is off", (running.Links.Listen == "") == (wanted.Links.Listen == "")},
		{"max_connections", running.MaxConnections == wanted.MaxConnections},
		{"health_retention_days", running.Health.Retention == wanted.Health.Retention},
	} {
		if !directive.same {
			changed = append(changed, directive.name)
		}
	}
	if len(changed) > 0 {
		return fmt.Errorf("restart gmetad to change %s", strings.Join(changed, ", "))
	}
	return nil
}
