//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

// run is one piece of work.
type run struct {
	testing.TB
	*section
	// awaitTurn returns when a scenario whose company is afterLoading has the machine to itself.
	awaitTurn func()
}

// runAll prints the report, and says whether every scenario ran to its end.
func runAll(chosen []scenario) bool {
	if !attempt("setup", run{}, func(r *run) { testbed.Run(r, testbed.Tool(r, "ip", "link", "set", "lo", "up")) }) {
		return false
	}
	results := newReport(chosen)
	var failed atomic.Bool
	var all, busy sync.WaitGroup // busy counts those that must end, or have loaded, before turns begin
	var turns []func()
	for _, s := range chosen {
		turn, ended, settle := make(chan struct{}), make(chan struct{}), func() {}
		if s.company != throughout {
			busy.Add(1)
			settle = sync.OnceFunc(busy.Done)
		}
		if s.company >= afterLoading {
			turns = append(turns, func() { close(turn); <-ended })
		}
		awaitTurn := func() { settle(); <-turn }
		all.Go(func() {
			defer close(ended)
			defer settle()
			if s.company == alone {
				awaitTurn()
			}
			log.Println(s.name, "started")
			defer log.Println(s.name, "ended")
			if !attempt(s.name, run{section: results.section(s.name), awaitTurn: awaitTurn}, s.run) {
				failed.Store(true)
			}
		})
	}
	busy.Wait()
	for _, take := range turns {
		take()
	}
	all.Wait()
	if results.print(os.Stdout); *quick {
		fmt.Println("\nThis was a quick run, whose figures mean nothing.")
	}
	return !failed.Load()
}

// attempt does the work and cleans up after it, and says whether it succeeded.
func attempt(name string, r run, work step) bool {
	return testbed.Attempt(name, os.Getenv(scratchVariable), func(t testing.TB) {
		r.TB = t
		work(&r)
	})
}

// part does some of the work, with cleanups of its own.
func (r *run) part(name string, work step) {
	if !attempt(r.Name()+"/"+name, *r, work) {
		r.Fail()
	}
}

func (r *run) check(err error) {
	if err != nil {
		r.Fatal(err)
	}
}
