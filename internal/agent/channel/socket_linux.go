package channel

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	batchSize = 64
	// Being woken costs far more than reading a datagram does. So while they keep
	// coming, the reader pauses between batches, for at most about as long as fills a few.
	pausedBatches = 4
	shortestPause = time.Millisecond // the runtime's timers are no finer when it is idle
	longestPause  = 20 * time.Millisecond
	// floodRate is the bytes of buffer a second that may fill during a pause without loss.
	floodRate = 400 << 20
)

// socket is a blocking socket outside the Go runtime's poller, which would wake
// a thread for every datagram. It also binds to a group's own address, which
// package net replaces by the wildcard.
type socket struct {
	mu sync.Mutex // keeps interrupt from using a descriptor that close gave up
	fd int

	headers [batchSize]messageHeader
	vectors [batchSize]unix.Iovec
	sources [batchSize]unix.RawSockaddrInet6 // large enough for IPv4 too
	batch   [batchSize]Datagram
	storage []byte
	maxSize int

	lastRead        time.Time
	pause, maxPause time.Duration
	fullBatches     int // read in a row
	drops           uint32
}

// messageHeader is the kernel's struct mmsghdr.
type messageHeader struct {
	unix.Msghdr
	size uint32
}

func openSocket(e endpoint) (*socket, error) {
	family := unix.AF_INET6
	if e.local.Addr().Is4() {
		family = unix.AF_INET
	}
	fd, err := unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	s := &socket{fd: fd, maxSize: e.maxSize, storage: make([]byte, batchSize*e.maxSize)}
	if err := s.configure(e); err != nil {
		s.close()
		return nil, err
	}
	s.maxPause = safePause(s.bufferSize())
	for i := range s.headers {
		s.vectors[i].Base = &s.storage[i*e.maxSize]
		s.vectors[i].SetLen(e.maxSize)
		header := &s.headers[i]
		header.Name, header.Namelen = (*byte)(unsafe.Pointer(&s.sources[i])), unix.SizeofSockaddrInet6
		header.Iov, header.Iovlen = &s.vectors[i], 1
	}
	return s, nil
}

func (s *socket) configure(e endpoint) error {
	// Root may pass net.core.rmem_max; for others the kernel silently applies it.
	if unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, e.buffer) != nil {
		_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUF, e.buffer)
	}
	// Sites often have a multicast and a unicast channel on one port.
	err := cmp.Or(
		unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.SetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, new(unix.NsecToTimeval(e.timeout.Nanoseconds()))))
	if err != nil {
		return os.NewSyscallError("setsockopt", err)
	}
	via, err := e.interfaceIndex()
	if err != nil {
		return err
	}
	if err := s.bind(e.local, via); err != nil {
		return fmt.Errorf("binding to %s: %w", e.local, err)
	}
	switch {
	case e.group.Is4():
		err = unix.SetsockoptIPMreqn(s.fd, unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, &unix.IPMreqn{Multiaddr: e.group.As4(), Ifindex: int32(via)})
	case e.group.Is6():
		err = unix.SetsockoptIPv6Mreq(s.fd, unix.IPPROTO_IPV6, unix.IPV6_JOIN_GROUP, &unix.IPv6Mreq{Multiaddr: e.group.As16(), Interface: uint32(via)})
	}
	if err != nil {
		return fmt.Errorf("joining %s, which needs a route or mcast_if: %w", e.group, err)
	}
	return nil
}

// interfaceIndex returns that of mcast_if or of the bind address's zone, or 0.
func (e endpoint) interfaceIndex() (int, error) {
	zone, err := findInterface(e.local.Addr().Zone())
	if via := cmp.Or(e.via, zone); via != nil {
		return via.Index, nil
	}
	return 0, err
}

func (s *socket) bind(local netip.AddrPort, via int) error {
	if local.Addr().Is4() {
		return unix.Bind(s.fd, &unix.SockaddrInet4{Addr: local.Addr().As4(), Port: int(local.Port())})
	}
	if err := unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1); err != nil {
		return err
	}
	return unix.Bind(s.fd, &unix.SockaddrInet6{Addr: local.Addr().As16(), Port: int(local.Port()), ZoneId: uint32(via)})
}

func (s *socket) bufferSize() int {
	doubled, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
	return doubled / 2
}

// interrupt makes the present read and all later ones return at once.
func (s *socket) interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = unix.Shutdown(s.fd, unix.SHUT_RD) // It reports ENOTCONN, but it works.
}

func (s *socket) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = unix.Close(s.fd)
	s.fd = -1
}

// read waits for a datagram, and returns it with all that are queued behind it.
func (s *socket) read() (batch []Datagram, dropped uint32, err error) {
	if s.pause > 0 && s.fullBatches == 0 {
		time.Sleep(s.pause)
	}
	count, err := s.receive()
	if err != nil {
		return nil, 0, err
	}
	s.pace(count, time.Now())
	for i := range count {
		header := &s.headers[i]
		s.batch[i] = Datagram{s.storage[i*s.maxSize:][:header.size], addressOf(&s.sources[i]), header.Flags&unix.MSG_TRUNC != 0}
	}
	if count > 1 { // Nothing is dropped while the queue is empty.
		dropped = s.newDrops()
	}
	return s.batch[:count], dropped, nil
}

// safePause is the longest for a buffer of the given size, which the kernel doubles.
func safePause(buffer int) time.Duration {
	return min(longestPause, 2*time.Duration(buffer)*time.Second/floodRate).Truncate(shortestPause)
}

// pace chooses the pause before the next read.
func (s *socket) pace(count int, now time.Time) {
	if s.fullBatches++; count < batchSize {
		s.fullBatches = 0
	}
	switch {
	case now.Sub(s.lastRead) > s.pause+s.maxPause+shortestPause:
		s.pause = 0
	case s.fullBatches >= pausedBatches:
		s.pause = (s.pause / 2).Truncate(shortestPause)
	case s.fullBatches == 0:
		s.pause = min(max(s.pause*3/2, shortestPause), s.maxPause)
	}
	s.lastRead = now
}

// receive first takes what is queued, which cannot block. A call that may block
// wakes the runtime's monitor thread, which then polls it every 20 µs for a while.
func (s *socket) receive() (int, error) {
	if count, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&s.headers)), batchSize, unix.MSG_DONTWAIT, 0, 0); errno == 0 {
		return int(count), nil
	}
	for {
		count, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&s.headers)), batchSize, unix.MSG_WAITFORONE, 0, 0)
		switch errno {
		case 0:
			return int(count), nil
		case unix.EINTR:
		case unix.EAGAIN:
			return 0, os.ErrDeadlineExceeded
		default:
			return 0, os.NewSyscallError("recvmmsg", errno)
		}
	}
}

func addressOf(source *unix.RawSockaddrInet6) netip.Addr {
	if source.Family == unix.AF_INET {
		return netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(source)).Addr)
	}
	return netip.AddrFrom16(source.Addr)
}

// newDrops returns how many datagrams the kernel has dropped since the last call.
func (s *socket) newDrops() uint32 {
	var memory [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(memory))
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&memory)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 { // before Linux 4.12
		return 0
	}
	dropped := memory[unix.SK_MEMINFO_DROPS] - s.drops
	s.drops += dropped
	return dropped
}
