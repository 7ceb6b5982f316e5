package gmetad

import (
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/health/timeline"
)

const (
	// judgeAtMostEvery bounds the cost of judging when many sources are polled. A large grid is judged less often.
	judgeAtMostEvery = 200 * time.Millisecond
	// gatherFor lets the other polls of the same second commit, so that they are judged together.
	gatherFor = 50 * time.Millisecond
	// judgeAtLeastEvery lets facts go stale while a poll hangs.
	judgeAtLeastEvery = 2 * time.Second
)

func (s *Server) openHealth(settings *conf.Gmetad) (err error) {
	s.tracker, err = timeline.Open(settings.StateDir, s.healthOptions(settings))
	if err == nil {
		s.reporters, s.closers = append(s.reporters, s.tracker), append(s.closers, closeFunc(s.closeHealth))
		control.Handle(&s.commands, "retire", s.retire)
		control.Handle(&s.commands, "acknowledge", s.acknowledge)
	}
	return err
}

type closeFunc func() error

func (f closeFunc) Close() error { return f() }

// closeHealth never fails a stop: with write_rrds off, a site may have no writable directory at all.
func (s *Server) closeHealth() error {
	if err := s.tracker.Close(); err != nil {
		s.log.Error("the health history that was held in memory is lost; check state_dir", "error", err)
	}
	return nil
}

func (s *Server) healthOptions(settings *conf.Gmetad) timeline.Options {
	return timeline.Options{
		Logger: s.log, RetentionDays: int(settings.Health.Retention / (24 * time.Hour)),
		Observed: s.observeAlerts,
	}
}

func (s *Server) watchHealth() {
	for s.ctx.Err() == nil {
		select {
		case <-s.ctx.Done():
			return
		case <-s.aggregator.Changed():
			time.Sleep(gatherFor)
		case <-time.After(judgeAtLeastEvery):
		}
		select {
		case <-s.aggregator.Changed(): // The snapshot below has it.
		default:
		}
		began := time.Now()
		s.tracker.Observe(s.aggregator.Grid(), began.Unix())
		if report := s.tracker.Current(); len(report.Raft)+len(report.Partitions) > 0 {
			s.parents.tell()
		}
		s.recordOwn(time.Now(), s.Status)
		select {
		case <-s.ctx.Done():
		case <-time.After(min(judgeAtMostEvery+10*time.Since(began), time.Second)):
		}
	}
}
