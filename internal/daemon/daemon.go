// Package daemon is the life of gmond and gmetad as processes: going into the
// background, the pid file, privileges, the log, signals and systemd.
//
//	d, err := daemon.Start(options) // after the configuration has been read
//	if err != nil { return daemon.Fail("gmond", err) }
//	defer d.Close()
//	... d.DropPrivileges(user), open sockets, run until d.Context() ends ...
//	d.Wait(reload)
//
// Until Wait, the program still has its terminal: an error printed to stderr and
// a non-zero exit reach whoever started it, also when it runs in the background.
// The working directory never changes, so relative paths survive a reload.
package daemon

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/model"
)

// Options say how to run.
type Options struct {
	Name       string
	Background bool // detach and log to syslog; otherwise log to stderr
	DebugLevel int  // above 1, debug messages are logged
	PIDFile    string
	// Umask replaces the inherited one unless it is 0. Either way, nothing that
	// the process creates can be written by others.
	Umask fs.FileMode
}

// Daemon is a started process.
type Daemon struct {
	// Log lets through a few messages with the same text a minute, and says how
	// many it held back.
	Log *slog.Logger

	options  Options
	ctx      context.Context
	release  context.CancelFunc
	hangups  chan os.Signal
	starter  *os.File // a pipe to the process that waits for this one, if any
	output   *output
	limiter  *limiter
	level    slog.LevelVar
	reloads  atomic.Uint64
	failures atomic.Uint64
	trouble  atomic.Pointer[model.Trouble]
}

// Start makes this process a daemon. With Background it starts the program again
// with the same arguments, and returns only in that second process: the first
// exits with 0 when the second reaches Wait, and with its status if it ends sooner.
func Start(options Options) (*Daemon, error) {
	d := &Daemon{options: options, hangups: make(chan os.Signal, 1), output: &output{name: options.Name, stderr: os.Stderr}}
	RestrictUmask(options.Umask)
	if options.Background {
		if err := d.detach(); err != nil {
			return nil, fmt.Errorf("cannot go into the background: %w", err)
		}
	}
	d.SetDebugLevel(options.DebugLevel)
	d.limiter = newLimiter(d.output.write)
	d.Log = slog.New(newHandler(&d.level, d.limiter))

	// Whoever reads the pid file may signal at once, so the handlers come first.
	signal.Notify(d.hangups, syscall.SIGHUP)
	// A closed stderr must not end the daemon. Ignore would be inherited by children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	d.ctx, d.release = signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	if options.PIDFile != "" {
		if err := writePIDFile(options.PIDFile); err != nil {
			d.release()
			return nil, err
		}
	}
	return d, nil
}

// Fail prints why a program cannot start, and returns its exit status.
func Fail(name string, err error) int {
	fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	return 1
}

// Context ends on SIGTERM or SIGINT.
func (d *Daemon) Context() context.Context { return d.ctx }

// SetDebugLevel changes how much is logged.
func (d *Daemon) SetDebugLevel(level int) {
	if level > 1 {
		d.level.Set(slog.LevelDebug)
	} else {
		d.level.Set(slog.LevelInfo)
	}
}

// Warn logs the warnings about a configuration.
func (d *Daemon) Warn(warnings []conf.Warning) {
	for _, warning := range warnings {
		d.Log.Warn(warning.Pos.String() + ": " + warning.Text)
	}
}

// Wait announces that the daemon is ready, then calls reload for each SIGHUP
// until the context ends. A reload that fails must have changed nothing.
func (d *Daemon) Wait(reload func() error) {
	d.releaseStarter()
	d.notify(systemd.SdNotifyReady)
	for {
		select {
		case <-d.ctx.Done():
			d.notify(systemd.SdNotifyStopping)
			return
		case <-d.hangups:
			d.notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
			d.noteReload(reload())
			d.notify(systemd.SdNotifyReady)
		}
	}
}

func (d *Daemon) noteReload(err error) {
	if err == nil {
		d.reloads.Add(1)
		d.trouble.Store(nil)
		d.Log.Info("reloaded the configuration")
		return
	}
	d.failures.Add(1)
	d.trouble.Store(&model.Trouble{
		Part:    "configuration",
		Message: fmt.Sprintf("The last reload failed, so the earlier settings still apply: %v.", err),
		Since:   time.Now().Unix(),
	})
	d.Log.Error("cannot reload; the earlier settings still apply", "error", err)
}

func (d *Daemon) notify(state string) {
	if _, err := systemd.SdNotify(false, state); err != nil {
		d.Log.Warn("cannot notify systemd", "error", err)
	}
}

// Close reports the log messages still held back, and removes the pid file if
// the dropped privileges allow.
func (d *Daemon) Close() {
	d.limiter.flush()
	if d.options.PIDFile != "" {
		_ = os.Remove(d.options.PIDFile)
	}
	signal.Stop(d.hangups)
	d.release()
}

// Stats counts reloads and held-back log messages.
func (d *Daemon) Stats() []model.Stat {
	return []model.Stat{
		{Name: "reloads", Help: "Reloads of the configuration that took effect", Counter: true, Value: float64(d.reloads.Load())},
		{Name: "reloads_failed", Help: "Reloads of the configuration that were refused", Counter: true, Value: float64(d.failures.Load())},
		{Name: "log_suppressed", Help: "Repeated log messages held back", Counter: true, Value: float64(d.limiter.suppressed.Load())},
	}
}

// Troubles reports a failed reload, until one succeeds.
func (d *Daemon) Troubles() []model.Trouble {
	if trouble := d.trouble.Load(); trouble != nil {
		return []model.Trouble{*trouble}
	}
	return nil
}
