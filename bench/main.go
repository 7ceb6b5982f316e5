//go:build linux

// Command bench runs Ganglion beside its peers on the same generated work, and
// prints each figure with its ratios and targets. It needs root, as it runs in
// network and mount namespaces of its own, and `make peers`.
//
// Nothing here speeds up time or changes a default, apart from the archives of
// the large trees. docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/ganglion/ganglion/internal/testbed"
)

// scratchVariable is set for the copy of this program inside the namespaces.
const scratchVariable = "GANGLION_BENCH_SCRATCH"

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
	fmt.Fprint(os.Stderr, "Usage: go run ./bench [SCENARIO]...\n\nWith no names, all run but those marked *.\n\n")
	for _, s := range slices.CompactFunc(scenarios(), func(x, y scenario) bool { return x.name == y.name }) {
		if s.optional {
			s.name += " *"
		}
		fmt.Fprintf(os.Stderr, "  %-14s %s\n", s.name, s.title)
	}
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
	scratch, err := os.MkdirTemp("", "bench-")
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

// runAll prints the report, and says whether every scenario ran to its end.
func runAll(chosen []scenario) bool {
	results := newReport(chosen)
	if !attempt("setup", nil, func(r *run) { testbed.Run(r, testbed.Tool(r, "ip", "link", "set", "lo", "up")) }) {
		return false
	}
	var failed atomic.Bool
	perform := func(s scenario) {
		log.Println(s.name, "started")
		defer log.Println(s.name, "ended")
		if !attempt(s.name, results.section(s.name), s.run) {
			failed.Store(true)
		}
	}
	var running [alone]sync.WaitGroup
	for _, s := range chosen {
		if s.company != alone {
			running[s.company].Go(func() { perform(s) })
		}
	}
	running[atFirst].Wait()
	for _, s := range chosen {
		if s.company == alone {
			perform(s)
		}
	}
	running[throughout].Wait()
	results.print(os.Stdout)
	return !failed.Load()
}
