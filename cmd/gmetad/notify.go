package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ganglion/ganglion/internal/alert/notify"
	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/daemon"
	"github.com/ganglion/ganglion/internal/gmetad"
)

func notifyTestTask() task {
	return task{
		Option:  cli.Option{Long: "notify-test", Help: "send a test to every receiver of alerts, and say which took it"},
		example: cli.Example{Purpose: "Make sure that alerts would reach you", Line: "gmetad --notify-test"},
		run:     testReceivers,
	}
}

func testReceivers(ctx context.Context, in invocation) error {
	if len(in.settings.Receivers) == 0 {
		return errors.New("nobody is told of alerts; add a line such as: notify_mail ops@example.org")
	}
	// Root could read a secret that the daemon cannot.
	if in.settings.Setuid {
		if err := daemon.BecomeUser(in.settings.User); err != nil {
			return err
		}
	}
	trials, failed := notify.Try(ctx, gmetad.NotifySettings(in.settings), os.Stderr), 0
	for _, trial := range trials {
		if trial.Err != nil {
			failed++
			fmt.Printf("FAILED  %s: %v\n", trial.Receiver, trial.Err)
		} else {
			fmt.Printf("ok      %s\n", trial.Receiver)
		}
	}
	if failed > 0 {
		return fmt.Errorf("the test did not reach %d of %d receivers", failed, len(trials))
	}
	return nil
}
