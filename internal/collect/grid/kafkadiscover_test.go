package grid

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// javaProcess listens on ports, and has files under its own root.
func javaProcess(t *testing.T, args string, files map[string]string, ports ...uint16) process {
	p := process{name: "java", args: strings.Fields(args), dir: "/opt", root: t.TempDir()}
	p.listening = func() (bound []netip.AddrPort) {
		for _, port := range ports {
			bound = append(bound, netip.AddrPortFrom(netip.IPv6Unspecified(), port))
		}
		return bound
	}
	for name, content := range files {
		path := filepath.Join(p.root, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return p
}

func expectFinding(t *testing.T, found []finding, want params, missing string) {
	t.Helper()
	if len(found) != 1 {
		t.Fatalf("found %v, want %v", found, want)
	}
	if diff := cmp.Diff(want, found[0].params); diff != "" {
		t.Error(diff)
	}
	if got := strings.Join(found[0].missing, " "); !strings.Contains(got, missing) || (got == "") != (missing == "") {
		t.Errorf("%v: missing is %q, want %q", want, got, missing)
	}
}

func TestDiscoverKafka(t *testing.T) {
	const secure = "process.roles=broker\r\n#listeners=OLD://:1\r\nlisteners = clients://:9094,\\\r\n  CONTROLLER://:9093\r\n" +
		"advertised.listeners: CLIENTS://k1.example:9094\r\ncontroller.listener.names=CONTROLLER\r\n" +
		"listener.security.protocol.map=CLIENTS:SASL_SSL,CONTROLLER:SSL\r\nlistener.name.clients.sasl.enabled.mechanisms=SCRAM-SHA-256\r\n" +
		"ssl.truststore.type=PEM\r\nssl.truststore.location=ca.pem\r\nssl.client.auth=required"
	for _, c := range []struct {
		settings, args string
		want           params
		missing        string
	}{
		{"", "", params{"url": "tcp://127.0.0.1:9092"}, ""},
		{"listeners=SASL_SSL://:9094,PLAINTEXT://:9092", "", params{"url": "tcp://127.0.0.1:9092"}, ""},
		{"", "--override listeners=SSL://k1:9094", params{"url": "tls://127.0.0.1:9094", "server_name": "k1"}, ""},
		{"listeners=PLAINTEXT://:9999", "", nil, "not listening yet"},
		{secure, "", params{"url": "tls://127.0.0.1:9094", "server_name": "k1.example", "ca_file": "/opt/ca.pem"}, "sasl_mechanism to SCRAM-SHA-256"},
		{secure, "--override process.roles=controller", params{"url": "tls://127.0.0.1:9093", "ca_file": "/opt/ca.pem", "member": "controller"}, "client certificate"},
	} {
		p := javaProcess(t, "-cp x kafka.Kafka server.properties "+c.args, map[string]string{"/opt/server.properties": c.settings}, 9092, 9093, 9094)
		expectFinding(t, discoverKafka(p), c.want, c.missing)
	}
	if found := discoverKafka(javaProcess(t, "kafka.tools.StorageTool format", nil)); found != nil {
		t.Errorf("a tool is taken for a member: %v", found)
	}
}

func TestDiscoverElasticsearch(t *testing.T) {
	const (
		openSearch = "-Dopensearch.path.conf=/etc/s org.opensearch.bootstrap.OpenSearch"
		elastic    = "-Des.path.conf=/etc/s -m org.elasticsearch.server/org.elasticsearch.bootstrap.Elasticsearch"
	)
	for _, c := range []struct {
		args, settings string
		want           params
		missing        string
	}{
		{openSearch, "#http.port: 9200\n", params{"url": "http://127.0.0.1:9201"}, ""},
		{openSearch, "http:\r\n  port: '8080' # moved\r\n", params{"url": "http://127.0.0.1:8080"}, ""},
		{openSearch + " -Ehttp.port=8080", "http.port: 9201\n", params{"url": "http://127.0.0.1:8080"}, ""},
		{openSearch, "http.port: 7000\n", nil, "not listening"},
		{
			elastic, "xpack.security.enabled: true\nxpack.security.http.ssl:\n  enabled: true\nxpack.security.transport.ssl:\n  enabled: false\n",
			params{"url": "https://127.0.0.1:9201", "ca_file": "/etc/s/certs/http_ca.crt"}, "wants a login",
		},
	} {
		files := map[string]string{"/etc/s/opensearch.yml": c.settings, "/etc/s/elasticsearch.yml": c.settings, "/etc/s/certs/http_ca.crt": ""}
		expectFinding(t, discoverElasticsearch(javaProcess(t, c.args, files, 9300, 9201, 8080)), c.want, c.missing)
	}
}
