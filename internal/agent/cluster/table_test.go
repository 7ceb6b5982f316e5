package cluster

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

// bench is a table with a clock.
type bench struct {
	*Table
	t   testing.TB
	now int64
}

func newBench(t testing.TB, globals string) *bench {
	settings, _, err := conf.ParseGmond("test", []byte("globals {"+globals+"}"))
	if err != nil {
		t.Fatal(err)
	}
	stock := (&xdrproto.Metric{Name: "load_one", Type: "float", Slope: xdrproto.SlopeBoth, TMax: 70}).With("GROUP", "load")
	return &bench{New(settings, []*xdrproto.Metric{stock}), t, 1800000000}
}

func spoofed(host, name string) *xdrproto.Metric {
	return &xdrproto.Metric{Host: host, Spoof: true, Name: name, Type: "float", Slope: xdrproto.SlopeBoth}
}

func (b *bench) accept(p xdrproto.Packet) Outcome {
	return b.Accept(&p, netip.AddrFrom4([4]byte{192, 0, 2, 1}), b.now)
}

func (b *bench) describe(m *xdrproto.Metric) Outcome {
	return b.accept(m.Packet(xdrproto.KindMetadata))
}

func (b *bench) number(m *xdrproto.Metric, number float64) Outcome {
	p := m.Packet(xdrproto.KindOf(m.Type))
	p.Format, p.Number = []byte("%.0f"), number
	return b.accept(p)
}

func (b *bench) text(m *xdrproto.Metric, text string) Outcome {
	p := m.Packet(xdrproto.KindString)
	p.Text = []byte(text)
	return b.accept(p)
}

func (b *bench) xml() string {
	var out strings.Builder
	if err := b.WriteXML(&out, b.now, b.now); err != nil {
		b.t.Fatal(err)
	}
	_, body, _ := strings.Cut(out.String(), "]>")
	return body
}

// expect checks that the XML has each part, or lacks it if it starts with "!".
func (b *bench) expect(parts ...string) {
	b.t.Helper()
	document := b.xml()
	for _, part := range parts {
		if text, unwanted := strings.CutPrefix(part, "!"); strings.Contains(document, text) == unwanted {
			b.t.Errorf("want %s in %.2000s", part, document)
		}
	}
}

func TestAgeing(t *testing.T) {
	b := newBench(t, "host_dmax = 1000")
	brief, constant := spoofed("a:a", "brief"), spoofed("a:a", "constant")
	brief.DMax = 30
	b.describe(brief)
	b.describe(constant)
	b.number(constant, 8)
	b.expect("!brief")
	for range 100 {
		b.now += 25
		b.number(brief, 1)
		b.Sweep(b.now)
	}
	b.now += 30
	b.expect(`"brief" VAL="1" TYPE="float" UNITS="" TN="30"`, `"constant" VAL="8" TYPE="float" UNITS="" TN="2530"`, `REPORTED="1800002500" TN="30"`)
	b.now++
	b.expect("!brief", "constant")
	b.now += 970
	b.expect("!<HOST")
	if b.Sweep(b.now); b.Size() != (Size{}) || len(b.shapes)+len(b.lastDescribed)+len(b.order)+len(b.hosts)+len(b.byName)+len(b.byAddress) > 0 {
		t.Errorf("%+v and %d shapes remain", b.Size(), len(b.shapes))
	}
}

func TestSettingTheClockAgesNothing(t *testing.T) {
	b := newBench(t, "")
	b.number(spoofed("a:a", "load_one"), 1)
	var out strings.Builder
	if err := b.WriteXML(&out, b.now+3, 1900000003); err != nil || !strings.Contains(out.String(), `REPORTED="1900000000" TN="3"`) {
		t.Errorf("%v: %s", err, &out)
	}
}

func TestValuesWithoutMetadata(t *testing.T) {
	b := newBench(t, "")
	requests := spoofed("a:a", "requests")
	if !b.number(requests, 5).Undescribed || !b.number(spoofed("a:a", "load_one"), 2).Undescribed {
		t.Error("no request for the metadata")
	}
	b.text(spoofed("a:a", "mood"), "fine")
	b.expect(`"load_one" VAL="2" TYPE="float" UNITS="" TN="0" TMAX="70"`, `NAME="GROUP" VAL="load"`, "!mood",
		`"requests" VAL="5" TYPE="float" UNITS="" TN="0" TMAX="3600" DMAX="86400" SLOPE="unspecified"`, "PROVISIONAL")
	b.now += textPatience
	b.expect(`"mood" VAL="fine" TYPE="string"`)

	peer := spoofed("b:b", "requests")
	peer.Units = "borrowed"
	b.describe(peer)
	b.number(requests, 6)
	b.expect(`"requests" VAL="6" TYPE="float" UNITS="borrowed"`)
	requests.Units = "own"
	b.describe(requests)
	b.expect(`"requests" VAL="6" TYPE="float" UNITS="own"`)
	if b.number(requests, 7).Undescribed {
		t.Error("asked for metadata that is held")
	}

	b.now += orphanLife
	b.text(spoofed("a:a", "location"), "1,2,3")
	b.now++
	if b.Sweep(b.now); b.Size().Series != 2 {
		t.Errorf("%+v; only load_one and requests should remain", b.Size())
	}
}

func TestOneRequestServesAllPlainSenders(t *testing.T) {
	b, asked := newBench(t, ""), 0
	value := xdrproto.Packet{Kind: xdrproto.KindFloat, Name: []byte("load_one")}
	for i := range 200 {
		if b.Accept(&value, netip.AddrFrom4([4]byte{192, 0, 2, byte(i)}), b.now+int64(i/100*askPeriod)).Undescribed {
			asked++
		}
	}
	if asked != 2 {
		t.Errorf("asked %d times in two periods", asked)
	}
}

func TestNames(t *testing.T) {
	b := newBench(t, "")
	load := &xdrproto.Metric{Name: "load_one", Type: "float"}
	lookUp := func(name string, answered bool) {
		t.Helper()
		unnamed := b.number(load, 1).Unnamed
		if ip, ok := b.NextUnnamed(); !unnamed || !ok || b.number(load, 1).Unnamed {
			t.Fatal("want exactly one lookup")
		} else {
			b.Name(ip, name, answered, b.now)
		}
	}
	lookUp("", false)
	b.expect(`HOST NAME="192.0.2.1"`)
	b.now += lookupRetry
	lookUp("n1.example", true)
	b.now += lookupPeriod
	lookUp("", false)
	b.expect(`HOST NAME="n1.example"`)

	b = newBench(t, "")
	b.number(load, 1)
	b.expect("!<HOST")
	b.now += namePatience
	b.expect(`HOST NAME="192.0.2.1"`)
}

func TestSpoofs(t *testing.T) {
	for spoof, want := range map[string]string{
		"192.0.2.7:ups": `NAME="ups" IP="192.0.2.7"`, "alias:alias": `NAME="alias" IP="alias"`, "a:b:c": `NAME="b:c" IP="a"`,
		"2001:db8::7:ups": `NAME="ups" IP="2001:db8::7"`, "::1:::1": `NAME="::1" IP="::1"`, "ups": "!<HOST", "192.0.2.7:": "!<HOST",
	} {
		b := newBench(t, "")
		b.number(spoofed(spoof, "m"), 1)
		b.number(spoofed(spoof, "m"), 1)
		b.expect(want)
	}
}

func TestCollisionIsNotARestart(t *testing.T) {
	b := newBench(t, "")
	heartbeat := &xdrproto.Metric{Host: "clone", Name: "heartbeat", Type: "uint32"}
	for i, started := range []float64{100, 100, 200, 300, 200, 300} {
		if got := b.number(heartbeat, started).Collision; got != (i == 4) {
			t.Errorf("heartbeat %d: collision is %v", i, got)
		}
	}
}

// listing gives the hosts in the XML with their metrics, as "a[m n] b[m]".
func (b *bench) listing() string {
	var document struct {
		Hosts []struct {
			Name    string `xml:"NAME,attr"`
			Metrics []struct {
				Name string `xml:"NAME,attr"`
			} `xml:"METRIC"`
		} `xml:"CLUSTER>HOST"`
	}
	if err := xml.Unmarshal([]byte(b.xml()), &document); err != nil {
		b.t.Fatal(err)
	}
	var hosts []string
	for _, h := range document.Hosts {
		var names []string
		for _, m := range h.Metrics {
			names = append(names, m.Name)
		}
		slices.Sort(names)
		hosts = append(hosts, fmt.Sprint(h.Name, names))
	}
	slices.Sort(hosts)
	return strings.Join(hosts, " ")
}

func TestWhoAPacketIsAboutDoesNotDependOnOrder(t *testing.T) {
	type event func(*bench)
	spoof := func(name, metric string) event {
		return func(b *bench) { b.number(spoofed("192.0.2.1:"+name, metric), 1) }
	}
	plain := func(metric string) event {
		return func(b *bench) { b.number(&xdrproto.Metric{Name: metric, Type: "float"}, 1) }
	}
	gmond := func(host string, overrides bool) event {
		return func(b *bench) {
			b.number(&xdrproto.Metric{Host: host, Spoof: overrides, Name: "heartbeat", Type: "uint32"}, 100)
		}
	}
	for want, events := range map[string][]event{
		"n1.example[a] sw.one[b] sw.two[c]": {plain("a"), spoof("sw.one", "b"), spoof("sw.two", "c")},
		"n1.example[a b c d]":               {plain("a"), spoof("N1", "a"), spoof("N1", "b"), spoof("n1.example", "c"), spoof("192.0.2.1", "d")},
		"n1.example[a]":                     {gmond("inner", false), spoof("inner", "a")},
		"web[hadoop own]":                   {gmond("192.0.2.1:web", true), plain("hadoop"), spoof("web", "own")},
		"n1.example[] web[own]":             {gmond("192.0.2.1:web", true), gmond("n1", false), spoof("web", "own")},
	} {
		for range 2 {
			b := newBench(t, "host_dmax = 60")
			for _, happen := range events {
				happen(b)
				if ip, ok := b.NextUnnamed(); ok {
					b.Name(ip, "n1.example", true, b.now)
				}
			}
			if got := b.listing(); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if b.Sweep(b.now + 61); b.Size() != (Size{}) || len(b.hosts)+len(b.order) > 0 {
				t.Errorf("%s: %+v remains", want, b.Size())
			}
			slices.Reverse(events)
		}
	}
}

func TestTwoMachinesUnderOneNameAreNotAMove(t *testing.T) {
	b := newBench(t, "")
	for i, host := range []string{"a:web", "a:web", "b:Web", "b:Web", "a:web", "a:web"} {
		b.now++
		if got := b.number(spoofed(host, "m"), 1).Namesake; (got == "b") != (i == 4) {
			t.Errorf("packet %d: the namesake is %q", i, got)
		}
	}
}

func TestWithoutExtraData(t *testing.T) {
	b := newBench(t, "allow_extra_data = no")
	for _, group := range []string{"left", "right"} {
		m := spoofed(group+":"+group, "m").With("GROUP", group)
		b.describe(m)
		b.number(m, 1)
	}
	b.expect("!EXTRA")
	b.number(spoofed("a:a", "requests"), 5)
	b.expect(`NAME="PROVISIONAL"`, "!GROUP")
	b.Configure(newBench(t, "").settings)
	b.expect(`NAME="GROUP" VAL="left"`, `NAME="GROUP" VAL="right"`)
}

func TestLimits(t *testing.T) {
	for globals, want := range map[string]Refusal{
		"max_hosts = 3": TooManyHosts, "max_metrics_per_host = 10": TooManyHostMetrics, "max_series = 500": TooManySeries, "max_state_mb = 1": TooMuchMemory,
	} {
		b := newBench(t, globals+" host_dmax = 60")
		var last Refusal
		for i := range 2000 {
			m := spoofed(fmt.Sprint(i/200, ":h"), fmt.Sprint("m", i))
			b.describe(m)
			last = b.text(m, strings.Repeat("x", 500)).Refused
		}
		if last != want || b.text(spoofed("0:h", "m0"), "still").Refused != NotRefused || b.Size().Bytes > int(b.settings.MaxStateBytes) {
			t.Errorf("%s: refusal %d with %+v", globals, last, b.Size())
		}
		b.expect(`VAL="still"`)
		if b.Sweep(b.now + 61); b.Size() != (Size{}) {
			t.Errorf("%s: %+v remains", globals, b.Size())
		}
	}
}

// meddler changes the table in the middle of a dump, which would hang if a lock were held.
type meddler struct {
	bytes.Buffer
	meddle func()
}

func (m *meddler) Write(p []byte) (int, error) {
	m.meddle()
	return m.Buffer.Write(p)
}

func TestLargeHostIsDumpedWholeWhileItChanges(t *testing.T) {
	const count = 30000
	b := newBench(t, "")
	for i := range count {
		m := spoofed("a:a", fmt.Sprint("m", i))
		m.DMax = uint32(i % 2)
		b.describe(m)
		b.number(m, float64(i))
	}
	added := 0
	out := meddler{meddle: func() {
		added++
		b.number(spoofed("a:a", fmt.Sprint("new", added)), 0)
		if added == 1 {
			b.Sweep(b.now + 2)
		}
	}}
	if err := b.WriteXML(&out, b.now, b.now); err != nil || strings.Count(out.String(), `<METRIC NAME="m`) != count {
		t.Errorf("%d metrics, %v", strings.Count(out.String(), `<METRIC NAME="m`), err)
	}
	b.number(spoofed("a:a", "m29998"), -1)
	b.expect(`"m29998" VAL="-1"`, `!"m29999"`, `!"m29998" VAL="29998"`)
}

// cycle returns the packets of hosts that each report 50 metrics as gmetric -S does.
func cycle(hosts int) (packets []xdrproto.Packet) {
	for i := range hosts * 50 {
		m := spoofed(fmt.Sprintf("10.0.%d.%d:node%[1]d-%[2]d", i/50/250, i/50%250), fmt.Sprint("metric_", i%50))
		m.With("SPOOF_HOST", m.Host).With("GROUP", "group").With("DESC", "What it measures").With("TITLE", "Its title")
		value := m.Packet(xdrproto.KindFloat)
		value.Format, value.Number = []byte("%.2f"), float64(i)/7
		packets = append(packets, m.Packet(xdrproto.KindMetadata), value)
	}
	return packets
}

func (b *bench) acceptAll(packets []xdrproto.Packet) {
	for i := range packets {
		b.Accept(&packets[i], netip.IPv6Loopback(), b.now)
	}
}

func TestKnownMetricsAreSharedAndAllocateNothing(t *testing.T) {
	b, packets := newBench(t, ""), cycle(20)
	b.acceptAll(packets)
	if len(b.shapes) != 50 {
		t.Errorf("%d shapes", len(b.shapes))
	}
	b.expect(`NAME="SPOOF_HOST" VAL="10.0.0.19:node0-19"`)
	for _, capture := range testbed.Captures(t) {
		var p xdrproto.Packet
		if p.Decode(capture.Datagram) == nil && p.Kind != xdrproto.KindRequest {
			packets = append(packets, p)
		}
	}
	if allocations := testing.AllocsPerRun(3, func() { b.acceptAll(packets) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzAnyPacketsGiveWellFormedXML(f *testing.F) {
	captures := testbed.Captures(f)
	for i := 1; i < len(captures); i += 6 {
		f.Add(captures[i-1].Datagram, captures[i].Datagram)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		b := newBench(t, "")
		b.number(spoofed("neighbour:neighbour", "load_one"), 1)
		for _, datagram := range [][]byte{first, second, first} {
			var p xdrproto.Packet
			if p.Decode(datagram) == nil && p.Kind != xdrproto.KindRequest {
				b.accept(p)
			}
		}
		b.now += textPatience
		for decoder := xml.NewDecoder(strings.NewReader(b.xml())); ; {
			if _, err := decoder.Token(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%v in %s", err, b.xml())
			}
		}
		if b.Sweep(b.now + 2*orphanLife); b.Size() != (Size{}) {
			t.Errorf("%+v remains", b.Size())
		}
	})
}

func BenchmarkAccept2000Hosts(b *testing.B) {
	table, packets := newBench(b, ""), cycle(2000)
	table.acceptAll(packets)
	for b.Loop() {
		table.acceptAll(packets)
	}
}

func BenchmarkDump2000Hosts(b *testing.B) {
	table := newBench(b, "")
	table.acceptAll(cycle(2000))
	for b.Loop() {
		_ = table.WriteXML(io.Discard, table.now, table.now)
	}
}
