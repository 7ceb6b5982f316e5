package gmetad

import (
	"time"

	"github.com/ganglion/ganglion/internal/control"
)

// retryControlEvery is how often a socket that could not be made is tried again.
const retryControlEvery = 5 * time.Second

// serveCommands answers gmetad's command line. A disk that is read-only at the start
// only keeps commands away until it is mended.
func (s *Server) serveCommands() {
	stateDir := s.settings.Load().StateDir
	s.commands.Record = func(user, change string) { s.changes.Record(user, "command line", change) }
	listener, err := control.Listen(stateDir)
	if err != nil {
		s.log.Warn("taking no commands until a socket can be made in state_dir", "error", err)
	}
	s.running.Go(func() {
		for {
			if err == nil {
				s.commands.Serve(s.ctx, listener)
			}
			select {
			case <-s.ctx.Done():
				return
			case <-time.After(retryControlEvery):
			}
			listener, err = control.Listen(stateDir)
		}
	})
}
