package conf

import (
	"io/fs"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestGmetadDefaults(t *testing.T) {
	g, warnings, err := ParseGmetad("f", []byte(DefaultGmetad))
	if err != nil || warnings != nil {
		t.Fatal(err, warnings)
	}
	same(t, []any{g.GridName, g.Scalable, g.XMLPort, g.InteractivePort, g.Setuid, g.WriteRRDs, g.CaseSensitiveHostnames, g.AllTrusted, g.Umask},
		[]any{"unspecified", true, 8651, 8652, true, true, true, false, fs.FileMode(0o022)})
	same(t, g.RRAs.ForStep(15*time.Second), []Archive{{"AVERAGE", 0.5, 1, 5856}, {"AVERAGE", 0.5, 4, 20160}, {"AVERAGE", 0.5, 40, 52704}})
	same(t, g.HTTP, HTTP{Listen: "127.0.0.1:8640", ConfDir: "/var/lib/ganglia/rrds/.ganglion/web"})
	same(t, g.RRDCachedSocket, "/var/lib/ganglia/rrds/.ganglion/rrdcached.sock")
	same(t, g.Carbon, Carbon{Port: 2003, Protocol: "tcp", Timeout: 500 * time.Millisecond})
}

func TestGmetadWords(t *testing.T) {
	t.Setenv("SITE", "north pole")
	for line, want := range map[string]string{
		`GridName plain`:                    "plain",
		`gridname "a b" # comment`:          "a b",
		`gridname 'a "b" #1'`:               `a "b" #1`,
		`gridname a"b c"d`:                  "ab cd",
		`gridname a\ b\\`:                   `a b\`,
		"gridname \\\n  next":               "next",
		"gridname \\ \t\n  next":            "next",
		`gridname '${SITE}'`:                "north pole",
		`gridname ${UNSET:-fallback}`:       "fallback",
		`gridname "a${SITE:+b}${UNSET:+c}"`: "ab",
		`gridname $SITE`:                    "$SITE",
		`gridname ""`:                       "",
	} {
		same(t, mustGmetad(t, line).GridName, want)
	}
}

func TestGmetadValues(t *testing.T) {
	g := mustGmetad(t, `
		data_source "my cluster" 50 a b:1, 10.0.0.1,[fd00::1]:2 fd00::2
		RRAs RRA:MIN:0:1:1
		RRAs "RRA:AVERAGE:0.5:1m:10d" "RRA:MAX:0.1:2:1h"
		unsummarized_metrics a b
		unsummarized_metrics c
		scalable off
		setuid 0
		umask 027
		case_sensitive_hostnames 0
		state_dir /s
		rrdcached_socket off
		rrdcached_address unix:/run/r.sock
		http_listen :80
		http_prefix ganglia/
		max_poll_mb 2`)
	same(t, g.Sources, []DataSource{
		{"my cluster", 50 * time.Second, []string{"a:8649", "b:1", "10.0.0.1:8649", "[fd00::1]:2", "[fd00::2]:8649"}},
		{"last", 15 * time.Second, []string{"localhost:8649"}},
	})
	same(t, g.RRAs.ForStep(15*time.Second), []Archive{{"AVERAGE", 0.5, 4, 14400}, {"MAX", 0.1, 2, 120}})
	same(t, g.UnsummarizedMetrics, []string{"a", "b", "c"})
	same(t, []any{g.Scalable, g.Setuid, g.Umask, g.CaseSensitiveHostnames, g.RRDCachedSocket, g.RRDCachedAddress, g.MaxPollBytes},
		[]any{false, false, fs.FileMode(0o027), false, "", "/run/r.sock", int64(2 << 20)})
	same(t, g.HTTP, HTTP{Listen: ":80", ListenSet: true, Prefix: "/ganglia", ConfDir: "/s/web"})
	same(t, mustGmetad(t, "http_listen off").HTTP.Listen, "")
}

// Stock drops all after the sixteenth.
func TestEveryArgumentIsKept(t *testing.T) {
	addresses := mustGmetad(t, "data_source big "+strings.Repeat("n ", 99)+"n99").Sources[0].Addresses
	same(t, []any{len(addresses), addresses[len(addresses)-1]}, []any{100, "n99:8649"})
}

func TestTrustFailsClosed(t *testing.T) {
	const hosts = "trusted_hosts 10.0.0.1 192.168.0.0/16 fd00::/8 parent.example"
	for _, c := range []struct{ text, trusted, refused string }{
		{"", "127.0.0.1 ::1 ::ffff:127.0.0.1", "127.0.0.2 10.0.0.1 fd00::1"},
		{"all_trusted off", "127.0.0.1", "10.0.0.1"}, // stock trusts everyone
		{"all_trusted on", "10.0.0.1 fd00::1", ""},
		{hosts, "10.0.0.1 ::ffff:192.168.3.4 fd12::1", "10.0.0.2 fe80::1"},
	} {
		g := mustGmetad(t, c.text)
		for want, peers := range map[bool]string{true: c.trusted, false: c.refused} {
			for peer := range strings.FieldsSeq(peers) {
				if g.Trusts(netip.MustParseAddr(peer)) != want {
					t.Errorf("%q: %s trusted = %v", c.text, peer, !want)
				}
			}
		}
	}
	same(t, mustGmetad(t, hosts).TrustedNames, []string{"parent.example"})
}

func TestGmetadErrors(t *testing.T) {
	const source = "data_source a b\n"
	refuses(t, ParseGmetad, map[string]string{
		"# nothing":        "f:1: there is nothing to poll",
		"\ndata_sorce a b": `f:2: unknown directive "data_sorce"; did you mean "data_source"?`,
		"RRAs RRA:MAX:0:1:1 \\\n RRA:MIN:0:1:1\nx": `f:3: unknown directive "x"; remove the line`,
		`data_source "only a label"`:               "f:1: data_source: no host to poll", // stock crashes
		"data_source a 15":                         "f:1: data_source: no host to poll",
		"data_source a 0 b":                        "f:1: data_source: want a polling interval",
		"data_source a b:port":                     `f:1: data_source: "b:port" needs a port`,
		"data_source a b:0":                        `f:1: data_source: "b:0" needs a port`,
		"data_source a http://b:8649":              "f:1: data_source: want HOST or HOST:PORT",
		"gridname":                                 "f:1: gridname has no value",
		"xml_port eighty":                          "f:1: xml_port: want a whole number",
		"all_trusted maybe":                        "f:1: all_trusted: want on or off",
		"trusted_hosts 10.0.0.0/40":                `f:1: trusted_hosts: "40" is not a mask`,
		"http_trusted_proxies proxy":               "f:1: http_trusted_proxies: want an IPv4 or IPv6 address",
		"http_listen 8640":                         "f:1: http_listen: want an address too",
		"http_prefix /a?b":                         "f:1: http_prefix: want a plain path",
		"remote_write_url user:secret@store/write": "f:1: remote_write_url: want a URL",
		"RRAs RRA:HWPREDICT:1440:0.1:0.0035:288":   `f:1: RRAs: "RRA:HWPREDICT:1440:0.1:0.0035:288": "HWPREDICT" archives are not supported`,
		"RRAs RRA:MAX:1:1:1":                       `f:1: RRAs: "RRA:MAX:1:1:1": want an XFF`,
		"RRAs RRA:MAX:0:0:1":                       `f:1: RRAs: "RRA:MAX:0:0:1": want a count`,
		source + "xml_port 8652":                   "f:2: xml_port and interactive_port are both 8652",
		source + "http_tls_cert c":                 "f:2: http_tls_cert needs http_tls_key",
		source + "http_proxy_user_header X-User":   "f:2: http_proxy_user_header needs http_trusted_proxies",
		source + "http_require_login on":           "f:2: nobody could log in",
	})
}

func TestGmetadSaysWhatHasNoEffect(t *testing.T) {
	warns(t, ParseGmetad, "\ndata_source a b", map[string]string{
		"gridname My Grid":             "f:1: gridname takes one value",
		"gridname = grid":              `f:1: gmetad.conf has no "="`,
		`gridname "grid`:               "f:1: a quote is never closed",
		"# old \\\ngridname grid":      "f:2: this line is part of the comment above",
		"data_source a c":              `f:2: data_source: this replaces the earlier "a"`,
		"setuid true":                  `f:1: setuid: "true" counts as off`,
		"case_sensitive_hostnames yes": `f:1: case_sensitive_hostnames: "yes" counts as 0`,
		"data_source c d:port e":       `f:1: data_source: "d:port" needs a port`,
		"write_rrds no":                `f:1: write_rrds: "no" leaves this on`,
		"umask 0":                      "f:1: umask: 0000 would let anyone write to new files; using 0002",
		"trusted_hosts 10.0.0.*":       `f:1: trusted_hosts: "10.0.0.*" matches nobody`,
		"server_threads 1":             "f:1: server_threads: it has no effect",
		"carbon_port 2004":             "f:1: carbon_port has no effect without carbon_server",
		"remote_username u":            "f:1: remote_username has no effect",
		"riemann_server r":             "f:1: riemann_server: Riemann output is not supported",
		`memcached_parameters "--x" `:  "f:1: memcached_parameters: memcached output is not supported",
	})
}

func TestGmetadsThatKeepNoRRDsNeedNoDirectoriesOfTheirOwn(t *testing.T) {
	for settings, want := range map[string]string{
		"write_rrds off":                                "/var/lib/ganglia/rrds/.ganglion",
		"write_rrds off\nxml_port 8661":                 "/var/lib/ganglia/rrds/.ganglion/port-8661",
		"write_rrds off\nxml_port 8661\nrrd_rootdir /r": "/r/.ganglion",
		"xml_port 8661":                                 "/var/lib/ganglia/rrds/.ganglion",
	} {
		if g, _, err := ParseGmetad("f", []byte("data_source c localhost\n"+settings)); err != nil || g.StateDir != want {
			t.Errorf("%q gives %+v, %v", settings, g, err)
		}
	}
}
