package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/netserve"
)

const (
	// lobbySeats bounds the handshakes under way, and so their memory. Others wait in the kernel.
	lobbySeats = 256
	// When the lobby is full, a client loses its seat after this long without naming a token, or with.
	strangerStay, guestStay = 500 * time.Millisecond, 5 * time.Second
	greetTimeout            = 10 * time.Second
)

// Certificates are what gmetad shows. Site is nil without link_tls_cert, and is asked for each handshake.
type Certificates struct {
	Own  *tls.Certificate
	Site func() (*tls.Certificate, error)
}

// Serve lets senders in until ctx ends, and then ends their connections.
func (h *Hub) Serve(ctx context.Context, listener net.Listener, certificates Certificates) {
	s := &server{Hub: h, certificates: certificates, conns: map[*conn]struct{}{}}
	s.config = &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{link.Protocol}, SessionTicketsDisabled: true,
		GetConfigForClient: s.screen, GetCertificate: s.certificateFor,
	}
	defer s.running.Wait()
	defer s.closeAll()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	// Polls, files and the other ports must not be left without descriptors.
	most := 6 * netserve.DescriptorShare()
	for {
		s.awaitSeat(ctx)
		raw, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // Out of descriptors, most likely.
			continue
		}
		c := &conn{Conn: raw, hub: h, opened: h.clock.Now()}
		if s.enter(c, most) {
			s.running.Go(func() { s.receive(c) })
			continue
		}
		_ = raw.Close()
		h.complain("descriptors", fmt.Sprintf("Links past %d are refused for want of file descriptors. Raise gmetad's limit of open files.", most))
	}
}

type server struct {
	*Hub
	certificates Certificates
	config       *tls.Config
	running      sync.WaitGroup
	// complained is the second of the last line in the log about a stranger.
	complained atomic.Int64

	seats sync.Mutex
	lobby []*conn // in order of arrival
	conns map[*conn]struct{}
}

// awaitSeat waits until the lobby has room, which it makes at the cost of whoever has overstayed.
func (s *server) awaitSeat(ctx context.Context) {
	for ctx.Err() == nil {
		s.seats.Lock()
		if now := s.clock.Now(); len(s.lobby) >= lobbySeats {
			s.lobby = slices.DeleteFunc(s.lobby, func(c *conn) bool {
				stay := time.Duration(now-c.opened) * time.Millisecond
				overstayed := stay > guestStay || stay > strangerStay && c.grant.Load() == nil
				if overstayed {
					c.close()
				}
				return overstayed
			})
		}
		room := len(s.lobby) < lobbySeats
		s.seats.Unlock()
		if room {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *server) enter(c *conn, most int) bool {
	s.seats.Lock()
	defer s.seats.Unlock()
	if len(s.conns) >= most {
		return false
	}
	s.conns[c], s.lobby = struct{}{}, append(s.lobby, c)
	return true
}

func (s *server) leaveLobby(c *conn) {
	s.seats.Lock()
	defer s.seats.Unlock()
	s.lobby = slices.DeleteFunc(s.lobby, func(other *conn) bool { return other == c })
}

func (s *server) leave(c *conn) {
	c.detach()
	s.seats.Lock()
	defer s.seats.Unlock()
	delete(s.conns, c)
}

func (s *server) closeAll() {
	s.seats.Lock()
	defer s.seats.Unlock()
	for c := range s.conns {
		c.close()
	}
}

// screen ends the handshake of a client that names no token of ours, before any costly arithmetic.
func (s *server) screen(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	grant, err := s.Keyring.Find(link.OfferedID(hello))
	if err == nil {
		hello.Conn.(*conn).grant.Store(&grant)
	} else if !errors.Is(err, fs.ErrNotExist) {
		s.complain("keyring", fmt.Sprintf("A token cannot be read (%v).", err))
	}
	return nil, err
}

func (s *server) certificateFor(hello *tls.ClientHelloInfo) (site *tls.Certificate, err error) {
	switch grant := hello.Conn.(*conn).grant.Load(); {
	case grant.Pinned:
		return s.certificates.Own, nil
	case s.certificates.Site == nil:
		err = fmt.Errorf("token %s was made for link_tls_cert, which is not set", grant.ID)
	default:
		site, err = s.certificates.Site()
	}
	if err != nil {
		s.complain("certificate", fmt.Sprintf("A link cannot be given its certificate (%v).", err))
	}
	return site, err
}

func (s *server) receive(c *conn) {
	err := c.greet(s.config)
	s.leaveLobby(c)
	if err == nil {
		// A new goroutine sheds the stack that the handshake grew.
		s.running.Go(func() {
			defer s.leave(c)
			c.follow()
		})
		return
	}
	s.leave(c)
	s.counters.refused.Add(1)
	if now := s.clock.Now() / (10 * second); s.complained.Swap(now) != now {
		if c.grant.Load() == nil {
			err = errors.New("it has no token of this gmetad's")
		}
		s.Log.Warn("refused a link", "client", c.peer(), "why", link.Plainly(err))
	}
}
