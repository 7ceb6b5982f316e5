//go:build !linux

package channel

import (
	"net"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// socket reads one datagram at a time, and cannot count the kernel's drops.
type socket struct {
	endpoint
	conn    *net.UDPConn
	storage []byte
	batch   [1]Datagram
}

func openSocket(e endpoint) (s *socket, err error) {
	s = &socket{endpoint: e, storage: make([]byte, 1<<16)}
	network, address := Network("udp", e.local.Addr()), net.UDPAddrFromAddrPort(e.local)
	if e.group.IsValid() {
		address.IP = e.group.AsSlice()
		s.conn, err = net.ListenMulticastUDP(network, e.via, address)
		if err == nil {
			err = loopBack(s.conn, e.group.Is4())
		}
	} else {
		s.conn, err = net.ListenUDP(network, address)
	}
	if err != nil {
		return nil, err
	}
	for s.buffer > 0 && s.conn.SetReadBuffer(s.buffer) != nil {
		s.buffer /= 2
	}
	return s, nil
}

// loopBack undoes a choice of ListenMulticastUDP: on Windows it is the receiver
// that says whether a host hears itself, and a gmond must.
func loopBack(conn *net.UDPConn, is4 bool) (err error) {
	if is4 {
		err = ipv4.NewPacketConn(conn).SetMulticastLoopback(true)
	} else {
		err = ipv6.NewPacketConn(conn).SetMulticastLoopback(true)
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

func (s *socket) bufferSize() int { return s.buffer }
func (s *socket) interrupt()      { s.close() }
func (s *socket) close()          { _ = s.conn.Close() }

func (s *socket) read() (batch []Datagram, dropped uint32, err error) {
	if s.timeout > 0 {
		_ = s.conn.SetReadDeadline(time.Now().Add(s.timeout))
	}
	size, source, err := s.conn.ReadFromUDPAddrPort(s.storage)
	if err != nil {
		return nil, 0, err
	}
	s.batch[0] = Datagram{s.storage[:min(size, s.maxSize)], source.Addr().Unmap().WithZone(""), size > s.maxSize}
	return s.batch[:], 0, nil
}
