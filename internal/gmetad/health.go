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
	judgeAtLeastEvery = 2 * time.Second
)

func (s *Server) openHealth(settings *conf.Gmetad) (err error) {
	s.tracker, err = timeline.Open(settings.StateDir, s.healthOptions(settings))
	if err == nil {
		s.reporters, s.closers = append(s.reporters, s.tracker), append(s.closers, s.tracker)
	}
	return err
}

func (s *Server) healthOptions(settings *conf.Gmetad) timeline.Options {
	return timeline.Options{
		Logger: s.log, RetentionDays: int(settings.Health.Retention / (24 * time.Hour)),
		WebhookURL: settings.Health.WebhookURL, ExternalURL: settings.Authority,
	}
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
