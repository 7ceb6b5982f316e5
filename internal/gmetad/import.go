package gmetad

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/rrdtree"
)

// Console is where a command tells the operator what it is doing.
type Console interface {
	Say(format string, args ...any)
	Progress(format string, args ...any)
}

// ImportRRDs does `gmetad --import-rrds` while no gmetad runs.
func ImportRRDs(ctx context.Context, settings *conf.Gmetad, log *slog.Logger, console Console) (err error) {
	s := &Server{log: log}
	s.settings.Store(settings)
	if s.tree, err = readOnlyTree(settings); err != nil {
		return fmt.Errorf("rrd_rootdir: %w", err)
	}
	defer s.tree.Store.Close()
	if err := s.openHistory(settings); err != nil {
		return err
	}
	return errors.Join(s.importRRDs(ctx, console), s.history.Close())
}

func (s *Server) importRRDs(ctx context.Context, console Console) error {
	const progressEvery, daySeconds, mostListed = 2 * time.Second, 24 * 60 * 60, 10
	settings := s.settings.Load()
	switch {
	case settings.HistoryDays == 0:
		return errors.New("history_days is 0, so there is no history to import into; raise it first")
	case s.tree == nil:
		return fmt.Errorf("rrd_rootdir %s could not be opened when gmetad started; mend that, and restart it", settings.RRDRootDir)
	}
	// One that was just interrupted is still saving what it has read.
	if !s.importing.TryLock() {
		console.Progress("Waiting for an earlier import to end")
		s.importing.Lock()
	}
	defer s.importing.Unlock()
	console.Progress("Looking through %s", settings.RRDRootDir)
	began, told := time.Now(), time.Now()
	result, err := rrdtree.Import{
		Tree: s.tree, History: s.history, Since: began.Unix() - int64(settings.HistoryDays)*daySeconds, Until: began.Unix(),
		Progress: func(done float64) {
			if time.Since(told) >= progressEvery {
				told = time.Now()
				console.Progress("%.1f%% done after %v", 100*done, told.Sub(began).Round(time.Second))
			}
		},
	}.Run(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("%w; %d rows were imported, and the same command carries on from there", err, result.Rows)
	}
	console.Say("Imported %d rows that history lacked, from %d files.", result.Rows, result.Files)
	paths := slices.Sorted(maps.Keys(result.Unreadable))
	for _, path := range paths[:min(len(paths), mostListed)] {
		console.Progress("%v", result.Unreadable[path])
	}
	if len(paths) > 0 {
		return fmt.Errorf("%d files or directories could not be read; mend them, and import again", len(paths))
	}
	return nil
}
