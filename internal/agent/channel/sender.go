package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/ganglion/ganglion/conf"
)

const resolvePeriod = time.Minute

// ErrNotOpen is the error of a Write before Connect has succeeded.
var ErrNotOpen = errors.New("the channel is not open yet")

// Sender is one udp_send_channel. Write may be called at any time from any goroutine.
type Sender struct {
	settings conf.SendChannel
	link     atomic.Pointer[link]
	doubted  chan struct{}
	route    [2]netip.Addr // the source and destination of the latest socket
}

// link is an open socket. A unicast one is connected, so that it learns of a
// closed port. A multicast one is not, so that it follows the routes.
type link struct {
	*net.UDPConn
	from netip.Addr
	to   netip.AddrPort
}

// NewSender returns a sender that is not yet connected.
func NewSender(settings conf.SendChannel) *Sender {
	return &Sender{settings: settings, doubted: make(chan struct{}, 1)}
}

func (s *Sender) String() string {
	return net.JoinHostPort(s.settings.Host, strconv.Itoa(s.settings.Port))
}

// Multicast reports whether the channel is a multicast group's address.
func (s *Sender) Multicast() bool {
	address, err := netip.ParseAddr(s.settings.Host)
	return err == nil && address.IsMulticast()
}

// NeedsDNS reports whether Connect has a name to look up, and so may be slow.
func (s *Sender) NeedsDNS() bool {
	_, hostErr := netip.ParseAddr(s.settings.Host)
	_, bindErr := netip.ParseAddr(s.settings.Bind)
	return hostErr != nil || s.settings.BindHostname || s.settings.Bind != "" && bindErr != nil
}

// Connect looks the channel's names up and opens a socket, unless the one in use
// is still right. If it fails, that one stays. It reports whether the source or
// the destination is new. Calls must not overlap.
func (s *Sender) Connect(ctx context.Context) (moved bool, err error) {
	addresses, err := lookup(ctx, "ip", s.settings.Host)
	if err != nil {
		return false, err
	}
	to, current := addresses[0], s.link.Load()
	if current != nil && slices.Contains(addresses, current.to.Addr()) {
		to = current.to.Addr() // Round-robin DNS must not scatter one host's metrics.
	}
	from, err := s.source(ctx, to)
	if err != nil || current != nil && current.to.Addr() == to && current.from == from {
		return false, err
	}
	fresh := &link{from: from, to: netip.AddrPortFrom(to, uint16(s.settings.Port))}
	if err := fresh.open(s.settings); err != nil {
		return false, err
	}
	if old := s.link.Swap(fresh); old != nil {
		_ = old.Close()
	}
	earlier := s.route
	s.route = [2]netip.Addr{fresh.LocalAddr().(*net.UDPAddr).AddrPort().Addr(), to}
	return s.route != earlier, nil
}

// source returns the address to send from.
func (s *Sender) source(ctx context.Context, to netip.Addr) (netip.Addr, error) {
	if !s.settings.BindHostname {
		return LocalAddress(ctx, s.settings.Bind, to.Is6())
	}
	hostname, err := os.Hostname()
	if err != nil {
		return netip.Addr{}, err
	}
	return addressOfName(ctx, hostname, to)
}

// addressOfName returns the machine's address for reaching a destination. Debian puts its
// name on 127.0.1.1, from where nothing leaves the machine; then the routes must choose.
func addressOfName(ctx context.Context, hostname string, to netip.Addr) (netip.Addr, error) {
	from, err := LocalAddress(ctx, hostname, to.Is6())
	if from.IsLoopback() && !to.IsLoopback() {
		return LocalAddress(ctx, "", to.Is6())
	}
	return from, err
}

func (l *link) open(settings conf.SendChannel) (err error) {
	network, local := Network("udp", l.to.Addr()), net.UDPAddrFromAddrPort(netip.AddrPortFrom(l.from, 0))
	if !l.to.Addr().IsMulticast() {
		l.UDPConn, err = net.DialUDP(network, local, net.UDPAddrFromAddrPort(l.to))
		return err
	}
	outgoing, err := findInterface(settings.Interface)
	if err != nil {
		return err
	}
	if l.UDPConn, err = net.ListenUDP(network, local); err != nil {
		return err
	}
	var options interface{ SetMulticastInterface(*net.Interface) error }
	if l.to.Addr().Is4() {
		conn := ipv4.NewPacketConn(l.UDPConn)
		options, err = conn, conn.SetMulticastTTL(settings.TTL)
	} else {
		conn := ipv6.NewPacketConn(l.UDPConn)
		options, err = conn, conn.SetMulticastHopLimit(settings.TTL)
	}
	if err == nil && outgoing != nil {
		err = options.SetMulticastInterface(outgoing)
	}
	if err != nil {
		_ = l.Close()
	}
	return err
}

// Write sends one datagram. A closed port is reported one datagram late.
func (s *Sender) Write(datagram []byte) error {
	l := s.link.Load()
	if l == nil {
		return fmt.Errorf("%s: %w", s, ErrNotOpen)
	}
	var err error
	if l.to.Addr().IsMulticast() {
		_, err = l.WriteToUDPAddrPort(datagram, l.to)
	} else if _, err = l.Write(datagram); errors.Is(err, syscall.ECONNREFUSED) {
		// The kernel gave the old error instead of sending, and the port may be open by now.
		_, _ = l.Write(datagram)
		s.doubt() // The name may have moved to another machine.
		return err
	}
	// The source address or the interface may be gone, so start afresh.
	if err != nil && !errors.Is(err, syscall.ENOBUFS) && s.link.CompareAndSwap(l, nil) {
		_ = l.Close()
		s.doubt()
	}
	return err
}

// doubt has Maintain check the link soon.
func (s *Sender) doubt() {
	select {
	case s.doubted <- struct{}{}:
	default:
	}
}

// Maintain keeps the sender connected until ctx ends, and then closes it. It
// calls moved when the source or destination is new, as the receiver may know nothing of us.
func (s *Sender) Maintain(ctx context.Context, log *slog.Logger, moved func()) {
	defer s.Close()
	var backoff Backoff
	var warned bool
	for {
		fresh, err := s.Connect(ctx)
		if fresh {
			moved()
		}
		if l := s.link.Load(); l != nil && !warned && !l.to.Addr().IsLoopback() {
			warned = WarnOfLoopback(log, s.settings.Bind, l.from)
		}
		var stale <-chan time.Time
		if s.NeedsDNS() {
			stale = time.After(resolvePeriod)
		}
		if err == nil {
			select {
			case <-ctx.Done():
			case <-s.doubted:
			case <-stale:
				backoff = Backoff{}
				continue
			}
		} else if ctx.Err() == nil {
			log.Warn("cannot open a udp_send_channel and will keep trying; check DNS and the routes", "channel", s.String(), "error", err)
		}
		if !backoff.Wait(ctx) {
			return
		}
	}
}

// Close closes the socket, if one is open.
func (s *Sender) Close() {
	if l := s.link.Swap(nil); l != nil {
		_ = l.Close()
	}
}
