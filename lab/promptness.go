//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/xdrproto"
)

// Every agent also links to a second gmetad, of which the lab measures how soon it tells. What the
// modules have seen, and when, it learns from the agents' own packets.

const (
	linkedAPI    = "http://127.0.0.1:8081/api/v1/health"
	overhearPort = 8650
	webhook      = "127.0.0.1:8082"
	// promptTarget is how long after a module has seen a fault the page and the first notification may come.
	promptTarget = 3 * time.Second
)

// moments are when things happened, in order.
type moments struct {
	mu    sync.Mutex
	times []time.Time
}

func (m *moments) note() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.times = append(m.times, time.Now())
}

// first returns the first from one time until another, or the zero time.
func (m *moments) first(from, to time.Time) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.times, func(t time.Time) bool { return !t.Before(from) && t.Before(to) }); i >= 0 {
		return m.times[i]
	}
	return time.Time{}
}

// promptness is what the lab has overheard.
type promptness struct {
	tokenFile             string // "" with a release that has no link
	seen, shown, notified moments
}

// delays are from a module's first sight of a fault. A delay is nil if the fault was never told that way.
type delays struct{ page, notification *time.Duration }

func (p *promptness) in(e episode) (d delays) {
	from, to := time.Unix(e.from+1, 0), time.Unix(e.to, 0)
	seen := p.seen.first(from, to)
	if seen.IsZero() || e.Calm {
		return d
	}
	since := func(m *moments) *time.Duration {
		if told := m.first(from, to); !told.IsZero() {
			return new(max(told.Sub(seen), 0))
		}
		return nil
	}
	return delays{since(&p.shown), since(&p.notified)}
}

func (d delays) worst(other delays) delays {
	later := func(x, y *time.Duration) *time.Duration {
		if x == nil || y != nil && *y > *x {
			return y
		}
		return x
	}
	return delays{later(d.page, other.page), later(d.notification, other.notification)}
}

func delayText(delay *time.Duration) string {
	if delay == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f", delay.Seconds())
}

func (l *Lab) startLinked() {
	c := l.collector
	settings := c.Write("linked.conf", fmt.Sprintf(`setuid off
link_listen :8653
write_rrds off
state_dir %q
xml_port 8661
interactive_port 8662
http_listen 127.0.0.1:8081
http_proxy_user_header X-Remote-User
http_trusted_proxies 127.0.0.1
health_webhook_url http://%s/
`, filepath.Join(c.Dir, "linked"), webhook))
	token, err := l.Ours("gmetad", "-c", settings, "--join-token", "--cluster", clusterName).Output()
	if err != nil && l.options.bin != "" {
		return
	}
	l.Check(err)
	l.prompt.tokenFile = c.Write("token", string(token))

	var packets net.PacketConn
	var posts net.Listener
	c.Do(func() {
		if packets, err = net.ListenPacket("udp", fmt.Sprint(":", overhearPort)); err == nil {
			posts, err = net.Listen("tcp", webhook)
		}
	})
	l.Check(err)
	l.T.Cleanup(func() { _, _ = packets.Close(), posts.Close() })
	go l.prompt.overhear(packets)
	go func() { _ = http.Serve(posts, http.HandlerFunc(l.prompt.receive)) }()

	c.Start("linked", l.Ours("gmetad", "-d", "1", "-c", settings))
	l.Eventually(func() error { return getJSON(c.httpClient(), linkedAPI, new(health.Report)) })
	done := make(chan struct{})
	l.T.Cleanup(func() { close(done) })
	go l.prompt.watch(c.httpClient(), done)
}

// promptSettings are what an agent needs for this.
func (l *Lab) promptSettings() string {
	if l.prompt.tokenFile == "" {
		return ""
	}
	return fmt.Sprintf("link { server = %q token_file = %q }\nudp_send_channel { host = %[1]s port = %[3]d }\n", l.collector.IP, l.prompt.tokenFile, overhearPort)
}

// overhear notes when any member's fact changes.
func (p *promptness) overhear(packets net.PacketConn) {
	last := map[string]string{}
	var packet xdrproto.Packet
	for buffer := make([]byte, 1<<16); ; {
		size, sender, err := packets.ReadFrom(buffer)
		if err != nil {
			return
		}
		if packet.Decode(buffer[:size]) != nil || !packet.Kind.IsValue() || !bytes.HasPrefix(packet.Name, []byte(facts.Prefix)) {
			continue
		}
		key, value := sender.(*net.UDPAddr).IP.String()+" "+string(packet.Name), string(packet.AppendValue(nil))
		if name, ok := facts.Parse(string(packet.Name)); ok && name.Fact.Changed(last[key], value) {
			p.seen.note()
		}
		last[key] = value
	}
}

// watch waits for news as an open page does, and notes when a system turns out to be in trouble.
func (p *promptness) watch(client *http.Client, done <-chan struct{}) {
	var news struct{ Digest string }
	for troubled := false; ; {
		var report health.Report
		if getJSON(client, linkedAPI+"/news?seen="+news.Digest, &news) != nil || getJSON(client, linkedAPI, &report) != nil {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
				continue
			}
		}
		was := troubled
		if troubled = slices.ContainsFunc(report.Problems(), func(p health.Problem) bool { return p.Worst.Gravity() > health.Unknown.Gravity() }); troubled && !was {
			p.shown.note()
		}
	}
}

func (p *promptness) receive(_ http.ResponseWriter, request *http.Request) {
	var message struct{ Status string }
	if json.NewDecoder(request.Body).Decode(&message) == nil && message.Status == "firing" {
		p.notified.note()
	}
}
