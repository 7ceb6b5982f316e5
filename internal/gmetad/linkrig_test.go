package gmetad

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/link/keyring"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
	"github.com/ganglion/ganglion/internal/source/hub"
)

// rig is a gmetad whose link is served over pipes, so that a test can pass hours on a made-up clock.
type rig struct {
	*testing.T
	*Server
	settings *conf.Gmetad
	door     atomic.Pointer[pipeListener]
	catalog  *gxml.Catalog
}

type pipeListener struct {
	net.Listener
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func newRig(t *testing.T, more string) *rig {
	settings, _, err := conf.ParseGmetad("test", fmt.Appendf(nil, "link_listen :8653\nwrite_rrds off\nrrd_rootdir %q\n%s", t.TempDir(), more))
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, settings: settings, catalog: gxml.NewCatalog(gxml.Gmond)}
	time.Sleep(time.Until(time.Date(2026, 3, 1, 6, 0, 3, 0, time.UTC)))
	r.start()
	t.Cleanup(func() { r.halt(); time.Sleep(2 * time.Second) }) // for the timers of goodbyes
	return r
}

func (r *rig) start() {
	var err error
	if r.Server, err = Open(r.settings, slog.New(slog.NewTextHandler(r.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))); err != nil {
		r.Fatal(err)
	}
	own, err := r.keys().Certificate()
	if err != nil {
		r.Fatal(err)
	}
	s, door := r.Server, &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	r.door.Store(door)
	if len(r.settings.Sources) == 0 { // Otherwise the test itself gives the polls.
		s.running.Go(func() { s.aggregator.Run(s.ctx) })
	}
	s.running.Go(func() { s.hub.Run(s.ctx) })
	s.running.Go(func() { s.hub.Serve(s.ctx, door, hub.Certificates{Own: own}) })
	s.running.Go(s.watchHealth)
}

func (r *rig) halt() {
	if err := r.Close(); err != nil {
		r.Error(err)
	}
}

func (r *rig) keys() keyring.Keyring { return keyring.In(r.settings.StateDir) }

func (r *rig) token(name string, grid bool) link.Token {
	token, err := r.keys().Issue(keyring.Grant{Name: name, Grid: grid, Pinned: true})
	if err != nil {
		r.Fatal(err)
	}
	return token
}

// fakeNode is a sender whose load is always its weight, and whose counter rises by that much a second.
type fakeNode struct {
	*link.Sender
	weight int64
	// more gives its further metrics.
	more func(now int64) []model.Metric
	// cut loses everything both ways, without a word to either side.
	cut atomic.Bool
	// cutAfter closes each connection once it has taken so many more bytes, if it is set.
	cutAfter atomic.Pointer[func() int64]
	// delay is how long each write takes.
	delay atomic.Int64
	stop  func()
}

type lossyConn struct {
	net.Conn
	node *fakeNode
	left int64
}

func (c *lossyConn) Write(p []byte) (int, error) {
	if time.Sleep(time.Duration(c.node.delay.Load())); c.node.cut.Load() {
		return len(p), nil
	}
	if c.left -= int64(len(p)); c.left < 0 {
		_, _ = c.Conn.Write(p[:max(int64(len(p))+c.left, 0)])
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return c.Conn.Write(p)
}

func (c *lossyConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.node.cut.Load() {
			return n, err
		}
	}
}

func (r *rig) describe(name, kind string, slope model.Slope, tmax uint32) *model.Descriptor {
	return r.catalog.Describe(model.Descriptor{Name: name, Type: kind, Slope: slope, TMax: tmax})
}

// join starts a node. Its clock is years out. A collector also lists a second host, of the same weight.
func (r *rig) join(token link.Token, name string, weight int64, options ...func(*link.Settings, *fakeNode)) *fakeNode {
	n := &fakeNode{weight: weight}
	settings := link.Settings{Server: "gmetad:8653", Token: outbound.Secret{Value: token.Reveal()}, Role: link.Node, Name: name, Address: "192.0.2.1", BacklogBytes: 1 << 20}
	for _, option := range options {
		option(&settings, n)
	}
	load, packets := r.describe("load", "float", model.SlopeBoth, 20), r.describe("packets", "double", model.SlopePositive, 20)
	read := func(now int64) link.State {
		return link.State{Parts: []link.Part{{}}, Hosts: func(yield func(string, *model.Host) bool) {
			host := &model.Host{Name: name, Heard: now, Reported: now, TMax: 20, Metrics: []model.Metric{
				{Descriptor: load, Value: strconv.FormatInt(weight, 10) + ".00", Updated: now},
				{Descriptor: packets, Value: strconv.FormatInt(now*weight, 10), Updated: now},
			}}
			if n.more != nil {
				host.Metrics = append(host.Metrics, n.more(now)...)
			}
			if yield("", host) && settings.Role == link.Collector {
				host.Name, host.IP = name+"-peer", "192.0.2.2"
				yield("", host)
			}
		}}
	}
	r.send(n, link.NewSender(settings, link.Clock{Started: time.Now(), Ahead: -time.Duration(weight) * (9600*time.Hour + 123*time.Millisecond)}, read, slog.New(slog.DiscardHandler)))
	return n
}

func (r *rig) send(n *fakeNode, sender *link.Sender) {
	n.Sender = sender
	n.Dial = func(context.Context, string, string) (net.Conn, error) {
		if n.cut.Load() {
			return nil, errors.New("no route")
		}
		near, far := net.Pipe()
		door, conn := r.door.Load(), &lossyConn{near, n, 1 << 60}
		if left := n.cutAfter.Load(); left != nil {
			conn.left = (*left)()
		}
		select {
		case door.conns <- far:
			return conn, nil
		case <-door.closed:
			return nil, errors.New("refused")
		}
	}
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	n.stop = func() { cancel(); running.Wait() }
	r.Cleanup(n.stop)
}

func (r *rig) host(cluster, name string) *model.Host {
	if c := r.aggregator.Grid().Cluster(cluster); c != nil {
		return c.Host(name)
	}
	return nil
}

// await returns how long a condition took to hold.
func (r *rig) await(within time.Duration, what string, holds func() bool) time.Duration {
	r.Helper()
	began := time.Now()
	for !holds() {
		if time.Sleep(50 * time.Millisecond); time.Since(began) > within {
			r.Fatalf("not within %v: %s", within, what)
		}
	}
	return time.Since(began)
}

// nextStep sleeps until just after one, and returns it.
func nextStep() int64 {
	step := time.Now().Truncate(link.Step).Add(link.Step)
	time.Sleep(time.Until(step) + 100*time.Millisecond)
	return step.Unix()
}

// expectWhole checks that a series has the value at every step from one to another, and at no other time.
func (r *rig) expectWhole(series model.Series, field history.Field, from, to int64, want float64) {
	r.Helper()
	view := r.history.View()
	defer view.Close()
	var points history.Points
	if err := view.Samples(series, field, from*1000, to*1000, &points); err != nil {
		r.Fatal(err)
	}
	next := from * 1000
	for i, at := range points.Times {
		if history.IsEnd(points.Values[i]) && (at == next-500 || !r.settings.Scalable && at == next-14500) {
			continue // An end that no whole second sees, or that of a child's cluster, whose next time is not known beforehand.
		}
		if at != next || points.Values[i] != want {
			r.Errorf("%v has %v at %+d ms, want %v at %+d ms", series, points.Values[i], at-from*1000, want, next-from*1000)
			return
		}
		next += link.Step.Milliseconds()
	}
	if next <= to*1000 {
		r.Errorf("%v ends %d s early", series, to+15-next/1000)
	}
}

// expectInOrder checks that a follower gets each host's rows, and each cluster's sums, once and in order.
func (r *rig) expectInOrder(follower *history.Follower) {
	r.Helper()
	last := map[[2]string]int64{}
	for batch, more := follower.Next(); more; batch, more = follower.Next() {
		for row := range batch.Rows() {
			key := [2]string{batch.Cluster, row.Host}
			if batch.Time <= last[key] {
				r.Errorf("a follower got the row of %q at %d after that at %d", key, batch.Time, last[key])
				return
			}
			last[key] = batch.Time
		}
	}
	if len(last) == 0 {
		r.Error("a follower got nothing")
	}
}
