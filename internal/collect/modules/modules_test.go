//go:build linux && !portable

package modules

import (
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/testbed"
)

func names(loaded []collect.Module) (list []string) {
	for _, module := range loaded {
		list = append(list, module.Name)
	}
	return list
}

func extrasWith(key, value string) collect.Settings {
	return collect.Settings{Name: extrasName, Named: map[string]string{key: value}}
}

func TestLoadGoesByName(t *testing.T) {
	loaded, problems := Load([]collect.Settings{
		{Name: "core_metrics"}, {Name: "gstatus_module"}, {Name: "python_module", Path: "modpython.so"},
		{Name: "cpu_module", Language: "C/C++", Path: "/nowhere/modcpu.so"}, {Name: "cpu_module"}, {Name: "multicpu_module"},
		extrasWith("Skip", "GPU, disks"),
	}, collect.Env{})
	if want := []string{"cpu_module", "multicpu_module", "extras_module/infiniband", "extras_module"}; !slices.Equal(names(loaded), want) || problems != nil {
		t.Errorf("got %v, %v", names(loaded), problems)
	}
}

func TestProblems(t *testing.T) {
	old := testbed.WriteFile(t, "old.py", "import os\nprint 'x'\n")
	bridge := collect.Settings{Name: pythonBridge, Params: filepath.Dir(old), Named: map[string]string{"interpreter": testbed.Tool(t, "python3").Path}}
	t.Setenv("PATH", t.TempDir()) // so that there is no Python 2
	for _, c := range []struct {
		block collect.Settings
		fatal bool
		says  string
	}{
		{collect.Settings{Name: "example_module", Path: "modexample.so"}, false, "C modules cannot be loaded"},
		{collect.Settings{Name: "x", Language: "perl"}, false, "gmetric"},
		{collect.Settings{Name: "absent", Language: "Python"}, false, "no absent.py in " + filepath.Dir(old)},
		{collect.Settings{Name: "old", Language: "python"}, false, "line 2 of " + old + " is Python 2"},
		{extrasWith("interval", "0"), true, "from 1 to 3600"},
		{extrasWith("intervall", "5"), true, "it takes interval"},
		{extrasWith("skip", "gpus"), true, "not one of"},
		{extrasWith("ignore", "("), true, "regular expression"},
	} {
		_, problems := Load([]collect.Settings{bridge, c.block, c.block}, collect.Env{Root: "/"})
		problem, _ := errors.AsType[*Problem](errors.Join(problems...))
		if len(problems) != 1 || problem.Index != 1 || problem.Fatal != c.fatal || !strings.Contains(problem.Error(), c.says) {
			t.Errorf("%+v: got %v", c.block, problems)
		}
	}
}

func TestExtrasLeaveDisksToIOModule(t *testing.T) {
	root := collecttest.NewRoot(t)
	root.Write(t, "proc/meminfo", "MemTotal: 9 kB\nMemAvailable: 5 kB\n")
	root.Write(t, "proc/1/mountinfo", "")
	const counts = ": 1 1 0 0 0 0 0 0 1 1 0 0\n"
	root.Write(t, "proc/1/net/dev", "eth0"+counts+"lo"+counts+"veth12ab"+counts+"lowpan0"+counts)
	loaded, _ := Load([]collect.Settings{extrasWith("skip", "gpu"), {Name: "io_module"}}, collect.Env{Root: string(root)})
	var all []collect.Sample
	for _, module := range loaded[:2] {
		samples, err := module.Poller.Poll(t.Context()) // would fail if it looked for the missing diskstats
		if err != nil || module.Poller.Interval() != 30*time.Second {
			t.Fatalf("%s: %v", module.Name, err)
		}
		all = append(all, samples...)
	}
	reading := collecttest.ByName(all)
	reading.Check(t, collecttest.Want{"mem_available": 5, "rx_bytes_eth0": 0, "rx_bytes_lowpan0": 0, "rx_bytes_lo": nil, "rx_bytes_veth12ab": nil})
	if !slices.ContainsFunc(StockMetrics(), func(m *collect.Metric) bool { return reflect.DeepEqual(m, reading["mem_available"].Metric) }) {
		t.Error("mem_module and extras_module describe mem_available differently")
	}
	if metric := reading["rx_bytes_eth0"].Metric; metric.TMax != 60 || metric.DMax != 300 || metric.Title != "eth0 Bytes Received" {
		t.Errorf("got %+v", metric)
	}
}
