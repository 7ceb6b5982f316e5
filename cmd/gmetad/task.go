package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/control"
)

// A task is something that gmetad does in place of serving, usually by asking the gmetad
// that is running. Its options need no To: one with an Arg takes text, and any other is a switch.
type task struct {
	cli.Option              // chooses the task
	needs      []cli.Option // must be given with it
	takes      []cli.Option // may be
	example    cli.Example
	run        func(ctx context.Context, in invocation) error
}

// Options that several tasks share. Help puts "with --task, " before each.
var (
	clusterOption = cli.Option{Long: "cluster", Arg: "NAME", Help: "the cluster"}
	dryRunOption  = cli.Option{Long: "dry-run", Help: "say what would be done, and change nothing"}
)

func (t task) qualifiers() []cli.Option { return slices.Concat(t.needs, t.takes) }

func named(long string) func(cli.Option) bool {
	return func(o cli.Option) bool { return o.Long == long }
}

// invocation is the command line and the configuration of a task.
type invocation struct {
	command  *cli.Command
	name     string
	settings *conf.Gmetad
}

// text returns an option's value, which is empty only if the option was left out.
func (in invocation) text(long string) string {
	return *in.command.Options[slices.IndexFunc(in.command.Options, named(long))].To.(*string)
}

func (in invocation) given(long string) bool { return in.command.Given(long) }

// send has the running gmetad do the command of the task's name, and prints its answer.
func (in invocation) send(ctx context.Context, args any) error {
	return control.Send(ctx, in.settings.StateDir, in.name, args, os.Stdout, os.Stderr)
}

// addTasks gives a command the tasks' options, each once, and their examples.
func addTasks(c *cli.Command, tasks []task) {
	add := func(option cli.Option) {
		if option.Added, option.To = true, new(bool); option.Arg != "" {
			option.To = new(string)
		}
		c.Options = append(c.Options, option)
	}
	for _, t := range tasks {
		add(t.Option)
		if t.example.Line != "" {
			c.Examples = append(c.Examples, t.example)
		}
	}
	for _, t := range tasks {
		for _, option := range t.qualifiers() {
			if !slices.ContainsFunc(c.Options, named(option.Long)) {
				option.Help = "with " + takers(tasks, option.Long) + ", " + option.Help
				add(option)
			}
		}
	}
}

// takers lists the tasks that an option goes with.
func takers(tasks []task, long string) string {
	var names []string
	for _, t := range tasks {
		if slices.ContainsFunc(t.qualifiers(), named(long)) {
			names = append(names, "--"+t.Long)
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return strings.Join(names, "")
}

// chooseTask returns the task that a parsed command line asks for, or nil if there is none.
func chooseTask(c *cli.Command, tasks []task) (*task, error) {
	var chosen *task
	for i, t := range tasks {
		if !c.Given(t.Long) {
			continue
		}
		if chosen != nil {
			return nil, fmt.Errorf("--%s and --%s are two commands; give one at a time", chosen.Long, t.Long)
		}
		chosen = &tasks[i]
	}
	for _, option := range c.Options {
		if !c.Given(option.Long) || option.Long == "conf" {
			continue
		}
		switch text, isText := option.To.(*string); {
		case chosen == nil:
			if with := takers(tasks, option.Long); with != "" {
				return nil, fmt.Errorf("--%s goes with %s", option.Long, with)
			}
		case option.Long != chosen.Long && !slices.ContainsFunc(chosen.qualifiers(), named(option.Long)):
			return nil, fmt.Errorf("--%s does not go with --%s; write %s", option.Long, chosen.Long, chosen.usage())
		case isText && strings.TrimSpace(*text) == "":
			// An unset shell variable must not widen a command to everything.
			return nil, fmt.Errorf("--%s is empty; write %s", option.Long, chosen.usage())
		}
	}
	if chosen != nil {
		for _, option := range chosen.needs {
			if !c.Given(option.Long) {
				return nil, fmt.Errorf("--%s needs --%s; write %s", chosen.Long, option.Long, chosen.usage())
			}
		}
	}
	return chosen, nil
}

func (t task) usage() string {
	write := func(o cli.Option) string { return strings.TrimSuffix("--"+o.Long+"="+o.Arg, "=") }
	words := []string{write(t.Option)}
	for _, option := range t.needs {
		words = append(words, write(option))
	}
	for _, option := range t.takes {
		words = append(words, "["+write(option)+"]")
	}
	return strings.Join(words, " ")
}

func (t task) start(c *cli.Command, path string) error {
	settings, _, err := conf.LoadGmetad(path)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return t.run(ctx, invocation{c, t.Long, settings})
}
