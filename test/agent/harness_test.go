// Package agent_test runs gmond and gmetric as programs, beside stock Ganglia's.
package agent_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

const patience = 45 * time.Second

// program is testbed.Ours or testbed.Peer.
type program func(t testing.TB, name string, args ...string) *exec.Cmd

const basics = "globals { daemonize = no  setuid = no }\n"

// measuring is a configuration's modules and groups, sent every few seconds.
func measuring(period int) string {
	text := "modules { module { name = core_metrics }\n"
	for _, name := range []string{"cpu", "disk", "load", "mem", "net", "proc", "sys"} {
		paths, _ := filepath.Glob(testbed.PeerPath("usr/lib/*/ganglia/mod" + name + ".so"))
		text += fmt.Sprintf("module { name = %s_module path = %q }\n", name, strings.Join(paths, ""))
	}
	text += fmt.Sprintf("}\ncollection_group { collect_every = %d time_threshold = %[1]d\n", period)
	for _, name := range append(stockNames(), "heartbeat", "location") {
		text += fmt.Sprintf("metric { name = %s title = %q }\n", name, "The "+name)
	}
	return text + "}\n"
}

func stockNames() []string {
	return strings.Fields(`boottime bytes_in bytes_out cpu_aidle cpu_idle cpu_nice cpu_num cpu_speed cpu_steal cpu_system
		cpu_user cpu_wio disk_free disk_total gexec load_fifteen load_five load_one machine_type mem_buffers mem_cached
		mem_free mem_shared mem_total os_name os_release part_max_used pkts_in pkts_out proc_run proc_total swap_free swap_total`)
}

const selfReport = `modules { module { name = gstatus_module } }
collection_group { collect_every = 1 time_threshold = 1 metric { name = gmond_ } }
`

// gmond is a running gmond, ours or stock.
type gmond struct {
	*testbed.Process
	t       *testing.T
	node    *testbed.Node // nil on the machine's own loopback
	address string
	path    string
}

// loopback returns channels on one loopback port, for a gmond that hears itself.
func loopback(port int) string {
	return fmt.Sprintf(`udp_send_channel { host = 127.0.0.1 port = %d }
		udp_recv_channel { bind = 127.0.0.1 port = %[1]d }
		tcp_accept_channel { bind = 127.0.0.1 port = %[1]d }
		`, port)
}

// startLocal runs a gmond on a free loopback port, and waits until it hears.
func startLocal(t *testing.T, run program, settings string) *gmond {
	t.Helper()
	port := testbed.FreePort(t)
	g := &gmond{t: t, address: fmt.Sprint("127.0.0.1:", port), path: testbed.WriteFile(t, "gmond.conf", basics+loopback(port)+settings)}
	g.Process = testbed.Start(t, run(t, "gmond", "-c", g.path))
	g.await(func(*cluster) error { return nil })
	testbed.Eventually(t, patience, func() error {
		probe, err := net.ListenPacket("udp4", g.address)
		if err != nil {
			return nil //nolint:nilerr // The port is taken, so gmond has it.
		}
		return fmt.Errorf("nothing listens on UDP %s, %w", g.address, probe.Close())
	})
	return g
}

// startIn runs a gmond in a namespace, where it should serve port 8649.
func startIn(t *testing.T, node *testbed.Node, run program, settings string) *gmond {
	t.Helper()
	g := &gmond{t: t, node: node, address: "127.0.0.1:8649", path: testbed.WriteFile(t, "gmond.conf", basics+settings)}
	g.Process = testbed.Start(t, node.Command(run(t, "gmond", "-c", g.path)))
	return g
}

func (g *gmond) ask(address string) ([]byte, error) {
	if g.node != nil {
		return g.node.Ask(address, "")
	}
	return testbed.Ask(address, "")
}

// await polls the XML until check accepts it.
func (g *gmond) await(check func(*cluster) error) (state *cluster) {
	g.t.Helper()
	testbed.Eventually(g.t, patience, func() error {
		document, err := g.ask(g.address)
		if err == nil {
			state, err = parse(document)
		}
		if err != nil {
			return err
		}
		return check(state)
	})
	return state
}

func (g *gmond) awaitLog(parts ...string) {
	g.t.Helper()
	testbed.Eventually(g.t, patience, func() error {
		for line := range strings.Lines(g.Output()) {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				return nil
			}
		}
		return fmt.Errorf("no log line has %q", parts)
	})
}

// dial returns a UDP socket to an address that the gmond can be reached at.
func (g *gmond) dial(address string) (conn net.Conn) {
	g.t.Helper()
	var err error
	if open := func() { conn, err = net.Dial("udp", address) }; g.node == nil {
		open()
	} else {
		g.node.Do(open)
	}
	if err != nil {
		g.t.Fatal(err)
	}
	g.t.Cleanup(func() { conn.Close() })
	return conn
}

// send sends datagrams slowly enough for a stock gmond.
func send(t *testing.T, conn net.Conn, datagrams ...[]byte) {
	t.Helper()
	for _, datagram := range datagrams {
		if _, err := conn.Write(datagram); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Millisecond)
	}
}

func report(t *testing.T, conn net.Conn, spoof, name, value string) {
	t.Helper()
	m := xdrproto.Metric{Host: spoof, Spoof: spoof != "", Name: name, Type: "string", TMax: 60}
	if err := m.SendText(conn, value); err != nil {
		t.Fatal(err)
	}
}

// element is any XML element, as encoding/xml reads it.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []*element `xml:",any"`
}

func (e *element) get(name string) string {
	for _, attribute := range e.Attributes {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

func (e *element) child(attribute, value string) *element {
	for _, child := range e.Children {
		if child.get(attribute) == value {
			return child
		}
	}
	return &element{}
}

// describe lists the attributes in order, less the ignored, and then the extra pairs.
func (e *element) describe(ignored ...string) (text string) {
	for _, attribute := range e.Attributes {
		if !slices.Contains(ignored, attribute.Name.Local) {
			text += fmt.Sprintf("%s=%q ", attribute.Name.Local, attribute.Value)
		}
	}
	for _, pair := range e.child("", "").Children {
		if pair.XMLName.Local == "EXTRA_ELEMENT" {
			text += fmt.Sprintf("%s:%q ", pair.get("NAME"), pair.get("VAL"))
		}
	}
	return text
}

type cluster struct{ *element }

func parse(document []byte) (*cluster, error) {
	decoder := xml.NewDecoder(bytes.NewReader(document))
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return charmap.ISO8859_1.NewDecoder().Reader(in), nil }
	var root element
	if err := decoder.Decode(&root); err != nil {
		return nil, err
	}
	return &cluster{root.Children[0]}, nil
}

func (c *cluster) host(ip string) *element         { return c.child("IP", ip) }
func (c *cluster) metric(ip, name string) *element { return c.host(ip).child("NAME", name) }

// has returns a check that each host has all the named metrics.
func has(names []string, ips ...string) func(*cluster) error {
	return func(c *cluster) error {
		for _, ip := range ips {
			for _, name := range names {
				if c.metric(ip, name).get("NAME") == "" {
					return fmt.Errorf("%s lacks %s", ip, name)
				}
			}
		}
		return nil
	}
}

// shows returns a check of one value.
func shows(ip, name, value string) func(*cluster) error {
	return func(c *cluster) error {
		if got := c.metric(ip, name).get("VAL"); got != value {
			return fmt.Errorf("%s of %s is %q, want %q", name, ip, got, value)
		}
		return nil
	}
}

// number reads a value. It gives NaN, which equals nothing, for one that is not a number.
func number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}
