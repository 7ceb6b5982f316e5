package gmetad

import (
	"path/filepath"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/history"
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

// closeHistory never fails a stop: with write_rrds off, a site may have no writable directory at all.
func (s *Server) closeHistory() error {
	if err := s.history.Close(); err != nil {
		s.log.Error("the history that was held in memory is lost; check state_dir", "error", err)
	}
	return nil
}
