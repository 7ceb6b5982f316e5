// Command gmetad polls gmonds, keeps their history and serves the frontend.
package main

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/daemon"
	"github.com/ganglion/ganglion/internal/gmetad"
)

type options struct {
	path       string
	debugLevel int
	pidFile    string
	foreground bool
	check      bool
	showRules  bool
}

// tasks are listed in the order of the help.
func tasks() []task {
	return []task{
		retireTask(),
		acknowledgeTask(),
		importTask(),
		joinTokenTask(),
		listTokensTask(),
		revokeTokenTask(),
		forgetTask(),
		renameTask(),
		moveTask(),
		pruneTask(),
		backupTask(),
		restoreTask(),
		silenceTask(),
		silencesTask(),
		unsilenceTask(),
		notifyTestTask(),
	}
}

func main() {
	chosen := options{path: conf.GmetadPath}
	c := command(&chosen)
	if code, done := c.Parse(os.Args[1:], os.Stdout, os.Stderr); done {
		os.Exit(code)
	}
	job, err := chooseTask(c, tasks())
	switch {
	case err != nil:
	case job != nil:
		err = job.start(c, chosen.path)
	case chosen.showRules:
		_, err = os.Stdout.WriteString(rule.BuiltInText)
	case chosen.check:
		os.Exit(daemon.Check(chosen.path, loadWithRules, os.Stdout, os.Stderr))
	default:
		err = run(chosen)
	}
	if err != nil {
		os.Exit(daemon.Fail("gmetad", err))
	}
}

func command(chosen *options) *cli.Command {
	c := &cli.Command{
		Name:    "gmetad",
		Summary: "poll gmonds, keep their history and serve the frontend",
		Description: "gmetad polls each data_source in its configuration, keeps the history, writes RRD files, " +
			"answers queries on ports 8651 and 8652, and serves dashboards at http://127.0.0.1:8640/.\n\n" +
			"SIGHUP reloads the configuration. SIGTERM writes out what is pending and exits.\n\n" +
			"The options from --retire on are commands to the gmetad that runs on the same configuration. Give them as its user or as root.",
		Options: []cli.Option{
			{Long: "conf", Short: "c", To: &chosen.path, Arg: "FILE", Help: "read the configuration from FILE"},
			{Long: "debug", Short: "d", To: &chosen.debugLevel, Arg: "LEVEL", Help: "above 0, stay in the foreground; above 1, log more"},
			{Long: "pid-file", Short: "p", To: &chosen.pidFile, Arg: "FILE", Help: "write the process id to FILE"},
			{Long: "foreground", Short: "f", To: &chosen.foreground, Added: true, Help: "stay in the foreground and log to stderr"},
			{Long: "check", To: &chosen.check, Added: true, Help: "check the configuration and exit, opening nothing"},
			{Long: "built-in-rules", To: &chosen.showRules, Added: true, Help: "print the built-in alert rules and exit"},
		},
		Examples: []cli.Example{
			{Purpose: "Check a configuration", Line: "gmetad --check -c /etc/ganglia/gmetad.conf"},
			{Purpose: "Run in the foreground", Line: "gmetad -f -c /etc/ganglia/gmetad.conf"},
		},
	}
	addTasks(c, tasks())
	c.Strict = func() bool { return slices.ContainsFunc(tasks(), func(t task) bool { return c.Given(t.Long) }) }
	return c
}

func run(chosen options) (err error) {
	settings, warnings, err := conf.LoadGmetad(chosen.path)
	if err != nil {
		return err
	}
	debugLevel := max(chosen.debugLevel, settings.DebugLevel)
	process, err := daemon.Start(daemon.Options{
		Name: "gmetad", Background: !chosen.foreground && debugLevel == 0,
		DebugLevel: debugLevel, PIDFile: chosen.pidFile, Umask: settings.Umask,
	})
	if err != nil {
		return err
	}
	defer process.Close()
	process.Warn(warnings)
	if settings.Setuid {
		if err := process.DropPrivileges(settings.User); err != nil {
			return err
		}
	}

	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), gmetad.HeapLimit()))
	stopAnswering := gmetad.AnswerProbes(settings.HTTP)
	server, err := gmetad.Open(settings, process.Log, process)
	if stopAnswering(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	server.PaceCollector()
	if err := server.Start(); err != nil {
		return err
	}
	process.Wait(func() error {
		settings, warnings, err := conf.LoadGmetad(chosen.path)
		if err == nil {
			err = server.Reload(settings)
		}
		if err == nil {
			process.Warn(warnings)
			process.SetDebugLevel(max(chosen.debugLevel, settings.DebugLevel))
		}
		return err
	})
	return nil
}
