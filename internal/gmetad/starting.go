package gmetad

import (
	"context"
	"sync"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/web"
)

const (
	// slowStart is how long recovery may take before a supervisor is told that it is under way.
	slowStart = 500 * time.Millisecond
	// firstPollsWithin is how long a source that hangs may keep gmetad from being ready.
	firstPollsWithin = 15 * time.Second
)

// AnswerProbes holds the frontend's port during a slow Open, until stop is called.
// Whatever is wrong with that port is left for Start to report.
func AnswerProbes(settings conf.HTTP) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(slowStart):
		}
		if settings.Listen == "" {
			return
		}
		if listener, err := listenTCP(settings.Listen); err == nil {
			defer listener.Close()
			_ = web.ServeStarting(ctx, listener, web.Settings{Prefix: settings.Prefix, TLSCert: settings.TLSCert, TLSKey: settings.TLSKey})
		}
	})
	return func() { cancel(); serving.Wait() }
}

// ready reports whether pages would show the whole grid. Once true, it stays so.
func (s *Server) ready() bool {
	if !s.wasReady.Load() && (s.aggregator.Asked() || time.Since(s.opened) > firstPollsWithin) {
		s.wasReady.Store(true)
	}
	return s.wasReady.Load()
}
