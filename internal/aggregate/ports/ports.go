// Package ports answers gmetad's two XML ports: 8651, which sends the whole
// grid, and 8652, which takes a query. Answers are streamed from a snapshot, so
// a slow client holds up nobody.
package ports

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/netserve"
	"github.com/ganglion/ganglion/internal/version"
)

const (
	requestTimeout = 30 * time.Second
	writeTimeout   = time.Minute
)

// Server answers both ports. Set every field before serving.
type Server struct {
	Grid   func() *model.Grid
	Status func() model.Status
	// Machine returns gmetad's own host metrics by group, for /status.
	Machine func(context.Context) map[string]map[string]any
	Trusts  func(netip.Addr) bool
	// AllowedHosts returns further names by which HTTP clients may come over loopback.
	AllowedHosts func() []string
	Memory       *budget.Budget
	Log          *slog.Logger

	dumps, queries     timing
	untrusted, invalid atomic.Int64
}

type timing struct{ count, micros atomic.Int64 }

func (t *timing) since(began time.Time) {
	t.count.Add(1)
	t.micros.Add(time.Since(began).Microseconds())
}

// ServeDumps sends the whole grid to each trusted client until ctx ends.
func (s *Server) ServeDumps(ctx context.Context, listener net.Listener) {
	s.serve(ctx, listener, func(client net.Conn) {
		defer s.dumps.since(time.Now())
		_ = s.send(netserve.Impatient(client, writeTimeout), s.Grid(), query{forParent: true})
	})
}

// ServeQueries answers one query from each trusted client until ctx ends.
func (s *Server) ServeQueries(ctx context.Context, listener net.Listener) {
	s.serve(ctx, listener, func(client net.Conn) {
		_ = client.SetReadDeadline(time.Now().Add(requestTimeout))
		request, err := readRequest(bufio.NewReaderSize(client, 4*maxRequest))
		if err != nil {
			s.invalid.Add(1)
			s.Log.Debug("ignored a bad query", "client", client.RemoteAddr(), "error", err)
			return
		}
		defer s.queries.since(time.Now())
		_ = s.respond(ctx, netserve.Impatient(client, writeTimeout), request)
	})
}

func (s *Server) serve(ctx context.Context, listener net.Listener, handle func(net.Conn)) {
	netserve.Serve(ctx, listener, func(client net.Conn) {
		if !s.Trusts(peerOf(client)) {
			s.untrusted.Add(1)
			s.Log.Warn("refused a client that is not in trusted_hosts", "client", peerOf(client))
			return
		}
		handle(client)
	})
}

func peerOf(client net.Conn) netip.Addr {
	peer, _ := client.RemoteAddr().(*net.TCPAddr)
	return peer.AddrPort().Addr().Unmap()
}

func (s *Server) respond(ctx context.Context, client net.Conn, request request) error {
	if !netserve.OwnName(client.LocalAddr(), request.host, s.AllowedHosts()) {
		s.untrusted.Add(1)
		_, err := io.WriteString(client, "HTTP/1.0 403 Forbidden\r\nContent-Type: text/plain\r\n\r\n"+
			"gmetad does not answer to this name; ask for localhost, or add the name to http_allowed_hosts in gmetad.conf\n")
		return err
	}
	grid := s.Grid()
	// Loopback is trusted unasked, and a page from elsewhere that is open in a
	// browser on this machine must not read the grid through it.
	shared := !peerOf(client).IsLoopback() || !request.fromForeignPage
	if !shared {
		request.callback = ""
	}
	if request.wantsStatus(grid) {
		return s.writeStatus(ctx, client, grid, request.callback)
	}
	if request.overHTTP {
		if err := writeHeader(client, "application/xml", shared); err != nil {
			return err
		}
	}
	return s.send(client, grid, request.query)
}

func (s *Server) send(client net.Conn, grid *model.Grid, q query) error {
	defer s.Memory.ChargeIfSlow(grid.Footprint, func() {
		s.Log.Warn("dropped a slow client, as gmetad is short of memory", "client", peerOf(client))
		_ = client.Close()
	})()
	return answer(client, grid, q, time.Now().Unix())
}

func writeHeader(to io.Writer, contentType string, shared bool) error {
	sharing := ""
	if shared {
		sharing = "Access-Control-Allow-Origin: *\r\n"
	}
	_, err := fmt.Fprintf(to, "HTTP/1.0 200 OK\r\nServer: gmetad/%s\r\n%sContent-Type: %s\r\nConnection: close\r\n\r\n",
		version.Number, sharing, contentType)
	return err
}

// Stats counts what the ports were asked.
func (s *Server) Stats() []model.Stat {
	return []model.Stat{
		{Name: "xml_requests", Help: "Dumps sent on the XML port.", Counter: true, Value: float64(s.dumps.count.Load())},
		{Name: "interactive_requests", Help: "Queries answered on the interactive port.", Counter: true, Value: float64(s.queries.count.Load())},
		{Name: "untrusted_clients", Help: "Connections refused by trusted_hosts or http_allowed_hosts.", Counter: true, Value: float64(s.untrusted.Load())},
		{Name: "invalid_queries", Help: "Queries that were malformed, too long or never sent.", Counter: true, Value: float64(s.invalid.Load())},
	}
}
