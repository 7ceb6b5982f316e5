// Gmond measures its machine, hears the others in its cluster, and serves their state as XML.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent"
	"github.com/ganglion/ganglion/internal/daemon"
)

// startup is about how long it takes to open the channels and read every module once.
const startup = 2 * time.Second

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	o := newOptions()
	if code, done := o.Parse(args, os.Stdout, os.Stderr); done {
		return code
	}
	switch {
	case o.Given("convert"):
		return daemon.Fail(o.Name, errors.New("converting a Ganglia 2.5 file is not supported; use stock gmond -r, or start from gmond -t"))
	case o.printDefault:
		fmt.Print(conf.DefaultGmond)
		return 0
	case o.check:
		return daemon.Check(o.path, loadWithModules, os.Stdout, os.Stderr)
	}
	settings, warnings, err := o.load()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	if o.discover {
		return discover(settings, os.Stdout, os.Stderr)
	}
	if err := o.serve(settings, warnings); err != nil {
		return daemon.Fail(o.Name, err)
	}
	return 0
}

// load reads the configuration and applies the options that override it.
func (o *options) load() (*conf.Gmond, []conf.Warning, error) {
	settings, warnings, err := conf.LoadGmond(o.path)
	if errors.Is(err, fs.ErrNotExist) && !o.Given("conf") {
		fmt.Fprintf(os.Stderr, "gmond: %s does not exist; using the settings that gmond -t prints\n", o.path)
		settings, warnings, err = conf.ParseGmond("built-in", []byte(conf.DefaultGmond))
	}
	if err != nil {
		return nil, warnings, err
	}
	if o.Given("location") {
		settings.Location = o.location
	}
	if o.Given("debug") {
		settings.DebugLevel = o.debugLevel
	}
	return settings, warnings, nil
}

func (o *options) serve(settings *conf.Gmond, warnings []conf.Warning) error {
	process := daemon.Options{Name: o.Name, DebugLevel: settings.DebugLevel}
	reporting := o.printMetrics || o.printBandwidth
	if !reporting {
		process.Background, process.PIDFile = settings.Daemonize && !o.foreground && settings.DebugLevel <= 0, o.pidFile
	}
	d, err := daemon.Start(process)
	if err != nil {
		return err
	}
	defer d.Close()
	d.Warn(warnings)
	if reporting {
		return o.report(settings, d)
	}
	if settings.Setuid {
		if err := d.DropPrivileges(settings.User); err != nil {
			return err
		}
	}
	stayLight()
	running, err := agent.Start(settings, d.Log, d.Stats)
	if err != nil {
		return err
	}
	defer running.Stop()
	d.Wait(func() error { return o.reload(running, d, settings) })
	return nil
}

func (o *options) reload(running *agent.Agent, d *daemon.Daemon, first *conf.Gmond) error {
	settings, warnings, err := o.load()
	if err != nil {
		return err
	}
	if err := running.Reload(settings); err != nil {
		return err
	}
	d.Warn(warnings)
	d.SetDebugLevel(settings.DebugLevel)
	if settings.Setuid != first.Setuid || settings.User != first.User || settings.Daemonize != first.Daemonize {
		d.Log.Warn("a change to setuid, user or daemonize takes effect only at a restart")
	}
	return nil
}

func (o *options) report(settings *conf.Gmond, d *daemon.Daemon) error {
	offers, err := agent.Inventory(settings, d.Log, d.Stats)
	if err != nil {
		return err
	}
	if !o.printMetrics {
		fmt.Printf("%f bytes/sec\n", agent.Bandwidth(settings, offers))
		return nil
	}
	for _, offer := range offers {
		fmt.Printf("%-15s\t%s (module %s)\n", offer.Name, offer.Description, offer.Module)
	}
	return nil
}

// stayLight tunes the runtime for a guest on someone else's machine, unless the
// environment already has.
func stayLight() {
	// A second thread would only be woken to look for work, until there is XML to serve.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	// Initializing, starting up and running each use other parts of the program, and no two need be resident together.
	daemon.UnmapProgram()
	time.AfterFunc(startup, func() {
		daemon.UnmapProgram()
		// The busy paths allocate nothing, so from now on collecting garbage early is cheap.
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(30)
		}
		debug.FreeOSMemory()
	})
}
