package agent_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

// flatten describes each element of a cluster, without its times.
func flatten(c *cluster, ignored ...string) map[string]string {
	ignored = append(ignored, "LOCALTIME", "REPORTED", "TN")
	flat := map[string]string{"": c.describe(ignored...)}
	for _, host := range c.Children {
		flat[host.get("IP")] = host.describe(ignored...)
		for _, metric := range host.Children {
			flat[host.get("IP")+"/"+metric.get("NAME")] = metric.describe(ignored...)
		}
	}
	return flat
}

func TestReplayedPacketsGiveStocksXML(t *testing.T) {
	t.Parallel()
	node := testbed.NewNetwork(t).AddNode()
	hosts := testbed.WriteFile(t, "hosts", "192.0.2.1 node1.example node1\n")
	g := startIn(t, node, withHosts(hosts), `
		cluster { name = "Test Cluster" owner = "Example Org" latlong = "N0.00 E0.00" url = "http://www.example/" }
		udp_recv_channel { port = 8649 }
		tcp_accept_channel { port = 8649 }
		tcp_accept_channel { port = 8650 gzip_output = yes }`)
	g.await(func(*cluster) error { return nil })
	conn := g.dial("192.0.2.1:8649")
	for _, capture := range testbed.Captures(t) {
		// Stock never shows the orphans, and we do after a while.
		if !strings.HasPrefix(capture.Label, "gmond-override") && !strings.HasPrefix(capture.Label, "handmade-orphan") {
			send(t, conn, capture.Datagram)
		}
	}

	recorded, err := os.ReadFile("../../internal/gxml/testdata/gmond.xml")
	if err != nil {
		t.Fatal(err)
	}
	// Stock writes a memory address for the time of a heartbeat from gmetric.
	golden, err := parse(bytes.Replace(recorded, []byte(`GMOND_STARTED="53829008"`), []byte(`GMOND_STARTED="0"`), 1))
	if err != nil {
		t.Fatal(err)
	}
	matches := func(c *cluster) error {
		if diff := cmp.Diff(flatten(golden), flatten(c)); diff != "" {
			return fmt.Errorf("-stock +ours:\n%s", diff)
		}
		return nil
	}
	g.await(matches)

	compressed, err := g.ask("127.0.0.1:8650")
	if err != nil {
		t.Fatal(err)
	}
	stream, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		t.Fatal(err)
	}
	document, err := io.ReadAll(stream)
	if err != nil {
		t.Fatal(err)
	}
	if state, err := parse(document); err != nil || matches(state) != nil {
		t.Errorf("the gzip channel differs: %v", err)
	}
}

func TestNumbersAreFormattedAsInStock(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	floats := []string{"%f", "%.0f", "%.1f", "%.2f", "%.3f", "%lf", "%8.2f", "%-8.1f|", "%08.2f", "%+.1f", "%.2f%%", "%e", "%.2e", "%g", "%.3g", "%G"}
	integers := []string{"%u", "%d", "%i", "%5u ms", "%05d", "%-6d|", "%+d", "%x", "%X", "%o", "%.4d"}
	var datagrams [][]byte
	var names []string
	formats := map[string]string{}
	for i := range 500 {
		m := xdrproto.Metric{Host: "192.0.2.9:numbers", Spoof: true, Name: fmt.Sprint("m", i), Type: "double"}
		value := m.Packet([]xdrproto.Kind{xdrproto.KindFloat, xdrproto.KindDouble, xdrproto.KindInt32, xdrproto.KindUint32}[i%4])
		value.Number = random.NormFloat64() * math.Pow10(random.IntN(20)-7)
		value.Format = []byte(floats[random.IntN(len(floats))])
		if i%4 >= 2 {
			value.Format = []byte(integers[random.IntN(len(integers))])
		} else if i%3 == 0 {
			value.Number = float64(random.IntN(4000)-2000) / 16 // ties
		}
		metadata := m.Packet(xdrproto.KindMetadata)
		datagrams, names = append(datagrams, metadata.Append(nil), value.Append(nil)), append(names, m.Name)
		formats[m.Name] = fmt.Sprintf("%s of %v as %s", value.Format, value.Number, value.Kind.Type())
	}
	var states []*cluster
	for _, run := range []program{testbed.Peer, testbed.Ours} {
		g := startLocal(t, run, "")
		conn := g.dial(g.address)
		for i := 0; i < len(names); i += 100 {
			send(t, conn, datagrams[2*i:][:200]...)
			g.await(has(names[i:][:100], "192.0.2.9"))
		}
		states = append(states, g.await(has(names, "192.0.2.9")))
	}
	for _, name := range names {
		want, got := states[0].metric("192.0.2.9", name).get("VAL"), states[1].metric("192.0.2.9", name).get("VAL")
		// For %g, stock writes ".5" where we write "0.5".
		general := strings.ContainsAny(strings.Fields(formats[name])[0], "gG")
		if got != want && (!general || number(got) != number(want)) {
			t.Errorf("%s: got %q, want %q", formats[name], got, want)
		}
	}
}
