package machine

import (
	"runtime"
	"testing"
	"time"
)

// TestThisMachine holds for every reader, and is the test of the portable one.
func TestThisMachine(t *testing.T) {
	m := New("/")
	cpu, err := m.CPU()
	if err != nil || cpu.CPUs < runtime.NumCPU() || cpu.Ticks[Idle] == 0 || cpu.Ticks[User] == 0 {
		t.Errorf("CPU: %+v, %v", cpu, err)
	}
	if cpus, err := m.CPUs(); err != nil || len(cpus) != cpu.CPUs {
		t.Errorf("CPUs: %+v, %v", cpus, err)
	}
	if memory, err := m.Memory(); err != nil || !(0 < memory.Available && memory.Available < memory.Total && memory.Total < 1<<36) {
		t.Errorf("Memory: %+v, %v", memory, err)
	}
	if load, err := m.Load(); err != nil || !(load.One >= 0 && load.Total >= 1) {
		t.Errorf("Load: %+v, %v", load, err)
	}
	if id := m.Identity(); id.Release == "" || !(1e9 < id.Booted && id.Booted < float64(time.Now().Unix())) {
		t.Errorf("Identity: %+v", id)
	}
	if interfaces, err := m.Interfaces(); err != nil || runtime.GOOS == "linux" && !interfaces["lo"].Secondhand {
		t.Errorf("Interfaces: %+v, %v", interfaces, err)
	}
	if _, err := m.Mounts(); err != nil {
		t.Errorf("Mounts: %v", err)
	}
	if space, err := m.Space(t.TempDir()); err != nil || space.FreeBytes <= 0 || space.FreeBytes > space.Bytes {
		t.Errorf("Space: %+v, %v", space, err)
	}
}
