package conf

import (
	"math"
	"strings"
)

// gmondBlock is the table of everything in gmond.conf.
func (l *loader) gmondBlock(g *Gmond, start Pos) *block {
	globals := newBlock(g.keys())
	globals.start = start
	top := newBlock(nil,
		merging("globals", "The daemon as a whole.", globals),
		merging("cluster", "Labels for the XML. The channels, not the name, decide who is in a cluster.", newBlock([]key{
			{"name", "unspecified", text(&g.Cluster.Name), "The cluster's name, which gmetad files its history under."},
			{"owner", "unspecified", text(&g.Cluster.Owner), "Who runs it."},
			{"latlong", "unspecified", text(&g.Cluster.LatLong), "Where it is, such as `\"N37.37 W122.23\"`."},
			{"url", "unspecified", text(&g.Cluster.URL), "A page about it."},
		})),
		merging("host", "This machine.", newBlock([]key{
			{"location", "unspecified", text(&g.Location), "`\"rack,rank,plane\"`, by which the frontend lays out racks."},
		})),
		repeating("udp_send_channel", "Where metrics are sent. Without one or a link, gmond is mute.", func() *block { return l.sendBlock(g) }),
		repeating("udp_recv_channel", "Where metrics are heard.", func() *block { return l.recvBlock(g) }),
		repeating("tcp_accept_channel", "Where the cluster's state is served as XML.", func() *block { return l.acceptBlock(g) }),
		repeating("link", "A gmetad to [join](link.md). New in Ganglion.", func() *block { return l.linkBlock(g) }),
		merging("modules", "What can be measured.", newBlock(nil,
			repeating("module", "One source of metrics.", func() *block { return l.moduleBlock(g) }))),
		repeating("collection_group", "Metrics that are sampled and sent together.", func() *block { return l.groupBlock(g) }),
		merging("sflow", "Input from Host sFlow agents.", newBlock(g.sflowKeys())),
	)
	top.finish = func() error { return l.finishGlobals(&g.Globals, globals) }
	return top
}

func (g *Globals) keys() []key {
	return []key{
		{"daemonize", "yes", boolean(&g.Daemonize), "Go into the background and log to syslog."},
		{"setuid", "yes", boolean(&g.Setuid), "When started as root, become `user` before reading any input."},
		{"user", "nobody", text(&g.User), "The user to become."},
		{"debug_level", "0", integer(&g.DebugLevel, 0, math.MaxInt32), "Above 0, stay in the foreground. Above 1, log more."},
		{"max_udp_msg_len", "1472", clamped("bytes", &g.MaxUDPMsgLen, 128, math.MaxUint16, 1), "The longest datagram."},
		{"mute", "no", boolean(&g.Mute), "Measure and send nothing."},
		{"deaf", "no", boolean(&g.Deaf), "Open no listening channel, UDP or TCP."},
		{"allow_extra_data", "yes", boolean(&g.AllowExtraData), "Write groups, titles and descriptions into the XML."},
		{"host_dmax", "86400", wholeSeconds(&g.HostDMax), "Forget a host that has been silent this long; 0 never does."},
		{"host_tmax", "20", wholeSeconds(&g.HostTMax), "A host is down after four times this long in silence."},
		{"cleanup_threshold", "300", seconds(&g.CleanupThreshold, 0), "The least time between sweeps for expired hosts and metrics."},
		{"gexec", "no", boolean(&g.Gexec), "The value of the `gexec` metric, which gstat lists hosts by."},
		{"send_metadata_interval", "0", seconds(&g.SendMetadataInterval, 0), "How often to repeat each metric's description; 0 sets no period."},
		{"module_dir", "", text(new(string)), "Where stock finds its shared objects. Built-in modules are chosen by name, whatever the directory."},
		{"override_hostname", "", text(&g.OverrideHostname), "Report under this name, not the one that receivers find in DNS."},
		{"override_ip", "", text(&g.OverrideIP), "The address to report with `override_hostname`."},
		{"tags", "", text(&g.Tags), "Comma-separated tags, put on every host in this gmond's XML."},
		{"host_root", "/", text(&g.HostRoot), "Where the watched machine's `/` is mounted, for a gmond in a container. New in Ganglion."},
		{"max_hosts", "100000", limit(&g.MaxHosts), "Hosts held at once; more are refused and counted. New in Ganglion."},
		{"max_series", "5000000", limit(&g.MaxSeries), "Metrics held over all hosts. New in Ganglion."},
		{"max_metrics_per_host", "100000", limit(&g.MaxMetricsPerHost), "Metrics held for one host. New in Ganglion."},
		{"max_state_mb", "1024", megabytes(&g.MaxStateBytes, 1), "Memory for the hosts and metrics held. New in Ganglion."},
		{"max_connections", "1024", limit(&g.MaxConnections), "Clients on each TCP channel; a new one displaces the idlest. New in Ganglion."},
	}
}

func (l *loader) finishGlobals(g *Globals, b *block) error {
	if g.Mute && g.Deaf && !l.sending {
		return b.at("deaf").errorf("a gmond that is both mute and deaf has nothing to do; set one of them to no")
	}
	if g.OverrideIP != "" && g.OverrideHostname == "" {
		l.warn(b.at("override_ip"), "override_ip has no effect without override_hostname")
	}
	if g.Setuid {
		l.need(b.at("user"), "user", g.User, userExists)
	}
	l.need(b.at("host_root"), "host_root", g.HostRoot, pathExists)
	return nil
}

func (g *Gmond) sflowKeys() []key {
	unsupported := func(name, records string) key {
		why := "sFlow's " + records + " records are not supported"
		return key{name, "", scalar("yes or no", new(bool), func(word string) (bool, error) {
			wanted, err := parseBoolean(word)
			if wanted {
				err = notice(why + "; only physical hosts are read")
			}
			return false, err
		}), "`yes` draws a warning: " + why + "."}
	}
	return []key{
		{"udp_port", "6343", port(&g.SFlowPort), "A `udp_recv_channel` with this port reads sFlow."},
		unsupported("accept_vm_metrics", "virtual machine"),
		unsupported("accept_http_metrics", "HTTP"),
		unsupported("multiple_http_instances", "HTTP"),
		unsupported("accept_memcache_metrics", "memcache"),
		unsupported("multiple_memcache_instances", "memcache"),
		unsupported("accept_jvm_metrics", "JVM"),
		unsupported("multiple_jvm_instances", "JVM"),
	}
}

func (l *loader) moduleBlock(g *Gmond) *block {
	m := Module{Named: map[string]string{}}
	b := newBlock([]key{
		{"name", "", text(&m.Name), "A built-in module such as `cpu_module`, or a Python module's file name without `.py`."},
		{"path", "", text(&m.Path), "Stock's shared object. Built-in modules are chosen by name, whatever the path."},
		{"language", "C/C++", text(&m.Language), "`python` for a Python module."},
		{"enabled", "yes", boolean(&m.Enabled), "Whether to load the module."},
		{"params", "", text(&m.Params), "Free text for the module. For `python_module`, the directory of the scripts."},
	}, section{name: "param", repeats: true, titled: true, help: "One named parameter.", open: func(name string) *block {
		var value string
		param := newBlock([]key{{"value", "", text(&value), "Its value."}})
		param.finish = func() error {
			m.Named[name] = value
			return nil
		}
		return param
	}})
	b.finish = func() error {
		if m.Name == "" {
			l.warn(b.start, "this module has no name and is skipped")
			return nil
		}
		if m.Enabled && m.Name == "python_module" {
			l.need(b.at("params"), "params", m.Params, pathExists)
		}
		m.Pos, m.Language = b.start, strings.ToLower(m.Language)
		g.Modules = append(g.Modules, m)
		return nil
	}
	return b
}

func (l *loader) groupBlock(g *Gmond) *block {
	var group Group
	b := newBlock([]key{
		{"collect_once", "no", boolean(&group.CollectOnce), "Sample only at the start."},
		{"collect_every", "60", seconds(&group.CollectEvery, 1), "The time between samples."},
		{"time_threshold", "3600", seconds(&group.TimeThreshold, 1), "The longest time between sends."},
	}, repeating("metric", "One metric, or all that match a pattern.", func() *block { return l.metricBlock(&group) }))
	b.finish = func() error {
		g.Groups = append(g.Groups, group)
		return nil
	}
	return b
}

func (l *loader) metricBlock(group *Group) *block {
	var m Metric
	var pattern string
	b := newBlock([]key{
		{"name", "", text(&m.Name), "The metric of this name, or else all whose names start with it."},
		{"name_match", "", text(&pattern), "A regular expression, in place of `name`. It may match anywhere in a name."},
		{"title", "", text(&m.Title), "The title of its graph. With `name_match`, `\\\\1` to `\\\\9` insert the groups."},
		{"value_threshold", "-1", decimal(&m.ValueThreshold), "A change this large between two samples sends the group at once; a negative number never does."},
	})
	b.finish = func() (err error) {
		if l.sending {
			return nil
		}
		m.Pos = b.start
		if pattern != "" {
			if m.NameMatch, err = l.pattern(b.at("name_match"), pattern); m.NameMatch == nil {
				return err
			}
		} else if m.Name == "" {
			l.warn(b.start, "this metric has neither name nor name_match and is skipped")
			return nil
		}
		group.Metrics = append(group.Metrics, m)
		return nil
	}
	return b
}
