package conf

import (
	"math"
	"time"
)

// topic is a group of directives under one heading of the reference page.
type topic struct {
	title string
	keys  []key
}

// topics is the table of everything in gmetad.conf.
func (r *gmetadReader) topics() []topic {
	const day = 24 * time.Hour
	g := r.settings
	return []topic{
		{"Polling", []key{
			{"data_source", "", value{kind: "list", list: true, set: r.addSource},
				"`\"LABEL\" [SECONDS] HOST[:PORT] ...`: a gmond or gmetad to poll, every 15 s and on port 8649 unless given. Later hosts stand in when earlier ones fail. Required without `link_listen`; repeat it for each cluster."},
			{"gridname", "unspecified", text(&g.GridName), "The name of this grid."},
			{"authority", "", text(&g.Authority), "The address of this grid's frontend, for parent grids to link to. Left out, it is `http://HOSTNAME/ganglia/`."},
			{"scalable", "on", onUnlessOff(&g.Scalable), "Keep only summaries of a child grid. With `off`, its clusters count as local ones."},
			{"unsummarized_metrics", "", names(&g.UnsummarizedMetrics), "Keep no summary history of metrics whose names start with one of these."},
			{"summarized_metrics", "", names(&g.SummarizedMetrics), "If given, only these metrics are in the grid's summary."},
			{"unsummarized_sflow_vm_metrics", "off", stockToggle(&g.UnsummarizedSFlowVM), "Keep no summary history of sFlow's virtual machine metrics."},
		}},
		{"The link (new in Ganglion)", g.Links.keys()},
		{"The XML ports", []key{
			{"xml_port", "8651", port(&g.XMLPort), "Sends the whole grid to whoever connects."},
			{"interactive_port", "8652", port(&g.InteractivePort), "Answers queries."},
			{"bind_address", "", text(&g.BindAddress), "Listen for both on this address only. New in Ganglion."},
			{"trusted_hosts", "", list("list", r.addTrusted), "Names, addresses and networks such as `10.0.0.0/8` that may connect, besides 127.0.0.1 and ::1."},
			{"all_trusted", "off", toggle(&g.AllTrusted), "Let everyone connect."},
			{"server_threads", "", ignored("it has no effect, as all clients are served at once; see max_connections"), "All clients are served at once."},
		}},
		{"The process", []key{
			{"setuid", "on", stockToggle(&g.Setuid), "When started as root, become `setuid_username` before reading any input."},
			{"setuid_username", "nobody", text(&g.User), "The user to become."},
			{"umask", "022", umask(&g.Umask), "Permissions withheld from new files. Writing by others always is."},
			{"debug_level", "0", integer(&g.DebugLevel, 0, math.MaxInt32), "Above 0, stay in the foreground. Above 1, log more."},
			{"state_dir", "", text(&g.StateDir), "Holds the history, the health log and the frontend's views. Left out, it is `.ganglion` in `rrd_rootdir`. New in Ganglion."},
		}},
		{"History", []key{
			{"history_raw_days", "35", bounded("days", &g.HistoryRawDays, 1, 36500, 1), "How long every sample is kept exactly. New in Ganglion."},
			{"history_days", "730", bounded("days", &g.HistoryDays, 0, 36500, 1), "How long the ten-minute minimum, mean and maximum are kept. With 0, gmetad keeps no history of its own. New in Ganglion."},
			{"rrd_rootdir", "/var/lib/ganglia/rrds", text(&g.RRDRootDir), "The top of the tree of RRD files."},
			{"write_rrds", "on", onUnlessOff(&g.WriteRRDs), "With `off`, no RRD file is written, and all else works as before. Turned on again, the files are filled from history."},
			{"RRAs", "RRA:AVERAGE:0.5:1:5856 RRA:AVERAGE:0.5:4:20160 RRA:AVERAGE:0.5:40:52704", archives(&g.RRAs),
				"The archives of new files, in rrdtool's notation, with AVERAGE, MIN, MAX or LAST."},
			{"case_sensitive_hostnames", "1", nonZero(&g.CaseSensitiveHostnames), "With 0, the directories of hosts are named in lower case."},
			{"rrdcached_address", "", daemonAddress(&g.RRDCachedAddress), "Write through the rrdcached at `HOST:PORT` or `unix:PATH`."},
			{"rrdcached_socket", "", text(&g.RRDCachedSocket), "Where gmetad itself answers `rrdtool --daemon`, or `off`. Left out, it is `rrdcached.sock` in `state_dir`. New in Ganglion."},
			{"rrd_max_delay", "600", bounded("seconds", &g.RRDMaxDelay, 1, 86400, time.Second), "The longest that a sample waits to reach its RRD file. New in Ganglion."},
			{"rrd_host_allowance", "500", limit(&g.RRDHostAllowance), "How many of a host's names get an RRD file at once. A further name gets one when it has lasted six hours. New in Ganglion."},
			{"rrd_exporter_series", "off", toggle(&g.RRDExporterSeries), "With `on`, series from exporters get RRD files too. New in Ganglion."},
			{"rrd_min_free_mb", "", megabytes(&g.RRDMinFreeBytes, 0), "Create no RRD file while the disk has less than this free. Left out, it is 5% of the disk, up to 128. New in Ganglion."},
		}},
		{"Limits (new in Ganglion)", []key{
			{"max_hosts", "200000", limit(&g.MaxHosts), "Hosts held; more are refused and counted."},
			{"max_series", "10000000", limit(&g.MaxSeries), "Metrics held over all hosts."},
			{"max_poll_mb", "4096", megabytes(&g.MaxPollBytes, 1), "The size of one poll's XML, after decompression."},
			{"max_connections", "1024", limit(&g.MaxConnections), "Clients on each port; a new one displaces the idlest."},
		}},
		{"The frontend (new in Ganglion)", g.HTTP.keys()},
		{"Alerts (new in Ganglion)", g.Alerts.keys()},
		{"Health (new in Ganglion)", []key{
			{"health_retention_days", "730", bounded("days", &g.Health.Retention, 1, 36500, day), "How long changes of health are kept."},
		}},
		{"Notifications (new in Ganglion)", r.receiverKeys()},
		{"A remote store (new in Ganglion)", g.Remote.keys()},
		{"Graphite", g.Carbon.keys()},
		{"Not supported", unsupportedOutputs()},
	}
}

func (h *HTTP) keys() []key {
	return []key{
		{"http_listen", "127.0.0.1:8640", listenAddress(&h.Listen, 8640), "`ADDRESS:PORT` to serve on, `:PORT` for every address, or `off`."},
		{"http_prefix", "", urlPrefix(&h.Prefix), "The path that a proxy serves the frontend under, such as `/ganglia`."},
		{"http_allowed_hosts", "", names(&h.AllowedHosts), "Other names by which HTTP clients may reach the frontend or `interactive_port` on loopback."},
		{"http_tls_cert", "", text(&h.TLSCert), "A PEM certificate chain, to serve HTTPS."},
		{"http_tls_key", "", text(&h.TLSKey), "Its private key."},
		{"http_htpasswd", "", text(&h.Htpasswd), "A file of the users who may log in."},
		{"http_token", "", value{kind: "list", list: true, set: h.addToken}, "`USER FILE`: a program that sends the file's token may read as that user. Repeat it for each user."},
		{"http_proxy_user_header", "", text(&h.ProxyUserHeader), "The header in which a proxy names the user it has logged in."},
		{"http_trusted_proxies", "", networks(&h.TrustedProxies), "The addresses and networks from which that header is believed."},
		{"http_proxy_secret_file", "", text(&h.ProxySecretFile), "A file with a secret that the proxy must send in `X-Ganglion-Secret`, so that no other program at its address is believed."},
		{"http_editors", "", names(&h.Editors), "The users who may make changes. Left out, all who are logged in may."},
		{"http_require_login", "off", toggle(&h.RequireLogin), "Ask for a login even to read."},
		{"http_private_cluster", "", value{kind: "list", list: true, set: h.addPrivateCluster},
			"`\"CLUSTER\" USER ...`: only these users see the cluster. `*` is anyone who is logged in, or every cluster without a line of its own. Repeat it for each cluster."},
		{"http_banner", "", text(&h.Banner), "A line of text at the top of every page."},
		{"web_conf_dir", "", text(&h.ConfDir), "Views and events, in ganglia-web's JSON. Left out, it is `web` in `state_dir`."},
		{"web_report_dir", "", text(&h.ReportDir), "Reports in ganglia-web's JSON, such as its `graph.d`."},
		{"web_access_files", "", names(&h.AccessFiles), "ganglia-web's `conf.php` and `private_clusters`, whose private clusters stay private, or `off`. Left out, they are [looked for](web-access.md#private-clusters)."},
	}
}

func (r *Remote) keys() []key {
	return []key{
		{"remote_write_url", "", webURL(&r.WriteURL), "Send every sample here by Prometheus remote write."},
		{"remote_query_url", "", webURL(&r.QueryURL), "Fill in what gmetad's own history and RRD files lack from the Prometheus query API at this address."},
		{"remote_username", "", text(&r.Username), "The user name for basic authentication."},
		{"remote_password_file", "", text(&r.PasswordFile), "A file that holds its password."},
		{"remote_bearer_token_file", "", text(&r.BearerTokenFile), "A file that holds a token, in place of a user name."},
		{"remote_tenant", "", text(&r.Tenant), "The tenant, which is sent as `X-Scope-OrgID`. Mimir and Cortex need one by default."},
		{"remote_ca_file", "", text(&r.CAFile), "PEM certificates to check the store's against."},
		{"remote_cert_file", "", text(&r.CertFile), "A PEM client certificate."},
		{"remote_key_file", "", text(&r.KeyFile), "Its private key."},
		{"remote_write_max_mb", "1024", megabytes(&r.WriteMaxBytes, 1), "Disk space for samples that the store has not yet taken."},
	}
}

func (c *Carbon) keys() []key {
	return []key{
		{"carbon_server", "", text(&c.Server), "Send every number to the Carbon daemon on this host."},
		{"carbon_port", "2003", port(&c.Port), "Its port."},
		{"carbon_protocol", "tcp", oneOf(&c.Protocol, "tcp", "udp"), "How to send."},
		{"carbon_timeout", "500", clamped("milliseconds", &c.Timeout, 1, math.MaxInt32, time.Millisecond), "How long to wait for it."},
		{"graphite_prefix", "", text(&c.Prefix), "Put before every path."},
		{"graphite_path", "", text(&c.Path), "The path, with `%s`, `%h` and `%m` for cluster, host and metric. Left out, it is those three with dots between."},
	}
}

func unsupportedOutputs() []key {
	unsupported := func(name, system string) key {
		why := system + " output is not supported"
		return key{name, "", ignored(why + "; remove the line"), "Draws a warning: " + why + "."}
	}
	return []key{
		unsupported("memcached_parameters", "memcached"),
		unsupported("memcached_include_cluster_in_key", "memcached"),
		unsupported("riemann_server", "Riemann"),
		unsupported("riemann_port", "Riemann"),
		unsupported("riemann_protocol", "Riemann"),
		unsupported("riemann_attributes", "Riemann"),
	}
}
