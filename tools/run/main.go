// Command run starts the gmond and gmetad in bin/ on loopback, to watch this
// machine. Their settings and history stay in one directory.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ganglion/ganglion/tools/internal/loopback"
)

const welcome = `
Ganglion is watching this machine. Open

    http://127.0.0.1:%d/?cs=-5m

In another terminal, add a metric of your own:

    bin/gmetric -c %s -n coffee -v 3 -t uint8 -u cups

Ctrl-C stops it. The history is kept in %s.

`

func main() {
	dir := flag.String("dir", ".run", "the `directory` for settings and history")
	flag.Parse()
	if err := run(*dir); err != nil {
		fmt.Fprintln(os.Stderr, "run:", err)
		os.Exit(1)
	}
}

func run(dir string) error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	chosen := ports{loopback.Port(8649), loopback.Port(8651), loopback.Port(8652), loopback.Port(8640)}
	if err := writeSettings(dir, chosen); err != nil {
		return err
	}
	daemons, ctx := errgroup.WithContext(interrupted)
	for _, daemon := range []struct {
		name string
		port int
	}{{"gmond", chosen.gmond}, {"gmetad", chosen.frontend}} {
		daemons.Go(func() error { return supervise(ctx, daemon.name, filepath.Join(dir, daemon.name+".conf")) })
		awaitPort(ctx, daemon.port)
	}
	if ctx.Err() == nil {
		fmt.Printf(welcome, chosen.frontend, filepath.Join(dir, "gmond.conf"), filepath.Join(dir, "rrds"))
	}
	return daemons.Wait()
}

// supervise runs a daemon until ctx ends, and then lets it finish its writing.
func supervise(ctx context.Context, name, settings string) error {
	cmd := exec.CommandContext(ctx, filepath.Join("bin", name), "-f", "-c", settings)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s stopped: %w", name, err)
	}
	return nil
}

func awaitPort(ctx context.Context, port int) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = conn.Close()
			return
		}
	}
}
