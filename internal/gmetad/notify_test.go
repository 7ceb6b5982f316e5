package gmetad

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

func TestWhereLinksLead(t *testing.T) {
	pem := filepath.Join(t.TempDir(), "server.pem")
	testbed.Run(t, testbed.Tool(t, "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
		"-subj", "/CN=x", "-addext", "subjectAltName=DNS:*.lab.example,DNS:mon.example,DNS:localhost", "-out", pem, "-keyout", pem))
	for lines, want := range map[string]string{
		"":                                        "http://127.0.0.1:8640/",
		"http_listen off":                         "",
		"authority https://x.example/g/":          "https://x.example/g/",
		"http_listen :80;http_prefix ganglia":     "http://head:80/ganglia/",
		"http_listen [2001:db8::1]:8640":          "http://[2001:db8::1]:8640/",
		"http_listen :8640;http_allowed_hosts ui": "http://ui:8640/",
		"http_allowed_hosts localhost ui.example;http_prefix /g": "http://ui.example/g/",
		"TLS":                            "https://localhost:8640/",
		"TLS;http_listen 192.0.2.1:8640": "https://mon.example:8640/",
		"TLS;http_listen 0.0.0.0:443;http_allowed_hosts other a.lab.example": "https://a.lab.example:443/",
	} {
		text := strings.NewReplacer(";", "\n", "TLS", "http_tls_cert "+pem+"\nhttp_tls_key "+pem).Replace("data_source a localhost;" + lines)
		settings, _, err := conf.ParseGmetad("test", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := frontendURL(settings, "head"); got != want {
			t.Errorf("%s: got %s, want %s", lines, got, want)
		}
	}
}

func TestWhatTheNotifierAsksOfAGrid(t *testing.T) {
	const now = 1000
	cluster := &model.Cluster{Origin: model.Origin{Reachable: true, Polled: now, Step: 15}}
	for name, silent := range map[string]int64{"well": 25, "late": 61, "dead": 85, "long dead": 500} {
		cluster.Hosts = append(cluster.Hosts, &model.Host{Name: name, TMax: 20, Heard: now - silent, Poll: model.HostPoll{Time: now}})
	}
	if got := slices.Sorted(slices.Values(overdueHosts(cluster))); !slices.Equal(got, []string{"dead", "late"}) {
		t.Errorf("overdue: %v", got)
	}
	grid := &model.Grid{Clusters: []*model.Cluster{cluster}}
	if !heardLately(grid, now+45) || heardLately(grid, now+120) || heardLately(&model.Grid{}, now) {
		t.Error("polling is misjudged")
	}
}
