package agent_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	serving   = "tcp_accept_channel { port = 8649 }\n"
	hearing   = serving + "udp_recv_channel { port = 8649 }\n"
	multicast = serving + `udp_send_channel { mcast_join = 239.2.11.71 port = 8649 }
		udp_recv_channel { mcast_join = 239.2.11.71 port = 8649 bind = 239.2.11.71 }
		`
	deaf = "globals { deaf = yes }\n"
)

func sendingTo(host string) string {
	return fmt.Sprintf("udp_send_channel { host = %q port = 8649 }\n", host)
}

// withHosts is our program with its own /etc/hosts.
func withHosts(path string) program {
	return func(t testing.TB, name string, args ...string) *exec.Cmd {
		script := `mount --bind "$0" /etc/hosts && exec "$@"`
		return testbed.Tool(t, "unshare", append([]string{"--mount", "sh", "-c", script, path}, testbed.Ours(t, name, args...).Args...)...)
	}
}

func TestMixedGmondsShareAMulticastGroup(t *testing.T) {
	t.Parallel()
	network := testbed.NewNetwork(t)
	var gmonds []*gmond
	var ips []string
	// Each starts after the others have sent their metadata, and so must ask for it.
	for _, run := range []program{testbed.Ours, testbed.Peer, testbed.Ours, testbed.Peer} {
		node := network.AddNode()
		g := startIn(t, node, run, multicast+measuring(2))
		g.await(has(stockNames(), node.IP))
		gmonds, ips = append(gmonds, g), append(ips, node.IP)
	}
	for _, g := range gmonds {
		g.await(func(c *cluster) error {
			for _, name := range stockNames() {
				want := c.metric(ips[1], name).describe("VAL", "TN")
				for _, ip := range ips {
					if got := c.metric(ip, name).describe("VAL", "TN"); got != want || !strings.Contains(got, "The "+name) {
						return fmt.Errorf("%s describes %s as %s; stock's is %s", ip, name, got, want)
					}
				}
			}
			return nil
		})
	}
	listing := testbed.Run(t, gmonds[0].node.Command(testbed.Peer(t, "gstat", "-a", "-l", "-1", "-n", "-i", "127.0.0.1")))
	for _, ip := range ips {
		if !strings.Contains(listing, ip) {
			t.Errorf("stock gstat does not list %s:\n%s", ip, listing)
		}
	}
}

func TestIPv6(t *testing.T) {
	t.Parallel()
	network := testbed.NewNetwork(t)
	first, second, third := network.AddNode(), network.AddNode(), network.AddNode()
	group := `udp_send_channel { mcast_join = "ff15::8649" port = 8649 mcast_if = eth0 }
		udp_recv_channel { mcast_join = "ff15::8649" port = 8649 mcast_if = eth0 }
		`
	g := startIn(t, first, testbed.Ours, group+measuring(1)+`udp_recv_channel { port = 8650 family = inet6 }
		tcp_accept_channel { port = 8649 family = inet6 }`)
	g.address = "[::1]:8649"
	startIn(t, second, testbed.Ours, group+measuring(1))
	startIn(t, third, testbed.Peer, deaf+measuring(1)+`udp_send_channel { host = "2001:db8::1" port = 8650 }`)
	g.await(has(stockNames(), first.IP6, second.IP6, third.IP6))

	report(t, g.dial("[::1]:8650"), "2001:db8::99:switch", "ports", "48")
	if name := g.await(shows("2001:db8::99", "ports", "48")).host("2001:db8::99").get("NAME"); name != "switch" {
		t.Errorf("the spoofed host is called %q", name)
	}
	if _, err := g.ask("127.0.0.1:8649"); err == nil {
		t.Error("an inet6 channel answered on IPv4")
	}
}

func TestRestartedCollectorRecoversFromDeafSenders(t *testing.T) {
	t.Parallel()
	for name, programs := range map[string][2]program{
		"stock sender": {testbed.Peer, testbed.Ours}, "stock collector": {testbed.Ours, testbed.Peer},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			network := testbed.NewNetwork(t)
			center, leaf := network.AddNode(), network.AddNode()
			collector := startIn(t, center, programs[1], hearing)
			collector.await(func(*cluster) error { return nil })
			startIn(t, leaf, programs[0], deaf+sendingTo(center.IP)+measuring(2))
			before := collector.await(has(stockNames(), leaf.IP))
			collector.Kill()
			after := startIn(t, center, programs[1], hearing).await(has(stockNames(), leaf.IP))
			for _, name := range stockNames() {
				// Only the site's own titles are lost.
				got, _, _ := strings.Cut(after.metric(leaf.IP, name).describe("VAL", "TN"), "TITLE")
				if want := before.metric(leaf.IP, name).describe("VAL", "TN"); !strings.HasPrefix(want, got) {
					t.Errorf("after the restart: %s\nbefore it: %s", got, want)
				}
			}
		})
	}
}

func TestStartsWithoutARouteAndFollowsANewAddress(t *testing.T) {
	t.Parallel()
	network := testbed.NewNetwork(t)
	center, leaf := network.AddNode(), network.AddNode()
	leaf.Configure("route del 224.0.0.0/4", "address del 192.0.2.2/24 dev eth0")
	collector := startIn(t, center, testbed.Ours, serving+"udp_recv_channel { port = 8650 }")
	g := startIn(t, leaf, testbed.Ours, multicast+measuring(1)+`udp_send_channel { host = 192.0.2.1 port = 8650 }
		tcp_accept_channel { bind = 192.0.2.2 port = 8651 }`)
	g.awaitLog("cannot open a udp_recv_channel")
	g.awaitLog("cannot open a udp_send_channel", "192.0.2.1:8650")

	leaf.Configure("address add 192.0.2.2/24 dev eth0", "route add 224.0.0.0/4 dev eth0")
	g.address = "192.0.2.2:8651"
	g.await(has(stockNames(), leaf.IP))
	collector.await(has(stockNames(), leaf.IP))

	leaf.Configure("address del 192.0.2.2/24 dev eth0", "address add 192.0.2.77/24 dev eth0")
	collector.await(has(stockNames(), "192.0.2.77"))
}

func TestStartsWithoutDNSAndFollowsAName(t *testing.T) {
	t.Parallel()
	network := testbed.NewNetwork(t)
	first, second, leaf := network.AddNode(), network.AddNode(), network.AddNode()
	hosts := testbed.WriteFile(t, "hosts", "")
	g := startIn(t, leaf, withHosts(hosts), deaf+sendingTo("collector.test")+measuring(1))
	g.awaitLog("cannot open a udp_send_channel", "collector.test")
	for _, node := range []*testbed.Node{first, second} {
		collector := startIn(t, node, testbed.Ours, hearing)
		if err := os.WriteFile(hosts, []byte(node.IP+" collector.test\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		collector.await(has(stockNames(), leaf.IP))
		collector.Kill()
	}
}

func TestBlockedMulticastIsLogged(t *testing.T) {
	t.Parallel()
	network := testbed.NewNetwork(t)
	settings := multicast + measuring(1) + "globals { host_tmax = 2 }"
	first, second := network.AddNode(), network.AddNode()
	startIn(t, second, testbed.Ours, settings).await(has(stockNames(), second.IP))
	g := startIn(t, first, testbed.Ours, settings)
	g.await(has(stockNames(), first.IP, second.IP))
	if strings.Contains(g.Output(), "multicast") {
		t.Error("warned while multicast worked")
	}
	first.Cut()
	g.awaitLog("multicast is blocked", "239.2.11.71")
}

func TestTwoGmondsUnderOneNameAreLogged(t *testing.T) {
	t.Parallel()
	network := testbed.NewNetwork(t)
	g := startIn(t, network.AddNode(), testbed.Ours, hearing)
	for _, ip := range []string{"198.51.100.5", "198.51.100.6"} {
		startIn(t, network.AddNode(), testbed.Ours, deaf+sendingTo("192.0.2.1")+measuring(1)+
			"globals { override_hostname = clone override_ip = "+ip+" }")
	}
	g.awaitLog("two addresses report under one name", "clone", "198.51.100.5", "198.51.100.6")
}

func TestACLsFailClosed(t *testing.T) {
	t.Parallel()
	network := testbed.NewNetwork(t)
	center, friend, stranger := network.AddNode(), network.AddNode(), network.AddNode()
	acl := `acl { default = deny
		access { ip = 192.0.2.2 mask = 32 action = allow }
		access { ip = "2001:db8::2" mask = 128 action = allow } }`
	g := startIn(t, center, testbed.Ours, fmt.Sprintf(`
		udp_recv_channel { port = 8649 %s } udp_recv_channel { port = 8649 family = inet6 %[1]s }
		tcp_accept_channel { port = 8650 %[1]s } tcp_accept_channel { port = 8650 family = inet6 %[1]s }
		tcp_accept_channel { port = 8651 acl { default = deny } }
		`, acl)+serving)
	for _, node := range []*testbed.Node{stranger, friend} {
		startIn(t, node, testbed.Ours, deaf+sendingTo(center.IP)+sendingTo(center.IP6)+measuring(1))
	}
	g.awaitLog("denied a datagram", stranger.IP)
	g.awaitLog("denied a datagram", stranger.IP6)
	if state := g.await(has(stockNames(), friend.IP, friend.IP6)); len(state.Children) != 2 {
		t.Errorf("%d hosts are listed", len(state.Children))
	}
	for address, open := range map[string]bool{"192.0.2.1:8650": true, "[2001:db8::1]:8650": true, "192.0.2.1:8651": false} {
		for _, node := range []*testbed.Node{friend, stranger} {
			if reply, err := node.Ask(address, ""); err != nil || len(reply) > 0 != (open && node == friend) {
				t.Errorf("%s got %d bytes from %s, error %v", node.IP, len(reply), address, err)
			}
		}
	}
}

func TestBindChoosesTheSourceAddress(t *testing.T) {
	t.Parallel()
	node := testbed.NewNetwork(t).AddNode()
	node.Configure("address add 192.0.2.50/24 dev eth0", "address add 192.0.2.60/24 dev eth0")
	hostname, _ := os.Hostname()
	hosts := testbed.WriteFile(t, "hosts", "192.0.2.60 "+hostname+"\n")
	g := startIn(t, node, withHosts(hosts), hearing+measuring(1)+`
		udp_send_channel { host = 192.0.2.1 port = 8649 bind = 192.0.2.50 }
		udp_send_channel { host = 192.0.2.1 port = 8649 bind_hostname = yes }`)
	g.await(has(stockNames(), "192.0.2.50", "192.0.2.60"))
}
