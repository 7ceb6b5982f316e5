package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// writePIDFile refuses a file that names a live process, which may be a stock
// daemon. The file is created afresh so that root never writes through a link.
func writePIDFile(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode()&^fs.ModeSymlink&fs.ModeType != 0 {
		return fmt.Errorf("the pid file %s is not a regular file; name another", path)
	}
	old, _ := os.ReadFile(path)
	if pid, _ := strconv.Atoi(strings.TrimSpace(string(old))); pid > 0 && pid != os.Getpid() && isAlive(pid) {
		return fmt.Errorf("already running as process %d; stop it, or remove %s if that is another program", pid, path)
	}
	flags := os.O_CREATE | os.O_EXCL
	if err := os.Remove(path); errors.Is(err, fs.ErrPermission) {
		flags = os.O_TRUNC // a file made for this user in a directory of root's
	}
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o644)
	if err == nil {
		_, err = fmt.Fprintln(file, os.Getpid())
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write the pid file: %w", err)
	}
	return nil
}
