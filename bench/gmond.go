//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

const (
	dumpCPU     = "CPU for an XML dump"
	cycleCPU    = "CPU for a cycle: every value over 15 s, and a dump"
	packetsLost = "Packets lost at 150,000 a second, while dumps are read"

	floodRate = 150_000
	// burst is the packets that arrive together, as those of a collection group do.
	burst = 5
)

const collectorSettings = `
globals { daemonize = no  setuid = no  mute = yes }
cluster { name = "bench" }
udp_recv_channel { bind = 127.0.0.1  port = %d  buffer = 4194304 }
tcp_accept_channel { bind = 127.0.0.1  port = %[1]d }
`

// collector is a gmond that hears a cluster, and a socket that sends to it.
type collector struct {
	*testbed.Process
	port int
	conn *ipv4.PacketConn
}

func startCollector(r *run, maker testbed.Maker) collector {
	port := testbed.FreePort(r)
	process := testbed.Start(r, maker.Command(r, "gmond", "-f", "-c", testbed.WriteFile(r, "gmond.conf", fmt.Sprintf(collectorSettings, port))))
	process.AwaitPort(r, testbed.Loopback(port))
	conn, err := net.Dial("udp", testbed.Loopback(port))
	r.check(err)
	r.Cleanup(func() { _ = conn.Close() })
	return collector{process, port, ipv4.NewPacketConn(conn.(*net.UDPConn))}
}

func collect(s shape, makers ...testbed.Maker) step {
	return func(r *run) {
		for _, maker := range makers {
			r.part(maker.Name, func(r *run) { measureCollector(r, s, maker) })
		}
	}
}

func measureCollector(r *run, s shape, maker testbed.Maker) {
	c := startCollector(r, maker)
	var document bytes.Buffer
	dump := func() { r.ask(testbed.Loopback(c.port), "", &document) }
	cpuOf := func(f func()) float64 {
		before := r.cpuSeconds(c.Process)
		f()
		return r.cpuSeconds(c.Process) - before
	}
	c.fill(r, s)
	dumpCost := typical(func() float64 { return cpuOf(dump) })
	r.verifyDump(&document, s, 1)

	values := s.packets(valueAt(2))
	cycleCost := cpuOf(func() { c.send(r, values, s.series()/pollStep); c.drain(r); dump() })
	r.verifyDump(&document, s, 2)
	r.note(dumpCPU, maker.Name, seconds, dumpCost)
	r.note(cycleCPU, maker.Name, seconds, cycleCost)
	r.note(peakMemory, maker.Name, byteCount, r.peakBytes(c.Process))

	flood := slices.Repeat(values, max(1, 5*floodRate/len(values)))
	var reading sync.WaitGroup
	var sent atomic.Bool
	reading.Go(func() {
		for !sent.Load() {
			dump()
			time.Sleep(100 * time.Millisecond) // or two cores could not also keep up the flood
		}
	})
	defer reading.Wait()
	defer sent.Store(true)
	if took := elapsed(func() { c.send(r, flood, floodRate) }); float64(len(flood))/took < 0.98*floodRate {
		r.Fatalf("the sender reached only %.0f packets a second", float64(len(flood))/took)
	}
	_, dropped := c.socket(r)
	r.note(packetsLost, maker.Name, percent, dropped/float64(len(flood)))
}

// fill describes every metric and gives it the value of time 1, losing nothing.
func (c collector) fill(r *run, s shape) {
	for batch := range slices.Chunk(slices.Concat(s.packets(describe), s.packets(valueAt(1))), 500) {
		c.send(r, batch, floodRate)
		c.drain(r)
	}
}

// send keeps to a rate. If it falls behind, it sends more at once.
func (c collector) send(r *run, packets []ipv4.Message, perSecond int) {
	began := time.Now()
	for sent := 0; sent < len(packets); {
		time.Sleep(time.Until(began.Add(time.Duration(sent+burst) * time.Second / time.Duration(perSecond))))
		due := int(time.Since(began).Seconds()*float64(perSecond)) / burst * burst
		n, err := c.conn.WriteBatch(packets[sent:min(max(due, sent+burst), sent+200, len(packets))], 0)
		r.check(err)
		sent += n
	}
}

func (c collector) drain(r *run) {
	for idle, _ := c.socket(r); !idle; idle, _ = c.socket(r) {
		time.Sleep(time.Millisecond)
	}
}

// socket returns whether the kernel holds nothing for the gmond, and how many packets it has dropped.
func (c collector) socket(r *run) (idle bool, dropped float64) {
	const queues, drops = 3, 11 // columns after the local address
	// /proc/net would be our main thread's, which may have been left in a test node's namespace.
	table := r.words(fmt.Sprintf("/proc/%d/net/udp", c.Cmd.Process.Pid))
	for at, word := range table[:len(table)-drops] {
		if word == fmt.Sprintf("0100007F:%04X", c.port) && table[at+1] == "00000000:0000" {
			return strings.HasSuffix(table[at+queues], ":00000000"), r.number(table[at+drops])
		}
	}
	r.Fatal("gmond's socket is gone")
	return false, 0
}

// packets returns one for each metric of each host. Hosts are spoofed, so that they need no reverse lookup.
func (s shape) packets(fill func(p *xdrproto.Packet, m metric, host, index int)) (messages []ipv4.Message) {
	metrics := s.metricsAt(0)
	for host := range s.hosts {
		name := []byte(hostIP(host) + ":" + hostName(host))
		for i, m := range metrics {
			p := xdrproto.Packet{Host: name, Spoof: true, Name: []byte(m.Name)}
			fill(&p, m, host, i)
			messages = append(messages, ipv4.Message{Buffers: [][]byte{p.Append(nil)}})
		}
	}
	return messages
}

func describe(p *xdrproto.Packet, m metric, _, _ int) {
	p.Kind, p.Type, p.Units, p.Slope, p.TMax = xdrproto.KindMetadata, []byte(m.Type), []byte(m.Units), xdrproto.Slope(m.Slope), m.TMax
	for _, pair := range m.Extra {
		p.Extra = append(p.Extra, xdrproto.Pair{Key: []byte(pair.Name), Value: []byte(pair.Value)})
	}
}

// valueAt sends numbers with a format, as gmond does.
func valueAt(t int64) func(*xdrproto.Packet, metric, int, int) {
	return func(p *xdrproto.Packet, m metric, host, index int) {
		p.Kind, p.Format, p.Number = xdrproto.KindOf(m.Type), []byte("%u"), m.value(host, index, t)
		if m.fractional() {
			p.Format = []byte("%.2f")
		}
	}
}

// verifyDump checks that every metric of every host has its value of the given time.
func (r *run) verifyDump(xml *bytes.Buffer, s shape, t int64) {
	document, err := gxml.NewScanner(gxml.NewCatalog(gxml.Gmetad), gxml.Limits{}).Scan(bytes.NewReader(xml.Bytes()), 0)
	r.check(err)
	values := map[[2]string]float64{}
	for _, host := range document.Root.Clusters[0].Hosts {
		for _, m := range host.Metrics {
			values[[2]string{host.Name, m.Name}], _ = m.Number()
		}
	}
	metrics := s.metricsAt(t)
	for host := range s.hosts {
		name := hostName(host)
		for i, m := range metrics {
			// A float has seven digits.
			if got, want := values[[2]string{name, m.Name}], m.value(host, i, t); got < want*(1-1e-6) || got > want*(1+1e-6) {
				r.Fatalf("%s of %s is %v, not %v", m.Name, name, got, want)
			}
		}
	}
}
