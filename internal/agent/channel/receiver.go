package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/ganglion/ganglion/conf"
)

// defaultBuffer is asked for when the configuration names no size. The kernel
// spends it only on datagrams that are waiting.
const defaultBuffer = 4 << 20

// Datagram is one received datagram. Data is valid until the handler returns.
type Datagram struct {
	Data   []byte
	Source netip.Addr
	// Cut means that it was longer than Receiver.MaxSize.
	Cut bool
}

// Receiver is one udp_recv_channel. Set its fields, then call Open and Run.
type Receiver struct {
	Settings conf.RecvChannel // the ACL is for the handler to apply
	MaxSize  int
	// Patience is how long a multicast group may be silent before that is logged.
	Patience time.Duration
	Log      *slog.Logger
	// Handle gets each batch, and how many datagrams the kernel dropped before it.
	Handle func(batch []Datagram, dropped uint32)

	socket *socket
}

// endpoint is a channel with its names looked up.
type endpoint struct {
	local   netip.AddrPort
	group   netip.Addr // invalid for unicast
	via     *net.Interface
	buffer  int
	maxSize int
	timeout time.Duration // for a read; 0 is none
}

func (r *Receiver) String() string {
	return fmt.Sprintf("udp_recv_channel on port %d", r.Settings.Port)
}

// Open opens the socket. If it fails, Run keeps trying.
func (r *Receiver) Open(ctx context.Context) error {
	e, err := r.resolve(ctx)
	if err == nil {
		r.socket, err = openSocket(e)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r, err)
	}
	WarnOfLoopback(r.Log, r.Settings.Bind, e.local.Addr())
	if granted := r.socket.bufferSize(); granted < r.Settings.Buffer {
		r.Log.Warn("the kernel granted a smaller receive buffer than asked; raise net.core.rmem_max",
			"channel", r.String(), "asked", r.Settings.Buffer, "granted", granted)
	}
	return nil
}

func (r *Receiver) resolve(ctx context.Context) (e endpoint, err error) {
	e.maxSize, e.buffer = r.MaxSize, r.Settings.Buffer
	if e.buffer == 0 {
		e.buffer = defaultBuffer
	}
	local, err := LocalAddress(ctx, r.Settings.Bind, r.Settings.IPv6)
	e.local = netip.AddrPortFrom(local, uint16(r.Settings.Port))
	if err != nil || r.Settings.Group == "" {
		return e, err
	}
	if e.group, err = LocalAddress(ctx, r.Settings.Group, r.Settings.IPv6); err != nil {
		return e, err
	}
	e.timeout = r.Patience
	e.via, err = findInterface(r.Settings.Interface)
	return e, err
}

func (r *Receiver) close() {
	if r.socket != nil {
		r.socket.close()
		r.socket = nil
	}
}

// Run hands datagrams to the handler until ctx ends, and then closes the socket.
func (r *Receiver) Run(ctx context.Context) {
	var backoff Backoff
	var isolation isolationWatch
	for ctx.Err() == nil {
		if r.socket == nil {
			if err := r.Open(ctx); err != nil {
				r.Log.Warn("cannot open a udp_recv_channel and will keep trying; check its address and the routes", "error", err)
				backoff.Wait(ctx)
				continue
			}
		}
		// A silent group is joined again, since its interface or route may have changed.
		err := r.read(ctx, &isolation)
		r.close()
		if ctx.Err() == nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			r.Log.Warn("cannot read a udp_recv_channel; opening it again", "channel", r.String(), "error", err)
			backoff.Wait(ctx)
		}
	}
	r.close()
}

func (r *Receiver) read(ctx context.Context, isolation *isolationWatch) error {
	defer context.AfterFunc(ctx, r.socket.interrupt)()
	for {
		batch, dropped, err := r.socket.read()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if len(batch) > 0 {
			r.Handle(batch, dropped)
		}
		if r.Settings.Group != "" && isolation.becameAlone(batch, r.Patience) {
			r.Log.Warn("no other host is heard on the multicast group; unless this host is its whole cluster, "+
				"multicast is blocked, so check firewalls, IGMP snooping, ttl and mcast_if, or use unicast",
				"group", r.Settings.Group, "port", r.Settings.Port)
		}
		if err != nil {
			return err
		}
	}
}
