package rrdcached

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/netserve"
	"github.com/ganglion/ganglion/rrdstore"
)

const (
	maxClients    = 256
	clientTimeout = 5 * time.Minute
)

type server struct {
	store    *rrdstore.Store
	catchUp  func()
	flushAll chan struct{}
}

// Serve answers readers until ctx ends, and closes the listener. Before each request it calls
// catchUp, which returns once the store has all that other readers have been shown.
func Serve(ctx context.Context, listener net.Listener, store *rrdstore.Store, catchUp func(), log *slog.Logger) {
	s := &server{store: store, catchUp: catchUp, flushAll: make(chan struct{}, 1)}
	var flusher sync.WaitGroup
	defer flusher.Wait()
	defer close(s.flushAll)
	flusher.Go(func() {
		for range s.flushAll {
			if err := store.FlushAll(ctx); err != nil && ctx.Err() == nil {
				log.Warn("FLUSHALL could not write every file", "error", err)
			}
		}
	})
	netserve.Serve(ctx, netserve.Limit(listener, maxClients), func(conn net.Conn) {
		s.converse(netserve.Impatient(conn, clientTimeout))
	})
}

func (s *server) converse(conn net.Conn) {
	requests, out := bufio.NewScanner(conn), bufio.NewWriter(conn)
	requests.Buffer(nil, maxLine)
	for requests.Scan() {
		fields := splitFields(requests.Text())
		if len(fields) == 0 {
			continue
		}
		command := strings.ToUpper(fields[0])
		if command == "QUIT" {
			return
		}
		s.catchUp()
		if err := s.answer(out, command, fields[1:]); err != nil {
			fmt.Fprintf(out, "-1 %v\n", err)
		}
		if out.Flush() != nil {
			return
		}
	}
	if errors.Is(requests.Err(), bufio.ErrTooLong) {
		fmt.Fprintf(conn, "-1 A request must be under %d bytes.\n", maxLine)
	}
}

// answer writes a reply, or nothing if it returns an error.
func (s *server) answer(out *bufio.Writer, command string, args []string) error {
	var onFile func(out *bufio.Writer, path string, args []string) error
	switch command {
	case "PING":
		return reply(out, "PONG")
	case "HELP":
		return reply(out, "Commands follow", "FLUSH <file>", "FLUSHALL", "FETCH <file> <function> [<start> [<end> [<source>...]]]",
			"INFO <file>", "FIRST <file> <archive>", "LAST <file>", "STATS", "PING", "HELP", "QUIT")
	case "STATS":
		return s.stats(out)
	case "FLUSHALL":
		select {
		case s.flushAll <- struct{}{}:
		default: // one is waiting to begin, and will do
		}
		return reply(out, "Started flush.")
	case "FLUSH":
		onFile = s.flush
	case "FETCH":
		onFile = s.fetch
	case "INFO":
		onFile = s.info
	case "FIRST":
		onFile = s.first
	case "LAST":
		onFile = s.last
	default:
		return fmt.Errorf("%s is not supported: this socket only reads and flushes; try HELP", command)
	}
	if len(args) == 0 {
		return fmt.Errorf("%s needs a file name", command)
	}
	path, err := s.relative(args[0])
	if err != nil {
		return err
	}
	return onFile(out, path, args[1:])
}

// relative returns the path of an RRD file from the root.
func (s *server) relative(name string) (string, error) {
	for _, root := range []string{s.store.Root(), s.store.RealRoot()} {
		path := filepath.Clean(name)
		if filepath.IsAbs(path) {
			path, _ = filepath.Rel(root, path)
		}
		if filepath.IsLocal(path) && strings.HasSuffix(path, ".rrd") {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not an .rrd file under %s", name, s.store.Root())
}

// reply leaves write errors to the Flush that follows.
func reply(out *bufio.Writer, message string, lines ...string) error {
	fmt.Fprintf(out, "%d %s\n", len(lines), message)
	for _, line := range lines {
		fmt.Fprintln(out, line)
	}
	return nil
}
