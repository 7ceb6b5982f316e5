package grid_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ganglion/ganglion/internal/collect/grid"
	"github.com/ganglion/ganglion/internal/testbed"
)

var systems = []string{"etcd", "zookeeper", "consul", "hazelcast", "elasticsearch", "kafka", "hbase", "hdfs", "yarn", "scaleout"}

// poll returns a poll's values by metric name, with its error under "".
func poll(t *testing.T, poller *grid.Poller) map[string]string {
	samples, err := poller.Inspect(t.Context())
	values := map[string]string{}
	if err != nil {
		values[""] = err.Error()
	}
	for _, sample := range samples {
		values[sample.Metric.Name] = sample.Text
	}
	return values
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestBadParams(t *testing.T) {
	for want, params := range map[string][]string{
		`unknown param "cluster_name"`: {"cluster_name", "x"},
		"param interval is \"5s\"":     {"interval", "5s"},
		"param expected_members is":    {"expected_members", "0"},
		"param instance is":            {"instance", "a.raft.b"},
		"param url is not":             {"url", "http://u:hunter2@:x"},
		"not an address such as":       {"url", "http://u:1/hunter2@host"},
		"an address such as http://":   {"url", "ftp://host"},
		"not both":                     {"username", "u", "password", "hunter2", "password_file", "f"},
		"needs param username":         {"password", "hunter2"},
		"both cert_file and key_file":  {"url", "https://host", "cert_file", "f"},
		"starts with https://":         {"ca_file", "f"},
	} {
		if _, err := grid.New(settings("etcd", params...)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", params, err, want)
		}
	}
}

func TestParamsShapeTheNames(t *testing.T) {
	p := newPort(t, replay{"testdata/etcd-3.4.23/healthy", "n2"}.serve)
	got := poll(t, module(t, "etcd", "URL", " http://"+p.address+"/ ", "Instance", "kv.eu", "member", "a", "system", "one", "expected_members", "5"))
	for name, want := range map[string]string{"raft.main.role": "leader", "raft.main.leader": "n2", "system": "one", "expected_members": "5", "error": "none"} {
		if got["grid.kv.eu@a."+name] != want {
			t.Errorf("%s is not %s in %v", name, want, got)
		}
	}
}

func TestAMemberThatHangsOrRefusesIsDown(t *testing.T) {
	hung := newPort(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	closed := newPort(t, nil)
	closed.down()
	for _, system := range systems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			for address, cause := range map[string]string{hung.address: "no answer", closed.address: "cannot connect"} {
				got := poll(t, module(t, system, "url", address, "timeout", "1"))
				if got["grid."+system+".state"] != "down" || got["grid."+system+".error"] != cause || got[""] == "" {
					t.Errorf("want %q, got %v", cause, got)
				}
			}
		})
	}
}

// A server that is something else, or that locks the agent out, says nothing
// about the member. It also echoes the request, credentials and all.
func TestAMemberThatCannotBeReadIsUnknownAndLeaksNothing(t *testing.T) {
	for _, reply := range []struct {
		code int
		body string
	}{{200, "{}"}, {200, "<html>%v"}, {200, `{"status":%q}x`}, {401, "%v"}, {404, "%v"}, {500, "%v"}} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(reply.code)
			_, password, _ := r.BasicAuth()
			body, _ := io.ReadAll(r.Body)
			_, _ = io.WriteString(w, strings.NewReplacer("%v", password+string(body), "%q", `"`+password+`"`).Replace(reply.body))
		})
		for _, system := range systems {
			if system == "zookeeper" || system == "hazelcast" || system == "kafka" { // an HTTP server only waits when spoken to in their protocols
				continue
			}
			got := poll(t, module(t, system, "url", strings.Replace(url, "//", "//admin:hunter2@", 1)))
			if got["grid."+system+".state"] != "unknown" || strings.Contains(fmt.Sprint(got), "hunter2") {
				t.Errorf("%s on %v: %v", system, reply, got)
			}
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var followed atomic.Bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) })
	if got := poll(t, module(t, "consul", "url", url, "token", "hunter2")); got["grid.consul.state"] != "unknown" || followed.Load() {
		t.Errorf("followed: %v, got %v", followed.Load(), got)
	}
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for range 64 {
			_, _ = w.Write(make([]byte, 1<<20))
		}
	})
	if got := poll(t, module(t, "consul", "url", url, "timeout", "60")); got["grid.consul.error"] != "the reply is larger than 32 MB" {
		t.Errorf("got %v", got)
	}
}

func TestTLSAndATokenFile(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Consul-Token") != "hunter2" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write(replay{"testdata/consul-1.7.3/healthy", "n1"}.lookUp(r.URL.Path))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	authority := testbed.WriteFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	private, _ := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	key := testbed.WriteFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	token := testbed.WriteFile(t, "token", "old")

	if got := poll(t, module(t, "consul", "url", server.URL)); !strings.Contains(got["grid.consul.error"], "not trusted") {
		t.Errorf("without ca_file: %v", got)
	}
	if got := poll(t, module(t, "consul", "url", server.URL, "ca_file", authority)); got["grid.consul.state"] != "unknown" {
		t.Errorf("without a client certificate: %v", got)
	}
	poller := module(t, "consul", "url", server.URL, "ca_file", authority, "cert_file", authority, "key_file", key, "token_file", token)
	if got := poll(t, poller); !strings.Contains(got["grid.consul.error"], "access denied") || got["grid.consul.state"] != "unknown" {
		t.Errorf("with the wrong token: %v", got)
	}
	for _, saved := range []string{"hunter2", "hunter2\n", "\ufeffhunter2 \r\n\r\n"} {
		if err := os.WriteFile(token, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := poll(t, poller); got["grid.consul.raft.main.voters_up"] != "3" {
			t.Errorf("with the token saved as %q: %v", saved, got)
		}
	}
}

func TestHazelcastWithTheWrongClusterName(t *testing.T) {
	for state, want := range map[string]string{"rest-disabled": "unknown", "healthy": "up"} {
		p := newPort(t, replay{"testdata/hazelcast-5.3.0-SNAPSHOT/" + state, "n1"}.serve)
		got := poll(t, module(t, "hazelcast", "url", p.address))
		if got["grid.hazelcast.state"] != want || !strings.Contains(got["grid.hazelcast.error"], "cluster_name") {
			t.Errorf("%s: %v", state, got)
		}
	}
}

func TestHazelcastKeepsItsConnectionAndSparesADisabledREST(t *testing.T) {
	p := newPort(t, replay{"testdata/hazelcast-5.3.0-SNAPSHOT/rest-disabled", "n1"}.serve)
	poller := module(t, "hazelcast", "url", p.address, "cluster_name", "grid")
	for range 5 {
		if got := poll(t, poller); got["grid.hazelcast.partitions_total"] != "271" {
			t.Fatalf("got %v", got)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.conns) != 2 {
		t.Errorf("%d connections, want one for REST and one for the client", len(p.conns))
	}
}

func TestZooKeeperWithOnlySrvrAllowed(t *testing.T) {
	r := newRig(t)
	for _, node := range []string{"n1", "n2", "n3"} {
		r.add(node, "zookeeper", "url", "tcp://"+newPort(t, func(conn net.Conn) {
			word := make([]byte, 4)
			if _, _ = io.ReadFull(conn, word); string(word) == "srvr" {
				_, _ = conn.Write(replay{"testdata/zookeeper-3.8.0/healthy", node}.file("srvr"))
			} else {
				fmt.Fprintf(conn, "%s is not executed because it is not in the whitelist.\n", word)
			}
		}).address)
	}
	expect(t, "all up", r.look(), "main ok n3@1 3/3")
	expect(t, "one silent", r.look("n1"), "main unknown n3@1 ?/3")
	if got := r.listed["n3"]["grid.zookeeper.error"].Value; got != "add mntr to ZooKeeper's 4lw.commands.whitelist" {
		t.Errorf("the advice is %q", got)
	}
}

func TestEachMistakeInSettingUpHasItsOwnCause(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	secure.StartTLS()
	defer secure.Close()
	authority := testbed.WriteFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	plain := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	for want, params := range map[string][]string{
		"start url with https://": {"url", strings.Replace(secure.URL, "https", "http", 1)},
		"start url with http://":  {"url", strings.Replace(plain, "http", "https", 1)},
		"check ca_file":           {"url", secure.URL},
		"set server_name":         {"url", secure.URL, "ca_file", authority, "server_name", "other.test"},
		"ca_file does not exist":  {"url", secure.URL, "ca_file", authority + ".missing"},
		"cannot use cert_file":    {"url", secure.URL, "cert_file", authority, "key_file", authority},
		"access denied":           {"url", plain},
	} {
		for _, system := range []string{"etcd", "consul"} {
			if got := poll(t, module(t, system, params...)); got["grid."+system+".state"] != "unknown" || !strings.Contains(got["grid."+system+".error"], want) {
				t.Errorf("%s: want %q, got %v", system, want, got)
			}
		}
	}
}
