//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ganglion/ganglion/internal/testbed"
)

// Machine is a network namespace with a host name, which runs members and their agent.
type Machine struct {
	*testbed.Node
	Name   string
	Number int    // counts from 1
	Dir    string // its disk, which outlives its processes
	Starts int    // how often the system's Member has run for it
	Joiner bool   // it came after the start

	lab       *Lab
	processes map[string]*testbed.Process
	agent     *testbed.Process
}

func machineName(number int) string {
	switch number {
	case mostMachines - 1:
		return "client"
	case mostMachines:
		return "collector"
	}
	return fmt.Sprint("n", number)
}

// Write makes a file on the machine's disk, and returns its path.
func (m *Machine) Write(name, content string) string {
	path := filepath.Join(m.Dir, name)
	m.lab.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	m.lab.Check(os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Command changes cmd to run on the machine, under its host name.
func (m *Machine) Command(cmd *exec.Cmd) *exec.Cmd {
	if cmd.Dir == "" {
		cmd.Dir = m.Dir
	}
	return m.Node.Command(wrap(cmd, "unshare", "--uts", "sh", "-c", `echo "$0" >/proc/sys/kernel/hostname && exec "$@"`, m.Name))
}

// wrap changes cmd to run through a program that ends by executing its arguments.
func wrap(cmd *exec.Cmd, program string, args ...string) *exec.Cmd {
	wrapper := exec.Command(program, slices.Concat(args, []string{cmd.Path}, cmd.Args[1:])...)
	cmd.Path, cmd.Args = wrapper.Path, wrapper.Args
	return cmd
}

// Run runs a command on the machine to its end.
func (m *Machine) Run(cmd *exec.Cmd) error {
	if output, err := m.Command(cmd).CombinedOutput(); err != nil {
		return fmt.Errorf("on %s: %w: %s", m.Name, err, output)
	}
	return nil
}

// Start starts a process of the system, unless one of that name still runs.
func (m *Machine) Start(name string, cmd *exec.Cmd) {
	if !m.Running(name) {
		m.processes[name] = m.launch(name, cmd)
	}
}

func (m *Machine) launch(name string, cmd *exec.Cmd) *testbed.Process {
	return testbed.StartLogging(m.lab.T, m.Command(cmd), filepath.Join(m.Dir, name+".log"))
}

// Running says whether the named process runs.
func (m *Machine) Running(name string) bool { return running(m.processes[name]) }

func running(p *testbed.Process) bool {
	if p == nil {
		return false
	}
	select {
	case <-p.Exited():
		return false
	default:
		return true
	}
}

// signal sends a signal to the named processes, or with no names to all but the
// agent, and returns them.
func (m *Machine) signal(verb string, signal syscall.Signal, names []string) (signalled []*testbed.Process) {
	m.lab.Note(strings.Join(append([]string{verb, m.Name}, names...), " "))
	for name, process := range m.processes {
		if len(names) == 0 || slices.Contains(names, name) {
			_ = process.Cmd.Process.Signal(signal) // it may have ended already
			signalled = append(signalled, process)
		}
	}
	return signalled
}

func awaitExit(processes []*testbed.Process) {
	for _, process := range processes {
		<-process.Exited()
	}
}

// Kill ends the named processes, or all of the system's, with no chance to clean up.
func (m *Machine) Kill(names ...string) { awaitExit(m.signal("kill", syscall.SIGKILL, names)) }

// Stop asks them to end, and waits.
func (m *Machine) Stop(names ...string) {
	for _, process := range m.signal("stop", syscall.SIGTERM, names) {
		m.lab.Eventually(func() error {
			if running(process) {
				return fmt.Errorf("%s does not stop", process.Cmd)
			}
			return nil
		})
	}
}

// Pause freezes the system's processes, as a long garbage collection does.
func (m *Machine) Pause() { m.signal("pause", syscall.SIGSTOP, nil) }

// Resume undoes Pause.
func (m *Machine) Resume() { m.signal("resume", syscall.SIGCONT, nil) }

// Die is a loss of power: everything ends, and no packet tells anyone.
func (m *Machine) Die() {
	m.Node.Cut()
	if m.agent != nil {
		m.agent.Kill()
	}
	awaitExit(m.signal("power off", syscall.SIGKILL, nil))
}

// Revive connects the machine, and starts whatever does not run on it.
func (m *Machine) Revive() {
	m.lab.Note("start " + m.Name)
	m.Node.Heal()
	m.lab.system.Member(m.lab, m)
	m.Starts++
	if !running(m.agent) {
		m.agent = m.launch("gmond", m.lab.agentCommand(m))
	}
}

// Cut drops all traffic to and from the machine.
func (m *Machine) Cut() {
	m.lab.Note("cut off " + m.Name)
	m.Node.Cut()
}

// Deafen drops what the given machines, or all others, send to this one. What it sends still arrives.
func (m *Machine) Deafen(from ...*Machine) {
	m.lab.Note("deafen " + m.Name)
	if len(from) == 0 {
		m.filter(`add rule inet lab input iifname "eth0" drop`)
	}
	for _, other := range from {
		m.filter("add rule inet lab input ip saddr " + other.IP + " drop")
	}
}

// CutFromPeers parts the machine from the other members. The client and the collector still reach it.
func (m *Machine) CutFromPeers() {
	for _, peer := range m.lab.Machines {
		if peer != m {
			m.Deafen(peer)
			peer.Deafen(m)
		}
	}
}

// Heal undoes the machine's Cut, and every Deafen in the lab.
func (m *Machine) Heal() {
	m.lab.Note("heal " + m.Name)
	m.Node.Heal()
	for _, each := range m.lab.Machines {
		each.filter("flush chain inet lab input")
	}
}

func (m *Machine) filter(command string) {
	const chain = "add table inet lab; add chain inet lab input { type filter hook input priority 0; }; "
	testbed.Run(m.lab.T, m.Node.Command(testbed.Tool(m.lab.T, "nft", chain+command)))
}
