//go:build linux

// Command lab starts real grid systems in network namespaces, causes faults, and
// compares each second of Ganglion's history with what a real client found. It
// needs root and `make peers`. docs/contributing/lab.md has the method.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/ganglion/ganglion/internal/testbed"
)

type options struct {
	systems, faults                 []string
	keep, bin                       string
	slack                           int
	timeline, markdown, list, fetch bool
	linked                          bool
}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	pflag.StringSliceVar(&o.systems, "systems", nil, "run only these systems; etcd means every etcd-*")
	pflag.StringSliceVar(&o.faults, "faults", nil, "cause only these faults, after the start")
	pflag.StringVar(&o.keep, "keep", "", "keep logs, settings and data in this `directory`")
	pflag.StringVar(&o.bin, "bin", "", "take gmond and gmetad from this `directory` instead of building them")
	pflag.IntVar(&o.slack, "slack", 0, "allow this many `seconds` beyond each target, for a busy machine")
	pflag.BoolVar(&o.linked, "linked", false, "score the history of the gmetad that the agents link to, and not of the one that polls")
	pflag.BoolVar(&o.timeline, "timeline", false, "print what the client and Ganglion said, second by second")
	pflag.BoolVar(&o.markdown, "markdown", false, "also print one row for each system, as the manual has them")
	pflag.BoolVar(&o.list, "list", false, "list the systems and their faults")
	pflag.BoolVar(&o.fetch, "fetch", false, "only download the systems")
	pflag.Parse()
	err := o.run()
	if inner, ended := errors.AsType[*exec.ExitError](err); ended && inner.Exited() {
		os.Exit(inner.ExitCode()) // it has said why
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func (o options) run() error {
	chosen, err := o.choose()
	if err != nil {
		return err
	}
	if o.list {
		for _, system := range chosen {
			fmt.Printf("%s: %s\n", system.Name, strings.Join(system.faultNames(), " "))
		}
		return nil
	}
	if scratch := os.Getenv(scratchVariable); scratch != "" {
		return o.runIsolated(chosen, scratch)
	}
	if !testbed.Attempt("fetching", "", func(t testing.TB) { o.prepare(t, chosen) }) {
		return errors.New("something that the lab needs is missing")
	}
	if o.fetch {
		return nil
	}
	return isolate()
}

func (o options) choose() ([]System, error) {
	if pflag.NArg() > 0 {
		return nil, fmt.Errorf("unexpected %q; name systems with --systems and faults with --faults", pflag.Arg(0))
	}
	all := systems()
	for _, name := range o.systems {
		if !slices.ContainsFunc(all, func(s System) bool { return s.isCalled(name) }) {
			return nil, fmt.Errorf("there is no system %q; --list shows them", name)
		}
	}
	chosen := slices.DeleteFunc(all, func(s System) bool {
		return len(o.systems) > 0 && !slices.ContainsFunc(o.systems, s.isCalled)
	})
	for _, name := range o.faults {
		if !slices.ContainsFunc(chosen, func(s System) bool { return slices.Contains(s.faultNames(), name) }) {
			return nil, fmt.Errorf("no chosen system has a fault %q; --list shows them", name)
		}
	}
	return chosen, nil
}

// prepare does everything that may need the outside network.
func (o options) prepare(t testing.TB, chosen []System) {
	for _, system := range chosen {
		if system.Fetch != nil {
			system.Fetch(t)
		}
	}
	if o.bin == "" && !o.fetch {
		testbed.Ours(t, "gmond")
		testbed.Ours(t, "gmetad")
	}
}

func (o options) runIsolated(chosen []System, scratch string) error {
	if err := furnishNamespaces(scratch); err != nil {
		return err
	}
	var cards []scorecard
	passed := true
	for _, system := range chosen {
		card := scorecard{system: system.Name, targets: system.targets(o.slack)}
		card.finished = testbed.Attempt(system.Name, scratch, func(t testing.TB) { newLab(t, system, o).run(&card) })
		card.print(os.Stdout)
		cards = append(cards, card)
		passed = passed && card.met()
	}
	if o.markdown {
		printMarkdown(os.Stdout, cards)
	}
	if !passed {
		return errors.New("a target was missed, or a run did not finish")
	}
	return nil
}
