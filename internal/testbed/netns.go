package testbed

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// Network is a bridge with no way out, for tests that multicast, use fixed ports
// or cut links. The bridge has a namespace of its own, so the machine's network
// never changes. Everything is removed when the test ends.
type Network struct {
	t      testing.TB
	bridge *Node
	nodes  int
}

// Node is a network namespace with loopback and one link, eth0, to its Network.
// It has routes for multicast and for the other nodes, and no default route.
type Node struct {
	IP, IP6 string // 192.0.2.N and 2001:db8::N, with N counting from 1
	t       testing.TB
	name    string
	bridge  *Node
	port    string // the bridge's end of the link
}

// NewNetwork makes an empty network. That takes root and iproute2.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	bridge := newNamespace(t)
	bridge.Configure("link add br0 type bridge mcast_snooping 0", "link set br0 up")
	return &Network{t: t, bridge: bridge}
}

// AddNode attaches a new node to the network.
func (n *Network) AddNode() *Node {
	n.t.Helper()
	n.nodes++
	node := newNamespace(n.t)
	node.IP, node.IP6 = fmt.Sprint("192.0.2.", n.nodes), fmt.Sprint("2001:db8::", n.nodes)
	node.bridge, node.port = n.bridge, fmt.Sprint("port", n.nodes)
	n.bridge.Configure(
		"link add "+node.port+" type veth peer name eth0 netns "+node.name,
		"link set "+node.port+" master br0 up")
	node.Configure("link set lo up", "link set eth0 up",
		"address add "+node.IP+"/24 dev eth0", "address add "+node.IP6+"/64 dev eth0 nodad",
		"route add 224.0.0.0/4 dev eth0")
	return node
}

func newNamespace(t testing.TB) *Node {
	t.Helper()
	name := "ganglion-" + strings.ToLower(rand.Text()[:10])
	if output, err := Tool(t, "ip", "netns", "add", name).CombinedOutput(); err != nil {
		Missing(t, "cannot make a network namespace, which needs root: %v: %s", err, output)
	}
	t.Cleanup(func() { Run(t, exec.Command("ip", "netns", "delete", name)) })
	return &Node{t: t, name: name}
}

// Configure runs ip(8) commands in the node, such as "route del 224.0.0.0/4".
func (n *Node) Configure(commands ...string) {
	n.t.Helper()
	cmd := exec.Command("ip", "-netns", n.name, "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	Run(n.t, cmd)
}

// Cut drops all traffic between the node and the others. Its link stays up, as
// when a switch fails.
func (n *Node) Cut() { n.bridge.Configure("link set " + n.port + " nomaster") }

// Heal undoes Cut.
func (n *Node) Heal() { n.bridge.Configure("link set " + n.port + " master br0") }

// Command changes cmd to run in the node, and returns it. The program keeps the
// process ID, so signals reach it.
func (n *Node) Command(cmd *exec.Cmd) *exec.Cmd {
	wrapper := exec.Command("ip", append([]string{"netns", "exec", n.name, cmd.Path}, cmd.Args[1:]...)...)
	cmd.Path, cmd.Args = wrapper.Path, wrapper.Args
	return cmd
}

// Ask is like the function Ask, but connects from inside the node.
func (n *Node) Ask(address, request string) (reply []byte, err error) {
	n.Do(func() { reply, err = Ask(address, request) })
	return reply, err
}
