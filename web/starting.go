package web

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/access"
)

// ServeStarting answers for a gmetad that is still recovering, until ctx ends: it
// is alive and not ready, and has nothing else to show.
func ServeStarting(ctx context.Context, listener net.Listener, settings Settings) (err error) {
	notReady := func() model.Status { return model.Status{} }
	s := &Server{options: visibleOnly(Options{Settings: settings, Logger: slog.New(slog.DiscardHandler), Status: notReady})}
	s.handler = s.withProbes(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Refresh", "2")
		http.Error(w, "gmetad is starting", http.StatusServiceUnavailable)
	}))
	if settings.TLSCert != "" {
		if s.tls, err = access.TLSConfig(settings.TLSCert, settings.TLSKey, s.options.Logger); err != nil {
			return err
		}
	}
	return s.Serve(ctx, listener)
}
