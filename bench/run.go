//go:build linux

package main

import (
	"os"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

// run is one piece of work.
type run struct {
	testing.TB
	*section
	name string
}

// attempt does the work and cleans up after it, and says whether it succeeded.
func attempt(name string, results *section, work step) bool {
	return testbed.Attempt(name, os.Getenv(scratchVariable), func(t testing.TB) { work(&run{t, results, name}) })
}

// part does some of the work, with cleanups of its own.
func (r *run) part(name string, work step) {
	if !attempt(r.name+"/"+name, r.section, work) {
		r.Fail()
	}
}

func (r *run) check(err error) {
	if err != nil {
		r.Fatal(err)
	}
}
