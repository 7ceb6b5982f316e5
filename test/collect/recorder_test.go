// Package collect_test compares our gmond's metrics with stock's, by the packets that each sends.
package collect_test

import (
	"fmt"
	"math"
	"net"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

type value struct {
	at     time.Time
	host   string // if spoofed
	number float64
	text   string
}

// recorder is the far end of one gmond's send channel.
type recorder struct {
	gmond     *testbed.Process
	mu        sync.Mutex
	described map[string]string
	formats   map[string]string
	values    map[string][]value
}

// record starts a gmond that sends only to a new recorder on the loopback of conn's network.
func record(t *testing.T, conn net.PacketConn, gmond func(args ...string) *exec.Cmd, settings string) *recorder {
	t.Helper()
	r := &recorder{described: map[string]string{}, formats: map[string]string{}, values: map[string][]value{}}
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		buffer := make([]byte, 1<<16)
		for {
			n, _, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			if packet := new(xdrproto.Packet); packet.Decode(buffer[:n]) == nil {
				r.add(packet)
			}
		}
	}()
	path := testbed.WriteFile(t, "gmond.conf", fmt.Sprintf(
		"globals { daemonize = no setuid = no deaf = yes }\nudp_send_channel { host = 127.0.0.1 port = %d }\n%s",
		conn.LocalAddr().(*net.UDPAddr).Port, settings))
	r.gmond = testbed.Start(t, gmond("-f", "-c", path))
	return r
}

func (r *recorder) add(p *xdrproto.Packet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := string(p.Name)
	if p.Kind == xdrproto.KindMetadata {
		r.described[name] = fmt.Sprintf("%s %q slope %d tmax %d dmax %d %s", p.Type, p.Units, p.Slope, p.TMax, p.DMax, p.Extra)
		return
	}
	v := value{at: time.Now(), number: p.Number, text: string(p.AppendValue(nil))}
	if p.Spoof {
		v.host = string(p.Host)
	}
	if p.Kind == xdrproto.KindString {
		v.number, _ = strconv.ParseFloat(v.text, 64)
	} else {
		r.formats[name] = string(p.Format)
	}
	r.values[name] = append(r.values[name], v)
}

// since returns a metric's values from a moment on.
func (r *recorder) since(name string, from time.Time) (values []value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range r.values[name] {
		if !v.at.Before(from) {
			values = append(values, v)
		}
	}
	return values
}

// await returns a metric's latest value once it has come count times since a moment.
func (r *recorder) await(t *testing.T, name string, from time.Time, count int) (latest value) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		values := r.since(name, from)
		if len(values) < count {
			return fmt.Errorf("%s came %d times, want %d", name, len(values), count)
		}
		latest = values[len(values)-1]
		return nil
	})
	return latest
}

// mean averages a metric over a window. Each value stands for the time since the one before.
func (r *recorder) mean(name string, from, to time.Time) float64 {
	var sum, seconds float64
	for _, v := range r.since(name, from) {
		until := v.at
		if until.After(to) {
			until = to
		}
		sum, seconds = sum+v.number*until.Sub(from).Seconds(), seconds+until.Sub(from).Seconds()
		from = until
	}
	return sum / seconds
}

// spread is the range of a metric's values since a moment.
func (r *recorder) spread(name string, from time.Time) float64 {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, v := range r.since(name, from) {
		lowest, highest = min(lowest, v.number), max(highest, v.number)
	}
	return highest - lowest
}
