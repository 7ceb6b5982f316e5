package control

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// SocketName is the socket's name in state_dir.
const SocketName = "control.sock"

// maxSocketPath is what every system's sockaddr_un can hold.
const maxSocketPath = 100

// withAddress gives use a path to the socket that is short enough to be an address.
func withAddress(stateDir string, use func(address string) error) error {
	path := filepath.Join(stateDir, SocketName)
	if len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := os.Open(stateDir)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	short := fmt.Sprintf("/proc/self/fd/%d", dir.Fd())
	if _, err := os.Stat(short); err != nil {
		return fmt.Errorf("%s is too long a path for a socket on this system; choose a shorter state_dir", path)
	}
	return use(filepath.Join(short, SocketName))
}

func dial(stateDir string) (conn net.Conn, err error) {
	err = withAddress(stateDir, func(address string) (err error) {
		conn, err = net.Dial("unix", address)
		return err
	})
	return conn, err
}

// Listen opens the socket, in place of one that an earlier run left. The caller must
// hold the state directory's lock.
func Listen(stateDir string) (net.Listener, error) {
	path := filepath.Join(stateDir, SocketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// net.Listen would take connections before the mode is set, and gmetad's umask may be 0.
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer func() { _ = file.Close() }()
	err = withAddress(stateDir, func(address string) error { return syscall.Bind(fd, &syscall.SockaddrUnix{Name: address}) })
	if err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err == nil {
		err = syscall.Listen(fd, syscall.SOMAXCONN)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return net.FileListener(file)
}
