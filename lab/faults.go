//go:build linux

package main

import (
	"slices"
	"time"
)

// The start and the measuring of cost are chosen like faults.
const (
	startName = "start"
	costName  = "cost"
)

// Fault is something that befalls a system. Run causes it and undoes it, and the
// lab then waits for the system to recover.
type Fault struct {
	Name      string
	Run       func(*Lab)
	Splits    bool // the members really may disagree about who is in the system
	Routine   bool // nothing worse than degraded may be raised while clients are served
	Calm      bool // not even degraded may be
	LosesData bool // Ganglion must say that data may have been lost
}

func standardFaults() []Fault {
	leader := func(l *Lab) []*Machine { return []*Machine{l.Leader()} }
	follower := func(l *Lab) []*Machine { return l.Followers()[:1] }
	majority := func(l *Lab) []*Machine { return append(leader(l), l.Followers()[:len(l.Machines)/2]...) }
	kill := func(m *Machine) { m.Kill() }
	deafen := func(m *Machine) { m.Deafen() }
	return []Fault{
		{Name: "kill-follower", Run: befall(follower, kill, (*Machine).Revive)},
		{Name: "kill-leader", Run: befall(leader, kill, (*Machine).Revive)},
		{Name: "pause", Run: befall(leader, (*Machine).Pause, (*Machine).Resume)},
		{Name: "machine-death", Run: befall(leader, (*Machine).Die, (*Machine).Revive)},
		{Name: "cut", Splits: true, Run: befall(leader, (*Machine).Cut, (*Machine).Heal)},
		{Name: "cut-one-way", Splits: true, Run: befall(leader, deafen, (*Machine).Heal)},
		{Name: "cut-peers", Splits: true, Run: befall(leader, (*Machine).CutFromPeers, (*Machine).Heal)},
		{Name: "rolling-restart", Routine: true, Run: rollingRestart},
		{Name: "join-leave", Routine: true, Run: joinAndLeave},
		{Name: "kill-majority", Run: befall(majority, kill, (*Machine).Revive)},
	}
}

// befall makes a fault that harms some machines, lasts for the system's Hold, and is undone.
func befall(victims func(*Lab) []*Machine, harm, undo func(*Machine)) func(*Lab) {
	return func(l *Lab) {
		chosen := victims(l)
		for _, m := range chosen {
			harm(m)
		}
		l.Hold()
		for _, m := range chosen {
			undo(m)
		}
	}
}

func rollingRestart(l *Lab) {
	for _, m := range slices.Clone(l.Machines) {
		m.Stop()
		m.Revive()
		l.AwaitReady()
	}
}

// joinAndLeave adds a machine, which must raise nothing, and takes it away as the manual says.
func joinAndLeave(l *Lab) {
	// What is left of the fault before must not count against the join.
	l.Sleep(10 * time.Second)
	var joiner *Machine
	l.Calmly(func() {
		joiner = l.AddMachine()
		joiner.Joiner = true
		if l.system.Join != nil {
			l.system.Join(l, joiner)
		}
		joiner.Revive()
		l.AwaitReady()
		// gmetad must have seen the member before it can be retired.
		l.Sleep(pollInterval + 2*time.Second)
	})
	if l.system.Leave != nil {
		l.system.Leave(l, joiner)
	}
	l.RemoveMachine(joiner)
}
