package testbed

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

// Attempt lets a program that is not a test use this package. It does the work,
// cleans up after it, and says whether it succeeded. Temporary directories are
// made in scratch.
func Attempt(name, scratch string, work func(testing.TB)) bool {
	a := &attempt{name: name, scratch: scratch}
	Apart(func() { work(a) })
	for _, cleanup := range slices.Backward(a.cleanups) {
		Apart(cleanup)
	}
	return !a.Failed()
}

// Apart calls f in a goroutine, so that Fatal ends f and not the caller.
func Apart(f func()) {
	var done sync.WaitGroup
	done.Go(f)
	done.Wait()
}

// attempt is as much of a testing.TB as this package uses.
type attempt struct {
	testing.TB
	name, scratch string
	failed        atomic.Bool
	mu            sync.Mutex
	cleanups      []func()
}

func (a *attempt) Helper()                         {}
func (a *attempt) Name() string                    { return a.name }
func (a *attempt) Fail()                           { a.failed.Store(true) }
func (a *attempt) Failed() bool                    { return a.failed.Load() }
func (a *attempt) Logf(format string, args ...any) { log.Printf(a.name+": "+format, args...) }
func (a *attempt) Fatal(args ...any)               { a.Fatalf("%s", fmt.Sprint(args...)) }
func (a *attempt) Error(args ...any)               { a.Errorf("%s", fmt.Sprint(args...)) }

func (a *attempt) Cleanup(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cleanups = append(a.cleanups, f)
}

func (a *attempt) Errorf(format string, args ...any) {
	a.Logf("FAILED: "+format, args...)
	a.Fail()
}

func (a *attempt) Fatalf(format string, args ...any) {
	a.Errorf(format, args...)
	runtime.Goexit()
}

// Skipf fails, since a figure without its peer says little.
func (a *attempt) Skipf(format string, args ...any) { a.Fatalf(format, args...) }

func (a *attempt) TempDir() string {
	dir, err := os.MkdirTemp(a.scratch, "")
	if err != nil {
		a.Fatal(err)
	}
	a.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
