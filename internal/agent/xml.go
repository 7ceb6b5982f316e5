package agent

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/ganglion/ganglion/internal/agent/channel"
	"github.com/ganglion/ganglion/internal/netserve"
)

// stallLimit is how long a client may leave one write waiting, unless its channel says.
const stallLimit = time.Minute

// xmlServer is one tcp_accept_channel.
type xmlServer struct {
	*Agent
	plan tcpPlan
	net.Listener
}

func (s *xmlServer) open(ctx context.Context) error {
	local, err := channel.LocalAddress(ctx, s.plan.Bind, s.plan.IPv6)
	if err == nil {
		config := net.ListenConfig{KeepAlive: -1}
		s.Listener, err = config.Listen(ctx, channel.Network("tcp", local), netip.AddrPortFrom(local, uint16(s.plan.Port)).String())
	}
	if err != nil {
		return fmt.Errorf("tcp_accept_channel: %w; stop the other gmond if there is one, or change port or bind", err)
	}
	channel.WarnOfLoopback(s.log, s.plan.Bind, local)
	return nil
}

func (s *xmlServer) serve(ctx context.Context) {
	var backoff channel.Backoff
	for s.Listener == nil {
		if err := s.open(ctx); err != nil {
			s.log.Warn("cannot open a tcp_accept_channel and will keep trying", "error", err)
			if !backoff.Wait(ctx) {
				return
			}
		}
	}
	limited := netserve.Limit(s, s.plan.maxConnections)
	var counted atomic.Uint64
	netserve.Serve(ctx, limited, func(client net.Conn) {
		displaced := limited.Displaced()
		s.counters.clientsDisplaced.Add(displaced - counted.Swap(displaced))
		if err := s.dump(netserve.Impatient(client, cmp.Or(s.plan.Timeout, stallLimit))); err != nil {
			s.log.Debug("a client did not read all of the XML", "client", client.RemoteAddr(), "error", err)
		}
	})
}

// Accept closes the connections that the ACL denies, so they displace nobody.
func (s *xmlServer) Accept() (net.Conn, error) {
	for {
		client, err := s.Listener.Accept()
		if err != nil {
			return nil, err
		}
		peer, _ := client.RemoteAddr().(*net.TCPAddr)
		if s.plan.ACL.Allows(peer.AddrPort().Addr()) {
			return client, nil
		}
		s.counters.clientsDenied.Add(1)
		s.log.Warn("the acl of a tcp_accept_channel denied a client", "client", peer.AddrPort().Addr(), "port", s.plan.Port)
		_ = client.Close()
	}
}

func (s *xmlServer) dump(client net.Conn) error {
	// An agent that nobody polls needs only one thread. This one must go on receiving while it serves.
	if runtime.GOMAXPROCS(0) == 1 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(2)
	}
	if !s.plan.Gzip {
		return s.table.WriteXML(client, s.now(), time.Now().Unix())
	}
	out := &deflater{to: client}
	var err error
	if out.packer, err = gzip.NewWriterLevel(&out.packed, gzip.StatelessCompression); err != nil {
		return err
	}
	return cmp.Or(s.table.WriteXML(out, s.now(), time.Now().Unix()), out.packer.Close(), out.flush())
}

// deflater compresses each write whole before it sends any of it, and keeps no
// state in between, so that a stalled client does not hold the compressor's tables.
type deflater struct {
	to     io.Writer
	packer *gzip.Writer
	packed bytes.Buffer
}

func (d *deflater) Write(p []byte) (int, error) {
	size, err := d.packer.Write(p)
	return size, cmp.Or(err, d.flush())
}

func (d *deflater) flush() error {
	_, err := d.packed.WriteTo(d.to)
	return err
}
