// Package health tests the health verdicts from real etcd and ZooKeeper clusters,
// through gmond and gmetad, to the API and the page.
package health

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

var defaultIntervals = flag.Bool("default-intervals", false, "use the shipped intervals, to see with -v how long a change takes to show")

// site is three machines that each run etcd, ZooKeeper and an agent, a fourth
// whose gmond collects from them, and a gmetad.
type site struct {
	*testing.T
	nodes   []*testbed.Node
	agents  []*testbed.Process
	systems []*system
	gmetad  *testbed.Gmetad
	alerts  chan string // what the webhook received
}

// system is one consensus group, with a member on each node.
type system struct {
	instance string
	start    func(node int) *testbed.Process
	// leads asks the member itself.
	leads   func(node *testbed.Node) bool
	members [3]*testbed.Process
}

func hostName(node int) string { return fmt.Sprint("n", node+1) }

func newSite(t *testing.T) *site {
	s := &site{T: t, alerts: make(chan string, 1000)}
	network := testbed.NewNetwork(t)
	for range 3 {
		s.nodes = append(s.nodes, network.AddNode())
	}
	s.systems = []*system{s.etcd(), s.zooKeeper()}
	interval, step := "param interval { value = 1 }", "1"
	if *defaultIntervals {
		interval, step = "", ""
	}

	collector := network.AddNode()
	s.gmond(collector, "mute = yes", "udp_recv_channel { port = 8649 }\ntcp_accept_channel { port = 8649 }")
	for i, node := range s.nodes {
		for _, system := range s.systems {
			system.members[i] = system.start(i)
		}
		s.agents = append(s.agents, s.gmond(node, "deaf = yes\noverride_hostname = "+hostName(i)+"\noverride_ip = "+node.IP, fmt.Sprintf(`
udp_send_channel { host = %s port = 8649 }
modules {
  module { name = "core_metrics" }
  module { name = "etcd_module" param url { value = "http://127.0.0.1:2379" } %s }
  module { name = "zookeeper_module" param url { value = "127.0.0.1:2181" } %[2]s }
}
collection_group { collect_once = yes time_threshold = 20 metric { name = "heartbeat" } }`, collector.IP, interval)))
	}
	// gmetad runs outside the namespaces, where the browser can reach it.
	relay := testbed.ServeXML(t, func() string {
		dump, _ := collector.Ask("127.0.0.1:8649", "")
		return string(dump)
	})
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		message, _ := io.ReadAll(r.Body)
		s.alerts <- string(message)
	}))
	t.Cleanup(webhook.Close)
	s.gmetad = testbed.StartGmetad(t, testbed.Ganglion(), "", fmt.Sprintf(`
data_source "prod" %s %s
RRAs "RRA:AVERAGE:0.5:1:600"
health_webhook_url %q`, step, relay, webhook.URL))
	return s
}

func (s *site) gmond(node *testbed.Node, globals, rest string) *testbed.Process {
	path := testbed.WriteFile(s, "gmond.conf", "globals {\ndaemonize = no\nsetuid = no\n"+globals+"\n}\ncluster { name = \"prod\" }\n"+rest+"\n")
	return testbed.Start(s, node.Command(testbed.Ours(s, "gmond", "-c", path)))
}

func (s *site) etcd() *system {
	dir := s.TempDir()
	var peers []string
	for i, node := range s.nodes {
		peers = append(peers, fmt.Sprintf("%s=http://%s:2380", hostName(i), node.IP))
	}
	return &system{
		instance: "etcd",
		start: func(i int) *testbed.Process {
			peer := "http://" + s.nodes[i].IP + ":2380"
			return testbed.Start(s, s.nodes[i].Command(testbed.Peer(s, "etcd", "--name", hostName(i), "--data-dir", filepath.Join(dir, hostName(i)),
				"--listen-client-urls", "http://127.0.0.1:2379", "--advertise-client-urls", "http://127.0.0.1:2379",
				"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", strings.Join(peers, ","),
				// A busy test machine must not cause elections of its own.
				"--heartbeat-interval", "200", "--election-timeout", "2500", "--pre-vote")))
		},
		leads: func(node *testbed.Node) bool {
			metrics, _ := node.Ask("127.0.0.1:2379", "GET /metrics HTTP/1.0\r\n\r\n")
			return regexp.MustCompile(`(?m)^etcd_server_is_leader 1$`).Match(metrics)
		},
	}
}

func (s *site) zooKeeper() *system {
	const jars = "/usr/share/java/"
	if _, err := os.Stat(jars + "zookeeper.jar"); err != nil {
		testbed.Missing(s, "libzookeeper-java is not installed")
	}
	var configs []string
	for i := range s.nodes {
		config := "tickTime=1000\ninitLimit=10\nsyncLimit=4\nclientPort=2181\nadmin.enableServer=false\n4lw.commands.whitelist=srvr,mntr\n" +
			"dataDir=" + filepath.Dir(testbed.WriteFile(s, "myid", fmt.Sprint(i+1))) + "\n"
		for j, node := range s.nodes {
			config += fmt.Sprintf("server.%d=%s:2888:3888\n", j+1, node.IP)
		}
		configs = append(configs, testbed.WriteFile(s, "zoo.cfg", config))
	}
	return &system{
		instance: "zookeeper",
		start: func(i int) *testbed.Process {
			return testbed.Start(s, s.nodes[i].Command(testbed.Tool(s, "java", "-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
				"-cp", jars+"zookeeper.jar:"+jars+"slf4j-nop.jar", "org.apache.zookeeper.server.quorum.QuorumPeerMain", configs[i])))
		},
		leads: func(node *testbed.Node) bool {
			answer, _ := node.Ask("127.0.0.1:2181", "srvr")
			return strings.Contains(string(answer), "Mode: leader")
		},
	}
}

// leader returns the one member that says it leads, or -1.
func (s *site) leader(system *system) int {
	leader := -1
	for i, node := range s.nodes {
		if system.leads(node) {
			if leader >= 0 {
				return -1
			}
			leader = i
		}
	}
	return leader
}

func (s *site) get(path string, answer any) error {
	response, err := http.Get("http://" + s.gmetad.HTTP + "/api/v1/" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
