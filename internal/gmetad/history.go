package gmetad

import (
	"path/filepath"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/outbound"
)

// openHistory comes before all that follows its log, which is therefore closed first.
func (s *Server) openHistory(settings *conf.Gmetad) (err error) {
	options := history.Options{
		RawDays: settings.HistoryRawDays, Days: settings.HistoryDays, FoldHostCase: !settings.CaseSensitiveHostnames,
		MaxHeadBytes: min(256<<20, availableMemory()/24), Log: s.log,
	}
	if settings.HistoryDays == 0 {
		options.Days = history.KeepNone
	}
	if s.history, err = history.Open(filepath.Join(settings.StateDir, "history"), options); err == nil {
		s.reporters, s.closers = append(s.reporters, s.history), append(s.closers, closeFunc(s.closeHistory))
		control.Handle(&s.commands, "pack", s.pack)
	}
	return err
}

// poll first lets the second of the last run's last poll pass. Polls are timed in whole
// seconds, and a remote store refuses another value for a time that it has.
func (s *Server) poll() {
	view := s.history.View()
	next := time.Unix(view.Newest()/1000+1, 0)
	view.Close()
	outbound.Pause(s.ctx, min(time.Until(next), time.Second))
	s.aggregator.Run(s.ctx)
}

// returnWithin is how long after a start slow sources and linked hosts are waited for.
const returnWithin = time.Minute

// awaitHosts returns work that ends the series of the hosts and clusters that went while gmetad was stopped.
func (s *Server) awaitHosts() func() {
	// The grid's sums and the series of rules and health keep their own time.
	endAbsent := s.history.AwaitHosts(func(cluster, host string) bool {
		return cluster != "" && (!row.IsOwn(host) || host == row.Own(export.SummaryGroup) || host == row.Own(export.NamesakeGroup))
	})
	return func() {
		for began := time.Now(); (s.hub != nil || !s.aggregator.Asked()) && time.Since(began) < returnWithin; {
			if !outbound.Pause(s.ctx, 250*time.Millisecond) {
				return
			}
		}
		if s.ctx.Err() == nil {
			endAbsent()
		}
	}
}

// closeHistory never fails a stop: with write_rrds off, a site may have no writable directory at all.
func (s *Server) closeHistory() error {
	if err := s.history.Close(); err != nil {
		s.log.Error("the history that was held in memory is lost; check state_dir", "error", err)
	}
	return nil
}
