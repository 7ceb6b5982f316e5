package gmetad

import (
	"path/filepath"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/inventory"
	"github.com/ganglion/ganglion/internal/model"
)

func (s *Server) openInventory(settings *conf.Gmetad) {
	// A host that an operator has retired is history, though gmond may still list it.
	polled := func() *model.Grid { return s.tracker.Amend(s.wholeGrid()) }
	options := inventory.Options{Grid: polled, History: currentHistory{s}, FoldHostCase: !settings.CaseSensitiveHostnames, Log: s.log}
	options.MaxBytes = min(inventory.DefaultMaxBytes, availableMemory()/16)
	// A gmetad that keeps no history may have no directory to write to.
	if settings.HistoryDays > 0 || settings.WriteRRDs || settings.Remote.QueryURL != "" {
		options.Path = filepath.Join(settings.StateDir, "inventory.json")
	}
	s.inventory = inventory.Open(options)
	s.reporters, s.closers = append(s.reporters, s.inventory), append(s.closers, s.inventory)
}

// frontendGrid adds what only history and the health log know.
func (s *Server) frontendGrid() *model.Grid {
	return s.inventory.Extend(s.tracker.Amend(s.wholeGrid()))
}
