//go:build linux && !portable

package host

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/collect/machine"
)

func TestFileSystemVitals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disks := mounted()
		disks.mounts = append(disks.mounts, machine.Mount{Device: "/dev/e", Point: "/my disk"})
		vitals := FileSystemVitals(disks, func(point string) bool { return point == "/tank" })
		collecttest.Read(t, vitals).Check(t, collecttest.Want{
			"fs_used_pct;mount=/data": 90, "fs_inodes_used_pct;mount=/data": 87.5, "fs_gone_read_only;mount=/data": 0,
			"fs_used_pct;mount=/my%20disk": 25, "fs_inodes_used_pct;mount=/": nil, "fs_used_pct;mount=/tank": nil,
			"fs_used_pct;mount=/root": nil, "fs_gone_read_only;mount=/root": nil, "fs_gone_read_only;mount=/private": nil,
		})
		time.Sleep(time.Minute)
		disks.mounts[1].ReadOnly = true
		disks.mounts = append(disks.mounts, machine.Mount{Device: "/dev/f", Point: "/broken", Faulted: true})
		reading, _ := collecttest.Try(t, vitals)
		reading.Check(t, collecttest.Want{"fs_gone_read_only;mount=/data": 1, "fs_gone_read_only;mount=/broken": 1, "fs_used_pct;mount=/broken": nil})
	})
}

func TestTheKernelsWaysOfStoppingWrites(t *testing.T) {
	root := collecttest.NewRoot(t)
	root.Write(t, "proc/1/mountinfo", `20 1 8:1 / / rw,relatime - ext4 /dev/sda1 rw,errors=remount-ro
21 20 8:2 / /old rw,relatime shared:2 - ext4 /dev/sda2 ro,errors=remount-ro
22 20 8:3 / /new rw,relatime - ext4 /dev/sda3 rw,errors=remount-ro,emergency_ro
23 20 8:4 / /archive ro,relatime - xfs /dev/sda4 ro,attr2
`)
	root.Write(t, "archive/file", "")
	collecttest.Read(t, FileSystemVitals(machine.New(string(root)), func(string) bool { return false })).Check(t, collecttest.Want{
		"fs_gone_read_only;mount=/": 0, "fs_gone_read_only;mount=/old": 1, "fs_gone_read_only;mount=/new": 1, "fs_gone_read_only;mount=/archive": nil,
	})
}

func TestMemoryVitals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := collecttest.NewRoot(t)
		vitals := MemoryVitals(machine.New(string(root)))
		after := func(vmstat, stalled string) collecttest.Reading {
			time.Sleep(10 * time.Second)
			root.Write(t, "proc/vmstat", vmstat)
			root.Write(t, "proc/pressure/cpu", "some avg10=0.00 total=0\n")
			root.Write(t, "proc/pressure/memory", "some avg10=0.00 total=0\nfull avg10=0.00 total="+stalled+"\n")
			return collecttest.Read(t, vitals)
		}
		after("pgmajfault 100\n", "0").Check(t, collecttest.Want{"mem_oom_kills": nil})
		after("pgmajfault 100\noom_kill 0\n", "0")
		after("pgmajfault 5100\noom_kill 3\n", "4000000").Check(t, collecttest.Want{"mem_oom_kills": 3, "mem_major_faults": 500, "mem_stalled_pct": 40})
	})
}

func TestTemperatures(t *testing.T) {
	root := collecttest.NewRoot(t)
	for file, content := range map[string]string{
		"0/name": "coretemp", "0/temp1_input": "71000", "0/temp1_crit": "100000", "0/temp2_input": "68500", "0/temp2_crit": "90000",
		"1/name": "k10temp", "1/temp1_input": "55125", "1/fan1_input": "99000",
		"2/name": "nct6775", "2/temp1_input": "127000", "2/temp1_crit": "100000", "2/temp2_input": "35000", "2/temp2_crit": "0", "2/temp3_input": "99000", "2/temp3_fault": "1",
		"3/name": "drivetemp", "3/temp1_input": "30000", "4/name": "AC",
	} {
		root.Write(t, hwmon+"hwmon"+file, content+"\n")
	}
	root.Link(t, hwmon+"hwmon0/device", "../../../coretemp.0")
	root.Link(t, hwmon+"hwmon1/device", "../../../0000:00:18.3")
	reading := collecttest.Read(t, Temperatures(machine.New(string(root))))
	reading.Check(t, collecttest.Want{
		"temperature;chip=coretemp.0": 71, "temperature_margin;chip=coretemp.0": 21.5, "temperature;chip=k10temp-0000%3A00%3A18.3": 55.125, "temperature;chip=nct6775": 35,
	})
	if len(reading) != 4 {
		t.Errorf("got more than was wanted: %v", reading)
	}
}
