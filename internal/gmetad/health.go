package gmetad

import (
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/health/timeline"
)

const (
	// judgeAtMostEvery bounds the cost of judging when many sources are polled.
	judgeAtMostEvery = 500 * time.Millisecond
	// judgeAtLeastEvery lets facts go stale while a poll hangs.
	judgeAtLeastEvery = 5 * time.Second
)

func (s *Server) openHealth(settings *conf.Gmetad) (err error) {
	s.tracker, err = timeline.Open(settings.StateDir, timeline.Options{
		Logger: s.log, Retention: settings.Health.Retention, WebhookURL: settings.Health.WebhookURL, ExternalURL: settings.Authority,
	})
	if err == nil {
		s.reporters, s.closers = append(s.reporters, s.tracker), append(s.closers, s.tracker)
	}
	return err
}

func (s *Server) watchHealth() {
	for s.ctx.Err() == nil {
		select {
		case <-s.ctx.Done():
			return
		case <-s.aggregator.Changed():
		case <-time.After(judgeAtLeastEvery):
		}
		s.tracker.Observe(s.aggregator.Grid(), time.Now().Unix())
		select {
		case <-s.ctx.Done():
		case <-time.After(judgeAtMostEvery):
		}
	}
}
