package gmetad

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"reflect"
	"strconv"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/netserve"
)

// service is something that gmetad answers on a socket.
type service struct {
	directive string
	address   string // "" turns it off
	// optional means that the address is only a default, which another gmetad may hold.
	optional bool
	// detail is whatever else makes it start afresh when changed.
	detail any
	open   func(address string) (net.Listener, error)
	// prepare does what may fail, and returns what answers until its context ends.
	prepare func() (serveFunc, error)
}

type serveFunc func(context.Context, net.Listener)

// listening is a service in operation.
type listening struct {
	service
	stop func()
}

func listenTCP(address string) (net.Listener, error) { return net.Listen("tcp", address) }

func (s *Server) services(settings *conf.Gmetad) []service {
	xmlPort := func(directive string, port int, serve serveFunc) service {
		limited := func(ctx context.Context, listener net.Listener) {
			serve(ctx, netserve.Limit(listener, settings.MaxConnections))
		}
		return service{
			directive: directive, address: net.JoinHostPort(settings.BindAddress, strconv.Itoa(port)),
			open: listenTCP, prepare: func() (serveFunc, error) { return limited, nil },
		}
	}
	return []service{
		xmlPort("xml_port", settings.XMLPort, s.ports.ServeDumps),
		xmlPort("interactive_port", settings.InteractivePort, s.ports.ServeQueries),
		s.linkService(settings),
		s.frontendService(settings.HTTP),
		s.rrdcachedService(settings),
	}
}

// change is a service that is ready to replace the one in operation.
type change struct {
	service
	serve    serveFunc
	listener net.Listener // nil if the one in operation still holds the port
}

// listen brings the services in line with the settings, all of them or none.
func (s *Server) listen(settings *conf.Gmetad) error {
	var changes []change
	for _, wanted := range s.services(settings) {
		current := s.listening[wanted.directive]
		if current != nil && current.address == wanted.address && reflect.DeepEqual(current.detail, wanted.detail) {
			continue
		}
		ready, err := s.prepare(wanted, current)
		if err != nil {
			for _, abandoned := range changes {
				if abandoned.listener != nil {
					_ = abandoned.listener.Close()
				}
			}
			return fmt.Errorf("%s: %w", wanted.directive, err)
		}
		changes = append(changes, ready)
	}
	for _, ready := range changes {
		s.replace(ready)
	}
	return nil
}

func (s *Server) prepare(wanted service, current *listening) (ready change, err error) {
	if ready.service = wanted; wanted.address == "" {
		return ready, nil
	}
	if ready.serve, err = wanted.prepare(); err != nil || current != nil && current.address == wanted.address {
		return ready, err
	}
	ready.listener, err = wanted.open(wanted.address)
	switch {
	case err == nil:
	case wanted.optional:
		s.warnNotListening(wanted, err)
		ready.address, err = "", nil
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w; gmetad gives up root first, so choose a port above 1023, or a path that its user may write", err)
	case current != nil:
		err = errors.Join(err, errors.New("if gmetad itself holds that port, restart it"))
	default:
		err = fmt.Errorf("%w; stop what holds the port, or choose another", err)
	}
	return ready, err
}

func (s *Server) replace(ready change) {
	if current := s.listening[ready.directive]; current != nil {
		current.stop()
		delete(s.listening, ready.directive)
	}
	if ready.address == "" {
		return
	}
	if ready.listener == nil {
		var err error
		if ready.listener, err = ready.open(ready.address); err != nil {
			s.warnNotListening(ready.service, err)
			return
		}
	}
	ctx, cancel := context.WithCancel(s.ctx)
	stopped := make(chan struct{})
	s.running.Go(func() {
		defer close(stopped)
		ready.serve(ctx, ready.listener)
	})
	s.listening[ready.directive] = &listening{ready.service, func() { cancel(); <-stopped }}
}

func (s *Server) warnNotListening(wanted service, err error) {
	s.log.Warn("carrying on without a socket; set its directive to a free address", "directive", wanted.directive, "error", err)
}
