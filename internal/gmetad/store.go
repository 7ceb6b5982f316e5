package gmetad

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/rrdcached"
	"github.com/ganglion/ganglion/internal/rrdtree"
	"github.com/ganglion/ganglion/rrdstore"
)

func (s *Server) openStore(settings *conf.Gmetad) error {
	if !settings.WriteRRDs {
		if store, err := rrdstore.Open(settings.RRDRootDir, rrdstore.Options{ReadOnly: true}); err == nil {
			s.oldTree, s.closers = &rrdtree.Tree{Store: store, LowercaseHosts: !settings.CaseSensitiveHostnames}, append(s.closers, store)
		}
		return nil
	}
	// Making it here could hide that the disk with the history is not mounted.
	if _, err := os.Stat(settings.RRDRootDir); err != nil {
		return fmt.Errorf("rrd_rootdir: %w; create it, and let gmetad's user write to it", err)
	}
	// Unlike a full or read-only disk, this does not pass, and every sample would be lost.
	if errors.Is(unix.Access(settings.RRDRootDir, unix.R_OK|unix.W_OK|unix.X_OK), unix.EACCES) {
		return fmt.Errorf("rrd_rootdir: user %d may not write to %s; set setuid_username to the tree's owner, or chown the tree", os.Getuid(), settings.RRDRootDir)
	}
	options := rrdstore.Options{
		StateDir: settings.StateDir, Log: s.log, MaxDelay: settings.RRDMaxDelay, MinFreeBytes: settings.RRDMinFreeBytes,
		MaxPendingBytes: min(512<<20, availableMemory()/8),
	}
	if settings.RRDCachedAddress != "" {
		client := rrdcached.NewClient(settings.RRDCachedAddress)
		options.Forwarder, s.closers = client, append(s.closers, client)
	}
	store, err := rrdstore.Open(settings.RRDRootDir, options)
	if err != nil {
		return err
	}
	s.tree = &rrdtree.Tree{Store: store, LowercaseHosts: !settings.CaseSensitiveHostnames}
	s.reporters, s.closers = append(s.reporters, storeReporter{store}), append(s.closers, store)
	return nil
}

// storeReporter converts the store's reports, as a public library cannot use model.
type storeReporter struct{ store *rrdstore.Store }

func (r storeReporter) Stats() (stats []model.Stat) {
	for _, stat := range r.store.Stats() {
		stats = append(stats, model.Stat(stat))
	}
	return stats
}

func (r storeReporter) Troubles() (troubles []model.Trouble) {
	for _, trouble := range r.store.Troubles() {
		troubles = append(troubles, model.Trouble(trouble))
	}
	return troubles
}
