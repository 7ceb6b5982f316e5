package web

import (
	"time"

	"github.com/ganglion/ganglion/web/endpoint"
)

// newsWait is within what proxies allow a request by default.
const newsWait = 25 * time.Second

// healthNews answers once the viewer's verdicts are not those that it has seen, or after a while in any case.
func (s *Server) healthNews(c *endpoint.Call) (any, error) {
	seen := c.Query.Text("seen")
	timeout := time.NewTimer(newsWait)
	defer timeout.Stop()
	for waiting := true; ; {
		var changed <-chan struct{}
		if s.options.HealthChanged != nil {
			changed = s.options.HealthChanged()
		}
		if digest := s.options.Health.Current(c.Context()).Digest(); digest != seen || !waiting {
			return map[string]string{"digest": digest}, nil
		}
		select {
		case <-changed:
		case <-timeout.C:
			waiting = false
		case <-c.Context().Done():
			waiting = false
		}
	}
}
