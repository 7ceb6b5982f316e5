//go:build unix

package daemon

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// DropPrivileges makes every thread of a process started as root become a user,
// with that user's groups and no way back. Any other process stays as it is.
// The user may be given by number.
func (d *Daemon) DropPrivileges(name string) error {
	if os.Geteuid() != 0 {
		d.Log.Debug("not started as root, so the user stays the same")
	}
	return BecomeUser(name)
}

// BecomeUser is DropPrivileges for a command that only tries what a daemon would do.
func BecomeUser(name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	uid, groups, err := lookupUser(name)
	if err != nil || uid == 0 {
		return err
	}
	// The user goes last: it takes with it the right to change the rest.
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(groups[0]), syscall.Setuid(uid)); err != nil {
		return fmt.Errorf("cannot become user %s: %w; start as that user, or turn setuid off", name, err)
	}
	if syscall.Setuid(0) == nil {
		return fmt.Errorf("could still become root after changing to user %s; start as that user instead", name)
	}
	return nil
}

// Owner returns the numbers under which a user's files are made.
func Owner(name string) (uid, gid int, err error) {
	uid, groups, err := lookupUser(name)
	if err != nil {
		return 0, 0, err
	}
	return uid, groups[0], nil
}

// lookupUser returns a user's number and groups, the primary one first.
func lookupUser(name string) (uid int, groups []int, err error) {
	account, err := user.Lookup(name)
	if number, notNumber := strconv.ParseUint(name, 10, 31); err != nil && notNumber == nil {
		if account, err = user.LookupId(name); err != nil {
			return int(number), []int{int(number)}, nil //nolint:nilerr // A number needs no account.
		}
	}
	if err != nil {
		return 0, nil, fmt.Errorf("%w; create the user, or name another in the configuration", err)
	}
	// Without a readable group file there is only the primary group.
	others, _ := account.GroupIds()
	var numbers []int
	for _, text := range append([]string{account.Uid, account.Gid}, others...) {
		number, err := strconv.Atoi(text)
		if err != nil {
			return 0, nil, fmt.Errorf("user %s: %w", name, err)
		}
		if len(numbers) < 2 || number != numbers[1] {
			numbers = append(numbers, number)
		}
	}
	return numbers[0], numbers[1:], nil
}
