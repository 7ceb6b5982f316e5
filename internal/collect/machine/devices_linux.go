//go:build !portable

package machine

import (
	"bytes"
	"os"
	"regexp"
	"strings"
)

// Interfaces returns the counters of every network interface, in a new map.
func (m *Machine) Interfaces() (map[string]Interface, error) {
	interfaces, err := load(m, m.process()+"/net/dev", parseInterfaces)
	vlans, _ := os.ReadDir(m.Path(m.process() + "/net/vlan"))
	for _, vlan := range vlans {
		if found, ok := interfaces[vlan.Name()]; ok {
			found.Secondhand = true
			interfaces[vlan.Name()] = found
		}
	}
	return interfaces, err
}

func parseInterfaces(dev []byte) (map[string]Interface, error) {
	interfaces := make(map[string]Interface, bytes.Count(dev, []byte(":")))
	for line := range bytes.Lines(dev) {
		colon := bytes.LastIndexByte(line, ':')
		if colon < 0 {
			continue // a heading
		}
		var n [12]uint64
		if counters(line[colon+1:], n[:]) < len(n) {
			return nil, errLayout
		}
		name := string(bytes.TrimSpace(line[:colon]))
		interfaces[name] = Interface{
			In:         Traffic{Bytes: n[0], Packets: n[1], Errors: n[2], Drops: n[3]},
			Out:        Traffic{Bytes: n[8], Packets: n[9], Errors: n[10], Drops: n[11]},
			Secondhand: name == "lo" || strings.HasPrefix(name, "bond"),
		}
	}
	return interfaces, nil
}

// Disks returns the counters of every whole disk that has been used, in a new map.
func (m *Machine) Disks() (map[string]Disk, error) {
	disks, err := load(m, "proc/diskstats", parseDisks)
	for name, disk := range disks {
		// Partitions have no entry here, and sysfs writes "/" in a name as "!".
		block := "sys/block/" + strings.ReplaceAll(name, "/", "!")
		if !m.exists(block) || m.Word(block+"/hidden") == "1" { // hidden: one path to an NVMe namespace
			delete(disks, name)
		} else if members, _ := os.ReadDir(m.Path(block + "/slaves")); len(members) > 0 {
			disk.Stacked = true
			disks[name] = disk
		}
	}
	return disks, err
}

func parseDisks(diskstats []byte) (map[string]Disk, error) {
	const sector = 512 // whatever the disk's own sector size
	disks := map[string]Disk{}
	for line := range bytes.Lines(diskstats) {
		_, rest := word(line)
		_, rest = word(rest)
		name, rest := word(rest)
		var n [10]uint64
		if counters(rest, n[:]) < len(n) || n[0]+n[4] == 0 || notADisk.Match(name) {
			continue
		}
		disks[string(name)] = Disk{
			Read:             Transfers{Requests: n[0], Bytes: n[2] * sector, Milliseconds: n[3]},
			Write:            Transfers{Requests: n[4], Bytes: n[6] * sector, Milliseconds: n[7]},
			BusyMilliseconds: n[9],
		}
	}
	return disks, nil
}

var notADisk = regexp.MustCompile(`^(loop|z?ram|fd|sr)\d`)
