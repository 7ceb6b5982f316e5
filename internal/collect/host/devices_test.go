//go:build linux && !portable

package host

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

const netDev = "proc/1/net/dev"

// nic is a line of /proc/net/dev for an interface that sends twice what it receives.
func nic(name string, bytes, packets uint64) string {
	return fmt.Sprintf("%6s:%d %d 0 0 0 0 0 0 %d %d 0 0 0 0 0 0\n", name, bytes, packets, 2*bytes, 2*packets)
}

func TestNetworkCountsEachPacketOnce(t *testing.T) {
	all := func(n uint64) (text string) {
		text = "Inter-|   Receive\n face |bytes    packets\n"
		return text + nic("lo", 1000*n, n) + nic("bond0", 1000*n, n) + nic("eth0.7", 1000*n, n) + nic("eth0", 1000*n, n) + nic("lowpan0", 1000*n, n)
	}
	replay(t, Network, map[string]string{"proc/1/net/vlan/eth0.7": ""}, netDev,
		step{all(5), want{"bytes_in": 0}},
		step{all(15), want{"bytes_in": 2000, "bytes_out": 4000, "pkts_in": 2, "pkts_out": 4}})
}

func TestNetworkHasNoSpikes(t *testing.T) {
	const big = 3_000_000_000
	for name, c := range map[string]struct {
		eth1 [3]string
		rate any // of both interfaces at the second reading
	}{
		"appears with a lifetime count": {[3]string{"", nic("eth1", big, 9000), nic("eth1", big+500, 9001)}, nil},
		"is reset":                      {[3]string{nic("eth1", big, 9000), nic("eth1", 70, 1), nic("eth1", 570, 2)}, nil},
		"is reset, with more packets":   {[3]string{nic("eth1", big, 9000), nic("eth1", 70, 9001), nic("eth1", 570, 9002)}, nil},
		"wraps at 32 bits":              {[3]string{nic("eth1", 1<<32-100, 9000), nic("eth1", 200, 9001), nic("eth1", 700, 9002)}, 130},
		"passes 2^53":                   {[3]string{nic("eth1", 1<<60, 1), nic("eth1", 1<<60+10, 2), nic("eth1", 1<<60+510, 3)}, 101},
	} {
		t.Run(name, func(t *testing.T) {
			replay(t, Network, nil, netDev,
				step{nic("eth0", 1000, 1) + c.eth1[0], nil},
				step{nic("eth0", 2000, 2) + c.eth1[1], want{"bytes_in": c.rate}},
				step{nic("eth0", 3000, 3) + c.eth1[2], want{"bytes_in": 150}},
				step{nic("eth0", 4000, 4), want{"bytes_in": nil}},
				step{nic("eth0", 5000, 5), want{"bytes_in": 100}})
		})
	}
}

func TestInterfaceThatReadsZeroWhileDown(t *testing.T) {
	replay(t, Network, nil, netDev,
		step{nic("eth0", 0, 0), nil},
		step{nic("eth0", 5e12, 100), want{"bytes_in": 5e11}},
		step{nic("eth0", 0, 0), want{"bytes_in": nil}},
		step{nic("eth0", 0, 0), want{"bytes_in": 0}},
		step{nic("eth0", 5e12, 100), want{"bytes_in": nil}},
		step{nic("eth0", 5e12+10, 101), want{"bytes_in": 1}})
}

func TestEachInterface(t *testing.T) {
	build := func(m *machine.Machine) table.Table {
		return Interfaces(m, func(name string) bool { return strings.HasPrefix(name, "veth") })
	}
	others := nic("veth1", 9, 9) + nic("unused", 0, 0)
	replay(t, build, nil, netDev,
		step{"ib0: 1 1 1 1 0 0 0 0 1 1 1 1 0 0 0 0\n" + others, nil},
		step{"ib0: 11 21 31 41 0 0 0 0 51 61 71 81 0 0 0 0\n" + others, want{
			"rx_bytes_ib0": 1, "rx_pkts_ib0": 2, "rx_errs_ib0": 3, "rx_drops_ib0": 4,
			"tx_bytes_ib0": 5, "tx_pkts_ib0": 6, "tx_errs_ib0": 7, "tx_drops_ib0": 8,
			"rx_bytes_veth1": nil, "rx_bytes_unused": nil,
		}},
		step{nic("ib0", 5, 1), want{"rx_bytes_ib0": nil}})
}

func TestDiskIO(t *testing.T) {
	diskstats := func(n int) (text string) {
		for i, name := range []string{"sda", "nvme0n1", "sda1", "md0", "loop0", "nvme0c0n1"} {
			n := n * (i + 1)
			text += fmt.Sprintf("   8  %d %s %d 0 %d %d %d 0 %d %d 0 %d 0 0 0 0 0\n", i, name, 100*n, 2000*n, 300*n, 300*n, 4000*n, 1700*n, 1000*n)
		}
		return text
	}
	sysfs := map[string]string{
		"sys/block/sda/size": "", "sys/block/nvme0n1/hidden": "0\n", "sys/block/md0/slaves/sda1": "",
		"sys/block/loop0/size": "", "sys/block/nvme0c0n1/hidden": "1\n",
	}
	replay(t, func(m *machine.Machine) table.Table { return IO(m, func(string) bool { return false }) }, sysfs, "proc/diskstats",
		step{diskstats(5), nil},
		step{diskstats(6), want{
			"io_reads": 30, "io_writes": 90, "io_nread": 3 * 200 * 512, "io_nwrite": 3 * 400 * 512,
			"io_busymax": 20, "io_max_svc_time": 0.0025, "io_max_wait_time": 0.005,
			"io_reads_sda": 10, "io_nwrite_sda": 400 * 512, "io_busy_sda": 10, "io_wait_time_sda": 0.005, "io_reads_md0": 40,
			"io_reads_sda1": nil, "io_reads_loop0": nil, "io_reads_nvme0c0n1": nil,
		}},
		step{diskstats(1), want{"io_reads": nil, "io_busymax": nil, "io_nread_sda": nil, "io_wait_time_sda": nil}})
}

func TestDisksCountEachRequestOnce(t *testing.T) {
	diskstats := func(reads map[string]int) (text string) {
		for name, n := range reads {
			text += fmt.Sprintf("0 0 %s %d 0 0 0 0 0 0 0 0 0 0\n", name, n)
		}
		return text
	}
	sysfs := map[string]string{"sys/block/dm-0/slaves/sda": "", "sys/block/dm-0/slaves/sdb": ""}
	for _, name := range []string{"sda", "sdb", "zd0", "nvme3n1", "nvme3c33n1", "nvme3c34n1"} {
		sysfs["sys/block/"+name+"/size"] = ""
	}
	build := func(m *machine.Machine) table.Table { return IO(m, func(string) bool { return false }) }
	type reads = map[string]int
	t.Run("NVMe paths on an older kernel", func(t *testing.T) {
		replay(t, build, sysfs, "proc/diskstats",
			step{diskstats(reads{"nvme3n1": 0, "nvme3c33n1": 100, "nvme3c34n1": 10}), nil},
			step{diskstats(reads{"nvme3n1": 0, "nvme3c33n1": 200, "nvme3c34n1": 30}), want{"io_reads": 12, "io_reads_nvme3n1": 12, "io_reads_nvme3c33n1": nil}},
			step{diskstats(reads{"nvme3n1": 0, "nvme3c33n1": 300}), want{"io_reads": nil, "io_reads_nvme3n1": nil}},
			step{diskstats(reads{"nvme3n1": 0, "nvme3c33n1": 400}), want{"io_reads": 10}})
	})
	t.Run("a multipath disk, its idle path, and a ZFS volume", func(t *testing.T) {
		replay(t, build, sysfs, "proc/diskstats",
			step{diskstats(reads{"sda": 100, "sdb": 0, "dm-0": 100, "zd0": 100}), want{"io_reads_sdb": nil}},
			step{diskstats(reads{"sda": 150, "sdb": 50, "dm-0": 200, "zd0": 200}), want{"io_reads": 10, "io_reads_zd0": 10}},
			step{diskstats(reads{"sda": 250, "sdb": 1, "dm-0": 300, "zd0": 300}), want{"io_reads": nil, "io_busymax": nil}})
	})
}
