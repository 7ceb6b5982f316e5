//go:build linux

package main

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	// patience is how long a system may take to start or to recover.
	patience = 5 * time.Minute
	// servedStreak is for how many seconds clients must be served before the next fault.
	servedStreak = 6
)

// Lab is one run of one system.
type Lab struct {
	T        testing.TB
	Dir      string
	Machines []*Machine   // the present members
	Client   *Machine     // where the client runs
	HTTP     *http.Client // connects from there

	system    System
	options   options
	spare     []*Machine
	collector *Machine
	truth     truth
	prompt    promptness
	episodes  []episode

	mu    sync.Mutex
	notes map[int64][]string
	calm  []interval
}

// interval is a run of Unix seconds, without its end.
type interval struct{ from, to int64 }

// episode is the time from one fault to the next.
type episode struct {
	Fault
	interval
}

func newLab(t testing.TB, system System, o options) *Lab {
	l := &Lab{T: t, system: system, options: o, notes: map[int64][]string{}}
	if system.Fetch != nil {
		system.Fetch(t)
	}
	if o.keep == "" {
		l.Dir = t.TempDir()
	} else {
		keep, err := filepath.Abs(o.keep)
		l.Check(errors.Join(err, os.MkdirAll(keep, 0o755)))
		l.Dir, err = os.MkdirTemp(keep, system.Name+"-")
		l.Check(err)
		t.Logf("files are in %s", l.Dir)
	}
	network := testbed.NewNetwork(t)
	for number := 1; number <= mostMachines; number++ {
		m := &Machine{Node: network.AddNode(), Name: machineName(number), Number: number, lab: l, processes: map[string]*testbed.Process{}}
		m.Dir = filepath.Join(l.Dir, m.Name)
		l.Check(os.Mkdir(m.Dir, 0o755))
		l.spare = append(l.spare, m)
	}
	l.spare, l.Client, l.collector = l.spare[:mostMachines-2], l.spare[mostMachines-2], l.spare[mostMachines-1]
	l.HTTP = l.Client.httpClient()
	return l
}

// run causes the chosen faults and fills in the card, also if the system does not recover from one.
func (l *Lab) run(card *scorecard) {
	chosen := func(name string) bool { return len(l.options.faults) == 0 || slices.Contains(l.options.faults, name) }
	l.startMonitoring()
	testbed.Apart(func() {
		l.cause(Fault{Name: startName, Calm: true, Run: (*Lab).start})
		for _, fault := range l.system.faults() {
			if chosen(fault.Name) {
				l.cause(fault)
			}
		}
	})
	// The last attempts of the client may still be under way.
	l.Sleep(2 * time.Second)
	l.score(card)
	if chosen(costName) && !l.T.Failed() {
		card.cost = new(l.measureCost())
	}
}

func (l *Lab) start() {
	for range l.system.Size {
		l.AddMachine()
	}
	for _, m := range l.Machines {
		m.Revive()
	}
	l.AwaitReady()
	l.system.Client(l)
	l.Eventually(l.truth.servedLately)
	// A fault is only a test once gmetad has seen the whole system.
	l.Sleep(pollInterval - servedStreak*time.Second)
}

func (l *Lab) cause(fault Fault) {
	l.T.Logf("%s", fault.Name)
	from := time.Now().Unix()
	defer func() { l.episodes = append(l.episodes, episode{fault, interval{from, time.Now().Unix()}}) }()
	// An edge may be dated a second early, which must not put it in the episode before.
	l.Sleep(time.Second)
	fault.Run(l)
	l.AwaitReady()
	l.Note("ready")
	l.Sleep(servedStreak * time.Second)
	l.Eventually(l.truth.servedLately)
}

// Check ends the run on an error.
func (l *Lab) Check(err error) {
	if err != nil {
		l.T.Fatal(err)
	}
}

// Eventually retries check twice a second, and ends the run if it never succeeds.
func (l *Lab) Eventually(check func() error) {
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			l.T.Fatalf("after %v: %v", patience, err)
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// AwaitReady waits until the system says that it is whole.
func (l *Lab) AwaitReady() { l.Eventually(func() error { return l.system.Ready(l) }) }

// Sleep lets time pass.
func (l *Lab) Sleep(d time.Duration) { time.Sleep(d) }

// Hold lets a fault last.
func (l *Lab) Hold() { l.Sleep(cmp.Or(l.system.Hold, defaultHold)) }

// Note puts a remark in the timeline.
func (l *Lab) Note(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now().Unix(); !slices.Contains(l.notes[now], text) {
		l.notes[now] = append(l.notes[now], text)
	}
}

// Calmly does something during which Ganglion must raise nothing.
func (l *Lab) Calmly(do func()) {
	from := time.Now().Unix()
	do()
	l.calm = append(l.calm, interval{from, time.Now().Unix()})
}

// Leader returns the machine whose loss matters most.
func (l *Lab) Leader() (leader *Machine) {
	l.Eventually(func() (err error) {
		leader, err = l.system.Leader(l)
		return err
	})
	return leader
}

// Followers returns the other machines.
func (l *Lab) Followers() []*Machine { return without(l.Machines, l.Leader()) }

func without(machines []*Machine, unwanted *Machine) []*Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *Machine) bool { return m == unwanted })
}

// AddMachine adds a machine on which nothing runs yet.
func (l *Lab) AddMachine() *Machine {
	m := l.spare[0]
	l.spare, l.Machines = l.spare[1:], append(slices.Clone(l.Machines), m)
	return m
}

// RemoveMachine stops a machine's member and agent for good, and retires it in gmetad.
func (l *Lab) RemoveMachine(m *Machine) {
	m.Stop()
	m.agent.Stop()
	l.Machines = without(l.Machines, m)
	l.retire(m)
}
