package gmetad

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/rrdcached"
	"github.com/ganglion/ganglion/internal/rrdtree"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// checkTree comes before anything makes the state directory, which is usually in the tree.
func (*Server) checkTree(settings *conf.Gmetad) error {
	if !settings.WriteRRDs {
		return nil
	}
	// Making it here could hide that the disk with the history is not mounted.
	if _, err := os.Stat(settings.RRDRootDir); err != nil {
		return fmt.Errorf("rrd_rootdir: %w; create it, and let gmetad's user write to it", err)
	}
	// Unlike a full or read-only disk, this does not pass, and no file would ever be written.
	if errors.Is(unix.Access(settings.RRDRootDir, unix.R_OK|unix.W_OK|unix.X_OK), unix.EACCES) {
		return fmt.Errorf("rrd_rootdir: user %d may not write to %s; set setuid_username to the tree's owner, or chown the tree", os.Getuid(), settings.RRDRootDir)
	}
	return nil
}

// openTree begins to keep the RRD files from history's log, or with write_rrds off, only reads any that there are.
func (s *Server) openTree(settings *conf.Gmetad) (err error) {
	control.Handle(&s.commands, "import-rrds", func(ctx context.Context, call *control.Call, _ struct{}) error {
		return s.importRRDs(ctx, call)
	})
	if !settings.WriteRRDs {
		rrdtree.Unfollow(s.history)
		if s.tree, err = readOnlyTree(settings); err == nil {
			s.closers = append(s.closers, s.tree.Store)
		}
		return nil
	}
	disk.NeverMake(settings.RRDRootDir)
	options := rrdtree.Options{
		Root: settings.RRDRootDir, LowercaseHosts: !settings.CaseSensitiveHostnames, History: s.history, LogOnly: settings.HistoryDays == 0,
		Store: rrdstore.Options{
			StateDir: settings.StateDir, Log: s.log, MaxDelay: settings.RRDMaxDelay, MinFreeBytes: settings.RRDMinFreeBytes,
			MaxPendingBytes: min(512<<20, availableMemory()/8),
		},
	}
	if settings.RRDCachedAddress != "" {
		client := rrdcached.NewClient(settings.RRDCachedAddress)
		options.Store.Forwarder, s.closers = client, append(s.closers, client)
	}
	if s.rrds, err = rrdtree.Follow(options, rrdSettings(settings)); err == nil {
		s.tree, s.reporters, s.closers = s.rrds.Tree, append(s.reporters, s.rrds), append(s.closers, s.rrds)
	}
	return err
}

func readOnlyTree(settings *conf.Gmetad) (*rrdtree.Tree, error) {
	store, err := rrdstore.Open(settings.RRDRootDir, rrdstore.Options{StateDir: settings.StateDir, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	return &rrdtree.Tree{Store: store, LowercaseHosts: !settings.CaseSensitiveHostnames}, nil
}

func rrdSettings(settings *conf.Gmetad) rrdtree.Settings {
	return rrdtree.Settings{
		Allowance: settings.RRDHostAllowance, Exporters: settings.RRDExporterSeries,
		Archives: func(step int64) (archives []rrd.Archive) {
			for _, archive := range settings.RRAs.ForStep(time.Duration(step) * time.Second) {
				function, _ := rrd.ParseFunction(archive.CF) // conf accepts no other names.
				archives = append(archives, rrd.Archive{Function: function, XFF: archive.XFF, Steps: int64(archive.Steps), Rows: int64(archive.Rows)})
			}
			return archives
		},
	}
}

func (s *Server) configureRRDs(settings *conf.Gmetad) {
	if s.rrds != nil {
		s.rrds.Configure(rrdSettings(settings))
	}
}

func (s *Server) doubtClock(doubt bool) {
	if s.rrds != nil {
		s.rrds.Store.DoubtClock(doubt)
	}
}
