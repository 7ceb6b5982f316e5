//go:build !portable

package machine

import (
	"bytes"
	"io"
	"math"
	"os"
)

// CPU returns the times of all online CPUs together.
func (m *Machine) CPU() (CPUTimes, error) { return load(m, "proc/stat", parseCPU) }

// CPUs returns the times of each online CPU, by its number.
func (m *Machine) CPUs() (map[string]CPUTimes, error) { return load(m, "proc/stat", parseCPUs) }

func parseCPU(stat []byte) (CPUTimes, error) {
	times := CPUTimes{CPUs: bytes.Count(stat, []byte("\ncpu"))}
	if counters(labelled(stat, "cpu "), times.Ticks[:]) <= Idle {
		return times, errLayout
	}
	return times, nil
}

func parseCPUs(stat []byte) (map[string]CPUTimes, error) {
	cpus := map[string]CPUTimes{}
	for line := range bytes.Lines(stat) {
		name, rest := word(line)
		if id, isCPU := bytes.CutPrefix(name, []byte("cpu")); isCPU && len(id) > 0 {
			times := CPUTimes{CPUs: 1}
			if counters(rest, times.Ticks[:]) <= Idle {
				return nil, errLayout
			}
			cpus[string(id)] = times
		}
	}
	return cpus, nil
}

// Megahertz returns the first CPU's top speed, or else its present one.
func (m *Machine) Megahertz() float64 {
	limit, _ := m.Read("sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq")
	if kilohertz := number(limit); kilohertz > 0 {
		return math.Trunc(kilohertz / 1000)
	}
	file, err := os.Open(m.Path("proc/cpuinfo"))
	if err != nil {
		return math.NaN()
	}
	defer file.Close()
	// The kernel renders this file CPU by CPU as it is read, which is slow on large machines.
	head, _ := io.ReadAll(io.LimitReader(file, 2048))
	return parseMegahertz(head)
}

func parseMegahertz(cpuinfo []byte) float64 {
	line := labelled(cpuinfo, "cpu MHz")
	if line == nil { // POWER
		line = bytes.TrimSuffix(labelled(cpuinfo, "clock"), []byte("MHz\n"))
	}
	_, value, _ := bytes.Cut(line, []byte(":"))
	return math.Trunc(number(value))
}
