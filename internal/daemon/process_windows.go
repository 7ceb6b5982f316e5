package daemon

import (
	"io/fs"
	"os"
)

// Windows has no umask, no background and no setuid: a service manager chooses
// the account and collects stderr.

// RestrictUmask does nothing, as Windows has no umask.
func RestrictUmask(fs.FileMode) {}

func (d *Daemon) detach() error { return nil }

func (d *Daemon) releaseStarter() {}

// DropPrivileges only warns on Windows.
func (d *Daemon) DropPrivileges(string) error {
	d.Log.Warn("setuid is not supported on Windows; run the program under the account it should have")
	return nil
}

func isAlive(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Release() == nil
}

// BecomeUser does nothing on Windows.
func BecomeUser(string) error { return nil }
