package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/upkeep"
	"github.com/ganglion/ganglion/web/param"
)

var (
	toOption  = cli.Option{Long: "to", Arg: "NAME", Help: "the new name, or the new cluster"}
	yesOption = cli.Option{Long: "yes", Help: "delete without asking, even at a terminal"}
)

func hostJob(in invocation) upkeep.HostJob {
	return upkeep.HostJob{
		Cluster: in.text("cluster"), Hosts: in.text(in.name), To: in.text("to"),
		DeleteHistory: in.given("delete-history"), DryRun: in.given("dry-run"),
	}
}

func sendHostJob(ctx context.Context, in invocation) error { return in.send(ctx, hostJob(in)) }

func forgetTask() task {
	return task{
		Option:  cli.Option{Long: "forget", Arg: "HOSTLIST", Help: "stop expecting and showing hosts that are gone, such as n[01-16]"},
		needs:   []cli.Option{clusterOption},
		takes:   []cli.Option{{Long: "delete-history", Help: "delete their history too"}, dryRunOption, yesOption},
		example: cli.Example{Purpose: "Forget a rack that was taken out", Line: "gmetad --forget 'n[01-16]' --cluster prod"},
		run: func(ctx context.Context, in invocation) error {
			trial := hostJob(in)
			if trial.DryRun = true; trial.DeleteHistory {
				if err := confirm(ctx, in, trial); err != nil {
					return err
				}
			}
			return sendHostJob(ctx, in)
		},
	}
}

func renameTask() task {
	return task{
		Option: cli.Option{Long: "rename", Arg: "HOST", Help: "give a host's history to the name that it now reports under"},
		needs:  []cli.Option{toOption, clusterOption}, takes: []cli.Option{dryRunOption}, run: sendHostJob,
	}
}

func moveTask() task {
	return task{
		Option: cli.Option{Long: "move", Arg: "HOSTLIST", Help: "give hosts' history to the cluster that they now report in"},
		needs:  []cli.Option{toOption, clusterOption}, takes: []cli.Option{dryRunOption}, run: sendHostJob,
	}
}

func pruneTask() task {
	return task{
		Option:  cli.Option{Long: "prune", Arg: "TIME", Help: "delete the series that have had no sample for TIME, such as 90d"},
		takes:   []cli.Option{clusterOption, dryRunOption, yesOption},
		example: cli.Example{Purpose: "See what has been idle for 90 days", Line: "gmetad --prune 90d --dry-run"},
		run: func(ctx context.Context, in invocation) error {
			text := strings.TrimSpace(in.text("prune"))
			idle, ok := param.ParseRange(text)
			// A bare number, or an m that was meant for months, would delete far too much.
			if unit := strings.ToLower(strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })); !ok || unit == "" || unit == "m" {
				return fmt.Errorf("%q is not a clear length of time; write one such as 90d, 6months or 30min", text)
			}
			job := upkeep.PruneJob{Idle: idle, Cluster: in.text("cluster"), DryRun: true}
			if err := confirm(ctx, in, job); err != nil {
				return err
			}
			job.DryRun = in.given("dry-run")
			return in.send(ctx, job)
		},
	}
}

// confirm shows someone at a terminal a dry run, and asks whether to go on.
func confirm(ctx context.Context, in invocation, trial any) error {
	if in.given("dry-run") || in.given("yes") || !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	if err := in.send(ctx, trial); err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, "Delete it for good? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		if line == "y" || line == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was deleted")
}
