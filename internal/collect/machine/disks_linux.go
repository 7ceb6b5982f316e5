//go:build !portable

package machine

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Users cannot rename a block device: the kernel names it after its driver.
var (
	notADisk = regexp.MustCompile(`^(loop|z?ram|fd|sr)\d`)
	// These pass their work on without listing the disks that get it: ZFS volumes,
	// DRBD, and the multipath drivers of Dell EMC and Veritas.
	stackedDriver = regexp.MustCompile(`^(zd\d|drbd\d|emcpower|VxDMP|VxVM)`)
	// nvme0c1n2 is the path through controller 1 to the namespace nvme0n2.
	nvmePath = regexp.MustCompile(`^(nvme\d+)c\d+(n\d+)$`)
)

// Disks returns the counters of every whole disk, in a new map.
func (m *Machine) Disks() (map[string]Disk, error) {
	disks, err := load(m, "proc/diskstats", parseDisks)
	joinPaths(disks)
	for name, disk := range disks {
		// Partitions have no entry here, and sysfs writes "/" in a name as "!".
		block := "sys/block/" + strings.ReplaceAll(name, "/", "!")
		if disk.Paths == "" && !m.exists(block) {
			delete(disks, name)
		} else if members, _ := os.ReadDir(m.Path(block + "/slaves")); len(members) > 0 || stackedDriver.MatchString(name) {
			disk.Stacked = true
			disks[name] = disk
		}
	}
	return disks, err
}

// joinPaths leaves each NVMe namespace in place of its paths. Older kernels count
// only on the paths, and newer ones on the namespace too.
func joinPaths(disks map[string]Disk) {
	for _, name := range slices.Sorted(maps.Keys(disks)) {
		parts := nvmePath.FindStringSubmatch(name)
		if parts == nil {
			continue
		}
		path, namespace := disks[name], disks[parts[1]+parts[2]]
		delete(disks, name)
		if namespace.Unused() || namespace.Paths != "" {
			disks[parts[1]+parts[2]] = Disk{
				Read: namespace.Read.plus(path.Read), Write: namespace.Write.plus(path.Write),
				BusyMilliseconds: namespace.BusyMilliseconds + path.BusyMilliseconds, Paths: namespace.Paths + " " + name,
			}
		}
	}
}

func (t Transfers) plus(other Transfers) Transfers {
	return Transfers{t.Requests + other.Requests, t.Bytes + other.Bytes, t.Milliseconds + other.Milliseconds}
}

func parseDisks(diskstats []byte) (map[string]Disk, error) {
	const sector = 512 // whatever the disk's own sector size
	disks := map[string]Disk{}
	for line := range bytes.Lines(diskstats) {
		_, rest := word(line)
		_, rest = word(rest)
		name, rest := word(rest)
		var n [10]uint64
		if counters(rest, n[:]) < len(n) || notADisk.Match(name) {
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
