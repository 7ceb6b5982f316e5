//go:build linux

package main

import (
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// costTarget is the percentage of a core that watching may cost a member.
const costTarget = 1.0

// measureCost returns the most that watching costs any machine's members, in percent
// of a core. It compares their CPU time with the agents running and frozen, while
// the client rests. The order of the windows cancels a steady drift, as of a JVM
// that is still warming up.
func (l *Lab) measureCost() float64 {
	const window = 10 * time.Second
	l.T.Logf("%s", costName)
	l.truth.resting.Store(true)
	l.Client.Pause()
	l.Sleep(time.Second)
	extra := make([]float64, len(l.Machines))
	for _, watched := range []bool{true, false, false, true} {
		signal, sign := syscall.SIGCONT, 1.0
		if !watched {
			signal, sign = syscall.SIGSTOP, -1.0
		}
		for i, m := range l.Machines {
			l.Check(m.agent.Cmd.Process.Signal(signal))
			extra[i] -= sign * m.cpuSeconds()
		}
		l.Sleep(window)
		for i, m := range l.Machines {
			extra[i] += sign * m.cpuSeconds()
		}
	}
	return max(0, 100*slices.Max(extra)/(2*window.Seconds()))
}

func (m *Machine) cpuSeconds() (seconds float64) {
	for _, member := range m.processes {
		if running(member) {
			times, err := (&process.Process{Pid: int32(member.Cmd.Process.Pid)}).Times()
			m.lab.Check(err)
			seconds += times.User + times.System
		}
	}
	return seconds
}
