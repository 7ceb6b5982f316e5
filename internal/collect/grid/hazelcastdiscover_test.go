package grid

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"
)

func TestDiscoverHazelcast(t *testing.T) {
	for name, c := range map[string]struct {
		file, content string
		args          []string
		port          uint16
		want          string // the url and the cluster's name
	}{
		"embedded":    {port: 5702, want: "http://127.0.0.1:5702 "},
		"other ports": {port: 8080},
		"XML": {file: "hazelcast.xml", port: 6001, want: "http://127.0.0.1:6001 orders",
			content: "\ufeff<hazelcast>\r\n<cluster-name> orders </cluster-name><network><port auto-increment=\"true\">6000</port></network></hazelcast>"},
		"3.12": {file: "a.xml", args: []string{"-Dhazelcast.config=a.xml"}, port: 5701, want: "http://127.0.0.1:5701 old",
			content: "<hazelcast><group><name>old</name></group></hazelcast>"},
		"YAML": {file: "hazelcast.yaml", args: []string{"-Dsite=eu"}, port: 6000, want: "http://127.0.0.1:6000 eu",
			content: "hazelcast:\n  cluster-name: ${site}\n  network:\n    port:\n      port: 6000\n"},
	} {
		p := process{name: "java", args: c.args, dir: t.TempDir(), listening: func() []netip.AddrPort {
			return []netip.AddrPort{netip.AddrPortFrom(netip.IPv6Unspecified(), c.port)}
		}}
		if c.file != "" {
			if err := os.WriteFile(filepath.Join(p.dir, c.file), []byte(c.content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		var got string
		for _, found := range discoverHazelcast(p) {
			got += found.params["url"] + " " + found.params["cluster_name"]
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
