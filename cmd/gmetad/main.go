// Command gmetad polls gmonds, keeps their history and serves the frontend.
package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/daemon"
	"github.com/ganglion/ganglion/internal/gmetad"
	"github.com/ganglion/ganglion/internal/health"
)

type options struct {
	path        string
	debugLevel  int
	pidFile     string
	foreground  bool
	check       bool
	retirement  health.Retirement
	acknowledge bool
}

func main() {
	chosen := options{path: conf.GmetadPath}
	c := command(&chosen)
	if code, done := c.Parse(os.Args[1:], os.Stdout, os.Stderr); done {
		os.Exit(code)
	}
	if chosen.check {
		os.Exit(daemon.Check(chosen.path, conf.LoadGmetad, os.Stdout, os.Stderr))
	}
	var err error
	switch {
	case chosen.acknowledge:
		err = acknowledge(chosen.path, chosen.retirement)
	case c.Given("retire") || c.Given("cluster") || c.Given("instance"):
		err = retire(chosen.path, chosen.retirement)
	default:
		err = run(chosen)
	}
	if err != nil {
		os.Exit(daemon.Fail("gmetad", err))
	}
}

func command(chosen *options) *cli.Command {
	return &cli.Command{
		Name:    "gmetad",
		Summary: "poll gmonds, keep their history and serve the frontend",
		Description: "gmetad polls each data_source in its configuration, keeps the history in RRD files, " +
			"answers queries on ports 8651 and 8652, and serves dashboards at http://127.0.0.1:8640/.\n\n" +
			"SIGHUP reloads the configuration. SIGTERM writes out what is pending and exits.",
		Options: []cli.Option{
			{Long: "conf", Short: "c", To: &chosen.path, Arg: "FILE", Help: "read the configuration from FILE"},
			{Long: "debug", Short: "d", To: &chosen.debugLevel, Arg: "LEVEL", Help: "above 0, stay in the foreground; above 1, log more"},
			{Long: "pid-file", Short: "p", To: &chosen.pidFile, Arg: "FILE", Help: "write the process id to FILE"},
			{Long: "foreground", Short: "f", To: &chosen.foreground, Added: true, Help: "stay in the foreground and log to stderr"},
			{Long: "check", To: &chosen.check, Added: true, Help: "check the configuration and exit, opening nothing"},
			{Long: "retire", To: &chosen.retirement.Host, Arg: "HOST", Added: true, Help: "tell the running gmetad not to miss HOST any more, and exit; '*' is every member of the instance"},
			{Long: "acknowledge", To: &chosen.acknowledge, Added: true, Help: "tell the running gmetad that a possible loss of data has been seen to, and exit"},
			{Long: "cluster", To: &chosen.retirement.Cluster, Arg: "NAME", Added: true, Help: "with --retire or --acknowledge, the cluster"},
			{Long: "instance", To: &chosen.retirement.Instance, Arg: "NAME", Added: true, Help: "with --retire or --acknowledge, the grid system"},
		},
		Examples: []cli.Example{
			{Purpose: "Check a configuration", Line: "gmetad --check -c /etc/ganglia/gmetad.conf"},
			{Purpose: "Run in the foreground", Line: "gmetad -f -c /etc/ganglia/gmetad.conf"},
			{Purpose: "Stop missing an etcd member that is gone for good", Line: "gmetad --retire=n3 --cluster=prod --instance=etcd"},
		},
	}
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

	// Most of the heap lasts for good, so Go's default of doubling it would be idle memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), gmetad.HeapLimit()))
	stopAnswering := gmetad.AnswerProbes(settings.HTTP)
	server, err := gmetad.Open(settings, process.Log, process)
	if stopAnswering(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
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
