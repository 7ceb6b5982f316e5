package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/daemon"
	"github.com/ganglion/ganglion/internal/gmetad"
)

func importTask() task {
	return task{
		Option:  cli.Option{Long: "import-rrds", Help: "copy the RRD files' rows into history, whether gmetad runs or not; no file is changed"},
		example: cli.Example{Purpose: "Bring an old tree of RRD files into history", Line: "gmetad --import-rrds"},
		run: func(ctx context.Context, in invocation) error {
			if err := in.send(ctx, struct{}{}); !errors.Is(err, control.ErrNotRunning) {
				return err
			}
			// What it writes must be as the daemon would have left it.
			daemon.RestrictUmask(in.settings.Umask)
			if in.settings.Setuid {
				if err := daemon.BecomeUser(in.settings.User); err != nil {
					return err
				}
			}
			log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
			return gmetad.ImportRRDs(ctx, in.settings, log, terminal{})
		},
	}
}

type terminal struct{}

func (terminal) Say(format string, args ...any)      { fmt.Printf(format+"\n", args...) }
func (terminal) Progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
