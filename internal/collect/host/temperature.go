package host

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

const hwmon = "sys/class/hwmon/"

// Unconnected inputs read as -128, 0 or 127 degrees, and unset limits as 0 or hundreds.
const leastCelsius, mostCelsius = 1, 126

// chip sums up one device's sensors, as a metric for each core would be hundreds.
type chip struct{ hottest, margin float64 }

// Temperatures gives each chip's hottest sensor, and how near any comes to its own limit.
func Temperatures(m *machine.Machine) table.Table {
	degrees := table.Kind{Group: "temperature", Type: "float", Units: "C", Format: "%.1f"}
	return table.Devices(sure(func() map[string]chip { return readChips(m) }),
		table.Column[chip]{
			Metric: degrees.Metric("temperature;chip={}", "Temperature", "The chip's hottest sensor"),
			Gauge:  func(c chip) float64 { return c.hottest },
		},
		table.Column[chip]{
			Metric: degrees.Metric("temperature_margin;chip={}", "Margin to Critical Temperature", "The least by which one of its sensors is below its critical limit"),
			Gauge:  func(c chip) float64 { return c.margin },
		})
}

func readChips(m *machine.Machine) map[string]chip {
	chips := map[string]chip{}
	entries, _ := os.ReadDir(m.Path(hwmon))
	for _, entry := range entries {
		dir := hwmon + entry.Name() + "/"
		driver := m.Word(dir + "name")
		if driver == "" || driver == "drivetemp" { // Asking a SATA disk can keep it from sleeping.
			continue
		}
		name := chipName(m, dir, driver)
		c, seen := chips[name]
		if !seen {
			c = chip{hottest: math.Inf(-1), margin: math.Inf(1)}
		}
		chips[name] = c.with(m, dir)
	}
	return chips
}

// chipName goes by the device, since the hwmon numbers change from boot to boot.
func chipName(m *machine.Machine, dir, driver string) string {
	target, err := os.Readlink(m.Path(dir + "device"))
	if err != nil {
		return driver
	}
	if device := filepath.Base(target); !strings.HasPrefix(device, driver) {
		return driver + "-" + device
	}
	return filepath.Base(target)
}

// with adds the sensors in a directory.
func (c chip) with(m *machine.Machine, dir string) chip {
	celsius := func(file string) (float64, bool) {
		thousandths, err := strconv.ParseFloat(m.Word(dir+file), 64)
		return thousandths / 1000, err == nil && thousandths >= 1000*leastCelsius && thousandths <= 1000*mostCelsius
	}
	files, _ := os.ReadDir(m.Path(dir))
	for _, file := range files {
		sensor, isInput := strings.CutSuffix(file.Name(), "_input")
		if !isInput || !strings.HasPrefix(sensor, "temp") || m.Word(dir+sensor+"_fault") == "1" {
			continue
		}
		if now, ok := celsius(file.Name()); ok {
			c.hottest = max(c.hottest, now)
			if limit, ok := celsius(sensor + "_crit"); ok {
				c.margin = min(c.margin, limit-now)
			}
		}
	}
	return c
}
