//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/ganglion/ganglion/internal/testbed"
)

// scratchVariable is set for the copy of this program inside the namespaces.
const scratchVariable = "GANGLION_LAB_SCRATCH"

// mostMachines is how many names /etc/hosts has: the members, the client and the collector.
const mostMachines = 11

// isolate runs this program again as the first process of new PID, mount and
// network namespaces. However that process ends, the kernel then ends all that it
// started and removes its networks.
func isolate() error {
	if os.Getuid() != 0 {
		return fmt.Errorf("namespaces need root; run it with sudo, and GANGLION_PEERS=%s", testbed.PeerPath(""))
	}
	scratch, err := os.MkdirTemp("", "lab-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	inner := exec.CommandContext(interrupted, "/proc/self/exe", os.Args[1:]...)
	inner.Env = append(os.Environ(), scratchVariable+"="+scratch)
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		Setpgid: true, Pdeathsig: syscall.SIGKILL,
	}
	// Pdeathsig follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = inner.Run()
	if interrupted.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// furnishNamespaces gives the isolated lab its own /proc, names of networks and /etc/hosts.
func furnishNamespaces(scratch string) error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s is for the lab's own use; unset it", scratchVariable)
	}
	var hosts strings.Builder
	hosts.WriteString("127.0.0.1 localhost\n")
	for number := 1; number <= mostMachines; number++ {
		fmt.Fprintf(&hosts, "192.0.2.%d %s\n", number, machineName(number))
	}
	path := filepath.Join(scratch, "hosts")
	return errors.Join(
		os.Chmod(scratch, 0o755),
		os.WriteFile(path, []byte(hosts.String()), 0o644),
		syscall.Mount(path, "/etc/hosts", "", syscall.MS_BIND, ""),
		syscall.Mount("proc", "/proc", "proc", 0, ""),
		os.MkdirAll("/run/netns", 0o755),
		syscall.Mount("tmpfs", "/run/netns", "tmpfs", 0, ""))
}
