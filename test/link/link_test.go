// Package link tests the link between real gmonds and gmetads.
package link

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

type server struct {
	*testbed.Gmetad
	address, conf string
}

func startServer(t *testing.T, settings string) server {
	address, state := testbed.Loopback(testbed.FreePort(t)), t.TempDir()
	settings = fmt.Sprintf("link_listen %s\nstate_dir %q\n%s\n", address, state, settings)
	return server{testbed.StartGmetad(t, testbed.Ganglion(), "", settings), address, testbed.WriteFile(t, "commands.conf", "setuid off\n"+settings)}
}

func (s server) command(t *testing.T, args ...string) string {
	return testbed.Run(t, testbed.Ours(t, "gmetad", append([]string{"-c", s.conf}, args...)...))
}

// link returns a link block, and its token's file.
func (s server) link(t *testing.T, cluster, more string) (block, file string) {
	file = testbed.WriteFile(t, "token", s.command(t, "--join-token", "--cluster", cluster))
	return fmt.Sprintf("link { server = %q token_file = %q %s }\n", s.address, file, more), file
}

func (s server) awaitXML(t *testing.T, wanted ...string) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		xml, err := testbed.Ask(s.XML, "")
		for _, text := range wanted {
			if !strings.Contains(string(xml), text) {
				err = errors.Join(err, fmt.Errorf("the XML lacks %s", text))
			}
		}
		return err
	})
}

func (s server) get(t *testing.T, path string, into any) {
	t.Helper()
	reply, err := http.Get("http://" + s.HTTP + path)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if err := json.NewDecoder(reply.Body).Decode(into); err != nil {
		t.Fatal(err)
	}
}

// awaitVerdict waits as a page does.
func (s server) awaitVerdict(t *testing.T, want string) {
	t.Helper()
	var news struct{ Digest string }
	testbed.Eventually(t, time.Minute, func() error {
		s.get(t, "/api/v1/health/news?seen="+news.Digest, &news)
		var report struct {
			Nodes []struct{ State, Reason string }
		}
		if s.get(t, "/api/v1/health", &report); fmt.Sprint(report.Nodes) != want {
			return fmt.Errorf("the verdicts are %v", report.Nodes)
		}
		return nil
	})
}

func agentConf(t *testing.T, name, rest string) string {
	return testbed.WriteFile(t, "gmond.conf", fmt.Sprintf(`globals { setuid = no override_hostname = %q }
cluster { name = "not the token's" }
modules { module { name = "core_metrics" } module { name = "mem_module" } }
collection_group { collect_once = yes time_threshold = 20 metric { name = "heartbeat" } }
collection_group { collect_every = 5 time_threshold = 5 metric { name = "mem_total" } }
%s`, name, rest))
}

func startAgent(t *testing.T, conf string) *testbed.Process {
	return testbed.Start(t, testbed.Ours(t, "gmond", "-f", "-d", "2", "-c", conf))
}

func channels(t *testing.T) string {
	return fmt.Sprintf("udp_send_channel { host = 127.0.0.1 port = %d }\nudp_recv_channel { bind = 127.0.0.1 port = %[1]d }\n", testbed.FreePort(t))
}

func TestJoiningWithOneToken(t *testing.T) {
	t.Parallel()
	first, second := startServer(t, "debug_level 2"), startServer(t, "")
	toFirst, file := first.link(t, "prod", "")
	toSecond, _ := second.link(t, "prod", "")
	conf := agentConf(t, "n1", toFirst+toSecond+channels(t))
	n1, n2 := startAgent(t, conf), startAgent(t, agentConf(t, "n2", toFirst))
	first.awaitXML(t, `<CLUSTER NAME="prod"`, `<HOST NAME="n1" IP="127.0.0.1"`, `<HOST NAME="n2"`, `"mem_total"`)
	testbed.Run(t, testbed.Ours(t, "gmetric", "-c", conf, "-n", "jobs", "-v", "42.50", "-t", "float"))
	second.awaitXML(t, `<METRIC NAME="jobs" VAL="42.50"`)

	// A new token takes the old one's place, with no restart.
	old, _ := os.ReadFile(file)
	id := strings.Split(string(old), ".")[1]
	replacement := first.command(t, "--join-token", "--cluster", "prod")
	if err := os.WriteFile(file, []byte(replacement), 0o600); err != nil {
		t.Fatal(err)
	}
	first.command(t, "--revoke-token", id)
	testbed.Eventually(t, time.Minute, func() error {
		if list := first.command(t, "--list-tokens"); strings.Contains(list, id) || !strings.HasSuffix(list, "  2\n") {
			return fmt.Errorf("the tokens are\n%s", list)
		}
		return nil
	})
	first.awaitVerdict(t, "[{ok }]")
	n2.Stop()
	first.awaitVerdict(t, "[{degraded n2 is silent since gmond was stopped}]")

	for _, token := range []string{string(old), replacement} {
		if secret := strings.Split(token, ".")[2][:20]; strings.Contains(first.Output()+n1.Output()+n2.Output(), secret) {
			t.Error("a token has reached a log")
		}
	}
}

func TestACollectorOfAStockSenderAndAChildGmetad(t *testing.T) {
	t.Parallel()
	parent := startServer(t, "")
	token := testbed.WriteFile(t, "token", parent.command(t, "--join-token", "--grid", "East"))
	child := startServer(t, fmt.Sprintf("link_parent %s %q", parent.address, token))
	block, _ := child.link(t, "prod", "collector = yes")
	conf := agentConf(t, "head", block+channels(t))
	startAgent(t, conf)
	child.awaitXML(t, `<HOST NAME="head"`)
	stockConf, _ := os.ReadFile(conf)
	_, sending, _ := strings.Cut(string(stockConf), block)
	testbed.Run(t, testbed.Peer(t, "gmetric", "-c", testbed.WriteFile(t, "stock.conf", sending), "-S", "192.0.2.7:switch", "-n", "ports", "-v", "48", "-t", "uint32"))
	child.awaitXML(t, `<HOST NAME="switch" IP="192.0.2.7"`, `<METRIC NAME="ports" VAL="48"`)
	parent.awaitXML(t, `<GRID NAME="East"`, `<HOSTS UP="2"`, `<METRICS NAME="ports" SUM="48"`)
}

func TestAKilledGmetadLosesNothing(t *testing.T) {
	t.Parallel()
	s := startServer(t, "")
	block, _ := s.link(t, "prod", "")
	startAgent(t, agentConf(t, "n1", block))
	s.awaitXML(t, `"mem_total"`)
	from := time.Now().Truncate(15 * time.Second).Add(15 * time.Second)
	time.Sleep(time.Until(from) + 5*time.Second)
	s.Kill()
	time.Sleep(time.Until(from) + 32*time.Second)
	s.Restart(t)
	for _, series := range []string{`ganglia_mem_total`, `ganglion_summary_sum{metric="mem_total"}`} {
		testbed.Eventually(t, time.Minute, func() error {
			var answer struct {
				Data struct{ Result []struct{ Value [2]any } }
			}
			s.get(t, fmt.Sprintf("/prometheus/api/v1/query?time=%d&query=count_over_time(%s[30s])", from.Unix()+30, series), &answer)
			if result := answer.Data.Result; len(result) != 1 || result[0].Value[1] != "2" {
				return fmt.Errorf("of the two steps without gmetad, %s has %v", series, result)
			}
			return nil
		})
	}
}

func TestTheSitesCertificateAndStrangers(t *testing.T) {
	t.Parallel()
	// Its certificate is for 127.0.0.1.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := testbed.WriteFile(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	s := startServer(t, fmt.Sprintf("link_tls_cert %q\nlink_tls_key %q", cert, testbed.WriteFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))))
	s.AwaitPort(t, s.address)
	// More than there is room for say nothing, and keep nobody out.
	for range 400 {
		stranger, err := net.Dial("tcp", s.address)
		if err != nil {
			t.Fatal(err)
		}
		defer stranger.Close()
	}
	trusting, _ := s.link(t, "prod", fmt.Sprintf("ca_file = %q", cert))
	doubting, _ := s.link(t, "prod", "")
	n1, n2 := startAgent(t, agentConf(t, "n1", trusting)), startAgent(t, agentConf(t, "n2", doubting))
	s.awaitXML(t, `<HOST NAME="n1"`)
	if err := n1.Cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, time.Minute, func() error {
		if !strings.Contains(n2.Output(), "unknown authority") || !strings.Contains(n1.Output(), "reloaded") {
			return fmt.Errorf("they say %s and %s", n1.Output(), n2.Output())
		}
		return nil
	})
	if links := strings.Count(n1.Output(), "linked to gmetad"); links != 1 {
		t.Errorf("with a reload, it has linked %d times", links)
	}
}
