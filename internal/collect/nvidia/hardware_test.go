package nvidia

import (
	"encoding/xml"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/collect/machine"
)

// report is nvidia-smi's other, XML, account of the same GPUs.
type report struct {
	Driver string `xml:"driver_version"`
	GPUs   []struct {
		Name      string `xml:"product_name"`
		UUID      string `xml:"uuid"`
		Total     string `xml:"fb_memory_usage>total"`
		Used      string `xml:"fb_memory_usage>used"`
		Util      string `xml:"utilization>gpu_util"`
		Temp      string `xml:"temperature>gpu_temp"`
		Fan       string `xml:"fan_speed"`
		Power     string `xml:"gpu_power_readings>average_power_draw"`
		Limit     string `xml:"gpu_power_readings>current_power_limit"`
		MemClock  string `xml:"clocks>mem_clock"`
		MaxSMRate string `xml:"max_clocks>sm_clock"`
	} `xml:"gpu"`
}

// TestRealGPUs needs GPUs that are idle or under a steady load.
func TestRealGPUs(t *testing.T) {
	output, err := exec.Command("nvidia-smi", "-q", "-x").Output()
	if err != nil {
		t.Skip("this machine has no NVIDIA GPU")
	}
	var want report
	if err := xml.Unmarshal(output, &want); err != nil {
		t.Fatal(err)
	}
	got := collecttest.Read(t, GPUs(machine.New("/"), "nvidia-smi"))
	got.Check(t, collecttest.Want{"gpu_num": len(want.GPUs), "gpu_driver": want.Driver})
	for i, g := range want.GPUs {
		prefix := fmt.Sprintf("gpu%d_", i)
		got.Check(t, collecttest.Want{prefix + "type": g.Name, prefix + "uuid": g.UUID})
		for _, c := range []struct {
			name, want string
			tolerance  float64
		}{
			{"mem_total", g.Total, 0}, {"fb_memory", g.Used, 64}, {"util", g.Util, 15}, {"temp", g.Temp, 4}, {"fan", g.Fan, 5},
			{"power_usage_report", g.Power, 40}, {"power_man_limit", g.Limit, 0.5}, {"mem_clock_report", g.MemClock, 0}, {"max_sm_clock", g.MaxSMRate, 0},
		} {
			sample, present := got[prefix+c.name]
			t.Logf("%s%s: ours %v (present: %v), nvidia-smi %q", prefix, c.name, sample.Number, present, c.want)
			digits, _, _ := strings.Cut(c.want, " ")
			number, err := strconv.ParseFloat(digits, 64)
			if c.want != "" && (present != (err == nil) || math.Abs(sample.Number-number) > c.tolerance) {
				t.Errorf("%s%s differs", prefix, c.name)
			}
		}
	}
}
