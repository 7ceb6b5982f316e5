// Package machine reads the raw figures of the machine that gmond watches.
//
// On Linux it parses /proc and /sys under a settable root, through one reused
// buffer. Elsewhere it asks gopsutil, which the build tag "portable" also
// selects on Linux so that it can be tested there. A figure that the system
// does not keep is NaN, or "" for text.
package machine

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
)

// Machine reads one machine. It is not safe for concurrent use, except for Space.
type Machine struct {
	root   string
	buffer bytes.Buffer
}

// New returns a reader of the machine whose file system is mounted at root.
func New(root string) *Machine {
	return &Machine{root: filepath.Clean(cmp.Or(root, "/"))}
}

// Path returns where a path of the watched machine is found.
func (m *Machine) Path(path string) string { return filepath.Join(m.root, path) }

// Read returns a file of the watched machine. The bytes are valid until the next call.
func (m *Machine) Read(path string) ([]byte, error) {
	file, err := os.Open(m.Path(path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m.buffer.Reset()
	_, err = m.buffer.ReadFrom(file)
	return m.buffer.Bytes(), err
}

// Word returns a short file's text without surrounding space, or "" if it cannot be read.
func (m *Machine) Word(path string) string {
	data, _ := m.Read(path)
	return string(bytes.TrimSpace(data))
}

// The states of a CPU, in the order of /proc/stat. Guest time is also counted
// under User, and GuestNice under Nice.
const (
	User = iota
	Nice
	System
	Idle
	IOWait
	IRQ
	SoftIRQ
	Steal
	Guest
	GuestNice
	CPUStates
)

// TicksPerSecond is the unit of CPUTimes.
const TicksPerSecond = 100

// CPUTimes is the time that one or more CPUs have spent in each state since boot.
type CPUTimes struct {
	Ticks [CPUStates]uint64
	CPUs  int
}

// Load is the load averages and the tasks behind them.
type Load struct{ One, Five, Fifteen, Running, Total float64 }

// Memory is sizes in KiB.
type Memory struct {
	Total, Free, Available, Shared, Buffers, Cached, Slab, Reclaimable float64
	SwapTotal, SwapFree                                                float64
}

// Identity says what the machine is.
type Identity struct {
	Architecture, OS, Release string
	Booted                    float64 // Unix seconds
}

// Traffic is one direction of an interface's counters.
type Traffic struct{ Bytes, Packets, Errors, Drops uint64 }

// Interface is a network interface's counters.
type Interface struct {
	In, Out Traffic
	// Index tells an interface from an earlier one of the same name. It is 0 if unknown.
	Index int
	// Secondhand traffic never leaves the machine, or is also counted by the
	// interface through which it does.
	Secondhand bool
}

// Transfers is one direction of a disk's counters.
type Transfers struct{ Requests, Bytes, Milliseconds uint64 }

// Disk is a whole block device's counters.
type Disk struct {
	Read, Write      Transfers
	BusyMilliseconds uint64
	// Stacked devices, such as RAID sets and logical volumes, pass their work to other disks.
	Stacked bool
	// Paths names the devices whose counters were added up to give these, if any were.
	Paths string
}

// Unused reports whether the disk has never served a request.
func (d Disk) Unused() bool { return d.Read.Requests == 0 && d.Write.Requests == 0 }

// Mount is a mounted local file system, at the place where most of it is seen.
type Mount struct {
	Device, Point, Type string
	ReadOnly            bool
	// Faulted means that it is mounted for writing, but the kernel has stopped that after an error.
	Faulted bool
}

// IsImage reports whether the file system is of a kind that is always full and read-only, such as a snap.
func (m Mount) IsImage() bool {
	return m.Type == "squashfs" || m.Type == "erofs" || m.Type == "iso9660" || m.Type == "udf"
}

// Paging counts events since boot. A count that the kernel does not keep is NaN.
type Paging struct{ MajorFaults, OOMKills float64 }

// Space is a file system's size, and what of it ordinary users can still fill.
type Space struct{ Bytes, FreeBytes, Inodes, FreeInodes float64 }

// Stall is the microseconds for which some tasks, and all tasks, have waited for a resource.
type Stall struct {
	Some, Full uint64
	HasFull    bool // false for the CPU, which some task always has
}
