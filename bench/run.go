//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// run is one piece of work. It is as much of a testing.TB as package testbed uses.
type run struct {
	testing.TB
	*section
	name     string
	failed   atomic.Bool
	cleanups []func()
}

// attempt does the work and cleans up after it, and says whether it succeeded.
func attempt(name string, results *section, work step) bool {
	r := &run{name: name, section: results}
	apart(func() { work(r) })
	for _, cleanup := range slices.Backward(r.cleanups) {
		apart(cleanup)
	}
	return !r.Failed()
}

// apart calls f in a goroutine, which Fatal may end.
func apart(f func()) {
	var done sync.WaitGroup
	done.Go(f)
	done.Wait()
}

// part does some of the work, with cleanups of its own.
func (r *run) part(name string, work step) {
	if !attempt(r.name+"/"+name, r.section, work) {
		r.failed.Store(true)
	}
}

func (r *run) Helper()                         {}
func (r *run) Failed() bool                    { return r.failed.Load() }
func (r *run) Cleanup(f func())                { r.cleanups = append(r.cleanups, f) }
func (r *run) Logf(format string, args ...any) { log.Printf(r.name+": "+format, args...) }
func (r *run) Fatal(args ...any)               { r.Fatalf("%s", fmt.Sprint(args...)) }

func (r *run) Error(args ...any) {
	r.Logf("FAILED: %s", fmt.Sprint(args...))
	r.failed.Store(true)
}

func (r *run) Fatalf(format string, args ...any) {
	r.Error(fmt.Sprintf(format, args...))
	runtime.Goexit()
}

// Skipf fails, since a figure without its peer says little.
func (r *run) Skipf(format string, args ...any) { r.Fatalf(format, args...) }

func (r *run) TempDir() string {
	dir, err := os.MkdirTemp(os.Getenv(scratchVariable), "")
	r.check(err)
	r.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (r *run) check(err error) {
	if err != nil {
		r.Fatal(err)
	}
}
