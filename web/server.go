// Package web is gmetad's frontend: the JSON API that openapi.yaml describes,
// the pages that draw from it, and the URLs of Ganglia's PHP frontend.
//
// It reads immutable snapshots, history and health through the small interfaces
// in Options, and never holds up whoever writes them.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/netserve"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/access"
	"github.com/ganglion/ganglion/web/chart"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/privacy"
	"github.com/ganglion/ganglion/web/saved"
)

const (
	maxConnections = 1024
	maxHeaderBytes = 64 << 10
)

// Options are a server's sources and settings. Grid, History, Queries and Status are required.
type Options struct {
	Grid    func() *model.Grid // the latest snapshot
	History model.History
	Queries *query.Engine
	Status  func() model.Status
	Hosts   HostLog
	Health  HealthLog
	Alerts  *alert.Engine
	// HealthChanged returns a channel that is closed when Health may next have news.
	HealthChanged func() <-chan struct{}

	Notifications NotificationLog
	Availability  Availability

	Memory *budget.Budget // shared with the polls; nil is no limit
	Pages  fs.FS          // index.html and the files that it loads
	// Extra are more handlers by path, such as "/metrics". They are under the
	// prefix, and open to those who may read. Each must show only what its viewer sees.
	Extra  map[string]func(*privacy.Viewer) http.Handler
	Logger *slog.Logger
	Now    func() time.Time

	Settings
}

// Settings are the frontend's directives in gmetad.conf.
type Settings struct {
	Prefix          string // "" or like "/ganglia"
	TLSCert, TLSKey string
	Banner          string
	ConfDir         string // views and events
	ReportDir       string
	Access          access.Settings
}

// HostLog is the record of hosts going down, coming back and rebooting.
type HostLog interface {
	// HostEvents are oldest first. An empty cluster or host means any.
	HostEvents(ctx context.Context, cluster, host string, from, to int64) ([]health.HostEvent, error)
	HostSpans(ctx context.Context, cluster, host string, from, to int64) ([]health.HostSpan, error)
}

// Server is the frontend.
type Server struct {
	options  visibleOptions
	handler  http.Handler
	tls      *tls.Config
	listener atomic.Pointer[netserve.Listener]

	guard    *access.Guard
	run      *endpoint.Runner
	graphs   *graph.Source
	views    *saved.Views
	events   *saved.Events
	pages    *saved.Pages
	painter  *chart.Painter
	catalogs catalogs
}

// New checks the settings, reads the files that they name, and returns a server.
func New(options Options) (*Server, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Prefix = strings.TrimSuffix(options.Prefix, "/")
	s := &Server{
		options: visibleOnly(options), painter: chart.NewPainter(),
		views: saved.NewViews(options.ConfDir), events: saved.NewEvents(options.ConfDir), pages: saved.NewPages(options.ConfDir),
	}
	var err error
	if s.guard, err = access.New(options.Access, options.Prefix, options.Logger); err != nil {
		return nil, err
	}
	if options.TLSCert != "" {
		if s.tls, err = access.TLSConfig(options.TLSCert, options.TLSKey, options.Logger); err != nil {
			return nil, err
		}
	}
	s.run = endpoint.NewRunner(options.Now, s.guard, options.Logger, options.Memory)
	s.graphs = &graph.Source{History: s.options.History, Queries: s.queries, Reports: graph.NewReports(options.ReportDir), ViewItem: s.views.Item}
	s.handler, err = s.routes(options.Grid)
	return s, err
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Serve answers on the listener, with TLS if it is configured, until ctx ends.
// It then gives requests a moment to finish, closes the listener and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	limited := netserve.Limit(listener, maxConnections)
	s.listener.Store(limited)
	server := &http.Server{
		Handler:           s,
		TLSConfig:         s.tls,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(connectionLog{s.options.Logger}, "", 0),
	}
	failed := make(chan error, 1)
	go func() {
		if s.tls != nil {
			failed <- server.ServeTLS(limited, "", "")
		} else {
			failed <- server.Serve(limited)
		}
	}()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
	<-failed
	return nil
}

// Stats counts requests, refusals, and connections that were closed to make room.
func (s *Server) Stats() []model.Stat {
	displaced := model.Stat{Name: "http_connections_displaced", Help: "Idle connections to the frontend that were closed to make room", Counter: true}
	if listener := s.listener.Load(); listener != nil {
		displaced.Value = float64(listener.Displaced())
	}
	return append(s.run.Stats(), displaced)
}

// connectionLog gives net/http's complaints one message, so that they are rate-limited.
type connectionLog struct{ *slog.Logger }

func (l connectionLog) Write(line []byte) (int, error) {
	l.Warn("a connection to the frontend failed", "error", strings.TrimSpace(string(line)))
	return len(line), nil
}
