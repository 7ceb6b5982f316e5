package gmetad

import (
	"context"
	"net"
	"net/http"
	"path/filepath"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web"
	"github.com/ganglion/ganglion/web/access"
	"github.com/ganglion/ganglion/web/privacy"
	"github.com/ganglion/ganglion/web/ui"
)

func (s *Server) frontendService(settings conf.HTTP) service {
	return service{
		directive: "http_listen", address: settings.Listen, optional: !settings.ListenSet, detail: settings,
		open: listenTCP, prepare: func() (serveFunc, error) { return s.prepareFrontend(settings) },
	}
}

func (s *Server) prepareFrontend(settings conf.HTTP) (serveFunc, error) {
	frontend, err := web.New(web.Options{
		Grid: s.frontendGrid, History: currentHistory{s}, Status: s.Status, Hosts: s.tracker, Health: s.tracker, Alerts: s.alerts, Memory: s.memory, Logger: s.log,
		Availability: availability{s}, Notifications: s.notifier, HealthChanged: s.tracker.Changed,
		Queries: s.queries, Pages: ui.Files, Extra: map[string]func(*privacy.Viewer) http.Handler{"/metrics": s.metricsPage},
		Settings: web.Settings{
			Prefix: settings.Prefix, TLSCert: settings.TLSCert, TLSKey: settings.TLSKey, Banner: settings.Banner,
			ConfDir: settings.ConfDir, ReportDir: settings.ReportDir,
			Access: access.Settings{
				AllowedHosts: settings.AllowedHosts, Htpasswd: settings.Htpasswd, TokenFiles: settings.TokenFiles, RequireLogin: settings.RequireLogin,
				ProxyUserHeader: settings.ProxyUserHeader, TrustedProxies: settings.TrustedProxies, PrivateClusters: settings.PrivateClusters,
				ProxySecretFile: settings.ProxySecretFile, Editors: settings.Editors, Record: s.changes.Record,
				SessionFile: filepath.Join(s.settings.Load().StateDir, "sessions.json"),
			},
		},
	})
	return func(ctx context.Context, listener net.Listener) {
		s.frontend.Store(frontend)
		s.log.Info("serving the frontend", "address", listener.Addr())
		if err := frontend.Serve(ctx, listener); err != nil {
			s.log.Error("the frontend stopped", "error", err)
		}
	}, err
}

// joinedHistory is our own, then the RRD files, and then a remote store, each filling in what those before it lack.
func (s *Server) joinedHistory() model.History {
	var joined model.History = s.history
	if s.tree != nil {
		joined = history.Layered{Top: joined, Beneath: s.tree}
	}
	if remote := s.exports.current().history; remote != nil {
		joined = withRemote(joined, remote)
	}
	return joined
}
