package gmetad

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/export/carbon"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/export/remotequery"
	"github.com/ganglion/ganglion/internal/export/remotewrite"
	"github.com/ganglion/ganglion/internal/export/scrape"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/privacy"
)

// The names under which the log keeps the outputs' places.
const (
	remoteWriteCursor = "remote-write"
	carbonCursor      = "carbon"
)

// exports are the outputs. One that a reload leaves on is kept, with the samples that wait for it.
type exports struct{ outputs atomic.Pointer[outputs] }

// outputs are nil when off.
type outputs struct {
	carbon  *carbon.Sender
	writer  *remotewrite.Writer
	history *remotequery.History
}

type output interface {
	Reporter
	io.Closer
}

func (e *exports) current() outputs { return *e.outputs.Load() }

func (o outputs) running() (all []output) {
	if o.carbon != nil {
		all = append(all, o.carbon)
	}
	if o.writer != nil {
		all = append(all, o.writer)
	}
	if o.history != nil {
		all = append(all, o.history)
	}
	return all
}

// closeExcept closes the outputs that are not among the kept ones.
func (o outputs) closeExcept(kept outputs) (err error) {
	for _, each := range o.running() {
		if !slices.Contains(kept.running(), each) {
			err = errors.Join(err, each.Close())
		}
	}
	return err
}

func (s *Server) openExports(settings *conf.Gmetad) error {
	s.exports.outputs.Store(&outputs{})
	s.reporters, s.closers = append(s.reporters, &s.exports), append(s.closers, &s.exports)
	return s.configureExports(settings, func(*conf.Gmetad) error { return nil })
}

// configureExports changes nothing unless both it and the other change succeed.
func (s *Server) configureExports(settings *conf.Gmetad, other func(*conf.Gmetad) error) error {
	writeClient, queryClient, err := remoteClients(settings.Remote)
	if err != nil {
		return err
	}
	if err := other(settings); err != nil {
		return err
	}
	running, next := s.exports.current(), outputs{}
	if writeClient != nil {
		wanted := remotewrite.Settings{Client: writeClient, MaxBytes: settings.Remote.WriteMaxBytes, GridName: asUTF8(settings.GridName)}
		if next.writer = running.writer; next.writer == nil {
			next.writer = remotewrite.Start(s.history.Follow(remoteWriteCursor, wanted.MaxBytes), s.history, filepath.Join(settings.StateDir, "remote-write"), wanted, s.log)
		} else {
			next.writer.Configure(wanted)
		}
	}
	if queryClient != nil {
		if next.history = running.history; next.history == nil {
			next.history = remotequery.Open(queryClient, remotequery.Options{Grid: s.aggregator.Grid, FoldHostCase: !settings.CaseSensitiveHostnames, Log: s.log})
		}
		next.history.SetClient(queryClient)
	}
	if settings.Carbon.Server != "" {
		if next.carbon = running.carbon; next.carbon == nil {
			next.carbon = carbon.Start(s.history.Follow(carbonCursor, carbon.MaxBacklog), carbonSettings(settings), s.log)
		} else {
			next.carbon.Configure(carbonSettings(settings))
		}
	}
	s.exports.outputs.Store(&next)
	if err := running.closeExcept(next); err != nil {
		s.log.Warn("an output that was turned off did not close cleanly", "error", err)
	}
	if next.writer == nil {
		s.history.Unfollow(remoteWriteCursor)
	}
	if next.carbon == nil {
		s.history.Unfollow(carbonCursor)
	}
	return nil
}

func remoteClients(r conf.Remote) (write, query *remote.Client, err error) {
	access := remote.Access{
		Username: r.Username, PasswordFile: r.PasswordFile, BearerTokenFile: r.BearerTokenFile, Tenant: r.Tenant,
		CAFile: r.CAFile, CertFile: r.CertFile, KeyFile: r.KeyFile,
	}
	if r.WriteURL != "" {
		write, err = remote.NewClient(r.WriteURL, access)
	}
	if r.QueryURL != "" && err == nil {
		query, err = remote.NewClient(r.QueryURL, access)
	}
	return write, query, err
}

func carbonSettings(settings *conf.Gmetad) carbon.Settings {
	c := settings.Carbon
	return carbon.Settings{
		Network: c.Protocol, Address: net.JoinHostPort(c.Server, strconv.Itoa(c.Port)), Timeout: c.Timeout,
		Prefix: c.Prefix, Path: c.Path,
	}
}

func (e *exports) Stats() (stats []model.Stat) {
	for _, each := range e.current().running() {
		stats = append(stats, each.Stats()...)
	}
	return stats
}

func (e *exports) Troubles() (troubles []model.Trouble) {
	for _, each := range e.current().running() {
		troubles = append(troubles, each.Troubles()...)
	}
	return troubles
}

func (e *exports) Close() error { return e.outputs.Swap(&outputs{}).closeExcept(outputs{}) }

func (s *Server) metricsPage(viewer *privacy.Viewer) http.Handler {
	return &scrape.Handler{
		Grid:         func() *model.Grid { return viewer.Filter(s.aggregator.Grid()) },
		Health:       func() health.Report { return privacy.Prune(viewer, s.tracker.Current()) },
		Status:       func() model.Status { return viewer.Status(s.Status()) },
		Memory:       s.memory,
		FoldHostCase: !s.settings.Load().CaseSensitiveHostnames,
	}
}

// wholeGrid adds the clusters of other gmetads that share the remote store. Only
// the frontend sees them, so no parent, scraper or alert counts them twice.
func (s *Server) wholeGrid() *model.Grid {
	if remote := s.exports.current().history; remote != nil {
		return remote.Grid()
	}
	return s.aggregator.Grid()
}

// withRemote puts a remote store beneath local history, except for the grid's total. The local
// one covers only what this gmetad polls, so it counts last, and not at all beside other shares.
func withRemote(local model.History, remote *remotequery.History) model.History {
	var beneath model.History = remote
	if !remote.HasShares() {
		beneath = history.Layered{Top: remote, Beneath: local}
	}
	return history.Layered{Top: withoutTotals{local}, Beneath: beneath}
}

type withoutTotals struct{ model.History }

func (w withoutTotals) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	return w.History.Fetch(ctx, series, window, func(i int, rows model.Rows) {
		if series[i].Cluster != "" {
			visit(i, rows)
		}
	})
}

// currentHistory lets a reload move history to or from a remote store.
type currentHistory struct{ *Server }

func (c currentHistory) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	return c.joinedHistory().Fetch(ctx, series, window, visit)
}

func (c currentHistory) Stored(ctx context.Context, cluster, host string) ([]string, error) {
	return c.joinedHistory().Stored(ctx, cluster, host)
}
