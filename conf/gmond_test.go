package conf

import (
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestGmondDefaultsAreStocks(t *testing.T) {
	g := mustGmond(t, "collection_group { metric { name = x } } modules { module { name = m } }")
	same(t, []any{g.Daemonize, g.Setuid, g.User, g.MaxUDPMsgLen, g.AllowExtraData, g.HostDMax, g.HostTMax, g.CleanupThreshold, g.SFlowPort},
		[]any{true, true, "nobody", 1472, true, uint32(86400), uint32(20), 300 * time.Second, 6343})
	same(t, g.Cluster, Cluster{"unspecified", "unspecified", "unspecified", "unspecified"})
	same(t, g.Groups, []Group{{CollectEvery: time.Minute, TimeThreshold: time.Hour, Metrics: []Metric{{Name: "x", ValueThreshold: -1}}}})
	same(t, g.Modules, []Module{{Name: "m", Language: "c/c++", Enabled: true, Named: map[string]string{}}})
}

func TestGmondSections(t *testing.T) {
	g := mustGmond(t, `
		GLOBALS { Mute = ON host_dmax = 1 debug_level = 0x10 } globals { host_dmax = "010" }
		udp_send_channel { mcast_join = 239.2.11.71 port = 1 ttl = 3 mcast_if = eth0 }
		udp_send_channel { host = head.example port = 2 bind_hostname = true }
		udp_recv_channel { mcast_join = ff15::1 port = 3 buffer = 4096 retry_bind = no }
		udp_recv_channel { family = inet6 bind = 10.0.0.1 port = 4 }
		tcp_accept_channel { port = 5 family = inet6 timeout = 1500000 gzip_output = yes }
		tcp_accept_channel { port = 6 }
		modules { module { name = a language = Python param url { value = x } param url { value = y } param e {} } }
		modules { module { name = a enabled = no params = p path = a.so } }
		collection_group { collect_once = yes metric { name_match = "d_(\\w+)" title = "D \\1" value_threshold = "1.5" } }`)
	same(t, []any{g.Mute, g.HostDMax, g.DebugLevel}, []any{true, uint32(8), 16})
	same(t, g.SendChannels, []SendChannel{
		{Host: "239.2.11.71", Port: 1, TTL: 3, Interface: "eth0"},
		{Host: "head.example", Port: 2, TTL: 1, BindHostname: true},
	})
	same(t, g.RecvChannels, []RecvChannel{
		{Listener: Listener{Port: 3, IPv6: true}, Group: "ff15::1", Buffer: 4096},
		{Listener: Listener{Port: 4, Bind: "10.0.0.1"}, RetryBind: true},
	})
	same(t, g.AcceptChannels, []AcceptChannel{
		{Listener: Listener{Port: 5, IPv6: true}, Timeout: 1500 * time.Millisecond, Gzip: true},
		{Listener: Listener{Port: 6}},
	})
	same(t, g.Modules, []Module{
		{Name: "a", Language: "python", Enabled: true, Named: map[string]string{"url": "y", "e": ""}},
		{Name: "a", Language: "c/c++", Params: "p", Path: "a.so", Named: map[string]string{}},
	})
	same(t, g.Groups[0].Metrics, []Metric{{NameMatch: &Pattern{text: `d_(\w+)`}, Title: `D \1`, ValueThreshold: 1.5}})
}

func TestGmondErrors(t *testing.T) {
	refuses(t, ParseGmond, map[string]string{
		"globals {\n daemonise = no }":                     `f:2: unknown key "daemonise" in globals; did you mean "daemonize"?`,
		"/* a\nb */ # c\nimodules {}":                      `f:3: unknown section "imodules"; did you mean "modules"?`,
		"inculde ('x')":                                    `f:1: unknown key "inculde"; did you mean "include"?`,
		"globals { location = x }":                         `f:1: unknown key "location" in globals; it belongs in host { ... }`,
		"mute = yes":                                       `f:1: unknown key "mute"; it belongs in globals { ... }`,
		"cluster { name = My Cluster }":                    `f:1: unknown key "Cluster" in cluster; if it is part of a value with spaces`,
		"cluster { name = 'x'; }":                          `f:1: unknown key ";" in cluster; statements need no separator`,
		"globals { zzzzzz = 1 }":                           `f:1: unknown key "zzzzzz" in globals; remove it`,
		"globals {\n mute = no\ncluster {}":                `f:3: unknown section "cluster" in globals; is the } of globals on line 1 missing?`,
		"udp_send_channel {\n host =\n port = 1 }":         "f:2: host has no value",
		"cluster {\n name =\n}":                            "f:2: name has no value",
		"cluster {\n name = \"a\n owner = \"b\"\n}":        "f:2: this value runs past the end of its line",
		"cluster {\n name = 'a }":                          "f:2: the quote that opens here is never closed",
		"cluster { name = {a, b} }":                        "f:1: name takes one value, not a list",
		"cluster { name += a }":                            `f:1: unexpected "+="; write name = VALUE`,
		"cluster { name = a, owner = b }":                  `f:1: unexpected ","`,
		"cluster = a":                                      `f:1: unexpected "="; write cluster { ... }`,
		"cluster {}\n}":                                    "f:2: this } closes nothing",
		"include 'x'":                                      `f:1: unexpected "x"; write include ("PATH")`,
		"globals { mute = 1 }":                             `f:1: mute: want yes or no, not "1"`,
		"globals { mute = yes\n deaf = yes }":              "f:2: a gmond that is both mute and deaf",
		"globals { max_hosts = 0 }":                        "f:1: max_hosts: want a number from 1 to",
		"udp_recv_channel { port = 8649; }":                `f:1: port: want a whole number, not "8649;"`,
		"udp_recv_channel { port = 70000 }":                "f:1: port: want a number from 1 to 65535",
		"udp_recv_channel { family = ipv6 }":               "f:1: family: want inet4 or inet6",
		"udp_send_channel { bind = a bind_hostname = on }": "f:1: bind and bind_hostname both",
		"collection_group { metric { name_match = '(' } }": "f:1: name_match: error parsing regexp",
		"# 2.5\nname \"My Cluster\"":                       `f:2: unknown key "name"; this looks like a file for Ganglia 2.5`,
		"a\n\x00":                                          "f:2: a NUL byte",
	})
}

func TestGmondSaysWhatHasNoEffect(t *testing.T) {
	warns(t, ParseGmond, "", map[string]string{
		"\ncluster { name = a":                                                      "f:2: cluster has no closing }",
		"\n/* cluster {}":                                                           "f:2: this comment has no */",
		"cluster { name = a* }":                                                     "f:1: '*' outside quotes is dropped",
		"globals { host_dmax = -5 }":                                                "f:1: host_dmax: -5 is out of range; using 0",
		"globals { override_ip = 10.0.0.1 }":                                        "f:1: override_ip has no effect",
		"udp_send_channel { host = a:8650 port = 1 }":                               `f:1: nothing can be sent to "a:8650"; write the address "a" alone, and port = 8650`,
		"udp_send_channel { host = a }":                                             "f:1: this channel has no port; using 8649",
		"udp_send_channel { port = 1 }":                                             "f:1: this channel has neither host nor mcast_join",
		"udp_send_channel { port = 1 host = a mcast_join = b }":                     "f:1: host has no effect beside mcast_join",
		"udp_send_channel { port = 1 host = a mcast_if = eth0 }":                    "f:1: mcast_if has no effect on a unicast channel",
		"udp_send_channel { port = 1 host = a ttl = 9 }":                            "f:1: ttl has no effect",
		"udp_recv_channel { port = 1 mcast_join = 10.0.0.1 }":                       "f:1: 10.0.0.1 is not a multicast group",
		"tcp_accept_channel { port = 1 interface = eth0 }":                          "f:1: interface: it has no effect",
		"sflow { accept_vm_metrics = yes accept_jvm_metrics = no}":                  "f:1: accept_vm_metrics: sFlow's virtual machine records are not supported",
		"udp_recv_channel { port = 1 acl { access { ip = head action = allow } } }": "f:1: ip: want an IPv4 or IPv6 address",
		"modules { module { path = a.so } }":                                        "f:1: this module has no name",
		"collection_group { collect_every = 0 }":                                    "f:1: collect_every: 0 is out of range; using 1",
		"collection_group { metric { title = a } }":                                 "f:1: this metric has neither",
		"collection_group { metric { name_match = 'a(?R)?' } }":                     "f:1: name_match: this PCRE extension",
		`collection_group { metric { name_match = 'a\Kb' } }`:                       "f:1: name_match: this PCRE extension",
	})
}

func TestACLFailsClosed(t *testing.T) {
	for _, c := range []struct{ acl, allowed, denied string }{
		{"", "10.0.0.1 fd00::1", ""},
		// Stock lets everyone in when there is no access block.
		{"default = deny", "", "127.0.0.1 ::1 10.0.0.1"},
		{"default = DENY access { ip = 10.1.2.3 mask = 255.255.0.0 action = allow }", "10.1.0.1 ::ffff:10.1.0.1", "10.2.0.1 ::a01:1 ::1"},
		{"access { ip = 10.0.0.1 action = allow } access { ip = 10.0.0.0/8 action = deny }", "10.0.0.1 11.0.0.1", "10.0.0.2 ::ffff:10.0.0.2"},
		{"access { ip = ::ffff:10.0.0.0 mask = 120 action = deny }", "10.0.1.1", "10.0.0.9 ::ffff:10.0.0.9"},
		{"access { ip = fe80:: mask = 10 action = deny }", "fd00::1 10.0.0.1", "fe80::1 fe80::1%eth0"},
	} {
		acl := mustGmond(t, "tcp_accept_channel { port = 1 acl { "+c.acl+" } }").AcceptChannels[0].ACL
		for want, peers := range map[bool]string{true: c.allowed, false: c.denied} {
			for peer := range strings.FieldsSeq(peers) {
				if acl.Allows(netip.MustParseAddr(peer)) != want {
					t.Errorf("acl { %s }: %s allowed = %v", c.acl, peer, !want)
				}
			}
		}
		if acl.Allows(netip.Addr{}) {
			t.Errorf("acl { %s } allows a peer with no address", c.acl)
		}
	}

	const open = "udp_recv_channel { port = 1 acl {\n"
	refuses(t, ParseGmond, map[string]string{
		open + "default = denied }}":                                        "f:2: default: want allow or deny",
		open + "access { ip = 10.0.0.1 }}}":                                 "f:2: an access block needs both",
		open + "access { ip = gateway action = deny }}}":                    "f:2: ip: want an IPv4 or IPv6 address",
		open + "access { ip = 10.0.0.0 action = deny\nmask = 33 }}}":        `f:3: mask: "33" is not a mask`,
		open + "access { ip = 10.0.0.0 action = deny mask = 255.0.255.0}}}": "f:2: mask: ",
		open + "access { ip = fd00:: action = deny mask = 255.0.0.0 }}}":    "f:2: mask: ",
		open + "access { ip = ::ffff:0:0 action = deny mask = 64 }}}":       "f:2: mask: ",
	})
}

func BenchmarkDefaultGmond(b *testing.B) {
	text := []byte(strings.Replace(DefaultGmond, "include", "#", 1))
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := ParseGmond("f", text); err != nil {
			b.Fatal(err)
		}
	}
}
