//go:build linux && !portable

package host

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

type want = collecttest.Want

// step is a file's contents ten seconds after the last step, and what must then be read.
type step struct {
	content string
	want    want
}

// replay shows a table one file changing. The first step is the baseline.
func replay(t *testing.T, build func(*machine.Machine) table.Table, others map[string]string, path string, steps ...step) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		root := collecttest.NewRoot(t)
		for path, content := range others {
			root.Write(t, path, content)
		}
		collector := build(machine.New(string(root)))
		for _, s := range steps {
			root.Write(t, path, s.content)
			collecttest.Read(t, collector).Check(t, s.want)
			time.Sleep(10 * time.Second)
		}
	})
}

// stat is /proc/stat for two CPUs with the given total.
func stat(total string) string {
	return "cpu  " + total + "\ncpu0 1 1 1 1\ncpu1 1 1 1 1\nintr 5 0 0\nbtime 1700000000\n"
}

func TestCPUShares(t *testing.T) {
	replay(t, CPU, map[string]string{"proc/cpuinfo": "processor\t: 0\ncpu MHz\t\t: 2596.998\n"}, "proc/stat",
		step{stat("1000 0 0 3000 0 0 0 0 0 0"), want{"cpu_num": 2, "cpu_speed": 2596, "cpu_aidle": 75}},
		step{stat("1600 100 200 3800 140 20 80 60 300 40"), want{
			"cpu_user": 30, "cpu_nice": 5, "cpu_system": 15, "cpu_idle": 40, "cpu_wio": 7,
			"cpu_intr": 1, "cpu_sintr": 4, "cpu_steal": 3, "cpu_guest": 15, "cpu_gnice": 2,
		}})
}

func TestCPUCountersSteppingBackGiveNoSpike(t *testing.T) {
	const base = "5000 0 5000 90000 800 0 0 700"
	for name, next := range map[string]step{
		"iowait becomes idle":  {stat("5500 0 5000 91800 500 0 0 700"), want{"cpu_user": 25, "cpu_idle": 75, "cpu_wio": 0}},
		"system slips a tick":  {stat("5500 0 4999 91500 800 0 0 700"), want{"cpu_user": 25, "cpu_system": 0}},
		"steal runs backwards": {stat("5500 0 5000 91500 800 0 0 3"), want{"cpu_user": 25, "cpu_steal": 0}},
		"steal is nonsense":    {stat("5500 0 5000 91500 800 0 0 1844674407370"), want{"cpu_user": 25, "cpu_steal": 0}},
		"idle is lost":         {stat("5010 0 5000 45000 800 0 0 700"), want{"cpu_user": nil, "cpu_idle": nil}},
		"idle leaps":           {stat("7000 0 5000 990000 800 0 0 700"), want{"cpu_user": nil}},
		"a CPU goes offline":   {"cpu  5500 0 5000 90001 800 0 0 700\ncpu0 1 1 1 1\n", want{"cpu_user": nil, "cpu_num": 1}},
		"no time passes":       {stat(base), want{"cpu_user": nil, "cpu_idle": nil}},
	} {
		t.Run(name, func(t *testing.T) { replay(t, CPU, nil, "proc/stat", step{stat(base), nil}, next) })
	}
}

func TestCPUSharesAlwaysMakeAWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, now := machine.CPUTimes{CPUs: 2}, machine.CPUTimes{CPUs: 2}
		for state := range machine.CPUStates {
			before.Ticks[state] = 10_000
			now.Ticks[state] = uint64(10_000 + rapid.IntRange(-20, 600).Draw(t, "change"))
		}
		spent, known := timeSpent(before, now, 10)
		var sum float64
		for state := range machine.Guest {
			sum += percentIn(spent, state)
		}
		if known && math.Abs(sum-100) > 1e-6 {
			t.Fatalf("shares add up to %v", sum)
		}
	})
}

func TestMultiCPUFollowsHotplug(t *testing.T) {
	replay(t, MultiCPU, nil, "proc/stat",
		step{"cpu  0 0 0 0\ncpu0 0 0 0 0\ncpu1 0 0 0 0\n", nil},
		step{"cpu  0 0 0 0\ncpu0 250 0 100 500 0 50 100 0\ncpu7 9000 0 0 1\n", want{
			"multicpu_user0": 25, "multicpu_system0": 25, "multicpu_sintr0": 10, "multicpu_user1": nil, "multicpu_user7": nil,
		}},
		step{"cpu  0 0 0 0\ncpu7 9000 0 0 1001\n", want{"multicpu_user7": 0, "multicpu_idle7": 100}})
}

func TestEachRateCoversItsOwnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := collecttest.NewRoot(t)
		root.Write(t, "proc/stat", stat("0 0 0 0"))
		cpu := CPU(machine.New(string(root)))
		metrics, _ := cpu.Metrics(t.Context())
		after := func(pause time.Duration, user, idle int, name string, value float64) {
			t.Helper()
			time.Sleep(pause)
			root.Write(t, "proc/stat", stat(fmt.Sprint(user, 0, 0, idle)))
			for _, metric := range metrics {
				if metric.Name == name {
					samples, _ := cpu.Collect(t.Context(), []*collect.Metric{metric}, nil)
					collecttest.ByName(samples).Check(t, want{name: value})
					return
				}
			}
			t.Fatalf("%s is not on offer", name)
		}
		after(10*time.Second, 2000, 0, "cpu_user", 100)
		after(10*time.Second, 2000, 2000, "cpu_user", 0)
		after(0, 2000, 2000, "cpu_idle", 50)
		after(200*time.Millisecond, 2001, 2000, "cpu_user", 0) // a second group, a moment later
	})
}

func TestLargeMemorySizesAreExact(t *testing.T) {
	replay(t, Memory, nil, "proc/meminfo", step{
		"MemTotal:       6339459073 kB\nMemFree:        16777217 kB\nBuffers: 12 kB\nSwapCached: 9 kB\nCached:  34 kB\nShmem: 7 kB\nSwapTotal: 0 kB\n",
		want{"mem_total": "6339459073", "mem_free": "16777217", "mem_buffers": 12, "mem_cached": 34, "mem_shared": 0, "swap_total": 0, "mem_available": nil},
	})
}

func TestLoadAndTasks(t *testing.T) {
	const loadavg = "0.50 1.25 12.00 4/321 9999\n"
	replay(t, Load, nil, "proc/loadavg", step{loadavg, want{"load_one": 0.5, "load_five": 1.25, "load_fifteen": 12}})
	replay(t, Processes, nil, "proc/loadavg", step{loadavg, want{"proc_run": 3, "proc_total": 321}})
}

func TestIdentity(t *testing.T) {
	replay(t, System, map[string]string{"proc/sys/kernel/osrelease": "6.1.0-9\n"}, "proc/stat",
		step{stat("0 0 0 0"), want{"boottime": 1700000000, "os_name": "Linux", "os_release": "6.1.0-9"}})
}

func TestPressure(t *testing.T) {
	pressure := func(some, full int) string {
		return fmt.Sprintf("some avg10=0.00 avg60=0.00 avg300=0.00 total=%d\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=%d\n", some, full)
	}
	replay(t, Pressure, map[string]string{"proc/pressure/cpu": pressure(5, 0)}, "proc/pressure/memory",
		step{pressure(100, 50), nil},
		step{pressure(2_500_100, 1_000_050), want{"pressure_memory_some": 25, "pressure_memory_full": 10, "pressure_cpu_some": 0, "pressure_cpu_full": nil}})
	replay(t, Pressure, nil, "unrelated", step{"", want{"pressure_cpu_some": nil}})
}

func TestUnreadableFileGivesAnErrorAndNoZeros(t *testing.T) {
	root := collecttest.NewRoot(t)
	root.Write(t, "proc/meminfo", "")
	for _, build := range []func(*machine.Machine) table.Table{CPU, Memory, Load, Network} {
		if reading, err := collecttest.Try(t, build(machine.New(string(root)))); err == nil || len(reading) > 0 {
			t.Errorf("got %v, %v", reading, err)
		}
	}
}
