//go:build unix

// Package procgroup lets gmond end a child together with all that it has started.
package procgroup

import (
	"os/exec"
	"syscall"
)

// Isolate gives the child a process group, which also keeps Ctrl-C from it.
func Isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// Kill ends what is left of a started child's group.
func Kill(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// Shell returns the arguments that run a command line as cron would.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }
