//go:build unix

package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"log/syslog"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The second process knows itself by this variable, and finds the pipe to the
// first at this descriptor.
const (
	detachedVariable  = "GANGLION_DETACHED"
	starterDescriptor = 3
)

// RestrictUmask is Options.Umask for a command that writes what a daemon would.
func RestrictUmask(mask fs.FileMode) {
	const othersWrite = 0o002
	if inherited := unix.Umask(0o777); mask == 0 {
		mask = fs.FileMode(inherited)
	}
	unix.Umask(int(mask | othersWrite))
}

func isAlive(pid int) bool { return !errors.Is(unix.Kill(pid, 0), unix.ESRCH) }

// detach returns only in the second process, or with an error. Go cannot fork.
func (d *Daemon) detach() error {
	if os.Getenv(detachedVariable) == "" {
		status, err := startDetached()
		if err != nil {
			return err
		}
		os.Exit(status)
	}
	unix.CloseOnExec(starterDescriptor)
	d.starter = os.NewFile(starterDescriptor, "starter")
	d.output.syslog = (&systemLog{tag: d.options.Name}).write
	return os.Unsetenv(detachedVariable)
}

// startDetached runs the program again, and waits until it is ready or has ended.
func startDetached() (status int, err error) {
	program, err := os.Executable()
	if err != nil {
		return 0, err
	}
	news, starter, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), detachedVariable+"=1"),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: []*os.File{starter},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := errors.Join(child.Start(), starter.Close()); err != nil {
		return 0, err
	}
	if n, _ := news.Read(make([]byte, 1)); n == 1 {
		return 0, nil
	}
	_ = child.Wait()
	if status := child.ProcessState.ExitCode(); status > 0 {
		return status, nil
	}
	return 0, fmt.Errorf("the daemon ended before it was ready (%s)", child.ProcessState)
}

// releaseStarter lets go of the terminal, then lets the first process exit.
func (d *Daemon) releaseStarter() {
	if d.starter == nil {
		return
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err == nil {
		descriptor := int(null.Fd())
		err = errors.Join(unix.Dup2(descriptor, 0), unix.Dup2(descriptor, 1), unix.Dup2(descriptor, 2), null.Close())
	}
	if err != nil {
		d.Log.Warn("cannot let go of the terminal", "error", err)
	}
	_, _ = d.starter.Write([]byte{0})
	_ = d.starter.Close()
}

// systemLog connects when it first can, as syslog may start after the daemon.
type systemLog struct {
	tag    string
	mu     sync.Mutex
	writer *syslog.Writer
}

func (s *systemLog) write(level slog.Level, line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writer == nil {
		var err error
		if s.writer, err = syslog.New(syslog.LOG_DAEMON, s.tag); err != nil {
			return
		}
	}
	switch {
	case level >= slog.LevelError:
		_ = s.writer.Err(line)
	case level >= slog.LevelWarn:
		_ = s.writer.Warning(line)
	case level >= slog.LevelInfo:
		_ = s.writer.Info(line)
	default:
		_ = s.writer.Debug(line)
	}
}
