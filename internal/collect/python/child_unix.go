//go:build unix

package python

import (
	"os/exec"
	"syscall"
)

// isolate gives the child a process group, so that what it starts can be ended
// with it, and so that Ctrl-C reaches only gmond.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killStragglers(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
