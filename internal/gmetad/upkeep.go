package gmetad

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/upkeep"
)

func (s *Server) openUpkeep(settings *conf.Gmetad) {
	options := upkeep.Options{
		StateDir: settings.StateDir, FoldHostCase: !settings.CaseSensitiveHostnames, OtherDirs: s.otherDirs,
		History: s.history, Unlink: s.unlink, SettleRRDs: func(context.Context) error { return nil },
		Aggregator: s.aggregator, Tracker: s.tracker, Inventory: s.inventory, Log: s.log,
		CarrySilences: s.carrySilences, SettleAlerts: s.alerts.PublishAfter,
	}
	// With write_rrds off, the tree may be another program's.
	if s.rrds != nil {
		options.Tree, options.SettleRRDs = s.tree, s.rrds.Settle
	}
	s.upkeep = upkeep.Open(s.ctx, options, &s.commands)
	s.reporters = append(s.reporters, s.upkeep)
}

func (s *Server) unlink(matches func(cluster, host string) bool) {
	if s.hub != nil {
		s.hub.Forget(matches)
	}
}

func (s *Server) otherDirs() (rrds, web string) {
	settings := s.settings.Load()
	if s.tree != nil {
		rrds = settings.RRDRootDir
	}
	return rrds, settings.HTTP.ConfDir
}

// carrySilences keeps a host that is renamed during its maintenance from paging anyone.
func (s *Server) carrySilences(rename health.Rename) (err error) {
	now := time.Now().Unix()
	windows := s.alerts.Maintenance(now, math.MaxInt64)
	for _, window := range windows {
		covered := func(other alert.Window) bool {
			return other.Covers(rename.To.Cluster, rename.To.Host) && other.Start <= max(window.Start, now) && other.End >= window.End
		}
		// A window of a whole cluster stays with the cluster.
		if window.Hosts != nil && window.Covers(rename.From.Cluster, rename.From.Host) && !slices.ContainsFunc(windows, covered) {
			carried := alert.Silence{Cluster: rename.To.Cluster, Hosts: rename.To.Host, Start: window.Start, End: window.End, Why: window.Why, By: "gmetad"}
			_, failure := s.alerts.Silence(carried, func(string) bool { return true }, now)
			err = errors.Join(err, failure)
		}
	}
	return err
}
