package gmetad

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/rrdcached"
)

// rrdcachedService lets "rrdtool --daemon" see samples that are not yet in the files.
func (s *Server) rrdcachedService(settings *conf.Gmetad) service {
	wanted := service{
		directive: "rrdcached_socket",
		optional:  settings.RRDCachedSocket == filepath.Join(settings.StateDir, "rrdcached.sock"),
		open:      listenUnix,
		prepare: func() (serveFunc, error) {
			return func(ctx context.Context, listener net.Listener) {
				rrdcached.Serve(ctx, listener, s.rrds.Store, s.rrds.CatchUp, s.log)
			}, nil
		},
	}
	if s.rrds != nil {
		wanted.address = settings.RRDCachedSocket
	}
	return wanted
}

// listenUnix admits gmetad's user and group. It replaces a socket that a killed
// process left, but no live socket and no other file.
func listenUnix(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path)
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o660); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
