package agent_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// fields encodes XDR items. An int is 32 bits, and a string has a length.
func fields(items ...any) string {
	var out bytes.Buffer
	for _, item := range items {
		switch item := item.(type) {
		case int:
			_ = binary.Write(&out, binary.BigEndian, uint32(item))
		case string:
			out.WriteString(fields(len(item)) + item + "\x00\x00\x00"[:-len(item)&3])
		default:
			_ = binary.Write(&out, binary.BigEndian, item)
		}
	}
	return out.String()
}

// hostSample is the nth datagram of an agent, laid out as in the sFlow Host Structures specification.
func hostSample(agent netip.Addr, n int, expanded bool, identityTag int) []byte {
	big := func(value int) uint64 { return uint64(value) }
	records := []byte(fields(6,
		identityTag, fields("sampled.example", []byte("0123456789abcdef"), 3, 2, "6.1.0-test"),
		2001, fields(0), // adaptors, which gmond skips
		2003, fields(float32(0.25), float32(1.5), float32(-1), 3, 200, 8, 2400, 5000,
			300*n, 100*n, 200*n, 1200*n, 50*n, 25*n, 25*n, 90000*n, math.MaxUint32-70000+50000*n, 100*n, 40*n, 10*n),
		2004, fields(big(8<<30), big(3<<30), uint64(math.MaxUint64), big(1<<20), big(1<<30), big(2<<30), big(1<<30), 5000*n, 6000*n, 7000*n, 8000*n),
		2005, fields(big(500<<30), big(123<<28), 7550, 4000*n, big(n<<32), 10000*n, 2000*n, big(n<<24), 9000*n),
		2006, fields(big(n<<33), 70000*n, 1000*n, 2000*n, big(n<<22), 30000*n, 3000*n, math.MaxUint32)))
	sample := fields(2, fields(n, 2<<24|1, records))
	if expanded {
		sample = fields(4, fields(n, 2, 1, records))
	}
	return []byte(fields(5, 1+agent.BitLen()/128, agent.AsSlice(), 100000, n, 1000*n, 2, 1, fields(0, 0), []byte(sample)))
}

// Stock 3.7.2 dies at its next XML dump after reading a host-id record. So the
// comparison hides that record under an unknown tag, and names the hosts by gmetric.
func TestSFlowAgreesWithStock(t *testing.T) {
	t.Parallel()
	const hostID, unknown = 2000, 2999
	agents := []netip.Addr{netip.MustParseAddr("192.0.2.31"), netip.MustParseAddr("192.0.2.32")}
	var gmonds []*gmond
	var ports []string
	for _, run := range []program{testbed.Peer, testbed.Ours} {
		port := testbed.FreePort(t)
		gmonds = append(gmonds, startLocal(t, run, fmt.Sprintf("sflow { udp_port = %d } udp_recv_channel { bind = 127.0.0.1 port = %[1]d }", port)))
		ports = append(ports, fmt.Sprint("127.0.0.1:", port))
	}
	for _, g := range gmonds {
		for _, agent := range agents {
			report(t, g.dial(g.address), agent.String()+":named", "known", "yes")
			g.await(shows(agent.String(), "known", "yes"))
		}
	}
	for n, marker := range []string{"part_max_used", "errs_out"} {
		for i, g := range gmonds {
			send(t, g.dial(ports[i]), hostSample(agents[0], n+1, false, unknown), hostSample(agents[1], n+1, true, unknown))
		}
		var states []*cluster
		for _, g := range gmonds {
			states = append(states, g.await(has([]string{marker}, agents[0].String(), agents[1].String())))
		}
		for _, agent := range agents {
			compareSFlow(t, states[0].host(agent.String()), states[1].host(agent.String()))
		}
		time.Sleep(time.Second) // Rates need an interval.
	}

	six := netip.MustParseAddr("2001:db8::31")
	send(t, gmonds[1].dial(ports[1]), hostSample(six, 1, false, hostID))
	for name, value := range map[string]string{
		"cpu_num": "8", "machine_type": "x86_64", "os_name": "Linux", "os_release": "6.1.0-test", "uuid": "30313233-3435-3637-3839-616263646566",
	} {
		if host := gmonds[1].await(shows(six.String(), name, value)).host(six.String()); host.get("NAME") != "sampled.example" {
			t.Errorf("the host is %s", host.describe())
		}
	}
}

func compareSFlow(t *testing.T, stock, ours *element) {
	t.Helper()
	if stock.get("NAME") != ours.get("NAME") || len(stock.Children) != len(ours.Children) {
		t.Errorf("stock's %s has %d metrics, and our %s has %d", stock.get("NAME"), len(stock.Children), ours.get("NAME"), len(ours.Children))
	}
	number := func(host *element, name string) float64 { return number(host.child("NAME", name).get("VAL")) }
	// Each daemon times the samples by its own clock, so all its rates share a factor.
	factor := number(ours, "bytes_in") / number(stock, "bytes_in")
	if factor < 0.2 || factor > 5 {
		t.Errorf("our rates are %v times stock's", factor)
	}
	for _, want := range stock.Children {
		name := want.get("NAME")
		got := ours.child("NAME", name)
		scaled := math.Abs(number(ours, name)/number(stock, name)/factor-1) < 0.005
		booted := name == "boottime" && math.Abs(number(ours, name)-number(stock, name)) < 30
		if got.describe("VAL", "TN") != want.describe("VAL", "TN") || got.get("VAL") != want.get("VAL") && !scaled && !booted {
			t.Errorf(" ours %s\nstock %s", got.describe(), want.describe())
		}
	}
}
