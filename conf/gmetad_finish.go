package conf

import (
	"cmp"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// finish checks the directives against each other, and fills in the defaults
// that depend on others.
func (r *gmetadReader) finish() error {
	if len(r.settings.Sources) == 0 && r.settings.Links.Listen == "" {
		return r.table.start.errorf(`there is nothing to poll; add a line such as: data_source "my cluster" localhost`)
	}
	if err := r.checkConflicts(); err != nil {
		return err
	}
	r.warnOfIdleDirectives()
	r.warnOfOpenLogins()
	r.deriveDefaults()
	r.noteNeeds()
	r.finishPrivacy()
	r.finishLinks()
	return nil
}

func (r *gmetadReader) checkConflicts() error {
	g, b := r.settings, r.table
	for _, pair := range [][2]string{
		{"http_tls_cert", "http_tls_key"}, {"http_tls_key", "http_tls_cert"},
		{"link_tls_cert", "link_tls_key"}, {"link_tls_key", "link_tls_cert"},
		{"remote_cert_file", "remote_key_file"}, {"remote_key_file", "remote_cert_file"},
		{"remote_password_file", "remote_username"},
		{"http_proxy_user_header", "http_trusted_proxies"}, {"http_proxy_secret_file", "http_trusted_proxies"},
	} {
		if b.has(pair[0]) && !b.has(pair[1]) {
			return b.at(pair[0]).errorf("%s needs %s as well", pair[0], pair[1])
		}
	}
	switch {
	case g.XMLPort == g.InteractivePort:
		return b.at("interactive_port", "xml_port").errorf("xml_port and interactive_port are both %d; change one", g.XMLPort)
	case g.HTTP.RequireLogin && g.HTTP.Htpasswd == "" && g.HTTP.ProxyUserHeader == "" && g.HTTP.TokenFiles == nil:
		return b.at("http_require_login").errorf("nobody could log in; set http_htpasswd or http_proxy_user_header")
	case g.Remote.Username != "" && g.Remote.BearerTokenFile != "":
		return b.at("remote_bearer_token_file").errorf("remote_username and remote_bearer_token_file are two ways to log in; keep one")
	case g.RRDRootDir == "":
		return b.at("rrd_rootdir").errorf("rrd_rootdir is empty; name a directory")
	}
	return nil
}

// warnOfIdleDirectives names the settings of an output that is not turned on.
func (r *gmetadReader) warnOfIdleDirectives() {
	g := r.settings
	warn := func(keys []key, without string) {
		for _, k := range keys {
			if r.table.has(k.name) {
				r.warn(r.table.at(k.name), "%s has no effect without %s", k.name, without)
			}
		}
	}
	if g.Carbon.Server == "" {
		warn(g.Carbon.keys(), "carbon_server")
	}
	if g.Remote.WriteURL == "" && g.Remote.QueryURL == "" {
		warn(g.Remote.keys(), "remote_write_url or remote_query_url")
	}
}

func (r *gmetadReader) warnOfOpenLogins() {
	h := r.settings.HTTP
	isLocal := func(network netip.Prefix) bool { return network.Addr().IsLoopback() }
	if h.ProxyUserHeader != "" && h.ProxySecretFile == "" && slices.ContainsFunc(h.TrustedProxies, isLocal) {
		r.warn(r.table.at("http_trusted_proxies"), "any user of this machine can log in under any name; set http_proxy_secret_file")
	}
	if len(h.Editors) > 0 && h.Htpasswd == "" && h.ProxyUserHeader == "" {
		r.warn(r.table.at("http_editors"), "http_editors has no effect without http_htpasswd or http_proxy_user_header")
	}
}

func (r *gmetadReader) deriveDefaults() {
	g := r.settings
	if g.AuthoritySet = g.Authority != ""; !g.AuthoritySet {
		hostname, _ := os.Hostname()
		g.Authority = "http://" + cmp.Or(hostname, "localhost") + "/ganglia/"
	}
	g.StateDir = cmp.Or(g.StateDir, r.defaultStateDir())
	if r.table.has("rrd_min_free_mb") {
		g.RRDMinFreeBytes = max(g.RRDMinFreeBytes, 1)
	}
	g.RRDCachedSocket = cmp.Or(g.RRDCachedSocket, filepath.Join(g.StateDir, "rrdcached.sock"))
	if strings.EqualFold(g.RRDCachedSocket, "off") {
		g.RRDCachedSocket = ""
	}
	g.HTTP.ConfDir = cmp.Or(g.HTTP.ConfDir, filepath.Join(g.StateDir, "web"))
	g.HTTP.ListenSet = r.table.has("http_listen")
}

// defaultStateDir keeps apart the gmetads of one machine that write no RRD
// files. Stock needs no directory for those, so they differ only in their ports.
func (r *gmetadReader) defaultStateDir() string {
	const usualPort = 8651
	g := r.settings
	dir := filepath.Join(g.RRDRootDir, ".ganglion")
	if !g.WriteRRDs && !r.table.has("rrd_rootdir") && g.XMLPort != usualPort {
		return filepath.Join(dir, "port-"+strconv.Itoa(g.XMLPort))
	}
	return dir
}

func (r *gmetadReader) noteNeeds() {
	g := r.settings
	need := func(key, name string, check func(string) error) { r.need(r.table.at(key), key, name, check) }
	if g.Setuid {
		need("setuid_username", g.User, userExists)
	}
	if g.WriteRRDs {
		need("rrd_rootdir", g.RRDRootDir, pathExists)
	}
	need("bind_address", g.BindAddress, hostExists)
	need("carbon_server", g.Carbon.Server, hostExists)
	need("http_tls_cert", g.HTTP.TLSCert, pathExists)
	need("http_tls_key", g.HTTP.TLSKey, pathExists)
	need("http_htpasswd", g.HTTP.Htpasswd, pathExists)
	need("http_proxy_secret_file", g.HTTP.ProxySecretFile, pathExists)
	for _, file := range g.HTTP.TokenFiles {
		need("http_token", file, pathExists)
	}
	need("web_report_dir", g.HTTP.ReportDir, pathExists)
	need("remote_password_file", g.Remote.PasswordFile, pathExists)
	need("remote_bearer_token_file", g.Remote.BearerTokenFile, pathExists)
	need("remote_ca_file", g.Remote.CAFile, pathExists)
	need("remote_cert_file", g.Remote.CertFile, pathExists)
	need("remote_key_file", g.Remote.KeyFile, pathExists)
}
