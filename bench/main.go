//go:build linux

// Command bench runs Ganglion beside its peers on the same generated work, and
// prints each figure with its ratios and targets. It needs root, as it runs in
// network and mount namespaces of its own, and `make peers`.
//
// docs/contributing/benchmarks.md has the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/testbed"
)

// scratchVariable is set for the copy of this program inside the namespaces.
const scratchVariable = "GANGLION_BENCH_SCRATCH"

var (
	quick     = flag.Bool("quick", false, "run small and short, to try a scenario; the figures then mean nothing")
	workDir   = flag.String("dir", "/var/tmp", "work in this `folder`, which must be on the disk to be measured")
	seriesDir = flag.String("series", os.Getenv("GANGLION_SERIES"), "a `folder` of real series for the scenario \"disk\"; also GANGLION_SERIES")
)

// sized returns the first number, or the second with -quick.
func sized(full, small int) int {
	if *quick {
		return small
	}
	return full
}

func main() {
	flag.Usage = usage
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err == nil && os.Getenv(scratchVariable) == "" {
		err = isolate()
	} else if err == nil && !runAll(chosen) {
		os.Exit(1)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: go run ./bench [OPTION]... [SCENARIO]...\n\nWith no names, all run but those marked *.\n\n")
	for _, s := range slices.CompactFunc(scenarios(), func(x, y scenario) bool { return x.name == y.name }) {
		if s.optional {
			s.name += " *"
		}
		fmt.Fprintf(os.Stderr, "  %-14s %s\n", s.name, s.title)
	}
	fmt.Fprintln(os.Stderr)
	flag.PrintDefaults()
}

func choose(names []string) ([]scenario, error) {
	all := scenarios()
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s scenario) bool { return s.name == name }) {
			return nil, fmt.Errorf("there is no scenario %q; -h lists them", name)
		}
	}
	return slices.DeleteFunc(all, func(s scenario) bool {
		return !slices.Contains(names, s.name) && (len(names) > 0 || s.optional)
	}), nil
}

// isolate runs this program again in new namespaces, and removes its files.
func isolate() error {
	if os.Getuid() != 0 {
		return fmt.Errorf("namespaces and loop devices need root; run it with sudo, and GANGLION_PEERS=%s", testbed.PeerPath(""))
	}
	var fs unix.Statfs_t
	if unix.Statfs(*workDir, &fs) == nil && fs.Type == unix.TMPFS_MAGIC {
		return fmt.Errorf("%s is in memory; name a folder on a disk with -dir", *workDir)
	}
	scratch, err := os.MkdirTemp(*workDir, "bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	inner := exec.Command("/proc/self/exe", os.Args[1:]...)
	inner.Env = append(os.Environ(), scratchVariable+"="+scratch)
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS, Setpgid: true}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if err := inner.Start(); err != nil {
		return err
	}
	go func() {
		<-interrupted
		_ = syscall.Kill(-inner.Process.Pid, syscall.SIGKILL)
	}()
	return inner.Wait()
}
