// Command demo runs gmetad on a simulated site. It first plays the past day
// through the real scanner, store and health rules, and then goes on live.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/gmetad"
	"github.com/ganglion/ganglion/internal/netserve"
	"github.com/ganglion/ganglion/internal/simulate"
	"github.com/ganglion/ganglion/tools/internal/loopback"
)

// Short archives keep the demo to about 100 MB: two hours at 15 s, a day at two
// minutes, and a week by the hour.
const settingsText = `
gridname "Demo"
setuid off
rrd_rootdir '%s'
RRAs "RRA:AVERAGE:0.5:1:520" "RRA:AVERAGE:0.5:8:740" "RRA:AVERAGE:0.5:240:170"
bind_address 127.0.0.1
xml_port %d
interactive_port %d
http_listen %s
http_banner "Simulated data: these hosts and incidents are made up."
`

func main() {
	listen := flag.String("listen", "127.0.0.1:8641", "the frontend's `address`")
	nodes := flag.Int("nodes", 160, "hosts in the compute cluster")
	past := flag.Duration("history", 24*time.Hour, "how much history to make")
	more := flag.String("conf", "", "more `lines` for gmetad.conf")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, *listen, *nodes, *past, *more); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		defer os.Exit(1)
	}
}

func run(ctx context.Context, listen string, nodes int, past time.Duration, more string) (err error) {
	dir, err := os.MkdirTemp("", "ganglion-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	now := time.Now()
	site := simulate.New(now, nodes)
	sources, err := serveSources(ctx, site)
	if err != nil {
		return err
	}
	text := fmt.Sprintf(settingsText, dir, loopback.Port(0), loopback.Port(0), listen) + sources + more
	settings, _, err := conf.ParseGmetad("demo", []byte(text))
	if err != nil {
		return err
	}
	if err := writeSavedFiles(settings.HTTP.ConfDir, site); err != nil {
		return err
	}

	// The simulated failures would otherwise fill the terminal with warnings.
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	server, err := gmetad.Open(settings, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	fmt.Println("Making the history of a simulated site ...")
	if err := replay(ctx, server, site, now.Add(-past).Unix()); err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	fmt.Printf("Ready after %.0f s. Open http://%s%s/ and press Ctrl-C when done.\n", time.Since(now).Seconds(), listen, settings.HTTP.Prefix)
	<-ctx.Done()
	return nil
}

// serveSources stands in for the gmonds on loopback, and returns their data_source lines.
func serveSources(ctx context.Context, site *simulate.Site) (string, error) {
	var lines strings.Builder
	for _, source := range site.Sources {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&lines, "data_source %q %s\n", source.Name, listener.Addr())
		if !source.Reachable(time.Now().Unix()) {
			_ = listener.Close()
			continue
		}
		go netserve.Serve(ctx, listener, func(client net.Conn) { _ = source.WriteXML(client, time.Now().Unix()) })
	}
	return lines.String(), nil
}
