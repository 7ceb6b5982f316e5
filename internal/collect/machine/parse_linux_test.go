//go:build !portable

package machine

import (
	"math"
	"slices"
	"testing"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
)

const mountinfo = `22 1 8:1 / / ro,relatime shared:1 - ext4 /dev/sda1 rw,errors=remount-ro
23 22 0:5 / /proc rw - proc proc rw
24 22 8:2 / /mnt/my\040disk rw shared:2 master:1 - xfs /dev/disk/by-path/pci-0000:00:1f.2 rw
25 22 8:3 / /broken rw - ext4 /dev/sda3 ro,errors=remount-ro
26 22 8:4 / /hidden rw - ext4 /dev/sda4 rw
27 26 0:9 / /hidden rw - tmpfs tmpfs rw
28 22 0:10 / /nfs rw - nfs4 server:/export rw
29 22 0:11 / /tank rw - zfs tank rw,xattr
30 29 0:12 / /tank/.zfs/snapshot/a ro - zfs tank@a ro
31 22 8:1 /home /home ro - ext4 /dev/sda1 rw
32 22 8:1 /var/tmp /var/tmp rw - ext4 /dev/root rw
33 22 8:5 /www /srv/www rw - ext4 /dev/sda5 rw
34 22 8:5 / /data rw - ext4 /dev/sda5 rw
35 22 0:13 /@a /a rw - btrfs /dev/sdb rw,subvol=/@a
36 22 0:14 /@b /b rw - btrfs /dev/sdb rw,subvol=/@b
`

func TestParseMounts(t *testing.T) {
	got, err := parseMounts([]byte(mountinfo))
	want := []Mount{
		{"/dev/sda1", "/", "ext4", false, false}, // only this view of it is read-only
		{"/dev/disk/by-path/pci-0000:00:1f.2", "/mnt/my disk", "xfs", false, false},
		{"/dev/sda3", "/broken", "ext4", true, true},
		{"tank", "/tank", "zfs", false, false},
		{"/dev/sda5", "/data", "ext4", false, false},
		{"/dev/sdb", "/a", "btrfs", false, false},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMegahertz(t *testing.T) {
	root := collecttest.NewRoot(t)
	m := New(string(root))
	root.Write(t, "proc/cpuinfo", "processor\t: 0\nBogoMIPS\t: 50.00\n")
	if got := m.Megahertz(); !math.IsNaN(got) {
		t.Errorf("an Arm server that does not say: got %v", got)
	}
	root.Write(t, "proc/cpuinfo", "processor\t: 0\nclock\t\t: 3425.000000MHz\n")
	if got := m.Megahertz(); got != 3425 {
		t.Errorf("POWER: got %v", got)
	}
	root.Write(t, "sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq", "3700999\n")
	if got := m.Megahertz(); got != 3700 {
		t.Errorf("with cpufreq: got %v", got)
	}
}

func TestFrequentParsersAllocateNothing(t *testing.T) {
	m := New("/")
	for path, parse := range map[string]func([]byte) error{
		"proc/stat":    func(data []byte) error { _, err := parseCPU(data); return err },
		"proc/loadavg": func(data []byte) error { _, err := parseLoad(data); return err },
		"proc/meminfo": func(data []byte) error { _, err := parseMemory(data); return err },
	} {
		data, err := m.Read(path)
		if err != nil || parse(data) != nil {
			t.Fatalf("cannot read %s", path)
		}
		if allocations := testing.AllocsPerRun(10, func() { _ = parse(data) }); allocations > 0 {
			t.Errorf("%s: %v allocations", path, allocations)
		}
	}
}

func FuzzProc(f *testing.F) {
	for _, seed := range []string{
		mountinfo, "cpu  1 2 3 4\ncpu0 1 2 3 4\n", "0.1 0.2 0.3 1/2 3\n", "MemTotal: 5 kB\n", "some total=1\n", "cpu MHz : 1\n",
		"eth0: 1 2 3 4 5 6 7 8 9 10 11 12\n", "8 0 sda 1 2 3 4 5 6 7 8 9 10 11\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = parseCPU(data)
		_, _ = parseCPUs(data)
		_, _ = parseMemory(data)
		_, _ = parseStall(data)
		_, _ = parseInterfaces(data)
		_, _ = parseDisks(data)
		_, _ = parseMounts(data)
		parseMegahertz(data)
		parseRoutes(data)
		parseAttributes(data)
		if load, _ := parseLoad(data); load.Running < 0 {
			t.Errorf("%v tasks are running", load.Running)
		}
	})
}
