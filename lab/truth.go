//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/health"
)

// Subject says which of Ganglion's verdicts a probe is compared with.
type Subject string

// The subjects, beside Group.
const (
	Whole Subject = "whole" // the gravest of the system's verdicts
	Store Subject = "store" // the verdict on its partitions
)

// Group is the verdict on one Raft group.
func Group(name string) Subject { return Subject("group:" + name) }

func (s Subject) covers(verdict health.Subject) bool {
	switch verdict.Kind {
	case health.KindPartitions:
		return s == Whole || s == Store
	case health.KindRaft:
		return s == Whole || s == Group(verdict.Group)
	default:
		return false
	}
}

// served is the outcome of an attempt that succeeded. Any other is its error.
const served = "ok"

// truth is what the client found.
type truth struct {
	resting atomic.Bool // no attempts are made

	mu     sync.Mutex
	probes []*probe
}

type probe struct {
	subject  Subject
	first    int64 // its first success, before which the client was still starting
	outcomes map[int64]string
}

// add returns the function that records a new probe's outcomes.
func (t *truth) add(subject Subject) func(second int64, outcome string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &probe{subject: subject, outcomes: map[int64]string{}}
	t.probes = append(t.probes, p)
	return func(second int64, outcome string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		p.outcomes[second] = outcome
		if p.first == 0 && outcome == served {
			p.first = second
		}
	}
}

func (t *truth) subjects() (subjects []Subject) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.probes {
		subjects = append(subjects, p.subject)
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// at returns a subject's outcome in one second, or "" if no client was at work yet.
func (t *truth) at(subject Subject, second int64) (outcome string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.probes {
		if p.subject == subject && p.first != 0 && second >= p.first {
			if outcome = cmp.Or(p.outcomes[second], "no answer"); outcome != served {
				break
			}
		}
	}
	return outcome
}

// servedLately returns nil if every probe has been served for some seconds.
func (t *truth) servedLately() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.probes) == 0 {
		return errors.New("the client has made no attempt")
	}
	// The last two seconds' attempts may still be under way.
	last := time.Now().Unix() - 2
	for _, p := range t.probes {
		for second := last; second > last-servedStreak+2; second-- {
			if outcome := p.outcomes[second]; outcome != served {
				return fmt.Errorf("the client of %s is not served: %s", p.subject, cmp.Or(outcome, "no answer"))
			}
		}
	}
	return nil
}
